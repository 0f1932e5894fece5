"""Evaluate `if` conditions statically, for a type checker and for run time."""

import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.facts import GuardKind
from annocov.scan.syntax.nodes import get_dotted_name, get_string_value, render_node
from annocov.scan.syntax.statements import StatementSpan

TYPE_CHECKING_FLAGS = frozenset({"TYPE_CHECKING", "MYPY"})
_VERSION_CHECK_PATTERN = re.compile(r"(?i)version|\bhasattr\b|\b_?(?:is_)?py_?3?_?\d")
_ORDERINGS: dict[type[cst.CSTNode], Callable[[tuple[int, ...], tuple[int, ...]], bool]] = {
    cst.LessThan: operator.lt,
    cst.LessThanEqual: operator.le,
    cst.GreaterThan: operator.gt,
    cst.GreaterThanEqual: operator.ge,
}
_VERSION_SUBJECT_PATTERN = re.compile(r"sys\.version_info(?P<slice>\[0?:2\])?")
_VERSION_TUPLE_PATTERN = re.compile(r"\((\d+),\s*(\d+)\)")


def infer_condition_value(test: cst.BaseExpression, flags: Collection[str]) -> bool | None:
    """Return a type checker's value for `test`, or None if unknown. `flags` are aliases of `TYPE_CHECKING`."""
    return _evaluate_test(test, flags, is_checking=True)


def _evaluate_test(test: cst.BaseExpression, flags: Collection[str], is_checking: bool) -> bool | None:
    if type(test) is cst.UnaryOperation and type(test.operator) is cst.Not:
        value = _evaluate_test(test.expression, flags, is_checking)
        return None if value is None else not value
    if type(test) is cst.BooleanOperation:
        short_circuit = type(test.operator) is cst.Or
        operands = (_evaluate_test(test.left, flags, is_checking), _evaluate_test(test.right, flags, is_checking))
        if short_circuit in operands:
            return short_circuit
        return None if None in operands else not short_circuit
    return is_checking if get_last_name(get_dotted_name(test) or "") in flags else None


def infer_version_condition(test: cst.BaseExpression, minor_version: int) -> bool | None:
    """Return the value on `minor_version` of a `test` like `sys.version_info >= (3, 11)`, or None for another test."""
    if type(test) is not cst.Comparison or len(test.comparisons) != 1:
        return None
    comparison = test.comparisons[0]
    compare = _ORDERINGS.get(type(comparison.operator))
    subject = _VERSION_SUBJECT_PATTERN.fullmatch(render_node(test.left))
    bound = _VERSION_TUPLE_PATTERN.fullmatch(render_node(comparison.comparator))
    if not (compare and subject and bound):
        return None
    version = (3, minor_version) if subject["slice"] else (3, minor_version, 0)
    return compare(version, (int(bound[1]), int(bound[2])))


def is_main_guard(test: cst.BaseExpression) -> bool:
    if type(test) is not cst.Comparison or len(test.comparisons) != 1:
        return False
    comparison = test.comparisons[0]
    operands = (test.left, comparison.comparator)
    return (
        type(comparison.operator) is cst.Equal
        and "__name__" in map(get_dotted_name, operands)
        and "__main__" in map(get_string_value, operands)
    )


def classify_guards(
    clauses: Sequence[cst.CSTNode],
    spans: Mapping[cst.CSTNode, StatementSpan],
    flags: Collection[str],
    outer_guard: GuardKind,
) -> list[GuardKind]:
    """Return the guard of each of `clauses`. A "checking" guard extends to all nested code."""
    guards: list[GuardKind] = []
    else_guard = "try" if isinstance(clauses[0], cst.Try | cst.TryStar) and outer_guard == "none" else outer_guard
    for clause in clauses:
        guard = else_guard
        if type(clause) is cst.If and else_guard != "checking":
            runtime_value = _evaluate_test(clause.test, flags, is_checking=False)
            if runtime_value is False:
                guard = "checking"
            elif runtime_value is True:
                else_guard = "checking"
            elif is_main_guard(clause.test):
                guard = "main"
            elif _VERSION_CHECK_PATTERN.search(spans[clause].code):
                guard = else_guard = "version"
        guards.append(guard)
    return guards
