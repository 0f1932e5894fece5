"""Detecting corrupted files in mypy's workspace."""

import os

from annocov.checker.workspace import LazyFile, MypyWorkspace
from annocov.source.tree import compute_blob_id


def rewrite_preserving_stat(file):
    """Change the content of `file`, but neither its size nor its mtime."""
    original_stat = file.stat()
    file.write_bytes(file.read_bytes().swapcase())
    os.utime(file, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))


def test_sync_files_rewrites_corrupted_file(tmp_path):
    workspace, files = MypyWorkspace(tmp_path), {"m.py": LazyFile(compute_blob_id(b"x"), lambda: b"x")}
    workspace.sync_files("library", files)
    rewrite_preserving_stat(tmp_path / "library/m.py")
    workspace.sync_files("library", files)
    assert (tmp_path / "library/m.py").read_bytes() == b"x"


def test_open_mypy_cache_clears_corrupted_cache(tmp_path):
    workspace = MypyWorkspace(tmp_path)
    with workspace.open_mypy_cache("mypy") as cache_directory:
        cache_directory.mkdir()
        (cache_directory / "data").write_bytes(b"x")
    with workspace.open_mypy_cache("mypy"):
        assert (cache_directory / "data").exists()
    rewrite_preserving_stat(cache_directory / "data")
    with workspace.open_mypy_cache("mypy"):
        assert not cache_directory.exists()
