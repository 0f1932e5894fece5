"""Summarize a module's run-time behavior, per function and per statement."""

import builtins
import hashlib
from collections.abc import Sequence
from itertools import count

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.execution.facts import RuntimeStatement, RuntimeStatementKind, RuntimeSummary, StatementRole
from annocov.scan.execution.normalizer import CodeNormalizer, NameDependencies, is_typing_import, strip_subscript
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, LAZY_IMPORT_NODE_TYPES
from annocov.scan.syntax.nodes import (
    get_body,
    get_clauses,
    get_dotted_name,
    get_string_value,
    get_targets,
    get_type_parameter_names,
    iter_target_names,
    walk_scope,
)
from annocov.scan.syntax.parser import parse_unpruned
from annocov.scan.syntax.type_expressions import TYPE_FACTORIES, convert_expression

_BUILTIN_TYPES = frozenset(name for name, value in vars(builtins).items() if isinstance(value, type))
_PREDEFINED_NAMES = (*dir(builtins), "__file__")


def _compute_digest(*tokens: object) -> str:
    return hashlib.sha256(ascii(tokens).encode()).hexdigest()[:24]


def _get_header_nodes(clause: cst.CSTNode) -> list[cst.CSTNode]:
    if type(clause) is cst.If:
        return [clause.test]
    if type(clause) is cst.ExceptHandler:
        return [node for node in (clause.type, clause.name) if node]
    return []


def _is_self_reference(value: cst.BaseExpression, name: str) -> bool:
    """Return whether `value` starts with `name`, as in `path = path.parent`, which is not an alias."""
    return get_root_name(get_dotted_name(strip_subscript(value)) or "") == name


def _parse_lazy_modules(node: cst.CSTNode) -> list[str] | None:
    """Return the names in `node` if it assigns a literal to `__lazy_modules__`."""
    if not isinstance(node, cst.Assign | cst.AnnAssign) or not isinstance(node.value, cst.List | cst.Tuple | cst.Set):
        return None
    if list(map(get_dotted_name, get_targets(node))) != ["__lazy_modules__"]:
        return None
    names = [name for element in node.value.elements if (name := get_string_value(element.value))]
    return names if len(names) == len(node.value.elements) else None


