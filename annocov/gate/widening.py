"""Recognize an annotation that only gained union members."""

from collections.abc import Iterable

from annocov.jobs.runner import Job, JobRunner
from annocov.scan.facts import MAX_VALUE_LENGTH, TypeExpression
from annocov.source.tree import SourceTree, compute_blob_id

_PARSE_JOB = Job("Reading annotations", "annocov.scan.syntax.type_expressions:parse_type_string", TypeExpression)


def parse_annotations(runner: JobRunner, texts: Iterable[str]) -> dict[str, TypeExpression]:
    """Parse `texts` in a worker, since they may come from a baseline. Omit those that cannot be parsed."""
    blob_ids = {text: compute_blob_id(text.encode()) for text in texts if len(text) <= MAX_VALUE_LENGTH}
    return runner.run_job(_PARSE_JOB, SourceTree(blob_ids, str.encode), blob_ids)[0]


def _includes_member(new: TypeExpression, old: TypeExpression) -> bool:
    if new.short_name.lower() != old.short_name.lower() or len(new.arguments) != len(old.arguments):
        return False
    return all(map(includes_type, new.arguments, old.arguments, strict=True))


def includes_type(new: TypeExpression, old: TypeExpression) -> bool:
    """Return whether `new` has every union member of `old`."""
    members = new.flatten_union()
    return all(any(_includes_member(member, old_member) for member in members) for old_member in old.flatten_union())


def is_wider(new: TypeExpression, old: TypeExpression) -> bool:
    """Return whether `new` adds union members to `old` or to its type arguments, however either spells them."""
    return includes_type(new, old) and not includes_type(old, new)
