"""Reduce a module to assignments and calls between variables, regardless of their order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.execution.flow_facts import (
    ANNOTATION_DUNDERS,
    DYNAMIC_ATTRIBUTE,
    FIELD_TYPE_ATTRIBUTE,
    ITEM_ATTRIBUTE,
    RETURN_SUFFIX,
    SIGNATURE_TYPE_ATTRIBUTES,
    Argument,
    Assignment,
    AttributeRead,
    Call,
    ClassFlow,
    FunctionFlow,
    MethodKind,
    ModuleFlow,
    Reference,
)
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.nodes import (
    get_body,
    get_children,
    get_clauses,
    get_dotted_name,
    get_parameters,
    get_string_value,
    walk_scope,
)
from annocov.scan.syntax.parser import parse_unpruned

_READ_ATTRIBUTES = ANNOTATION_DUNDERS | SIGNATURE_TYPE_ATTRIBUTES | {FIELD_TYPE_ATTRIBUTE}
_CONSTANT_NAMES = frozenset({"None", "True", "False"})
_DISPLAY_TYPES = (cst.List, cst.Tuple, cst.Set, cst.Dict)
_BRANCH_TYPES = (cst.If, cst.Try, cst.TryStar, cst.While, cst.For, cst.With, cst.Match)
_IMPLICIT_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
_METHOD_KINDS: dict[str, MethodKind] = {
    "staticmethod": "function",
    "classmethod": "classmethod",
    **dict.fromkeys(("property", "cached_property", "setter", "deleter"), "property"),
}


@dataclass
class _Scope:
    """A module, class or function. `function` is the innermost function, and `prefix` qualifies a bound name."""

    parent: _Scope | None = None
    prefix: str = ""
    function: str = ""
    is_class: bool = False
    is_conditional: bool = False
    has_returned: bool = False
    bound_names: set[str] = field(default_factory=set)
    outer_names: set[str] = field(default_factory=set)  # declared `global` or `nonlocal`

    def resolve_name(self, name: str) -> str:
        scope = self
        while scope.parent:
            if name in scope.bound_names and name not in scope.outer_names and (scope is self or not scope.is_class):
                return scope.prefix + name
            scope = scope.parent
        return name


def _get_annotation_dunder(node: cst.CSTNode) -> str | None:
    """Return the value of `node` if it is a string such as "__annotations__"."""
    is_candidate = type(node) is cst.SimpleString and "__annot" in node.value
    return value if is_candidate and (value := get_string_value(node)) in ANNOTATION_DUNDERS else None


def _find_auto_attribs(node: cst.ClassDef) -> bool | None:
    calls = [decorator.decorator for decorator in node.decorators if type(decorator.decorator) is cst.Call]
    arguments = (arg for call in calls for arg in call.args if arg.keyword and arg.keyword.value == "auto_attribs")
    values = {get_dotted_name(argument.value) for argument in arguments} & {"True", "False"}
    return "True" in values if values else None


class _FlowCollector:
    """Each visitor returns a new reference to the value of its node, or None for a constant or a statement."""

    def __init__(self) -> None:
        self._scope = _Scope()
        self._temporary_ids = count()
        self._unqualified: list[tuple[Reference, _Scope]] = []
        self._imported_variables: list[tuple[Reference, str]] = []
        self._functions: dict[str, FunctionFlow] = {}
        self._classes: dict[str, ClassFlow] = {}
        self._assignments: list[Assignment] = []
        self._declarations: list[Assignment] = []
        self._calls: list[Call] = []
        self._reads: list[AttributeRead] = []

    def collect(self, module: cst.Module) -> ModuleFlow:
        self._visit_all(module.body)
        for reference, scope in self._unqualified:
            reference.variable = scope.resolve_name(reference.variable)
        imported = {reference.variable: target for reference, target in self._imported_variables}
        return ModuleFlow(
            self._functions, self._classes, imported, self._assignments, self._declarations, self._calls, self._reads
        )

    def _visit(self, node: cst.CSTNode | None) -> Reference | None:
        if visitor := _VISITORS.get(type(node)):
            return visitor(self, node)
        if node:
            self._visit_all(get_children(node))
        return None

    def _visit_all(self, nodes: Sequence[cst.CSTNode]) -> None:
        """Visit `nodes` for their effects. Use a stack, since a chain of operators may exceed the recursion limit."""
        stack = list(reversed(nodes))
        while stack:
            node = stack.pop()
            if visitor := _VISITORS.get(type(node)):
                visitor(self, node)
            else:
                stack += reversed(get_children(node))

    def _build_reference(self, name: str) -> Reference:
        reference = Reference(name)
        if self._scope.parent:
            self._unqualified.append((reference, self._scope))
        return reference

    def _bind_name(self, name: str) -> Reference:
        self._scope.bound_names.add(name)
        return self._build_reference(name)

    def _create_temporary(self) -> str:
        return f"#{next(self._temporary_ids)}"

    def _merge_values(self, nodes: Iterable[cst.CSTNode | None]) -> Reference | None:
        sources = [source for node in nodes if (source := self._visit(node))]
        if len(sources) < 2:
            return sources[0] if sources else None
        variable = self._create_temporary()
        self._assignments += [Assignment(Reference(variable), source) for source in sources]
        return Reference(variable)

    def _add_attribute(self, owner: Reference | None, attribute: str) -> Reference | None:
        if owner:
            owner.attributes += (attribute,)
            if attribute in _READ_ATTRIBUTES:
                self._reads.append(AttributeRead(self._scope.function, owner, self._is_conditional))
        return owner

    @property
    def _is_conditional(self) -> bool:
        return self._scope.is_conditional or self._scope.has_returned

    def _assign_target(self, node: cst.CSTNode, source: Reference | None) -> None:
        target = None
        if type(node) is cst.Name:
            target = self._bind_name(node.value)
        elif type(node) is cst.Attribute:
            target = self._visit(node.value)
            if target and node.attr.value not in ANNOTATION_DUNDERS:
                target.attributes += (node.attr.value,)
        elif type(node) is cst.Tuple or type(node) is cst.List:
            for element in node.elements:
                self._assign_target(element.value, source)
        else:
            target = self._visit(node)
        if target and source:
            self._assignments.append(Assignment(target, source))

    def _record_declaration(self, target: Reference, annotation: cst.Annotation | None) -> None:
        if annotation and (source := self._visit(annotation.annotation)):
            self._declarations.append(Assignment(target, source))

    def visit_name(self, node: cst.Name) -> Reference | None:
        if node.value in ANNOTATION_DUNDERS:  # those of the enclosing module
            return self._add_attribute(Reference(self._create_temporary()), node.value)
        return None if node.value in _CONSTANT_NAMES else self._build_reference(node.value)

    def visit_attribute(self, node: cst.Attribute) -> Reference | None:
        return self._add_attribute(self._visit(node.value), node.attr.value)

    def visit_subscript(self, node: cst.Subscript) -> Reference | None:
        self._visit_all(node.slice)
        index = node.slice[0].slice
        dunder = _get_annotation_dunder(index.value) if type(index) is cst.Index else None
        return self._add_attribute(self._visit(node.value), dunder or ITEM_ATTRIBUTE)

    def visit_display(self, node: cst.List | cst.Tuple | cst.Set | cst.Dict) -> Reference | None:
        self._visit_all([element.key for element in node.elements if type(element) is cst.DictElement])
        return self._merge_values(element.value for element in node.elements)

    def visit_binary_operation(self, node: cst.BinaryOperation) -> Reference | None:
        operands: list[cst.CSTNode] = [node.right]
        while type(node.left) is cst.BinaryOperation:
            node = node.left
            operands.append(node.right)
        operands.append(node.left)
        if any(type(operand) in _DISPLAY_TYPES for operand in operands):
            return self._merge_values(operands)
        self._visit_all(operands)
        return None

    def visit_choice(self, node: cst.BooleanOperation | cst.IfExp) -> Reference | None:
        was_conditional, self._scope.is_conditional = self._scope.is_conditional, True
        if isinstance(node, cst.IfExp):
            self._visit(node.test)
        value = self._merge_values((node.body, node.orelse) if isinstance(node, cst.IfExp) else (node.left, node.right))
        self._scope.is_conditional = was_conditional
        return value

    def visit_comprehension(self, node: Any) -> Reference | None:
        """Visit a comprehension in a scope of its own, so that its variables do not hide those around it."""
        outer = self._scope
        self._scope = _Scope(outer, f"{outer.prefix}{self._create_temporary()}.<locals>.", outer.function)
        self._scope.is_conditional = True
        clause = node.for_in
        while clause:
            self._assign_target(clause.target, self._add_attribute(self._visit(clause.iter), ITEM_ATTRIBUTE))
            self._visit_all(clause.ifs)
            clause = clause.inner_for_in
        self._visit(getattr(node, "key", None))
        value = self._visit(node.elt if hasattr(node, "elt") else node.value)
        self._scope = outer
        return value

    def visit_call(self, node: cst.Call) -> Reference | None:
        function, args = node.func, node.args
        if type(function) is cst.Name and function.value == "getattr" and len(args) > 1:
            self._visit_all(args[1:])
            return self._add_attribute(self._visit(args[0].value), get_string_value(args[1].value) or DYNAMIC_ATTRIBUTE)
        if type(function) is cst.Attribute and args and (dunder := _get_annotation_dunder(args[0].value)):
            return self._add_attribute(self._visit(function.value), dunder)  # `namespace.get("__annotations__")`
        callee = self._visit(function) or Reference(self._create_temporary())
        arguments, keywords, positional_count, is_unpacked = [], [], 0, False
        for arg in args:
            keyword = arg.keyword.value if arg.keyword else ""
            is_unpacked = is_unpacked or bool(arg.star)
            if value := self._visit(arg.value):
                arguments.append(Argument(value, None if keyword or is_unpacked else positional_count, keyword))
            if keyword:
                keywords.append(keyword)
            else:
                positional_count += 1
        scope, result = self._scope.function, self._create_temporary()
        strings = () if scope else self._collect_strings(args)
        details = positional_count, tuple(keywords), self._is_conditional
        self._calls.append(Call(scope, result, callee, tuple(arguments), *details, strings=strings))
        return Reference(result)

    @staticmethod
    def _collect_strings(args: Sequence[cst.Arg]) -> tuple[str, ...]:
        literals = (node for arg in args for node in walk_scope(arg) if type(node) is cst.SimpleString)
        return tuple(node.raw_value for node in literals if node.raw_value.replace(".", "_").isidentifier())

    def visit_assignment(self, node: cst.Assign) -> None:
        value, first_target = node.value, node.targets[0].target
        if all(type(side) is cst.Attribute and side.attr.value in ANNOTATION_DUNDERS for side in (value, first_target)):
            assert isinstance(value, cst.Attribute)
            value = value.value  # copying the annotations is no read, and makes the target stand for the source
        source = self._visit(value)
        for target in node.targets:
            self._assign_target(target.target, source)

    def visit_single_assignment(self, node: cst.AnnAssign | cst.AugAssign | cst.NamedExpr) -> Reference | None:
        self._assign_target(node.target, self._visit(node.value))
        if type(node) is cst.AnnAssign and type(node.target) is cst.Name:
            self._record_declaration(self._build_reference(node.target.value), node.annotation)
        return self._visit(node.target) if type(node) is cst.NamedExpr else None

    def visit_return(self, node: cst.Return | cst.Yield) -> None:
        if source := self._visit(node.value):
            self._assignments.append(Assignment(Reference(self._scope.function + RETURN_SUFFIX), source))
        self._scope.has_returned = True

    def visit_operand(self, node: cst.Await | cst.From) -> Reference | None:
        return self._visit(node.expression if isinstance(node, cst.Await) else node.item)

    def visit_branches(self, node: cst.CSTNode) -> None:
        was_conditional, self._scope.is_conditional = self._scope.is_conditional, True
        if type(node) is cst.If:
            for clause in get_clauses(node):
                self._visit(getattr(clause, "test", None))
                self._visit_all(get_body(clause))
        elif type(node) is cst.For:
            self._assign_target(node.target, self._add_attribute(self._visit(node.iter), ITEM_ATTRIBUTE))
            self._visit_all([node.body, *filter(None, [node.orelse])])
        else:
            self._visit_all(get_children(node))
        self._scope.is_conditional = was_conditional

    def visit_with_item(self, node: cst.WithItem) -> None:
        source = self._visit(node.item)
        if node.asname:
            self._assign_target(node.asname.name, source)

    def visit_import(self, node: Any) -> None:
        for name, module, member, *_ in parse_import(node):
            separator = "." if member and module.strip(".") else ""
            self._imported_variables.append((self._bind_name(name), f"{module}{separator}{member}"))

    def visit_outer_declaration(self, node: cst.Global | cst.Nonlocal) -> None:
        self._scope.outer_names.update(item.name.value for item in node.names)

    def visit_constant(self, node: cst.CSTNode) -> None:
        """Skip a node that has no names."""

    def _apply_decorators(self, node: cst.FunctionDef | cst.ClassDef) -> None:
        """Pass the definition itself to each decorator, since an inner one may return it or copy its annotations."""
        scope = self._scope
        scope.bound_names.add(node.name.value)
        for decorator in node.decorators:
            callee = self._visit(decorator.decorator) or Reference(self._create_temporary())
            result, arguments = self._create_temporary(), (Argument(Reference(scope.prefix + node.name.value), 0),)
            self._calls.append(Call(scope.function, result, callee, arguments, 1, (), self._is_conditional, True))

    def _enter_function(self, node: cst.FunctionDef | cst.Lambda, name: str, kind: MethodKind) -> None:
        parameters, prefix = node.params, f"{name}.<locals>."
        for parameter in get_parameters(node):
            variable = Reference(prefix + parameter.name.value)
            self._record_declaration(variable, parameter.annotation)
            if default := self._visit(parameter.default):
                self._assignments.append(Assignment(variable, default))
        positional = tuple(parameter.name.value for parameter in (*parameters.posonly_params, *parameters.params))
        keyword_only = tuple(parameter.name.value for parameter in parameters.kwonly_params)
        stars = (parameters.star_arg, parameters.star_kwarg)
        variadic = tuple(parameter.name.value for parameter in stars if type(parameter) is cst.Param)
        self._functions[name] = FunctionFlow(kind, positional, keyword_only, variadic)
        self._scope = _Scope(self._scope, prefix, name, bound_names={*positional, *keyword_only, *variadic})

    def _get_method_kind(self, node: cst.FunctionDef) -> MethodKind:
        if not self._scope.is_class:
            return "function"
        names = (get_last_name(get_dotted_name(decorator.decorator) or "") for decorator in node.decorators)
        default: MethodKind = "classmethod" if node.name.value in _IMPLICIT_CLASS_METHODS else "method"
        return next((_METHOD_KINDS[name] for name in names if name in _METHOD_KINDS), default)

    def visit_function(self, node: cst.FunctionDef) -> None:
        outer, name = self._scope, self._scope.prefix + node.name.value
        self._apply_decorators(node)
        self._record_declaration(Reference(name + RETURN_SUFFIX), node.returns)
        self._enter_function(node, name, self._get_method_kind(node))
        self._visit_all(get_body(node))
        self._scope = outer

    def visit_lambda(self, node: cst.Lambda) -> Reference:
        outer, name = self._scope, f"{self._scope.prefix}<lambda{self._create_temporary()}>"
        self._enter_function(node, name, "function")
        if source := self._visit(node.body):
            self._assignments.append(Assignment(Reference(name + RETURN_SUFFIX), source))
        self._scope = outer
        return Reference(name)

    def visit_class(self, node: cst.ClassDef) -> None:
        outer, name = self._scope, self._scope.prefix + node.name.value
        self._apply_decorators(node)
        bases = tuple(base for arg in node.bases if (base := self._visit(arg.value)))
        keywords = {arg.keyword.value: self._visit(arg.value) for arg in node.keywords if arg.keyword}
        self._classes[name] = ClassFlow(bases, keywords.get("metaclass"), _find_auto_attribs(node))
        self._scope = _Scope(outer, f"{name}.", outer.function, is_class=True, is_conditional=self._is_conditional)
        self._visit_all(get_body(node))
        self._scope = outer


_VISITOR_TABLE: tuple[tuple[Iterable[type], Callable[[_FlowCollector, Any], Reference | None]], ...] = (
    ([cst.Name], _FlowCollector.visit_name),
    ([cst.Attribute], _FlowCollector.visit_attribute),
    ([cst.Subscript], _FlowCollector.visit_subscript),
    (_DISPLAY_TYPES, _FlowCollector.visit_display),
    ([cst.BinaryOperation], _FlowCollector.visit_binary_operation),
    ([cst.BooleanOperation, cst.IfExp], _FlowCollector.visit_choice),
    ([cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp], _FlowCollector.visit_comprehension),
    ([cst.Call], _FlowCollector.visit_call),
    ([cst.Assign], _FlowCollector.visit_assignment),
    ([cst.AnnAssign, cst.AugAssign, cst.NamedExpr], _FlowCollector.visit_single_assignment),
    ([cst.Return, cst.Yield], _FlowCollector.visit_return),
    ([cst.Await, cst.From], _FlowCollector.visit_operand),
    (_BRANCH_TYPES, _FlowCollector.visit_branches),
    ([cst.WithItem], _FlowCollector.visit_with_item),
    (IMPORT_NODE_TYPES, _FlowCollector.visit_import),
    ([cst.Global, cst.Nonlocal], _FlowCollector.visit_outer_declaration),
    ([cst.SimpleString, cst.Integer, cst.Float], _FlowCollector.visit_constant),
    ([cst.FunctionDef], _FlowCollector.visit_function),
    ([cst.Lambda], _FlowCollector.visit_lambda),
    ([cst.ClassDef], _FlowCollector.visit_class),
)
_VISITORS = {node_type: visitor for node_types, visitor in _VISITOR_TABLE for node_type in node_types}


def collect_flow(text: str) -> ModuleFlow:
    return _FlowCollector().collect(parse_unpruned(text).module)
