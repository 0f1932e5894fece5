"""The modules generated from examples. They are cached by content, so they hold no path."""

from enum import Enum, auto
from typing import NamedTuple

from annocov.docstrings.models import MappedLine
from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

PREAMBLE_INDEX = -1  # the `example_index` of preamble lines


class CheckMode(Enum):
    """How much of an example is checked."""

    CHECKED = auto()
    OPTED_OUT = auto()  # only up to its standalone ignore
    INCOMPLETE = auto()  # except for included or non-Python code
    TEMPLATE = auto()  # none of it: it has placeholders
    NOT_PYTHON = auto()  # none of it: it is in another language


class ColumnShift(NamedTuple):
    """A difference between a generated line and its source line. `column` is in the source line."""

    column: int
    old_length: int
    new_length: int


class GeneratedLine(CachedStruct, frozen=True):
    origin: MappedLine | None  # None for the preamble and for added lines
    example_index: int
    shifts: tuple[ColumnShift, ...] = ()
    suppressed_codes: tuple[str, ...] = ()  # error codes that are REPL idioms here
    may_fail: bool = False  # errors in its code are not reported
    precedes_output: bool = False  # later output shows that it runs
    is_shown_to_run: bool = False  # by later output or a later `assert`, also under `standalone`
    unchecked_codes: tuple[str, ...] = ()  # error codes that indicate a placeholder here
    format_fields: tuple[str, ...] = ()  # names that occur as `{name}`

    def to_original_column(self, column: int) -> int:
        for shift in self.shifts:
            is_at_insertion = column == shift.column and not shift.old_length
            if column > shift.column or is_at_insertion:
                column = max(shift.column, column - shift.new_length + shift.old_length)
        return column


class ExampleSyntaxError(CachedStruct, frozen=True):
    """A statement that cannot run. It is detected and removed before mypy runs."""

    example_index: int
    line: int
    column: int
    code: str
    message: str


class ExampleModule(CachedStruct, frozen=True):
    """Examples that share a namespace, as one module to check. `lines` is parallel to the lines of `code`."""

    symbol: str
    def_line: int | None
    code: str
    lines: tuple[GeneratedLine, ...]
    check_modes: tuple[CheckMode, ...]
    syntax_errors: tuple[ExampleSyntaxError, ...]
    free_names: tuple[tuple[str, int], ...]  # names used but not bound, with the line index of a use
    any_names: tuple[str, ...]  # free names that are `Any` where the module lacks them
    defined_names: tuple[str, ...]  # the functions and classes that the examples define
    elided_examples: tuple[int, ...]  # the examples with an elided statement
    needs_redefinition: bool  # a variable may change type without being renamed
    added_attributes: frozenset[str]  # attributes that it both sets and reads
    empty_containers: frozenset[str]  # unannotated variables initialized to an empty container
    misspelled_parameters: frozenset[str]  # names in a function that resemble one of its parameters
    has_mixed_items: bool  # a list or dict literal has values of several types
    has_list_multiplication: bool

    def get_code_line(self, line_index: int) -> str:
        return self.code.split("\n")[line_index]


EXAMPLE_MODULES_JOB = Job(
    "Extracting examples",
    "annocov.examples.generate.builder:build_example_modules",
    tuple[ExampleModule, ...],
    decode_lazily=True,
)
