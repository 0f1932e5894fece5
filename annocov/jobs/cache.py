"""Locate and access the cache that all of a user's projects share."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Raw, msgpack
from platformdirs import user_cache_dir

from annocov.jobs.code_version import compute_code_version
from annocov.jobs.database import read_entries, write_entries
from annocov.source.recording_path import DiskQuery, ReadLog

# ANNOCOV_CACHE_DIR may hold other files, so annocov writes and deletes only in this subdirectory.
_STORE_NAME = "annocov-store"
_DATABASE_NAME = "entries.db"


def create_cache_directory() -> Path | None:
    """Create the cache directory, private to the user and ignored by git. Return None on failure."""
    option = os.environ.get("ANNOCOV_CACHE_DIR")
    try:
        directory = Path(option or user_cache_dir("annocov", appauthor=False)).expanduser().resolve() / _STORE_NAME
        if directory.is_symlink():
            return None
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.chmod(0o700)  # a restored directory may have lost its mode; fails for another user's
        with suppress(FileExistsError), (directory / ".gitignore").open("x") as stream:
            stream.write("*\n")
    except OSError, RuntimeError:  # RuntimeError: no home directory
        return None
    return directory


def compute_project_key(root: Path) -> str:
    """Return a key for per-project data that is not keyed by content."""
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


class Cache:
    """A key-value store for this version of the code. Without a `directory`, nothing is stored.

    `read_log` has what the run has read from the disk, against which a `ProjectCache` validates its entries.
    """

    def __init__(self, directory: Path | None, read_log: ReadLog | None = None) -> None:
        self.directory = directory
        self.read_log = read_log or ReadLog(Path())

    @cached_property
    def _version(self) -> bytes:
        return compute_code_version()

    def _hash_key(self, key: str) -> bytes:
        return hashlib.sha256(self._version + key.encode()).digest()

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        if self.directory is None:
            return {}
        keys_by_hash = {self._hash_key(key): key for key in keys}
        entries = read_entries(self.directory / _DATABASE_NAME, keys_by_hash)
        return {keys_by_hash[key_hash]: value for key_hash, value in entries.items()}

    def put(self, entries: Mapping[str, bytes]) -> None:
        if self.directory is not None and entries:
            hashed_entries = {self._hash_key(key): value for key, value in entries.items()}
            write_entries(self.directory / _DATABASE_NAME, hashed_entries)


class ProjectCache:
    """Caches values computed from a whole tree.

    `get_state()` must cover their inputs in memory. An entry also stores the queries in `cache.read_log`,
    and is valid only while the disk gives the same results.
    """

    def __init__(self, cache: Cache, get_state: Callable[[], object]) -> None:
        self._cache = cache
        self._get_state = get_state

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(msgpack.encode(self._get_state())).hexdigest()

    def with_state(self, state: object) -> ProjectCache:
        """Return a cache for values that also depend on `state`."""
        return ProjectCache(self._cache, lambda: [self._digest, state])

    def load[T](self, name: str, value_type: type[T]) -> T | None:
        key = f"{name} {self._digest}"
        if not (stored := self._cache.get([key]).get(key)):
            return None
        results, value = msgpack.decode(stored, type=tuple[dict[DiskQuery, str], Raw])
        return msgpack.decode(value, type=value_type) if self._cache.read_log.replay_queries(results) else None

    def store[T](self, name: str, value: T) -> T:
        with suppress(UnicodeEncodeError):  # a path that is not UTF-8
            self._cache.put({f"{name} {self._digest}": msgpack.encode((self._cache.read_log.results, value))})
        return value

    def get_or_compute[T](self, name: str, value_type: type[T], compute: Callable[[], T]) -> T:
        value = self.load(name, value_type)
        return self.store(name, compute()) if value is None else value
