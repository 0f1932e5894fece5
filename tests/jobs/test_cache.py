"""The cache: its location, keys, eviction and recovery from corruption."""

import os
import shutil
import sqlite3
import stat
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

import annocov
from annocov.jobs import code_version, database
from annocov.jobs.cache import Cache, ProjectCache, compute_project_key, create_cache_directory

FILES = {"m.py": "def f(x: int): ...\n", "n.py": "def g(y) -> int: ...\n"}
MISSING_SLOTS = [["return"], ["y"]]
EXAMPLE_FILES = {"e.py": '"""\n>>> 1\n"""\n'}
STORE_PATH = "annocov-store"
DATABASE_PATH = f"{STORE_PATH}/entries.db"


def report_missing_slots(project, **env):
    return [function["missing"] for function in project.run_json("report", **env)["functions"]]


def list_file_names(directory):
    return sorted(file.name for file in directory.iterdir())


def execute_sql(cache, statement, *parameters):
    with closing(sqlite3.connect(cache / DATABASE_PATH)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def test_cache_detects_edit_when_size_and_mtime_are_unchanged(project):
    assert report_missing_slots(project.write(FILES)) == MISSING_SLOTS
    original_stat = (project.root / "n.py").stat()
    project.write({"n.py": "def g(z) -> int: ...\n"})
    os.utime(project.root / "n.py", ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert report_missing_slots(project) == [["return"], ["z"]]


@pytest.mark.parametrize("corruption", ["invalid_database", "store_is_file"])
def test_cache_corruption_does_not_change_report(project, cache, corruption):
    assert report_missing_slots(project.write(FILES)) == MISSING_SLOTS
    if corruption == "invalid_database":
        (cache / DATABASE_PATH).write_bytes(b"not a database" * 100)
    else:
        shutil.rmtree(cache / STORE_PATH)
        (cache / STORE_PATH).write_text("not a directory")
    assert report_missing_slots(project) == report_missing_slots(project) == MISSING_SLOTS


def test_cache_get_omits_corrupt_entries(cache):
    store = Cache(create_cache_directory())
    store.put({"a": b"1", "b": b"2", "c": b"3", "d": b"4", "e": b"5"})
    entries = [entry for (entry,) in execute_sql(cache, "SELECT entry FROM entries ORDER BY rowid")]
    entry_with_flipped_bit = entries[2][:-1] + bytes([entries[2][-1] ^ 1])
    for row_id, entry in enumerate([entries[1], entries[0], entry_with_flipped_bit, None], 1):
        execute_sql(cache, "UPDATE entries SET entry = ? WHERE rowid = ?", entry, row_id)
    assert store.get("abcde") == {"e": b"5"}


def test_no_cache_option_writes_no_file(project, cache):
    project.write(FILES | EXAMPLE_FILES).run("examples --no-cache")
    assert list_file_names(project.root) == sorted(FILES | EXAMPLE_FILES)
    assert list_file_names(cache) == []


@pytest.mark.skipif(sys.platform != "linux", reason="the default cache directory depends on the platform")
def test_cache_directory_is_private_by_default(project, cache, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    project.write(FILES).run("report", ANNOCOV_CACHE_DIR="")
    assert stat.S_IMODE((cache / "annocov" / STORE_PATH).stat().st_mode) == 0o700
    assert list_file_names(project.root) == sorted(FILES)


def test_create_cache_directory_rejects_symlink(cache, tmp_path):
    (cache / STORE_PATH).symlink_to(tmp_path)
    assert create_cache_directory() is None


def test_cache_directory_is_not_measured_when_inside_project(project):
    project.commit(FILES | EXAMPLE_FILES).run("examples", ANNOCOV_CACHE_DIR="local-cache")
    assert list(project.root.glob("local-cache/**/m.py"))
    assert project.run_git("status --porcelain") == ""
    assert report_missing_slots(project) == MISSING_SLOTS
    assert "no Python files" in project.run_error("report local-cache")


def test_cache_is_shared_by_installations_and_clones_until_code_changes(make_temp_project, cache):
    def run_report_in_new_clone(**env):
        """Return the row ids of the cache afterwards. A rewritten entry gets a new id."""
        clone = make_temp_project().write(FILES)
        (clone.run_subprocess if env else clone.run)("report --scope public", **env)
        return execute_sql(cache, "SELECT rowid FROM entries")

    installation = make_temp_project().root
    shutil.copytree(Path(annocov.__file__).parent, installation / "annocov", copy_function=shutil.copy)
    initial_row_ids = run_report_in_new_clone()
    assert run_report_in_new_clone(PYTHONPATH=str(installation)) == initial_row_ids
    with (installation / "annocov/errors.py").open("a") as stream:
        stream.write("# edited\n")
    assert len(run_report_in_new_clone(PYTHONPATH=str(installation))) == 2 * len(initial_row_ids) > 0


def test_code_version_includes_parser_versions(monkeypatch):
    for package in ("libcst", "ast_serialize"):
        assert version(package) in code_version.get_dist_info_name(package)
    original_version = code_version.compute_code_version()
    monkeypatch.setattr(code_version, "get_dist_info_name", lambda name: "another")
    assert code_version.compute_code_version() != original_version


def test_project_cache_retains_values_of_many_states(cache):
    store = Cache(create_cache_directory())

    def get_cached_value(state, default):
        return ProjectCache(store, lambda: state).get_or_compute("name", int, lambda: default)

    states = list(range(40))
    assert [get_cached_value(state, default=state) for state in states] == states
    assert [get_cached_value(state, default=-1) for state in states] == states


def test_cache_put_evicts_least_recently_used_entries(cache, monkeypatch):
    monkeypatch.setattr(database, "MAX_DATABASE_BYTES", 500_000)
    store = Cache(create_cache_directory())
    store.put(dict.fromkeys("abcd", bytes(100_000)))
    execute_sql(cache, "UPDATE entries SET used = used - 5")
    store.get("a")
    store.put({"e": bytes(100_000)})
    assert list(store.get("abcde")) == ["a", "e"]
    assert (cache / DATABASE_PATH).stat().st_size < 500_000


def test_cache_put_loses_no_entries_when_concurrent(cache):
    keys = [str(index) for index in range(20)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda key: Cache(create_cache_directory()).put({key: key.encode()}), keys))
    assert Cache(create_cache_directory()).get(keys) == {key: key.encode() for key in keys}


def test_tasks_plan_needs_no_cache_and_leaves_no_lock_file(project, cache):
    (cache / "file").touch()
    project.write(FILES).run("tasks plan --no-cache")
    project.run("tasks plan", ANNOCOV_CACHE_DIR=str(cache / "file/subdirectory"))
    assert list_file_names(project.root) == [*FILES, "tasks.yaml"]
    assert list_file_names(cache) == ["file"]


def test_tasks_plan_caches_function_names_per_project(project, make_temp_project):
    source = "def one(x): ...\ndef two(x): ...\n"
    project.write({"old.py": source}).run("tasks plan")
    make_temp_project().write({"old.py": "def three(x): ...\n"}).run("tasks plan")
    project.write({"old.py": None, "new.py": source})
    assert project.run_json("tasks plan")["renamed"] == {"old.py": "new.py"}


def test_registry_lock_does_not_follow_symlink(project, make_temp_project, monkeypatch):
    temp_directory = make_temp_project().write({"notes": "content"})
    (temp_directory.root / f"annocov-registry-{compute_project_key(project.root)}.lock").symlink_to("notes")
    monkeypatch.setattr(tempfile, "tempdir", str(temp_directory.root))
    assert "cannot lock" in project.write(FILES).run_error("tasks plan")
    assert temp_directory.read("notes") == "content"
