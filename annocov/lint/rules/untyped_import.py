"""`untyped-import`: a type or decorator from a package without types, which users' checkers treat as `Any`."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from annocov.checker.environment import PythonEnvironment, find_environment
from annocov.checker.stripped_source import BUNDLED_PACKAGES
from annocov.dotted_names import get_root_name
from annocov.lint.context import LintContext, Violation
from annocov.lint.type_uses import iter_type_uses
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import get_enclosing_scope


class _UntypedPackage(NamedTuple):
    description: str
    hint: str


def _has_types(environment: PythonEnvironment, fullname: str) -> bool:
    """Return whether `fullname` has a stub package, or a `py.typed` in one of its parent packages (PEP 561)."""
    package, *names = fullname.split(".")
    markers = [
        Path(f"{package}-stubs"),
        *(Path(package, *names[:index], "py.typed") for index in range(len(names) + 1)),
    ]
    return any((directory / marker).exists() for directory in environment.search_path for marker in markers)


class _PackageClassifier:
    def __init__(self, context: LintContext) -> None:
        self._context = context
        self._results: dict[str, _UntypedPackage | None] = {}

    @cached_property
    def _environment(self) -> PythonEnvironment:
        return find_environment(self._context.project.config)

    def _classify(self, fullname: str) -> _UntypedPackage | None:
        package = get_root_name(fullname)
        is_known = is_stdlib(package) or package in BUNDLED_PACKAGES or package in self._context.resolver.modules
        if not package or is_known or _has_types(self._environment, fullname):
            return None
        if package in self._environment.top_level_modules:
            hint = f"Install stubs for {package} or a version that has py.typed, or declare the type yourself."
            return _UntypedPackage(f"{package}, which has no types", hint)
        hint = f"Install {package} in the project's environment, or specify that environment with --python."
        return _UntypedPackage(f"{package}, which is not installed", hint)

    def find_untyped_package(self, path: str, name: str, scope: str) -> _UntypedPackage | None:
        """Return the package that `name` comes from, if no definition that `name` may refer to has types."""
        resolver, package = self._context.resolver, None
        for symbol in resolver.resolve(resolver.modules_by_path[path], name, scope):
            if symbol.kind != "external":
                return None
            if symbol.name not in self._results:
                self._results[symbol.name] = self._classify(symbol.name)
            if not (package := self._results[symbol.name]):
                return None
        return package


def find_violations(context: LintContext) -> Iterator[Violation]:
    classifier = _PackageClassifier(context)
    for use in iter_type_uses(context):
        for name in dict.fromkeys(use.located.expression.collect_names()):
            if package := classifier.find_untyped_package(use.path, name, use.scope):
                message = f"{name} is Any to type checkers: it comes from {package.description}"
                yield use.make_violation(context, name, message, package.hint)
    for path, facts in context.facts_by_path.items():
        for function in facts.functions:
            for decorator in function.decorators if any(function.annotations) else ():
                name = decorator.removesuffix("()")
                if package := classifier.find_untyped_package(path, name, get_enclosing_scope(function.name)):
                    message = (
                        f"the signature of {function.name} is lost to @{name}: it comes from {package.description}"
                    )
                    column = context.project.get_line_index(path).get_position(function.offset)[1]
                    yield Violation(path, function.line, column, message, function.name, hint=package.hint)
