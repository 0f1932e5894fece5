"""Resolve the names in an example module through its imports."""

import ast
from contextlib import suppress

from annocov.docstrings.statements import get_line_range
from annocov.examples.generate.rename_table import get_bound_name


class ImportTable:
    """The imports and statement line ranges of an example module."""

    def __init__(self, code: str) -> None:
        self.fullnames: dict[str, str] = {}  # by bound name
        self.star_modules: list[str] = []
        self._statements: list[range] = []
        with suppress(SyntaxError, RecursionError, MemoryError):
            tree = ast.parse(code)
            self._statements = list(map(get_line_range, tree.body))
            for node in ast.walk(tree):
                if isinstance(node, ast.Import):
                    self._add_import(node)
                elif isinstance(node, ast.ImportFrom):
                    self._add_import_from(node)

    def _add_import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.fullnames[get_bound_name(alias)] = alias.name if alias.asname else get_bound_name(alias)

    def _add_import_from(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*":
                self.star_modules.append(node.module or "")
            else:
                self.fullnames[get_bound_name(alias)] = f"{node.module}.{alias.name}"

    def find_statement_range(self, line_index: int) -> tuple[int, int]:
        statement = next((span for span in self._statements if line_index in span), range(line_index, line_index + 1))
        return statement.start, statement.stop

    def resolve_fullnames(self, dotted_name: str) -> list[str]:
        """Return the fullnames that `dotted_name` may refer to."""
        head, dot, rest = dotted_name.partition(".")
        if head in self.fullnames:
            return [self.fullnames[head] + dot + rest]
        return [f"{module}.{dotted_name}" for module in self.star_modules]
