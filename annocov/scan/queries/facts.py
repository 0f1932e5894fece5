"""Result types and jobs of the on-demand passes. Results are cached by content, so they hold no path."""

from enum import Enum
from typing import Literal

from msgspec import field

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, LocatedExpression


class BodyFacts(CachedStruct, frozen=True):
    """The names that each function's body binds, keyed by offset."""

    local_names: dict[int, frozenset[str]]


BODY_FACTS_JOB = Job("Reading function bodies", "annocov.scan.queries.bodies:collect_body_facts", BodyFacts)
USED_NAMES_JOB = Job(
    "Reading the uses of imports", "annocov.scan.queries.used_names:collect_used_names", frozenset[str]
)


LAZY_MODULES_VARIABLE = "__lazy_modules__"
# typing's functions whose calls are recorded, and which of their positional arguments are types.
TYPE_ARGUMENT_SLICES = {
    "cast": slice(1),
    **dict.fromkeys(("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType"), slice(1, None)),
    **dict.fromkeys(("TypedDict", "NamedTuple"), slice(1, None)),
}


class NameRead(CachedStruct, frozen=True):
    """A read of the dotted `name` in `scope`, by the statement on `line`."""

    name: str
    scope: str
    line: int
    is_decorator: bool = False


class TypingCall(CachedStruct, frozen=True):
    """A call of one of `TYPE_ARGUMENT_SLICES`. `target` is the variable that its statement assigns, if any."""

    target: str
    scope: str
    line: int
    callee: LocatedExpression
    types: tuple[LocatedExpression, ...]
    keywords: tuple[str, ...]


class TypeParameter(CachedStruct, frozen=True):
    is_single_type: bool  # not `*Ts` or `**P`
    has_default: bool


class ImportTimeFacts(CachedStruct, frozen=True):
    """What the statements that always run at import do on one Python version. Dictionary keys are lines.

    `selected_lines` and `skipped_lines` are in the branches of version checks that this version takes and skips.
    `lazy_modules` has the value of `__lazy_modules__` from each line on, or None if it is not a literal.
    """

    reads: list[NameRead] = field(default_factory=list)
    calls: list[TypingCall] = field(default_factory=list)
    type_parameters: dict[int, tuple[TypeParameter, ...]] = field(default_factory=dict)
    class_keywords: dict[int, tuple[str, ...]] = field(default_factory=dict)
    lazy_modules: dict[int, tuple[str, ...] | None] = field(default_factory=dict)
    selected_lines: set[int] = field(default_factory=set)
    skipped_lines: set[int] = field(default_factory=set)


# Its argument is the minor version.
IMPORT_TIME_JOB = Job(
    "Reading top-level code", "annocov.scan.queries.import_time:collect_import_time_facts", ImportTimeFacts
)


class ImportPosition(CachedStruct, frozen=True):
    """The `line` and `column` of a member in a `from` import. `name` is the name that it binds."""

    name: str
    statement_line: int
    line: int
    column: int


IMPORT_POSITIONS_JOB = Job(
    "Reading imports", "annocov.scan.queries.import_positions:collect_import_positions", list[ImportPosition]
)


class InjectedGlobal(CachedStruct, frozen=True):
    """A name and its value: `suffix` appended to an imported name, or a literal if `module` is empty.

    If both are empty, the value is unknown. `name` is `*` for a star import.
    """

    name: str
    module: str = ""  # as in the source, so it may be relative
    member: str = ""
    suffix: str = ""


CONFTEST_GLOBALS_JOB = Job(
    "Reading conftest", "annocov.scan.queries.doctest_globals:collect_conftest_globals", tuple[InjectedGlobal, ...]
)
SPHINX_GLOBALS_JOB = Job(
    "Reading conf.py", "annocov.scan.queries.doctest_globals:collect_sphinx_globals", tuple[InjectedGlobal, ...]
)
DYNAMIC_GLOBALS_JOB = Job(
    "Looking for run-time names", "annocov.scan.queries.doctest_globals:has_dynamic_globals", bool
)


class ReturnKind(Enum):
    """The category of a returned expression."""

    NONE = "none"
    LITERAL = "literal"  # `detail` is its built-in type
    COMPARISON = "comparison"  # not always `bool`: comparing arrays gives an array
    CALL = "call"  # `detail` is the callee
    NAME = "name"  # `detail` is the dotted name
    OTHER = "other"


class ReturnValue(CachedStruct, frozen=True):
    kind: ReturnKind
    detail: str = ""


