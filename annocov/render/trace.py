"""Format the closing lines of `annocov trace`."""

from annocov.coverage.models import format_percent
from annocov.findings import format_name_list, pluralize
from annocov.render.escaping import escape_terminal
from annocov.trace.result import TraceResult
from annocov.trace.storage import TRACE_FILE_NAME


def _list_warnings(result: TraceResult) -> list[str]:
    warnings = [
        f"the command imported {module} from {file}, which is not the project's file, so that code was not traced. "
        "Install the project with `pip install -e .`, or put its source directory on PYTHONPATH."
        for module, file in sorted(result.copies.items())
    ]
    if result.unsupported_versions:
        versions = format_name_list(result.unsupported_versions)
        warnings.append(f"the command started Python {versions}, but tracing needs Python 3.12 or newer.")
    if result.changed_paths:
        warnings.append(f"not recorded, because they changed during the run: {format_name_list(result.changed_paths)}")
    return warnings


def format_trace_result(result: TraceResult) -> list[str]:
    """Return the warnings, and a last line with the share of functions that ran."""
    warnings = _list_warnings(result)
    share = format_percent(result.traced_count, result.function_count)
    summary = f"{result.traced_count:,} of {pluralize(result.function_count, 'function')} ran ({share})."
    if result.is_written:
        summary += f" Wrote {TRACE_FILE_NAME}"
        if result.merged_count not in (None, result.traced_count):
            summary += f", which has {result.merged_count:,} with earlier runs"
        summary += "."
    else:
        summary += f" Nothing was recorded, so {TRACE_FILE_NAME} was not written."
        if not warnings and result.has_started_recorder:
            warnings.append(
                "the command called no function in the measured files. Check `paths` and `exclude`, and that it "
                "passes PYTHONPATH on to the processes that it starts."
            )
        elif not warnings:
            warnings.append(
                "no Python process loaded the recorder. The command must start Python without -E, -I or -S, "
                "and must not replace PYTHONPATH."
            )
    return [*(escape_terminal(f"warning: {warning}") for warning in warnings), summary]
