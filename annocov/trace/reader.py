"""Look up the observations that still describe a project's code, and format them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annocov.project import Project
from annocov.trace.digests import FunctionIdentity, compute_digests
from annocov.trace.models import AttributeRecord, ClassRecord, FunctionRecord, Observation, ObservedType, TraceRecords
from annocov.trace.storage import read_trace_file

_GENERATOR_NAMES = {"generator": "Generator", "coroutine": "Coroutine", "async_generator": "AsyncGenerator"}


@dataclass(frozen=True)
class Trace:
    """The valid records of a trace. `outdated_count` is the number of functions that have changed or are gone."""

    classes: dict[str, ClassRecord]
    functions: dict[tuple[str, int], FunctionRecord]  # by path and the current line of the `def`
    attributes: dict[tuple[str, str], AttributeRecord]  # by path and `Class.attribute`
    outdated_count: int

    @property
    def records(self) -> TraceRecords:
        return TraceRecords(self.classes, list(self.functions.values()), list(self.attributes.values()))

    def get_slot_observations(self, path: str, line: int, slot: str) -> tuple[Observation, ...]:
        """Return the observations of `slot` (or `yield`) of the `def` at `line`, the most frequent first."""
        record = self.functions.get((path, line))
        return record.slots.get(slot, ()) if record else ()

    def get_attribute_observations(self, path: str, class_name: str, attribute: str) -> tuple[Observation, ...]:
        record = self.attributes.get((path, f"{class_name}.{attribute}"))
        return record.observations if record else ()

    def format_observations(self, observations: Iterable[Observation], limit: int = 5) -> str:
        """Return the `limit` most frequent types with their counts, such as `str (28), None (2)`. It is not escaped."""
        counts: Counter[str] = Counter()
        for observation in observations:
            text = "Self" if observation.is_receiver else self.format_type(observation.type)
            counts[text] += observation.count
        listed_types = ", ".join(f"{text} ({count:,})" for text, count in counts.most_common(limit))
        return f"{listed_types} and {len(counts) - limit:,} more" if len(counts) > limit else listed_types

    def format_type(self, observed_type: ObservedType) -> str:
        """Return `observed_type` like an annotation, with `?` for what is unknown."""
        kind, parameter_count = observed_type.kind, observed_type.parameter_count
        if kind in _GENERATOR_NAMES:
            return _GENERATOR_NAMES[kind]
        if kind == "callable":
            return "Callable" if parameter_count < 0 else f"Callable[[{', '.join('?' * min(parameter_count, 255))}], ?]"
        name = self._format_class(observed_type.name)
        if kind == "class":
            return f"type[{name}]"
        arguments = list(map(self._format_union, observed_type.arguments))
        if kind == "tuple":
            return f"tuple[{', '.join(arguments) or '()'}]"
        if arguments and observed_type.name == "builtins:tuple":
            arguments.append("...")
        return f"{name}[{', '.join(arguments)}]" if arguments else name

    def _format_union(self, members: Sequence[ObservedType]) -> str:
        texts = dict.fromkeys(map(self.format_type, members))
        return " | ".join(sorted(texts, key=lambda text: text == "None")) or "?"

    def _format_class(self, key: str) -> str:
        record = self.classes[key]
        if record.is_mock:
            return "<mock>"
        if record.origin == "dynamic":
            named_bases = (base for base in record.bases if self.classes[base].origin != "dynamic")
            return f"<subclass of {next(map(self._format_class, named_bases), 'object')}>"
        if key == "builtins:NoneType":
            return "None"
        return record.qualname if record.module == "builtins" else f"{record.module}.{record.qualname}"


def select_valid_records(project: Project, records: TraceRecords) -> Trace:
    """Return those of `records` whose code in `project` is unchanged."""
    paths = {function.path for function in records.functions} | {attribute.path for attribute in records.attributes}
    digests = compute_digests(project, paths)
    lines = {(path, identity): line for path in digests for line, identity in digests[path].functions.items()}
    functions = {
        (record.path, line): record
        for record in records.functions
        if (line := lines.get((record.path, FunctionIdentity(record.name, record.digest, record.index))))
    }
    attributes = {
        (record.path, record.name): record
        for record in records.attributes
        if record.path in digests and digests[record.path].attributes.get(record.name) == record.digest
    }
    return Trace(records.classes, functions, attributes, len(records.functions) - len(functions))


def load_trace(project: Project) -> Trace | None:
    """Return the valid records of the project's trace, or None if it has none. Raise AnnocovError if it is damaged."""
    records = read_trace_file(project.config.root)
    return None if records is None else select_valid_records(project, records)
