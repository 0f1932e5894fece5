"""Infer the imports and variables that a project's examples omit by convention."""

import builtins
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from annocov.checker import codes
from annocov.examples.doctest_globals import DoctestGlobals
from annocov.examples.filters.typos import is_typo
from annocov.examples.models import ExampleModule
from annocov.examples.tool_config import has_doctest_runner
from annocov.project import Project
from annocov.scan.queries.facts import InjectedGlobal
from annocov.semantic.resolver import NameResolver

# Below these thresholds, an omitted import is a mistake and not a convention.
_MIN_OMISSION_COUNT = 5
_MIN_OMISSION_RATIO = 0.1
_MIN_PSEUDOCODE_COUNT = 3
_MIN_SAMPLE_SIZE = 10  # among this many examples run by doctest, some would have a directive
_ALIASED_IMPORT = re.compile(r"^import ([\w.]+) as (\w+)", re.MULTILINE)
ExampleModulesByPath = Mapping[str, Sequence[ExampleModule]]


class ImplicitNames(NamedTuple):
    """`allowed_undefined` holds the undefined names of examples that have prompts but are never run."""

    assumed_imports: list[InjectedGlobal]
    allowed_undefined: frozenset[str]


def _iter_used_names(example: ExampleModule) -> Iterator[str]:
    """Yield the free names of `example`, except in pseudo-code and in statements that are expected to fail."""
    for name, index in example.free_names:
        line = example.lines[index]
        if not (name in example.any_names or line.may_fail or codes.NAME_DEFINED in line.suppressed_codes):
            yield name


def _iter_unbound_names(
    resolver: NameResolver, extracted: ExampleModulesByPath, doctest_globals: DoctestGlobals
) -> Iterator[set[str]]:
    """Yield, for each example module, the names that nothing binds and that are not typos."""
    for path, examples in extracted.items():
        module = resolver.modules_by_path.get(path)
        injected = {entry.name for entry in doctest_globals.get_injected_globals(path)}
        for example in examples:
            names = {name for name in _iter_used_names(example) if name not in injected and not hasattr(builtins, name)}
            if "*" in injected:
                yield set()
            else:
                names = {name for name in names if not (module and resolver.has_name(module, name))}
                yield {name for name in names if not is_typo(name, example, module)}


def _infer_imports(resolver: NameResolver, extracted: ExampleModulesByPath) -> dict[str, InjectedGlobal]:
    """Return the implied import of each name: a module, a module alias used in the project, or a package export."""
    packages = [name for name, module in resolver.modules.items() if "." not in name and module.is_package]
    imports = {name: InjectedGlobal(name, name) for name in (*sys.stdlib_module_names, *packages)}
    for module in resolver.modules.values():
        for name, bindings in module.iter_top_level_bindings():
            binding = bindings[-1].binding
            if binding.kind == "import" and not binding.member and name != binding.target:
                imports[name] = InjectedGlobal(name, binding.target)
    for example in (example for examples in extracted.values() for example in examples):
        imports |= {name: InjectedGlobal(name, module) for module, name in _ALIASED_IMPORT.findall(example.code)}
    for package in packages:
        imports |= {name: InjectedGlobal(name, package, name) for name in resolver.exports.get_star_exports(package)}
    return imports


def _is_convention(omitted: list[set[str]]) -> bool:
    return sum(map(bool, omitted)) >= max(_MIN_OMISSION_COUNT, _MIN_OMISSION_RATIO * len(omitted))


def _is_pseudocode(project: Project, extracted: ExampleModulesByPath, undefined_count: int) -> bool:
    """Return whether the examples are never run. `undefined_count` of them use an undefined variable."""
    examples = [example for group in extracted.values() for example in group]
    lacks_directives = len(examples) >= _MIN_SAMPLE_SIZE and not any("doctest:" in example.code for example in examples)
    return (lacks_directives or undefined_count >= _MIN_PSEUDOCODE_COUNT) and not has_doctest_runner(project.config)


def infer_implicit_names(
    project: Project, extracted: ExampleModulesByPath, doctest_globals: DoctestGlobals
) -> ImplicitNames:
    unbound = list(_iter_unbound_names(project.resolver, extracted, doctest_globals))
    if not any(unbound):
        return ImplicitNames([], frozenset())
    imports = _infer_imports(project.resolver, extracted)
    importable = [names & imports.keys() for names in unbound]
    assumed = set[str]().union(*importable) if _is_convention(importable) else set()
    variables = [names - imports.keys() for names in unbound]
    is_pseudocode = _is_pseudocode(project, extracted, sum(map(bool, variables)))
    allowed_undefined = frozenset[str]().union(*variables) if is_pseudocode else frozenset()
    return ImplicitNames([imports[name] for name in sorted(assumed)], allowed_undefined)
