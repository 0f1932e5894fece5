"""Find the code that a type checker may take for unreachable, without parsing the file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.scan.syntax.lexer import find_delimiter
from annocov.scan.syntax.statements import StatementSpan, split_statements

_CLAUSE_PATTERN = re.compile(r"(if|elif|else|assert)\b[ \t]*")
_TARGET_PATTERN = re.compile(r"sys\s*\.\s*(?:platform|version_info)\b")
_STATIC_CONDITION_PATTERN = re.compile(
    rf"\b{_TARGET_PATTERN.pattern}|\b(?:TYPE_CHECKING|MYPY|PY2|PY3)\b|^(?:True|False|0|1)$"
)
_JUMP_PATTERN = re.compile(r"(?:raise|return|continue|break)\b|sys\.exit\(")


class Condition(NamedTuple):
    """The test at offset `start`, which must have the value `expected`."""

    start: int
    code: str
    expected: bool


class GuardedBlock(NamedTuple):
    """A range of offsets that runs only if all `conditions` hold. If `is_dead`, it follows a jump such as `raise`."""

    start: int
    end: int
    conditions: tuple[Condition, ...]
    is_dead: bool = False


def _make_conditions(statement: StatementSpan, start: int, end: int, expected: bool) -> tuple[Condition, ...]:
    code = statement.code[start:end].rstrip()
    return (Condition(statement.start + start, code, expected),) if _STATIC_CONDITION_PATTERN.search(code) else ()


def negate_conditions(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return tuple(condition._replace(expected=not condition.expected) for condition in conditions)


def _ends_in_jump(clause: StatementSpan) -> bool:
    return bool(clause.body and _JUMP_PATTERN.match(clause.body[-1].code))


def _iter_blocks(statements: list[StatementSpan], outer: GuardedBlock) -> Iterator[GuardedBlock]:
    """Yield the blocks in `statements`, outermost first. `outer` is the block that contains them."""
    skipped: tuple[Condition, ...] = ()  # what it takes to skip the earlier clauses of the current `if`
    keywords: list[str] = []
    pending: tuple[Condition, ...] = ()  # what it takes to get past the current statement
    for statement in statements:
        match = _CLAUSE_PATTERN.match(statement.code)
        keyword, test_start = (match[1], match.end()) if match else ("", 0)
        if keyword not in ("elif", "else"):
            if pending:
                outer = outer._replace(start=statement.start, conditions=outer.conditions + pending)
                yield outer
            skipped, keywords, pending = (), [], ()
        keywords.append(keyword)
        if statement.body is not None:
            test = _make_conditions(statement, test_start, -1, True) if keyword in ("if", "elif") else ()
            inner = GuardedBlock(statement.start, statement.end, outer.conditions + skipped + test, outer.is_dead)
            if skipped or test:
                yield inner
            yield from _iter_blocks(statement.body, inner)
            if keywords in (["if"], ["if", "else"]) and _ends_in_jump(statement):
                pending += negate_conditions(skipped + test)
            skipped += negate_conditions(test)
        elif keyword == "assert":
            pending = _make_conditions(statement, test_start, find_delimiter(statement.code, test_start, ","), True)
        elif _JUMP_PATTERN.match(statement.code) and statement is not statements[-1]:
            outer = outer._replace(start=statement.end, is_dead=True)
            yield outer


def has_target_condition(text: str) -> bool:
    """Return whether `text` may test the platform or the Python version."""
    return _TARGET_PATTERN.search(text) is not None


def find_guarded_blocks(text: str) -> list[GuardedBlock]:
    """Return the blocks of `text` that depend on the platform, the Python version or a constant, by start offset."""
    return list(_iter_blocks(split_statements(text), GuardedBlock(0, len(text), ())))
