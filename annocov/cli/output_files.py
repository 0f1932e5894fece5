"""Parse and validate the output paths of `--also FORMAT=FILE` and `--output`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from typer import BadParameter

from annocov.cli.formats import FindingsFormat
from annocov.errors import AnnocovError
lazy from annocov.api.session import Session
lazy from annocov.source.git import is_tracked

_PROTECTED_SUFFIXES = (".py", ".pyi", ".toml", ".ini", ".cfg")


@dataclass(frozen=True)
class OutputFile:
    output_format: FindingsFormat
    path: Path

    @property
    def real_path(self) -> Path:
        """`path` with symbolic links resolved."""
        return Path(os.path.realpath(self.path))


def parse_output_file(value: str) -> OutputFile:
    name, _, file = value.partition("=")
    if not file:
        raise BadParameter(f"{value!r} is not FORMAT=FILE, such as markdown=summary.md")
    if name.lower() not in FindingsFormat.__members__:
        raise BadParameter(f"{name!r} is not one of {', '.join(FindingsFormat.__members__)}")
    if file == "-":
        raise BadParameter("cannot write to stdout. Specify a file, or use --format.")
    return OutputFile(FindingsFormat[name.lower()], Path(file))


def _check_writable(target: Path, inputs: Sequence[Path]) -> str | None:
    """Return the reason that `target` must not be written, or None."""
    if target.is_dir():
        return "it is a directory"
    if any(parent.is_file() for parent in target.parents):
        return "a component of its path is not a directory"
    if target.suffix.lower() in _PROTECTED_SUFFIXES:
        return f"a {target.suffix} file may contain source code or settings"
    if ".git" in target.parts:
        return "it is inside .git"
    if target.is_file() and any(path.exists() and target.samefile(path) for path in inputs):
        return "it is an input of annocov"
    return None


def _list_input_paths(session: Session) -> list[Path]:
    project = session.project
    names = [*project.tree.blob_ids, project.settings.registry, project.settings.mypy_config]
    return [session.root / name for name in names if name]


def validate_output_path(file: Path | None, session: Session) -> None:
    """Raise if `--output` must not write `file`. Git may track it, as with a badge or chart."""
    if file and (reason := _check_writable(Path(os.path.realpath(file)), _list_input_paths(session))):
        raise AnnocovError(f"--output will not write {file}: {reason}. Choose another file.")


def validate_output_files(outputs: Sequence[OutputFile], session: Session, baseline: Path | None) -> None:
    """Raise if one of `outputs` would overwrite a project file or another output."""
    inputs = _list_input_paths(session)
    if baseline:
        inputs.append(baseline)
    seen = set()
    for output in outputs:
        target = output.real_path
        reason = _check_writable(target, inputs)
        if not reason and target.is_file() and is_tracked(target):
            reason = "git tracks it"
        if target in seen:
            reason = "it is specified twice"
        if reason:
            raise AnnocovError(f"--also will not write {output.path}: {reason}. Choose another file.")
        seen.add(target)
