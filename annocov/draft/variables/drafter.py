"""Suggest a declaration for each variable, or give the reason for skipping it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from annocov.checker.comments import find_type_ignore
from annocov.checker.reveal import Probe, RevealedTypes
from annocov.coverage.models import MeasuredVariable
from annocov.docstrings.attributes import collect_attribute_types
from annocov.dotted_names import get_last_name
from annocov.draft.docstring_types import DocstringTypeParser, clean_documented_type
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.type_relations import TypeRelations
from annocov.draft.values.traced_types import TracedTypeConverter
from annocov.draft.variables.models import Declaration, SkippedVariable, VariableRef
from annocov.draft.variables.sites import list_declaration_sites
from annocov.draft.variables.store_index import LocatedStore, StoreIndex, get_owner
from annocov.draft.variables.type_combination import TypeCombiner, TypedStore
from annocov.draft.variables.value_types import SlotTypes, StoredValueTypes, build_probe, iter_probes
from annocov.draft.writing.models import UnwritableAnnotationError
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.generics import find_type_variable
from annocov.semantic.normalized_types import (
    NONE_TYPE,
    get_short_name,
    get_union_members,
    make_builtin,
)
from annocov.source.generated import GENERATED_REASON
from annocov.trace.reader import Trace


class VariableDrafter:
    """Drafts `variables` in two steps: the caller has mypy reveal `list_probes`, and then calls `decide_variables`."""

    def __init__(self, project: Project, variables: Sequence[MeasuredVariable], trace: Trace | None = None) -> None:
        self._project = project
        self._resolver = project.resolver
        self._variables = variables
        self._trace = trace
        self.declarations: list[Declaration] = []
        self.skipped: list[SkippedVariable] = []
        self._index = StoreIndex(project, variables)
        self._normalizer = normalizer = TypeNormalizer(project.resolver)
        self._converter = trace and TracedTypeConverter(project, normalizer, trace)
        self._relations = TypeRelations(project, normalizer, self._converter.collect_bases() if self._converter else {})
        self._target_names = {(get_owner(variable), get_last_name(variable.name)) for variable in variables}
        self._is_generated = cache(project.is_generated)
        self._get_docs = cache(lambda path: collect_attribute_types(project.get_line_index(path), project.facts[path]))

    def list_probes(self) -> dict[str, list[Probe]]:
        """Return the probes for the stores of the variables, by path."""
        index, probes = self._index, defaultdict[str, list[Probe]](list)
        for store in index.unresolved_stores:
            probes[store.path] += [build_probe(store, store.facts.receiver), *iter_probes(index, store)]
        for variable in self._variables:
            for store in index.list_stores(variable):
                probes[store.path] += iter_probes(index, store)
        return {path: list(dict.fromkeys(file_probes)) for path, file_probes in probes.items() if file_probes}

    def decide_variables(self, revealed: RevealedTypes, assumed_types: SlotTypes, suggested_types: SlotTypes) -> None:
        """Fill `declarations` and `skipped`, omitting the variables that `suggested_types` make `inferred`.

        `revealed` is mypy's result with `assumed_types` as annotations; `suggested_types` are those of the draft.
        """
        values = StoredValueTypes(
            self._project, self._index, self._normalizer, revealed, assumed_types, suggested_types
        )
        self._index.assign_receivers(values.get_receiver_type)
        combiner = TypeCombiner(self._normalizer, self._relations, values.annotated_members)
        for variable in self._variables:
            try:
                if not self._is_inferred_after_draft(variable, values):
                    self.declarations.append(self._declare_variable(variable, values, combiner))
            except UnwritableAnnotationError as error:
                self.skipped.append(SkippedVariable(VariableRef(variable), str(error), error.consumer))

    def _is_inferred_after_draft(self, variable: MeasuredVariable, values: StoredValueTypes) -> bool:
        """Return whether, after the draft, each assignment is a literal or an annotated parameter of the same type."""
        types: set[TypeExpression | None] = set()
        has_new_annotation = False
        for store in self._index.match_assignments(variable):
            if store and store.facts.literal_type not in ("", "None"):
                types.add(make_builtin(store.facts.literal_type))
            elif store and store.functions and store.facts.operation == "assign":
                function, name = store.functions[0], store.facts.value
                if name not in function.slots or self._index.is_assigned(store.path, function, name):
                    return False
                types.add(values.find_parameter_type(store.path, function, name))
                has_new_annotation |= function.annotations[function.slots.index(name)] is None
            else:
                return False
        return has_new_annotation and len(types) == 1 and None not in types

    def _require_declarable(self, variable: MeasuredVariable) -> None:
        owner, name = get_owner(variable), get_last_name(variable.name)
        if len(self._resolver.modules[variable.module].facts_by_path) > 1 or variable.path.endswith(".pyi"):
            raise UnwritableAnnotationError("it must be declared in the module's stub")
        if self._is_generated(variable.path):
            raise UnwritableAnnotationError(GENERATED_REASON)
        if variable.path not in self._index.files or None in self._index.match_assignments(variable):
            raise UnwritableAnnotationError("one of its values has an unknown type")
        lines = self._project.get_line_index(variable.path)
        if any(find_type_ignore(lines.get_line(assignment.line), 0) for assignment in variable.assignments):
            raise UnwritableAnnotationError("an ignore comment says that one of its values has another type")
        bases = self._resolver.get_mro(owner)[1:] if variable.class_name else ()
        if any((base, name) in self._target_names for base in bases):
            raise UnwritableAnnotationError("a base class must declare it")

    def _declare_variable(
        self, variable: MeasuredVariable, values: StoredValueTypes, combiner: TypeCombiner
    ) -> Declaration:
        self._require_declarable(variable)
        stores = self._index.list_stores(variable)
        expr = combiner.combine_stores(
            [TypedStore(store.facts.operation, *values.get_store_types(store)) for store in stores]
        )
        source = "assignments"
        if expr == NONE_TYPE or not combiner.is_complete(expr):
            expr, source = self._complete_type(variable, expr, combiner)
        type_variables = self._collect_type_variables(expr)
        if not type_variables <= self._collect_base_names(variable):
            raise UnwritableAnnotationError("its type has a type variable that its class does not bind")
        dependencies = [
            key for store in stores for key in values.collect_dependencies(store) if source == "assignments"
        ]
        return Declaration(
            VariableRef(variable),
            expr,
            (source,),
            tuple(list_declaration_sites(self._project, self._index, variable)),
            frozenset(dependencies),
            is_class_variable=self._is_class_variable(variable, stores) and not type_variables,
        )

    def _complete_type(
        self, variable: MeasuredVariable, partial_type: TypeExpression, combiner: TypeCombiner
    ) -> tuple[TypeExpression, str]:
        """Return a type from the docstring or the trace that agrees with `partial_type`, and its source."""
        members, traced = get_union_members(partial_type), self._list_traced_types(variable)
        optional = [NONE_TYPE] if NONE_TYPE in (*members, *traced) else []
        known = [member for member in members if combiner.is_complete(member)]
        candidates = {
            "docstring": self._find_documented_type(variable),
            "trace": combiner.join_types([*known, *traced]) if set(traced) - {NONE_TYPE} else None,
        }
        for source, candidate in candidates.items():
            if candidate and candidate != NONE_TYPE and self._relations.is_writable(candidate):
                expr = combiner.join_types([candidate, *optional]) if optional else candidate
                if all(self._relations.may_accept(expr, member) for member in (*members, *traced)):
                    return expr, source
        if partial_type == NONE_TYPE:
            raise UnwritableAnnotationError("its only value is None")
        if all(part.name != "typing.Never" for part in partial_type.iter_types()):
            raise UnwritableAnnotationError("one of its values has an unknown type")
        raise UnwritableAnnotationError("the type of its items is unknown")

    def _list_traced_types(self, variable: MeasuredVariable) -> list[TypeExpression]:
        if not (self._trace and self._converter):
            return []
        name = get_last_name(variable.name)
        observations = self._trace.get_attribute_observations(variable.path, variable.class_name, name)
        return [self._converter.convert_type(observation.type) for observation in observations]

    def _find_documented_type(self, variable: MeasuredVariable) -> TypeExpression | None:
        text = self._get_docs(variable.path).get(variable.name)
        lookup = partial(self._normalizer.resolve_documented_name, self._resolver.modules[variable.module])
        parser = DocstringTypeParser(lookup, self._normalizer.needs_type_arguments)
        return parser.parse_type(clean_documented_type(text)) if text else None

    def _collect_type_variables(self, expr: TypeExpression) -> set[str]:
        names = (part.name for part in expr.iter_types() if ":" in part.name or part.name == "typing.AnyStr")
        return {
            get_short_name(name)
            for name in names
            if find_type_variable(self._resolver, self._normalizer.get_symbol(name))
        }

    def _collect_base_names(self, variable: MeasuredVariable) -> set[str]:
        """Return the names in the bases of the class of `variable`, which include the type variables that it binds."""
        facts = self._project.facts[variable.path]
        classes = (definition for definition in facts.classes if definition.name == variable.class_name)
        bases = (base.expression for definition in classes for base in facts.get_bases(definition))
        return {get_last_name(name) for base in bases for name in base.collect_names()}

    @staticmethod
    def _is_class_variable(variable: MeasuredVariable, stores: Sequence[LocatedStore]) -> bool:
        rebindings = (store for store in stores if store.is_binding or store.facts.operation == "augment")
        return bool(variable.class_name) and not any(store.is_through_instance for store in rebindings)
