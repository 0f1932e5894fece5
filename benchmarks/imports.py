"""Annotate real libraries with `pyrefly infer`, and compare `breaks-import` findings with actual import failures.

    python -m benchmarks.imports [GATES [FILES [REQUIREMENT...]]]

The first import failure hides the others, so up to FILES changed files are also applied one at a time.
`annocov check` runs on the full change, on GATES of the files that fail, and on every failure that the rule misses.
"""

import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from annocov.checker.environment import PythonEnvironment
from annocov.config import Config, Settings
from annocov.jobs.cache import Cache
from annocov.jobs.runner import JobRunner
from annocov.project import Project
from annocov.source.tree import SourceTree, compute_blob_id
from annocov.verify.rules.breaks_import import find_import_errors
from benchmarks.corpora import (
    BIN_DIRECTORY,
    NETWORKX,
    commit_all,
    create_temp_copy,
    ensure_environment,
    fetch_corpus,
    run_annocov,
    run_git,
)

LIBRARIES = (NETWORKX, "paramiko==3.5.1", "requests==2.32.3")
DEPENDENCIES = ("bcrypt", "cryptography", "pynacl", "certifi", "charset-normalizer", "idna", "urllib3")
WINDOWS_ONLY_PATHS = ("paramiko/_winapi.py", "paramiko/win_pageant.py")
IMPORT_FAILURE_CODES = ("breaks-import", "invalid-annotation")
FRAME_PATTERN = re.compile(r'File "(.+)", line (\d+)')
type Location = tuple[str, int]  # path, line


class LibraryCheckout:
    """A temporary copy of a library, and an interpreter that has its dependencies."""

    def __init__(self, root: Path, runner: JobRunner) -> None:
        self.root = root.resolve()
        self.runner = runner
        self.python = str(ensure_environment("imports", *DEPENDENCIES))

    def try_import(self, paths: list[str]) -> tuple[set[Location], str]:
        """Import `paths` in a new process. Return the traceback's locations and last line, both empty on success."""
        modules = [path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in paths]
        command = [self.python, "-c", f"import {', '.join(modules)}"]
        process = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        if process.returncode == 0:
            return set(), ""
        frames = FRAME_PATTERN.findall(process.stderr)
        locations = {(path.removeprefix(f"{self.root}/"), int(line)) for path, line in frames}
        return locations, process.stderr.splitlines()[-1]

    def predict_failures(self) -> set[Location]:
        """Return the locations that the `breaks-import` rule reports. It runs without mypy."""
        files = sorted(self.root.rglob("*.py"))
        contents = {file.relative_to(self.root).as_posix(): file.read_bytes() for file in files}
        tree = SourceTree({path: compute_blob_id(data) for path, data in contents.items()}, contents.__getitem__)
        project = Project(Config(self.root, Settings()), tree, self.runner)
        findings = find_import_errors(project, PythonEnvironment(self.python, sys.version_info[:2], ()))
        return {(finding.path, finding.line) for finding in findings}

    def is_reported_by_gate(self, traceback: set[Location]) -> bool:
        """Return whether the gate reports one of `IMPORT_FAILURE_CODES` at a location in `traceback`."""
        result = run_annocov(self.root, "check", "--base", "main", "--no-examples", "--python", self.python)
        locations = {
            (finding["path"], finding["line"])
            for finding in result["findings"]
            if finding["code"] in IMPORT_FAILURE_CODES
        }
        return not locations.isdisjoint(traceback)

    def infer_annotations(self, package: str) -> dict[str, bytes]:
        """Commit the library without its tests, run `pyrefly infer`, and return the content of each changed file."""
        for test_directory in list(self.root.rglob("tests")):
            shutil.rmtree(test_directory)
        for conftest_file in list(self.root.rglob("conftest.py")):
            conftest_file.unlink()
        (self.root / ".gitignore").write_text("__pycache__\n")
        (self.root / "pyrefly.toml").write_text(f"python-interpreter-path = '{self.python}'\n")
        commit_all(self.root)
        subprocess.run([BIN_DIRECTORY / "pyrefly", "infer", package], cwd=self.root, capture_output=True, check=True)
        return {path: (self.root / path).read_bytes() for path in run_git(self.root, "diff", "--name-only").split()}


def check_single_file(checkout: LibraryCheckout, path: str, gate_run_count: int, counts: Counter[str]) -> None:
    """Compare the import of `path`, the only changed file, with annocov's findings, and update `counts`."""
    traceback, error = checkout.try_import([path])
    predicted = checkout.predict_failures()
    if not error:
        counts["files that import"] += 1
        if predicted:
            counts["files that import, with a finding"] += 1
            print(f"  {path} imports, but has findings at {sorted(predicted)}", flush=True)
        return
    counts["files that break"] += 1
    is_predicted = not predicted.isdisjoint(traceback)
    counts["named by breaks-import"] += is_predicted
    if not is_predicted or counts["put through the gate"] < gate_run_count:
        counts["put through the gate"] += 1
        is_reported = checkout.is_reported_by_gate(traceback)
        counts["named by the gate"] += is_reported
        if not (is_predicted and is_reported):
            print(f"  {path}: {error} (named by the gate: {is_reported})", flush=True)


def check_library(requirement: str, gate_run_count: int, max_file_count: int) -> None:
    with (
        create_temp_copy(fetch_corpus(requirement)) as root,
        closing(JobRunner(Cache(root.parent / "cache"))) as runner,
    ):
        checkout = LibraryCheckout(root, runner)
        changes = checkout.infer_annotations(requirement.partition("==")[0])
        run_git(root, "stash")
        print(f"{requirement}: {len(checkout.predict_failures())} findings when untouched")
        changes = {path: data for path, data in changes.items() if path not in WINDOWS_ONLY_PATHS}
        if error := checkout.try_import(list(changes))[1]:
            raise SystemExit(f"{requirement} does not import even when untouched: {error}")
        run_git(root, "stash", "pop")
        traceback, error = checkout.try_import(list(changes))
        print(f"  {len(changes)} files changed; {error or 'it still imports'}", flush=True)
        if error:
            print(f"  the gate names the cause: {checkout.is_reported_by_gate(traceback)}", flush=True)
        run_git(root, "checkout", ".")
        counts: Counter[str] = Counter()
        for path in random.Random(1).sample(sorted(changes), min(max_file_count, len(changes))):
            (root / path).write_bytes(changes[path])
            check_single_file(checkout, path, gate_run_count, counts)
            run_git(root, "checkout", path)
        print(f"  each file alone: {dict(counts)}", flush=True)


if __name__ == "__main__":
    gate_run_count = int(sys.argv[1]) if sys.argv[1:] else 5
    max_file_count = int(sys.argv[2]) if sys.argv[2:] else sys.maxsize
    for requirement in sys.argv[3:] or LIBRARIES:
        check_library(requirement, gate_run_count, max_file_count)
