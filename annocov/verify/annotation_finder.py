"""Look up the project's annotations by position, slot or callee name."""

from bisect import bisect_right
from functools import cached_property

from annocov.dotted_names import get_last_name, get_root_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.facts import (
    FUNCTION_SUMMARIES_JOB,
    NAME_USAGES_JOB,
    FunctionSummary,
    LocalNameUsage,
    OffsetRange,
)
from annocov.scan.queries.type_definition_facts import TYPE_DEFINITIONS_JOB, TypeParameterFacts
from annocov.semantic.annotations import AnnotationRef, FunctionRef, get_variable_annotation
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import Symbol
from annocov.semantic.type_definitions import TypeAliasDefinition, TypeDefinitionIndex
from annocov.verify.queries import run_range_query


class AnnotationFinder:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.resolver = project.resolver
        self._summaries: dict[str, dict[int, FunctionSummary]] = {}
        self._name_usages: dict[tuple[str, OffsetRange], LocalNameUsage] = {}

    def make_function_ref(self, path: str, definition: FunctionFacts) -> FunctionRef:
        return FunctionRef(path, definition, self.project.facts[path].get_signature(definition))

    def get_function_span(self, function: FunctionRef) -> OffsetRange:
        lines = self.project.get_line_index(function.path)
        return OffsetRange(function.definition.offset, lines.get_offset(function.definition.last_line + 1))

    def find_name_usage(self, function: FunctionRef) -> LocalNameUsage | None:
        location = function.path, self.get_function_span(function)
        if location not in self._name_usages:
            self._name_usages |= run_range_query(self.project, NAME_USAGES_JOB, {location: location})
        return self._name_usages.get(location)

    def find_summary(self, function: FunctionRef) -> FunctionSummary | None:
        if function.path not in self._summaries:
            results, _ = self.project.runner.run_job(FUNCTION_SUMMARIES_JOB, self.project.tree, [function.path])
            self._summaries[function.path] = results.get(function.path, {})
        return self._summaries[function.path].get(function.definition.offset)

    def find_enclosing_functions(self, path: str, line: int) -> list[FunctionRef]:
        """Return the functions in `path` that contain `line`, innermost first."""
        definitions = self.project.facts[path].functions
        functions = []
        for definition in reversed(definitions[: bisect_right(definitions, line, key=lambda function: function.line)]):
            if line <= definition.last_line:
                functions.append(self.make_function_ref(path, definition))
            if "<locals>" not in definition.name:
                break
        return functions

    def find_functions(self, symbol: Symbol, method: str = "") -> list[FunctionRef]:
        """Return the function `symbol`, or the `method` of the class `symbol`, with one entry per overload."""
        return [
            self.make_function_ref(path, function) for path, function in self.resolver.find_functions(symbol, method)
        ]

    def get_enclosing_class(self, function: FunctionRef) -> Symbol:
        class_name = get_enclosing_scope(function.name.partition(".<locals>")[0])[:-1]
        return Symbol("class", self.resolver.modules_by_path[function.path].name, class_name)

    @cached_property
    def _type_definitions(self) -> TypeDefinitionIndex:
        runner, tree = self.project.runner, self.project.tree
        return TypeDefinitionIndex(
            self.resolver, lambda path: runner.run_job(TYPE_DEFINITIONS_JOB, tree, [path])[0].get(path, {})
        )

    def find_type_definition(self, path: str, name: str, scope: str) -> TypeAliasDefinition | TypeParameterFacts | None:
        scoped = self._type_definitions.find_definition(self.resolver.modules_by_path[path], name, scope)
        return scoped.definition if scoped else None

    def list_union_members(self, annotation: AnnotationRef) -> list[TypeExpression]:
        """Return the members of `annotation`, with the project's aliases among them expanded."""
        module = self.resolver.modules_by_path[annotation.path]
        pending = [(module, f"{annotation.symbol}.", annotation.located.expression)]
        members, visited = [], set()
        while pending:
            module, scope, expression = pending.pop()
            for member in expression.flatten_union():
                alias = self._type_definitions.find_definition(module, member.name, scope)
                if not (alias and isinstance(alias.definition, TypeAliasDefinition)):
                    members.append(member)
                elif (key := (alias.module.name, alias.name)) not in visited:
                    visited.add(key)
                    pending.append((alias.module, alias.scope, alias.definition.value))
        return members

    def has_class(self, short_name: str) -> bool:
        return short_name in self.resolver.classes_by_name

    def find_class(self, type_text: str, path: str) -> Symbol | None:
        """Return the class that mypy prints as `type_text` in a message about `path`, if it is unambiguous."""
        name = type_text.partition("[")[0]
        classes = self.resolver.classes_by_name.get(get_last_name(name), [])
        if len(classes) > 1:
            symbols = {
                *self.resolver.resolve(self.resolver.modules_by_path[path], name),
                *self.resolver.resolve_fullname(name),
            }
            classes = [symbol for symbol in classes if symbol in symbols]
        return classes[0] if len(classes) == 1 else None

    def is_third_party(self, path: str, name: str) -> bool:
        symbols = self.resolver.resolve(self.resolver.modules_by_path[path], name) if get_root_name(name) else ()
        return any(symbol.kind == "external" and not is_stdlib(symbol.name) for symbol in symbols)

    def resolve_callee(
        self, path: str, callers: list[FunctionRef], name: str, owner: str | None = None
    ) -> list[FunctionRef]:
        """Resolve a call to `name` inside the nested `callers`. `owner` is the method's class, if mypy named it."""
        root_name, _, attribute = name.partition(".")
        method = get_last_name(name)
        self_method = next((caller for caller in callers if caller.definition.self_name == root_name), None)
        if self_method and attribute == method:
            return self.find_functions(self.get_enclosing_class(self_method), method)
        if root_name and not any(caller.find_parameter(root_name) for caller in callers):
            for caller in callers:
                nested = Symbol("def", self.resolver.modules_by_path[path].name, f"{caller.name}.<locals>.{name}")
                if functions := self.find_functions(nested):
                    return functions
            for symbol in self.resolver.resolve(
                self.resolver.modules_by_path[path], name, f"{callers[0].name}.<locals>." if callers else ""
            ):
                if (
                    functions := self.find_functions(symbol)
                    or self.find_functions(symbol, "__init__")
                    or self.find_functions(symbol, "__new__")
                ):
                    return functions
        owner_class = self.find_class(owner, path) if owner else None
        return (
            (self.find_functions(owner_class, method) or self.find_functions(owner_class, "__call__"))
            if owner_class
            else []
        )

    def find_attribute_annotation(self, method: FunctionRef, name: str) -> AnnotationRef | None:
        """Return the annotation that types the attribute `name` of the `self` of `method`."""
        return self.find_member_annotation(self.get_enclosing_class(method), name)

    def find_member_annotation(self, owner: Symbol, name: str) -> AnnotationRef | None:
        """Return the annotation that types `name` in `owner`: a declaration, a property or an assigned parameter."""
        if getters := self.find_functions(owner, name):
            return getters[0].return_annotation
        for base in self.resolver.get_mro(owner):
            for path, definition in reversed(self.resolver.get_class_definitions(base)):
                assignments = [attribute for attribute in definition.attributes if attribute.name == name]
                if not assignments:
                    continue
                assignment = next((attribute for attribute in assignments if attribute.is_annotated), assignments[0])
                lines = self.project.get_line_index(path)
                offset = lines.get_offset(assignment.line) + assignment.column
                for variable in self.project.facts[path].variables:
                    if variable.offset == offset:
                        return get_variable_annotation(path, variable)
                setters = self.find_enclosing_functions(path, assignment.line)
                return (
                    setters[0].get_annotation(setters[0].find_parameter(assignment.value_name or ""))
                    if setters
                    else None
                )
        return None
