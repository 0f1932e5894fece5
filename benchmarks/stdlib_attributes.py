"""Write annocov's table of the attributes of standard library classes, from mypy's copy of typeshed.

python -m benchmarks.stdlib_attributes
"""

from collections import defaultdict
from collections.abc import Iterator

from annocov import open_project
from annocov.coverage.stdlib_attributes import STDLIB_ATTRIBUTES_PATH
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.semantic.resolver import NameResolver, Symbol
from benchmarks import corpora
from benchmarks.stdlib_table import TYPESHED_DIRECTORY

HEADER = """# Written by `python -m benchmarks.stdlib_attributes`. Each key lists classes, and its value has
# the variables and properties that typeshed declares for them and their bases.
"""
EXCLUDED_PACKAGES = ("encodings", "distutils", "lib2to3")  # large, and removed or rarely subclassed


def iter_attribute_names(resolver: NameResolver, symbol: Symbol) -> Iterator[str]:
    """Yield the annotated variables and the properties of the class `symbol`, with those that it inherits."""
    for base in resolver.get_mro(symbol):
        for path, definition in resolver.get_class_definitions(base):
            yield from (attribute.name for attribute in definition.attributes if attribute.is_annotated)
            for function in resolver.modules[base.module].facts_by_path[path].functions:
                if "property" in function.decorators and get_parent_name(function.name) == base.name:
                    yield get_last_name(function.name)


def can_subclass(resolver: NameResolver, symbol: Symbol) -> bool:
    definitions = resolver.get_class_definitions(symbol)
    return bool(definitions) and not any("final" in definition.facts.decorators for definition in definitions)


def build_table(resolver: NameResolver) -> str:
    classes_by_attributes: dict[str, list[str]] = defaultdict(list)
    for module in sorted(resolver.modules.values(), key=lambda module: module.name):
        if not module.is_public or get_root_name(module.name) in EXCLUDED_PACKAGES:
            continue
        for name in sorted(resolver.exports.get_star_exports(module.name, public_only=True)):
            classes = [symbol for symbol in resolver.resolve(module, name) if can_subclass(resolver, symbol)]
            names = {attribute for symbol in classes for attribute in iter_attribute_names(resolver, symbol)}
            if attributes := " ".join(sorted(attribute for attribute in names if not attribute.startswith("_"))):
                classes_by_attributes[attributes].append(f"{module.name}.{name}")
    return HEADER + "".join(f"'{' '.join(names)}' = '{value}'\n" for value, names in classes_by_attributes.items())


if __name__ == "__main__":
    with corpora.create_temp_copy(TYPESHED_DIRECTORY) as root:
        (root / "pyproject.toml").write_text("[tool.annocov]\npaths = ['.']\n")
        with open_project(start=root) as session:
            STDLIB_ATTRIBUTES_PATH.write_text(build_table(session.project.resolver))
