"""Split source text into a tree of statement spans."""

from collections.abc import Iterator

from msgspec import Struct

from annocov.scan.syntax import lexer


class StatementSpan(Struct, gc=False):
    """A simple statement, a decorator or a block. For a block, `code` is the header and `end` is the body's end."""

    start: int
    end: int
    code: str
    body: list[StatementSpan] | None = None

    @property
    def is_decorator(self) -> bool:
        return self.code[0] == "@"


def split_statements(text: str) -> list[StatementSpan]:
    statements: list[StatementSpan] = []
    open_blocks: list[tuple[int, StatementSpan, list[StatementSpan]]] = []
    siblings, depth, end = statements, -1, 0
    for indent, start, code in lexer.iter_statements(text):
        while indent <= depth:
            depth, header, siblings = open_blocks.pop()
            header.end = end
        end = start + len(code)
        statement = StatementSpan(start, end, code)
        siblings.append(statement)
        if code[-1] == ":":
            open_blocks.append((depth, statement, siblings))
            statement.body = siblings = []
            depth = indent
    for _, header, _ in open_blocks:
        header.end = end
    return statements


def walk_statements(statements: list[StatementSpan]) -> Iterator[StatementSpan]:
    """Yield all nested statements and clauses in source order."""
    for statement in statements:
        if not statement.is_decorator:
            yield statement
            yield from walk_statements(statement.body or [])
