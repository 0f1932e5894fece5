import difflib
import re

from hypothesis import given
from hypothesis import strategies as st

from annocov.source.diff import format_unified_diff
from annocov.source.edits import FileChange, TextEdit, apply_edits

EDIT_ROUNDS = st.lists(st.dictionaries(st.integers(0, 40), st.tuples(st.integers(0, 1), st.text("ab\n", max_size=3))))


def apply_patch(before, patch):
    """Apply `patch` strictly: every context line, removed line and range must agree with `before`."""
    old_lines, new_lines, index = before.splitlines(keepends=True), [], 0
    _, *parts = re.split(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@\n", patch)
    for old_start, old_count, new_start, new_count, body in zip(*[iter(parts)] * 5, strict=True):
        lines = body.replace(b"\n\\ No newline at end of file\n", b"\0").replace(b"\n", b"\n\0").split(b"\0")[:-1]
        old, new = ([line[1:] for line in lines if line[:1] != sign] for sign in (b"+", b"-"))
        start = int(old_start) - bool(old)
        assert start >= index and old_lines[start : start + int(old_count or 1)] == old
        new_lines += old_lines[index:start]
        assert (len(new_lines) + bool(new), len(new)) == (int(new_start), int(new_count or 1))
        new_lines += new
        index = start + len(old)
    return b"".join(new_lines + old_lines[index:])


@given(st.text("ab\n\n", min_size=1, max_size=60), EDIT_ROUNDS)
def test_diff_reproduces_edited_file(text, rounds):
    change = FileChange(text.encode(), text.encode())
    for insertions in rounds:
        line_count = len(change.after.splitlines())
        edits = [
            TextEdit("m.py", index + 1, column, column, inserted)
            for index, (column, inserted) in insertions.items()
            if index < line_count
        ]
        change = apply_edits(change, edits)
    for variant in (change, FileChange(change.before, change.after)):
        assert apply_patch(change.before, format_unified_diff({"m.py": variant})) == change.after


def test_diff_equals_difflib_when_lines_are_distinct():
    before = b"".join(b"line %d\n" % index for index in range(40))
    edits = [
        TextEdit("m.py", 1, 0, 0, "import a\n"),
        *(TextEdit("m.py", line, 0, 1, "L") for line in (8, 9, 16, 24, 40)),
    ]
    change = apply_edits(FileChange(before, before), edits)
    lines = (data.splitlines(keepends=True) for data in (before, change.after))
    expected = b"".join(difflib.diff_bytes(difflib.unified_diff, *lines, b"a/m.py", b"b/m.py"))
    assert format_unified_diff({"m.py": change}) == expected
