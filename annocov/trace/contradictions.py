"""Find the annotations that a trace contradicts.

For each recorded type, a copy of the annotation's module gets a statement that assigns a value of that type to a
variable with the annotation. mypy decides whether they are compatible. What it cannot resolve is `Any`, and so passes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from keyword import iskeyword
from typing import NamedTuple

from annocov.checker import codes
from annocov.checker.build import MypyBuild
from annocov.checker.context import MypyContext
from annocov.checker.diagnostics import Diagnostic
from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts, TypeExpression
from annocov.scan.queries.site_facts import BODY_SITES_JOB
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.source.edits import FileChange
from annocov.trace.models import FunctionRecord, Observation, ObservedType
from annocov.trace.reader import Trace

_PREFIX = "_annocov_trace_"
_HEADER = (f"import typing as {_PREFIX}typing", f"{_PREFIX}any: {_PREFIX}typing.Any")
_ANY_VALUE = f"{_PREFIX}any"
_NONE_KEY = "builtins:NoneType"
_GENERATOR_CLASSES = {"generator": "Generator", "async_generator": "AsyncGenerator", "coroutine": "Coroutine"}
_ITERATOR_NAMES = ("AsyncGenerator", "AsyncIterable", "AsyncIterator", "Generator", "Iterable", "Iterator")
_FILE_TYPE_NAMES = {"IO", "BinaryIO", "TextIO"}  # they stand for any file-like object, but are no protocols
_REFINING_FORMS = ("NewType", "TypedDict", "TypeVar")
_REJECTION_CODES = {codes.ASSIGNMENT, "list-item", "arg-type"}  # the last is for an item of a set


class TraceContradiction(NamedTuple):
    """The `observations` of a slot that `annotation` rejects. With `is_yield`, they are of yielded values."""

    annotation: AnnotationRef
    observations: list[Observation]
    is_yield: bool


class _AssignmentProbe(NamedTuple):
    """The `observations` of one type, and the part of `annotation` that must accept it."""

    annotation: AnnotationRef
    expected: TypeExpression
    observations: list[Observation]
    is_yield: bool


class _ValueWriter:
    """Writes expressions that have recorded types. `imports` collects the statements that they need."""

    def __init__(self, project: Project, trace: Trace) -> None:
        self._modules = project.resolver.modules_by_path
        self._classes = trace.classes
        self._aliases: dict[str, str] = {}

    @property
    def imports(self) -> list[str]:
        return [f"import {module} as {alias}" for module, alias in self._aliases.items()]

    def _find_class_name(self, key: str) -> str | None:
        """Return the expression for the class `key`, or None for a mock, a test's class or a class without a name."""
        record = self._classes[key]
        if record.is_mock or record.is_local or record.origin in ("project", "dynamic"):
            return None
        module = self._modules[record.path].name if record.path in self._modules else record.module
        fullname = f"{module}.{record.qualname}"
        if not all(part.isascii() and part.isidentifier() and not iskeyword(part) for part in fullname.split(".")):
            return None
        return f"{self._aliases.setdefault(module, f'{_PREFIX}module_{len(self._aliases)}')}.{record.qualname}"

    def _write_items(self, members: Sequence[ObservedType]) -> list[str]:
        return list(map(self.write_value, members)) or [_ANY_VALUE]

    def _write_display(self, observed: ObservedType) -> str | None:
        """Return a display for a built-in container. Unlike `list[Sub]`, it is also accepted as a `list[Base]`."""
        items = [self._write_items(members) for members in observed.arguments]
        match observed.kind, observed.name, items:
            case "tuple", "builtins:tuple", _:
                return f"({''.join(f'{values[0] if len(values) == 1 else _ANY_VALUE}, ' for values in items)})"
            case "instance", "builtins:list", [values]:
                return f"[{', '.join(values)}]"
            case "instance", "builtins:set", [values]:
                return f"{{{', '.join(values)}}}"
        return None

    def write_value(self, observed: ObservedType) -> str:
        if observed.kind in _GENERATOR_CLASSES:
            type_text = f"{_PREFIX}typing.{_GENERATOR_CLASSES[observed.kind]}"
        elif observed.kind == "callable" or (name := self._find_class_name(observed.name)) is None:
            return _ANY_VALUE
        elif observed.kind == "class":
            return name
        elif observed.name == _NONE_KEY:
            return "None"
        elif observed.name == "builtins:NotImplementedType":
            return _ANY_VALUE
        elif observed.name == "builtins:dict":  # it may be a `TypedDict`, whose keys the trace lacks
            return f"{{**{_ANY_VALUE}}}"
        elif display := self._write_display(observed):
            return display
        else:
            type_text = name
        return f"{_PREFIX}typing.cast({type_text!r}, {_ANY_VALUE})"


def _find_declaration(project: Project, path: str, definition: FunctionFacts) -> FunctionRef | None:
    """Return the function whose annotations apply to `definition`: itself, or its only counterpart in a stub."""
    if stubs := project.resolver.modules_by_path[path].get_overriding_stubs(path):
        path = stubs[-1]
        counterparts = [function for function in project.facts[path].functions if function.name == definition.name]
        if len(counterparts) != 1:
            return None
        definition = counterparts[0]
    return FunctionRef(path, definition, project.facts[path].get_signature(definition))


