"""Find the errors of annotations that the `def` statement does not evaluate, but a later read does."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.runtime.evaluation import TypeEvaluation
from annocov.runtime.import_time import load_import_time_facts
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import DISPATCH_INTROSPECTION, AnnotationEvaluator
from annocov.runtime.modules import (
    LAZY_ANNOTATIONS_VERSION,
    LOCALS_SEPARATOR,
    EvaluatedType,
    LookupContext,
    RuntimeModule,
)
from annocov.runtime.resolver import FUNCTION_DECORATORS, RuntimeResolver
from annocov.runtime.values import EvaluationError, ValueKind
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.facts import NameRead
from annocov.semantic.modules import get_enclosing_scope

_INERT_DECORATORS = {*FUNCTION_DECORATORS, "overload", "override", "final"}
_RECORD_FACTORIES = ("dataclasses.dataclass", "typing.NamedTuple", "typing.TypedDict")
_UNION_DISPATCH_VERSION = 11  # the minor version from which `register` takes a union
# A name that is an argument of a call in a top-level statement.
_TOP_LEVEL_CALL_PATTERN = re.compile(r"^(?!def |async |class |from )\w[^(\n]*+(\(.*)", re.MULTILINE)
_DISPATCH_HINT = "Pass the class to `register`."


class SignatureError(NamedTuple):
    """An `error` in an annotation. `consumer` evaluates it at import, or is empty if only a later read would."""

    evaluated_type: EvaluatedType
    error: EvaluationError
    consumer: str


def _has_constant_union(expression: TypeExpression) -> bool:
    """Return whether `expression` evaluates `|` on two constants, as in `"Node" | None`."""
    if expression.is_quoted:
        return False
    operands = expression.arguments[:2] if expression.kind == "union" else ()
    if operands and all(operand.is_quoted or operand.name == "None" for operand in operands):
        return True
    return any(map(_has_constant_union, expression.arguments))


def _is_registered(function: FunctionFacts) -> bool:
    return any(decorator.endswith(".register") for decorator in function.decorators)


def _may_have_consuming_decorator(function: FunctionFacts) -> bool:
    return any(get_last_name(decorator) not in _INERT_DECORATORS for decorator in function.decorators)


class SignatureEvaluator:
    def __init__(self, project: Project, resolver: RuntimeResolver, module: RuntimeModule) -> None:
        self._project = project
        self._resolver = resolver
        self._module = module
        self._is_deferred = resolver.minor_version >= LAZY_ANNOTATIONS_VERSION and not module.is_postponed
        self._top_level_arguments: set[str] | None = None

    def iter_errors(self) -> Iterator[SignatureError]:
        """Yield the errors, and add the names that consumers read to the module's `consumer_reads`."""
        for function in self._module.facts.functions:
            is_annotated = any(function.annotations) and self._module.get_guard(function) == "none"
            if is_annotated and LOCALS_SEPARATOR not in function.name:
                yield from self._iter_consumer_errors(function)
        if self._is_deferred:
            yield from self._iter_field_errors()
            for evaluated in (*self._module.iter_signature_types(), *self._module.iter_variable_types()):
                if evaluated.lookup_context.scope:
                    yield from self._iter_shadowing_errors(evaluated)

    def _iter_field_errors(self) -> Iterator[SignatureError]:
        """Yield the errors in the fields of records. These tolerate any error but one that involves no name."""
        for evaluated in self._module.iter_variable_types():
            context = evaluated.lookup_context
            owner = self._module.find_class(context.scope.removesuffix("."), context.line)
            if not owner or context.is_in_function or not _has_constant_union(evaluated.annotation.located.expression):
                continue
            outer_context = LookupContext(get_enclosing_scope(owner.name), owner.line)
            for name in (*owner.decorators, *owner.bases):
                value = self._resolver.resolve_dotted_name(self._module, name.removesuffix("()"), outer_context)[-1]
                if value.name in _RECORD_FACTORIES:
                    errors = self._evaluate(evaluated, evaluates_strings=False)
                    yield from (SignatureError(evaluated, error, value.name) for error in errors[-1:])

    def _iter_shadowing_errors(self, evaluated: EvaluatedType) -> Iterator[SignatureError]:
        """Yield the errors that a later method causes: a deferred annotation sees its class's final namespace."""
        context = evaluated.lookup_context
        class_name = context.scope.removesuffix(".")
        owner = self._module.find_class(class_name, context.line)
        methods = [
            method
            for name in evaluated.annotation.located.expression.collect_root_names()
            for method in self._module.functions.get(context.scope + name, ())
            if method.line >= context.line and self._module.find_class(class_name, method.line) is owner
        ]
        if not owner or not methods:
            return
        earlier_errors = self._evaluate(evaluated, evaluates_strings=False)
        for method in sorted(methods, key=lambda method: method.line):
            later = evaluated._replace(lookup_context=context._replace(line=method.line + 1))
            if any(error not in earlier_errors for error in self._evaluate(later, evaluates_strings=False)):
                name = get_last_name(method.name)
                reason = f"from Python 3.{LAZY_ANNOTATIONS_VERSION}, the method {method.name} hides {name}"
                yield SignatureError(evaluated, EvaluationError(reason, "Qualify the name with its module."), "")
                return

    def _may_raise(self, function: FunctionFacts) -> bool:
        """Return whether evaluating the annotations of `function` has an error, or may load a lazy import."""
        for evaluated in self._module.iter_function_types(function):
            names = evaluated.annotation.located.expression.collect_root_names()
            if not names.isdisjoint(self._module.lazy_imports) or self._evaluate(evaluated, evaluates_strings=True):
                return True
        return False

    def _iter_consumer_errors(self, function: FunctionFacts) -> Iterator[SignatureError]:
        """Yield the errors of a consumer that evaluates the annotations of `function` at import."""
        is_decorated = _may_have_consuming_decorator(function)
        if not _is_registered(function):
            if function is not self._module.functions[function.name][-1]:
                return
            if not (is_decorated or self._is_top_level_argument(function)):
                return
            # Finding the consumer parses whole files, so it is the last step.
            if not self._may_raise(function):
                return
        introspection = self._project.get_analyzer(IntrospectionAnalyzer)
        path, minor_version = self._module.path, self._resolver.minor_version
        evaluator = introspection.find_import_time_evaluator(path, function.name, minor_version)
        if evaluator is None:
            return
        if evaluator.consumer == DISPATCH_INTROSPECTION.consumer:
            if _is_registered(function):
                yield from self._iter_dispatch_errors(function, evaluator)
        elif evaluator.evaluates_strings or self._is_deferred:
            reads = load_import_time_facts(self._project, [path], minor_version)[path].reads
            lines = [read.line for read in reads if read.name == function.name and read.line > function.line]
            if lines or is_decorated:
                types = self._module.iter_function_types(function)
                yield from self._iter_errors_at(types, max(lines, default=function.line), evaluator)

    def _is_top_level_argument(self, function: FunctionFacts) -> bool:
        if self._top_level_arguments is None:
            calls = _TOP_LEVEL_CALL_PATTERN.findall(self._project.read_text(self._module.path))
            self._top_level_arguments = set(re.findall(r"[\w.]+", " ".join(calls)))
        return function.name in self._top_level_arguments

    def _iter_dispatch_errors(
        self, function: FunctionFacts, evaluator: AnnotationEvaluator
    ) -> Iterator[SignatureError]:
        """Yield the errors of `register`. From 3.14, it tolerates them in all but the first annotation."""
        first = next(self._module.iter_function_types(function))
        is_tolerant = self._resolver.minor_version >= LAZY_ANNOTATIONS_VERSION
        types = [first] if is_tolerant else self._module.iter_function_types(function)
        yield from self._iter_errors_at(types, function.line, evaluator)
        expression = first.annotation.located.expression
        members = [member for member in expression.flatten_union() if member.short_name != "Annotated"]
        if any(member.kind == "subscript" for member in members):
            reason = "it dispatches only on classes without type arguments"
        elif self._resolver.minor_version < _UNION_DISPATCH_VERSION and self._count_classes(members, first) > 1:
            reason = f"it dispatches on a union only from Python 3.{_UNION_DISPATCH_VERSION}"
        else:
            return
        yield SignatureError(first, EvaluationError(reason, _DISPATCH_HINT), evaluator.consumer)

    def _count_classes(self, members: list[TypeExpression], evaluated: EvaluatedType) -> int:
        """Return how many `members` of a union are certain to be distinct classes. A union drops duplicates."""
        names = set()
        for member in members:
            value = self._resolver.resolve_dotted_name(self._module, member.name, evaluated.lookup_context)[-1]
            if value.kind is ValueKind.NONE:
                names.add("types.NoneType")
            elif value.kind is ValueKind.CLASS and (value.name or value.is_class_definition):
                names.add(value.name or member.name)
        return len(names)

    def _iter_errors_at(
        self, types: Iterable[EvaluatedType], line: int, evaluator: AnnotationEvaluator
    ) -> Iterator[SignatureError]:
        """Yield the errors if `evaluator` reads the annotations `types` while the statement on `line` runs."""
        for evaluated in types:
            located, context = evaluated.annotation.located, evaluated.lookup_context
            if located.start == located.end:  # a type comment
                continue
            if line > context.line:
                names = located.expression.collect_root_names()
                if context.scope and any(context.scope + name in self._module.bindings for name in names):
                    continue
                context = context._replace(scope="", line=line)
            evaluation = TypeEvaluation(
                self._resolver, self._module, evaluated._replace(lookup_context=context), evaluator.evaluates_strings
            )
            self._module.consumer_reads += [NameRead(name, context.scope, line) for name in evaluation.read_names]
            if evaluation.errors:
                yield SignatureError(evaluated, evaluation.errors[0], evaluator.consumer)

    def _evaluate(self, evaluated: EvaluatedType, evaluates_strings: bool) -> list[EvaluationError]:
        return TypeEvaluation(self._resolver, self._module, evaluated, evaluates_strings).errors
