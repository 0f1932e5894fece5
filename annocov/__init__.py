"""Track a Python library's type annotation coverage and prevent regressions."""

from annocov.version import __version__ as __version__

# Every command and worker imports this package, so its exports are loaded on first use.
lazy from annocov.api.check import check_gate
lazy from annocov.api.draft import draft_annotations
lazy from annocov.api.examples import check_examples
lazy from annocov.api.lint import run_lint
lazy from annocov.api.report import measure
lazy from annocov.api.session import open_project
lazy from annocov.api.status import check_status
lazy from annocov.api.verify import verify_annotations
lazy from annocov.errors import AnnocovError

__all__ = [
    "AnnocovError",
    "check_examples",
    "check_gate",
    "check_status",
    "draft_annotations",
    "measure",
    "open_project",
    "run_lint",
    "verify_annotations",
]
