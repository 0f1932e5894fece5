"""Manage one cache directory per project, for files that another program works on."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from annocov.errors import AnnocovError
from annocov.jobs.cache import Cache, compute_project_key

MAX_TOTAL_BYTES = 1536 * 2**20
# The dot keeps these source copies from being measured if the cache is inside a project.
_PROJECTS_DIRECTORY = ".projects"
_SIZE_FILE = "size"  # written after each use, so its mtime is the last use


def collect_file_stats(directory: Path) -> dict[str, os.stat_result]:
    """Return the stat of each file under `directory` by relative path, without following symlinks."""
    stats = {}
    pending = [""] if directory.is_dir() else []
    while pending:
        prefix = pending.pop()
        with os.scandir(directory / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    stats[prefix + entry.name] = entry.stat(follow_symlinks=False)
    return stats


def _create_lock(directory: Path) -> BaseFileLock:
    """Create a lock. Lock files cannot be deleted safely, so a short name bounds their count."""
    return FileLock(directory.with_name(f"{directory.name[:3]}.lock"), timeout=0)


def _measure_size(directory: Path) -> int:
    return sum(status.st_size for status in collect_file_stats(directory).values())


def _get_last_use_and_size(directory: Path) -> tuple[float, int]:
    try:
        return (directory / _SIZE_FILE).stat().st_mtime, int((directory / _SIZE_FILE).read_bytes())
    except OSError, ValueError:  # it is in use, or its last run was killed
        return directory.stat().st_mtime, _measure_size(directory)


def _evict_directories(parent: Path) -> None:
    """Delete the least recently used directories above MAX_TOTAL_BYTES, unless they are locked."""
    usage = {directory: _get_last_use_and_size(directory) for directory in parent.iterdir() if directory.is_dir()}
    total_bytes = 0
    for directory in sorted(usage, key=usage.__getitem__, reverse=True):
        _, size = usage[directory]
        total_bytes += size
        if total_bytes > MAX_TOTAL_BYTES:
            total_bytes -= size
            with suppress(OSError), _create_lock(directory):
                shutil.rmtree(directory)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[Path]:
    directory.parent.mkdir(exist_ok=True)
    with _create_lock(directory):
        directory.mkdir(exist_ok=True)
        (directory / _SIZE_FILE).write_text("")
        yield directory
        with suppress(OSError):
            (directory / _SIZE_FILE).write_text(str(_measure_size(directory)))


def _try_evict(parent: Path) -> None:
    with suppress(OSError):  # another run is evicting too
        _evict_directories(parent)


@contextmanager
def open_work_directory(cache: Cache, root: Path) -> Iterator[Path]:
    """Yield the directory for `root`, or a temporary one if there is no cache or another run has locked it."""
    with ExitStack() as stack:
        directory = None
        if cache.directory:
            stack.callback(_try_evict, cache.directory / _PROJECTS_DIRECTORY)
            with suppress(OSError):  # includes filelock's Timeout
                directory = stack.enter_context(
                    _lock_directory(cache.directory / _PROJECTS_DIRECTORY / compute_project_key(root))
                )
        if directory is None:
            try:
                directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="annocov-")))
            except OSError as error:
                raise AnnocovError(f"cannot create a temporary directory: {error.strerror}") from None
        yield directory
