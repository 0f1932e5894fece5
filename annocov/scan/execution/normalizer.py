"""Normalize code to tokens that represent its behavior, without layout, annotations, docstrings or casts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.execution.facts import RuntimeAnnotation
from annocov.scan.facts import TypeExpression
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.conditions import TYPE_CHECKING_FLAGS, infer_condition_value
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, ParsedImport, parse_import
from annocov.scan.syntax.literals import flatten_string, is_docstring_setter, is_documentation, render_debug_prefix
from annocov.scan.syntax.nodes import (
    NODE_TYPES,
    get_body,
    get_dotted_name,
    get_parameters,
    get_semantic_fields,
    get_string_value,
    get_targets,
    get_type_parameter_names,
    render_node,
    walk_scope,
)
from annocov.scan.syntax.parser import ParsedModule
from annocov.scan.syntax.type_comments import TYPE_COMMENT_PATTERN
from annocov.scan.syntax.type_expressions import convert_expression

_TYPING_DECORATORS = ("final", "override", "no_type_check", "type_check_only")
_BUILTIN_ALIASES = ("Dict", "List", "Set", "FrozenSet", "Tuple")
_TYPING_MODULES = ("typing", "typing_extensions")
_IDENTIFIER_PATTERN = re.compile(r"[^\W\d]\w*")

PendingTokens = Sequence[object]  # tokens, and nodes that are not yet normalized


class _NormalizedTokens(list[object]):
    """Fully normalized tokens, which enclosing blocks copy unchanged."""


class _LocalImportToken(NamedTuple):
    """A token for a local import. It is dropped if its function uses the name only in types."""

    name: str
    origin: str


@dataclass
class NormalizerScope:
    """The function or class whose body is being normalized."""

    owner: str = ""
    prefix: str = ""
    is_class: bool = False
    in_function: bool = False
    parameters: frozenset[str] = frozenset()  # including those of enclosing functions
    imports: dict[str, str] = field(default_factory=dict)  # likewise
    declared_names: set[str] = field(default_factory=set)  # by `x: int` with no value


@dataclass
class NameDependencies:
    """The names that a piece of code uses and defines."""

    used: set[str] = field(default_factory=set)
    evaluated: set[str] = field(default_factory=set)  # only for typing, but evaluated immediately
    evaluated_later: set[str] = field(default_factory=set)  # the same, when a function is called
    defined: set[str] = field(default_factory=set)  # by a def, class or import within it


def strip_subscript(node: cst.BaseExpression) -> cst.BaseExpression:
    return node.value if type(node) is cst.Subscript else node


def get_callee_name(node: cst.CSTNode | None) -> str:
    """Return `f` for `f`, `f(a)` and `f(a)(b)`."""
    while type(node) is cst.Call:
        node = node.func
    return (node and get_dotted_name(node)) or ""


def is_typing_import(imported: ParsedImport) -> bool:
    return imported.module in (*_TYPING_MODULES, "collections.abc") or imported.fullname in (
        "collections.abc",
        "__future__.annotations",
    )


def _collect_assigned_names(function: cst.FunctionDef) -> set[str]:
    """Return the parameters of `function`, and the locals that it binds other than by a bare annotation."""
    nodes = (node for node in walk_scope(function.body) if type(node) is not cst.AnnAssign or node.value)
    return {parameter.name.value for parameter in get_parameters(function)}.union(*map(get_bound_names, nodes))


def _returns_none(node: cst.Return) -> bool:
    return node.value is None or get_dotted_name(node.value) == "None"


def _iter_redundant_returns(function: cst.FunctionDef) -> Iterator[cst.Return]:
    """Yield each `return` or `return None` after which `function` would end anyway."""
    stack: list[Any] = [function.body]
    while stack:
        match node := stack.pop():
            case cst.Return() if _returns_none(node):
                yield node
            case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
                stack += node.body[-1:]
            case cst.Else() | cst.ExceptHandler() | cst.MatchCase() | cst.With():
                stack.append(node.body)
            case cst.If():
                stack += node.body, node.orelse
            case cst.For() | cst.While():
                stack.append(node.orelse)
            case cst.Try():
                stack += *node.handlers, node.orelse or node.body
            case cst.Match():
                stack += node.cases


class CodeNormalizer:
    """A converter from nodes to tokens that also collects the module's names and annotations."""

    def __init__(self, parsed: ParsedModule) -> None:
        self.parsed = parsed
        self.scope = NormalizerScope()
        self.names = NameDependencies()
        self.imports_by_name: dict[str, ParsedImport] = {}
        self.typing_names = set(_IDENTIFIER_PATTERN.findall(" ".join(TYPE_COMMENT_PATTERN.findall(parsed.lines.text))))
        self.annotations: dict[str, list[RuntimeAnnotation]] = defaultdict(list)
        self.unimplemented_overloads: dict[str, cst.FunctionDef] = {}  # with no implementation so far
        self.eager_type_names: set[str] = set()  # in types that every Python version evaluates, unlike annotations
        self._redundant_returns: set[cst.CSTNode] = set()
        self._flags = set(TYPE_CHECKING_FLAGS)
        self._is_postponed = False
        self._in_docstring_call = False
        self._visitors: dict[type, Callable[[Any], PendingTokens]] = {
            cst.Attribute: self._visit_attribute,
            cst.Call: self._visit_call,
            cst.Subscript: self._visit_subscript,
            cst.Return: self._visit_return,
            cst.Else: self._visit_else,
            cst.Assign: self._visit_assignment,
            cst.AnnAssign: self._visit_declaration,
            cst.FunctionDef: self._visit_function,
            cst.ClassDef: self._visit_class,
            cst.Arg: lambda node: [node.star, node.keyword and node.keyword.value, node.value],
            cst.Param: lambda node: [node.name.value, node.default],
        }
        for node_types, visitor in (
            (IMPORT_NODE_TYPES, self._visit_import),
            ((cst.IndentedBlock, cst.SimpleStatementSuite), self._visit_block),
            ((cst.Integer, cst.Float, cst.Imaginary), self._visit_number),
            ((cst.SimpleString, cst.ConcatenatedString, cst.FormattedString, cst.TemplatedString), self._visit_string),
            ((cst.FormattedStringExpression, cst.TemplatedStringExpression), self._visit_replacement_field),
        ):
            self._visitors |= dict.fromkeys(node_types, visitor)

    def close(self) -> None:
        """Break the reference cycle through `_visitors`, which would keep the syntax tree in memory."""
        self._visitors.clear()

    def normalize_nodes(self, *parts: object) -> list[object]:
        """Return the tokens of `parts`. Use a stack, since `elif` or `+` chains may exceed the recursion limit."""
        tokens = _NormalizedTokens()
        stack: list[Any] = list(reversed(parts))
        while stack:
            part = stack.pop()
            part_type = type(part)
            if part_type is str or part is None:
                tokens.append(part)
            elif part_type is cst.Name:
                self.names.used.add(part.value)
                tokens.append(part.value)
            elif visitor := self._visitors.get(part_type):
                stack += reversed(visitor(part))
            elif part_type is tuple or part_type is list:
                stack += ["]", *reversed(part), "["]
            elif part_type in NODE_TYPES:
                stack += reversed(self._visit_fields(part))
            elif part_type is _NormalizedTokens:
                tokens += part
            else:
                tokens.append(None if part_type is cst.MaybeSentinel else part)
        return tokens

    def get_position(self, statement: cst.CSTNode) -> tuple[int, int]:
        return self.parsed.lines.get_position(self.parsed.spans[statement].start)

    def resolve_typing_name(self, node: cst.CSTNode) -> str | None:
        """Return the `typing` member that `node` refers to, such as `cast` for `t.cast`, or None."""
        root, _, attribute = (get_dotted_name(node) or "").partition(".")
        imported = self.imports_by_name.get(root)
        if imported is None or imported.module not in _TYPING_MODULES:
            return None
        return imported.member or attribute

    def record_imports(self, node: Any) -> list[ParsedImport]:
        imports = parse_import(node)
        for imported in imports:
            self.imports_by_name[imported.name] = imported
            self._is_postponed |= imported.fullname == "__future__.annotations"
            if imported.member == "TYPE_CHECKING":
                self._flags.add(imported.name)
        return imports

    def record_type(self, node: cst.CSTNode, is_evaluated: bool, is_annotation: bool = False) -> TypeExpression:
        expression = convert_expression(node)
        self.typing_names.update(_IDENTIFIER_PATTERN.findall(expression.text))
        if is_evaluated:
            outer, self.names = self.names, NameDependencies()
            self.normalize_nodes(node)
            used_names, self.names = self.names.used, outer
            (outer.evaluated_later if self.scope.in_function else outer.evaluated).update(used_names)
            if not is_annotation:
                self.eager_type_names |= used_names
        return expression

    def _record_annotation(
        self, owner: str, name: str, statement: cst.CSTNode, expression: TypeExpression | None, callee: str = ""
    ) -> None:
        imports = self.scope.imports
        names = sorted(imports.keys() & expression.collect_root_names()) if expression and imports else []
        is_postponed = self._is_postponed and bool(name)
        local_imports = tuple(imports[key] for key in names)
        self.annotations[owner].append(
            RuntimeAnnotation(name, *self.get_position(statement), expression, is_postponed, callee, local_imports)
        )

    def iter_runtime_statements(self, body: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
        """Yield the statements of `body` that have an effect at run time."""
        for node in body:
            if type(node) is cst.SimpleStatementLine:
                yield from self.iter_runtime_statements(node.body)
            elif type(node) is cst.If and (test_value := infer_condition_value(node.test, self._flags)) is not None:
                yield from self.iter_runtime_statements(self._select_runtime_branch(node, test_value))
            elif type(node) is cst.FunctionDef and self._is_overload(node):
                self._record_signature(node)
                self.unimplemented_overloads.setdefault(self.scope.prefix + node.name.value, node)
            elif not (type(node) is cst.Pass or node in self._redundant_returns or is_documentation(node)):
                yield node

    def _is_overload(self, node: cst.FunctionDef) -> bool:
        return any(self.resolve_typing_name(decorator.decorator) == "overload" for decorator in node.decorators)

    def _select_runtime_branch(self, node: cst.If, test_value: bool) -> Sequence[cst.CSTNode]:
        else_body: Sequence[cst.CSTNode] = ()
        if node.orelse:
            else_body = [node.orelse] if type(node.orelse) is cst.If else get_body(node.orelse)
        for unreachable in get_body(node) if test_value else else_body:
            self.typing_names.update(_IDENTIFIER_PATTERN.findall(render_node(unreachable)))
        return else_body if test_value else get_body(node)

    def _visit_fields(self, node: cst.CSTNode) -> PendingTokens:
        return [type(node).__name__, *[getattr(node, name) for name in get_semantic_fields(type(node))]]

    def _visit_block(self, node: cst.BaseSuite) -> PendingTokens:
        return ["{", *map(self.normalize_nodes, self.iter_runtime_statements(node.body)), "}"]

    def _visit_number(self, node: cst.Integer | cst.Float | cst.Imaginary) -> PendingTokens:
        value = node.evaluated_value
        return ["number", hex(value) if isinstance(value, int) else value]

    def _visit_attribute(self, node: cst.Attribute) -> PendingTokens:
        return [".", node.value, node.attr.value]

    def _visit_subscript(self, node: cst.Subscript) -> PendingTokens:
        is_tuple = len(node.slice) == 1 and type(node.slice[0].comma) is cst.Comma  # `x[1,]` is not `x[1]`
        return ["Subscript", node.value, node.slice, is_tuple]

    def _visit_string(self, node: cst.BaseString) -> PendingTokens:
        parts = flatten_string(node)
        if self._in_docstring_call and any(type(part) is str and ">>>" in part for part in parts):
            return ["documentation"]
        first = node.left if type(node) is cst.ConcatenatedString else node
        return ["template" if type(first) is cst.TemplatedString else "string", len(parts), *parts]

    def _visit_replacement_field(self, node: cst.FormattedStringExpression) -> PendingTokens:
        return [render_debug_prefix(node), *self._visit_fields(node)]

    def _visit_call(self, node: cst.Call) -> PendingTokens:
        if len(node.args) == 2 and self.resolve_typing_name(node.func) == "cast":
            type_arg, value_arg = node.args
            if type_arg.keyword and type_arg.keyword.value == "val":
                type_arg, value_arg = value_arg, type_arg
            self.record_type(node.func, is_evaluated=True)
            self.record_type(type_arg.value, is_evaluated=True)
            return [value_arg.value]
        callee = get_callee_name(node)
        if self._in_docstring_call or not is_docstring_setter(callee):
            return ["Call", node.func, node.args]
        self._in_docstring_call = True
        tokens = self.normalize_nodes("Call", node.func, node.args)
        self._in_docstring_call = False
        return tokens

    def _visit_return(self, node: cst.Return) -> PendingTokens:
        return ["Return", None if _returns_none(node) else node.value]

    def _visit_else(self, node: cst.Else) -> PendingTokens:
        body = self.normalize_nodes(node.body)
        return [None] if body == ["{", "}"] else ["Else", body]

    def _visit_import(self, node: cst.CSTNode) -> PendingTokens:
        imports = self.record_imports(node)
        self.names.defined.update(alias.name for alias in imports)
        if self.scope.in_function:
            self.scope.imports |= {alias.name: alias.fullname for alias in imports}
        return [_LocalImportToken(alias.name, f"{type(node).__name__} {alias.fullname}") for alias in imports]

    def _visit_assignment(self, node: cst.Assign) -> PendingTokens:
        targets = get_targets(node)
        name = get_dotted_name(targets[0]) or ""
        self.unimplemented_overloads.pop(self.scope.prefix + name, None)
        if self.scope.is_class and name and type(node.value) is cst.Call:
            self._record_annotation(self.scope.owner, name, node, None, get_callee_name(node.value))
        if name.endswith(".__annotations__") and (get_dotted_name(node.value) or "").endswith(".__annotations__"):
            self.names.used.update(get_root_name(side) for side in (name, render_node(node.value)))
            return ["copied annotations", name, get_dotted_name(node.value)]  # copying is not introspection
        return ["Assign", targets, node.value]

    def _visit_declaration(self, node: cst.AnnAssign) -> PendingTokens:
        scope, name = self.scope, get_dotted_name(node.target) or ""
        is_local = scope.in_function and not scope.is_class
        expression = self.record_type(
            node.annotation.annotation, not (self._is_postponed or is_local), is_annotation=True
        )
        if scope.is_class and name.isidentifier():
            self._record_annotation(scope.owner, name, node, expression, get_callee_name(node.value))
        if node.value:
            return ["Assign", [node.target], node.value]
        scope.declared_names.add(name)
        return []

    def _visit_decorators(self, node: cst.FunctionDef | cst.ClassDef) -> list[cst.BaseExpression]:
        decorators = []
        for decorator in node.decorators:
            if self.resolve_typing_name(decorator.decorator) in _TYPING_DECORATORS:
                self.record_type(decorator.decorator, is_evaluated=True)
            else:
                decorators.append(decorator.decorator)
        return decorators

    def _record_signature(self, node: cst.FunctionDef) -> dict[str, TypeExpression]:
        slots = {param.name.value: param.annotation for param in get_parameters(node)} | {"return": node.returns}
        is_evaluated = not (self._is_postponed or node.type_parameters)
        self._record_type_parameters(node)
        return {
            name: self.record_type(slot.annotation, is_evaluated, is_annotation=True)
            for name, slot in slots.items()
            if slot
        }

    def _record_type_parameters(self, node: cst.FunctionDef | cst.ClassDef) -> None:
        if node.type_parameters:
            self.typing_names.update(_IDENTIFIER_PATTERN.findall(render_node(node.type_parameters)))

    def _visit_function(self, node: cst.FunctionDef) -> PendingTokens:
        outer, names = self.scope, self.names
        owner = outer.prefix + node.name.value
        self.unimplemented_overloads.pop(owner, None)
        for slot, expression in self._record_signature(node).items():
            self._record_annotation(owner, slot, node, expression)
        header = self.normalize_nodes(
            "def", node.name.value, self._visit_decorators(node), node.asynchronous, node.params
        )
        parameters = outer.parameters | {param.name.value for param in get_parameters(node)}
        self.scope = NormalizerScope(
            owner, f"{owner}.<locals>.", in_function=True, parameters=parameters, imports=dict(outer.imports)
        )
        self.names = inner = NameDependencies()
        self._redundant_returns.update(_iter_redundant_returns(node))
        body = self.normalize_nodes(node.body)
        if _LocalImportToken in map(type, body):
            body = _NormalizedTokens(token for token in body if not self._is_import_for_typing(token))
        # `x: int` makes `x` a local, which shadows a global of that name.
        shadowed = (self.scope.declared_names & inner.used) - inner.defined
        if shadowed:
            shadowed -= _collect_assigned_names(node)
        self.scope, self.names = outer, names
        names.used |= inner.used
        names.defined.add(node.name.value)
        local_names = {*inner.used, *inner.defined, *parameters, *get_type_parameter_names(node)}
        names.evaluated_later |= inner.evaluated_later - local_names
        return [header, body, sorted(shadowed)]

    def _is_import_for_typing(self, token: object) -> bool:
        if type(token) is not _LocalImportToken or token.name in self.names.used:
            return False
        return token.name in self.typing_names or is_typing_import(self.imports_by_name[token.name])

    def enter_class(self, node: cst.ClassDef) -> list[object]:
        """Enter the scope of `node` and return its header's tokens. The caller reads the body and restores `scope`."""
        outer, owner = self.scope, self.scope.prefix + node.name.value
        bases = []
        for base in node.bases:
            origin = strip_subscript(base.value)
            if origin is not base.value:
                self._record_annotation(owner, "", node, self.record_type(base.value, is_evaluated=True))
            member = self.resolve_typing_name(origin)
            if member in _BUILTIN_ALIASES:
                self.record_type(origin, is_evaluated=True)
                origin = cst.Name(member.lower())
            if member != "Generic" and get_dotted_name(origin) != "object":
                bases.append([base.star, origin])
        self._record_type_parameters(node)
        header = self.normalize_nodes("class", node.name.value, self._visit_decorators(node), bases, node.keywords)
        self.scope = NormalizerScope(owner, f"{owner}.", True, outer.in_function, outer.parameters, outer.imports)
        return header

    def _visit_class(self, node: cst.ClassDef) -> PendingTokens:
        outer = self.scope
        tokens = self.enter_class(node) + self.normalize_nodes(node.body)
        self.scope = outer
        self.names.defined.update((node.name.value, *get_type_parameter_names(node)))
        return tokens

    def record_exports(self, node: cst.CSTNode) -> None:
        """Mark the names that `node` lists in `__all__` as used."""
        self.names.used.update(filter(None, map(get_string_value, walk_scope(node))))
