"""Simulate Python's evaluation of a type expression to find the errors that it raises."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from annocov.dotted_names import get_last_name, get_root_name
from annocov.findings import pluralize
from annocov.runtime.modules import EvaluatedType, RuntimeModule
from annocov.runtime.resolver import RuntimeResolver, evaluate_subscript
from annocov.runtime.stdlib import UNLIMITED_COUNT, UNSUPPORTED_VERSION, Arity, load_stdlib_table
from annocov.runtime.values import (
    STRING_UNION_VERSION,
    UNION_OPERATOR_VERSION,
    UNKNOWN_VALUE,
    AbstractValue,
    EvaluationError,
    ValueKind,
    get_typing_member,
)
from annocov.scan.facts import TypeExpression

_TYPE_KINDS = (ValueKind.CLASS, ValueKind.SPECIAL_FORM, ValueKind.NONE)
_NON_TYPE_LABELS = {ValueKind.MODULE: "a module", ValueKind.FUNCTION: "a function"}
_NESTED_STRING_VERSION = 11  # from this minor version, `get_type_hints` evaluates the string in `list["A"]`


class ModuleAttributeAccess(NamedTuple):
    """A read of `module.name`, where `module` belongs to the project."""

    module: str
    name: str


def collect_module_accesses(dotted_name: str, values: list[AbstractValue]) -> list[ModuleAttributeAccess]:
    lookups = zip(values, dotted_name.split(".")[1:], strict=False)
    return [ModuleAttributeAccess(owner.name, name) for owner, name in lookups if owner.kind is ValueKind.MODULE]


def _unquote_type(expression: TypeExpression) -> TypeExpression:
    return replace(expression, is_quoted=False) if expression.is_quoted else expression


def _count_type_arguments(expression: TypeExpression) -> int | None:
    """Return the number of arguments of the subscript `expression`, or None if it depends on unpacking."""
    arguments = expression.arguments
    if len(arguments) == 1 and arguments[0].kind == "tuple" and not arguments[0].is_quoted:
        arguments = arguments[0].arguments
    if not arguments or any(argument.kind == "starred" or argument.short_name == "Unpack" for argument in arguments):
        return None
    return len(arguments)


def _format_arity(arity: Arity) -> str:
    if arity.maximum == UNLIMITED_COUNT:
        return f"at least {pluralize(arity.minimum, 'type argument')}"
    if arity.maximum == 0:
        return "no type arguments"
    maximum = pluralize(arity.maximum, "type argument")
    return maximum if arity.minimum == arity.maximum else f"{arity.minimum} to {maximum}"


def check_argument_count(origin: AbstractValue, expression: TypeExpression, minor_version: int) -> str:
    """Return why `origin` rejects the number of arguments of the subscript `expression`, or "" if it may not."""
    count = _count_type_arguments(expression)
    if origin.arity is None or count is None or origin.arity.is_valid_count(count):
        return ""
    reason = f"{expression.name} takes {_format_arity(origin.arity)}"
    for minor, arity in load_stdlib_table().arities.get(origin.name, {}).items():
        if minor > minor_version and arity.is_valid_count(count):
            return f"{reason} before Python 3.{minor}"
    return reason


def check_keywords(callee: AbstractValue, keywords: Iterable[str], minor_version: int) -> EvaluationError | None:
    """Return the error of passing `keywords` to `callee` on `minor_version`, or None if none is known."""
    versions = load_stdlib_table().keywords.get(callee.name, {})
    for keyword in keywords:
        if minor_version < (version := versions.get(keyword, 0)) < UNSUPPORTED_VERSION:
            hint = f"Import {get_last_name(callee.name)} from typing_extensions."
            return EvaluationError(f"{callee.name} takes {keyword}= only from Python 3.{version}", hint)
    return None


class TypeEvaluation:
    """The errors, in evaluation order, and the module attribute accesses from evaluating one type.

    With `evaluates_strings`, quoted types are evaluated too, as by `get_type_hints`.
    """

    def __init__(
        self,
        resolver: RuntimeResolver,
        module: RuntimeModule,
        evaluated_type: EvaluatedType,
        evaluates_strings: bool = False,
    ) -> None:
        self.evaluates_strings = evaluates_strings
        self.runtime_resolver = resolver
        self.runtime_module = module
        self.lookup_context = evaluated_type.lookup_context
        self.read_names: list[str] = []
        self.errors: list[EvaluationError] = []
        self.accesses: list[ModuleAttributeAccess] = []
        expression = evaluated_type.annotation.located.expression
        if evaluated_type.role != "assignment" or self._contains_type(expression):
            self._evaluate(_unquote_type(expression) if evaluates_strings else expression, is_type=True)

    def _contains_type(self, expression: TypeExpression) -> bool:
        """Return whether `expression` (`a | b` or `a[b]`) operates on types rather than on flags or a mapping."""
        if expression.kind == "union":
            return any(map(self._contains_type, expression.arguments))
        if expression.is_quoted or expression.kind not in ("name", "subscript"):
            return False
        value = self.runtime_resolver.resolve_dotted_name(self.runtime_module, expression.name, self.lookup_context)[-1]
        if expression.kind == "subscript" and value.kind is ValueKind.CLASS and not value.name:
            is_unsubscriptable = value.min_subscript_version > self.runtime_resolver.minor_version
            return is_unsubscriptable or any(map(self._contains_type, expression.arguments))  # unlike `Color["RED"]`
        is_missing_type = value.kind is ValueKind.MISSING and self._may_name_type(expression.name)
        return value.kind in _TYPE_KINDS or is_missing_type or bool(get_typing_member(value))

    def _may_name_type(self, dotted_name: str) -> bool:
        """Return whether the missing `dotted_name` is a class, or is from `TYPE_CHECKING` or another module."""
        module, root_name = self.runtime_module, get_root_name(dotted_name)
        if root_name in module.type_checking_names or root_name in module.module.classes:
            return True
        return root_name != dotted_name or root_name not in module.bindings

    def _evaluate(self, expression: TypeExpression, is_type: bool) -> AbstractValue:
        if expression.is_quoted:
            return AbstractValue(ValueKind.STRING)
        if expression.kind == "name":
            return self._evaluate_name(expression.name)
        if expression.kind == "subscript":
            return self._evaluate_subscript(expression, is_type)
        if expression.kind == "union" and is_type:
            return self._evaluate_union(expression)
        if expression.kind == "call":
            self._evaluate_name(expression.name)
        for argument in expression.arguments:
            self._evaluate(argument, is_type and expression.kind != "call")
        return UNKNOWN_VALUE

    def _evaluate_name(self, dotted_name: str) -> AbstractValue:
        self.read_names.append(dotted_name)
        values = self.runtime_resolver.resolve_dotted_name(self.runtime_module, dotted_name, self.lookup_context)
        if len(values) > 1:
            self.accesses += collect_module_accesses(dotted_name, values)
        if error := values[-1].error:
            self.errors.append(error)
        return values[-1]

    def _evaluate_subscript(self, expression: TypeExpression, is_type: bool) -> AbstractValue:
        origin = self._evaluate_name(expression.name)
        minor_version = self.runtime_resolver.minor_version
        evaluates_strings = self.evaluates_strings and (
            origin.name.startswith("typing.")
            or (origin.name.startswith(("builtins.", "collections.")) and minor_version >= _NESTED_STRING_VERSION)
        )
        for index, argument in enumerate(expression.arguments):
            form = get_typing_member(origin) or expression.short_name
            is_value = form == "Literal" or (index > 0 and form == "Annotated")
            self._evaluate(
                _unquote_type(argument) if evaluates_strings and not is_value else argument, is_type and not is_value
            )
        if origin.min_subscript_version <= minor_version:
            reason = check_argument_count(origin, expression, minor_version)
            if not reason:
                return evaluate_subscript(origin)
        elif origin.min_subscript_version < UNSUPPORTED_VERSION:
            reason = f"{expression.name} takes type arguments only from Python 3.{origin.min_subscript_version}"
        elif origin.kind in _NON_TYPE_LABELS:
            reason = f"{expression.name} is {_NON_TYPE_LABELS[origin.kind]} at run time, and takes no type arguments"
        else:
            reason = f"{expression.name} takes no type arguments at run time"
        self.errors.append(EvaluationError(reason))
        return UNKNOWN_VALUE

    def _evaluate_union(self, expression: TypeExpression) -> AbstractValue:
        operands = [self._evaluate(argument, is_type=True) for argument in expression.arguments]
        if any(operand.kind is ValueKind.CUSTOM_OR for operand in operands[:2]):
            return UNKNOWN_VALUE
        result_kind = operands[0].kind
        for index, operand in enumerate(operands[1:], 1):
            if reason := _check_union(
                result_kind, operand.kind, expression.arguments[index - 1], expression.arguments[index]
            ):
                self.errors.append(EvaluationError(reason))
                return UNKNOWN_VALUE
            is_class_union = {result_kind, operand.kind} <= {ValueKind.CLASS, ValueKind.NONE}
            result_kind = (
                ValueKind.CLASS
                if is_class_union and self.runtime_resolver.minor_version < STRING_UNION_VERSION
                else ValueKind.UNKNOWN
            )
        if self.runtime_resolver.minor_version < UNION_OPERATOR_VERSION:
            hint = "Write it with Union or Optional."
            self.errors.append(EvaluationError(f"`X | Y` requires Python 3.{UNION_OPERATOR_VERSION} or newer", hint))
        return AbstractValue(result_kind)


def _check_union(left: ValueKind, right: ValueKind, left_type: TypeExpression, right_type: TypeExpression) -> str:
    """Return why `left | right` raises on every Python version, or "" if it may succeed."""
    kinds = {left, right}
    if not kinds <= {ValueKind.CLASS, ValueKind.NONE, ValueKind.STRING, *_NON_TYPE_LABELS}:
        return ""
    for kind, operand in ((left, left_type), (right, right_type)):
        if kind is ValueKind.STRING:
            return f"{operand.text} is a string at run time, which does not support |"
        if kind in _NON_TYPE_LABELS:
            return f"{operand.text} is {_NON_TYPE_LABELS[kind]} at run time, which does not support |"
    return "both sides of | are None at run time" if kinds == {ValueKind.NONE} else ""
