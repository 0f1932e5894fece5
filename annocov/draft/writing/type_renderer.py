"""Render the types for one file, and collect the imports that they require."""

from typing import NamedTuple

from msgspec.structs import replace

from annocov.dotted_names import get_root_name
from annocov.draft.writing.models import AnnotationSite, ImportSpec, TypeReference, UnwritableAnnotationError
from annocov.draft.writing.name_conflicts import NameConflictChecker
from annocov.draft.writing.references import TypeReferenceFinder
from annocov.draft.writing.style import AnnotationStyle, StyleOption
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import find_retained_type, quote_annotation

_QUOTES = ("'", '"')


class RenderedType(NamedTuple):
    """A type in the names of its file. `required_imports` is keyed by dotted name.

    `retained_types` are the parts of `expression` that come unchanged from the annotation that it replaces.
    """

    expression: TypeExpression
    required_imports: dict[str, ImportSpec]
    retained_types: set[TypeExpression]


def _is_simple_string(literal: str) -> bool:
    return literal.startswith(_QUOTES) and not any(char in literal[1:-1] for char in (*_QUOTES, "\\"))


def format_annotation(expr: TypeExpression, quote: str) -> str:
    """Return the source text of `expr`, with its forward references enclosed in `quote`."""

    def insert_quotes(part: TypeExpression) -> TypeExpression:
        # `|` does not accept a string operand, so one forward reference quotes its whole union.
        if part.is_quoted or (part.kind == "union" and any(member.is_quoted for member in part.arguments)):
            return TypeExpression("other", quote_annotation(part.text, quote))
        return replace(part, arguments=tuple(map(insert_quotes, part.arguments)))

    return insert_quotes(expr).text


class TypeRenderer:
    """Renders types for one file. If two types need the same new name, the first reserves it."""

    def __init__(
        self, path: str, style: AnnotationStyle, references: TypeReferenceFinder, conflicts: NameConflictChecker
    ) -> None:
        self._path = path
        self._style = style
        self._references = references
        self._conflicts = conflicts
        self._reserved: dict[str, ImportSpec] = {}

    @property
    def quote_char(self) -> str:
        return "'" if self._style.uses_option(self._path, StyleOption.SINGLE_QUOTES) else '"'

    def render_type(self, expr: TypeExpression, definition: AnnotationSite) -> RenderedType:
        rendered = RenderedType(expr, {}, set())
        return rendered._replace(expression=self._render(expr, definition, rendered))

    def _render(self, expr: TypeExpression, definition: AnnotationSite, rendered: RenderedType) -> TypeExpression:
        """Return `expr` in the names of the file, and add its imports and retained types to `rendered`."""
        if retained := find_retained_type(expr):
            rendered.retained_types.add(retained)
            return retained
        if expr.kind == "union" and self._style.uses_option(self._path, StyleOption.TYPING_UNIONS):
            expr = self._build_typing_union(expr.arguments)
        if expr.kind == "constant" and _is_simple_string(expr.name):
            return TypeExpression("constant", self.quote_char + expr.name[1:-1] + self.quote_char)
        if expr.name == "None" or expr.kind == "constant":
            return expr
        name = expr.name
        if expr.kind in ("name", "subscript") and name not in ("True", "False"):
            name, spec = self._select_reference(expr, definition)
            if spec:
                rendered.required_imports[name] = self._reserved[spec.bound_name] = spec
        return TypeExpression(expr.kind, name, tuple(self._render(arg, definition, rendered) for arg in expr.arguments))

    def _build_typing_union(self, members: tuple[TypeExpression, ...]) -> TypeExpression:
        others = tuple(member for member in members if member.name != "None")
        if others == members or (len(others) > 1 and self._style.uses_option(self._path, StyleOption.NONE_IN_UNION)):
            return TypeExpression("subscript", "typing.Union", members)
        inner = (TypeExpression("subscript", "typing.Union", others),) if len(others) > 1 else others
        return TypeExpression("subscript", "typing.Optional", inner)

    def _select_reference(self, expr: TypeExpression, definition: AnnotationSite) -> TypeReference:
        for reference in self._references.iter_references(self._path, expr.name, expr.kind == "subscript"):
            head = get_root_name(reference.dotted_name)
            if self._is_available(reference) and not self._conflicts.is_shadowed(self._path, definition, head):
                return reference
        raise UnwritableAnnotationError(f"each name for {expr.name.replace(':', '.')} may mean something else here")

    def _is_available(self, reference: TypeReference) -> bool:
        spec = reference.required_import
        if spec is None:
            return True
        reserved = self._reserved.get(spec.bound_name, spec)
        are_packages = not (reserved.member or reserved.alias or spec.member or spec.alias)
        return (reserved == spec or are_packages) and self._conflicts.is_available(self._path, spec)
