"""Apply edits to a file's original bytes, and write files atomically."""

import codecs
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from annocov.errors import AnnocovError
from annocov.source.text import detect_encoding
from annocov.source.tree import PAGE_SUFFIXES, SourceTree


class TextEdit(Struct, frozen=True, order=True):
    """A replacement for the 0-based character columns `start` to `end` of one line. `text` may contain `\\n`."""

    path: str
    line: int
    start: int
    end: int
    text: str


class FileChange(Struct, frozen=True):
    """`line_origins` maps each line of `after` to the index of the same line in `before`, or to None if it is new."""

    before: bytes | None  # None for a new file
    after: bytes
    line_origins: tuple[int | None, ...] | None = None  # None if the change was not made from edits


def _edit_lines(data: bytes, edits: Iterable[TextEdit], is_page: bool) -> list[bytes]:
    """Return what each line of `data` becomes after `edits`, preserving the encoding and line endings."""
    lines = data.splitlines(keepends=True)
    encoding, bom = detect_encoding(data, is_page), b""
    if encoding == "utf-8-sig":
        encoding, bom = "utf-8", codecs.BOM_UTF8
        lines[0] = lines[0].removeprefix(bom)
    newlines = [line[len(line.rstrip(b"\r\n")) :] for line in lines]
    for edit in sorted(set(edits), reverse=True):
        line = lines[edit.line - 1]
        text = line.decode(encoding)
        start, end = (len(text[:column].encode(encoding)) for column in (edit.start, edit.end))
        replacement = edit.text.encode(encoding).replace(b"\n", newlines[edit.line - 1] or newlines[0] or b"\n")
        lines[edit.line - 1] = line[:start] + replacement + line[end:]
    return [bom + lines[0], *lines[1:]] if bom else lines


def apply_edits(change: FileChange, edits: Iterable[TextEdit], is_page: bool = False) -> FileChange:
    """Return `change` extended by `edits`, whose positions refer to `change.after`."""
    old_lines = change.after.splitlines(keepends=True)
    replacements = _edit_lines(change.after, edits, is_page)
    origins: list[int | None] = []
    old_origins = change.line_origins or range(len(old_lines))
    for origin, old_line, replacement in zip(old_origins, old_lines, replacements, strict=False):
        lines = replacement.splitlines(keepends=True)
        old_index = lines.index(old_line) if old_line in lines else None
        origins += [origin if index == old_index else None for index in range(len(lines))]
    return FileChange(change.before, b"".join(replacements), tuple(origins))


def merge_edits(
    tree: SourceTree, edits: Iterable[TextEdit], previous_changes: Mapping[str, FileChange]
) -> dict[str, FileChange]:
    """Return `previous_changes` plus `edits`, whose positions refer to the already changed files."""
    edits_by_path: dict[str, list[TextEdit]] = {}
    for edit in edits:
        edits_by_path.setdefault(edit.path, []).append(edit)
    changes = dict(previous_changes)
    for path, file_edits in edits_by_path.items():
        before = tree.read_bytes(path)
        change = changes.get(path) or FileChange(before, before)
        changes[path] = apply_edits(change, file_edits, path.endswith(PAGE_SUFFIXES))
    return changes


def chain_changes(earlier: Mapping[str, FileChange], later: Mapping[str, FileChange]) -> dict[str, FileChange]:
    """Return the combined changes, where `later` was made to the files as `earlier` leaves them."""
    changes = {**earlier, **later}
    for path in earlier.keys() & later.keys():
        first, second, origins = earlier[path], later[path], None
        if first.line_origins and second.line_origins:
            origins = tuple(None if index is None else first.line_origins[index] for index in second.line_origins)
        changes[path] = FileChange(first.before, second.after, origins)
    return changes


def is_read_only(file: Path) -> bool:
    """Check the mode of `file` as well as access, since the superuser can write to any file."""
    write_bits = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
    return file.is_file() and not (file.stat().st_mode & write_bits and os.access(file, os.W_OK))


def require_writable(files: Iterable[Path]) -> None:
    for file in files:
        if is_read_only(file):
            raise AnnocovError(
                f"{file} is read-only, and was not modified. Make it writable, and run the command again."
            )


def _copy_owner(source: Path, target: Path) -> bool:
    """Give `target` the owner of `source`. Return False if not permitted; only the superuser may do so."""
    expected, actual = source.stat(), target.stat()
    if (expected.st_uid, expected.st_gid) != (actual.st_uid, actual.st_gid):
        try:
            shutil.chown(target, expected.st_uid, expected.st_gid)
        except PermissionError:
            return False
    return True


def write_file(file: Path, data: bytes, *, expected_content: bytes | None = None) -> None:
    """Replace `file` atomically, preserving its mode and owner. Raise if it no longer holds `expected_content`."""
    target = Path(os.path.realpath(file))
    temp_file = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    keeps_owner = True
    try:
        require_writable([file])
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # a device or a pipe must not be replaced
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with temp_file.open("xb") as stream:
            if target.exists():
                keeps_owner = _copy_owner(target, temp_file)
                shutil.copymode(target, temp_file)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if expected_content is not None and target.read_bytes() != expected_content:
            raise AnnocovError(f"{file} changed since annocov read it, and was not modified. Run the command again.")
        if keeps_owner:
            temp_file.replace(target)
        else:
            temp_file.unlink()  # writing it proved that there is disk space
            target.write_bytes(data)
    except OSError as error:
        raise AnnocovError(f"cannot write {file}: {error.strerror}. It was not modified.") from None
    finally:
        if temp_file.exists():
            temp_file.unlink()


def _has_content(file: Path, content: bytes | None) -> bool:
    """Return whether `file` holds `content`, where None means that it does not exist."""
    return not os.path.lexists(file) if content is None else file.is_file() and file.read_bytes() == content


def write_changes(root: Path, changes: Mapping[str, FileChange]) -> None:
    """Write `changes` below `root`, or none if any file is stale or read-only. A later error names those written."""
    require_writable(root / path for path in changes)
    if stale_paths := [path for path, change in changes.items() if not _has_content(root / path, change.before)]:
        raise AnnocovError(
            f"{', '.join(stale_paths)} changed since it was read, so no file was written. Run the command again."
        )
    written_paths: list[str] = []
    try:
        for path, change in changes.items():
            write_file(root / path, change.after, expected_content=change.before)
            written_paths.append(path)
    except (AnnocovError, KeyboardInterrupt, SystemExit) as error:
        if not written_paths:
            raise
        cause = error if isinstance(error, AnnocovError) else "interrupted."
        summary = f"Only {len(written_paths)} of {len(changes)} files were written:"
        raise AnnocovError("\n  ".join([f"{cause}\n{summary}", *written_paths])) from None
