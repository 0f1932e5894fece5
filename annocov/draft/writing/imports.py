"""Insert new imports into a file, in isort's order."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from annocov.dotted_names import get_root_name
from annocov.draft.writing.insertions import InsertionBuffer
from annocov.draft.writing.models import FUTURE_IMPORT, ImportSpec
from annocov.draft.writing.style import get_relative_level
from annocov.scan.queries.facts import ImportBlock, ImportLayout, LogicalImportLine
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver

_MAX_LINE_LENGTH = 79
_DEFINITION_PREFIXES = ("def ", "async ", "class ", "@")


class _IsortSection(IntEnum):
    FUTURE = 0
    STDLIB = 1
    THIRD_PARTY = 2
    FIRST_PARTY = 3
    RELATIVE = 4


class _ImportSortKey(NamedTuple):
    section: _IsortSection
    is_from: bool
    negated_level: int  # `..a` comes before `.a`
    module: str


class _NewImportStatement(NamedTuple):
    sort_key: _ImportSortKey
    lines: list[str]


def _get_member_key(name: str) -> tuple[bool, bool, str]:
    """Return isort's sort key for `name`: constants, then classes, then the rest."""
    member = name.partition(" ")[0]
    return not (len(member) > 1 and member.isupper()), not member[0].isupper(), member.lower()


def _make_relative(module: Module, target: str) -> str:
    package = module.resolve_import(".").split(".")
    parts = target.split(".")
    common = 0
    while common < min(len(package), len(parts)) and package[common] == parts[common]:
        common += 1
    return "." * (len(package) - common + 1) + ".".join(parts[common:]) if common else target


