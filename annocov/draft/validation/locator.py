"""Trace a regression to the suggestions that may have caused it, most likely first."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from annocov.checker import codes
from annocov.checker.diagnostics import Diagnostic, ErrorKind, TypeMismatch
from annocov.checker.messages import extract_type_names, parse_mismatch
from annocov.dotted_names import get_last_name
from annocov.draft.models import SlotKey
from annocov.draft.validation.suggestion_index import SuggestionIndex
from annocov.draft.validation.validator import Regression
from annocov.examples.def_use import extract_dotted_names, find_unclosed_call, get_root_names, trace_source_names
from annocov.findings import EXAMPLES_GOAL, Finding
from annocov.semantic.annotations import FunctionRef
from annocov.verify.models import INVALID_ANNOTATION


class RemovalScope(IntEnum):
    """How broadly to withdraw suggestions for a regression."""

    SLOT = 0
    FUNCTION = 1
    FILE = 2
    FILE_DEPENDENCIES = 3
    BISECTION = 4


class RegressionCause(NamedTuple):
    """The suggestions behind a regression. If `is_conflict`, they contradict each other, so removing one suffices."""

    slot_keys: list[SlotKey]
    is_conflict: bool = False


class _RegressionSite(NamedTuple):
    """The location of an error. `preceding_lines` begin at the start of the enclosing def or docstring."""

    path: str
    source_text: str
    preceding_lines: list[str]
    enclosing_functions: list[FunctionRef]
    message: str
    mismatch: TypeMismatch


def _matches_type_names(text: str, type_names: set[str]) -> bool:
    """Return whether annotation `text` uses any of `type_names`. `None` is common, so it counts only on its own."""
    return bool(type_names & (extract_type_names(text) - {"None"} or {"None"}))


class RegressionLocator:
    def __init__(self, index: SuggestionIndex) -> None:
        self._index = index
        self._drafted = index.drafted_project

    def find_direct_cause(self, regression: Regression) -> RegressionCause:
        """Return the suggestions, if any, that `regression` is attributed to or located at."""
        finding, error = regression
        on_line = self._index.get_keys_on_line(finding.path, finding.line)
        key = on_line.get(finding.column - 1)
        if error is None:
            return RegressionCause([key] if key else [])
        keys = list(
            dict.fromkeys(
                filter(
                    None,
                    (
                        self._index.find_annotation_key(candidate.annotation)
                        for candidate in error.attribution.candidates
                    ),
                )
            )
        )
        if key and finding.code == INVALID_ANNOTATION:  # mypy reports each message only once per line
            texts, name = self._index.annotation_texts, get_last_name(error.mismatch.name)
            similar_keys = [
                other_key
                for other_key in on_line.values()
                if texts[other_key] == texts[key] or name in extract_type_names(texts[other_key])
            ]
            return RegressionCause([*keys, *similar_keys])
        # An unclassified error counts against whichever annotations of its function remain.
        is_unclassified = error.mismatch.kind is ErrorKind.UNCLASSIFIED
        return RegressionCause(keys, is_conflict=not (error.attribution.applies_to_all or is_unclassified))

    def find_candidates(self, regression: Regression, min_scope: RemovalScope) -> list[SlotKey]:
        """Return the suggestions in the narrowest non-empty scope from `min_scope` on, if any."""
        site = self._build_site(regression)
        searches: dict[RemovalScope, Callable[[], list[SlotKey]]] = {
            RemovalScope.SLOT: lambda: self._find_likeliest_candidates(regression.finding, site),
            RemovalScope.FUNCTION: lambda: self._find_function_candidates(regression.finding, site),
            RemovalScope.FILE: lambda: self._get_module_keys(site.path),
            RemovalScope.FILE_DEPENDENCIES: lambda: self._find_keys_for_names(
                extract_dotted_names(self._drafted.read_text(site.path)), site
            ),
        }
        for scope, search in searches.items():
            if scope >= min_scope and (keys := search()):
                return keys
        return []

    def _get_module_keys(self, path: str) -> list[SlotKey]:
        """Return the suggestions in both the source, which has the examples, and the stub."""
        module = self._drafted.resolver.modules_by_path.get(path)
        return [key for file in (module.paths if module else ()) for key in self._index.keys_by_path.get(file, ())]

    def _build_site(self, regression: Regression) -> _RegressionSite:
        finding, error = regression
        if error:
            path, diagnostic = error.path, error.diagnostic
            line = max(diagnostic.span.line, 1)
        else:
            path, diagnostic, line = finding.path, Diagnostic(finding.code, finding.message), finding.line
        lines, span, facts = (self._drafted.get_line_index(path), diagnostic.span, self._drafted.facts.get(path))
        text = lines.get_line(line)
        if span.end_line >= line:
            text = lines.text[lines.get_offset(line) + span.column : lines.get_offset(span.end_line) + span.end_column]
        functions: list[FunctionRef] = []
        start = 0
        if facts and finding.goal == EXAMPLES_GOAL:
            start = max((doc.start for doc in facts.docstrings if doc.start < lines.get_offset(line + 1)), default=0)
        elif facts and (functions := self._index.annotation_finder.find_enclosing_functions(path, line)):
            start = functions[-1].definition.offset
        preceding_lines = lines.text[start : lines.get_offset(line)].split("\n")
        return _RegressionSite(path, text, preceding_lines, functions, diagnostic.message, parse_mismatch(diagnostic))

    def _find_keys_for_names(self, names: set[str], site: _RegressionSite) -> list[SlotKey]:
        """Return the suggestions that determine the types of `names`."""
        index, variables = self._index, get_root_names(names) - {"return"}
        keys = [
            key
            for key in index.get_function_keys(site.enclosing_functions)
            if index.slot_refs[key].slot.lstrip("*") in variables
        ]
        classes = extract_type_names("\n".join([*site.preceding_lines, site.source_text, site.message]))
        keys += [key for name in sorted(names) for key in index.iter_keys_for_name(site.path, name, classes)]
        return list(dict.fromkeys(keys))

    def _trace_data_flow(self, site: _RegressionSite) -> Iterator[list[SlotKey]]:
        """Yield the suggestions whose types flow into `site`, nearest first. A missing attribute is not traced."""
        names = extract_dotted_names(site.source_text)
        if site.mismatch.name and site.mismatch.kind in (ErrorKind.MISSING_ATTRIBUTE, ErrorKind.OTHER):
            names = {f"{name}.".partition(f".{site.mismatch.name}.")[0].removesuffix(".") for name in names}
        return (self._find_keys_for_names(sources, site) for sources in trace_source_names(names, site.preceding_lines))

    def _find_callee(self, finding: Finding) -> list[FunctionRef]:
        callee = finding.definition
        return self._index.annotation_finder.find_enclosing_functions(callee.path, callee.line)[:1] if callee else []

    def _find_parameter_key(self, finding: Finding, mismatch: TypeMismatch) -> SlotKey | None:
        """Return the suggestion for the parameter that rejects an example's argument."""
        callee = self._find_callee(finding)
        if not callee or mismatch.kind is not ErrorKind.INCOMPATIBLE_VALUE:
            return None
        annotation = callee[0].get_annotation(callee[0].map_argument(mismatch.position, mismatch.name))
        return self._index.find_annotation_key(annotation) if annotation else None

    def _find_item_keys(self, finding: Finding, site: _RegressionSite) -> list[SlotKey]:
        """Return the parameters that may reject an item of an argument. mypy names neither the call nor aliases."""
        prefix = "\n".join([*site.preceding_lines, finding.source[: finding.column - 1]])
        keys, expected = (
            self._index.get_parameter_keys(find_unclosed_call(prefix)),
            extract_type_names(site.mismatch.expected),
        )
        return [key for key in keys if _matches_type_names(self._index.annotation_texts[key], expected)] or keys

    def _find_likeliest_candidates(self, finding: Finding, site: _RegressionSite) -> list[SlotKey]:
        texts = self._index.annotation_texts
        if parameter_key := self._find_parameter_key(finding, site.mismatch):
            return [parameter_key]
        is_item = finding.goal == EXAMPLES_GOAL and finding.code in codes.DISPLAY_ITEM_CODES
        if is_item and (parameter_keys := self._find_item_keys(finding, site)):
            return parameter_keys
        # An error on an import is due to the suggestions that need that import.
        if finding.goal != EXAMPLES_GOAL and not site.enclosing_functions:
            imported, file_keys = (
                get_root_names(extract_dotted_names(finding.source)),
                self._index.keys_by_path.get(site.path, ()),
            )
            if dependents := [key for key in file_keys if get_root_names(extract_dotted_names(texts[key])) & imported]:
                return dependents
        type_names = extract_type_names(site.message)
        nearest: list[SlotKey] = []
        for keys in self._trace_data_flow(site):
            if matching := [key for key in keys if _matches_type_names(texts[key], type_names)]:
                return matching
            nearest = nearest or keys
        # mypy expands aliases, so names may not match. But in a newly checked def, the error may predate the draft.
        return [] if self._is_newly_checked(site.enclosing_functions) else nearest

    def _is_newly_checked(self, functions: list[FunctionRef]) -> bool:
        """Return whether all annotations of `functions` are new, so that mypy skipped them before."""
        annotation_count = sum(len(function.list_annotations()) for function in functions)
        added_keys = set(self._index.get_function_keys(functions)) - self._index.replaced_keys
        return bool(functions) and len(added_keys) == annotation_count

    def _find_function_candidates(self, finding: Finding, site: _RegressionSite) -> list[SlotKey]:
        """Return the suggestions of the enclosing defs and the callee, and those whose types flow into `site`."""
        local_keys = self._index.get_function_keys([*site.enclosing_functions, *self._find_callee(finding)])
        if local_keys and self._is_newly_checked(site.enclosing_functions):
            return local_keys  # removing these makes the def unchecked again, whatever flows into it
        flow_keys = [key for keys in self._trace_data_flow(site) for key in keys]
        # mypy does not name a decorated function that rejects an argument.
        callees = [] if local_keys else sorted(extract_dotted_names(site.source_text))
        return list(
            dict.fromkeys(
                [*local_keys, *flow_keys, *(key for name in callees for key in self._index.get_parameter_keys(name))]
            )
        )
