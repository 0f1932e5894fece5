"""Render the result of `status` as text or JSON."""

from annocov.render.escaping import escape_terminal, format_versioned_json
from annocov.render.table import format_table
from annocov.results import StatusResult, StatusRowName

STATUS_LABELS: dict[StatusRowName, str] = {
    "functions": "Functions to annotate",
    "variables": "Variables to annotate",
    "unknown_types": "Types unknown to users",
    "wrong_annotations": "Wrong annotations",
    "mypy_errors": "Other mypy errors",
    "examples": "Errors in examples",
    "py_typed": "Packages without py.typed",
    "unchecked_files": "Files not checked",
}


def render_status_text(result: StatusResult) -> str:
    rows = [
        [STATUS_LABELS[row.name], f"{row.count:,}", "" if row.total is None else f"{row.total:,}", row.command]
        for row in result.rows
        if row.count or row.name != "unchecked_files"
    ]
    scope = "" if result.scope == "all" else f" (scope: {result.scope})"
    verdict = f"{'Ready' if result.ready else 'Not ready'} to ship py.typed{scope}."
    table = format_table(["Check", "Left", "Total", "Command"], rows, right_aligned=["Left", "Total"])
    return "\n".join([table, "", verdict, escape_terminal(f"Next: {result.next}")])


def render_status_json(result: StatusResult) -> str:
    return format_versioned_json(
        ready=result.ready, scope=result.scope, rows=result.rows, next=result.next, warnings=result.warnings
    )
