"""Test the gate on real code: seeded mutations, Paddle 3.0.0 to 3.3.1, and a replay of a clone's history.

python -m benchmarks.gate mutations | paddle | replay CLONE DIRECTORY COUNT|RANGE [COMMIT...]
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from annocov import check_gate, open_project
from annocov.api.baseline import write_baseline
from annocov.coverage.models import MeasuredFunction
from annocov.scan.scanner import scan_module
from benchmarks import corpora
from benchmarks.corpora import commit_all, create_temp_copy, fetch_corpus, run_annocov, run_git

REQUIREMENT, PACKAGE = "scrapy==2.11.2", "scrapy"  # about half typed, so refactorings move gaps too
MUTATION_COUNT = 200  # of regressions, and of refactorings


def _collect_findings(root: Path) -> list[list[tuple[str, str | None]]]:
    """Return the code and symbol of the gate's findings: one list against the base, and one against the baseline."""
    with open_project(start=root) as session:
        results = (
            check_gate(session, base="main", verify=False, examples=False),
            check_gate(session, baseline=root / "gaps.txt", verify=False, examples=False),
        )
    return [[(finding.code, finding.symbol) for finding in result.findings] for result in results]


def _apply_regression(root: Path, function: MeasuredFunction, rng: random.Random) -> str | None:
    """Remove or weaken an annotation of `function`. Return the expected code, or None if no annotation qualifies."""
    file = root / function.path
    text = file.read_text()
    slots_by_name = {slot.name: slot for slot in scan_module(text).get_signature(function.facts).slots}
    implicit_slots = ("return",) if function.name.endswith("__init__") else ()
    candidates = [
        (slots_by_name[name], annotation)
        for name in function.facts.slots
        if (annotation := slots_by_name[name].annotation) and name not in (*function.any_slots, *implicit_slots)
    ]
    if not candidates:
        return None
    slot, annotation = rng.choice(candidates)
    if rng.random() < 0.5:
        file.write_text(text[: slot.end] + text[annotation.end :])
        return "annotation-removed"
    file.write_text(f"{text[: annotation.start]}'Loose'{text[annotation.end :]}\nfrom typing import Any as Loose\n")
    return "annotation-weakened"


def _replace_word(files: Iterable[Path], old: str, new: str) -> None:
    for file in files:
        if old in (text := file.read_text()):
            file.write_text(re.sub(rf"\b{old}\b", new, text))


def _apply_refactoring(root: Path, function: MeasuredFunction, rng: random.Random) -> str:
    """Move, rename or reformat code around `function` without changing coverage, and return the kind of change."""
    file, package_files = root / function.path, list((root / PACKAGE).rglob("*.py"))
    *class_names, name = function.name.split(".")
    kinds = ["reformat", "rename file", "rename folder"]
    if not name.startswith("__"):
        kinds.append("rename function")
    kinds += ["rename class"] if class_names else ["move", "move", "move"]
    if len(function.facts.slots) > 1:
        kinds.append("rename parameter")
    kind = rng.choice(kinds)
    if kind == "reformat":
        length_option = f"--line-length={rng.choice((40, 60, 200))}"
        subprocess.run(
            [
                corpora.BIN_DIRECTORY / "ruff",
                "format",
                "-q",
                "-n",
                length_option,
                "--config=format.quote-style='single'",
                file,
            ],
            check=True,
        )
    elif kind == "rename file":
        file.rename(file.with_name("renamed_module.py"))
    elif kind == "rename folder":
        new_directory = file.parent.with_name("renamed_folder")
        # Update the imports too, or attributes would lose the annotations that they inherit.
        _replace_word(
            package_files, *(".".join(directory.relative_to(root).parts) for directory in (file.parent, new_directory))
        )
        file.parent.rename(new_directory)
    elif kind == "move":
        lines = file.read_text().splitlines(keepends=True)
        start = function.line - 1 - len(function.facts.decorators)
        moved_lines, lines[start : function.facts.last_line] = lines[start : function.facts.last_line], ["pass\n"]
        if moved_lines[0][0].isspace() or not moved_lines[0].startswith(("def", "async", "@")):
            return "nothing"
        file.write_text("".join(lines))
        (root / PACKAGE / "new_home.py").write_text("".join(["from typing import *\n", *moved_lines]))
    elif kind == "rename parameter":
        _replace_word([file], function.facts.slots[0].lstrip("*"), "renamed_parameter")
    else:
        _replace_word(package_files, name if kind == "rename function" else class_names[0], "renamed_symbol")
    return kind


