"""Check the syntax of a file, including the statements that are pruned before libcst parses it."""

import ast_serialize

from annocov.source.tree import UnreadableFileError

_MAX_PYTHON_VERSION = (3, 99)


def find_syntax_error(text: str) -> UnreadableFileError | None:
    """Return the first blocker from mypy's native parser: 40 times as fast as libcst, and supports all versions."""
    _, errors, *_ = ast_serialize.parse(
        fnam="source.py", source=text, skip_function_bodies=True, python_version=_MAX_PYTHON_VERSION
    )
    for error in errors:
        if error.get("blocker", True):
            return UnreadableFileError(f"syntax error: {error['message']}", max(1, error["line"]))
    return None
