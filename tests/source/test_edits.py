"""Applying edits to bytes, and writing files atomically."""

import errno
import os
import stat

import pytest

from annocov.errors import AnnocovError
from annocov.source.edits import FileChange, TextEdit, apply_edits, write_file


@pytest.fixture
def source_file(tmp_path):
    """The only file in its directory, with the content `old`."""
    file = tmp_path / "m.py"
    file.write_bytes(b"old")
    return file


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param("\ufeffé = 1\r\né = 1".encode(), "\ufeffé = 1\r\né = 2\r\n#".encode(), id="bom_and_crlf"),
        pytest.param(b"# coding: latin-1\n\xe9 = 1\n", b"# coding: latin-1\n\xe9 = 2\n#\n", id="latin_1"),
        pytest.param("\f\ré = 1\r".encode(), "\f\ré = 2\r#\r".encode(), id="form_feed_and_cr"),
    ],
)
def test_apply_edits_preserves_encoding_and_line_endings(source, expected):
    assert apply_edits(FileChange(source, source), [TextEdit("m.py", 2, 4, 5, "2\n#")]).after == expected


@pytest.mark.skipif(os.name == "nt", reason="requires POSIX modes and symlinks")
def test_write_file_preserves_mode_and_symlink(source_file):
    source_file.chmod(0o751)
    symlink = source_file.with_name("link.py")
    symlink.symlink_to(source_file)
    write_file(symlink, b"new", expected_content=b"old")
    assert source_file.read_bytes() == b"new"
    assert stat.S_IMODE(source_file.stat().st_mode) == 0o751
    assert symlink.is_symlink()


def test_write_file_raises_when_content_differs_from_expected(source_file):
    source_file.write_bytes(b"modified")
    with pytest.raises(AnnocovError, match="changed since"):
        write_file(source_file, b"new", expected_content=b"old")
    assert read_files(source_file.parent) == {"m.py": b"modified"}


def test_write_file_preserves_content_when_disk_is_full(source_file, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(AnnocovError, match="No space"):
        write_file(source_file, b"new", expected_content=b"old")
    assert read_files(source_file.parent) == {"m.py": b"old"}


def test_write_file_raises_when_file_is_read_only(source_file):
    source_file.chmod(0o444)
    with pytest.raises(AnnocovError, match="read-only"):
        write_file(source_file, b"new")
    assert read_files(source_file.parent) == {"m.py": b"old"}


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only the superuser can change a file's owner")
def test_write_file_preserves_owner(source_file):
    os.chown(source_file, 1234, 5678)
    write_file(source_file, b"new")
    assert source_file.read_bytes() == b"new"
    assert (source_file.stat().st_uid, source_file.stat().st_gid) == (1234, 5678)


def test_write_file_reuses_inode_when_owner_cannot_be_copied(source_file, monkeypatch):
    inode = source_file.stat().st_ino
    monkeypatch.setattr("annocov.source.edits._copy_owner", lambda source, target: False)
    write_file(source_file, b"new")
    assert read_files(source_file.parent) == {"m.py": b"new"}
    assert source_file.stat().st_ino == inode
