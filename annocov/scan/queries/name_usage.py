"""Describe how individual functions use their local names. Only those functions are parsed."""

from collections import Counter
from collections.abc import Iterator
from types import MappingProxyType

import libcst as cst

from annocov.scan.queries.facts import LocalNameUsage, OffsetRange
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.nodes import PARSE_ERRORS, get_dotted_name, get_parameters, get_targets, walk_scope

_MUTATING_METHODS = {*dir(list), *dir(dict), *dir(set)} - {*dir(tuple), *dir(MappingProxyType), *dir(frozenset)}


def _collect_names(node: cst.CSTNode) -> set[str]:
    return {child.value for child in (node, *walk_scope(node)) if type(child) is cst.Name}


def _iter_mutated_values(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    match node:
        case cst.Attribute() if node.attr.value in _MUTATING_METHODS:
            yield node.value
        case cst.AssignTarget(target=target) | cst.AugAssign(target=target) | cst.Del(target=target):
            if isinstance(target, cst.Subscript):
                yield target.value
            elif isinstance(node, cst.AugAssign):
                yield target


def _compute_usage(text: str, span: OffsetRange) -> LocalNameUsage:
    indent = text[text.rfind("\n", 0, span.start) + 1 : span.start]
    code = text[span.start : span.end]
    try:
        module = cst.parse_module(f"if 0:\n{indent}{code}\n" if indent else f"{code}\n")
    except PARSE_ERRORS:
        return LocalNameUsage()
    function = next(node for node in walk_scope(module) if isinstance(node, cst.FunctionDef))
    counts = Counter(param.name.value for param in get_parameters(function))
    condition_names, returns_value = set[str](), False
    assigned, mutated, called = (list[cst.CSTNode]() for _ in range(3))
    for node in walk_scope(function.body):
        mutated += _iter_mutated_values(node)
        if isinstance(node, cst.Assign | cst.AnnAssign):
            assigned += get_targets(node)
        elif isinstance(node, cst.Expr):
            value = node.value.expression if isinstance(node.value, cst.Await) else node.value
            called += [value.func] if isinstance(value, cst.Call) else []
        if names := get_bound_names(node):
            # A `with` target counts as rebound, which gives the errors that involve it low confidence.
            counts.update(names * 2 if type(node) is cst.With else names)
        elif test := getattr(node, "test", None):  # of an `if`, a `while` or an `assert`
            condition_names |= _collect_names(test)
        elif type(node) is cst.BooleanOperation:
            condition_names |= _collect_names(node.left)
        elif type(node) is cst.Match:
            condition_names |= _collect_names(node.subject)
        elif type(node) is cst.Return or type(node) is cst.Yield:
            returns_value |= node.value is not None
    return LocalNameUsage(
        frozenset(name for name, count in counts.items() if count > 1),
        frozenset(condition_names),
        returns_value,
        assigned_names=frozenset(filter(None, map(get_dotted_name, assigned))),
        mutated_names=frozenset(filter(None, map(get_dotted_name, mutated))),
        called_names=frozenset(get_dotted_name(callee) or "." for callee in called),
    )


def collect_name_usages(text: str, argument: tuple[OffsetRange, ...]) -> list[LocalNameUsage]:
    usages = {span: _compute_usage(text, span) for span in set(argument)}
    return [usages[span] for span in argument]
