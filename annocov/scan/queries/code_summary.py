"""Summarize what a piece of code refers to and assigns, including its nested scopes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.queries.impact_facts import ALIAS_SUFFIX
from annocov.scan.queries.name_index import find_forward_references
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES
from annocov.scan.syntax.nodes import get_children, get_dotted_name, get_string_value, get_targets

_TYPE_FACTORIES = frozenset({"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType"})
_SEQUENCE_TYPES = (cst.Tuple, cst.List)
_ASSIGNING_TYPES = frozenset({cst.Assign, cst.AnnAssign, cst.AugAssign, cst.For, cst.With, cst.CompFor, cst.NamedExpr})
_EXIT_TYPES = frozenset({cst.Assert, cst.Raise, cst.While, cst.With, cst.Match})
_NAMED_TYPES = frozenset({cst.Param, cst.FunctionDef, cst.ClassDef})


def is_type_factory_call(node: cst.CSTNode) -> bool:
    return type(node) is cst.Call and get_last_name(get_dotted_name(node.func) or "") in _TYPE_FACTORIES


def flatten_sequences(nodes: Iterable[cst.CSTNode]) -> list[cst.CSTNode]:
    """Return `nodes` with each tuple and list replaced by its elements."""
    leaves, pending = [], list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, _SEQUENCE_TYPES):
            pending += (element.value for element in node.elements)
        else:
            leaves.append(node)
    return leaves


def _list_operands(node: cst.CSTNode) -> Iterable[cst.CSTNode]:
    """Return the children of `node`, except the strings of an assigned list or tuple, which are never types."""
    if type(node) is cst.Assign and isinstance(node.value, _SEQUENCE_TYPES):
        return [
            *node.targets,
            *(leaf for leaf in flatten_sequences([node.value]) if type(leaf) is not cst.SimpleString),
        ]
    return get_children(node)


@dataclass
class CodeSummary:
    """`attribute_targets` has the receiver's dotted name, if any, and the attribute of each assignment to one."""

    references: set[str] = field(default_factory=set)
    global_names: set[str] = field(default_factory=set)
    attribute_targets: set[tuple[str | None, str]] = field(default_factory=set)
    declares_attribute: bool = False
    callees: list[cst.CSTNode] = field(default_factory=list)
    has_exit: bool = False  # a statement that may end a branch without a call
    has_yield: bool = False

    def add_nodes(self, nodes: Iterable[cst.CSTNode]) -> None:
        stack: list[Any] = list(nodes)
        while stack:
            node = stack.pop()
            node_type = type(node)
            if node_type is cst.Name:
                self.references.add(node.value)
            elif node_type is cst.Attribute:
                if name := get_dotted_name(node):
                    self.references.add(name)
                else:
                    stack.append(node.value)
            elif node_type is cst.Arg:
                stack.append(node.value)
            elif node_type is cst.SimpleString:
                self.references.update(find_forward_references(node.raw_value))
            elif node_type is cst.Call:
                stack += self._add_call(node)
            elif node_type in _NAMED_TYPES:
                stack += (child for child in get_children(node) if child is not node.name)
            elif node_type not in IMPORT_NODE_TYPES:
                self._add_effects(node)
                stack += _list_operands(node)

    def _add_effects(self, node: cst.CSTNode) -> None:
        self.has_exit |= type(node) in _EXIT_TYPES
        self.has_yield |= type(node) is cst.Yield
        if type(node) is cst.Global:
            self.global_names.update(item.name.value for item in node.names)
        elif type(node) in _ASSIGNING_TYPES:
            self._add_assignment(node)

    def _add_call(self, call: cst.Call) -> list[cst.CSTNode]:
        """Return the children of `call` to visit. For a module, `getattr` and its like read only the given name."""
        if not is_type_factory_call(call):
            self.callees.append(call.func)
        callee = call.func.value if type(call.func) is cst.Name else ""
        is_lookup = callee in ("getattr", "hasattr", "setattr") and len(call.args) > 1
        if is_lookup and (owner := get_dotted_name(call.args[0].value)):
            self.references.add(f"{owner}.{get_string_value(call.args[1].value) or '__dict__'}")
            return [call.func, *call.args[1:]]
        return [call.func, *call.args]

    def _add_assignment(self, node: Any) -> None:
        for target in flatten_sequences(get_targets(node) or filter(None, [getattr(node, "target", None)])):
            if type(target) is cst.Attribute:
                self.attribute_targets.add((get_dotted_name(target.value), target.attr.value))
                self.declares_attribute |= type(node) is cst.AnnAssign
        if value := getattr(node, "value", None):
            names = filter(None, map(get_dotted_name, flatten_sequences([value])))
            self.references.update(name + ALIAS_SUFFIX for name in names)
