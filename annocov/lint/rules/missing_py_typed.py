"""`missing-py-typed`: a package whose annotations are ignored by its users' type checkers."""

import posixpath
from collections.abc import Iterator

from annocov.lint.context import LintContext, Violation
from annocov.lint.py_typed import find_missing_py_typed


def find_violations(context: LintContext) -> Iterator[Violation]:
    for init_path in find_missing_py_typed(context.project):
        marker = posixpath.join(posixpath.dirname(init_path), "py.typed")
        name = context.resolver.modules_by_path[init_path].name
        message = f"{name} has annotations but no py.typed, so mypy ignores them for its users"
        hint = f"When `annocov status` shows no other work, add an empty {marker} and include it in your build."
        yield Violation(init_path, 1, 0, message, "", new_files=(marker,), hint=hint)
