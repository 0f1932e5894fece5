"""Find the consumers of all annotations in a module: import hooks that check types, and compilers."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.runtime.flow.program import Program
from annocov.runtime.flow.values import ValueResolver
from annocov.runtime.known_consumers import (
    METHOD_INTROSPECTION,
    NOT_INTROSPECTED,
    AnnotationUsage,
    build_unknown_introspection,
    select_strongest,
)
from annocov.semantic.modules import Module

_HOOK_PACKAGES = frozenset({"beartype", "typeguard", "jaxtyping"})
_THIS_PACKAGE_HOOK = "beartype_this_package"
_HOOK_NAMES = (
    _THIS_PACKAGE_HOOK,
    "beartype_package",
    "beartype_packages",
    "beartype_all",
    "beartyping",
    "install_import_hook",
)
_COMPILERS = {"Cython": "Cython", "cython": "Cython", "mypyc": "mypyc"}  # by package
_CYTHON_DIRECTIVE_PATTERN = re.compile(r"(?:[ \t]*+(?:#.*+)?\r?\n)*?[ \t]*#\s*cython\s*:")
_SOURCE_LITERAL_PATTERN = re.compile(r"""["']([^"'\s]*\.pyx?)["']""")
_COMPILER_CALL_PATTERN = re.compile(r"\b(?:cythonize|mypycify|Extension)\(([^)]*)")
_BUILD_SETTING_PATTERN = re.compile(r"^\[.*\bhooks\.(mypyc|cython)\]", re.MULTILINE)
_EXTENSION_SOURCES_PATTERN = re.compile(r"\bsources\s*=\s*\[([^\]]*)")


def _build_definite_usage(consumer: str) -> AnnotationUsage:
    return METHOD_INTROSPECTION._replace(consumer=consumer)


def _join_pattern(script_path: str, literal: str) -> str:
    """Return the `fnmatch` pattern for a path `literal` in a build script."""
    pattern = re.sub(r"\{[^}]*\}|%s|\*\*/", "*", literal)
    return posixpath.normpath(posixpath.join(posixpath.dirname(script_path), pattern))


class ModuleConsumerFinder:
    def __init__(self, program: Program, values: ValueResolver) -> None:
        self._program = program
        self._project = program.project
        self._values = values

    def analyze_module(self, path: str) -> AnnotationUsage:
        module = self._project.resolver.modules_by_path[path]
        usages = [usage for package, usage in self._hooks if not package or f"{module.name}.".startswith(f"{package}.")]
        usages += [usage for pattern, usage in self._compiled_patterns if fnmatchcase(path, pattern)]
        if self._is_cython_source(path):
            usages.append(_build_definite_usage("Cython"))
        return select_strongest(usages) if usages else NOT_INTROSPECTED

    def _is_cython_source(self, path: str) -> bool:
        return (
            "cython" in self._imports_by_path[path]
            or _CYTHON_DIRECTIVE_PATTERN.match(self._project.read_text(path)) is not None
            or (self._project.config.root / path).with_suffix(".pxd").is_file()
        )

    @cached_property
    def _imports_by_path(self) -> dict[str, set[str]]:
        """The relevant packages that each source file imports."""
        packages = _HOOK_PACKAGES | _COMPILERS.keys()
        return {
            path: {get_root_name(binding.target) for binding in facts.bindings if binding.kind == "import"} & packages
            for path, facts in self._project.facts.items()
            if path.endswith(".py")
        }

    @cached_property
    def _hooks(self) -> list[tuple[str, AnnotationUsage]]:
        """The import hooks, each with the package that it covers. An empty name stands for all packages."""
        paths = (path for path, packages in self._imports_by_path.items() if packages & _HOOK_PACKAGES)
        hook_paths = (path for path in paths if any(name in self._project.read_text(path) for name in _HOOK_NAMES))
        return [hook for path in hook_paths for hook in self._iter_hooks(self._project.resolver.modules_by_path[path])]

    def _iter_hooks(self, module: Module) -> Iterator[tuple[str, AnnotationUsage]]:
        for call in self._program.get_index(module).flow.calls:
            for callee in self._values.evaluate(module, call.callee):
                name = get_last_name(callee.name)
                if get_root_name(callee.fullname) not in _HOOK_PACKAGES or name not in _HOOK_NAMES:
                    continue
                if name == _THIS_PACKAGE_HOOK:
                    packages = [module.name if module.is_package else get_parent_name(module.name)]
                else:
                    packages = list(call.strings) or [""]
                yield from ((package, _build_definite_usage(callee.fullname)) for package in packages)

    @cached_property
    def _compiled_patterns(self) -> list[tuple[str, AnnotationUsage]]:
        """The patterns of the paths that the build compiles."""
        patterns = list(self._iter_configured_patterns())
        for path, packages in self._imports_by_path.items():
            for package in sorted(packages & {"Cython", "mypyc"}):
                patterns += self._iter_script_patterns(path, _COMPILERS[package])
        return patterns

    def _iter_script_patterns(self, path: str, compiler: str) -> Iterator[tuple[str, AnnotationUsage]]:
        """Yield the sources that a build script passes to `compiler`, and as possible ones all others that it names."""
        text, possible_usage = self._project.read_text(path), build_unknown_introspection(compiler)
        calls = _COMPILER_CALL_PATTERN.findall(text)
        literals = _SOURCE_LITERAL_PATTERN.findall(text) if calls else []
        passed_literals = _SOURCE_LITERAL_PATTERN.findall(" ".join(calls))
        for literal in literals:
            usage = _build_definite_usage(compiler) if literal in passed_literals else possible_usage
            yield _join_pattern(path, f"*{literal}" if literal == ".py" else literal), usage
        has_cython_files = any(literal.endswith(".pyx") for literal in literals) or self._project.tree.cython_files
        if calls and not (passed_literals or has_cython_files):  # the list of sources is computed
            yield _join_pattern(path, "*"), possible_usage

    def _iter_configured_patterns(self) -> Iterator[tuple[str, AnnotationUsage]]:
        text = ""
        with suppress(OSError):
            text = (self._project.config.root / "pyproject.toml").read_text("utf-8", errors="replace")
        for compiler in _BUILD_SETTING_PATTERN.findall(text):
            yield "*", build_unknown_introspection(_COMPILERS[compiler])
        if "ext-modules" in text:
            for literal in _SOURCE_LITERAL_PATTERN.findall(" ".join(_EXTENSION_SOURCES_PATTERN.findall(text))):
                yield _join_pattern("", literal), _build_definite_usage("Cython")
