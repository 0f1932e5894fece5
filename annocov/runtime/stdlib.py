"""Load the table of which Python versions support each standard library name in an annotation."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, toml

STDLIB_TABLE_PATH = Path(__file__).with_name("stdlib.toml")
UNSUPPORTED_VERSION = 99
UNLIMITED_COUNT = 99


class Arity(NamedTuple):
    """The number of type arguments that a subscript takes. A `maximum` of `UNLIMITED_COUNT` is no limit."""

    minimum: int
    maximum: int

    def is_valid_count(self, count: int) -> bool:
        return self.minimum <= min(count, UNLIMITED_COUNT) <= self.maximum


class MinVersions(Struct, frozen=True):
    """The first minor version in which `X`, `X[int]`, `X | None` and `X | "Name"` work, and that which removed `X`."""

    exists: int
    subscript: int
    union: int
    union_with_string: int
    removed: int


class _StdlibGroup(Struct):
    since: MinVersions
    names: dict[str, str]


class _StdlibDocument(Struct):
    oldest: int
    newest: int
    arities: dict[str, dict[int, Arity]]
    keywords: dict[str, dict[str, int]]
    groups: list[_StdlibGroup]


class StdlibTable(NamedTuple):
    """The versions of each name, including `modules`, and the range of minor versions that the table covers.

    `arities` has each version that changed a name's arity, and `keywords` the first version of each keyword of a call.
    """

    versions_by_name: dict[str, MinVersions]
    modules: set[str]
    min_minor_version: int
    max_minor_version: int
    arities: dict[str, dict[int, Arity]]
    keywords: dict[str, dict[str, int]]

    def get_arity(self, name: str, minor_version: int) -> Arity | None:
        """Return the arity of `name` on `minor_version`, or None if it never checks its number of arguments."""
        changes = self.arities.get(name, {})
        return next((arity for minor, arity in reversed(changes.items()) if minor <= minor_version), None)


@cache
def load_stdlib_table() -> StdlibTable:
    document = toml.decode(STDLIB_TABLE_PATH.read_bytes(), type=_StdlibDocument)
    members: dict[str, MinVersions] = {}
    modules: dict[str, MinVersions] = {}
    for group in document.groups:
        for module, names in group.names.items():
            for name in names.split():
                if name == ".":
                    modules[module] = group.since
                else:
                    members[f"{module}.{name}"] = group.since
    # Members take precedence: the class `unittest.main` shadows the module of that name.
    return StdlibTable(
        modules | members,
        modules.keys() - members.keys(),
        document.oldest,
        document.newest,
        document.arities,
        document.keywords,
    )


def is_public_stdlib_name(module_name: str, name: str) -> bool:
    """Return whether `module_name` is in the standard library and still has the public member `name`."""
    versions = load_stdlib_table().versions_by_name.get(f"{module_name}.{name}")
    return not name.startswith("_") and versions is not None and versions.removed == UNSUPPORTED_VERSION
