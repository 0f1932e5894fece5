"""Find the user's mypy settings file, and write the one that mypy is given instead."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annocov.checker.environment import COLON_VARIABLE
from annocov.checker.settings import MypySettings, parse_mypy_settings
from annocov.config import Config
from annocov.errors import AnnocovError
from annocov.source.git import GitError
from annocov.source.paths import to_relative_path

# mypy sets MYPY_CONFIG_FILE_DIR to the directory of the generated file. This variable holds that of the user's file.
# The path cannot be inlined, since mypy splits `mypy_path` at colons before it expands variables.
CONFIG_DIRECTORY_VARIABLE = "ANNOCOV_MYPY_SETTINGS_DIR"
ROOT_VARIABLE = "ANNOCOV_ROOT"
_CONFIG_DIR_PATTERN = re.compile(r"\$MYPY_CONFIG_FILE_DIR\b|\$\{MYPY_CONFIG_FILE_DIR\}|%MYPY_CONFIG_FILE_DIR%")
_DEDICATED_FILES = ("mypy.ini", ".mypy.ini")
_SHARED_FILES = ("pyproject.toml", "setup.cfg")  # these count only if they have a section for mypy
_PLUGIN_FILE_PATTERN = re.compile(r"(.*\.py)(:\w+)?")


def _iter_config_files(root: Path) -> Iterator[Path]:
    """Yield candidates in mypy's order: from `root` up to the repository root, then the per-user files."""
    for directory in (root, *root.parents):
        for name in (*_DEDICATED_FILES, *_SHARED_FILES):
            yield directory / name
        if (directory / ".git").exists() or (directory / ".hg").exists():
            break
    if xdg_directory := os.environ.get("XDG_CONFIG_HOME"):
        yield Path(xdg_directory, "mypy/config").absolute()
    for name in ("~/.config/mypy/config", "~/.mypy.ini"):
        yield Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib raises without a home directory


def read_optional_file(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except OSError as error:
        raise AnnocovError(f"cannot read {file}: {error.strerror}") from None


def find_mypy_settings(config: Config, read_file: Callable[[Path], bytes | None] = read_optional_file) -> MypySettings:
    """Load the settings file that mypy would use. `read_file` returns None for a missing file."""
    if config_path := config.settings.mypy_config:
        file = config.root / config_path
        if (data := read_file(file)) is None:
            raise AnnocovError(f"--mypy-config: {config_path}: no such file")
        return parse_mypy_settings(data, file)
    for file in _iter_config_files(config.root):
        if (data := read_file(file)) is None:
            continue
        if file.name not in _SHARED_FILES:
            return parse_mypy_settings(data, file)
        # Ignore syntax errors in a file that does not mention mypy.
        if b"mypy" in data and (settings := parse_mypy_settings(data, file)).has_main_section:
            return settings
    return MypySettings()


def parse_plugin_path(plugin: Any) -> tuple[str, str] | None:
    """Split a file `plugin` into its path and `:function` suffix. Return None for a module."""
    match = _PLUGIN_FILE_PATTERN.fullmatch(plugin.strip()) if isinstance(plugin, str) else None
    return (match[1], match[2] or "") if match else None


def _split_mypy_path(mypy_path: Any) -> list[str]:
    """Split a string at commas and colons as mypy does, but on Windows not at the colon of a drive."""
    pattern = r"(?:\s*[A-Za-z]:(?=[\\/]))?[^,:]+" if os.path.sep == "\\" else "[^,:]+"
    entries = mypy_path if isinstance(mypy_path, list) else re.findall(pattern, str(mypy_path))
    return [directory for entry in entries if (directory := str(entry).strip())]


def with_stub_roots(config: Config, read_file: Callable[[Path], bytes | None] = read_optional_file) -> Config:
    """Return `config` with `stub_roots` from `mypy_path`. Invalid settings are left to the commands that run mypy."""
    try:
        settings = find_mypy_settings(config, read_file)
    except GitError:
        raise
    except AnnocovError:
        return config
    config_directory = str(settings.file.parent if settings.file else config.root)
    directories = [
        config.root / _CONFIG_DIR_PATTERN.sub(lambda _: config_directory, entry)
        for entry in _split_mypy_path(settings.options.get("mypy_path", ""))
    ]
    roots = [to_relative_path(directory, config.root) for directory in directories]
    return replace(config, stub_roots=tuple(root for root in roots if root != "."))


def _is_anchored(entry: str) -> bool:
    return entry.startswith(("/", os.path.sep, "$", "~", "%")) or bool(os.path.splitdrive(entry)[0])


def _anchor_mypy_path(mypy_path: Any) -> Any:
    """Make relative entries start at the project root, which may not be mypy's working directory."""
    anchored = [
        entry if _is_anchored(entry) else f"${{{ROOT_VARIABLE}}}/{entry}" for entry in _split_mypy_path(mypy_path)
    ]
    return anchored if isinstance(mypy_path, list) else ",".join(anchored).replace(":", f"${{{COLON_VARIABLE}}}")


def _replace_config_variable(value: Any) -> Any:
    if isinstance(value, list):
        return [_replace_config_variable(element) for element in value]
    if isinstance(value, str):
        return _CONFIG_DIR_PATTERN.sub(f"${{{CONFIG_DIRECTORY_VARIABLE}}}", value)
    return value


def _resolve_plugin(plugin: Any, config_directory: Path) -> Any:
    """Join a file `plugin` to `config_directory`, since mypy resolves it relative to the settings file."""
    return str(config_directory / plugin.strip()) if parse_plugin_path(plugin) else plugin


def _make_comma_free_path(config_directory: Path, directory: Path) -> Path:
    """Return `config_directory`, or a symlink to it if it has a comma, which would split a plugin list."""
    if "," not in str(config_directory):
        return config_directory
    link = directory / "settings-home"
    link.unlink(missing_ok=True)
    link.symlink_to(config_directory, target_is_directory=True)
    return Path(link.name)


def _resolve_plugins(plugins: Any, config_directory: Path, directory: Path) -> Any:
    """Resolve a list or comma-separated string of `plugins`. Any other value is left for mypy to reject."""
    if isinstance(plugins, list):
        return [_resolve_plugin(plugin, config_directory) for plugin in plugins]
    if isinstance(plugins, str) and ".py" in plugins:
        config_directory = _make_comma_free_path(config_directory, directory)
        return ",".join(_resolve_plugin(plugin, config_directory) for plugin in plugins.split(","))
    return plugins


def write_mypy_settings(settings: MypySettings, directory: Path) -> Path:
    """Write an equivalent of `settings` to `directory`. It relies on CONFIG_DIRECTORY_VARIABLE and ROOT_VARIABLE."""
    options = {name: _replace_config_variable(value) for name, value in settings.options.items()}
    if "mypy_path" in options:
        options["mypy_path"] = _anchor_mypy_path(options["mypy_path"])
    if settings.file and "plugins" in options:
        options["plugins"] = _resolve_plugins(options["plugins"], settings.file.parent, directory)
    file = directory / ("settings.toml" if settings.is_toml else "settings.ini")
    file.write_text(settings.with_options(**options).format_file(), "utf-8", errors="surrogateescape")
    return file
