"""A cached result is valid only while the files that the run read or probed are unchanged."""

import pytest

from annocov.jobs.cache import Cache, ProjectCache
from annocov.source.recording_path import ReadLog, RecordingPath

READERS = {
    "text": lambda root: (root / "conf" / "a.ini").read_text(),
    "bytes": lambda root: root.joinpath("conf/a.ini").resolve().read_bytes().decode(),
    "is_file": lambda root: str((root / "conf" / "b.ini").is_file()),
    "is_dir": lambda root: str((root / "conf" / "docs").is_dir()),
    "ancestor": lambda root: str((root.parent / "marker").exists()),
    "glob": lambda root: str(len(list(root.glob("conf/*.ini")))),
    "rglob": lambda root: str(len(list(root.rglob("*.ini")))),
    "iterdir": lambda root: str(len(list((root / "conf").iterdir()))),
}


@pytest.fixture
def open_cache(tmp_path):
    """A function that starts a run, and returns its root and its cache."""
    (tmp_path / "root" / "conf").mkdir(parents=True)
    (tmp_path / "root" / "conf" / "a.ini").write_text("old")

    def start_run():
        log = ReadLog(tmp_path / "root")
        return RecordingPath(tmp_path / "root", log=log), ProjectCache(Cache(tmp_path, log), list)

    return start_run


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_entry_is_valid_until_its_input_changes(tmp_path, open_cache, read):
    root, cache = open_cache()
    value = cache.store("name", read(root))
    (root / "unrelated.txt").write_text("")
    assert open_cache()[1].load("name", str) == value
    (root / "conf" / "a.ini").write_text("new")
    (root / "conf" / "b.ini").touch()
    (root / "conf" / "docs").mkdir()
    (tmp_path / "marker").touch()
    assert open_cache()[1].load("name", str) is None


def test_entry_inherits_inputs_of_entry_that_it_loaded(open_cache):
    root, cache = open_cache()
    cache.store("inner", READERS["text"](root))
    root, cache = open_cache()
    cache.store("outer", cache.load("inner", str))
    (root / "conf" / "a.ini").write_text("new")
    assert open_cache()[1].load("outer", str) is None


def test_entry_is_invalid_if_input_changed_during_run(open_cache):
    root, cache = open_cache()
    READERS["text"](root)
    (root / "conf" / "a.ini").write_text("new")
    cache.store("name", READERS["text"](root))
    (root / "conf" / "a.ini").write_text("old")
    assert open_cache()[1].load("name", str) is None
