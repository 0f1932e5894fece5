"""Convert the logs that the command's processes wrote into the records of a trace."""

import io
import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annocov.dotted_names import get_parent_name, get_root_name
from annocov.project import Project
from annocov.trace.digests import compute_digests
from annocov.trace.models import (
    AttributeRecord,
    ClassOrigin,
    ClassRecord,
    FunctionRecord,
    Observation,
    ObservedType,
    TraceRecords,
    merge_records,
)


@dataclass
class RunLogs:
    """What all processes logged. `startup/recorder.py` and `startup/describer.py` define the tuples."""

    process_count: int = 0
    unsupported_versions: list[str] = field(default_factory=list)  # of interpreters without `sys.monitoring`
    copies: dict[str, str] = field(default_factory=dict)  # the file of a measured module that was imported elsewhere
    totals: list[tuple[str, int, int, dict[Any, int]]] = field(default_factory=list)  # path, line, calls and counts
    classes: set[tuple[str, str, str, str, tuple[str, ...], bool]] = field(default_factory=set)


def _iter_log_entries(file: Path) -> Iterator[Any]:
    stream = io.BytesIO(file.read_bytes())
    with suppress(EOFError, ValueError, TypeError):  # the last entry of a killed process may be incomplete
        while header := stream.read(4):
            yield marshal.loads(stream.read(int.from_bytes(header)))


def read_logs(run_directory: Path) -> RunLogs:
    logs = RunLogs(unsupported_versions=sorted(file.stem for file in run_directory.glob("*.unsupported")))
    for file in run_directory.glob("*.log"):
        latest_totals: dict[int, Any] = {}
        for totals, classes, copies in _iter_log_entries(file):
            latest_totals |= {function_id: tuple(fields) for function_id, *fields in totals}
            logs.classes |= classes
            logs.copies |= copies
        logs.totals += latest_totals.values()
        logs.process_count += 1
    return logs


def _locate_module(project: Project, module: str, file: str) -> tuple[ClassOrigin, str]:
    """Return the origin of `module`, which was loaded from `file`, and its path if it is in `project`."""
    if not module:
        return "dynamic", ""
    real_path = Path(os.path.realpath(file))
    if file and real_path.is_relative_to(project.config.root):
        path = real_path.relative_to(project.config.root).as_posix()
        if path in project.tree.blob_ids:
            return "library" if project.is_included(path) else "project", path
    return "stdlib" if get_root_name(module) in sys.stdlib_module_names else "external", ""


def _build_class_records(project: Project, logs: RunLogs) -> dict[str, ClassRecord]:
    locate_module = cache(lambda module, file: _locate_module(project, module, file))
    records: dict[str, ClassRecord] = {}
    for key, module, qualname, file, bases, is_mock in sorted(logs.classes):
        origin, path = locate_module(module, file)
        bases = tuple(dict.fromkeys(base for base in bases if base != key))
        record = ClassRecord(origin, module, qualname, path, bases, is_mock, "<locals>" in qualname)
        if other := records.get(key):  # one statement may create classes with different bases
            record = replace(
                other, bases=tuple(filter(bases.__contains__, other.bases)), is_mock=is_mock or other.is_mock
            )
        records[key] = record
    return records


def build_records(project: Project, logs: RunLogs, skipped_paths: set[str]) -> TraceRecords:
    """Return the records for `logs`, except for the functions in `skipped_paths`."""

    @cache
    def convert_type(raw_type: Any) -> ObservedType:
        kind, name, arguments, parameter_count = raw_type
        members = tuple(tuple(sorted(map(convert_type, argument))) for argument in arguments)
        return ObservedType(name, kind, members, parameter_count)

    digests = compute_digests(project, {path for path, *_ in logs.totals} - skipped_paths)
    records = TraceRecords(_build_class_records(project, logs), [], [])
    for path, line, call_count, counts in logs.totals:
        if not call_count or path not in digests or line not in digests[path].functions:
            continue
        name, digest, index = digests[path].functions[line]
        observations_by_slot: dict[str, list[Observation]] = {}
        for (slot, raw_type, flags), count in counts.items():
            observed_type = convert_type(raw_type)
            # A process may have been killed before another of its threads logged a class.
            if count > 0 and records.classes.keys() >= set(observed_type.iter_class_keys()):
                observation = Observation(observed_type, count, **dict.fromkeys(flags, True))
                observations_by_slot.setdefault(slot, []).append(observation)
        slots = {}
        for slot, observations in observations_by_slot.items():
            if slot.startswith("."):
                attribute = get_parent_name(name) + slot
                attribute_digest = digests[path].attributes[attribute]
                records.attributes.append(AttributeRecord(path, attribute, attribute_digest, tuple(observations)))
            else:
                slots[slot] = tuple(observations)
        records.functions.append(FunctionRecord(path, name, digest, call_count, slots, index))
    return merge_records(records)
