"""Resolve names to their run-time values, ignoring stubs and `TYPE_CHECKING` blocks."""

from collections.abc import Iterable, Mapping
from functools import partial

from annocov.dotted_names import get_last_name, get_root_name
from annocov.runtime.modules import LOCALS_SEPARATOR, LookupContext, RuntimeModule
from annocov.runtime.stdlib import UNSUPPORTED_VERSION, Arity, is_public_stdlib_name, load_stdlib_table
from annocov.runtime.values import (
    STRING_UNION_VERSION,
    UNKNOWN_VALUE,
    AbstractValue,
    ValueKind,
    compute_arity,
    get_typing_member,
    make_missing_value,
    resolve_external_name,
)
from annocov.scan.facts import Binding, ClassFacts, TypeExpression
from annocov.scan.queries.facts import ImportTimeFacts, TypeParameter
from annocov.semantic.graphs import TransitiveUnion
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import END_OF_MODULE, get_enclosing_scope
from annocov.semantic.resolver import NameResolver
from annocov.semantic.symbol_table import RecursiveLookupCache

_OPERATORS = ("__or__", "__ror__", "__getitem__")
# These decorators do not change how a class or function behaves under `|` and subscription.
_CLASS_DECORATORS = {"dataclass", "final", "total_ordering", "runtime_checkable", "unique"}
FUNCTION_DECORATORS = {"property", "cached_property", "staticmethod", "classmethod", "abstractmethod", "setter"}
_STANDARD_METACLASSES = ("builtins.type", "abc.ABCMeta")
_GENERIC_BASES = ("Generic", "Protocol")


def _has_only_decorators(decorators: tuple[str, ...], allowed: set[str]) -> bool:
    return all(get_last_name(decorator.removesuffix("()")) in allowed for decorator in decorators)


def evaluate_subscript(origin: AbstractValue) -> AbstractValue:
    """Return the value of `origin[...]`."""
    if origin.kind is ValueKind.SPECIAL_FORM or origin.name.startswith("typing."):
        return AbstractValue(ValueKind.SPECIAL_FORM)
    if origin.kind is ValueKind.CLASS and origin.name.startswith(("builtins.", "collections.")):
        return AbstractValue(ValueKind.CLASS)
    return UNKNOWN_VALUE


