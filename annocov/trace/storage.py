"""Read and write the file `.annocov-trace`."""

from pathlib import Path

from msgspec import DecodeError, Struct, json

from annocov.errors import AnnocovError
from annocov.source.edits import write_file
from annocov.trace.models import TraceRecords

TRACE_FILE_NAME = ".annocov-trace"
FORMAT_VERSION = 1


class _Header(Struct):
    version: int


def _build_damage_error(cause: object) -> AnnocovError:
    return AnnocovError(
        f"{TRACE_FILE_NAME} is damaged ({cause}). Delete it, or record it again with `annocov trace -- COMMAND`."
    )


def parse_trace(data: bytes) -> TraceRecords:
    """Return the records in `data`. Raise AnnocovError if it is damaged or has a newer format."""
    try:
        version = json.decode(data, type=_Header).version
        if version > FORMAT_VERSION:
            raise AnnocovError(
                f"{TRACE_FILE_NAME} has format version {version}, and this annocov reads version {FORMAT_VERSION}. "
                "Upgrade annocov, or record it again with `annocov trace -- COMMAND`."
            )
        if version != FORMAT_VERSION:
            raise _build_damage_error(f"there is no format version {version}")
        records = json.decode(data, type=TraceRecords)
        used_keys = records.collect_class_keys()
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _build_damage_error(error) from None
    used_keys.update(base for record in records.classes.values() for base in record.bases)
    if missing_keys := used_keys - records.classes.keys():
        raise _build_damage_error(f"it has no record of the class {min(missing_keys)!r}")
    return records


def read_trace_file(root: Path) -> TraceRecords | None:
    """Return the records of the project in `root`, outdated ones too, or None if it has no trace."""
    try:
        return parse_trace((root / TRACE_FILE_NAME).read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AnnocovError(f"cannot read {TRACE_FILE_NAME}: {error.strerror}") from None


def write_trace_file(root: Path, records: TraceRecords) -> None:
    """Replace the trace in `root` atomically. Each record is on its own line."""
    sections = (
        b",\n".join(json.encode(key) + b":" + json.encode(record) for key, record in records.classes.items()),
        b",\n".join(map(json.encode, records.functions)),
        b",\n".join(map(json.encode, records.attributes)),
    )
    template = b'{"version":%d,\n"classes":{\n%b\n},\n"functions":[\n%b\n],\n"attributes":[\n%b\n]}\n'
    write_file(root / TRACE_FILE_NAME, template % (FORMAT_VERSION, *sections))
