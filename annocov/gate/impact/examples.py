"""Find the files whose examples may use a changed name, by resolving a superset of the dotted names in their code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from annocov.dotted_names import get_root_name, list_prefixes
from annocov.examples.check import extract_example_modules
from annocov.examples.doctest_globals import load_doctest_globals
from annocov.examples.generate.rename_table import restore_original_names
from annocov.examples.implicit_imports import infer_implicit_names
from annocov.examples.models import ExampleModule
from annocov.gate.impact.dependency_graph import EXISTENCE, DependencyGraph
from annocov.project import Project
from annocov.scan.queries.facts import InjectedGlobal
from annocov.scan.queries.impact_facts import ALIAS_SUFFIX, ALL_NAMES, TYPE_SUFFIX

_DOCTEST_GLOBALS_FILES = ("conftest.py", "conf.py")
_COMMENT_LINE_PATTERN = re.compile(r"(?m)^[ \t]*#(?!\s*type:)[^\n{'\"]*$")
_IMPORT_PATTERN = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +(?:\(([\w\s,]*)\)|([\w., *]+)(?:#.*)?$)")
_IMPORTED_NAME_PATTERN = re.compile(r"([\w.*]+)(?:\s+as\s+(\w+))?")
_DOTTED_NAME_PATTERN = re.compile(r"(?<!\w)(?<![\w)\]]\.)[^\W\d]\w*+(?:\.\w++)*+")

type _Reference = tuple[str, str]  # a module, and a dotted name in it that is empty for the module itself


def _iter_imports(code: str) -> Iterator[tuple[str, _Reference, str]]:
    """Yield each name that `code` imports, with what it refers to and the module that must exist."""
    for source, enclosed_names, names in _IMPORT_PATTERN.findall(code):
        for name, alias in _IMPORTED_NAME_PATTERN.findall(enclosed_names or names):
            if source:
                yield alias or name, (source, "" if name == ALL_NAMES else name), source
            else:
                yield alias or get_root_name(name), (name if alias else get_root_name(name), ""), name


def _iter_references(
    example: ExampleModule, implicit_modules: Sequence[str], injected: Sequence[InjectedGlobal]
) -> Iterator[_Reference | None]:
    """Yield what `example` may refer to, or None if that is unknown.

    Its free names may come from `injected`, or be global names of `implicit_modules`.
    """
    code = _COMMENT_LINE_PATTERN.sub("", restore_original_names(example.code))
    bindings: dict[str, list[_Reference]] = defaultdict(list)
    for name, reference, source in _iter_imports(code):
        bindings[name].append(reference)
        yield from ((prefix, EXISTENCE) for prefix in list_prefixes(source))
        if reference[1]:
            yield source, reference[1] + TYPE_SUFFIX
    for name, _ in example.free_names:
        bindings[name] += ((module, name) for module in implicit_modules)
    for entry in injected:
        bindings[entry.name].append((entry.module, ".".join(re.findall(r"\w+", f"{entry.member} {entry.suffix}"))))
    for dotted_name in set(_DOTTED_NAME_PATTERN.findall(_IMPORT_PATTERN.sub("", code))):
        if dotted_name == "import":  # a statement that `_IMPORT_PATTERN` does not match
            yield None
        root = get_root_name(dotted_name)
        # A module at the end of a dotted name may be passed as a protocol, or get another name.
        attributes = dotted_name.removeprefix(root) + ALIAS_SUFFIX
        yield from ((module, (member + attributes).lstrip(".")) for module, member in bindings.get(root, ()))
        yield from ((module, root + attributes) for module, _ in bindings.get(ALL_NAMES, ()))


def find_example_paths(base: Project, head: Project, graph: DependencyGraph, edited_paths: set[str]) -> frozenset[str]:
    """Return `edited_paths` and the files whose examples may use a name that is changed in `graph`."""
    if any(PurePosixPath(path).name in _DOCTEST_GLOBALS_FILES for path in edited_paths | graph.affected_paths):
        return frozenset([*base.tree.blob_ids, *head.tree.blob_ids])
    if not graph.has_changed_names():
        return frozenset(edited_paths)
    extracted, _ = extract_example_modules(head)
    doctest_globals, modules = load_doctest_globals(head), head.resolver.modules_by_path
    assumed_imports = infer_implicit_names(head, extracted, doctest_globals).assumed_imports
    # The base may have assumed other imports: of a top-level package, or of one of its exports.
    packages = ["", *(name for name, module in head.resolver.modules.items() if module.is_package and "." not in name)]

    @cache
    def is_changed(reference: _Reference | None) -> bool:
        return reference is None or graph.is_reference_changed(*reference)

    def is_affected(path: str) -> bool:
        implicit_modules = [*packages, modules[path].name] if path in modules else packages
        injected = [*assumed_imports, *doctest_globals.get_injected_globals(path)]
        references = (_iter_references(example, implicit_modules, injected) for example in extracted[path])
        return any(any(map(is_changed, group)) for group in references)

    return frozenset(edited_paths.union(filter(is_affected, extracted)))
