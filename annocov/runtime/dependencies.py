"""Find new run-time imports of packages that a project does not depend on."""

import configparser
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from annocov.dotted_names import get_root_name
from annocov.errors import AnnocovError
from annocov.project import Project
from annocov.scan.facts import Binding, ModuleFacts
from annocov.semantic.module_finder import is_stdlib

_NAME_PATTERN = re.compile(r"\s*(\w[\w.-]*)")
_INSTALL_REQUIRES_PATTERN = re.compile(r"""(?i)install_requires["']?\s*[=:]\s*[\[(]((?:"[^"]*"|'[^']*'|[^\])"'])*)""")
_STRING_PATTERN = re.compile(r""""([^"]*)"|'([^']*)'""")


class DeclaredDependencies(NamedTuple):
    """Canonical distribution names."""

    required: set[str]
    optional: set[str]


def _parse_names(requirements: Iterable[object]) -> set[str]:
    return {canonicalize_name(match[1]) for line in requirements if (match := _NAME_PATTERN.match(str(line)))}


def read_dependencies(directory: Path) -> DeclaredDependencies:
    """Read the packaging files in `directory`. `setup.py` is not run, so only its literal requirements count."""

    def read_text(name: str) -> str:
        return (directory / name).read_text("utf-8-sig", errors="replace") if (directory / name).is_file() else ""

    setup_cfg = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        tables = tomllib.loads(read_text("pyproject.toml"))
        setup_cfg.read_string(read_text("setup.cfg"))
    except (OSError, tomllib.TOMLDecodeError, configparser.Error) as error:
        raise AnnocovError(f"cannot read the dependencies of the project in {directory}: {error}") from None
    metadata = tables.get("project", {})
    required = [
        *metadata.get("dependencies", ()),
        *setup_cfg.get("options", "install_requires", fallback="").split("\n"),
    ]
    optional = [line for lines in metadata.get("optional-dependencies", {}).values() for line in lines]
    for name, constraint in tables.get("tool", {}).get("poetry", {}).get("dependencies", {}).items():
        (optional if isinstance(constraint, dict) and constraint.get("optional") else required).append(name)
    for literal in _INSTALL_REQUIRES_PATTERN.findall(read_text("setup.py")):
        required += map("".join, _STRING_PATTERN.findall(literal))
    if not any(required) and "dependencies" not in metadata:
        required = read_text("requirements.txt").split("\n")
    return DeclaredDependencies(_parse_names(required), _parse_names(optional))


def _iter_required_imports(facts: ModuleFacts) -> Iterator[tuple[str, Binding]]:
    """Yield the absolute imports that run and must succeed, with their top-level packages.

    Under `try`, that is only a fallback: an import of a name that an earlier import also binds.
    """
    bound_names = set()
    for binding in facts.bindings:
        if binding.kind != "import" or binding.guard in ("checking", "main") or binding.is_lazy:
            continue
        if not binding.target.startswith(".") and (binding.guard != "try" or binding.name in bound_names):
            yield get_root_name(binding.target), binding
        bound_names.add(binding.name)


class DependencyChecker:
    """Checks the imports that `head` adds to `base`."""

    def __init__(self, base: Project, head: Project) -> None:
        self._base = base
        self._head = head
        self._get_dependencies = cache(read_dependencies)

    @cached_property
    def _imported_packages(self) -> set[str]:
        """The packages that the base imports unconditionally, whose distributions may have other names."""
        return {
            package
            for path in self._base.module_paths
            for package, binding in _iter_required_imports(self._base.facts[path])
            if path.endswith(".py") and "." not in binding.name and not binding.is_conditional
        }

    def _is_dependency(self, path: str, package: str) -> bool:
        declarations = [self._get_dependencies(self._head.config.root / parent) for parent in Path(path).parents]
        name = canonicalize_name(package)
        if any(name in declared.required for declared in declarations):
            return True
        return package in self._imported_packages and not any(name in declared.optional for declared in declarations)

    def iter_undeclared_imports(self, path: str) -> Iterator[tuple[str, Binding]]:
        """Yield the first import in `path` of each package that the file did not need and the project may not have."""
        old_facts = self._base.facts.get(path)
        seen = {package for package, _ in _iter_required_imports(old_facts)} if old_facts else set()
        for package, binding in _iter_required_imports(self._head.facts[path]):
            if package not in seen and not is_stdlib(package) and package not in self._head.resolver.modules:
                seen.add(package)
                if not self._is_dependency(path, package):
                    yield package, binding
