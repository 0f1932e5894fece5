"""Run mypy in a subprocess and parse its JSON output."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from annocov.checker import codes, messages
from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan
from annocov.checker.environment import build_subprocess_env
from annocov.checker.executor import MypyExecutor
from annocov.checker.installation import MypyInstallation
from annocov.errors import AnnocovError

_LAUNCHER = Path(__file__).with_name("launcher.py")
_OUTPUT_FLAGS = (
    "--output=json",
    "--no-error-summary",
    "--no-pretty",
    "--show-traceback",
    "--show-absolute-path",
)
_EXIT_CLEAN, _EXIT_MESSAGES, _EXIT_BLOCKED = 0, 1, 2


class _MypyMessage(msgspec.Struct, frozen=True):
    """A line of mypy's JSON output."""

    file: str
    line: int
    column: int
    message: str
    hint: str | None
    code: str | None
    severity: str
    end_line: int | None = None
    end_column: int | None = None

    def to_diagnostic(self) -> Diagnostic:
        end_column = -1 if self.end_column is None else self.end_column
        span = DiagnosticSpan(self.line, self.column, self.end_line or -1, end_column)
        # Only blocking errors lack a code.
        return messages.parse_diagnostic(
            self.code or codes.SYNTAX, self.message, messages.strip_docs_link(self.hint), span
        )


@dataclass(frozen=True)
class MypyInvocation:
    """The inputs of one run. `arguments` go through `arguments_file`, as they may overflow a command line."""

    arguments: Sequence[str]
    mypy: MypyInstallation
    arguments_file: Path
    settings_file: Path
    settings_display_name: str  # the name of `settings_file` in messages
    cwd: Path
    env: Mapping[str, str]
    root: Path
    installed_directories: Sequence[str]  # the environment's import path, searched after mypy's own
    project_directories: Sequence[str]


@dataclass(frozen=True)
class MypyOutput:
    """Errors by path as mypy printed it. mypy checked nothing after `blocking_file`."""

    diagnostics: dict[str, list[Diagnostic]]
    blocking_file: str | None
    settings_warnings: list[str]
    notes: dict[str, list[tuple[int, str]]]  # the line and text of each note that belongs to no error


def run_mypy(invocation: MypyInvocation, executor: MypyExecutor) -> MypyOutput:
    """Run mypy to completion. Raise `AnnocovError` if it crashes or cannot read its settings."""
    status, output = _run_launcher(invocation, executor)
    mypy_messages, other_lines = [], []
    for line in output.split("\n"):
        if line.startswith('{"file"'):
            mypy_messages.append(msgspec.json.decode(line, type=_MypyMessage))
        elif line.strip():
            other_lines.append(line.rstrip())
    errors = [message for message in mypy_messages if message.severity == "error"]
    prefix = f"{invocation.settings_file}: "
    warnings = [line.removeprefix(prefix) for line in other_lines if line.startswith(prefix)]

    is_expected = {_EXIT_CLEAN: True, _EXIT_MESSAGES: bool(mypy_messages), _EXIT_BLOCKED: bool(errors)}.get(
        status, False
    )
    # mypy continues without an unreadable settings file, and would report different errors.
    has_settings = all(map(messages.is_section_warning, warnings))
    if not (is_expected and has_settings) or any(map(messages.is_crash_line, other_lines)):
        details = "\n".join(other_lines[-12:]).replace(messages.TRACEBACK_HEADER, "")
        details = details.replace(str(invocation.settings_file), invocation.settings_display_name)
        if messages.is_plugin_error(output):
            details += f"\n{invocation.mypy.plugin_hint}"
        raise AnnocovError(f"mypy failed (exit status {status}), so nothing was checked:\n{details}")

    diagnostics: dict[str, list[Diagnostic]] = {}
    for error in errors:
        diagnostics.setdefault(error.file, []).append(error.to_diagnostic())
    notes: dict[str, list[tuple[int, str]]] = {}
    for note in (message for message in mypy_messages if message.severity == "note"):
        notes.setdefault(note.file, []).append((note.line, note.message))
    # mypy prints the blocking error last, after the errors of the finished files.
    return MypyOutput(diagnostics, errors[-1].file if status == _EXIT_BLOCKED else None, warnings, notes)


def _run_launcher(invocation: MypyInvocation, executor: MypyExecutor) -> tuple[int, str]:
    """Return mypy's exit status and its combined stdout and stderr."""
    arguments = [*_OUTPUT_FLAGS, f"--config-file={invocation.settings_file}", *invocation.arguments]
    invocation.arguments_file.write_bytes(os.fsencode("\n".join(arguments)))
    import_paths = json.dumps([str(invocation.root), invocation.installed_directories, invocation.project_directories])
    # annocov decides when mypy's workers are safe.
    env = {name: value for name, value in build_subprocess_env().items() if name != "MYPY_NUM_WORKERS"}
    command = [
        invocation.mypy.python_executable,
        "-X",
        "utf8",
        str(_LAUNCHER),
        import_paths,
        f"@{invocation.arguments_file}",
    ]
    # Use files, since a full pipe would block mypy.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        status = executor.run_process(command, invocation.cwd, {**env, **invocation.env}, stdout, stderr)
        stdout.seek(0)
        stderr.seek(0)
        return status, (stdout.read() + stderr.read()).decode(errors="replace")
