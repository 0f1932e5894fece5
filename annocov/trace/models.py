"""Define the records of `.annocov-trace`. Their field names are the keys of a released format."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

TypeKind = Literal["instance", "tuple", "class", "callable", "generator", "coroutine", "async_generator"]
# A measured file, another file of the project (such as a test), the standard library, any other module, or none.
ClassOrigin = Literal["library", "project", "stdlib", "external", "dynamic"]
PositiveCount = Annotated[int, Meta(gt=0)]


class TraceStruct(Struct, frozen=True, omit_defaults=True):
    """Base class of the trace's records."""


class ObservedType(TraceStruct, frozen=True, order=True):
    """The type of one value.

    For an `instance`, a fixed-length `tuple` and a `class` (`type[X]`), `name` is a key of the trace's classes. For
    other kinds it is `path::name` of the project's function behind the value, or empty. `arguments` has the members of
    each type argument, or of each item of a `tuple`; an empty container has no members. `parameter_count` is the number
    of positional parameters of a `callable`, or -1 if that is unknown or unlimited.
    """

    name: str = ""
    kind: TypeKind = "instance"
    arguments: tuple[tuple[ObservedType, ...], ...] = ()
    parameter_count: int = -1

    def iter_class_keys(self) -> Iterator[str]:
        if self.kind in ("instance", "tuple", "class"):
            yield self.name
        for members in self.arguments:
            for member in members:
                yield from member.iter_class_keys()


class Observation(TraceStruct, frozen=True, order=True):
    """How many sampled values had `type`, in the same circumstances."""

    type: ObservedType
    count: PositiveCount
    from_library: bool = False  # an argument that measured code passed
    raised: bool = False  # an argument of a call that ended in an exception
    is_receiver: bool = False  # a result that is `self` or `cls` itself
    has_receiver_class: bool = False  # another result whose class is exactly `type(self)` or `cls`


class ClassRecord(TraceStruct, frozen=True):
    """A class. `bases` has the keys of its MRO, without itself and `object`. A dynamic class has no name."""

    origin: ClassOrigin
    module: str = ""
    qualname: str = ""
    path: str = ""  # of its module, if that is in the project
    bases: tuple[str, ...] = ()
    is_mock: bool = False
    is_local: bool = False  # defined in a function


class FunctionRecord(TraceStruct, frozen=True):
    """A function that ran. `slots` has its parameters (with their stars), `return` and `yield`.

    `index` tells apart the functions in `path` that have the same `name` and `digest`.
    """

    path: str
    name: str
    digest: str
    call_count: PositiveCount
    slots: dict[str, tuple[Observation, ...]] = {}
    index: int = 0


class AttributeRecord(TraceStruct, frozen=True):
    """The attribute `name`, which is `Class.attribute`. `digest` covers the code that assigns it."""

    path: str
    name: str
    digest: str
    observations: tuple[Observation, ...]


class TraceRecords(TraceStruct, frozen=True):
    """The content of a trace."""

    classes: dict[str, ClassRecord]
    functions: list[FunctionRecord]
    attributes: list[AttributeRecord]

    def collect_class_keys(self) -> set[str]:
        """Return the keys of the classes that the observations refer to."""
        groups = [observations for function in self.functions for observations in function.slots.values()]
        groups += (attribute.observations for attribute in self.attributes)
        types = {observation.type for observations in groups for observation in observations}
        return {key for observed_type in types for key in observed_type.iter_class_keys()}


def _merge_observations(observations: Iterable[Observation]) -> tuple[Observation, ...]:
    counts: Counter[Observation] = Counter()
    for observation in observations:
        counts[replace(observation, count=1)] += observation.count
    ordered_keys = sorted(counts, key=lambda key: (-counts[key], key))
    return tuple(replace(key, count=counts[key]) for key in ordered_keys)


def _merge_functions(records: list[FunctionRecord]) -> FunctionRecord:
    slots = {
        slot: _merge_observations(observation for record in records for observation in record.slots.get(slot, ()))
        for slot in sorted({slot for record in records for slot in record.slots})
    }
    return replace(records[0], call_count=sum(record.call_count for record in records), slots=slots)


def _merge_attributes(records: list[AttributeRecord]) -> AttributeRecord:
    observations = (observation for record in records for observation in record.observations)
    return replace(records[0], observations=_merge_observations(observations))


def merge_records(*traces: TraceRecords) -> TraceRecords:
    """Return `traces` as one, sorted, with equal observations added up. The last record of a class wins."""
    classes: dict[str, ClassRecord] = {}
    functions: dict[tuple[str, str, str, int], list[FunctionRecord]] = {}
    attributes: dict[tuple[str, str, str], list[AttributeRecord]] = {}
    for trace in traces:
        classes |= trace.classes
        for function in trace.functions:
            functions.setdefault((function.path, function.name, function.digest, function.index), []).append(function)
        for attribute in trace.attributes:
            attributes.setdefault((attribute.path, attribute.name, attribute.digest), []).append(attribute)
    merged = TraceRecords(
        classes,
        [_merge_functions(functions[key]) for key in sorted(functions)],
        [_merge_attributes(attributes[key]) for key in sorted(attributes)],
    )
    used_keys: set[str] = set()
    pending_keys = merged.collect_class_keys()
    while pending_keys:
        used_keys |= pending_keys
        pending_keys = {base for key in pending_keys for base in classes[key].bases} - used_keys
    return replace(merged, classes={key: classes[key] for key in sorted(used_keys)})
