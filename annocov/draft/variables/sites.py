"""Find the positions at which a variable's declaration has no effect at run time."""

from annocov.coverage.models import MeasuredVariable
from annocov.dotted_names import get_last_name, get_root_name
from annocov.draft.variables.models import DeclarationSite
from annocov.draft.variables.store_index import LocatedStore, StoreIndex, get_owner
from annocov.draft.writing.models import UnwritableAnnotationError
from annocov.draft.writing.preconditions import describe_consumer
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.modules import LOCALS_SEPARATOR

_ENUMERATED_MODULE_REASON = "code enumerates the members of its module, which an annotation would add to"
_NO_SITE_REASON = "none of its assignments can take an annotation"
# An annotation in the body of a subclass of these declares a member or a field.
_DECLARATIVE_BASES = ("Protocol", "NamedTuple", "TypedDict")


def _build_body_site(store: LocatedStore, scope: str) -> DeclarationSite:
    facts = store.facts
    if facts.annotation_offset:
        return DeclarationSite("inline", facts.annotation_offset, scope)
    return DeclarationSite("statement", facts.statement.offset, scope, facts.statement.separator)


def _list_instance_sites(
    project: Project, index: StoreIndex, variable: MeasuredVariable, first: LocatedStore
) -> list[DeclarationSite]:
    """Return the start of the class body and the `first` assignment, where no consumer reads each of them."""
    introspection, resolver = project.get_analyzer(IntrospectionAnalyzer), project.resolver
    owner, path, sites = get_owner(variable), variable.path, []
    definition, *redefinitions = (definition.facts for definition in resolver.get_class_definitions(owner))
    prologue = index.files[path].class_prologues.get(definition.offset)
    is_declarative = any(
        base.name.startswith("enum.") or (base.kind == "external" and get_last_name(base.name) == "NamedTuple")
        for base in resolver.get_mro(owner)
    ) or any(get_last_name(base) in _DECLARATIVE_BASES for base in definition.bases)
    if prologue and not (redefinitions or is_declarative or introspection.find_consumer(path, owner.name)):
        separator = f"\n{prologue.indent}"
        sites.append(DeclarationSite("prologue", prologue.end, f"{owner.name}.", separator, prologue.ends_in_docstring))
    # Python ignores an annotation in a function, but a decorator or an import hook may recompile the function.
    method = first.functions[0].name
    if first.facts.annotation_offset and first.is_through_instance and not introspection.find_consumer(path, method):
        sites.append(DeclarationSite("inline", first.facts.annotation_offset, method + LOCALS_SEPARATOR))
    return sites


def _find_decorator_consumer(project: Project, variable: MeasuredVariable) -> str | None:
    """Return the consumer of a function that `variable` decorates, as `app` does in `@app.command()`.

    A declaration may postpone the module's annotations, which changes what that framework reads once they exist.
    """
    introspection = project.get_analyzer(IntrospectionAnalyzer)
    consumers = (
        introspection.find_consumer(variable.path, function.name)
        for function in project.facts[variable.path].functions
        if variable.name in (get_root_name(decorator.removesuffix("()")) for decorator in function.decorators)
    )
    return next(filter(None, consumers), None)


def list_declaration_sites(project: Project, index: StoreIndex, variable: MeasuredVariable) -> list[DeclarationSite]:
    """Return the safe positions for declaring `variable`. Raise UnwritableAnnotationError if it has none."""
    introspection, path = project.get_analyzer(IntrospectionAnalyzer), variable.path
    stores = [store for store in index.match_assignments(variable) if store]
    body_store = next((store for store in stores if not store.functions), None)
    if not variable.class_name:
        if consumer := introspection.find_module_consumer(path) or _find_decorator_consumer(project, variable):
            raise UnwritableAnnotationError(describe_consumer(is_definite=False), consumer)
        if introspection.is_first_annotation_observable(path):
            raise UnwritableAnnotationError(_ENUMERATED_MODULE_REASON)
        if body_store is None:
            raise UnwritableAnnotationError(_NO_SITE_REASON)
        return [_build_body_site(body_store, "")]
    if body_store is None and stores and (sites := _list_instance_sites(project, index, variable, stores[0])):
        return sites
    if consumer := introspection.find_consumer(path, variable.class_name):
        is_definite = introspection.analyze_definition(path, variable.class_name).is_introspected
        raise UnwritableAnnotationError(describe_consumer(is_definite), consumer)
    if body_store is None:
        raise UnwritableAnnotationError(_NO_SITE_REASON)
    return [_build_body_site(body_store, f"{variable.class_name}.")]
