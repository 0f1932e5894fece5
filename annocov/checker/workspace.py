"""Manage mypy's workspace: the shadow tree, the example modules and mypy's cache."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from annocov.jobs.work_directories import collect_file_stats
from annocov.source.tree import compute_blob_id


class LazyFile(NamedTuple):
    """A file's expected content: the bytes with `blob_id`, then `suffix`. `read_bytes` is called only to write it."""

    blob_id: str
    read_bytes: Callable[[], bytes]
    suffix: bytes = b""

    def matches(self, content: bytes) -> bool:
        return content.endswith(self.suffix) and compute_blob_id(content.removesuffix(self.suffix)) == self.blob_id


def _derive_mtime(file: LazyFile) -> int:
    """Derive an mtime from the content of `file`, since mypy would miss an edit within one second.

    It is an even number of seconds, which every archive format preserves.
    """
    return 2**29 + (int(file.blob_id[:7], 16) ^ zlib.crc32(file.suffix) >> 4) * 2


def _compute_checksum(directory: Path, fingerprint: object) -> bytes:
    """Hash `fingerprint` and the files in `directory`, without mtimes, which change when a cache is restored."""
    checksums = [(path, zlib.crc32((directory / path).read_bytes())) for path in sorted(collect_file_stats(directory))]
    return compute_blob_id(repr((fingerprint, checksums)).encode()).encode()


class MypyWorkspace:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def sync_files(self, name: str, files: Mapping[str, LazyFile], remove_extra_files: bool = True) -> int:
        """Make the subdirectory `name` hold `files`, writing only those that differ. Return the new file count."""
        root = self.directory / name
        stats = collect_file_stats(root)
        if remove_extra_files:
            for path in stats.keys() - files.keys():
                (root / path).unlink()
                with suppress(OSError):  # an empty directory would be a namespace package
                    os.removedirs((root / path).parent)
        for path, lazy_file in files.items():
            file, mtime = root / path, _derive_mtime(lazy_file)
            is_intact = path in stats and lazy_file.matches(file.read_bytes())
            if not is_intact:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(lazy_file.read_bytes() + lazy_file.suffix)
            if not is_intact or stats[path].st_mtime != mtime:
                os.utime(file, (mtime, mtime))
        return len(files.keys() - stats.keys())

    @contextmanager
    def open_mypy_cache(self, name: str, fingerprint: object = None) -> Iterator[Path]:
        """Yield a cache directory, cleared if it or `fingerprint` changed since the last finished run.

        mypy does not validate its cache itself.
        """
        directory, checksum_file = self.directory / name, self.directory / f"{name}.checksum"
        if not checksum_file.is_file() or checksum_file.read_bytes() != _compute_checksum(directory, fingerprint):
            shutil.rmtree(directory, ignore_errors=True)
        yield directory
        checksum_file.write_bytes(_compute_checksum(directory, fingerprint))
