"""Parse mypy's settings from TOML or INI as mypy does, and serialize them again."""

import configparser
import io
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

lazy import tomli_w

from annocov.dotted_names import get_root_name
from annocov.errors import AnnocovError

# Values are raw, as parsed from the file. mypy validates them.
MypyOptions = Mapping[str, Any]
_INI_MODULE_PREFIX = "mypy-"


def is_true_value(value: object) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


@dataclass(frozen=True)
class PerModuleSection:
    patterns: tuple[str, ...]
    options: MypyOptions


@dataclass(frozen=True)
class MypySettings:
    """The mypy settings in `file`, the user's settings file if there is one.

    `other_sections` is the rest of that file. Plugins read their own settings from it, in its format.
    """

    file: Path | None = None
    options: MypyOptions = field(default_factory=dict)
    module_sections: tuple[PerModuleSection, ...] = ()
    other_sections: Mapping[str, Any] = field(default_factory=dict)
    has_main_section: bool = False

    @property
    def is_toml(self) -> bool:
        return self.file is not None and _is_toml(self.file)

    def drop_options(self, *names: str) -> MypySettings:
        """Return a copy without the options `names` in any section."""

        def filter_options(options: MypyOptions) -> MypyOptions:
            return {name: value for name, value in options.items() if name not in names}

        sections = tuple(replace(section, options=filter_options(section.options)) for section in self.module_sections)
        return replace(self, options=filter_options(self.options), module_sections=sections)

    def with_followed_imports(self, packages: Collection[str]) -> MypySettings:
        """Return a copy without the `follow_imports` overrides that apply to the top-level `packages`."""

        def filter_section(section: PerModuleSection) -> PerModuleSection:
            if not any(get_root_name(pattern.strip()) in {"*", *packages} for pattern in section.patterns):
                return section
            options = {name: value for name, value in section.options.items() if not name.startswith("follow_imports")}
            return replace(section, options=options)

        settings = replace(self, module_sections=tuple(map(filter_section, self.module_sections)))
        if any("follow_imports" in section.options for section in settings.module_sections):
            return settings
        # Imported stubs are then silent too, so mypy skips checking them.
        return settings.with_options(follow_imports_for_stubs=True)

    def is_enabled(self, name: str) -> bool:
        return is_true_value(self.options.get(name))

    def with_options(self, **options: Any) -> MypySettings:
        """Return a copy with the global `options` set."""
        return replace(self, options={**self.options, **options})

    def format_file(self) -> str:
        """Serialize the settings in their original format."""
        return _format_toml(self) if self.is_toml else _format_ini(self)


def parse_mypy_settings(data: bytes, file: Path) -> MypySettings:
    """Parse `data` in the format that the suffix of `file` implies. `file` need not exist."""
    try:
        text = data.decode("utf-8-sig")
        return _parse_toml(text, file) if _is_toml(file) else _parse_ini(text, file)
    except UnicodeDecodeError:
        raise AnnocovError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, configparser.Error) as error:
        raise AnnocovError(f"cannot read mypy's settings in {file}: {error}") from None


def _is_toml(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def _parse_toml(text: str, file: Path) -> MypySettings:
    document = tomllib.loads(text)
    tools = document.get("tool")
    if not isinstance(tools, dict) or "mypy" not in tools:
        return MypySettings(file)
    options = tools.pop("mypy")
    if not isinstance(options, dict):
        raise ValueError("[tool.mypy] must be a table")
    overrides = options.pop("overrides", [])
    if not isinstance(overrides, list) or not all(isinstance(override, dict) for override in overrides):
        raise ValueError("overrides must be an array of tables. Write [[tool.mypy.overrides]].")
    sections = tuple(map(_parse_override, overrides))
    return MypySettings(file, options, sections, document, has_main_section=True)


def _parse_override(override: dict[str, Any]) -> PerModuleSection:
    module = override.pop("module", None)
    patterns = module if isinstance(module, list) else [module]
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError("each [[tool.mypy.overrides]] needs `module`: a string, or a list of strings")
    return PerModuleSection(tuple(patterns), override)


def _format_toml(settings: MypySettings) -> str:
    overrides = [{"module": list(section.patterns), **section.options} for section in settings.module_sections]
    tools = {**settings.other_sections.get("tool", {}), "mypy": {**settings.options, "overrides": overrides}}
    return tomli_w.dumps({**settings.other_sections, "tool": tools})


def _parse_ini(text: str, file: Path) -> MypySettings:
    parser = configparser.RawConfigParser()
    parser.read_file(io.StringIO(text, newline=None), file.name)
    sections, other_sections = [], {}
    for name in parser.sections():
        if name.startswith(_INI_MODULE_PREFIX):
            patterns = name.removeprefix(_INI_MODULE_PREFIX).split(",")
            sections.append(PerModuleSection(tuple(patterns), dict(parser[name])))
        else:
            other_sections[name] = dict(parser[name])
    options = other_sections.pop("mypy", {})
    return MypySettings(file, options, tuple(sections), other_sections, parser.has_section("mypy"))


def _format_ini(settings: MypySettings) -> str:
    parser = configparser.RawConfigParser()
    parser["mypy"] = settings.options
    for section in settings.module_sections:
        parser[_INI_MODULE_PREFIX + ",".join(section.patterns)] = section.options
    parser.read_dict(settings.other_sections)
    stream = io.StringIO()
    parser.write(stream)
    return stream.getvalue()
