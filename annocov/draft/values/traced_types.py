"""Convert the observations of a trace to normalized types."""

from collections import Counter
from functools import cache

from msgspec import msgpack

from annocov.checker.printed_types import ANY_TYPE, NEVER_TYPE
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.values.functions import SourceFunction
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import ELLIPSIS, NONE_TYPE, SELF_TYPE, make_union
from annocov.source.tree import compute_blob_id
from annocov.trace.models import ObservedType
from annocov.trace.reader import Trace

_ABSTRACT_NAMES = {
    "callable": "collections.abc.Callable",
    "generator": "collections.abc.Generator",
    "coroutine": "collections.abc.Coroutine",
    "async_generator": "collections.abc.AsyncGenerator",
}
_PLATFORM_CLASSES = ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath")


def compute_trace_digest(trace: Trace) -> str:
    """Return a hash of `trace`, for the key of a cached result."""
    return compute_blob_id(msgpack.encode(trace.records))


class TracedTypeConverter:
    """A mock becomes `Any`. A class of the tests, or one without a name, becomes its nearest base in the library."""

    def __init__(self, project: Project, normalizer: TypeNormalizer, trace: Trace) -> None:
        self._modules = project.resolver.modules_by_path
        self._normalizer = normalizer
        self._trace = trace
        self._classes = trace.classes
        self.convert_type = cache(self._convert_type)

    def _find_own_name(self, key: str) -> str | None:
        record = self._classes[key]
        if record.origin in ("project", "dynamic") or record.is_local or record.qualname in _PLATFORM_CLASSES:
            return None
        module_name = self._modules[record.path].name if record.path in self._modules else record.module
        expr = self._normalizer.normalize_fullnames(TypeExpression("name", f"{module_name}.{record.qualname}"))
        return None if expr == ANY_TYPE else expr.name

    def _find_name(self, key: str) -> str | None:
        record = self._classes[key]
        keys = (key, *record.bases)
        if record.origin == "project":  # its other bases, such as `TestCase`, say nothing about the library
            keys = tuple(base for base in record.bases if self._classes[base].origin == "library")
        return None if record.is_mock else next(filter(None, map(self._find_own_name, keys)), None)

    def collect_bases(self) -> dict[str, list[str]]:
        """Return the MRO of each traced class of another package, which the project's code does not show."""
        return {
            name: [name, *filter(None, map(self._find_own_name, record.bases))]
            for key, record in self._classes.items()
            if record.origin in ("stdlib", "external") and (name := self._find_own_name(key))
        }

    def _convert_type(self, observed: ObservedType) -> TypeExpression:
        if observed.kind in _ABSTRACT_NAMES:
            return TypeExpression("name", _ABSTRACT_NAMES[observed.kind])
        if observed.name == "builtins:NoneType" and observed.kind == "instance":
            return NONE_TYPE
        if (name := self._find_name(observed.name)) is None:
            return ANY_TYPE
        if observed.kind == "class":
            return TypeExpression("subscript", "builtins.type", (TypeExpression("name", name),))
        arguments = [
            make_union(map(self.convert_type, members)) if members else NEVER_TYPE for members in observed.arguments
        ]
        if observed.kind == "tuple":
            arguments = arguments or [NEVER_TYPE]
        elif arguments and name == "builtins.tuple":
            arguments.append(ELLIPSIS)
        return TypeExpression("subscript" if arguments else "name", name, tuple(arguments))

    def count_types(self, function: SourceFunction, slot: str) -> Counter[TypeExpression]:
        """Count the types seen in `slot` of `function`, except in calls that raised, which may be invalid."""
        counts: Counter[TypeExpression] = Counter()
        for observation in self._trace.get_slot_observations(function.path, function.facts.line, slot):
            if not observation.raised and observation.type.name != "builtins:NotImplementedType":
                counts[SELF_TYPE if observation.is_receiver else self.convert_type(observation.type)] += (
                    observation.count
                )
        return counts
