"""The locations of the values that code passes, returns and yields, for mypy to reveal their types."""

from typing import Literal

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

MODULE_OFFSET = -1  # the key of the code outside functions
SUPER_CALL = "super()"


class ValueSite(CachedStruct, frozen=True):
    """The offsets of an expression; both are 0 if they are unknown. `literal_type` is `None` or a built-in class."""

    start: int = 0
    end: int = 0
    literal_type: str = ""
    kind: Literal["call", "yield from", "other"] = "other"


class CallSite(CachedStruct, frozen=True):
    """A call with arguments. `callee` is a dotted name, `super().name`, or `.name` after any other receiver.

    `arguments` has the positional arguments before any unpacking.
    """

    callee: str
    receiver: ValueSite | None
    arguments: tuple[ValueSite, ...]
    keywords: dict[str, ValueSite]


class BodySites(CachedStruct, frozen=True):
    """The sites of one function, without its nested functions. `start` and `end` span its body.

    `calls` omits those that a test expects to raise. `final_site` is the last statement if that is a call, or else the
    subject of a final `match`. `final_callee` is set if that call is unconditional. `separator` would start another
    statement at `end`.
    """

    start: int
    end: int
    code_length: int  # without docstrings, comments and indentation
    calls: list[CallSite]
    returned: list[ValueSite]
    yielded: list[ValueSite]
    final_site: ValueSite | None = None
    final_callee: str = ""
    separator: str = ""
    is_async: bool = False
    is_unimplemented: bool = False  # it ends by raising `NotImplementedError`


BODY_SITES_JOB = Job(
    "Reading calls", "annocov.scan.queries.body_sites:collect_body_sites", dict[int, BodySites], decode_lazily=True
)
