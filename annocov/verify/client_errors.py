"""Classify mypy's errors in code that uses the library from outside: examples and tests."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from annocov.checker.diagnostics import Diagnostic
from annocov.checker.library_errors import LibraryErrors
from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.classification import classify_errors
from annocov.verify.models import Attribution, ClassifiedError


def add_dependent_names(project: Project, names: Iterable[str]) -> set[str]:
    """Return the unqualified `names`, and those of the library's aliases, instances and subclasses of any of them."""
    result = set(names)
    dependents = defaultdict(list)
    for path in project.module_paths if result else ():
        for binding in project.facts[path].bindings:
            dependents[get_last_name(binding.member or binding.target)].append(get_last_name(binding.name))
        for cls in project.facts[path].classes:
            for base in cls.bases:
                dependents[get_last_name(base)].append(get_last_name(cls.name))
    pending = list(result)
    while pending:
        pending += (new_names := dependents.pop(pending.pop(), ()))
        result.update(new_names)
    return result


def classify_client_errors(
    project: Project,
    diagnostics: dict[str, list[Diagnostic]],
    attribute_error: Callable[[AnnotationFinder, ClassifiedError], Attribution],
) -> list[ClassifiedError]:
    """Classify `diagnostics`, by path, as errors in the library, and let `attribute_error` revise each attribution."""
    finder = AnnotationFinder(project)
    errors = classify_errors(project, LibraryErrors(diagnostics, [], [], [], [], {}), is_client=True)
    return [replace(error, attribution=attribute_error(finder, error)) for error in errors]
