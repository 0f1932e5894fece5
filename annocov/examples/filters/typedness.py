"""Distinguish project code with declared types from code whose types mypy only infers."""

from annocov.semantic.resolver import NameResolver, Symbol

_SKIPPED_KINDS = ("external", "module")


def resolve_decorators(resolver: NameResolver, cls: Symbol) -> list[Symbol]:
    names = [name for definition in resolver.get_class_definitions(cls) for name in definition.facts.decorators]
    return [
        symbol for name in names for symbol in resolver.resolve(resolver.modules[cls.module], name.removesuffix("()"))
    ]


def has_typed_methods(resolver: NameResolver, cls: Symbol) -> bool:
    functions = resolver.modules[cls.module].functions
    methods = [method for name in functions if name.startswith(f"{cls.name}.") for _, method in functions[name]]
    return any(any(method.annotations) for method in methods)


def has_annotated_members(resolver: NameResolver, cls: Symbol) -> bool:
    attributes = (attribute for _, facts in resolver.get_class_definitions(cls) for attribute in facts.attributes)
    return any(attribute.is_annotated for attribute in attributes) or has_typed_methods(resolver, cls)


def has_untyped_decorator(resolver: NameResolver, cls: Symbol) -> bool:
    """Return whether `cls` has an unannotated decorator that the project defines."""
    functions = [facts for symbol in resolve_decorators(resolver, cls) for _, facts in resolver.find_functions(symbol)]
    return any(not (facts.decorators or any(facts.annotations)) for facts in functions)


def _is_annotated(resolver: NameResolver, symbol: Symbol) -> bool:
    if symbol.kind == "class":
        return any(has_annotated_members(resolver, base) for base in resolver.get_mro(symbol) if base.kind == "class")
    if symbol.kind == "def":
        return any(any(facts.annotations) or facts.decorators for _, facts in resolver.find_functions(symbol))
    files = resolver.modules[symbol.module].facts_by_path.values()
    return any(variable.scope + variable.name == symbol.name for facts in files for variable in facts.variables)


def may_be_typed(resolver: NameResolver, symbol: Symbol) -> bool:
    """Return whether `symbol` is a project symbol that may get its type from an annotation or another package."""
    if symbol.kind not in ("def", "class"):
        return symbol.kind not in _SKIPPED_KINDS
    bases = resolver.get_mro(symbol) if symbol.kind == "class" else ()
    has_external_base = any(base.kind != "class" and base.name != "builtins.object" for base in bases)
    return has_external_base or _is_annotated(resolver, symbol)


def is_only_untyped_code(resolver: NameResolver, symbols: list[Symbol]) -> bool:
    """Return whether the project's `symbols` include a class or variable, and none of them is annotated."""
    internal = [symbol for symbol in symbols if symbol.kind not in _SKIPPED_KINDS]
    return any(symbol.kind != "def" for symbol in internal) and not any(
        _is_annotated(resolver, symbol) for symbol in internal
    )


def is_attribute_inferred(resolver: NameResolver, class_name: str, attribute: str) -> bool:
    """Return whether the project's classes named `class_name` have `attribute`, and none annotates it."""
    classes = [cls for module in resolver.modules.values() for cls in module.classes.get(class_name, ())]
    members = [member for cls in classes for member in cls.facts.attributes if member.name == attribute]
    return bool(members) and not any(member.is_annotated for member in members)
