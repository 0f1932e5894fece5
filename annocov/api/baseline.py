"""`baseline`: record the gaps and findings that the gate accepts."""

import os
from pathlib import Path

from annocov.api.check import build_full_snapshot, select_checks
from annocov.api.session import Session
from annocov.gate import baseline as baselines
from annocov.gate.comparison import compare_snapshots
from annocov.gate.snapshot import Snapshot
from annocov.source.edits import write_file


def write_baseline(
    session: Session, file: Path, *, verify: bool = True, examples: bool = True, prune: bool = False
) -> Snapshot:
    """Write the baseline to `file`, keeping the entries of unreadable files and of files outside the PATH arguments."""
    project, name = session.project, os.fspath(file)
    is_partial = prune or (project.config.path_arguments and "." not in project.config.path_arguments)
    is_empty = not file.is_file() or not file.stat().st_size
    stored = None if is_empty and not prune else baselines.read_baseline(file, name)
    if stored and is_partial and not stored.has_type_data:
        verify = False  # the baseline stays at version 1 until it is fully rewritten
    snapshot = build_full_snapshot(session, select_checks(project, verify=verify, examples=examples))
    unreadable_paths = snapshot.unreadable_paths

    def should_update(path: str) -> bool:
        return project.is_selected(path) and path not in unreadable_paths

    if stored and is_partial:
        baselines.require_comparable(stored, session.scope, () if prune else snapshot.checks, name)
    if stored and prune:
        snapshot = baselines.prune_baseline(
            stored, compare_snapshots(stored, snapshot, project), should_update, snapshot.checks
        )
    else:
        snapshot = baselines.update_baseline(stored, snapshot, should_update, keep_stored_checks=bool(is_partial))
    write_file(file, baselines.format_baseline(snapshot).encode())
    return snapshot
