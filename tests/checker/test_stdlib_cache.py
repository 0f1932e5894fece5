"""Sharing mypy's cache of the standard library between projects."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import pytest

from annocov.checker import build
from tests.checker.example_checks import ARG_TYPE_PROJECT, NOOP_PLUGIN

# `colorsys` and `wave` shadow standard modules.
FIRST_PROJECT = {
    "m.py": """
        '''
        >>> import colorsys, wave.part
        >>> f(1)
        >>> colorsys.convert()
        '''
        def f(n: int) -> None: ...
    """,
    "colorsys.py": "def convert() -> None: ...",
    "wave/__init__.py": "",
    "wave/part.py": "",
}
# The same example fails here: `f` has another signature, and `colorsys` and `wave` are the standard modules.
SECOND_PROJECT = {"m.py": FIRST_PROJECT["m.py"].replace("n: int", "n: str")}


class MypyRun(NamedTuple):
    """The findings of one run, and the write time of each entry of mypy's cache before and after it."""

    findings: list[tuple[int, str]]
    initial_entries: dict[str, float]
    final_entries: dict[str, float]


def read_cache_entries(cache_directory):
    entries = {}
    for database_file in cache_directory.glob("*/*.db"):
        with closing(sqlite3.connect(database_file)) as database:
            entries.update(database.execute("SELECT path, mtime FROM files2"))
    return entries


def get_root_packages(entries):
    return {re.split(r"[./\\]", path)[0] for path in entries}


def run_examples(project, status, **env):
    snapshots, run_mypy = [], build.run_mypy

    def record_cache_entries(invocation, executor):
        [flag] = [argument for argument in invocation.arguments if argument.startswith("--cache-dir=")]
        cache_directory = Path(flag.partition("=")[2])
        snapshots.append(read_cache_entries(cache_directory))
        output = run_mypy(invocation, executor)
        snapshots.append(read_cache_entries(cache_directory))
        return output

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(build, "run_mypy", record_cache_entries)
        findings = project.run_json("examples", status, **env)["findings"]
    return MypyRun([(finding["line"], finding["code"]) for finding in findings], *snapshots)


@pytest.fixture(scope="module")
def runs(make_temp_project, tmp_path_factory):
    """The runs on two projects that share an initially empty cache."""
    env = {"ANNOCOV_CACHE_DIR": str(tmp_path_factory.mktemp("own-cache"))}
    first_run = run_examples(make_temp_project().write(FIRST_PROJECT), 0, **env)
    return first_run, run_examples(make_temp_project().write(SECOND_PROJECT), 1, **env)


@pytest.mark.xdist_group("checker_stdlib_cache")
class TestTwoProjects:
    def test_stdlib_cache_is_reused_by_second_project(self, runs):
        first_run, second_run = runs
        assert first_run.initial_entries == {}
        assert {"builtins", "typing", "os"} <= get_root_packages(second_run.initial_entries)
        assert second_run.initial_entries.items() <= first_run.final_entries.items()
        # mypy would rewrite an entry that it found stale.
        assert second_run.initial_entries.items() <= second_run.final_entries.items()

    def test_stdlib_cache_changes_no_finding(self, runs):
        first_run, second_run = runs
        assert first_run.findings == []
        assert second_run.findings == [(3, "import-not-found"), (4, "arg-type"), (5, "attr-defined")]

    def test_stdlib_cache_stores_no_project_module(self, runs):
        first_run, second_run = runs
        stored_packages = get_root_packages(second_run.initial_entries)
        assert {"m", "colorsys", "wave"} <= get_root_packages(first_run.final_entries) - stored_packages
        assert [name for name in stored_packages if name.startswith("_annocov")] == []


def test_stdlib_cache_is_not_shared_when_project_has_plugins(project, monkeypatch):
    share_stdlib_cache = Mock(wraps=build.share_stdlib_cache)
    monkeypatch.setattr(build, "share_stdlib_cache", share_stdlib_cache)
    project.write(ARG_TYPE_PROJECT | {"mypy.ini": "[mypy]\nplugins = hook.py", "hook.py": NOOP_PLUGIN})
    run = run_examples(project, 1)
    assert run.findings == [(2, "arg-type")]
    assert run.initial_entries == {}
    assert "builtins" in get_root_packages(run.final_entries)
    share_stdlib_cache.assert_not_called()
