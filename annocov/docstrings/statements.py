"""Find the lines that each statement of an example spans."""

import ast
import warnings


def get_line_range(statement: ast.stmt) -> range:
    """Return the 0-based line indexes of `statement`, including its decorators."""
    first_line = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first_line - 1, statement.end_lineno or first_line)


def find_continuation_indexes(code: str) -> set[int] | None:
    """Return the 0-based indexes of the continuation lines in `code`, or None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(f"{code}\n").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    return {index for statement in statements for index in get_line_range(statement)[1:]}
