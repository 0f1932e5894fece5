"""`trace`: run a command, and record the types that pass through the project's functions."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from annocov.api.session import Session
from annocov.errors import AnnocovError
from annocov.jobs.project_lock import lock_project_file
from annocov.project import Project
from annocov.source.edits import require_writable
from annocov.trace.logs import build_records, read_logs
from annocov.trace.models import TraceRecords, merge_records
from annocov.trace.process import prepare_run_directory, run_command
from annocov.trace.reader import select_valid_records
from annocov.trace.result import TraceResult
from annocov.trace.storage import TRACE_FILE_NAME, read_trace_file, write_trace_file


def _has_changed(project: Project, path: str) -> bool:
    try:
        project.tree.read_bytes(path)
    except AnnocovError:
        return True
    return False


def _count_traced_functions(project: Project, records: TraceRecords) -> int:
    names = {(record.path, record.name) for record in records.functions}
    return sum((project.get_source_path(function.path), function.name) in names for function in project.functions)


def _append_records(project: Project, records: TraceRecords) -> TraceRecords:
    """Merge `records` with the valid records of the existing trace, and return what was written."""
    root = project.config.root
    with lock_project_file(root, "trace"):
        if earlier_records := read_trace_file(root):
            # The digests of a file that changed during the run are unavailable, so its records are checked on reading.
            paths = {record.path for record in earlier_records.functions} & project.facts.keys()
            if not any(_has_changed(project, path) for path in paths):
                earlier_records = select_valid_records(project, earlier_records).records
            records = merge_records(earlier_records, records)
        write_trace_file(root, records)
    return records


def record_trace(session: Session, command: Sequence[str], *, append: bool = False) -> TraceResult:
    """Run `command` and write the trace. A run that records nothing, or is interrupted, keeps the earlier records."""
    project = session.project
    require_writable([session.root / TRACE_FILE_NAME])
    if append:
        read_trace_file(session.root)  # report a damaged file before the command runs
    with tempfile.TemporaryDirectory(prefix="annocov-trace-", ignore_cleanup_errors=True) as directory:
        prepare_run_directory(project, Path(directory))
        command_exit = run_command(command, Path(directory))
        logs = read_logs(Path(directory))
    if command_exit.was_interrupted:
        project.runner.stop_idle_workers()  # a signal to the process group has reached them too
    changed_paths = {path for path in {path for path, *_ in logs.totals} if _has_changed(project, path)}
    records = build_records(project, logs, changed_paths)
    merged_count = None
    if records.functions and (append or command_exit.was_interrupted):
        merged_count = _count_traced_functions(project, _append_records(project, records))
    elif records.functions:
        write_trace_file(session.root, records)
    return TraceResult(
        exit_code=command_exit.code,
        is_written=bool(records.functions),
        function_count=len(project.functions),
        traced_count=_count_traced_functions(project, records),
        merged_count=merged_count,
        has_started_recorder=logs.process_count > 0,
        unsupported_versions=logs.unsupported_versions,
        copies=logs.copies,
        changed_paths=sorted(changed_paths),
    )
