"""Find the project root and read `[tool.annocov]`."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from annocov.errors import AnnocovError, suggest_closest_match

Scope = Literal["all", "public", "exported"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
_CHOICES = {
    "scope": "all, public or exported",
    "doctest-runner": "xdoctest or doctest",
    "verify": "annotations or all",
}


class Settings(msgspec.Struct, frozen=True, rename="kebab"):
    """The keys of `[tool.annocov]`. Paths are relative to the project root."""

    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    source_roots: tuple[str, ...] = ()
    scope: Scope | None = None
    strict: bool = False
    fail_under: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    registry: str = "tasks.yaml"
    docs: tuple[str, ...] = ()
    verify: Literal["annotations", "all"] = "annotations"
    tests: bool = True
    preamble: str | tuple[str, ...] = ""
    standalone: bool = False
    mypy_config: str | None = None
    python: str | None = None
    doctest_runner: Literal["xdoctest", "doctest"] | None = None
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()


class Config(msgspec.Struct, frozen=True):
    """The settings of one run, with the PATH arguments made relative to the root."""

    root: Path
    settings: Settings
    path_arguments: tuple[str, ...] = ()
    overridden_settings: tuple[str, ...] = ()  # the settings overridden by flags
    stub_roots: tuple[str, ...] = ()  # the project's directories on mypy's `mypy_path`
    task_paths: tuple[str, ...] = ()  # the paths of the registry's active tasks


def parse_settings(data: bytes, origin: str) -> Settings | None:
    """Parse the `pyproject.toml` in `data`; return None if it has no annocov table. Errors name `origin`."""
    if b"annocov" not in data.replace(b"\0", b""):
        return None
    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool")
    except UnicodeDecodeError:
        raise AnnocovError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise AnnocovError(f"{origin} is not valid TOML: {error}") from None
    if not isinstance(tools, dict) or "annocov" not in tools:
        return None
    table = tools["annocov"]
    if not isinstance(table, dict):
        raise AnnocovError(f"{origin}: [tool.annocov] must be a table")
    table |= {key: table[key].lower() for key in _CHOICES if isinstance(table.get(key), str)}
    messages = [message for key, value in table.items() if (message := _validate_setting(key, value))]
    if messages:
        raise AnnocovError("\n".join(f"{origin}: [tool.annocov] {message}" for message in messages))
    return msgspec.convert(table, Settings)


def _validate_setting(key: str, value: object) -> str | None:
    keys = Settings.__struct_encode_fields__
    if key not in keys:
        return f"has no key {key!r}; {suggest_closest_match(key, keys)}"
    try:
        msgspec.convert({key: value}, Settings)
    except msgspec.ValidationError as error:
        if key in _CHOICES:
            return f"{key}: must be {_CHOICES[key]}"
        reason, _, _ = str(error).partition(" - at ")
        return f"{key}: {reason}"
    return None


def _find_nearest_config(start: Path) -> Config | None:
    for directory in (start, *start.parents):
        file = directory / "pyproject.toml"
        if file.is_file() and (settings := parse_settings(file.read_bytes(), str(file))) is not None:
            return Config(directory, settings)
    return None


def _find_external_config(paths: Sequence[Path]) -> Config:
    """Return the config for `paths` that are outside the current project."""
    try:
        directory = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    except ValueError:
        raise AnnocovError("the paths are on different drives. Run annocov once for each drive.") from None
    if config := _find_nearest_config(directory):
        return config
    while any(directory.glob("__init__.py*")) and directory != directory.parent:
        directory = directory.parent
    return Config(directory, Settings())


def load_config(paths: Sequence[str | Path] = (), start: Path | None = None, **flags: Any) -> Config:
    """Load the config for a run in `start`. Each of `flags` that is not None overrides the setting of that name."""
    start = (start or Path.cwd()).resolve()
    config = _find_nearest_config(start) or Config(start, Settings())
    for path in paths:
        if not (start / path).exists():
            raise AnnocovError(f"{path}: no such file or directory")
    resolved = [(start / path).resolve() for path in paths]
    if not all(path.is_relative_to(config.root) for path in resolved):
        config = _find_external_config(resolved)
    overrides = {name: value for name, value in flags.items() if value is not None}
    return msgspec.structs.replace(
        config,
        settings=msgspec.structs.replace(config.settings, **overrides),
        path_arguments=tuple(path.relative_to(config.root).as_posix() for path in resolved),
        overridden_settings=tuple(overrides),
    )
