"""Prepare a GitHub Actions job for the gate."""

import shutil
import sys
from pathlib import Path

from annocov.api.revision_pair import read_revision_settings
from annocov.campaign.registry.ids import parse_title
from annocov.checker.environment import find_environment
from annocov.config import Config, Settings, load_config
from annocov.gate.base.ci_providers import require_pull_request_checkout
from annocov.gate.base.fetch import fetch_history
from annocov.gate.base.merge_base import find_merge_base
from annocov.source.git import GitObjectReader, require_repository
from annocov.source.revision import GitRevision


def _uses_annocov_environment(root: Path, commit: str) -> bool:
    """Return whether the gate would fall back to annocov's environment, which lacks the project's dependencies."""
    with GitObjectReader(root) as reader:
        settings = read_revision_settings(GitRevision(reader, commit))
    if settings and settings.python:
        return False
    return find_environment(Config(root, Settings())).executable == sys.executable


def prepare_job(branch: str | None, title: str) -> list[str]:
    """Fetch the history of the base, and return the options that `annocov check` needs in this job."""
    root = load_config().root
    require_repository(root, "Run actions/checkout before this action.")
    require_pull_request_checkout(root)
    fetch_history(root, branch)
    base = f"origin/{branch}" if branch else None
    commit, _ = find_merge_base(root, base)
    options = []
    if base:
        options.append(f"--base={base}")
    if parse_title(title).task_keys:  # any other title would only cause a warning
        options.append(f"--title={title}")
    if (python := shutil.which("python")) and _uses_annocov_environment(root, commit):
        options.append(f"--python={python}")
    return options
