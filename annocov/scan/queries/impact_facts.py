"""Result types and jobs of the passes for change impact analysis."""

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

ALL_NAMES = "*"  # as a name: every name of a module, including those that it lacks
CHECK_ORDER = "<order>"  # as a name: the position of a module in its import cycle, on which inferred types depend
TYPE_SUFFIX = ".__type__"  # ends a name in a string, which is no use of a variable or module as a value
ALIAS_SUFFIX = ".<alias>"  # ends a reference that may give a module another name, as in `backend = lib.fast`


class ImportEntry(CachedStruct, frozen=True):
    """An imported `name`, in any scope. `module` keeps its leading dots, and `member` is empty for `import module`.

    `bound_module` is `a` for `import a.b`. `condition` is a digest of all that decides whether mypy follows the
    import, and is empty if it always does. `is_type_only` is set under `if TYPE_CHECKING` outside functions.
    """

    name: str
    module: str
    member: str
    bound_module: str
    condition: str
    is_type_only: bool


class TokenIndex(CachedStruct, frozen=True):
    """A file's imports, and a superset of its references: the dotted names that start with each root name."""

    imports: tuple[ImportEntry, ...]
    dotted_names: dict[str, tuple[str, ...]]


class ModuleInterface(CachedStruct, frozen=True):
    """What decides the types of a file's global names.

    Such a type stays the same while its entry in `digests` and the types of its `dependencies` do. A key of
    `dependencies` that is neither an identifier nor `ALL_NAMES` is an intermediate result. `references` has the dotted
    names of the whole file, and `defined_names` the names that are not just imported.
    """

    digests: dict[str, str]
    dependencies: dict[str, frozenset[str]]
    references: frozenset[str]
    defined_names: frozenset[str]


NAME_INDEX_JOB = Job("Indexing names", "annocov.scan.queries.name_index:build_name_index", TokenIndex)
DECLARATIONS_JOB = Job("Reading declarations", "annocov.scan.queries.declarations:build_declarations", ModuleInterface)
INTERFACE_JOB = Job("Reading references", "annocov.scan.queries.declarations:build_interface", ModuleInterface)
