"""Check that the gate's findings for generated edits depend neither on change impact analysis nor on the cache.

python -m benchmarks.generated_edits [SEED [PROJECT_COUNT [EDITS_PER_PROJECT]]]
"""

import gc
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from annocov import check_gate, open_project
from annocov.api import check
from annocov.gate import snapshot_pair
from annocov.gate.impact import analysis
from benchmarks.corpora import commit_all
from benchmarks.edit_generator import GeneratedEdit, generate_edits

type Outcome = tuple[str, ...]  # the path, then the kind and details


class GateRun(NamedTuple):
    """The gate's findings, and the errors that appeared or disappeared. `checked_file_count` is None for all files."""

    outcomes: set[Outcome]
    checked_file_count: int | None


def _write_files(root: Path, revisions: Sequence[Mapping[str, str]]) -> None:
    for directory in root.glob("p*/"):
        shutil.rmtree(directory)
    for files in revisions:
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)


def write_project(root: Path, edits: Sequence[GeneratedEdit]) -> None:
    """Commit the base revision of `edits` in `root`, and leave the head revision in the work tree."""
    _write_files(root, [edit.base_files for edit in edits])
    commit_all(root)
    _write_files(root, [edit.head_files for edit in edits])


def run_gate(root: Path, *, use_analysis: bool, use_cache: bool) -> GateRun:
    """Run the gate without its fallbacks to a full check, by which one edit would hide what is missed for another."""
    find_files = analysis.find_affected_files if use_analysis else lambda *arguments: None
    with (
        patch.object(snapshot_pair, "find_affected_files", find_files),
        patch.object(analysis, "is_full_check_cheaper", return_value=False),
        patch.object(check, "needs_full_check", return_value=False) as needs_full_check,
        open_project(start=root, cache=use_cache, paths=["."]) as session,
    ):
        result = check_gate(session, base="main")
    inputs, _ = needs_full_check.call_args.args
    old, new = (
        {(record.path, record.code, record.symbol, record.message) for record in snapshot.finding_records}
        for snapshot in (inputs.base_snapshot, inputs.head_snapshot)
    )
    outcomes: set[Outcome] = {(path, "new", *details) for path, *details in new - old}
    outcomes |= {(path, "fixed", *details) for path, *details in old - new}
    outcomes |= {(item.path, "finding", str(item.line), item.code, item.message) for item in result.findings}
    return GateRun(outcomes, inputs.head_snapshot.checked_file_count)


def select_edits(edits: Sequence[GeneratedEdit], outcomes: set[Outcome]) -> list[GeneratedEdit]:
    """Return the `edits` that have one of `outcomes` in a file that they leave unchanged."""
    paths = {path for path, *_ in outcomes}
    return [
        edit for edit in edits if any(path in paths for path, _ in edit.base_files.items() & edit.head_files.items())
    ]


def _compare_runs(root: Path, edits: Sequence[GeneratedEdit]) -> Counter[str]:
    expected = run_gate(root, use_analysis=False, use_cache=False).outcomes
    findings = {outcome for outcome in expected if outcome[1] == "finding"}
    counts = Counter({"edits": len(edits), "files": sum(len(edit.head_files) for edit in edits)})
    counts["edits that change errors in other files"] = len(select_edits(edits, expected))
    counts["edits with findings in other files"] = len(select_edits(edits, findings))
    # The first cached run finds the previous project's entries under the same paths.
    for label in ("stale cache", "warm cache"):
        run = run_gate(root, use_analysis=True, use_cache=True)
        differences = sorted(run.outcomes ^ expected)
        first_differences = {outcome[0].partition("/")[0]: outcome for outcome in differences}
        counts[f"edits that differ, {label}"] = len(first_differences)
        counts[f"files checked, {label}"] = run.checked_file_count or counts["files"]
        for edit in edits:
            if edit.package in first_differences:
                outcome = first_differences[edit.package]
                print(f"{label}: {edit.templates}: {'missing' if outcome in expected else 'extra'} {outcome}")
    return counts


def main(seed: str = "1", project_count: str = "10", edit_count: str = "200") -> None:
    gc.set_threshold(2_000_000)  # as the command line does
    rng, counts = random.Random(int(seed)), Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["ANNOCOV_CACHE_DIR"] = f"{directory}/cache"
        root = Path(directory, "project")
        for _ in range(int(project_count)):
            edits = generate_edits(int(edit_count), rng)
            write_project(root, edits)
            counts.update(_compare_runs(root, edits))
            print("; ".join(f"{label}: {total:,}" for label, total in counts.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
