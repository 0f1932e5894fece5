"""Run the traced command, with the recorder on its import path and with annocov's streams and signals."""

import marshal
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.errors import AnnocovError
from annocov.project import Project

_STARTUP_DIRECTORY = Path(__file__).with_name("startup")
_TERMINAL_SIGNALS = ("SIGINT", "SIGQUIT")
_FORWARDED_SIGNALS = (*_TERMINAL_SIGNALS, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_SHELL_SIGNAL_CODES = range(129, 160)  # a shell exits with 128 + N if signal N killed its command


class CommandExit(NamedTuple):
    """How the command ended. `code` is -N if signal N killed it."""

    code: int
    was_interrupted: bool


def prepare_run_directory(project: Project, run_directory: Path) -> None:
    """Write the start-up hook, and the plan of what to record. `startup/recorder.py` describes its fields."""
    paths = [path for path in project.module_paths if path.endswith(".py")]
    paths_by_inode: dict[tuple[int, int], str] = {}
    functions: dict[tuple[str, str], list[tuple[object, ...]]] = {}
    for path in paths:
        status, facts = (project.config.root / path).stat(), project.facts[path]
        paths_by_inode[status.st_dev, status.st_ino] = path
        attributes = {
            class_facts.name: tuple({attr.name for attr in class_facts.attributes if not attr.is_non_variable})
            for class_facts in facts.classes
        }
        for function in facts.functions:
            class_attributes = attributes.get(get_parent_name(function.name), ())
            functions.setdefault((path, get_last_name(function.name)), []).append(
                (function.name, function.line, function.self_name, function.slots[:-1], class_attributes)
            )
    module_names = frozenset(get_root_name(project.resolver.modules_by_path[path].name) for path in paths)
    plan = paths_by_inode, functions, module_names - sys.stdlib_module_names
    (run_directory / "plan").write_bytes(marshal.dumps((str(_STARTUP_DIRECTORY), plan), 4))
    shutil.copy(_STARTUP_DIRECTORY / "sitecustomize.py", run_directory)


def _is_in_foreground() -> bool:
    """Return whether this process group has the terminal, which then sends Ctrl-C to the command too."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path(os.ctermid()).open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def run_command(command: Sequence[str], run_directory: Path) -> CommandExit:
    """Run `command` with the hook in `run_directory`, and forward signals to it until it exits."""
    python_path = os.pathsep.join(filter(None, (str(run_directory), os.environ.get("PYTHONPATH"))))
    try:
        process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": python_path}, close_fds=False)
    except OSError as error:
        raise AnnocovError(f"cannot run {command[0]!r}: {error.strerror}") from None
    received_signals: list[int] = []

    def forward_signal(signal_number: int, frame: object) -> None:
        received_signals.append(signal_number)
        if not (signal.Signals(signal_number).name in _TERMINAL_SIGNALS and _is_in_foreground()):
            process.send_signal(signal_number)

    with ExitStack() as stack:
        for number in (getattr(signal, name) for name in _FORWARDED_SIGNALS if hasattr(signal, name)):
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, forward_signal))
        code = process.wait()
    return CommandExit(code, bool(received_signals) or code < 0 or code in _SHELL_SIGNAL_CODES)