class _RuntimeCollector:
    def __init__(self, normalizer: CodeNormalizer) -> None:
        self.normalizer = normalizer
        self.statements: list[RuntimeStatement] = []
        self._bound = set(_PREDEFINED_NAMES)
        self._undefined: list[tuple[RuntimeStatement, set[str]]] = []
        self._deferred: list[tuple[RuntimeStatement, set[str]]] = []
        self._branch_stack: list[int] = []
        self._branch_ids = count()
        self._lazy_modules: list[str] = []

    def _build_record(
        self, kind: RuntimeStatementKind, node: cst.CSTNode, symbol: str, tokens: object
    ) -> RuntimeStatement:
        """Build the record for `node`, consuming the names that the normalizer has just collected."""
        names, self.normalizer.names = self.normalizer.names, NameDependencies()
        digest = _compute_digest(symbol, len(self._branch_stack), tokens)
        branch_id = self._branch_stack[-1] if self._branch_stack else None
        record = RuntimeStatement(
            kind, symbol, *self.normalizer.get_position(node), digest, frozenset(names.used), branch_id
        )
        if undefined := names.evaluated - self._bound:
            self._undefined.append((record, undefined))
        if names.evaluated_later:
            self._deferred.append((record, names.evaluated_later))
        return record

    def _add_record(self, record: RuntimeStatement, *names: str, role: StatementRole = StatementRole.RUNTIME) -> None:
        record.bound_names, record.role = names, role
        self._bound.update(names)
        self.statements.append(record)

    def walk_block(self, body: Sequence[cst.CSTNode]) -> None:
        normalizer = self.normalizer
        for node in normalizer.iter_runtime_statements(body):
            if type(node) is cst.FunctionDef:
                symbol, tokens = normalizer.scope.prefix + node.name.value, normalizer.normalize_nodes(node)
                record = self._build_record(RuntimeStatementKind.FUNCTION, node, symbol, tokens)
                self._add_record(record, node.name.value)
            elif type(node) is cst.ClassDef:
                self._walk_class(node)
            elif type(node) in IMPORT_NODE_TYPES:
                self._add_imports(node)
            elif type(node) in (cst.If, cst.Try):
                self._walk_branches(node)
            elif not self._branch_stack and (lazy_modules := _parse_lazy_modules(node)) is not None:
                self._lazy_modules = lazy_modules  # its effect is recorded with each import that it defers
            else:
                self._add_statement(node)

    def _walk_class(self, node: cst.ClassDef) -> None:
        normalizer, scope, outer_names = self.normalizer, self.normalizer.scope, self._bound
        self._bound = outer_names | set(get_type_parameter_names(node))
        header = normalizer.enter_class(node)
        record = self._build_record(RuntimeStatementKind.CLASS, node, normalizer.scope.owner, header)
        record.bound_names = (node.name.value,)
        self.statements.append(record)
        self.walk_block(get_body(node))
        normalizer.scope, self._bound = scope, outer_names
        outer_names.add(node.name.value)

    def _add_imports(self, node: cst.CSTNode) -> None:
        for imported in self.normalizer.record_imports(node):
            # `__lazy_modules__` has absolute names, so a relative import matches by its suffix.
            suffix = f".{(imported.module if imported.member else imported.fullname).lstrip('.')}".rstrip(".")
            is_lazy = type(node) in LAZY_IMPORT_NODE_TYPES or any(
                f".{name}".endswith(suffix) for name in self._lazy_modules
            )
            tokens = (is_lazy, imported.name, imported.module, imported.member, imported.fullname)
            record = self._build_record(RuntimeStatementKind.IMPORT, node, self.normalizer.scope.owner, tokens)
            record.detail = imported.fullname.lstrip(".")
            # A use of the name `annotations` refers to a variable, not to the `__future__` feature.
            name = imported.fullname if imported.fullname == "__future__.annotations" else imported.name
            self._add_record(
                record, name, role=StatementRole.TYPING if is_typing_import(imported) else StatementRole.AMBIGUOUS
            )

    def _walk_branches(self, node: cst.CSTNode) -> None:
        branch_id = next(self._branch_ids)
        for clause in get_clauses(node):
            header = _get_header_nodes(clause)
            tokens = self.normalizer.normalize_nodes(type(clause).__name__, clause is node, header)
            record = self._build_record(RuntimeStatementKind.CONDITION, clause, self.normalizer.scope.owner, tokens)
            record.branch_id = branch_id
            parts = [part for root in header for part in (root, *walk_scope(root))]
            has_effect = any(type(part) in (cst.Call, cst.NamedExpr) for part in parts)
            self._add_record(record, role=StatementRole.RUNTIME if has_effect else StatementRole.TYPING)
            self._branch_stack.append(branch_id)
            self.walk_block(get_body(clause))
            self._branch_stack.pop()

    def _add_statement(self, node: cst.CSTNode) -> None:
        normalizer, owner = self.normalizer, self.normalizer.scope.owner
        tokens = normalizer.normalize_nodes(node)
        if not tokens:  # `x: T` has no effect, but its annotation may be evaluated
            self._build_record(RuntimeStatementKind.STATEMENT, node, owner, tokens)
            return
        names = [name for target in get_targets(node) for name in iter_target_names(target)]
        if isinstance(node, cst.BaseCompoundStatement):
            self._bound |= normalizer.names.used | normalizer.names.defined
        kind, role = RuntimeStatementKind.STATEMENT, StatementRole.RUNTIME
        if "__all__" in normalizer.names.used:
            normalizer.record_exports(node)
            if isinstance(node, cst.Assign | cst.AnnAssign) and names == ["__all__"]:
                kind = RuntimeStatementKind.DUNDER_ALL
        elif isinstance(node, cst.Assign | cst.AnnAssign | cst.TypeAlias) and node.value:
            if len(names) == 1 and names[0].isidentifier() and not _is_self_reference(node.value, names[0]):
                role = self._classify_assignment(node, node.value)
            if role is not StatementRole.RUNTIME:
                normalizer.names.used.discard(names[0])
                normalizer.record_type(node.value, is_evaluated=type(node) is not cst.TypeAlias)
        self._add_record(self._build_record(kind, node, owner, tokens), *names, role=role)

    def _classify_assignment(self, node: cst.CSTNode, value: cst.BaseExpression) -> StatementRole:
        resolve_name = self.normalizer.resolve_typing_name
        if type(node) is cst.TypeAlias:
            return StatementRole.TYPING
        if type(node) is cst.AnnAssign and resolve_name(node.annotation.annotation) == "TypeAlias":
            return StatementRole.TYPING
        if type(value) is cst.Call:
            is_type_factory = resolve_name(value.func) in (*TYPE_FACTORIES, "TypedDict")
            return StatementRole.TYPING if is_type_factory else StatementRole.RUNTIME
        if get_dotted_name(value):
            return (
                StatementRole.RUNTIME
                if get_dotted_name(value) in ("None", "True", "False")
                else StatementRole.AMBIGUOUS
            )
        if type(value) not in (cst.Subscript, cst.BinaryOperation):
            return StatementRole.RUNTIME
        expression = convert_expression(value, is_type=False)
        while expression.kind == "union":
            expression = expression.arguments[0]
        if expression.kind not in ("name", "subscript"):
            return StatementRole.RUNTIME
        imported = self.normalizer.imports_by_name.get(get_root_name(expression.name))
        is_type = expression.name in _BUILTIN_TYPES or (imported and is_typing_import(imported))
        return StatementRole.TYPING if is_type else StatementRole.AMBIGUOUS

    def add_unimplemented_overloads(self) -> None:
        """Add the overloads without an implementation, which rebind their name to a function that only raises."""
        for symbol, node in self.normalizer.unimplemented_overloads.items():
            self._add_record(self._build_record(RuntimeStatementKind.OVERLOAD, node, symbol, "overload"))

    def add_undefined_names(self) -> None:
        """Add the undefined names in types that are evaluated at run time, which would raise `NameError`.

        The role is TYPING if only annotations use the name, so that it raises only before Python 3.14.
        """
        if "*" in self._bound:
            return
        deferred = [(record, names - self._bound) for record, names in self._deferred]
        for record, names in self._undefined + deferred:
            for name in sorted(names):
                digest = _compute_digest("undefined", name)
                kind, location = RuntimeStatementKind.UNDEFINED_NAME, (record.symbol, record.line, record.column)
                role = StatementRole.RUNTIME if name in self.normalizer.eager_type_names else StatementRole.TYPING
                self.statements.append(
                    RuntimeStatement(kind, *location, digest, frozenset(), None, role=role, detail=name)
                )


def summarize_runtime(text: str) -> RuntimeSummary:
    normalizer = CodeNormalizer(parse_unpruned(text))
    collector = _RuntimeCollector(normalizer)
    collector.walk_block(normalizer.parsed.module.body)
    collector.add_unimplemented_overloads()
    collector.add_undefined_names()
    normalizer.close()
    return RuntimeSummary(
        statements=tuple(collector.statements),
        typing_names=frozenset(normalizer.typing_names),
        annotations=dict(normalizer.annotations),
    )
