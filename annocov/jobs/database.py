"""Store cache entries in SQLite. Each entry has a checksum, and any error is a cache miss."""

import sqlite3
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

MAX_DATABASE_BYTES = 512 * 2**20
_CHECKSUM_BYTES = 4
_CREATE_SQL = "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, used INTEGER, entry BLOB)"
_SELECT_SQL = "SELECT used, CAST(entry AS BLOB) FROM entries WHERE key = ?"
_EVICT_SQL = """
    DELETE FROM entries WHERE key IN (
        SELECT key FROM (
            SELECT key, sum(length(key) + length(entry)) OVER (ORDER BY used DESC, rowid DESC) AS total
            FROM entries
        ) WHERE total > ?
    )
"""


def _get_current_hour() -> int:
    """Return the access time in hours, so that most warm runs write nothing."""
    return int(time.time()) // 3600


def _compute_checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(_CHECKSUM_BYTES)


def read_entries(file: Path, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    values = {}
    hour, updates = _get_current_hour(), []
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(file)) as db:
        db.execute("BEGIN")
        for key in keys:
            last_used, entry = db.execute(_SELECT_SQL, (key,)).fetchone() or (None, None)
            if not entry:
                continue
            checksum, value = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            if checksum == _compute_checksum(key, value):
                values[key] = value
                if last_used != hour:
                    updates.append((hour, key))
        db.commit()
        if updates:
            db.execute("PRAGMA synchronous = OFF")
            with db:
                db.executemany("UPDATE entries SET used = ? WHERE key = ?", updates)
    return values


def write_entries(file: Path, entries: Mapping[bytes, bytes]) -> None:
    """Store `entries`, evicting the least recently used above MAX_DATABASE_BYTES. Delete a corrupt database."""
    hour = _get_current_hour()
    rows = [(key, hour, _compute_checksum(key, value) + value) for key, value in entries.items()]
    try:
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA synchronous = OFF")
            with db:
                db.execute(_CREATE_SQL)
                db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            if file.stat().st_size > MAX_DATABASE_BYTES:
                with db:
                    db.execute(_EVICT_SQL, (MAX_DATABASE_BYTES // 2,))
                db.execute("VACUUM")
    except (sqlite3.Error, OSError, ValueError) as error:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            with suppress(OSError):
                file.unlink()
