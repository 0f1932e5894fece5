"""Locking and evicting the per-project directories in the cache."""

import os
from pathlib import Path

from annocov.jobs import work_directories
from annocov.jobs.cache import Cache, create_cache_directory
from annocov.jobs.work_directories import open_work_directory


def test_open_work_directory_evicts_only_least_recently_used_directory(cache, monkeypatch):
    monkeypatch.setattr(work_directories, "MAX_TOTAL_BYTES", 2500)
    unrelated_file = cache / "unrelated/large"
    unrelated_file.parent.mkdir()
    unrelated_file.write_bytes(bytes(5000))
    directories = {}
    for timestamp, name in enumerate("abac"):
        with open_work_directory(Cache(create_cache_directory()), Path(name)) as directories[name]:
            (directories[name] / "data").write_bytes(bytes(1000))
        os.utime(directories[name] / "size", (timestamp, timestamp))
    assert [name for name, directory in directories.items() if directory.exists()] == ["a", "c"]
    assert unrelated_file.exists()


def test_open_work_directory_neither_shares_nor_evicts_locked_directory(cache, monkeypatch):
    monkeypatch.setattr(work_directories, "MAX_TOTAL_BYTES", 0)
    store = Cache(create_cache_directory())
    with open_work_directory(store, Path("a")) as locked_directory:
        (locked_directory / "data").write_text("content")
        with open_work_directory(store, Path("a")) as temporary_directory:
            assert not temporary_directory.is_relative_to(cache)
        assert (locked_directory / "data").exists()
    assert not locked_directory.exists()
    assert not temporary_directory.exists()
