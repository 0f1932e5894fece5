"""Separate the live statements of a module from those that only typing needs, for `--annotations-only`."""

from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import AnnotationUsage, IntrospectedPart
from annocov.scan.execution.facts import (
    RuntimeAnnotation,
    RuntimeStatement,
    RuntimeStatementKind,
    RuntimeSummary,
    StatementRole,
)
from annocov.scan.facts import TypeExpression
from annocov.semantic.resolver import Symbol

_FIELD_QUALIFIERS = ("ClassVar", "InitVar", "KW_ONLY", "Required", "NotRequired")
_ATTRS_FIELDS = ("ib", "attrib", "attr", "field")


def _is_attrs_field(annotation: RuntimeAnnotation) -> bool:
    return get_last_name(annotation.callee) in _ATTRS_FIELDS


def is_top_level(statement: RuntimeStatement) -> bool:
    return not statement.symbol or (
        statement.kind in (RuntimeStatementKind.FUNCTION, RuntimeStatementKind.CLASS) and "." not in statement.symbol
    )


class ModuleVersion:
    """A module in the base or the head revision. `introspection` may be that of a revision with the same code."""

    def __init__(
        self,
        project: Project,
        path: str,
        summary: RuntimeSummary,
        is_new_file: bool,
        introspection: IntrospectionAnalyzer,
    ) -> None:
        self.project = project
        self.introspection = introspection
        self.path = path
        self.summary = summary
        self.module = project.resolver.modules_by_path[path]
        # A new file has no existing importers, so its `__all__` changes no behaviour.
        self.statements = [
            statement
            for statement in summary.statements
            if not (is_new_file and statement.kind is RuntimeStatementKind.DUNDER_ALL)
        ]
        self._typing_names = set(summary.typing_names)
        if is_new_file:
            self._typing_names.update(
                name for statement in self.statements for name in statement.bound_names if not statement.symbol
            )
            self._typing_names -= {
                statement.bound_names[0] for statement in self.statements if self._is_side_effect_import(statement)
            }

    def _is_side_effect_import(self, statement: RuntimeStatement) -> bool:
        """Return whether `statement` imports a name that neither a type nor `__all__` refers to."""
        exported = self.project.resolver.exports.get_dunder_all(self.module)
        name = statement.bound_names[0] if statement.kind is RuntimeStatementKind.IMPORT else None
        return name is not None and name not in self.summary.typing_names and name not in exported

    @cached_property
    def definition_names(self) -> set[str]:
        facts = self.project.facts[self.path]
        return {function.name for function in facts.functions} | {class_facts.name for class_facts in facts.classes}

    def resolve_field_qualifier(self, expression: TypeExpression | None) -> str:
        """Return `ClassVar` for `ClassVar[int]`, through any alias, or "". Qualifiers determine what is a field."""
        if expression is None or expression.kind not in ("name", "subscript"):
            return ""
        names = [get_last_name(symbol.name) for symbol in self.project.resolver.resolve(self.module, expression.name)]
        return next((name for name in names if name in _FIELD_QUALIFIERS), "")

    def get_introspected_annotations(self, owner: str, usage: AnnotationUsage) -> list[RuntimeAnnotation]:
        annotations = self.summary.annotations.get(owner, [])
        if usage.part is IntrospectedPart.AUTO_ATTRIBS and any(
            field.expression is None for field in filter(_is_attrs_field, annotations)
        ):
            return list(filter(_is_attrs_field, annotations))
        typed = [
            annotation
            for annotation in annotations
            if annotation.expression and self.resolve_field_qualifier(annotation.expression) != "ClassVar"
        ]
        if usage.part is IntrospectedPart.FIRST_PARAMETER_TYPE:
            # Several functions may be named `_`.
            first_by_line = {annotation.line: annotation for annotation in reversed(typed)}
            return list(reversed(first_by_line.values()))
        return typed if usage.reads_types else [annotation for annotation in typed if annotation.name]

    def _iter_introspected_names(self, candidates: Container[object]) -> Iterator[str]:
        """Yield the names in annotations that a consumer evaluates, of owners that use one of `candidates`."""
        for owner, annotations in self.summary.annotations.items():
            names = (name for annotation in annotations for name in _iter_root_names(annotation.expression))
            if not any(name in candidates for name in names):
                continue
            usage = self.introspection.analyze_definition(self.path, owner)
            if usage.part is IntrospectedPart.FIRST_PARAMETER_TYPE:  # it evaluates the others too
                usage = usage._replace(part=IntrospectedPart.TYPES)
            if usage.reads_types:
                for annotation in self.get_introspected_annotations(owner, usage):
                    yield from _iter_root_names(annotation.expression)

    def _is_type_only(self, symbol: Symbol) -> bool:
        resolver = self.project.resolver
        return any(base.is_typing_name("Protocol") for base in resolver.resolve_bases(symbol)) or any(
            base.is_typing_name("TypedDict") for base in resolver.get_mro(symbol)
        )

    @cached_property
    def type_only_classes(self) -> set[str]:
        """The protocols and `TypedDict`s that no run-time class inherits from."""
        classes = [Symbol("class", self.module.name, name) for name in self.module.classes]
        return {
            symbol.name
            for symbol in classes
            if self._is_type_only(symbol) and all(map(self._is_type_only, self.introspection.get_subclasses(symbol)))
        }

    def is_typing_only(self, class_name: str) -> bool:
        """Return whether `class_name` is a protocol or a `TypedDict` that no live code uses."""
        is_type_only = class_name in self.type_only_classes
        return is_type_only and all(statement.symbol != class_name for statement in self.live_statements)

    def _get_liveness_key(self, statement: RuntimeStatement, header_names: set[str]) -> str | None:
        """Return the name whose use makes `statement` live, or None if its liveness depends on no name."""
        scope = statement.symbol
        while scope:
            if scope in self.type_only_classes:
                return get_last_name(scope)
            scope = get_parent_name(scope)
        if statement.role is StatementRole.RUNTIME or not statement.bound_names:
            return None
        name = statement.bound_names[0]
        is_in_header = statement.kind is RuntimeStatementKind.IMPORT and name in header_names
        return name if statement.role is StatementRole.TYPING or name in self._typing_names or is_in_header else None

    @cached_property
    def live_statements(self) -> list[RuntimeStatement]:
        """The statements needed at run time. A typing statement is live if live code uses or rebinds its name."""
        headers = [
            statement
            for statement in self.statements
            if statement.kind is RuntimeStatementKind.CONDITION or statement.symbol in self.type_only_classes
        ]
        header_names = {name for statement in headers for name in statement.used_names}
        deferred: dict[str | int | None, list[RuntimeStatement]] = defaultdict(list)  # by name or branch id
        worklist = []
        for statement in self.statements:
            if name := self._get_liveness_key(statement, header_names):
                deferred[name].append(statement)
            elif statement.branch_id is not None and statement.role is StatementRole.TYPING:
                deferred[statement.branch_id].append(statement)
            else:
                worklist.append(statement)
        for name in self._iter_introspected_names(deferred):
            worklist += deferred.pop(name, ())
        while worklist:
            statement = worklist.pop()
            rebound = (
                statement.bound_names
                if is_top_level(statement) and statement.kind is not RuntimeStatementKind.IMPORT
                else ()
            )
            for key in (*statement.used_names, *rebound, statement.enclosing_branch_id, statement.branch_id):
                worklist += deferred.pop(key, ())
        dead_ids = {id(statement) for statements in deferred.values() for statement in statements}
        return [statement for statement in self.statements if id(statement) not in dead_ids]


def _iter_root_names(expression: TypeExpression | None) -> Iterator[str]:
    """Yield the root names in `expression`, including `Annotated` metadata, which `collect_root_names` omits."""
    if expression is not None:
        yield get_root_name(expression.name)
        for argument in expression.arguments:
            yield from _iter_root_names(argument)
