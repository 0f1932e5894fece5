"""Find the suggestions that must not be written, whatever their type."""

from collections.abc import Callable

from annocov.draft.models import SkippedSlot, Suggestion
from annocov.project import Project
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.source.generated import GENERATED_REASON


def describe_consumer(is_definite: bool) -> str:
    """Return the reason for skipping an annotation that a consumer certainly reads (`is_definite`) or may read."""
    return "its annotations act at run time" if is_definite else "its annotations may be read at run time"


def check_suggestion(
    project: Project, suggestion: Suggestion, is_generated: Callable[[str], bool]
) -> SkippedSlot | None:
    """Return why `suggestion` must not be written, or None if its annotation is known to be inert."""
    function, introspection = suggestion.slot_ref.function, project.get_analyzer(IntrospectionAnalyzer)
    if is_generated(function.path):
        return SkippedSlot(suggestion.slot_ref, GENERATED_REASON, suggestion.documented_type)
    consumer = introspection.find_consumer(function.path, function.name)
    if consumer is None:
        return None
    is_definite = introspection.analyze_definition(function.path, function.name).is_introspected
    return SkippedSlot(suggestion.slot_ref, describe_consumer(is_definite), suggestion.documented_type, consumer)
