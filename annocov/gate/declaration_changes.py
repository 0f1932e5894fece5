"""Decide whether a change can alter the records of the files that it does not edit.

A record depends on other files only through their names, classes, variables and type definitions.
It does not depend on their signatures, or on function bodies that assign no attribute or global.
"""

from msgspec import Struct
from msgspec.structs import asdict

from annocov.gate.base.revision_pair import RevisionPair
from annocov.project import Project
from annocov.scan.queries.type_definition_facts import TYPE_DEFINITIONS_JOB

_POSITION_FIELDS = frozenset({"line", "column", "offset", "start", "end", "method_line"})


def _remove_positions(value: object) -> object:
    """Return `value` as nested lists, in which a position only tells whether it is set."""
    match value:
        case Struct():
            fields = asdict(value).items()
            return [field is None if name in _POSITION_FIELDS else _remove_positions(field) for name, field in fields]
        case tuple() | list():
            return list(map(_remove_positions, value))
    return value


def _summarize_declarations(project: Project, path: str) -> object:
    facts = project.facts[path]
    declarations = [
        [(function.name, function.decorators, function.is_runtime_only) for function in facts.functions],
        [(cls, facts.get_bases(cls), facts.get_class_header(cls), facts.get_guard(cls)) for cls in facts.classes],
        [(variable, facts.get_guard(variable)) for variable in facts.variables],
        [(alias, facts.get_guard(alias)) for alias in facts.aliases],
        facts.attributes,
        facts.bindings,
        facts.dunder_all_operations,
        facts.decorated_exports,
        facts.indirect_exports,
        facts.runtime_only_names,
        facts.may_write_globals,
    ]
    return _remove_positions(declarations)


def has_same_declarations(pair: RevisionPair) -> bool:
    """Return whether both revisions of `pair` have the same modules, and those declare the same types and names."""
    projects = pair.base, pair.head
    old_modules, new_modules = (
        {path: module.name for path, module in project.resolver.modules_by_path.items()} for project in projects
    )
    paths = [path for path in pair.changed_paths if path in new_modules]
    if old_modules != new_modules or pair.base.errors != pair.head.errors:
        return False
    if any(_summarize_declarations(pair.base, path) != _summarize_declarations(pair.head, path) for path in paths):
        return False
    old, new = (project.runner.run_job(TYPE_DEFINITIONS_JOB, project.tree, paths) for project in projects)
    return old == new
