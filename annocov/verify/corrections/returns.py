"""Correct a return annotation, from what the function returns or yields."""

from collections.abc import Sequence

from annocov.checker import codes
from annocov.checker.diagnostics import ErrorKind
from annocov.checker.printed_types import ANY_TYPE
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.site_facts import BODY_SITES_JOB, BodySites, ValueSite
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.semantic.normalized_types import (
    ELLIPSIS,
    LITERAL_FULLNAME,
    NONE_TYPE,
    get_union_members,
    make_builtin,
    make_generic,
    make_union,
    retain_type,
)
from annocov.verify.corrections.context import CorrectionContext
from annocov.verify.corrections.models import Conflicts, UndecidedError
from annocov.verify.corrections.names import normalize_symbol
from annocov.verify.corrections.values import get_arguments, get_class_name
from annocov.verify.models import ClassifiedError, ConflictKind

_ITERATOR_NAMES = ("AsyncGenerator", "AsyncIterable", "AsyncIterator", "Generator", "Iterable", "Iterator")
_COLLECTION_NAMES = ("Collection", "Sequence", "list")
_EMPTY_NAMES = ("Never", "NoReturn", "None")
_NONE_METHODS = (".__init__", ".__init_subclass__")
_FALSE_TYPE = make_generic(LITERAL_FULLNAME, [TypeExpression("constant", "False")])


def _get_literal_type(site: ValueSite) -> TypeExpression:
    if site.literal_type == "None":
        return NONE_TYPE
    return make_builtin(site.literal_type) if site.literal_type else ANY_TYPE


