"""Share mypy's cache of the standard library between projects.

mypy validates each cached module against its source, options and dependencies, so a stale entry only costs time.
"""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import msgpack

from annocov.checker.stripped_source import get_stdlib_stub_directory
from annocov.jobs.cache import Cache

_PACKAGE_END_PATTERN = re.compile(r"[./\\]")


def _extract_packages(database_file: Path, packages: Collection[str]) -> bytes:
    """Return a copy of one of mypy's SQLite files, with only the rows of `packages`."""
    with closing(sqlite3.connect(database_file)) as source, closing(sqlite3.connect(":memory:")) as copy:
        for (schema,) in source.execute("SELECT sql FROM sqlite_master WHERE type = 'table'"):
            copy.execute(schema)
        source.create_function("is_shared", 1, lambda path: _PACKAGE_END_PATTERN.split(path)[0] in packages)
        rows = source.execute("SELECT * FROM files2 WHERE is_shared(path) ORDER BY path")
        copy.executemany("INSERT INTO files2 VALUES (?, ?, ?)", rows)
        copy.commit()
        return copy.serialize()


@contextmanager
def share_stdlib_cache(cache: Cache, key: str, directory: Path, project_modules: Collection[str]) -> Iterator[None]:
    """Fill the new mypy cache in `directory` from `cache`, and afterwards store the modules that mypy added to it."""
    stored = cache.get([key]).get(key)
    for name, data in (msgpack.decode(stored, type=dict[str, bytes]) if stored else {}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    yield
    packages = {stub.stem for stub in get_stdlib_stub_directory().iterdir()}.difference(project_modules)
    with suppress(sqlite3.Error):  # the project's mypy may have another schema
        databases = {
            file.relative_to(directory).as_posix(): _extract_packages(file, packages)
            for file in sorted(directory.glob("*/*.db"))
        }
        if databases and (updated := msgpack.encode(databases)) != stored:
            cache.put({key: updated})
