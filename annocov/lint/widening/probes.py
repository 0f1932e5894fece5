"""Run mypy on changed copies of the project: once to learn what callees expect, and once to confirm wider types."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from annocov.checker import codes
from annocov.checker.build import MypyBuild
from annocov.checker.context import MypyContext
from annocov.checker.diagnostics import Diagnostic, ErrorKind
from annocov.checker.external_inputs import open_result_cache
from annocov.checker.messages import parse_mismatch
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.lint.widening.candidates import ParameterCandidate
from annocov.project import Project, hash_paths
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.parameter_facts import ParameterUse
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.normalized_types import format_type
from annocov.source.edits import FileChange
from annocov.source.text import LineIndex, detect_encoding

# No type but `Any`, `object` and a type variable accepts it, so mypy names any other type that a callee expects.
_PROBE_VALUE = "..."
_PROBE_PREFIX = "_annocov_probe_"
_SAMPLE_VALUES = {"None": "None", "float": "0.5"}  # to `isinstance`, an `int` overlaps with `float`


class CalleeExpectation(NamedTuple):
    """What mypy says of a parameter that receives a candidate. For overloads, `type_text` has all signatures."""

    callee_name: str
    type_text: str
    is_overloaded: bool


class ProbeResult(NamedTuple):
    """`expectations` has only the candidates for which no callee accepts every value."""

    expectations: dict[AnnotationRef, list[CalleeExpectation]]
    rejected_classes: dict[AnnotationRef, list[str]]  # those of `class_evidence` that the annotation rejects


class _FileCopy:
    """A file with replaced spans and appended lines. Its lines keep their numbers."""

    def __init__(self, lines: LineIndex) -> None:
        self._text = lines.text
        self._replacements: dict[int, tuple[int, str]] = {}  # the end and the new text, by start
        self._appended_lines: list[str] = []
        self._starts: list[int] = []
        self._shifts = [0]  # `_shifts[i]` is the growth of the text before `_starts[i]`
        self._last_line = lines.text.count("\n") + 1

    def replace_span(self, start: int, end: int, text: str) -> None:
        self._replacements[start] = end, text + "\n" * self._text.count("\n", start, end)

    def append_line(self, text: str) -> int:
        """Append the line `text`, and return its number."""
        self._appended_lines.append(text)
        return self._last_line + len(self._appended_lines)

    def map_offset(self, offset: int) -> int:
        """Return the offset in the copy for `offset` in the file. Call this after `build_text`."""
        return offset + self._shifts[bisect_left(self._starts, offset)]

    def build_text(self) -> str:
        self._starts, self._shifts = sorted(self._replacements), [0]
        parts, offset = list[str](), 0
        for start in self._starts:
            end, text = self._replacements[start]
            parts += self._text[offset:start], text
            self._shifts.append(self._shifts[-1] + len(text) - (end - start))
            offset = end
        return "\n".join(["".join([*parts, self._text[offset:]]), *self._appended_lines, ""])


def _find_expectation(
    errors_by_end: Mapping[int, list[Diagnostic]], copy: _FileCopy, use: ParameterUse
) -> CalleeExpectation | None:
    for error in errors_by_end.get(copy.map_offset(use.argument_end), ()):
        if (mismatch := parse_mismatch(error)).kind is ErrorKind.INCOMPATIBLE_VALUE:
            return CalleeExpectation(use.callee_name, mismatch.expected, False)
    for error in errors_by_end.get(copy.map_offset(use.call_end), ()):
        if parse_mismatch(error).kind is ErrorKind.NO_MATCHING_OVERLOAD:
            return CalleeExpectation(use.callee_name, error.hint or "", True)
    return None


def _build_class_probe(name: str, annotation: AnnotationRef, class_name: str) -> str:
    """Return a line that defines `name`, and has exactly one error if `annotation` rejects `class_name`.

    The `0` always causes an error, which shows that mypy checked the line. `value` causes one if the types overlap.
    """
    quoted = repr(annotation.located.expression.text)
    if class_name in _SAMPLE_VALUES:
        return f"{name}: {quoted} = {_SAMPLE_VALUES[class_name]}"
    body = f"sentinel: None = 0; narrowed: None = value if isinstance(value, {class_name}) else None"
    return f"def {name}(value: {quoted}) -> None: {body}"


def _is_class_rejected(errors: list[Diagnostic]) -> bool:
    """Return the result of the class probe that has `errors`. A subclass that mypy invents is no overlap."""
    return [error.code for error in errors if "<subclass of" not in error.message] == [codes.ASSIGNMENT]


class WideningProber:
    """Checks `candidates` together. `probe_candidates` comes first, since its errors are the baseline."""

    def __init__(self, project: Project, context: MypyContext, candidates: Sequence[ParameterCandidate]) -> None:
        self._project = project
        self._context = context
        self._candidates = {candidate.annotation: candidate for candidate in candidates}
        self._by_attribute: dict[str, list[AnnotationRef]] = defaultdict(list)
        for candidate in candidates:
            for name in candidate.attribute_names:
                self._by_attribute[name].append(candidate.annotation)
        self._paths = project.module_paths if self._by_attribute else sorted({ref.path for ref in self._candidates})
        self._baseline: set[tuple[str, int, str]] = set()

    def _create_copies(self, annotations: Iterable[AnnotationRef]) -> dict[str, _FileCopy]:
        return {path: _FileCopy(self._project.get_line_index(path)) for path in {ref.path for ref in annotations}}

    def _check_copies(self, copies: Mapping[str, _FileCopy]) -> tuple[Project, dict[str, list[Diagnostic]]]:
        """Return the project with `copies`, and the errors in each file that mypy checked."""
        changes = {}
        for path, copy in copies.items():
            before = self._project.tree.read_bytes(path)
            changes[path] = FileChange(before, copy.build_text().encode(detect_encoding(before), "replace"))
        changed = self._project.with_changes(changes)
        cache, run_mypy = open_result_cache(changed, self._context), partial(self._run_mypy, changed)
        name = f"errors in {hash_paths(self._paths)}"
        return changed, cache.get_or_compute(name, dict[str, list[Diagnostic]], run_mypy) if cache else run_mypy()

    def _run_mypy(self, changed: Project) -> dict[str, list[Diagnostic]]:
        build = MypyBuild(self._context, changed, self._paths)
        build.wait_for(build.start())
        errors = build.collect_library_errors()
        return {path: errors.diagnostics.get(path, []) for path in errors.checked_paths}

    def probe_candidates(self) -> ProbeResult:
        """Pass a value of an unrelated type to each callee, and test which handled values each annotation rejects."""
        copies, class_lines = self._create_copies(self._candidates), {}
        for index, (ref, candidate) in enumerate(self._candidates.items()):
            for use in candidate.arguments if candidate.is_confined else ():
                copies[ref.path].replace_span(use.start, use.end, _PROBE_VALUE)
            for name in candidate.class_evidence:
                probe = _build_class_probe(f"{_PROBE_PREFIX}{index}_{name}", ref, name)
                class_lines[ref, name] = copies[ref.path].append_line(probe)
        changed, errors = self._check_copies(copies)
        errors_by_end: dict[str, dict[int, list[Diagnostic]]] = defaultdict(lambda: defaultdict(list))
        errors_by_line: dict[tuple[str, int], list[Diagnostic]] = defaultdict(list)
        for path, file_errors in errors.items():
            for error in file_errors:
                self._baseline.add((path, error.span.line, error.message))
                errors_by_line[path, error.span.line].append(error)
                if error.has_ellipsis_value:
                    end = changed.get_line_index(path).get_offset(error.span.end_line) + error.span.end_column
                    errors_by_end[path][end].append(error)
        result = ProbeResult({}, {})
        for ref, candidate in self._candidates.items():
            result.rejected_classes[ref] = [
                name
                for name in candidate.class_evidence
                if _is_class_rejected(errors_by_line[ref.path, class_lines[ref, name]])
            ]
            found = [_find_expectation(errors_by_end[ref.path], copies[ref.path], use) for use in candidate.arguments]
            if candidate.is_confined and all(found):
                result.expectations[ref] = list(filter(None, found))
        return result

    def confirm_types(self, new_types: Mapping[AnnotationRef, TypeExpression]) -> set[AnnotationRef]:
        """Return those of `new_types` that cause no error when all are applied."""
        copies = self._create_copies(new_types)
        for ref, new_type in new_types.items():
            text = format_type(new_type, partial(_import_type, copies[ref.path]))
            copies[ref.path].replace_span(ref.located.start, ref.located.end, repr(text))
        changed, errors = self._check_copies(copies)
        confirmed = {ref for ref in new_types if ref.path in errors}
        by_line: dict[tuple[str, int], list[AnnotationRef]] = defaultdict(list)
        for ref in new_types:
            function = self._candidates[ref].function
            for line in range(function.line, function.facts.last_line + 1):
                by_line[ref.path, line].append(ref)
        for path, file_errors in errors.items():
            for error in file_errors:
                is_existing = (path, error.span.line, error.message) in self._baseline
                if not is_existing and error.code not in codes.IGNORE_COMMENT_CODES:
                    confirmed.difference_update(self._find_causes(changed, path, error, by_line[path, error.span.line]))
        return confirmed

    def _find_causes(
        self, changed: Project, path: str, error: Diagnostic, parameters: list[AnnotationRef]
    ) -> list[AnnotationRef]:
        """Return the candidates that may cause `error`. `parameters` are those of the enclosing function."""
        lines, span = changed.get_line_index(path), error.span
        start, end = lines.get_offset(span.line) + span.column, lines.get_offset(span.end_line) + span.end_column
        source = lines.text[start:end]
        if named := [ref for ref in parameters if ref.slot in re.findall(r"\w+", source)]:
            return named
        if stored := self._find_stored_candidates(source):
            return stored
        # The value reached the error through a local variable.
        functions = self._project.facts[path].functions
        first_line = min(
            (func.line for func in functions if func.line <= span.line <= func.last_line), default=span.line
        )
        return parameters + self._find_stored_candidates(lines.text[lines.get_offset(first_line) : end])

    def _find_stored_candidates(self, source: str) -> list[AnnotationRef]:
        return [ref for name in re.findall(r"\.(\w+)", source) for ref in self._by_attribute.get(name, ())]


def _import_type(copy: _FileCopy, name: str) -> str:
    """Import the normalized type `name` into `copy` under an unused alias, and return the expression for it."""
    module, colon, qualname = name.partition(":")
    if not colon:
        module, qualname = get_parent_name(name), get_last_name(name)
    alias = _PROBE_PREFIX + module.replace(".", "_")
    copy.append_line(f"import {module} as {alias}")
    return f"{alias}.{qualname}"