class ReturnCorrector:
    """Corrects the return annotation of `function`."""

    def __init__(self, context: CorrectionContext, function: FunctionRef, annotation: AnnotationRef) -> None:
        project = context.project
        results, _ = project.runner.run_job(BODY_SITES_JOB, project.tree, [function.path])
        sites: BodySites | None = results.get(function.path, {}).get(function.definition.offset)
        if sites is None:
            raise UndecidedError
        self._context = context
        self._function = function
        self._annotation = annotation
        self._sites = sites
        self._old_type = retain_type(annotation.located.expression)

    def correct_return(self, conflicts: Conflicts) -> TypeExpression:
        # The errors in callers and subclasses are a consequence if the body contradicts the annotation too.
        errors = [
            error for kind, error in conflicts if kind in (ConflictKind.RETURN_VALUE, ConflictKind.MISSING_RETURN)
        ]
        if not errors:
            return self._correct_override(conflicts)
        if any(error.mismatch.kind is ErrorKind.INVALID_RETURN_TYPE for error in errors):
            return self._correct_required_form()
        if self._sites.yielded:
            return self._correct_yield_type(errors)
        return self._merge_values(self._old_type, self._sites.returned, errors)

    def _correct_override(self, conflicts: Conflicts) -> TypeExpression:
        """Correct `tuple[X]` where subclasses return longer tuples, and `Iterable` where the base has `Iterator`."""
        old_type, name = self._old_type, get_class_name(self._old_type)
        if len(old_type.arguments) != 1 or any(
            error.mismatch.kind is not ErrorKind.RETURN_OVERRIDE for _, error in conflicts
        ):
            raise UndecidedError
        parse_type = self._context.names.parse_message_type
        other_names = {
            (kind, parse_type(error.mismatch.actual if kind is ConflictKind.SUBCLASS else error.mismatch.expected).name)
            for kind, error in conflicts
        }
        if name == "tuple" and other_names == {(ConflictKind.SUBCLASS, "builtins.tuple")}:
            return make_generic("builtins.tuple", [*get_arguments(old_type), ELLIPSIS])
        if name == "Iterable" and other_names == {(ConflictKind.BASE_CLASS, "collections.abc.Iterator")}:
            return make_generic("collections.abc.Iterator", get_arguments(old_type))
        raise UndecidedError

    def _correct_required_form(self) -> TypeExpression:
        """Return the type that mypy requires of `__init__`, `__exit__` or a generator."""
        if self._function.name.endswith(_NONE_METHODS):
            return NONE_TYPE
        if self._function.name.endswith((".__exit__", ".__aexit__")):
            return _FALSE_TYPE
        yielded, old_type = self._sites.yielded, self._old_type
        # A generator that receives or returns a value needs the other arguments of `Generator`.
        if not yielded or ValueSite() in yielded or any(site.literal_type != "None" for site in self._sites.returned):
            raise UndecidedError
        get_type = self._get_site_type if get_class_name(old_type) in _EMPTY_NAMES else _get_literal_type
        yield_types = list(dict.fromkeys(map(get_type, yielded)))
        if ANY_TYPE not in yield_types and not self._context.widener.is_subtype(make_union(yield_types), old_type):
            item_type = self._context.add_values(self._annotation, [], yield_types)
        elif get_class_name(old_type) in (*_ITERATOR_NAMES, *_COLLECTION_NAMES) and old_type.arguments:
            item_type = get_arguments(old_type)[0]
        elif ANY_TYPE in yield_types and get_class_name(old_type) in (
            *_EMPTY_NAMES,
            *_ITERATOR_NAMES,
            *_COLLECTION_NAMES,
        ):
            raise UndecidedError
        else:
            item_type = old_type
        return make_generic(f"collections.abc.{'Async' * self._sites.is_async}Iterator", [item_type])

    def _correct_yield_type(self, errors: Sequence[ClassifiedError]) -> TypeExpression:
        expression = self._annotation.located.expression
        iterator = self._context.names.resolve_in_annotation(self._annotation, expression.name)
        is_iterator = expression.short_name in _ITERATOR_NAMES and expression.arguments
        if not (iterator and is_iterator) or any(error.diagnostic.code != codes.MISC for error in errors):
            raise UndecidedError
        item_type, *other_arguments = get_arguments(self._old_type)
        new_item_type = self._merge_values(item_type, self._sites.yielded, errors)
        return make_generic(normalize_symbol(iterator), [new_item_type, *other_arguments])

    def _find_site(self, sites: Sequence[ValueSite], error: ClassifiedError) -> ValueSite | None:
        """Return the one of `sites` whose whole value `error` rejects."""
        lines, (start, end) = self._context.project.get_line_index(error.path), self._context.get_offsets(error)
        return next(
            (
                site
                for site in sites
                if start < site.end and site.start < end
                if not (lines.text[site.start : start] + lines.text[end : site.end]).strip("() \t\n\\")
            ),
            None,
        )

    def _get_value_type(self, error: ClassifiedError, site: ValueSite | None) -> TypeExpression:
        if error.mismatch.actual:
            return self._context.get_value_type(error)
        if self._old_type != NONE_TYPE and not site and error.mismatch.kind is not ErrorKind.INCOMPATIBLE_VALUE:
            return NONE_TYPE  # a bare `return`, or the end of the body
        return self._get_site_type(site) if site else ANY_TYPE

    def _get_site_type(self, site: ValueSite) -> TypeExpression:
        if site.literal_type or site.kind == "yield from":
            return _get_literal_type(site)
        return self._context.get_revealed_type(self._function.path, site.start, site.end)

    def _merge_values(
        self, old_type: TypeExpression, sites: Sequence[ValueSite], errors: Sequence[ClassifiedError]
    ) -> TypeExpression:
        """Return a type for the values at `sites`. It has `old_type` only if one of those values is of that type."""
        sites_by_error = {error: self._find_site(sites, error) for error in errors}
        values = [self._get_value_type(error, site) for error, site in sites_by_error.items()]
        rejected_sites = set(sites_by_error.values())
        accepted_types = {_get_literal_type(site) for site in sites if site not in rejected_sites}
        summary = self._context.finder.find_summary(self._function)
        if not self._sites.yielded and (summary is None or summary.has_implicit_return):
            accepted_types.add(NONE_TYPE)
        members = list(get_union_members(old_type))
        has_whole_values = all(value.kind != "union" and value.name != LITERAL_FULLNAME for value in values)
        if has_whole_values and accepted_types <= {NONE_TYPE}:
            members = []
            values += accepted_types
        return self._context.add_values(self._annotation, members, values)
