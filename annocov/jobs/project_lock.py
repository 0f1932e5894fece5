"""Lock a file of the project, such as the registry, while it is read and rewritten."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from filelock import FileLock, Timeout

from annocov.errors import AnnocovError
from annocov.jobs.cache import compute_project_key

_LOCK_TIMEOUT = 120  # seconds


@contextmanager
def lock_project_file(root: Path, name: str) -> Iterator[None]:
    """Lock the file that `name` describes against other annocov processes, until this one exits at the latest."""
    try:
        # Not in the cache directory, which may be disabled or differ between processes.
        lock_path = Path(tempfile.gettempdir(), f"annocov-{name}-{compute_project_key(root)}.lock")
        lock = FileLock(lock_path, timeout=_LOCK_TIMEOUT, mode=0o666)
        lock.acquire(poll_interval=0.01)
    except Timeout:
        raise AnnocovError(f"another annocov process has locked the {name} for {_LOCK_TIMEOUT} seconds") from None
    except OSError as error:
        raise AnnocovError(f"cannot lock the {name}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
