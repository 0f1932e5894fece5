"""Build the messages, hints and positions of `breaks-import` findings."""

import re

from msgspec.structs import replace

from annocov.findings import VERIFY_GOAL, Finding
from annocov.project import Project
from annocov.runtime.modules import LAZY_ANNOTATIONS_VERSION, EvaluatedType, RuntimeModule
from annocov.runtime.target_version import TargetVersion
from annocov.runtime.values import EvaluationError
from annocov.scan.facts import Binding
from annocov.scan.queries.facts import NameRead
from annocov.semantic.normalized_types import quote_annotation
from annocov.verify.models import BREAKS_IMPORT

_POSTPONE_HINT = "Quote the whole annotation, or start the file with `from __future__ import annotations`."
_HINTS_BY_ROLE = {
    "annotation": _POSTPONE_HINT,
    "base": "Quote the type argument. If the base takes none, give them only under `if TYPE_CHECKING:`.",
    "alias": "Quote the whole value, or move the alias under `if TYPE_CHECKING:`.",
    "assignment": "Declare it a `TypeAlias` and quote the whole value, or move it under `if TYPE_CHECKING:`.",
    "argument": "Quote the whole type.",
}
_MOVE_IMPORT_HINT = (
    "Move the import under `if TYPE_CHECKING:`, and quote the annotations that use it or start the file "
    "with `from __future__ import annotations`."
)
_CONSUMER_HINT = "Use only types that evaluate at run time in this signature."
_RUNTIME_NAME_HINT = "Make the name exist at run time before this line, or move this use under `if TYPE_CHECKING:`."


def _describe_type(evaluated: EvaluatedType, type_text: str) -> str:
    symbol, slot = evaluated.annotation.symbol, evaluated.annotation.slot
    if evaluated.role == "base":
        return f"{symbol} has the base {type_text}"
    if evaluated.role == "argument":
        return f"{slot}() receives {type_text}"
    if evaluated.role != "annotation":
        return f"{symbol} is an alias of {type_text}"
    if slot:
        symbol = f"{'the return' if slot == 'return' else slot} of {symbol}"
    return f"{symbol} is annotated {type_text}"


def _format_import(binding: Binding) -> str:
    if binding.member:
        return f"from {binding.target} import {binding.member}"
    return f"import {binding.fullname}"


def _join_hints(error: EvaluationError, default_hint: str) -> str:
    return f"{error.hint} Or: {default_hint}" if error.hint else default_hint


class ImportFindingBuilder:
    def __init__(self, project: Project, target: TargetVersion) -> None:
        self._project = project
        self._target = target

    def report_type(self, evaluated: EvaluatedType, error: EvaluationError, detail: str = "") -> Finding:
        timing = "when the enclosing function runs" if evaluated.lookup_context.is_in_function else "at import"
        hints = [detail, _join_hints(error, _HINTS_BY_ROLE[evaluated.role])]
        if evaluated.role == "annotation":  # from `LAZY_ANNOTATIONS_VERSION`, it would not be evaluated
            hints.append(self._format_version_note(error.reason, is_version_dependent=True))
        else:
            hints.append(self._format_version_note(error.reason))
        finding = self._build_type_finding(evaluated, f"{timing}: {error.reason}", hints)
        if evaluated.role != "annotation":
            return finding
        return replace(finding, correction=quote_annotation(evaluated.annotation.located.expression.text, '"'))

    def report_signature(self, evaluated: EvaluatedType, error: EvaluationError, consumer: str) -> Finding:
        """Build the finding for an annotation that `consumer` evaluates at import, or any later read if it is empty."""
        timing = f"when {consumer} evaluates it at import" if consumer else "when it is read"
        is_deferred = self._target.minor >= LAZY_ANNOTATIONS_VERSION
        hints = [error.hint or _CONSUMER_HINT, self._format_version_note(error.reason, is_deferred)]
        return self._build_type_finding(evaluated, f"{timing}: {error.reason}", hints)

    def report_import(
        self, module: RuntimeModule, binding: Binding, error: EvaluationError, detail: str = ""
    ) -> Finding:
        """Build a finding at the imported name, so that the findings of one statement have distinct positions."""
        lines = self._project.get_line_index(module.path)
        start, name = lines.get_offset(binding.line), re.escape(binding.member or binding.fullname)
        match = re.compile(rf"\bimport\b.*?\b({name})\b", re.DOTALL).search(lines.text, start)
        message = f"`{_format_import(binding)}` breaks the import: {error.reason}"
        hints = [detail, _join_hints(error, _MOVE_IMPORT_HINT), self._format_version_note(error.reason)]
        return self._build_finding(module.path, match.start(1) if match else start, message, "", hints)

    def report_read(self, module: RuntimeModule, read: NameRead, error: EvaluationError) -> Finding:
        """Build a finding at the name of `read`, which is in its statement or in a decorator above it."""
        lines = self._project.get_line_index(module.path)
        start = lines.get_offset(read.line)
        offset = lines.text.rfind(f"@{read.name}", 0, start) + 1 if read.is_decorator else 0
        if not offset:
            match = re.compile(rf"(?<![\w.]){re.escape(read.name)}\b").search(lines.text, start)
            offset = match.start() if match else start
        return self.report_name(module, read.name, offset, read.scope.removesuffix("."), error)

    def report_name(
        self, module: RuntimeModule, name: str, offset: int, symbol: str, error: EvaluationError
    ) -> Finding:
        hints = [error.hint or _RUNTIME_NAME_HINT, self._format_version_note(error.reason)]
        return self._build_finding(module.path, offset, f"{name} raises at import: {error.reason}", symbol, hints)

    def report_syntax(self, module: RuntimeModule, symbol: str, offset: int, minor_version: int, hint: str) -> Finding:
        message = f"{symbol} is written in a syntax that is new in Python 3.{minor_version}"
        return self._build_finding(module.path, offset, message, symbol, [hint, self._format_version_note(message)])

    def _format_version_note(self, reason: str, is_version_dependent: bool = False) -> str:
        """Return the target version if `reason` names a version, or if it is assumed and `is_version_dependent`."""
        if "Python 3." in reason or (is_version_dependent and self._target.assumed_from):
            return f"Checked for Python {self._target.label}."
        return ""

    def _build_type_finding(self, evaluated: EvaluatedType, cause: str, hints: list[str]) -> Finding:
        path, located = evaluated.annotation.path, evaluated.annotation.located
        type_text = " ".join(self._project.get_line_index(path).text[located.start : located.end].split())
        message = f"{_describe_type(evaluated, type_text)}, which raises {cause}"
        return self._build_finding(path, located.start, message, evaluated.annotation.symbol, hints)

    def _build_finding(self, path: str, offset: int, message: str, symbol: str, hints: list[str]) -> Finding:
        lines = self._project.get_line_index(path)
        line, column = lines.get_position(offset)
        hint, source = "\n".join(filter(None, hints)), lines.get_line(line)
        return Finding(
            path, line, column + 1, BREAKS_IMPORT, message, symbol or None, source=source, hint=hint, goal=VERIFY_GOAL
        )
