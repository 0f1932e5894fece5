"""Find the Python version on which each file of a project must work."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from annocov.errors import AnnocovError
from annocov.runtime.stdlib import load_stdlib_table

_PIN_FILE = ".python-version"
_PORTABLE_MINOR_VERSION = 10  # new code runs on this version if only the environment suggests a target
_PINNED_VERSION_PATTERN = re.compile(r"^[^#\n]*?(?<![\d.])3\.(\d+)", re.MULTILINE)
_MINOR_VERSIONS = range(40)
_PATCH_VERSIONS = range(40)
_CLAUSE_PATTERN = re.compile(r"(?P<sign>[<>=!~^]*)\s*(?P<version>\d[\w.*]*)")
_PYTHON_REQUIRES_PATTERN = re.compile(r"""python_requires["']?\s*[=:]\s*["'](?P<required>[<>=!~][<>=!~\d.*, ]*)["']""")
# Only the lower bound matters, so `^` and `~` are equivalent to `>=`.
_POETRY_OPERATORS = {"^": ">=", "~": ">=", "": "==", "=": "=="}


def _convert_poetry_constraint(constraint: str) -> list[str]:
    """Convert Poetry's `constraint` to a list of alternative PEP 440 specifiers."""
    return [
        ",".join(
            _POETRY_OPERATORS.get(operator, operator) + version
            for operator, version in _CLAUSE_PATTERN.findall(alternative)
        )
        for alternative in constraint.split("|")
        if _CLAUSE_PATTERN.search(alternative)
    ]


def _parse_pyproject(text: str) -> list[str]:
    tables = tomllib.loads(text)
    match tables:
        case {"project": {"requires-python": requirement}}:
            return [str(requirement)]
        case {"tool": {"poetry": {"dependencies": {"python": str(requirement)}}}}:
            return _convert_poetry_constraint(requirement)
    return []


def _parse_setup_cfg(text: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    requirement = parser.get("options", "python_requires", fallback="")
    return [requirement] if requirement else []


def _parse_setup_py(text: str) -> list[str]:
    """Return the literal `python_requires` values in `text`, which is never executed."""
    return [match["required"] for match in _PYTHON_REQUIRES_PATTERN.finditer(text)]


def _find_min_minor_version(alternatives: list[str]) -> int | None:
    """Return the lowest minor version that any of `alternatives` allows, or None if there is no lower bound."""
    specifier_sets = [SpecifierSet(specifiers) for specifiers in alternatives]
    if all(specifier.operator in ("<", "<=", "!=") for specifiers in specifier_sets for specifier in specifiers):
        return None
    for minor in _MINOR_VERSIONS:
        if any(f"3.{minor}.{patch}" in specifiers for specifiers in specifier_sets for patch in _PATCH_VERSIONS):
            return minor
    return None


def read_min_minor_version(root: Path) -> int | None:
    """Return the oldest supported minor version (9 for Python 3.9), or None if the project declares none."""
    parsers = {"pyproject.toml": _parse_pyproject, "setup.cfg": _parse_setup_cfg, "setup.py": _parse_setup_py}
    for name, parse in parsers.items():
        if not (root / name).is_file():
            continue
        try:
            minor_version = _find_min_minor_version(parse((root / name).read_text("utf-8-sig", errors="replace")))
        except (OSError, tomllib.TOMLDecodeError, configparser.Error, InvalidSpecifier) as error:
            raise AnnocovError(f"{name}: cannot read the project's required Python version: {error}") from None
        if minor_version is not None:
            return minor_version
    return None


def _read_pinned_minor_version(directory: Path) -> int | None:
    """Return the oldest minor version in the `.python-version` of `directory`, or None if it names none."""
    with suppress(OSError):
        text = (directory / _PIN_FILE).read_text("utf-8-sig", errors="replace")
        return min(map(int, _PINNED_VERSION_PATTERN.findall(text)), default=None)
    return None


class TargetVersion(NamedTuple):
    """A minor version of Python 3. `assumed_from` names its source, and is empty if the project declares it."""

    minor: int
    assumed_from: str = ""
    is_raised: bool = False  # the project allows an older version than annocov supports

    @property
    def label(self) -> str:
        return f"3.{self.minor} (assumed from {self.assumed_from})" if self.assumed_from else f"3.{self.minor}"


class TargetVersionFinder:
    """Finds a file's version: the nearest `requires-python`, then the nearest `.python-version`, then the environment.

    With `is_for_new_code`, an environment newer than 3.10 gives 3.10, since users may have an older Python.
    """

    def __init__(
        self, root: Path, get_environment_version: Callable[[], tuple[int, int]], is_for_new_code: bool = False
    ) -> None:
        self._root = root
        self._is_for_new_code = is_for_new_code
        self._get_environment_version = cache(get_environment_version)
        self._get_declared = cache(self._read_declared)
        self._get_pinned = cache(_read_pinned_minor_version)
        self._get_version = cache(self._find_directory_version)

    def find_version(self, path: str) -> TargetVersion:
        """Return the version for the file `path`, which is relative to the root."""
        return self._get_version(posixpath.dirname(path))

    def list_minor_versions(self, paths: Iterable[str]) -> list[int]:
        return [self.find_version(path).minor for path in paths]

    def describe_assumptions(self, paths: Iterable[str]) -> str | None:
        """Return the labels of the assumed versions of `paths`, or None if all their versions are declared."""
        versions = sorted({self.find_version(path) for path in paths})
        return " and ".join(version.label for version in versions if version.assumed_from) or None

    def _read_declared(self, directory: Path) -> int | None:
        try:
            return read_min_minor_version(directory)
        except AnnocovError:
            if directory == self._root:
                raise
            return None  # such as a template, or a test's fixture

    def _list_search_directories(self, directory: Path) -> list[Path]:
        """Return `directory` and its ancestors, up to the root of the repository that contains the project."""
        directories = []
        for candidate in (directory, *directory.parents):
            directories.append(candidate)
            if self._root.is_relative_to(candidate) and (candidate / ".git").exists():
                break
        return directories

    def _find_directory_version(self, relative_directory: str) -> TargetVersion:
        directories = self._list_search_directories(self._root / relative_directory)
        oldest_known = load_stdlib_table().min_minor_version
        for get_minor_version, source in ((self._get_declared, ""), (self._get_pinned, _PIN_FILE)):
            for directory in directories:
                if (minor_version := get_minor_version(directory)) is not None:
                    return TargetVersion(max(minor_version, oldest_known), source, minor_version < oldest_known)
        _, minor_version = self._get_environment_version()
        if self._is_for_new_code and minor_version > _PORTABLE_MINOR_VERSION:
            return TargetVersion(_PORTABLE_MINOR_VERSION, "annocov's default")
        return TargetVersion(max(minor_version, oldest_known), "the environment")
