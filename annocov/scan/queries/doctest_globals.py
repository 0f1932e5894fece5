"""Statically find the globals that are injected into examples at run time."""

import builtins
import textwrap
from collections.abc import Iterator

import libcst as cst
from msgspec.structs import replace

from annocov.scan.queries.facts import InjectedGlobal
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.nodes import (
    PARSE_ERRORS,
    get_children,
    get_dotted_name,
    get_string_value,
    get_targets,
    iter_target_names,
    render_node,
    walk_scope,
)
from annocov.scan.syntax.parser import parse_unpruned
from annocov.source.tree import UnreadableFileError

_PYTEST_FIXTURE = "doctest_namespace"
_SPHINX_SETTING = "doctest_global_setup"
_CURRENT_MODULE_FORMS = ("sys.modules[__name__]", "modules[__name__]")
_GLOBALS_FORMS = ("globals()", "sys.modules[__name__].__dict__", "vars(sys.modules[__name__])")


def _walk_tree(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    stack = [node]
    while stack:
        yield (current := stack.pop())
        stack += reversed(get_children(current))


def _iter_imports(node: cst.CSTNode) -> Iterator[InjectedGlobal]:
    if isinstance(node, IMPORT_NODE_TYPES):
        for imported in parse_import(node):
            yield InjectedGlobal(imported.name, imported.module, "" if imported.name == "*" else imported.member)


def _resolve_value(name: str, value: cst.BaseExpression, bindings: dict[str, InjectedGlobal]) -> InjectedGlobal:
    if isinstance(value, cst.Integer | cst.Float):
        return InjectedGlobal(name, suffix=value.value)
    if get_string_value(value) is not None:
        return InjectedGlobal(name, suffix="''")
    call_suffix = ""
    if isinstance(value, cst.Call) and not value.args:
        value, call_suffix = value.func, "()"
    root, dot, attribute = (get_dotted_name(value) or "").partition(".")
    if root not in bindings or not bindings[root].module:
        return InjectedGlobal(name)
    return replace(bindings[root], name=name, suffix=bindings[root].suffix + dot + attribute + call_suffix)


def _iter_update_items(argument: cst.Arg) -> Iterator[tuple[str | None, cst.BaseExpression]]:
    if argument.keyword:
        yield argument.keyword.value, argument.value
    elif isinstance(argument.value, cst.Dict):
        for element in argument.value.elements:
            if isinstance(element, cst.DictElement):
                yield get_string_value(element.key), element.value
    elif isinstance(argument.value, cst.Call) and get_dotted_name(argument.value.func) == "dict":
        for inner in argument.value.args:
            yield from _iter_update_items(inner)


def _iter_namespace_items(node: cst.CSTNode) -> Iterator[tuple[str | None, cst.BaseExpression]]:
    """Yield the keys and values that `node` stores in pytest's `doctest_namespace`."""
    if isinstance(node, cst.Assign):
        for target in get_targets(node):
            if isinstance(target, cst.Subscript) and get_dotted_name(target.value) == _PYTEST_FIXTURE:
                index = target.slice[0].slice
                if isinstance(index, cst.Index):
                    yield get_string_value(index.value), node.value
    elif isinstance(node, cst.Call) and get_dotted_name(node.func) == f"{_PYTEST_FIXTURE}.update":
        for argument in node.args:
            yield from _iter_update_items(argument)


def collect_conftest_globals(text: str) -> tuple[InjectedGlobal, ...]:
    if _PYTEST_FIXTURE not in text:
        return ()
    nodes = list(_walk_tree(parse_unpruned(text).module))
    bindings = {binding.name: binding for node in nodes for binding in _iter_imports(node)}
    pairs = (pair for node in nodes for pair in _iter_namespace_items(node))
    return tuple(_resolve_value(name, value, bindings) for name, value in pairs if name)


def _iter_setup_globals(setup: cst.Module) -> Iterator[InjectedGlobal]:
    bindings: dict[str, InjectedGlobal] = {}
    for node in walk_scope(setup):
        added = list(_iter_imports(node))
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            added.append(InjectedGlobal(node.name.value))
        for target in get_targets(node):
            if isinstance(node, cst.Assign) and isinstance(target, cst.Name):
                added.append(_resolve_value(target.value, node.value, bindings))
            else:
                added += map(InjectedGlobal, iter_target_names(target))
        # A fallback such as `except ImportError: pd = None` does not shadow the import.
        added = [binding for binding in added if binding.module or binding.name not in bindings]
        bindings |= {binding.name: binding for binding in added}
        yield from added


def collect_sphinx_globals(text: str) -> tuple[InjectedGlobal, ...]:
    if _SPHINX_SETTING not in text:
        return ()
    code = ""
    for node in walk_scope(parse_unpruned(text).module):
        if not isinstance(node, cst.Assign | cst.AnnAssign | cst.AugAssign):
            continue
        if node.value and _SPHINX_SETTING in map(get_dotted_name, get_targets(node)):
            code += textwrap.dedent(get_string_value(node.value) or "") + "\n"
    try:
        return tuple(_iter_setup_globals(cst.parse_module(code)))
    except PARSE_ERRORS:
        raise UnreadableFileError(f"its {_SPHINX_SETTING} is not valid Python") from None


def _is_globals_write(node: cst.CSTNode, namespaces: set[str], modules: set[str]) -> bool:
    if isinstance(node, cst.Assign):
        if any(render_node(target).removesuffix(".__class__") in _CURRENT_MODULE_FORMS for target in get_targets(node)):
            return True  # the module object is replaced
        subscripts = (target for target in get_targets(node) if isinstance(target, cst.Subscript))
        return any(render_node(subscript.value) in namespaces for subscript in subscripts)
    if not isinstance(node, cst.Call):
        return False
    if isinstance(node.func, cst.Attribute) and node.func.attr.value in ("update", "setdefault"):
        return render_node(node.func.value) in namespaces
    callee, arguments = get_dotted_name(node.func) or "", (render_node(arg.value) for arg in node.args)
    if callee == "setattr":
        return next(arguments, "") in modules
    if callee == "exec":
        return not namespaces.isdisjoint(arguments)
    # As in `add_units(globals())`. In a function, `locals()` and `vars()` are not the module's.
    return not hasattr(builtins, callee) and next(arguments, "") == "globals()"


def has_dynamic_globals(text: str) -> bool:
    """Return whether the module writes to its namespace, as opposed to only reading it."""
    nodes = list(_walk_tree(parse_unpruned(text).module))
    namespaces, modules = set(_GLOBALS_FORMS), set(_CURRENT_MODULE_FORMS)
    for node in nodes:
        if isinstance(node, cst.Assign) and isinstance(node.value, cst.Call | cst.Subscript | cst.Attribute):
            value = render_node(node.value)
            if value in _GLOBALS_FORMS:
                namespaces.update(map(render_node, get_targets(node)))
            elif value in _CURRENT_MODULE_FORMS:
                modules.update(map(render_node, get_targets(node)))
    return any(_is_globals_write(node, namespaces, modules) for node in nodes)
