"""Import a package and print, as JSON, the functions that are reachable through its public names.

    python public_api_probe.py PACKAGE

This runs in the package's environment, so it imports only the standard library. `co_qualname` needs Python 3.11.
"""

import functools
import importlib
import inspect
import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import FunctionType, ModuleType

TEST_MODULE_NAMES = ("tests", "conftest")
# The attributes in which descriptors and wrappers store the wrapped function.
WRAPPER_ATTRIBUTES = ("__wrapped__", "__func__", "fget", "fset", "fdel", "func")


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.startswith("__") and name.endswith("__"))


def iter_public_modules(package_directory: Path) -> Iterator[str]:
    for file in sorted(package_directory.rglob("*.py")):
        parts = [
            part for part in file.relative_to(package_directory.parent).with_suffix("").parts if part != "__init__"
        ]
        if all(part.isidentifier() and part[0] != "_" and part not in TEST_MODULE_NAMES for part in parts):
            yield ".".join(parts)


def get_wrapped_objects(value: object) -> list[object]:
    """Return what `value` wraps if it is a property, a method or a decorator's wrapper. Never evaluate a proxy."""
    cls = type(value)
    if issubclass(cls, (property, classmethod, staticmethod, functools.partial)) or cls.__name__ == "method":
        return [wrapped for name in WRAPPER_ATTRIBUTES if (wrapped := getattr(value, name, None))]
    attributes = [inspect.getattr_static(value, name, None) for name in WRAPPER_ATTRIBUTES]
    return [attribute for attribute in attributes if attribute is not None and not inspect.isdatadescriptor(attribute)]


def get_closure_functions(function: FunctionType, name: str) -> list[object]:
    """Return the functions called `name` in the closure of `function`, for decorators without `functools.wraps`."""
    functions: list[object] = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            if type(cell.cell_contents) is FunctionType and cell.cell_contents.__name__ == name:
                functions.append(cell.cell_contents)
    return functions


class FunctionCollector:
    """A collector of reachable functions. `functions` maps (path, line, qualified name) to the import name."""

    def __init__(self, package_directory: Path) -> None:
        self.package_directory = package_directory
        self.functions: dict[tuple[str, int, str], str] = {}
        self.failed_modules: list[str] = []
        self._visited: dict[int, object] = {}

    def add_module(self, name: str) -> None:
        try:
            module = importlib.import_module(name)
        except BaseException:  # a missing dependency, or a module that skips or exits
            self.failed_modules.append(name)
            return
        dunder_all = vars(module).get("__all__")
        for member in filter(is_public, list(vars(module))) if dunder_all is None else dunder_all:
            try:
                value = getattr(module, member)
            except Exception:
                continue
            is_package = hasattr(module, "__path__")
            if dunder_all is not None or is_package or not self._is_imported(module, value):
                self._add_value(value, f"{name}.{member}")

    def _is_imported(self, module: ModuleType, value: object) -> bool:
        """Return whether `value` is, or wraps, a function or class that is defined outside `module`."""
        if not (type(value) is FunctionType or issubclass(type(value), type)):
            return any(self._is_imported(module, wrapped) for wrapped in get_wrapped_objects(value))
        return value.__module__ != module.__name__

    def _add_value(self, value: object, import_name: str) -> None:
        if id(value) in self._visited:
            return
        self._visited[id(value)] = value
        if issubclass(type(value), type):
            self._add_class(value, import_name)  # type: ignore[arg-type]
            return
        wrapped_objects = get_wrapped_objects(value)
        if type(value) is FunctionType:
            wrapped_objects += get_closure_functions(value, import_name.rpartition(".")[2])
            if not wrapped_objects:
                self._add_function(value, import_name)
        for wrapped in wrapped_objects:
            self._add_value(wrapped, import_name)

    def _add_class(self, cls: type, import_name: str) -> None:
        if not str(cls.__module__).startswith(self.package_directory.name):
            return
        members: dict[str, object] = {}
        for base in reversed(cls.__mro__):
            members |= vars(base)
        for name, member in members.items():
            if is_public(name) and not (name.startswith("__") and issubclass(type(member), type)):
                self._add_value(member, f"{import_name}.{name}")

    def _add_function(self, function: FunctionType, import_name: str) -> None:
        code = function.__code__
        file = Path(code.co_filename)
        if file.is_relative_to(self.package_directory) and code.co_name != "<lambda>":
            path = file.relative_to(self.package_directory.parent).as_posix()
            self.functions.setdefault((path, code.co_firstlineno, code.co_qualname), import_name)


def main(package: str) -> None:
    warnings.simplefilter("ignore")
    with redirect_stdout(sys.stderr):
        directory = Path(importlib.import_module(package).__path__[0])
        if package == "django":
            apps = ("admin", "auth", "contenttypes", "flatpages", "redirects", "sessions", "sites")
            settings = importlib.import_module("django.conf").settings
            settings.configure(INSTALLED_APPS=[f"django.contrib.{app}" for app in apps])
            sys.modules["django"].setup()
        collector = FunctionCollector(directory)
        for name in iter_public_modules(directory):
            collector.add_module(name)
    functions = [
        {"path": path, "name": name, "route": import_name}
        for (path, _, name), import_name in collector.functions.items()
    ]
    print(json.dumps({"folder": os.fspath(directory), "functions": functions, "failed": collector.failed_modules}))


if __name__ == "__main__":
    main(sys.argv[1])