class FunctionSummary(CachedStruct, frozen=True):
    """Facts about a body. `is_trivial`: it does nothing or only raises. Keys are parameter names."""

    return_values: tuple[ReturnValue, ...]
    has_implicit_return: bool
    has_final_return_none: bool  # ends in an explicit `return None`
    is_generator: bool
    is_trivial: bool
    has_raise: bool
    isinstance_classes: dict[str, tuple[str, ...]]
    none_checked_parameters: tuple[str, ...]
    accessed_attributes: dict[str, tuple[str, ...]]


FUNCTION_SUMMARIES_JOB = Job(
    "Reading function bodies",
    "annocov.scan.queries.function_summary:summarize_functions",
    dict[int, FunctionSummary],
    decode_lazily=True,
)


class ImportMemberSpan(CachedStruct, frozen=True):
    """One name of a `from` import. `end` is the offset after it, or after its `as` name."""

    name: str
    start: int
    end: int


class LogicalImportLine(CachedStruct, frozen=True):
    """A logical line of imports, with the comments directly above it. `module` is that of its first import.

    `members` is set only for a single `from` import to which a name can be added.
    """

    first_line: int
    last_line: int
    module: str
    is_from_import: bool
    members: tuple[ImportMemberSpan, ...]


class ImportBlock(CachedStruct, frozen=True):
    """Consecutive imports. If there are none, new ones are inserted after `anchor_line`."""

    anchor_line: int
    indent: str
    imports: tuple[LogicalImportLine, ...]

    @property
    def last_line(self) -> int:
        return self.imports[-1].last_line if self.imports else self.anchor_line


class ImportLayout(CachedStruct, frozen=True):
    """The import blocks after the module docstring and in the first `if TYPE_CHECKING:`, if any."""

    runtime_block: ImportBlock
    type_checking_block: ImportBlock | None
    can_add_future_import: bool  # False where code shares the docstring's line
    indent: str  # one level, as in the file's first indented block


IMPORT_LAYOUT_JOB = Job("Finding imports", "annocov.scan.queries.import_blocks:read_import_layout", ImportLayout)

ExpressionRole = Literal["returned", "argument", "assigned", "operand", "inspected", "other"]


class OffsetRange(CachedStruct, frozen=True):
    """The offsets of an expression or a function."""

    start: int
    end: int


class ExpressionContext(CachedStruct, frozen=True):
    """An expression, and how it or the container literal that holds it is used.

    `name` is set for a dotted name, and `call_name` for a call. `operands` are the non-literal operands of the
    operation that the expression is or is part of, with "" for one that is not a dotted name. `enclosing_callee` is
    the function that an argument is passed to. A name starts with a dot if only its last component is known.
    """

    role: ExpressionRole = "other"
    name: str = ""
    is_literal: bool = False
    call_name: str = ""
    operands: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()  # the same for the arguments of a call, or the index of a subscript
    enclosing_callee: str = ""
    argument_position: int = 0  # 1-based; 0 for a keyword argument, and at or after unpacking
    keyword: str = ""
    assignment_target: str = ""  # `x` in `x = expression`
    subscript_base: str = ""  # `x` in `x[expression]` or `x[...] = expression`
    is_assigned_index: bool = False  # `x[expression] = ...`
    starred: tuple[str, ...] = ()  # as `operands`, for each `*x` in a call or a display
    double_starred: tuple[str, ...] = ()


class LocalNameUsage(CachedStruct, frozen=True):
    """The names that a function binds more than once, and those that its conditions read.

    It is separate from `FunctionSummary`, which is computed for every function of a file.
    """

    rebound_names: frozenset[str] = frozenset()
    condition_names: frozenset[str] = frozenset()
    returns_value: bool = False
    assigned_names: frozenset[str] | None = None  # the targets of `name = value`; None if the body was not read
    mutated_names: frozenset[str] = frozenset()  # those used as a mutable list, dict or set
    called_names: frozenset[str] = frozenset()  # the callees of the calls that are statements


# These jobs return one result for each `OffsetRange` in their argument.
EXPRESSION_CONTEXTS_JOB = Job(
    "Locating errors",
    "annocov.scan.queries.expression_context:collect_expression_contexts",
    list[ExpressionContext],
    decode_lazily=True,
)
NAME_USAGES_JOB = Job(
    "Reading functions with errors", "annocov.scan.queries.name_usage:collect_name_usages", list[LocalNameUsage]
)
