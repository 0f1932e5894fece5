"""Estimate, from the names in the code, whether a replaced annotation can reach an error."""

import re
from collections.abc import Iterable

from annocov.dotted_names import get_last_name
from annocov.semantic.annotations import AnnotationRef
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import AnnotationEdit, ClassifiedError

_ATTRIBUTE_STORE_PATTERN = re.compile(r"\.(\w+)\s*(?::[^=\n]+)?=(?!=)")


def _has_name(source: str, names: Iterable[str], prefix: str = r"\b") -> bool:
    return any(re.search(rf"{prefix}_*{re.escape(name)}\b", source) for name in names)


class ProximityScorer:
    def __init__(self, finder: AnnotationFinder) -> None:
        self._finder = finder
        self._project = finder.project

    def score_error(self, annotation: AnnotationRef, edit: AnnotationEdit, error: ClassifiedError) -> int:
        """Score `error`: 3 in the function of `annotation`, 2 in code that uses it, 1 in its class, otherwise 0."""
        owner, _, name = annotation.symbol.rpartition(".")
        is_same_file, span = annotation.path == error.path, error.diagnostic.span
        if is_same_file and f"{error.symbol}.".startswith(f"{annotation.symbol}."):
            return 3
        if not owner and self._is_other_function(annotation, error.path):
            return 0
        is_special = bool(owner) and name.startswith("__")
        callee = get_last_name(owner) if is_special else name
        is_same_class = is_same_file and bool(owner) and error.symbol.startswith(f"{owner}.")
        function_source = self._get_function_source(error.path, span.line)
        if annotation.slot == "return":
            return 2 if _has_name(function_source, [callee]) else int(is_same_class)
        # A parameter affects a statement that names its function, unless it became wider, and the attributes it sets.
        last_line = max(span.line, span.end_line)
        if not edit.is_wider and _has_name(self._get_lines(error.path, span.line - 1, last_line + 1), [callee]):
            return 2
        may_have_instance = is_special and callee in self._project.get_line_index(error.path).text
        if may_have_instance and _has_name(function_source, [annotation.slot.lstrip("*")], prefix=r"\."):
            return 2
        return int(is_same_class and _has_name(function_source, self._list_stored_attributes(annotation), r"\."))

    def _is_other_function(self, annotation: AnnotationRef, path: str) -> bool:
        """Return whether, in `path`, the name of the function of `annotation` refers to that of another module."""
        resolver = self._project.resolver
        module_name = resolver.modules_by_path[annotation.path].name
        symbols = resolver.resolve(resolver.modules_by_path[path], annotation.symbol)
        return any(symbol.kind == "def" and symbol.module != module_name for symbol in symbols)

    def _list_stored_attributes(self, annotation: AnnotationRef) -> list[str]:
        line, _ = self._project.get_line_index(annotation.path).get_position(annotation.located.start)
        return _ATTRIBUTE_STORE_PATTERN.findall(self._get_function_source(annotation.path, line))

    def _get_function_source(self, path: str, line: int) -> str:
        """Return the outermost function that contains `line`, or else the lines around it."""
        if functions := self._finder.find_enclosing_functions(path, line):
            return self._get_lines(path, functions[-1].definition.line, functions[-1].definition.last_line)
        return self._get_lines(path, line - 1, line + 1)

    def _get_lines(self, path: str, first_line: int, last_line: int) -> str:
        lines = self._project.get_line_index(path)
        return lines.text[lines.get_offset(max(first_line, 1)) : lines.get_offset(last_line + 1)]