def _has_local_name(project: Project, function: FunctionRef, expr: TypeExpression) -> bool:
    """Return whether a name in `expr` may mean something else at the end of the module."""
    module = project.resolver.modules_by_path[function.path]
    scope = get_parent_name(function.name)
    return any(
        name in function.signature.type_parameters or f"{scope}.{name}" in module.bindings
        for name in expr.collect_root_names()
    )


def _iter_probes(
    project: Project, function: FunctionRef, record: FunctionRecord, is_generator: bool
) -> Iterator[_AssignmentProbe]:
    for annotation in function.list_annotations():
        expected, slot = annotation.located.expression, annotation.slot
        is_yield = slot == "return" and is_generator
        if is_yield and expected.short_name in _ITERATOR_NAMES and expected.arguments:
            expected, slot = expected.arguments[0], "yield"
        elif is_yield:
            continue
        if _has_local_name(project, function, expected):
            continue
        by_type: dict[ObservedType, list[Observation]] = defaultdict(list)
        for observation in record.slots.get(slot, ()):
            if not observation.raised and (annotation.slot == "return" or observation.from_library):
                by_type[observation.type].append(observation)
        yield from (_AssignmentProbe(annotation, expected, observations, is_yield) for observations in by_type.values())


def _collect_probes(project: Project, trace: Trace) -> dict[str, list[_AssignmentProbe]]:
    probes: dict[str, list[_AssignmentProbe]] = defaultdict(list)
    paths = sorted({path for path, _ in trace.functions} & project.facts.keys())
    bodies_by_path, _ = project.runner.run_job(BODY_SITES_JOB, project.tree, paths)
    for path, bodies in bodies_by_path.items():
        for definition in project.facts[path].functions:
            record = trace.functions.get((path, definition.line))
            body = bodies.get(definition.offset)
            if record and body and (function := _find_declaration(project, path, definition)):
                probes[function.path] += _iter_probes(project, function, record, bool(body.yielded))
    return {path: file_probes for path, file_probes in probes.items() if file_probes}


def _collect_refined_names(project: Project) -> set[str]:
    """Return the names of the types that a class does not decide, such as a `Literal` or a type variable."""
    bindings = (binding for facts in project.facts.values() for binding in facts.bindings)
    names = {get_last_name(binding.name) for binding in bindings if get_last_name(binding.target) in _REFINING_FORMS}
    for name, symbols in project.resolver.classes_by_name.items():
        if any(base.is_typing_name("TypedDict") for symbol in symbols for base in project.resolver.get_mro(symbol)):
            names.add(name)
    return names | {"AnyStr", "Literal", "LiteralString"}


def _is_rejected(probe: _AssignmentProbe, errors: Sequence[Diagnostic], refined_names: set[str]) -> bool:
    """Return whether the `errors` of `probe` show that the recorded value, and not just its class, is incompatible."""
    observed = probe.observations[0].type
    rejections = [error for error in errors if error.code in _REJECTION_CODES]
    if not rejections:
        return False
    if observed.name == _NONE_KEY:
        return True
    names = {name for error in rejections for name in extract_type_names(error.message)}
    has_other_class = not all(key.startswith("builtins:") for key in observed.iter_class_keys())
    return names.isdisjoint(refined_names | _FILE_TYPE_NAMES if has_other_class else refined_names)


def find_trace_contradictions(context: MypyContext, project: Project, trace: Trace) -> list[TraceContradiction]:
    """Return the annotations that reject a recorded result, or an argument from the library. mypy runs once."""
    changes, probes_by_line = {}, {}
    for path, probes in _collect_probes(project, trace).items():
        writer, first_line = _ValueWriter(project, trace), project.get_line_index(path).text.count("\n") + 2
        statements = [
            f"{_PREFIX}{index}: {probe.expected.text!a} = {writer.write_value(probe.observations[0].type)}"
            for index, probe in enumerate(probes)
        ]
        header = [*_HEADER, *writer.imports]
        probes_by_line[path] = dict(enumerate(probes, first_line + len(header)))
        before = project.tree.read_bytes(path)
        changes[path] = FileChange(before, before + "\n".join(["", *header, *statements, ""]).encode())
    if not changes:
        return []
    build = MypyBuild(context, project.with_changes(changes), sorted(changes))
    build.wait_for(build.start())
    diagnostics, refined_names = build.collect_library_errors().diagnostics, _collect_refined_names(project)
    contradictions: dict[AnnotationRef, TraceContradiction] = {}
    for path, probes_in_file in probes_by_line.items():
        errors_by_line = defaultdict(list)
        for error in diagnostics.get(path, ()):
            errors_by_line[error.span.line].append(error)
        for line, probe in probes_in_file.items():
            if _is_rejected(probe, errors_by_line[line], refined_names):
                empty = TraceContradiction(probe.annotation, [], probe.is_yield)
                contradictions.setdefault(probe.annotation, empty).observations.extend(probe.observations)
    return list(contradictions.values())
