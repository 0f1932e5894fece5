"""Format file changes as a unified diff, in linear time where the edits are known."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple
lazy from difflib import SequenceMatcher

from annocov.source.edits import FileChange

_CONTEXT_LINE_COUNT = 3


class _Replacement(NamedTuple):
    """The indexes of consecutive old lines, and of the new lines that replace them."""

    old: range
    new: range


def _match_lines(change: FileChange, before: list[bytes], after: list[bytes]) -> Iterator[tuple[int, int]]:
    """Yield the old and new index of each unchanged line."""
    if change.line_origins is None:
        for old, new, size in SequenceMatcher(None, before, after).get_matching_blocks():
            yield from ((old + offset, new + offset) for offset in range(size))
        return
    for new, (origin, line) in enumerate(zip(change.line_origins, after, strict=False)):
        if origin is not None and before[origin] == line:
            yield origin, new


def _group_hunks(change: FileChange, before: list[bytes], after: list[bytes]) -> list[list[_Replacement]]:
    hunks: list[list[_Replacement]] = []
    old_start = new_start = 0
    for old, new in (*_match_lines(change, before, after), (len(before), len(after))):
        if (old, new) != (old_start, new_start):
            if not hunks or old_start - hunks[-1][-1].old.stop > 2 * _CONTEXT_LINE_COUNT:
                hunks.append([])
            hunks[-1].append(_Replacement(range(old_start, old), range(new_start, new)))
        old_start, new_start = old + 1, new + 1
    return hunks


def _format_range(start: int, stop: int) -> bytes:
    count = stop - start
    return b"%d" % stop if count == 1 else b"%d,%d" % (start + bool(count), count)


def _iter_hunk_lines(hunk: list[_Replacement], before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    first, last = hunk[0], hunk[-1]
    leading, trailing = min(_CONTEXT_LINE_COUNT, first.old.start), min(_CONTEXT_LINE_COUNT, len(before) - last.old.stop)
    index = first.old.start - leading
    old_range = _format_range(index, last.old.stop + trailing)
    yield b"@@ -%s +%s @@\n" % (old_range, _format_range(first.new.start - leading, last.new.stop + trailing))
    for old, new in hunk:
        yield from (b" " + line for line in before[index : old.start])
        yield from (b"-" + line for line in before[old.start : old.stop])
        yield from (b"+" + line for line in after[new.start : new.stop])
        index = old.stop
    yield from (b" " + line for line in before[index : index + trailing])


def format_unified_diff(changes: Mapping[str, FileChange]) -> bytes:
    """Return a patch that `git apply` accepts."""
    patch = []
    # New files come last, or git would attribute the next file's lines to an empty one.
    for path, change in sorted(changes.items(), key=lambda entry: entry[1].before is None):
        before, after = (change.before or b"").splitlines(keepends=True), change.after.splitlines(keepends=True)
        names = os.fsencode(f"a/{path}"), os.fsencode(f"b/{path}")
        if change.before is None:
            patch.append(b"diff --git %s %s\nnew file mode 100644\n" % names)
            names = b"/dev/null", names[1]
        if hunks := _group_hunks(change, before, after):
            patch.append(b"--- %s\n+++ %s\n" % names)
        for hunk in hunks:
            for line in _iter_hunk_lines(hunk, before, after):
                patch.append(line if line.endswith((b"\n", b"\r")) else line + b"\n\\ No newline at end of file\n")
    return b"".join(patch)
