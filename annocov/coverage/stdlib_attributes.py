"""Look up the attributes that typeshed declares for the classes of the standard library."""

from functools import cache
from pathlib import Path
lazy import tomllib

from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.resolver import Symbol

STDLIB_ATTRIBUTES_PATH = Path(__file__).with_name("stdlib_attributes.toml")


@cache
def _load_table() -> dict[str, frozenset[str]]:
    groups: dict[str, str] = tomllib.loads(STDLIB_ATTRIBUTES_PATH.read_text("utf-8"))
    attribute_sets = ((classes, frozenset(attributes.split())) for classes, attributes in groups.items())
    return {name: attributes for classes, attributes in attribute_sets for name in classes.split()}


def has_stdlib_attribute(base: Symbol, name: str) -> bool:
    """Return whether `base` is a standard library class that declares or inherits the variable or property `name`."""
    return base.kind == "external" and is_stdlib(base.name) and name in _load_table().get(base.name, ())
