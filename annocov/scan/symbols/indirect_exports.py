"""Find the statements that expose a function without importing it."""

from collections.abc import Iterator

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.facts import EXPORT_DECORATORS, IndirectExport
from annocov.scan.syntax.nodes import get_dotted_name, get_string_value, get_targets, iter_target_names
from annocov.scan.syntax.type_expressions import TYPE_FACTORIES


def is_export_decorator(name: str) -> bool:
    """Return whether the decorator or callee `name` adds names to `__all__`, like `public`."""
    return get_last_name(name.removesuffix("()")).lstrip("_") in EXPORT_DECORATORS


def _collect_source_names(value: cst.BaseExpression) -> list[str]:
    """Return the names that `value` may be, wrap or instantiate: `a`, `b` and `c` for `a(b)(key=c)`."""
    if name := get_dotted_name(value):
        return [name]
    if type(value) is cst.Attribute:
        return _collect_source_names(value.value)
    if type(value) is not cst.Call:
        return []
    callees = _collect_source_names(value.func)
    if not callees or get_last_name(callees[0]) in TYPE_FACTORIES:
        return []
    return callees + [name for argument in value.args for name in _collect_source_names(argument.value)]


def _iter_exports(scope: str, name: str, value: cst.BaseExpression, line: int) -> Iterator[IndirectExport]:
    if names := _collect_source_names(value):
        if get_dotted_name(value):
            yield IndirectExport(scope, name, line, "", tuple(names))
        else:
            yield IndirectExport(scope, name, line, names[0], tuple(dict.fromkeys(names[1:])))


def iter_assignment_exports(
    node: cst.CSTNode, value: cst.BaseExpression, scope: str, line: int
) -> Iterator[IndirectExport]:
    """Yield the indirect exports of the assignment `node`. A plain `a = b` is a `Binding` instead."""
    for target in get_targets(node):
        for name in iter_target_names(target):
            if "." in name or type(value) is cst.Call:
                yield from _iter_exports(scope, name, value, line)


def iter_call_exports(call: cst.Call, line: int) -> Iterator[IndirectExport]:
    """Yield the indirect exports of `setattr(owner, "name", value)` or `public(name=value)`."""
    callee = get_dotted_name(call.func) or ""
    if callee == "setattr" and len(call.args) == 3:
        owner, name = get_dotted_name(call.args[0].value), get_string_value(call.args[1].value)
        if owner and name:
            yield from _iter_exports("", f"{owner}.{name}", call.args[2].value, line)
    elif is_export_decorator(callee):
        for argument in call.args:
            if argument.keyword:
                yield from _iter_exports("", argument.keyword.value, argument.value, line)


def get_exported_names(call: cst.Call) -> list[str]:
    """Return the names that `public(name)` or `public(name=value)` adds to `__all__`."""
    if not is_export_decorator(get_dotted_name(call.func) or ""):
        return []
    names = [get_dotted_name(argument.keyword or argument.value) or "" for argument in call.args]
    return [name for name in names if name.isidentifier()]
