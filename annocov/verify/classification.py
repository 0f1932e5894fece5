"""Classify mypy's errors in the library and find the candidate annotations for each."""

import re
from dataclasses import replace

from annocov.checker.diagnostics import Diagnostic, ErrorKind
from annocov.checker.library_errors import LibraryErrors
from annocov.checker.messages import parse_mismatch
from annocov.project import Project
from annocov.scan.queries.facts import (
    EXPRESSION_CONTEXTS_JOB,
    NAME_USAGES_JOB,
    ExpressionContext,
    LocalNameUsage,
    OffsetRange,
)
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.error_context import ErrorContext
from annocov.verify.models import Attribution, ClassifiedError, Confidence, ConflictKind
from annocov.verify.queries import run_range_query
from annocov.verify.rules.contradictions import EXPRESSION_ERROR_KINDS, attribute_contradiction
from annocov.verify.rules.idioms import is_accepted_idiom
from annocov.verify.rules.invalid_annotation import InvalidAnnotationChecker

_RAISES_PATTERN = re.compile(r"\b(?:raises|assertRaises\w*)\(")


def _build_context(finder: AnnotationFinder, path: str, diagnostic: Diagnostic) -> ErrorContext:
    span = diagnostic.span
    functions = finder.find_enclosing_functions(path, span.line)
    error = ClassifiedError(path, functions[0].name if functions else "", diagnostic, parse_mismatch(diagnostic))
    offset = finder.project.get_line_index(path).get_offset(max(span.line, 1)) + max(span.column, 0)
    return ErrorContext(finder, error, offset, functions, ExpressionContext(), LocalNameUsage())


def _find_expression_span(context: ErrorContext) -> OffsetRange | None:
    """Return the span of the error's expression, or None if no annotation can cause it or its message suffices."""
    kind, span = context.error.mismatch.kind, context.error.diagnostic.span
    if kind not in EXPRESSION_ERROR_KINDS or span.end_line < 1:
        return None
    if kind in (ErrorKind.MISSING_ATTRIBUTE, ErrorKind.UNSUPPORTED_OPERAND) and not context.enclosing_functions:
        return None
    lines = context.finder.project.get_line_index(context.error.path)
    return OffsetRange(context.offset, lines.get_offset(span.end_line) + span.end_column)


def _is_error_expected(context: ErrorContext) -> bool:
    """Return whether the enclosing function calls `raises` or `assertRaises` before the error."""
    if not context.enclosing_functions:
        return False
    text = context.finder.project.get_line_index(context.error.path).text
    return bool(_RAISES_PATTERN.search(text, context.enclosing_functions[-1].definition.offset, context.offset))


def _attribute_error(checker: InvalidAnnotationChecker, context: ErrorContext, is_client: bool) -> Attribution:
    attribution = checker.attribute_error(context.error, context.offset) or attribute_contradiction(context)
    if is_accepted_idiom(context, attribution):
        return Attribution()
    is_call_conflict = any(candidate.conflict_kind is ConflictKind.CALL for candidate in attribution.candidates)
    # A test of invalid input makes the invalid call deliberately.
    return Attribution() if is_call_conflict and not is_client and _is_error_expected(context) else attribution


def classify_errors(project: Project, errors: LibraryErrors, is_client: bool = False) -> list[ClassifiedError]:
    """Classify `errors`. With `is_client` they are in examples or tests, and the expected ones are already removed."""
    finder = AnnotationFinder(project)
    checker = InvalidAnnotationChecker(
        project, finder, {project.resolver.modules_by_path[path].name for path in errors.any_modules}
    )
    contexts = [
        _build_context(finder, path, diagnostic)
        for path, diagnostics in errors.diagnostics.items()
        for diagnostic in diagnostics
    ]
    spans = {context: (context.error.path, span) for context in contexts if (span := _find_expression_span(context))}
    expressions = run_range_query(project, EXPRESSION_CONTEXTS_JOB, spans)
    for context, expression in expressions.items():
        context.expression = expression
    attributions = {context: _attribute_error(checker, context, is_client) for context in contexts}
    # Name usage can only lower the confidence, so skip the majority that are already LOW.
    function_spans = {
        context: (context.error.path, finder.get_function_span(context.enclosing_functions[0]))
        for context in expressions
        if context.enclosing_functions and attributions[context].confidence > Confidence.LOW
    }
    for context, usage in run_range_query(project, NAME_USAGES_JOB, function_spans).items():
        context.name_usage = usage
        attributions[context] = _attribute_error(checker, context, is_client)
    return [replace(context.error, attribution=attribution) for context, attribution in attributions.items()]
