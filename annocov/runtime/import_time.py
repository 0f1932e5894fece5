"""Load what each module evaluates while it is imported, parsing only the files in which that can matter."""

import re
from collections.abc import Iterable

from annocov.project import Project
from annocov.scan.facts import ModuleFacts
from annocov.scan.queries.facts import IMPORT_TIME_JOB, LAZY_MODULES_VARIABLE, TYPE_ARGUMENT_SLICES, ImportTimeFacts

_TYPING_MODULES = ("typing", "typing_extensions")
_TYPING_CALL_PATTERN = re.compile(rf"\b(?:{'|'.join(TYPE_ARGUMENT_SLICES)})[ (),]")


def _has_lazy_imports(facts: ModuleFacts) -> bool:
    return any(binding.is_lazy or binding.name == LAZY_MODULES_VARIABLE for binding in facts.bindings)


def _has_version_dependent_code(project: Project, path: str) -> bool:
    """Return whether `path` may have a version check, a call of one of `TYPE_ARGUMENT_SLICES` or type parameters."""
    facts = project.facts[path]
    if any(binding.guard == "version" and "." not in binding.name for binding in facts.bindings):
        return True
    members = {binding.member for binding in facts.bindings if binding.target in _TYPING_MODULES}
    if not members.isdisjoint(TYPE_ARGUMENT_SLICES):
        return True
    if not members.isdisjoint(("", "*")) and _TYPING_CALL_PATTERN.search(project.read_text(path)):
        return True
    return any(facts.iter_pep695_definitions())


def load_import_time_facts(project: Project, paths: Iterable[str], minor_version: int) -> dict[str, ImportTimeFacts]:
    """Return the facts of `paths` on `minor_version`. They are empty for a file that libcst cannot parse whole."""
    sorted_paths = sorted(paths)
    facts, _ = project.runner.run_job(
        IMPORT_TIME_JOB, project.tree, sorted_paths, lambda path: minor_version, lambda path: str(minor_version)
    )
    return {path: facts.get(path) or ImportTimeFacts() for path in sorted_paths}


def select_import_time_paths(project: Project) -> list[str]:
    """Return the files whose `ImportTimeFacts` can change a finding. Other files need no second parse."""
    return [
        path
        for path, facts in project.facts.items()
        if path.endswith(".py")
        and (_has_lazy_imports(facts) or (project.is_included(path) and _has_version_dependent_code(project, path)))
    ]
