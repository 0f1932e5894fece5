"""Format the annocov commands that a result recommends, with the options of the current run."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from annocov.api.session import Session
from annocov.source.paths import to_relative_path

# The settings for which each command has an option.
_SETTINGS_BY_COMMAND = {
    "report": ("strict",),
    "draft": ("mypy_config", "python"),
    "verify": ("mypy_config", "python"),
    "examples": ("standalone", "mypy_config", "python"),
    "lint": ("python",),
}


def iter_setting_options(session: Session, names: tuple[str, ...], directory: Path) -> Iterator[str]:
    """Yield the options for those settings in `names` that this run overrides, with paths relative to `directory`."""
    config = session.project.config
    for name in names:
        if name not in config.overridden_settings:
            continue
        option, value = name.replace("_", "-"), getattr(config.settings, name)
        if isinstance(value, bool):
            yield f"--{option}" if value else f"--no-{option}"
        else:
            yield from (f"--{option}", _format_path(Path(value), directory))


def _format_path(path: Path, directory: Path) -> str:
    text = to_relative_path(path, directory) if path.is_absolute() else path.as_posix()
    return f"./{text}" if text.startswith("-") else text


def format_command(session: Session, command: str) -> str:
    """Return the command line that runs `command`, such as `verify --all`, on the paths and scope of `session`."""
    words, directory = command.split(), Path.cwd().resolve()
    if session.scope_flag and "--scope" not in words:
        words += ["--scope", session.scope_flag]
    words += iter_setting_options(session, _SETTINGS_BY_COMMAND[words[0]], directory)
    words += [_format_path(session.root / path, directory) for path in session.project.config.path_arguments]
    return shlex.join(["annocov", *words])
