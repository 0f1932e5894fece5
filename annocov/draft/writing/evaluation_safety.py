"""Decide whether an annotation is certain to evaluate without an exception."""

from annocov.dotted_names import get_root_name
from annocov.draft.writing.models import AnnotationSite
from annocov.draft.writing.style import AnnotationStyle
from annocov.draft.writing.type_renderer import RenderedType
from annocov.runtime.evaluation import check_argument_count
from annocov.runtime.modules import LookupContext, RuntimeModule
from annocov.runtime.resolver import RuntimeResolver
from annocov.runtime.values import (
    UNION_OPERATOR_VERSION,
    UNKNOWN_VALUE,
    AbstractValue,
    ValueKind,
    resolve_external_name,
)
from annocov.scan.facts import TypeExpression
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import NameResolver

_TYPE_KINDS = (ValueKind.CLASS, ValueKind.SPECIAL_FORM, ValueKind.NONE)


class EvaluationSafetyChecker:
    """The converse of `verify`, which reports what is certain to raise: here an unknown result is unsafe."""

    def __init__(self, resolver: NameResolver, style: AnnotationStyle, minor_version: int) -> None:
        self._resolver = resolver
        self._style = style
        self._minor_version = minor_version
        self._runtime = RuntimeResolver(resolver, minor_version)

    def can_evaluate(self, path: str, definition: AnnotationSite, rendered: RenderedType) -> bool:
        """Return whether `rendered` evaluates at `definition`, assuming that its required imports run."""
        module = self._runtime.runtime_modules[self._resolver.modules_by_path[path].name]
        # A nested def may run during the module's import, so it cannot rely on later bindings either.
        outermost = get_root_name(definition.name)
        lines = [line for line, _ in module.bindings.get(outermost, ()) if line <= definition.line]
        line = max(lines, default=definition.line) if get_enclosing_scope(definition.name) else definition.line
        return self._is_safe(rendered.expression, module, LookupContext("", line), rendered)

    def _is_safe(
        self,
        expr: TypeExpression,
        module: RuntimeModule,
        context: LookupContext,
        rendered: RenderedType,
        in_union: bool = False,
    ) -> bool:
        if expr in rendered.retained_types and (expr.is_quoted or not in_union):
            return True
        if expr.kind == "union" and self._minor_version < UNION_OPERATOR_VERSION:
            return False
        if expr.kind in ("name", "subscript") and expr.name not in ("True", "False"):
            value = self._resolve_value(expr.name, module, context, rendered)
            if expr.kind == "subscript":
                if value.kind not in (*_TYPE_KINDS, ValueKind.FUNCTION) or not self._is_subscriptable(value):
                    return False
                if check_argument_count(value, expr, self._minor_version):
                    return False
            elif value.kind not in _TYPE_KINDS:
                return not in_union and self._is_defined(expr.name, value)
        return all(self._is_safe(arg, module, context, rendered, expr.kind == "union") for arg in expr.arguments)

    def _is_defined(self, dotted_name: str, value: AbstractValue) -> bool:
        """Return whether the project imports or evaluates an external name, which may otherwise be stub-only."""
        is_external = value.kind is ValueKind.UNKNOWN and bool(value.name)
        return is_external and ("." not in dotted_name or value.name in self._style.evaluated_fullnames)

    def _is_subscriptable(self, value: AbstractValue) -> bool:
        """Return whether `value` supports `[]`, which is known only for the standard library."""
        return bool(value.name) and value.min_subscript_version <= self._minor_version

    def _resolve_value(
        self, dotted_name: str, module: RuntimeModule, context: LookupContext, rendered: RenderedType
    ) -> AbstractValue:
        if spec := rendered.required_imports.get(dotted_name):
            imported = ".".join(filter(None, (spec.module, spec.member)))
            return resolve_external_name(imported + dotted_name.removeprefix(spec.prefix), self._minor_version)
        *parents, value = self._runtime.resolve_dotted_name(module, dotted_name, context)
        # A module of the project may be partially initialized, and any module may lack its submodules.
        if len(parents) > 1 or any(parent.name in self._resolver.modules for parent in parents):
            return UNKNOWN_VALUE
        return value