class ImportWriter:
    def __init__(
        self, resolver: NameResolver, path: str, layout: ImportLayout, insertions: InsertionBuffer, max_level: int
    ) -> None:
        self._resolver = resolver
        self._module = resolver.modules_by_path[path]
        self._insertions = insertions
        self._lines = insertions.lines
        self._max_relative_level = max_level
        self._is_stub = path.endswith(".pyi")
        self._layout = layout

    def insert_imports(self, runtime: set[ImportSpec], guarded: set[ImportSpec], guard_name: str) -> None:
        """Insert `runtime` and `guarded` imports. `guard_name` names `TYPE_CHECKING` if a new block is needed."""
        layout = self._layout
        top_block = layout.runtime_block
        if FUTURE_IMPORT in runtime and top_block.imports and not self._is_first_code(top_block):
            self._add_paragraphs(
                top_block.anchor_line, [[f"from {FUTURE_IMPORT.module} import {FUTURE_IMPORT.clause}"]]
            )
            runtime = runtime - {FUTURE_IMPORT}
        paragraphs = self._extend_block(top_block, runtime)
        if layout.type_checking_block:
            block = layout.type_checking_block
            if sections := self._extend_block(block, guarded):
                self._insertions.insert_lines(block.anchor_line, [*_join_paragraphs(sections), ""])
        elif guarded:
            inner = self._extend_block(ImportBlock(0, layout.indent, ()), guarded)
            paragraphs.append([f"if {guard_name}:", *_join_paragraphs(inner)])
        if paragraphs:
            self._add_paragraphs(top_block.last_line, paragraphs)

    def _is_first_code(self, block: ImportBlock) -> bool:
        between = map(self._lines.get_line, range(block.anchor_line + 1, block.imports[0].first_line))
        return all(not line.strip() or line.lstrip().startswith("#") for line in between)

    def _add_paragraphs(self, after: int, paragraphs: list[list[str]]) -> None:
        """Insert `paragraphs` after line `after`, surrounded by blank lines."""
        lines, next_line = _join_paragraphs(paragraphs), after + 1
        if after and not self._lines.get_line(after).strip():
            while after > 1 and not self._lines.get_line(after - 1).strip():
                after -= 1
        elif after:
            lines.insert(0, "")
        while not self._lines.get_line(next_line).strip() and self._lines.get_offset(next_line) < len(self._lines.text):
            next_line += 1
        blank_count = 2 if self._is_definition(next_line) and not self._is_stub else 1
        lines += [""] * (blank_count - (next_line - after - 1))
        self._insertions.insert_lines(after, lines)

    def _is_definition(self, line: int) -> bool:
        while self._lines.get_line(line).startswith("#"):
            line += 1
        return self._lines.get_line(line).startswith(_DEFINITION_PREFIXES)

    def _extend_block(self, block: ImportBlock, imports: set[ImportSpec]) -> list[list[str]]:
        """Add `imports` to `block`. If `block` is empty, return the lines of each section instead."""
        statements = sorted(self._build_statements(block, imports))
        paragraphs = []
        for section, group in groupby(statements, key=lambda new: new.sort_key.section):
            peers = [old for old in block.imports if self._get_key(old).section is section]
            if peers:
                for new in group:
                    self._insertions.insert_lines(self._find_insertion_line(peers, new.sort_key), new.lines)
                continue
            lines = [line for new in group for line in new.lines]
            if not block.imports:
                paragraphs.append(lines)
            elif preceding := [old for old in block.imports if self._get_key(old).section < section]:
                self._insertions.insert_lines(preceding[-1].last_line, ["", *lines])
            else:
                self._insertions.insert_lines(block.imports[0].first_line - 1, [*lines, ""])
        return paragraphs

    def _find_insertion_line(self, peers: list[LogicalImportLine], sort_key: _ImportSortKey) -> int:
        preceding = [peer for peer in peers if self._get_key(peer) <= sort_key]
        return preceding[-1].last_line if preceding else peers[0].first_line - 1

    def _build_statements(self, block: ImportBlock, imports: set[ImportSpec]) -> Iterable[_NewImportStatement]:
        """Merge `imports` into the statements of `block` where possible, and yield new statements for the rest."""
        clauses: dict[str, list[str]] = defaultdict(list)
        for spec in sorted(imports):
            if spec.member:
                clauses[spec.module].append(spec.clause)
            else:
                yield _NewImportStatement(self._make_key(spec.module, False), [f"{block.indent}import {spec.clause}"])
        for module, names in clauses.items():
            names.sort(key=_get_member_key)
            existing = [old for old in block.imports if self._module.resolve_import(old.module) == module]
            if not any(self._merge_names(old, names) for old in existing):
                relative = _make_relative(self._module, module)
                source = relative if get_relative_level(relative) <= self._max_relative_level else module
                yield _NewImportStatement(self._make_key(source, True), self._format_from(source, names, block.indent))

    def _format_from(self, module: str, names: list[str], indent: str) -> list[str]:
        line = f"{indent}from {module} import {', '.join(names)}"
        if len(line) <= _MAX_LINE_LENGTH:
            return [line]
        inner = [f"{indent}{self._layout.indent}{name}," for name in names]
        return [f"{indent}from {module} import (", *inner, f"{indent})"]

    def _merge_names(self, statement: LogicalImportLine, names: list[str]) -> bool:
        """Add `names` to `statement` if it stays on one line or has a line per name. Return whether that succeeded."""
        members, lines = statement.members, self._lines
        if not members:
            return False
        positions = [lines.get_position(member.start) for member in members]
        line, column = positions[0]
        margin = lines.get_line(line)[:column]
        if margin.isspace() and positions[-1][0] < statement.last_line and len(dict(positions)) == len(positions):
            separator = f",\n{margin}"
        elif line == statement.last_line and len(", ".join([lines.get_line(line), *names])) <= _MAX_LINE_LENGTH:
            separator = ", "
        else:
            return False
        if separator != ", " and "#" in lines.text[members[0].start : lines.get_offset(statement.last_line)]:
            return False  # a comment would end up beside another name
        for name in names:
            later = [member for member in members if _get_member_key(member.name) > _get_member_key(name)]
            if later:
                self._insertions.insert_text(later[0].start, name + separator)
            else:
                self._insertions.insert_text(members[-1].end, separator + name)
        return True

    def _get_key(self, statement: LogicalImportLine) -> _ImportSortKey:
        return self._make_key(statement.module, statement.is_from_import)

    def _make_key(self, module: str, is_from: bool) -> _ImportSortKey:
        return _ImportSortKey(self._classify_module(module), is_from, -get_relative_level(module), module.lower())

    def _classify_module(self, module: str) -> _IsortSection:
        if module == FUTURE_IMPORT.module:
            return _IsortSection.FUTURE
        if module.startswith("."):
            return _IsortSection.RELATIVE
        if is_stdlib(module):
            return _IsortSection.STDLIB
        return (
            _IsortSection.FIRST_PARTY if get_root_name(module) in self._resolver.modules else _IsortSection.THIRD_PARTY
        )


def _join_paragraphs(paragraphs: list[list[str]]) -> list[str]:
    return [line for paragraph in paragraphs for line in ("", *paragraph)][1:]
