"""The result type and the job of the pass that classifies each use of a parameter."""

from enum import Enum

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct


class UseKind(Enum):
    ARGUMENT = "argument"  # of a call
    READ = "read"  # an operation of a read-only container: iteration, `in`, an index, `.items()`
    NEUTRAL = "neutral"  # valid for any type: a truth test, an assignment to the name, a value in an error message
    NONE_HANDLED = "none handled"  # a comparison with None, after which the function continues or returns
    NONE_REJECTED = "none rejected"  # a comparison with None, which raises for None
    CLASS_HANDLED = "class handled"  # an `isinstance` test, after which the function continues or returns
    STORED = "stored"  # the whole value of an assignment to an attribute of `self`
    OTHER = "other"  # such as a mutation, or a value that is returned


class ParameterUse(CachedStruct, frozen=True):
    """A use at the offsets `start` to `end`. For an argument, the other offsets are where it and its call end."""

    kind: UseKind
    start: int
    end: int
    argument_end: int = 0
    call_end: int = 0
    callee_name: str = ""  # the last name, if the callee is a name or an attribute
    names: tuple[str, ...] = ()  # the tested classes, or the attribute that stores the value


# By the offset of each function, then by the name of each annotated parameter, and by `.name` for `self.name`.
PARAMETER_USES_JOB = Job(
    "Reading the uses of parameters",
    "annocov.scan.queries.parameter_uses:collect_parameter_uses",
    dict[int, dict[str, list[ParameterUse]]],
)
