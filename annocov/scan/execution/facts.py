"""Facts about a module's run-time behavior. They are cached by content, so they hold no path."""

from enum import Enum

from msgspec import Struct

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, TypeExpression


class RuntimeStatementKind(Enum):
    FUNCTION = "function"
    CLASS = "class"
    IMPORT = "import"
    CONDITION = "condition"
    STATEMENT = "statement"
    DUNDER_ALL = "list of exports"
    OVERLOAD = "overload with no implementation after it"
    UNDEFINED_NAME = "undefined name"


class StatementRole(Enum):
    """The purpose of a statement, provided that no run-time code uses the name that it binds."""

    RUNTIME = "running"
    TYPING = "typing"
    AMBIGUOUS = "either"  # typing, if an annotation references it


class RuntimeStatement(Struct, array_like=True, gc=False):
    """A function or statement without its types. Equal digests mean equal behavior."""

    kind: RuntimeStatementKind
    symbol: str
    line: int
    column: int
    digest: str
    used_names: frozenset[str]
    enclosing_branch_id: int | None  # of the innermost enclosing `if` or `try`
    branch_id: int | None = None  # for a condition, the ID of its `if` or `try`
    bound_names: tuple[str, ...] = ()
    role: StatementRole = StatementRole.RUNTIME
    detail: str = ""  # the imported or undefined name


class RuntimeAnnotation(CachedStruct, frozen=True):
    """The type of a function's slot or a class attribute. `name` is empty for a subscripted base class."""

    name: str
    line: int
    column: int
    expression: TypeExpression | None  # None for `name = call()`, which attrs may treat as a field
    is_postponed: bool = False
    callee: str = ""  # of the assigned value
    local_imports: tuple[str, ...] = ()  # the imports that it needs from enclosing functions


class RuntimeSummary(CachedStruct, frozen=True):
    """A module's run-time behavior. Keys are qualified names of functions and classes, or "" for the module."""

    statements: tuple[RuntimeStatement, ...]
    typing_names: frozenset[str]
    annotations: dict[str, list[RuntimeAnnotation]]


RUNTIME_SUMMARY_JOB = Job(
    "Analyzing run-time behaviour",
    "annocov.scan.execution.summary:summarize_runtime",
    RuntimeSummary,
    decode_lazily=True,
)
