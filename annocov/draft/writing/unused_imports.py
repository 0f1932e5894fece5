"""Remove the imports from `typing` that only replaced annotations used."""

import re
from collections.abc import Collection, Iterable, Sequence

from annocov.draft.writing.insertions import InsertionBuffer
from annocov.draft.writing.models import RUNTIME_IMPORT_MODULES
from annocov.project import Project
from annocov.scan.facts import DocstringSpan, LocatedExpression
from annocov.scan.queries.facts import IMPORT_LAYOUT_JOB, LogicalImportLine
from annocov.source.edits import FileChange, apply_edits

_WORD_PATTERN = re.compile(r"\w+")


def find_unused_names(
    project: Project, path: str, replaced: Sequence[LocatedExpression], new_texts: Iterable[str]
) -> set[str]:
    """Return the names in `replaced` that occur only once, in their import, after `new_texts` are written.

    A word in a comment or a string counts as a use, since it may be a type. One in a docstring does not.
    """
    text = project.get_line_index(path).text
    skipped: list[DocstringSpan | LocatedExpression] = [*project.facts[path].docstrings, *replaced]
    spans = sorted((span.start, span.end) for span in skipped)
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    remaining = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    words = _WORD_PATTERN.findall(" ".join(remaining))
    names = {name for annotation in replaced for name in annotation.expression.collect_root_names()}
    return {name for name in names if words.count(name) == 1} - set(_WORD_PATTERN.findall(" ".join(new_texts)))


def _remove_members(buffer: InsertionBuffer, statement: LogicalImportLine, names: Collection[str]) -> None:
    lines, members = buffer.lines, statement.members
    is_removed = [lines.text[member.start : member.end] in names for member in members]
    end = lines.get_offset(statement.last_line + 1)
    if not any(is_removed) or "#" in lines.text[lines.get_offset(statement.first_line) : end]:
        return
    if all(is_removed):
        start = lines.get_offset(statement.first_line)
        if not (lines.get_line(statement.last_line + 1) or (start and lines.get_line(statement.first_line - 1))):
            end = lines.get_offset(statement.last_line + 2)  # the statement was a paragraph of its own
        buffer.replace_text(start, end, "")
        return
    last_retained = max(index for index in range(len(members)) if not is_removed[index])
    for index in range(last_retained):
        if is_removed[index]:
            buffer.replace_text(members[index].start, members[index + 1].start, "")
    buffer.replace_text(members[last_retained].end, members[-1].end, "")


def remove_typing_imports(project: Project, path: str, change: FileChange, names: Collection[str]) -> FileChange:
    """Return `change` without the imports of `names` from `typing` and `collections.abc` in the first import block."""
    if not names:
        return change
    changed = project.with_changes({path: change})
    layouts, _ = project.runner.run_job(IMPORT_LAYOUT_JOB, changed.tree, [path])
    buffer = InsertionBuffer(changed.get_line_index(path))
    for statement in layouts[path].runtime_block.imports if path in layouts else ():
        if statement.module in RUNTIME_IMPORT_MODULES:
            _remove_members(buffer, statement, names)
    return apply_edits(change, buffer.build_edits(path))
