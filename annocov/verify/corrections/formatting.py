"""Add a correction to a finding, as text."""

from msgspec.structs import replace

from annocov.findings import Finding
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import NONE_TYPE, find_retained_type, format_type, get_short_name, make_generic
from annocov.verify.corrections.models import Correction


def _convert_unions(expr: TypeExpression) -> TypeExpression:
    """Return `expr` with `Optional` and `Union` in place of `|`."""
    if find_retained_type(expr):
        return expr
    arguments = tuple(map(_convert_unions, expr.arguments))
    if expr.kind != "union":
        return replace(expr, arguments=arguments)
    if arguments[1:] == (NONE_TYPE,):
        return make_generic("typing.Optional", arguments[:1])
    return make_generic("typing.Union", arguments)


def _uses_typing_unions(project: Project, path: str) -> bool:
    parts = [part for located in project.facts[path].iter_annotations() for part in located.expression.iter_types()]
    typing_count = sum(part.kind == "subscript" and part.short_name in ("Optional", "Union") for part in parts)
    return typing_count > sum(part.kind == "union" for part in parts)


def attach_correction(project: Project, finding: Finding, correction: Correction | None) -> Finding:
    """Return `finding` with the text of `correction`. Its new names are unqualified; `--fix` imports them."""
    if correction is None:
        return finding
    bindings = project.resolver.modules_by_path[finding.path].bindings
    expr = _convert_unions(correction.type) if _uses_typing_unions(project, finding.path) else correction.type

    def format_name(name: str) -> str:
        short_name = get_short_name(name)
        return name if name == f"{short_name}.{short_name}" and short_name in bindings else short_name

    imports = [f"Import {name.replace(':', '.')}." for name in correction.imported_names]
    hint = "\n".join(filter(None, [finding.hint, *imports]))
    return replace(finding, hint=hint, correction=format_type(expr, format_name))