class RuntimeResolver:
    def __init__(
        self, resolver: NameResolver, minor_version: int, import_time_facts: Mapping[str, ImportTimeFacts] | None = None
    ) -> None:
        """Model `minor_version`. Version checks stay undecided in a file that `import_time_facts` lacks."""
        facts_by_path, no_facts = import_time_facts or {}, ImportTimeFacts()
        self.resolver = resolver
        self.minor_version = minor_version
        self.runtime_modules = {
            module.name: RuntimeModule(module, path, minor_version, facts_by_path.get(path, no_facts))
            for module in resolver.modules.values()
            for path in module.facts_by_path
            if path.endswith(".py")
        }
        self._values = RecursiveLookupCache[tuple[str, Binding, str], AbstractValue]()
        self._unknown_exports = TransitiveUnion(self._list_star_sources, self._may_export_unknown_names)

    def resolve_module(self, name: str) -> AbstractValue:
        if name in self.runtime_modules or (name in self.resolver.modules and not is_stdlib(name)):
            return AbstractValue(ValueKind.MODULE, name, UNSUPPORTED_VERSION)
        package = resolve_external_name(get_root_name(name), self.minor_version)
        return package if package.error else resolve_external_name(name, self.minor_version)

    def resolve_attribute(self, owner: AbstractValue, name: str) -> AbstractValue:
        if owner.kind not in (ValueKind.MODULE, ValueKind.UNKNOWN) or not owner.name:
            return UNKNOWN_VALUE
        fullname, module = f"{owner.name}.{name}", self.runtime_modules.get(owner.name)
        if module is None:
            return self.resolve_module(fullname)
        if value := self.lookup_global(module, name):
            return value
        if fullname in self.resolver.modules:
            return self.resolve_module(fullname)
        if self.has_static_namespace(module, name) and (reason := self._explain_unbound(module, name)):
            return make_missing_value(f"{owner.name} has {name} {reason}")
        return UNKNOWN_VALUE

    def has_static_namespace(self, module: RuntimeModule, name: str, before: int = END_OF_MODULE) -> bool:
        """Return whether `module` can only get the attribute `name` from a statement that binds it."""
        is_dynamic = self.lookup_global(module, "__getattr__", before) or self._has_dynamic_names(module)
        return not is_dynamic and not name.startswith("__")

    def _explain_unbound(self, owner: RuntimeModule, name: str) -> str:
        """Return why `name` is visible only to type checkers, or "" if they cannot see it either."""
        if name in owner.type_checking_names:
            return "only under TYPE_CHECKING"
        if name in owner.module.bindings:
            return "only in its stub"
        return "only for type checkers" if self.resolver.has_name(owner.module, name) else ""

    def _has_dynamic_names(self, owner: RuntimeModule) -> bool:
        """Return whether `owner` may have names that no statement in the project binds."""
        sources = owner.bindings.star_sources
        return owner.facts.may_write_globals or any(map(self._unknown_exports.compute_union, sources))

    def _list_star_sources(self, module_name: str) -> list[str]:
        module = self.runtime_modules.get(module_name)
        return module.bindings.star_sources if module else []

    def _may_export_unknown_names(self, module_name: str) -> bool:
        module = self.runtime_modules.get(module_name)
        if module is None:
            return module_name != "typing"
        return module.facts.may_write_globals or module.facts.has_dynamic_all

    def lookup_global(self, owner: RuntimeModule, name: str, before: int = END_OF_MODULE) -> AbstractValue | None:
        """Return the value of the global `name` in `owner` just before line `before` runs, or None if unbound."""
        if name in owner.facts.runtime_only_names:
            return UNKNOWN_VALUE
        for _, binding in reversed(owner.bindings.find_bindings(name, self._is_star_exported)):
            if binding.line >= before:
                continue
            value = self.evaluate_binding(owner, binding, name)
            if binding.member != "*" or not value.error:
                # An error is reported at the import, not at each use.
                return UNKNOWN_VALUE if binding.is_conditional or value.error else value
        return None

    def _is_star_exported(self, module_name: str, name: str) -> bool:
        if module_name in self.runtime_modules:
            return self.resolver.exports.is_star_exported(module_name, name)
        return is_public_stdlib_name(module_name, name)

    def evaluate_binding(self, module: RuntimeModule, binding: Binding, name: str) -> AbstractValue:
        key = (module.path, binding, name)
        return self._values.get_or_compute(key, partial(self._compute_value, module, binding, name), UNKNOWN_VALUE)

    def _compute_value(self, module: RuntimeModule, binding: Binding, name: str) -> AbstractValue:
        context = LookupContext(get_enclosing_scope(binding.name), binding.line)
        if binding.kind == "import":
            return self._evaluate_import(module, binding, name)
        if binding.kind == "class" and (definition := module.find_class(binding.name, binding.line)):
            return self._evaluate_class(module, definition, context)
        if binding.kind == "def":
            return self._evaluate_function(module, binding.name, binding.line + 1) or UNKNOWN_VALUE
        if binding.kind == "call":
            return self._evaluate_call(module, binding, context)
        for alias in module.aliases.get(binding.name, ()):
            if alias.line == binding.line:
                return self._evaluate_alias(module, alias.value.expression, context)
        if binding.kind == "alias" and not module.is_type_statement(binding):
            return self._evaluate_ignoring_errors(module, TypeExpression("name", binding.target), context)
        return UNKNOWN_VALUE

    def _evaluate_call(self, module: RuntimeModule, binding: Binding, context: LookupContext) -> AbstractValue:
        factory = get_typing_member(self.resolve_dotted_name(module, binding.target, context)[-1])
        if factory not in ("TypeVar", "ParamSpec", "TypeVarTuple"):
            return UNKNOWN_VALUE
        return UNKNOWN_VALUE._replace(type_parameter=TypeParameter(factory == "TypeVar", binding.has_default))

    def _evaluate_alias(
        self, module: RuntimeModule, expression: TypeExpression, context: LookupContext
    ) -> AbstractValue:
        if expression.kind == "union" and not expression.is_quoted and self.minor_version < STRING_UNION_VERSION:
            kinds = {self._evaluate_ignoring_errors(module, member, context).kind for member in expression.arguments}
            return AbstractValue(ValueKind.CLASS) if kinds <= {ValueKind.CLASS, ValueKind.NONE} else UNKNOWN_VALUE
        value = self._evaluate_ignoring_errors(module, expression, context)
        if expression.kind != "subscript" or value.kind not in (ValueKind.CLASS, ValueKind.SPECIAL_FORM):
            return value
        return value._replace(arity=self._compute_arity(module, expression.arguments, context))

    def _compute_arity(
        self, module: RuntimeModule, arguments: Iterable[TypeExpression], context: LookupContext
    ) -> Arity | None:
        """Return the arity that the type variables in `arguments` give, or None if an unknown name may be one."""
        parameters: dict[str, TypeParameter] = {}
        for expression in (inner for argument in arguments for inner in argument.iter_types()):
            if expression.kind in ("call", "other", "starred") or expression.is_quoted:
                return None
            if expression.kind != "name":
                continue
            value = self.resolve_dotted_name(module, expression.name, context)[-1]
            is_stdlib_class = bool(value.name) and value.kind is ValueKind.CLASS
            if value.type_parameter:
                parameters[expression.name] = value.type_parameter
            elif value.name == "typing.AnyStr" or not (is_stdlib_class or value.kind is ValueKind.NONE):
                return None
        return compute_arity(parameters.values())

    def _compute_class_arity(
        self, module: RuntimeModule, definition: ClassFacts, context: LookupContext
    ) -> Arity | None:
        """Return the arity of `definition` if `Generic` is certain to handle its subscripts, or else None."""
        parameters = module.import_time.type_parameters.get(definition.line)
        if module.facts.get_class_header(definition).type_parameters and not parameters:
            return None
        is_generic, arguments = bool(parameters), list[TypeExpression]()
        for base in module.facts.get_bases(definition):
            origin = self.resolve_dotted_name(module, base.expression.name, context)[-1]
            if get_typing_member(origin) in _GENERIC_BASES or (origin.is_class_definition and origin.arity):
                is_generic = True
                arguments += base.expression.arguments
            elif origin.kind is not ValueKind.CLASS or origin.min_subscript_version < UNSUPPORTED_VERSION:
                return None
        if not is_generic:
            return None
        return compute_arity(parameters) if parameters else self._compute_arity(module, arguments, context)

    def _evaluate_import(self, importer: RuntimeModule, binding: Binding, name: str) -> AbstractValue:
        target = importer.module.resolve_import(binding.target)
        module = self.resolve_module(binding.fullname or target)
        if module.error:
            return module
        if not binding.member:
            return self.resolve_module(target)
        member = name if binding.member == "*" else binding.member
        if target == importer.module.name and f"{target}.{member}" in self.resolver.modules:
            return self.resolve_module(f"{target}.{member}")
        return self.resolve_attribute(module, member)

    def _evaluate_ignoring_errors(
        self, module: RuntimeModule, expression: TypeExpression, context: LookupContext
    ) -> AbstractValue:
        """Evaluate the alias or base `expression`. Its errors belong to its definition, not to its uses."""
        if expression.is_quoted:
            return AbstractValue(ValueKind.STRING)
        if expression.kind not in ("name", "subscript"):
            return UNKNOWN_VALUE
        value = self.resolve_dotted_name(module, expression.name, context)[-1]
        if value.error:
            return UNKNOWN_VALUE
        return value if expression.kind == "name" else evaluate_subscript(value)

    def _evaluate_function(self, module: RuntimeModule, name: str, before: int) -> AbstractValue | None:
        definitions = [function for function in module.functions.get(name, ()) if function.line < before]
        if not definitions:
            return None
        is_plain = _has_only_decorators(definitions[-1].decorators, FUNCTION_DECORATORS)
        return (
            AbstractValue(ValueKind.FUNCTION, min_subscript_version=UNSUPPORTED_VERSION) if is_plain else UNKNOWN_VALUE
        )

    def _evaluate_class(self, module: RuntimeModule, definition: ClassFacts, context: LookupContext) -> AbstractValue:
        if not _has_only_decorators(definition.decorators, _CLASS_DECORATORS):
            return UNKNOWN_VALUE
        header, prefix = module.facts.get_class_header(definition), f"{definition.name}."
        bases = [
            self._evaluate_ignoring_errors(module, base.expression, context)
            for base in module.facts.get_bases(definition)
        ]
        attributes = {attribute.name for attribute in definition.attributes}
        methods = {
            name
            for name in (*_OPERATORS, "__class_getitem__")
            if name in attributes or prefix + name in module.functions
        }
        min_version = min(
            (base.min_subscript_version if base.kind is ValueKind.CLASS else 0 for base in bases),
            default=UNSUPPORTED_VERSION,
        )
        arity = None
        if "__class_getitem__" not in methods and not header.metaclass:
            arity = self._compute_class_arity(module, definition, context)
        if "__class_getitem__" in methods or header.type_parameters:
            min_version = 0
        has_custom_or = any(base.kind is ValueKind.CUSTOM_OR and not base.name for base in bases)
        if header.metaclass:
            metaclass = self._evaluate_ignoring_errors(module, TypeExpression("name", header.metaclass), context)
            has_custom_or = has_custom_or or not metaclass.operators.isdisjoint(("__or__", "__ror__"))
            if metaclass.name not in _STANDARD_METACLASSES:
                min_version = 0
        operators = frozenset(methods).union(*(base.operators for base in bases))
        kind = ValueKind.CUSTOM_OR if has_custom_or else ValueKind.CLASS
        return AbstractValue(kind, "", min_version, operators, arity=arity, is_class_definition=True)

    def resolve_dotted_name(
        self, module: RuntimeModule, dotted_name: str, context: LookupContext
    ) -> list[AbstractValue]:
        """Return the values of `a`, `a.b` and `a.b.c` for `dotted_name`, up to the first that is missing."""
        root_name, *attributes = dotted_name.split(".")
        values = [self._resolve_name(module, root_name, context)]
        for name in attributes:
            if not values[-1].error:
                values.append(self.resolve_attribute(values[-1], name))
        return values

    def _resolve_name(self, module: RuntimeModule, name: str, context: LookupContext) -> AbstractValue:
        if name == "None":
            return AbstractValue(ValueKind.NONE, min_subscript_version=UNSUPPORTED_VERSION)
        if name in context.type_parameters:
            return UNKNOWN_VALUE
        if context.scope and (local_value := self._lookup_in_scopes(module, name, context)):
            return local_value
        before = END_OF_MODULE if context.is_in_function else context.line
        outermost = get_root_name(context.scope)
        if before < END_OF_MODULE and (enclosing_class := module.find_class(outermost, context.line)):
            before = enclosing_class.line
        if global_value := self.lookup_global(module, name, before):
            return global_value
        if f"builtins.{name}" in load_stdlib_table().versions_by_name and name not in module.type_checking_names:
            builtin = resolve_external_name(f"builtins.{name}", self.minor_version)
            return UNKNOWN_VALUE if builtin.error and self._has_dynamic_names(module) else builtin
        return self._resolve_unbound(module, name, context)

    def _resolve_unbound(self, owner: RuntimeModule, name: str, context: LookupContext) -> AbstractValue:
        is_builtin = f"builtins.{name}" in load_stdlib_table().versions_by_name
        is_submodule = f"{owner.module.name}.{name}" in self.resolver.modules
        is_bound_on_line = any(
            binding.line == context.line and binding.kind != "class" for _, binding in owner.bindings.get(name, ())
        )
        if is_builtin or is_submodule or is_bound_on_line or self._has_dynamic_names(owner):
            return UNKNOWN_VALUE
        if name == get_root_name(context.scope):
            return make_missing_value(f"{name} is not defined until its class ends")
        member = context.scope + name
        if self.lookup_global(owner, name) or member in owner.bindings:
            return make_missing_value(f"{name} is defined only later")
        reason = self._explain_unbound(owner, name)
        return make_missing_value(f"{name} is defined {reason}") if reason else UNKNOWN_VALUE

    def _lookup_in_scopes(self, module: RuntimeModule, name: str, context: LookupContext) -> AbstractValue | None:
        """Look up `name` in the class that directly contains `context`, or in an enclosing function."""
        scope = context.scope
        while scope:
            if scope.endswith(LOCALS_SEPARATOR):
                owner = scope.removesuffix(LOCALS_SEPARATOR)
                if self._is_local(module, owner, name):
                    return UNKNOWN_VALUE
            else:
                owner = scope.removesuffix(".")
                class_facts = module.find_class(owner, context.line)
                if class_facts is None or name in module.facts.get_class_header(class_facts).type_parameters:
                    return UNKNOWN_VALUE
                if scope == context.scope and (member := self._lookup_member(module, class_facts, name, context.line)):
                    return member
            scope = get_enclosing_scope(owner)
        return None

    def _is_local(self, module: RuntimeModule, function_name: str, name: str) -> bool:
        local_name = function_name + LOCALS_SEPARATOR + name
        if local_name in module.bindings or local_name in module.functions:
            return True
        return any(
            name in function.slots or name in module.facts.get_signature(function).type_parameters
            for function in module.functions.get(function_name, ())
        )

    def _lookup_member(self, module: RuntimeModule, owner: ClassFacts, name: str, line: int) -> AbstractValue | None:
        """Look up `name` in the class `owner`. In `date: date | None = None`, the value is assigned first."""
        member = f"{owner.name}.{name}"
        bindings = [binding for _, binding in module.bindings.get(member, ()) if owner.line <= binding.line <= line]
        if bindings and not bindings[-1].is_conditional:
            value = self.evaluate_binding(module, bindings[-1], name)
            return UNKNOWN_VALUE if value.error else value
        if bindings or any(
            attribute.name == name and attribute.method_line is None and attribute.line <= line
            for attribute in owner.attributes
        ):
            return UNKNOWN_VALUE
        is_method = any(owner.line < method.line < line for method in module.functions.get(member, ()))
        return self._evaluate_function(module, member, line) if is_method else None
