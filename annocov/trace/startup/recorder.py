"""Sample the calls of the project's functions with `sys.monitoring`, and append the observed types to a log.

This module runs in the project's interpreter, before any other code. It imports only modules of the interpreter
itself, and binds their functions at once, so that neither the project nor a test's patches can replace them.

One tool sees each code object once. It turns on the events of a second tool for the project's functions only, and those
can be turned off and on without `restart_events`, which would disturb coverage.py. A function's counts are written
whenever it shows a new type, so a process that is killed or calls `os._exit` loses some counts but no type.
"""

from __future__ import annotations

import atexit
import os
import sys
from gc import get_referents
from marshal import dumps
from os import close as close_descriptor
from os import open as open_descriptor
from os import stat, urandom, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    from annocov.trace.startup.describer import RawType, TypeDescriber

    # The name, `def` line, receiver, parameters (with their stars) and class attributes of a function.
    type PlannedFunction = tuple[str, int, str | None, tuple[str, ...], tuple[str, ...]]
    # The measured paths by device and inode, their functions by path and `co_name`, and the top-level modules.
    type Plan = tuple[dict[tuple[int, int], str], dict[tuple[str, str], list[PlannedFunction]], frozenset[str]]
    # A slot, a type, and the names of the `Observation` fields that are true. An attribute's slot starts with a dot.
    type ObservationKey = tuple[str, RawType, tuple[str, ...]]

_INITIAL_SAMPLE_COUNT = 30
_REPEAT_LIMIT = 8  # consecutive samples without a new type, after which a function is paused
_INITIAL_PAUSE_TICKS = 2  # a tick is the first run of any code object, such as a test function
_BACKOFF_FACTOR = 8
_MAX_NEW_OBSERVATION_COUNT = 200  # per function; further ones are recorded, but do not prolong the sampling
_TOOL_IDS = (4, 3, 5)  # debuggers, coverage tools and profilers use 0 to 2
_OPTIMIZED_FLAG, _VARIADIC_FLAGS = 0x01, 0x04 | 0x08
_GENERATOR_FLAG, _ASYNC_GENERATOR_FLAG = 0x20, 0x200
_LOG_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_SOURCE_DIRECTORY = os.path.dirname(__file__)
# Before 3.13, `f_locals` is a snapshot that keeps its values alive, and `locals()` returns the same dict.
_HAS_LOCALS_SNAPSHOT = sys.version_info < (3, 13)
_LOCALS_READERS = frozenset(("locals", "vars", "eval", "exec"))

_monitoring = sys.monitoring
_events = _monitoring.events
_set_local_events = _monitoring.set_local_events
_DISABLE = _monitoring.DISABLE
_get_frame = sys._getframe


def _guard_callback(callback: Callable[[CodeType, Any], object]) -> Callable[..., object]:
    """Wrap `callback` so that its errors do not reach the program. Those of a signal handler that interrupts it do."""

    def run_callback(code: CodeType, offset: int, value: object = None) -> object:
        try:
            return callback(code, value)
        except RecursionError:
            return None
        except Exception as error:
            traceback = error.__traceback__
            while traceback:
                if not traceback.tb_frame.f_code.co_filename.startswith(_SOURCE_DIRECTORY):
                    raise
                traceback = traceback.tb_next
            return None

    return run_callback


