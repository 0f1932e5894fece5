"""Walk the statements of a parsed file, pruned or unpruned, and collect its facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.facts import (
    LAZY_IMPORT_PREFIX,
    MAX_VALUE_LENGTH,
    AliasFacts,
    AssignedValue,
    AttributeFacts,
    Binding,
    BindingKind,
    ClassFacts,
    ClassHeader,
    DocstringSpan,
    DunderAllOperation,
    FunctionFacts,
    GuardKind,
    IndirectExport,
    LocatedExpression,
    Signature,
    TypeExpression,
    VariableFacts,
)
from annocov.scan.symbols import docstrings
from annocov.scan.symbols.dunder_all import is_dunder_all_unpacking, parse_dunder_all_operation
from annocov.scan.symbols.function_scope import FunctionScope, find_binding_nodes
from annocov.scan.symbols.indirect_docstrings import IndirectDocstringCollector
from annocov.scan.symbols.indirect_exports import (
    get_exported_names,
    is_export_decorator,
    iter_assignment_exports,
    iter_call_exports,
)
from annocov.scan.symbols.lazy_loader import parse_lazy_loader_call
from annocov.scan.symbols.signatures import get_decorator_names, read_bases, read_class_header, read_signature
from annocov.scan.syntax.assigned_values import iter_assignments
from annocov.scan.syntax.conditions import TYPE_CHECKING_FLAGS, classify_guards, infer_condition_value, is_main_guard
from annocov.scan.syntax.cursor import SourceCursor
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, LAZY_IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.nodes import get_body, get_clauses, get_dotted_name, get_suite, get_targets, iter_target_names
from annocov.scan.syntax.parser import ParsedModule
from annocov.scan.syntax.statements import StatementSpan
from annocov.scan.syntax.type_comments import has_type_comments, parse_type_comment
from annocov.scan.syntax.type_expressions import TYPE_FACTORIES, convert_expression

_SINGLE_VALUE_TYPES = (cst.Assign, cst.AnnAssign, cst.TypeAlias)
_ASSIGNMENT_TYPES = (cst.Assign, cst.AnnAssign, cst.AugAssign, cst.TypeAlias)
_EXPRESSION_BINDER_TYPES = (cst.NamedExpr, cst.MatchAs, cst.MatchStar, cst.MatchMapping)
_NON_VARIABLE_FACTORIES = (
    *TYPE_FACTORIES,
    "property",
    "cached_property",
    "classmethod",
    "staticmethod",
    "partialmethod",
)
_TYPE_ALIAS = TypeExpression("name", "TypeAlias", is_quoted=True)


@dataclass(slots=True)
class _CollectorScope:
    """A module, class or function scope. `self_class` is the class that `self_name` refers to."""

    kind: Literal["module", "class", "def"]
    name: str = ""
    prefix: str = ""
    line: int = 0
    attributes: list[AttributeFacts] = field(default_factory=list)
    self_name: str | None = None
    self_class: _CollectorScope | None = None
    function: FunctionScope | None = None  # this function, or the innermost one around this class

    def resolve_value(self, value: AssignedValue) -> AssignedValue:
        return self.function.resolve_value(value) if self.function else value


class _BlockContext(NamedTuple):
    """The scope and conditions shared by all statements of a block."""

    scope: _CollectorScope
    is_conditional: bool = False
    is_runtime_only: bool = False
    in_main_guard: bool = False
    guard: GuardKind = "none"

    @property
    def effective_guard(self) -> GuardKind:
        """`guard`, except that the `__main__` guard extends to the version checks inside it."""
        return "main" if self.in_main_guard else self.guard

    def enter_scope(self, scope: _CollectorScope) -> _BlockContext:
        return _BlockContext(scope, is_runtime_only=self.is_runtime_only, guard=self.guard)


class _DocstringOwner(NamedTuple):
    """The symbol that a string in the next statement would document."""

    symbol: str
    def_line: int | None = None


class SymbolCollector:
    def __init__(self, parsed: ParsedModule) -> None:
        self.parsed = parsed
        self.text = parsed.lines.text
        self.module_scope = _CollectorScope("module")
        self.functions: list[FunctionFacts] = []
        self.signatures: dict[int, Signature] = {}
        self.classes: list[ClassFacts] = []
        self.bases: dict[int, tuple[LocatedExpression, ...]] = {}
        self.bindings: list[Binding] = []
        self.dunder_all_operations: list[DunderAllOperation] = []
        self.decorated_exports: list[str] = []
        self.indirect_exports: list[IndirectExport] = []
        self.variables: list[VariableFacts] = []
        self.aliases: list[AliasFacts] = []
        self.class_headers: dict[int, ClassHeader] = {}
        self.guards: dict[int, GuardKind] = {}
        self.docstrings: list[DocstringSpan] = []
        self.imported_fullnames: set[str] = set()
        self.runtime_only_names: set[str] = set()
        self._has_type_comments = has_type_comments(self.text)
        self._indirect_docs = IndirectDocstringCollector(self.text)
        self._checking_flags = set(TYPE_CHECKING_FLAGS)
        self._values: dict[str, cst.BaseExpression] = {}  # variables that `__all__` may be built from
        self._doc_owner: _DocstringOwner | None = _DocstringOwner("")

    def collect_facts(self) -> None:
        self._walk_statements(self.parsed.module.body, _BlockContext(self.module_scope))
        self.docstrings = self._indirect_docs.merge_docstrings(self.docstrings)

    def _walk_statements(self, body: Sequence[cst.CSTNode], block: _BlockContext) -> None:
        for node in body:
            if type(node) is cst.SimpleStatementLine:
                self._walk_line(node, block)
                continue
            if type(node) is cst.FunctionDef:
                self._add_function(node, block)
            elif type(node) is cst.ClassDef:
                self._add_class(node, block)
            else:
                self._walk_clauses(node, block)
            self._doc_owner = None

    def _walk_block(self, clause: cst.CSTNode, block: _BlockContext, owner: _DocstringOwner | None = None) -> None:
        self._doc_owner = owner
        suite = get_suite(clause)
        if type(suite) is cst.SimpleStatementSuite:
            self._walk_line(suite, block)
        else:
            self._walk_statements(get_body(clause), block)

    def _walk_line(self, line: cst.SimpleStatementLine | cst.SimpleStatementSuite, block: _BlockContext) -> None:
        for node in line.body:
            owner, self._doc_owner = self._doc_owner, None
            if type(node) is not cst.Pass:  # the `pass` of a pruned body has the span of its header
                self._add_expression_targets(node, block)
            if type(node) in IMPORT_NODE_TYPES:
                self._add_imports(node, block)
            elif type(node) is cst.Global:
                self._add_globals(node, block)
            elif (owner and type(node) is cst.Expr and self._add_docstring(node, owner)) or self._add_exports(
                node, block
            ):
                continue
            elif type(node) in _ASSIGNMENT_TYPES:
                has_type_comment = (
                    self._has_type_comments
                    and node is line.body[-1]
                    and parse_type_comment(line.trailing_whitespace) is not None
                )
                self._add_targets(node, block, has_type_comment)
            elif type(node) is cst.Expr and block.scope.kind == "module":
                self._add_call(node, block)

    def _walk_clauses(self, node: cst.CSTNode, outer: _BlockContext) -> None:
        is_decided = False  # a type checker takes an earlier branch, so it skips the rest
        clauses = get_clauses(node)
        guards = classify_guards(clauses, self.parsed.spans, self._checking_flags, outer.guard)
        for index, clause in enumerate(clauses):
            is_runtime_only, in_main_guard = outer.is_runtime_only or is_decided, outer.in_main_guard
            if type(clause) is cst.If and not is_decided:
                test_value = infer_condition_value(clause.test, self._checking_flags)
                is_decided = test_value is True
                is_runtime_only |= test_value is False
                in_main_guard |= is_main_guard(clause.test)
            block = _BlockContext(outer.scope, True, is_runtime_only, in_main_guard, guards[index])
            if type(clause) in (cst.For, cst.With) and outer.scope.kind != "class":
                self._add_targets(clause, block, self._has_type_comments and _has_header_comment(clause))
            self._add_expression_targets(clause, block)
            self._walk_block(clause, block)

    def _bind(self, block: _BlockContext, name: str, line: int, kind: BindingKind, **details: Any) -> None:
        if not (block.is_runtime_only or block.in_main_guard):
            self.bindings.append(
                Binding(block.scope.prefix + name, line, kind, block.is_conditional, guard=block.guard, **details)
            )
        elif block.scope.kind == "module":
            self.runtime_only_names.add(name)

    def _record_guard(self, offset: int, block: _BlockContext) -> None:
        if block.guard != "none":
            self.guards[offset] = block.guard

    def _record_decorated_export(self, name: str, decorators: tuple[str, ...], block: _BlockContext) -> None:
        if block.scope.kind == "module" and any(map(is_export_decorator, decorators)):
            self.decorated_exports.append(name)

    def _add_function(self, node: cst.FunctionDef, block: _BlockContext) -> None:
        outer, span, decorators = block.scope, self.parsed.spans[node], get_decorator_names(node)
        cursor = SourceCursor(self.text, span.start)
        signature = read_signature(node, decorators, cursor, outer.kind == "class", self._has_type_comments)
        name, line = outer.prefix + node.name.value, self.parsed.get_line_number(node)
        definition = FunctionFacts(
            name=name,
            line=line,
            last_line=self.parsed.lines.get_position(span.end)[0],
            offset=span.start,
            slots=tuple([slot.name for slot in signature.slots]),
            annotations=tuple(
                [slot.annotation.expression.text if slot.annotation else None for slot in signature.slots]
            ),
            decorators=decorators,
            self_name=signature.self_parameter.name if signature.self_parameter else None,
            is_runtime_only=block.is_runtime_only,
        )
        self.functions.append(definition)
        self._indirect_docs.add_decorators(node, span, name)
        self.signatures[span.start] = signature
        self._record_guard(span.start, block)
        self._record_decorated_export(name, decorators, block)
        scope = _CollectorScope("def", name, f"{name}.<locals>.", line)
        scope.function = FunctionScope(definition, span, outer.function)
        if outer.kind == "class":
            scope.self_name, scope.self_class = definition.self_name, outer
        elif outer.kind == "module":
            self._bind(block, node.name.value, line, "def")
        elif outer.self_name not in definition.slots:
            scope.self_name, scope.self_class = outer.self_name, outer.self_class
        self._walk_block(node, block.enter_scope(scope), _DocstringOwner(name, line))

    def _add_class(self, node: cst.ClassDef, block: _BlockContext) -> None:
        name, line = block.scope.prefix + node.name.value, self.parsed.get_line_number(node)
        offset, index = self.parsed.spans[node].start, len(self.classes)
        scope = _CollectorScope("class", name, f"{name}.", line, function=block.scope.function)
        self._bind(block, node.name.value, line, "class")
        self._indirect_docs.add_decorators(node, self.parsed.spans[node], name)
        self._walk_block(node, block.enter_scope(scope), _DocstringOwner(name))
        if block.is_runtime_only:
            return
        self.bases[offset] = read_bases(node, SourceCursor(self.text, offset))
        self._record_guard(offset, block)
        if node.keywords or node.type_parameters:
            self.class_headers[offset] = read_class_header(node)
        parameters = node.type_parameters.params if node.type_parameters else ()
        definition = ClassFacts(
            name=name,
            line=line,
            attributes=tuple(scope.attributes),
            offset=offset,
            bases=tuple(base.expression.text for base in self.bases[offset]),
            decorators=get_decorator_names(node),
            needs_type_arguments=any(parameter.default is None for parameter in parameters),
        )
        self._record_decorated_export(name, definition.decorators, block)
        self.classes.insert(index, definition)  # before its nested classes

    def _add_imports(self, node: Any, block: _BlockContext) -> None:
        line = self.parsed.get_line_number(node)
        for imported in parse_import(node):
            if not imported.module.startswith("."):
                self.imported_fullnames.add(imported.fullname)
            if imported.member == "TYPE_CHECKING":
                self._checking_flags.add(imported.name)
            if imported.name == "__all__" and block.scope.kind == "module":
                self.dunder_all_operations.append(
                    DunderAllOperation(line, "add" if block.is_conditional else "set", (), ("<imported>",), True)
                )
            self._bind(
                block,
                "<imported>" if imported.name == "__all__" else imported.name,
                line,
                "import",
                target=imported.module,
                member=imported.member,
                is_reexported=imported.is_reexported,
                fullname="" if imported.member else imported.fullname,
                is_lazy=isinstance(node, LAZY_IMPORT_NODE_TYPES),
            )

    def _add_docstring(self, node: cst.Expr, owner: _DocstringOwner) -> bool:
        span = self.parsed.spans[node]
        if literals := docstrings.locate_docstring_literals(node, span, self.text):
            self.docstrings.append(DocstringSpan(owner.symbol, span.start, span.end, owner.def_line, literals))
        return bool(literals)

    def _add_exports(self, node: cst.BaseSmallStatement, block: _BlockContext) -> bool:
        """Record attached docstrings, `del` and `__all__` changes. Return whether `node` is fully handled."""
        scope, span = block.scope, self.parsed.spans[node]
        if scope.kind == "def":
            if (
                "__all__" in span.code
                and type(node) is not cst.Assign
                and (operation := parse_dunder_all_operation(node, 0, True, {}))
            ):
                self.dunder_all_operations.append(
                    DunderAllOperation(self.parsed.get_line_number(node), "add", (), (), False)
                )
            return False
        self.docstrings += docstrings.iter_assigned_docstrings(node, span, self.text, scope.name)
        self._indirect_docs.add_statement(node, span, scope.name)
        if scope.kind == "class":
            return False
        self.docstrings += docstrings.iter_argument_docstrings(node, span, self.text)
        if type(node) is cst.Del:
            for name in iter_target_names(node.target):
                self._bind(block, name, self.parsed.get_line_number(node), "del")
        elif type(node) is cst.Expr and type(node.value) is cst.Call:  # a method may mutate a list
            self._values.pop(get_root_name(get_dotted_name(node.value.func) or ""), None)
        if block.in_main_guard or self._add_lazy_imports(node, block) or "__all__" not in span.code:
            return False
        operation = parse_dunder_all_operation(
            node, self.parsed.get_line_number(node), block.is_conditional, self._values
        )
        if operation:
            self.dunder_all_operations.append(operation)
        return operation is not None and not is_dunder_all_unpacking(node)

    def _add_lazy_imports(self, node: cst.BaseSmallStatement, block: _BlockContext) -> bool:
        """Record a `lazy_loader` call as imports inside the `__getattr__` that it creates."""
        call = parse_lazy_loader_call(node, self._values)
        if call is None:
            return False
        line = self.parsed.get_line_number(node)
        for name, module in call.modules_by_name.items():
            self.bindings.append(Binding(LAZY_IMPORT_PREFIX + name, line, "import", True, module, name))
        if is_dunder_all_unpacking(node):
            self.dunder_all_operations.append(call.dunder_all.build_operation(line, "set", block.is_conditional))
        return True

    def _add_call(self, node: cst.Expr, block: _BlockContext) -> None:
        span = self.parsed.spans[node]
        if type(node.value) is cst.Call and not block.in_main_guard and span.end - span.start <= MAX_VALUE_LENGTH:
            self.indirect_exports += iter_call_exports(node.value, self.parsed.get_line_number(node))
            self.decorated_exports += get_exported_names(node.value)

    def _add_indirect_exports(self, node: cst.CSTNode, value: cst.BaseExpression, block: _BlockContext) -> None:
        if block.scope.kind != "def" and not block.in_main_guard:
            self.indirect_exports += iter_assignment_exports(
                node, value, block.scope.prefix, self.parsed.get_line_number(node)
            )

    def _get_alias_members(self, offset: int) -> list[TypeExpression]:
        """Return the union members, or the single type, of the possible alias defined at `offset`."""
        is_alias = self.aliases and self.aliases[-1].offset == offset
        return self.aliases[-1].value.expression.flatten_union() if is_alias else []

    def _locate_annotation(self, node: cst.CSTNode) -> LocatedExpression | None:
        start = self.parsed.spans[node].start
        if type(node) is cst.TypeAlias:
            return LocatedExpression(_TYPE_ALIAS, start, start)
        if type(node) is not cst.AnnAssign or not get_dotted_name(node.target):
            return None
        cursor = SourceCursor(self.text, start)
        cursor.advance_past(":")
        return cursor.locate_expression(node.annotation.annotation, convert_expression(node.annotation.annotation))

    def _add_alias(self, node: cst.CSTNode, block: _BlockContext, annotation: LocatedExpression | None) -> None:
        """Record `node` if it may be a type alias. A `type` statement is skipped: importing does not evaluate it."""
        targets, value = get_targets(node), _get_assigned_value(node)
        if block.scope.kind == "def" or type(node) is cst.TypeAlias or not value or len(targets) > 1:
            return
        if type(targets[0]) is not cst.Name or type(value) is cst.Call:
            return
        if annotation:
            if annotation.expression.short_name != "TypeAlias":
                return
        elif type(value) not in (cst.Subscript, cst.BinaryOperation):
            return
        expression, start = convert_expression(value), self.parsed.spans[node].start
        if annotation or _may_be_type(expression):
            cursor = SourceCursor(self.text, annotation.end if annotation else start)
            cursor.advance_past("=")
            located = cursor.locate_expression(value, expression)
            name, line = targets[0].value, self.parsed.get_line_number(node)
            self.aliases.append(AliasFacts(name, block.scope.prefix, line, start, located, bool(annotation)))
            self._record_guard(start, block)

    def _add_targets(self, node: cst.CSTNode, block: _BlockContext, has_type_comment: bool) -> None:
        scope, span, annotation = block.scope, self.parsed.spans[node], self._locate_annotation(node)
        value = _get_assigned_value(node)
        expression = None
        if value and span.end - span.start <= MAX_VALUE_LENGTH:
            expression = _convert_value(value, annotation, scope)
            self._add_alias(node, block, annotation)
            self._add_indirect_exports(node, value, block)
        alias = expression.name if expression and expression.kind == "name" else None
        for target, assigned in iter_assignments(node, span.code):
            if annotation:
                self.variables.append(
                    VariableFacts(target, scope.prefix, span.start, annotation, self.parsed.get_line_number(node))
                )
                self._record_guard(span.start, block)
            owner, _, name = target.rpartition(".")
            target_scope = _get_target_scope(scope, owner)
            if target_scope is None:
                continue
            self._doc_owner = _DocstringOwner(target_scope.prefix + name)
            line, column = self.parsed.lines.get_position(span.start)
            is_annotated, method_line = bool(annotation) or has_type_comment, scope.line if owner else None
            is_non_variable = not owner and _is_non_variable(expression, annotation)
            if is_non_variable and (annotation or (expression and expression.short_name in TYPE_FACTORIES)):
                assigned = AssignedValue("type")
            elif not is_annotated:
                assigned = scope.resolve_value(assigned)
            names = () if is_annotated else tuple([member.name for member in self._get_alias_members(span.start)])
            facts = AttributeFacts(
                name,
                line,
                column,
                is_annotated,
                alias,
                method_line,
                is_non_variable,
                names,
                assigned,
                block.effective_guard,
                block.is_conditional,
            )
            _record_attribute(target_scope, facts, block)
            if scope.kind == "module":
                members = self._get_alias_members(span.start)
                if type(node) is cst.TypeAlias and len(span.code) <= MAX_VALUE_LENGTH:
                    members = convert_expression(node.value).flatten_union()
                self._bind_variable(block, name, line, value, expression, members)
            elif scope.kind == "class" and alias:
                self._bind(block, name, line, "alias", target=alias)

    def _add_unannotated(
        self, owner: _CollectorScope, name: str, value: AssignedValue, span: StatementSpan, block: _BlockContext
    ) -> None:
        line, column = self.parsed.lines.get_position(span.start)
        method_line = block.scope.line if block.scope.kind == "def" else None
        facts = AttributeFacts(name, line, column, False, None, method_line, value=value, guard=block.effective_guard)
        _record_attribute(owner, facts, block)

    def _add_globals(self, node: cst.Global, block: _BlockContext) -> None:
        """Record the statements of the current function that assign the names in `node`."""
        for name in (declared.name.value for declared in node.names):
            self.runtime_only_names.add(name)
            for span, binder in block.scope.function.iter_bindings(name) if block.scope.function else ():
                for target, value in iter_assignments(binder, span.code):
                    if target == name and type(binder) is not cst.Del:
                        self._add_unannotated(self.module_scope, name, block.scope.resolve_value(value), span, block)

    def _add_expression_targets(self, node: cst.CSTNode, block: _BlockContext) -> None:
        """Record the module variables that a `:=` or a `case` pattern binds in the statement or header `node`."""
        span = self.parsed.spans[node]
        if block.scope.kind == "module" and (":=" in span.code or type(node) is cst.MatchCase):
            for binder in find_binding_nodes(span) or ():
                if type(binder) in _EXPRESSION_BINDER_TYPES:
                    for name, value in iter_assignments(binder, span.code):
                        self._add_unannotated(block.scope, name, value, span, block)

    def _bind_variable(
        self,
        block: _BlockContext,
        name: str,
        line: int,
        value: cst.BaseExpression | None,
        expression: TypeExpression | None,
        members: list[TypeExpression],
    ) -> None:
        self._values.pop(name, None)
        if value and not block.is_conditional:
            self._values[name] = value
        if expression and expression.kind == "name":
            self._bind(block, name, line, "alias", target=expression.name)
        elif expression and expression.kind == "call":
            has_default = any(arg.kind == "keyword" and arg.name == "default" for arg in expression.arguments)
            self._bind(block, name, line, "call", target=expression.name, has_default=has_default)
        else:
            member_names = tuple(member.short_name for member in members if member.kind == "name")
            self._bind(block, name, line, "value", union_members=member_names)


def _has_header_comment(clause: cst.CSTNode) -> bool:
    """Return whether the header of the `for` or `with` statement `clause` ends in a type comment."""
    suite = get_suite(clause)
    return type(suite) is cst.IndentedBlock and parse_type_comment(suite.header) is not None


def _record_attribute(owner: _CollectorScope, facts: AttributeFacts, block: _BlockContext) -> None:
    """Add `facts` to `owner`, unless type checkers skip `block` or an import of the module does."""
    if not (block.is_runtime_only or (owner.kind == "module" and facts.guard == "main")):
        owner.attributes.append(facts)


def _get_target_scope(scope: _CollectorScope, owner: str) -> _CollectorScope | None:
    """Return the module or class that owns `owner.name` (or `name`) assigned in `scope`."""
    if owner:
        return scope.self_class if owner == scope.self_name else None
    return None if scope.kind == "def" else scope


def _get_assigned_value(node: cst.CSTNode) -> cst.BaseExpression | None:
    """Return the value that `node` assigns to every target, or None for unpacking and augmented assignment."""
    if not isinstance(node, _SINGLE_VALUE_TYPES):
        return None
    return None if any(type(target) in (cst.Tuple, cst.List) for target in get_targets(node)) else node.value


def _is_non_variable(value: TypeExpression | None, annotation: LocatedExpression | None) -> bool:
    if annotation and annotation.expression.short_name == "TypeAlias":
        return True
    return value is not None and value.kind == "call" and value.short_name in _NON_VARIABLE_FACTORIES


def _may_be_type(expression: TypeExpression) -> bool:
    if expression.kind != "union":
        return expression.kind == "subscript"
    first = expression.arguments[0]
    return first.is_quoted or first.kind in ("name", "subscript")


def _convert_value(
    value: cst.BaseExpression, annotation: LocatedExpression | None, scope: _CollectorScope
) -> TypeExpression | None:
    """Convert `value` if it is a dotted name or, outside functions, a call or an explicit alias."""
    if scope.kind != "def" and annotation and annotation.expression.name.endswith("TypeAlias"):
        return convert_expression(value)
    if get_dotted_name(value) or (scope.kind != "def" and type(value) is cst.Call):
        return convert_expression(value, is_type=False)
    return None
