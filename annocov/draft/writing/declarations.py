"""Choose the position and the form of a variable's declaration, following the project's style."""

from collections.abc import Collection, Iterable

from annocov.dotted_names import get_last_name
from annocov.draft.variables.models import Declaration, DeclarationSite
from annocov.draft.writing.insertions import InsertionBuffer
from annocov.draft.writing.models import UnwritableAnnotationError
from annocov.draft.writing.style import AnnotationStyle, StyleOption
from annocov.scan.facts import ModuleFacts, TypeExpression


def collect_type_names(facts: ModuleFacts, new_types: Iterable[TypeExpression]) -> set[str]:
    """Return the names that the annotations in `facts` use, and those that the normalized `new_types` may need."""
    names = {name for located in facts.iter_annotations() for name in located.expression.collect_root_names()}
    dotted_names = (name.replace(":", ".") for expr in new_types for name in expr.collect_names())
    return names.union(*(name.split(".") for name in dotted_names))


def select_site(declaration: Declaration, style: AnnotationStyle, type_names: Collection[str]) -> DeclarationSite:
    """Return the site that `style` prefers. A new name in the class body must not shadow one of `type_names`."""
    variable = declaration.slot_ref.variable
    shadows_type = get_last_name(variable.name) in type_names
    sites = [site for site in declaration.sites if not (shadows_type and site.kind == "prologue")]
    if not sites:
        raise UnwritableAnnotationError("in the class body, its name would shadow a type")
    prefers_inline = style.uses_option(variable.path, StyleOption.INLINE_ATTRIBUTES)
    return min(sites, key=lambda site: (site.kind == "inline") != prefers_inline)


def build_declared_type(declaration: Declaration, site: DeclarationSite, style: AnnotationStyle) -> TypeExpression:
    """Return the type of `declaration`, in `ClassVar` if that is right and the project uses it."""
    variable = declaration.slot_ref.variable
    is_in_class_body = site.scope == f"{variable.class_name}."
    if declaration.is_class_variable and is_in_class_body and style.uses_option(variable.path, StyleOption.CLASS_VAR):
        return TypeExpression("subscript", "typing.ClassVar", (declaration.type,))
    return declaration.type


def insert_declarations(insertions: InsertionBuffer, declarations: Iterable[tuple[DeclarationSite, str, str]]) -> None:
    """Insert `declarations`, each given as its site, the variable's name and the annotation."""
    prologues: dict[DeclarationSite, str] = {}
    for site, name, annotation in declarations:
        if site.kind == "inline":
            insertions.insert_variable_annotation(site.offset, annotation)
        elif site.kind == "statement":
            insertions.insert_text(site.offset, f"{name}: {annotation}{site.separator}")
        else:
            prologues[site] = f"{prologues.get(site, '')}{site.separator}{name}: {annotation}"
    lines = insertions.lines
    for site, text in prologues.items():
        line, _ = lines.get_position(site.offset)
        before, after = "\n" * site.follows_docstring, "\n" * bool(lines.get_line(line + 1).strip())
        insertions.insert_text(lines.get_offset(line) + len(lines.get_line(line)), before + text + after)