def _mangle_name(name: str, function_name: str) -> str:
    """Return the identifier that the compiler uses for `name` inside the function `function_name`."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    scopes = function_name.split(".")
    classes = [scope for scope, inner in zip(scopes, scopes[1:], strict=False) if "<locals>" not in (scope, inner)]
    class_name = classes[-1].lstrip("_") if classes else ""
    return f"_{class_name}{name}" if class_name else name


class _SampledFunction:
    """The counts and the sampling state of one code object."""

    def __init__(self, code: CodeType, path: str, planned: PlannedFunction) -> None:
        name, self.line, receiver, parameters, attributes = planned
        self.code, self.path = code, path
        self.receiver = receiver and _mangle_name(receiver, name)
        self.parameters = [(slot, _mangle_name(slot.lstrip("*"), name), slot.count("*")) for slot in parameters]
        runtime_names = {f".{attribute}": _mangle_name(attribute, name) for attribute in attributes}
        self.attributes = [(slot, name) for slot, name in runtime_names.items() if name in code.co_names]
        if _HAS_LOCALS_SNAPSHOT and not _LOCALS_READERS.isdisjoint(code.co_names):
            self.attributes = []
        self.is_generator = bool(code.co_flags & (_GENERATOR_FLAG | _ASYNC_GENERATOR_FLAG))
        self.events = _events.PY_START | _events.PY_RETURN | (_events.PY_YIELD if self.is_generator else 0)
        self.counts: dict[ObservationKey, int] = {}
        # For each running call, by the id of its frame: its arguments, and the ids of its receiver and of that class.
        self.calls: dict[int, tuple[list[ObservationKey], int, int]] = {}
        self.call_count = 0
        self.remaining_sample_count = _INITIAL_SAMPLE_COUNT
        self.pause_ticks = _INITIAL_PAUSE_TICKS
        self.is_paused = False


class Recorder:
    """The monitoring callbacks of one process. They take no lock, since a signal or a fork may interrupt them."""

    def __init__(self, plan: Plan, describer_class: type[TypeDescriber], run_directory: str) -> None:
        self._paths_by_inode, self._planned_functions, self._top_level_modules = plan
        self._log_prefix = os.path.join(run_directory, "")
        self._describer = describer_class(self._find_function_name)
        self._functions: dict[int, _SampledFunction] = {}  # by the id of the code object, which they keep alive
        self._paused_by_tick: dict[int, list[_SampledFunction]] = {}
        self._tick = 0
        self._tool_id = 0
        self._paths_by_filename: dict[str, str] = {}
        self._reset_log()

    def start_monitoring(self) -> None:
        free_ids = [tool_id for tool_id in _TOOL_IDS if _monitoring.get_tool(tool_id) is None]
        if len(free_ids) < 2:
            return
        discovery_id, self._tool_id = free_ids[:2]
        _monitoring.use_tool_id(discovery_id, "annocov discovery")
        _monitoring.use_tool_id(self._tool_id, "annocov")
        for tool_id, event, callback in (
            (discovery_id, _events.PY_START, self._discover_code),
            (self._tool_id, _events.PY_START, self._record_call),
            (self._tool_id, _events.PY_RETURN, self._record_return),
            (self._tool_id, _events.PY_YIELD, self._record_yield),
            (self._tool_id, _events.PY_UNWIND, self._record_exception),
        ):
            _monitoring.register_callback(tool_id, event, _guard_callback(callback))
        self._write_log([])
        atexit.register(_guard_callback(lambda *_: self._write_log(list(self._functions.values()))), None, 0)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset_log)
        _monitoring.set_events(self._tool_id, _events.PY_UNWIND)  # it cannot be a local event before 3.15
        _monitoring.set_events(discovery_id, _events.PY_START)

    def _reset_log(self) -> None:
        """Start a new log. After a fork, the parent's log has the calls so far."""
        self._log_path = f"{self._log_prefix}{urandom(8).hex()}.log"
        for function in self._functions.values():
            function.counts = dict.fromkeys(function.counts, 0)
            function.call_count = 0
            function.calls.clear()

    def _write_log(self, functions: list[_SampledFunction], copies: tuple[tuple[str, str], ...] = ()) -> None:
        """Append the totals of `functions`. No descriptor stays open, since the program may close or count them."""
        classes = self._describer.new_classes.copy()
        totals = [
            (id(function), function.path, function.line, function.call_count, function.counts) for function in functions
        ]
        record = dumps((totals, classes, copies), 4)
        descriptor = open_descriptor(self._log_path, _LOG_FLAGS, 0o600)
        try:
            write(descriptor, len(record).to_bytes(4) + record)
        finally:
            close_descriptor(descriptor)
        self._describer.new_classes -= classes

    def _find_path(self, filename: str) -> str:
        """Return the project path of `filename`, or "" if it is not measured. Inodes see through links."""
        path = self._paths_by_filename.get(filename)
        if path is None:
            try:
                status = stat(filename)
                path = self._paths_by_inode.get((status.st_dev, status.st_ino), "")
            except (OSError, ValueError):
                path = ""
            self._paths_by_filename[filename] = path
        return path

    def _find_planned_function(self, code: CodeType) -> tuple[str, PlannedFunction] | None:
        path = self._find_path(code.co_filename)
        for planned in self._planned_functions.get((path, code.co_name), ()):
            if planned[1] >= code.co_firstlineno:  # which is the line of the first decorator
                return path, planned
        return None

    def _find_function_name(self, code: CodeType) -> str:
        """Return `path::name` for a function of the project, or else ""."""
        match = self._find_planned_function(code)
        return f"{match[0]}::{match[1][0]}" if match else ""

    def _discover_code(self, code: CodeType, _: object) -> object:
        self._tick += 1
        for function in self._paused_by_tick.pop(self._tick, ()):
            function.is_paused, function.remaining_sample_count = False, _REPEAT_LIMIT
            _set_local_events(self._tool_id, function.code, function.events)
        if not code.co_flags & _OPTIMIZED_FLAG:
            self._discover_namespace(code, _get_frame(2))
        elif id(code) not in self._functions and (match := self._find_planned_function(code)):
            function = self._functions[id(code)] = _SampledFunction(code, *match)
            _set_local_events(self._tool_id, code, function.events)
            self._record_arguments(function, _get_frame(2))  # the tools for this event are already chosen
        return _DISABLE

    def _discover_namespace(self, code: CodeType, frame: FrameType) -> None:
        """Note the names in the module or class body `code`, and whether it is a copy of a measured module."""
        filename = code.co_filename
        if not (filename.endswith(".py") or filename.startswith("<frozen ") or self._find_path(filename)):
            return
        if code.co_name != "<module>":
            self._describer.class_statement_names.add(code.co_qualname)
            return
        self._describer.global_names.update(code.co_names)
        name = dict.get(frame.f_globals, "__name__")
        if type(name) is str and name in self._top_level_modules and not self._find_path(filename):
            self._write_log([], ((name, filename),))

    def _is_called_by_library(self, frame: FrameType) -> bool:
        """Return whether the caller is measured code. A wrapper that takes `*args, **kwargs` is not the caller."""
        caller = frame.f_back
        while caller and self._find_path(caller.f_code.co_filename):
            if caller.f_code.co_flags & _VARIADIC_FLAGS != _VARIADIC_FLAGS:
                return True
            caller = caller.f_back
        return False

    def _count_observations(self, function: _SampledFunction, keys: list[ObservationKey]) -> None:
        counts = function.counts
        needs_write = function.call_count == 1 and not counts  # it ran, even if it has no parameter
        for key in keys:
            count = counts.get(key)
            counts[key] = (count or 0) + 1
            if not count and len(counts) <= _MAX_NEW_OBSERVATION_COUNT:
                needs_write = True
                if count is None:
                    function.remaining_sample_count = max(function.remaining_sample_count, _REPEAT_LIMIT)
        if needs_write:
            self._write_log([function])

    def _count_sample(self, function: _SampledFunction) -> None:
        """Pause `function` if it has used up its samples. Its running calls still report their results."""
        function.remaining_sample_count -= 1
        if function.remaining_sample_count <= 0 and not function.is_paused:
            function.is_paused = True
            self._paused_by_tick.setdefault(self._tick + function.pause_ticks, []).append(function)
            function.pause_ticks *= _BACKOFF_FACTOR
            _set_local_events(self._tool_id, function.code, _events.PY_RETURN if function.calls else 0)

    def _finish_call(self, function: _SampledFunction) -> None:
        if function.is_paused and not function.calls:
            _set_local_events(self._tool_id, function.code, 0)

    def _record_call(self, code: CodeType, _: object) -> None:
        self._record_arguments(self._functions[id(code)], _get_frame(2))

    def _record_arguments(self, function: _SampledFunction, frame: FrameType) -> None:
        describer, variables = self._describer, frame.f_locals
        # A generator starts when it is first iterated, so its caller is unknown.
        flags = ("from_library",) if not function.is_generator and self._is_called_by_library(frame) else ()
        keys: list[ObservationKey] = []
        receiver_id = class_id = 0
        try:
            for slot, name, star_count in function.parameters:
                if star_count:
                    values = variables[name] if star_count == 1 else dict.values(variables[name])
                    keys += [(slot, raw_type, flags) for raw_type in describer.describe_items(values, len(values), 0)]
                else:
                    keys.append((slot, describer.describe_value(variables[name]), flags))
            if function.receiver:
                receiver = variables[function.receiver]
                receiver_id = id(receiver)
                class_id = receiver_id if issubclass(type(receiver), type) else id(type(receiver))
        finally:
            if _HAS_LOCALS_SNAPSHOT:
                variables.clear()
        function.call_count += 1
        function.calls[id(frame)] = keys, receiver_id, class_id
        self._count_observations(function, keys)
        self._count_sample(function)

    def _describe_result(self, slot: str, value: object, receiver_id: int, class_id: int) -> ObservationKey:
        flags: tuple[str, ...] = ()
        if id(value) == receiver_id:
            flags = ("is_receiver",)
        elif id(type(value)) == class_id:
            flags = ("has_receiver_class",)
        return slot, self._describer.describe_value(value), flags

    def _record_return(self, code: CodeType, value: object) -> None:
        function, frame = self._functions[id(code)], _get_frame(2)
        if (call := function.calls.pop(id(frame), None)) is None:
            return
        _, receiver_id, class_id = call
        keys = [self._describe_result("return", value, receiver_id, class_id)]
        if function.attributes and function.receiver:
            instance = frame.f_locals.get(function.receiver)
            if code.co_name == "__new__" and id(type(value)) == class_id:
                instance, receiver_id = value, id(value)
            if id(instance) == receiver_id:
                for slot, name in function.attributes:
                    if raw_type := self._describer.describe_attribute(instance, name):
                        keys.append((slot, raw_type, ()))
        self._finish_call(function)
        self._count_observations(function, keys)

    def _record_yield(self, code: CodeType, value: object) -> None:
        if code.co_flags & _ASYNC_GENERATOR_FLAG:
            # The interpreter wraps what the function yields. Anything else comes from an `await`.
            if self._describer.describe_instance(type(value))[1] != "builtins:async_generator_wrapped_value":
                return
            [value] = get_referents(value)
        function = self._functions[id(code)]
        arguments, receiver_id, class_id = function.calls.get(id(_get_frame(2)), ([], 0, 0))
        arguments.clear()  # they were accepted, whatever is raised later
        self._count_observations(function, [self._describe_result("yield", value, receiver_id, class_id)])
        self._count_sample(function)

    def _record_exception(self, code: CodeType, _: object) -> None:
        function = self._functions.get(id(code))
        if function is None or (call := function.calls.pop(id(_get_frame(2)), None)) is None:
            return
        for key in call[0]:
            function.counts[key] -= 1
        self._finish_call(function)
        self._count_observations(function, [(slot, raw_type, (*flags, "raised")) for slot, raw_type, flags in call[0]])
        if not all(function.counts[key] for key in call[0]):
            self._write_log([function])  # the log still lists these arguments for a call that returned
