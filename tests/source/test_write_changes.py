import errno
import os

import pytest

from annocov.errors import AnnocovError
from annocov.source.edits import FileChange, write_changes

CHANGES = {"a.py": FileChange(b"old", b"new"), "b.py": FileChange(b"old", b"new"), "py.typed": FileChange(None, b"")}


@pytest.mark.parametrize(("path", "content"), [("b.py", "edited"), ("b.py", None), ("py.typed", "partial")])
def test_write_changes_writes_nothing_when_later_file_is_stale(project, path, content):
    project.write({"a.py": "old", "b.py": "old"}).write({path: content})
    with pytest.raises(AnnocovError, match=f"^{path} changed since .* no file was written"):
        write_changes(project.root, CHANGES)
    assert project.read("a.py") == "old"


@pytest.mark.parametrize(
    ("error", "cause"),
    [(OSError(errno.ENOSPC, "No space left"), "No space left"), (KeyboardInterrupt(), "interrupted")],
)
def test_write_changes_names_written_files_after_failure(project, monkeypatch, error, cause):
    def fail_on_second_file(descriptor):
        if project.read("a.py") == "new":
            raise error

    project.write({"a.py": "old", "b.py": "old"})
    monkeypatch.setattr(os, "fsync", fail_on_second_file)
    with pytest.raises(AnnocovError, match=rf"{cause}.*\nOnly 1 of 3 files were written:\n  a.py$"):
        write_changes(project.root, CHANGES)
    assert {file.name: file.read_text() for file in project.root.iterdir()} == {"a.py": "new", "b.py": "old"}