def check_mutations() -> None:
    """Check that each seeded regression gives exactly its finding, and that no refactoring gives any."""
    rng = random.Random(1)
    with create_temp_copy(fetch_corpus(REQUIREMENT)) as root:
        with open_project(start=root) as session:
            write_baseline(session, root / "gaps.txt", verify=False, examples=False)
            functions = session.project.functions
        commit_all(root)
        kind_counts: Counter[str] = Counter()
        failure_count = 0
        while kind_counts.total() < 2 * MUTATION_COUNT:
            function, is_regression = rng.choice(functions), kind_counts.total() < MUTATION_COUNT
            kind = _apply_regression(root, function, rng) if is_regression else _apply_refactoring(root, function, rng)
            if kind not in (None, "nothing"):
                kind_counts[kind] += 1
                expected = [(kind, function.name)] if is_regression else []
                if (actual := _collect_findings(root)) != [expected, expected]:
                    failure_count += 1
                    print(f"{kind} of {function.path} {function.name}: {actual}")
            run_git(root, "clean", "-fdq")
            run_git(root, "checkout", "-q", ".")
        print(f"{failure_count} wrong of {kind_counts.total()}: {dict(kind_counts)}")


def check_paddle_upgrade() -> None:
    """Print the gate's JSON result for the change from Paddle 3.0.0 to 3.3.1."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE_AFTER)) as root:
        commit_all(root)
        shutil.rmtree(root / "paddle")
        shutil.copytree(fetch_corpus(corpora.PADDLE) / "paddle", root / "paddle")
        print(json.dumps(run_annocov(root, "check", "--base", "main", "--no-examples")))


def _check_head_commit(root: Path, package: str) -> tuple[str, list[str]]:
    """Return the gate's verdict on HEAD against its first parent, and the lines that explain it."""
    try:
        findings = run_annocov(root, "check", package, "--base", "HEAD^")["findings"]
    except (SystemExit, json.JSONDecodeError) as error:  # exit code 2, or a crash
        return "error", str(error).splitlines()
    lines = []
    for finding in findings:
        lines.append("{path}:{line}: {code} {message}".format_map(finding))
        lines += [f"  {line}" for key in ("source", "hint") for line in (finding.get(key) or "").strip().splitlines()]
    return "failed" if findings else "passed", lines


def replay_history(clone: str, package: str, commits: str, *commit_prefixes: str) -> None:
    """Run the gate on each first-parent commit, oldest first. Print each failure with its findings, then the totals.

    `commits` is a range such as `v1.0..v2.0`, or a count back from HEAD; any `commit_prefixes` filter it. The gate
    runs with its defaults in one checkout, so its cache stays warm, and finds dependencies in the active environment.
    """
    selection = [f"-{commits}", "HEAD"] if commits.isdigit() else ["--end-of-options", commits]
    listing = run_git(Path(clone), "rev-list", "--first-parent", "--min-parents=1", "--reverse", *selection)
    verdict_counts = dict.fromkeys(("passed", "failed", "error"), 0)
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        run_git(root, "clone", "-q", "--shared", str(Path(clone).resolve()), ".")
        for commit in listing.split():
            if commit_prefixes and not commit.startswith(commit_prefixes):
                continue
            run_git(root, "checkout", "-qf", commit)
            verdict, lines = _check_head_commit(root, package)
            verdict_counts[verdict] += 1
            if verdict != "passed":
                title = run_git(root, "log", "-1", "--format=%h %s").strip()
                print(f"{verdict}: {title}", *lines, sep="\n  ", end="\n\n", flush=True)
    print(f"{sum(verdict_counts.values())} commits: {verdict_counts}")


SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "mutations": check_mutations,
    "paddle": check_paddle_upgrade,
    "replay": replay_history,
}

if __name__ == "__main__":
    SUBCOMMANDS[sys.argv[1]](*sys.argv[2:])
