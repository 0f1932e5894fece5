"""Compute the digests that tell whether a trace's record still describes the code.

They come from the normalized code that `check --annotations-only` compares, so layout, comments, docstrings and
annotations do not affect them. A nested function has the digest of the function around it.
"""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.scan.execution.facts import RUNTIME_SUMMARY_JOB, RuntimeStatementKind, RuntimeSummary
from annocov.scan.facts import ModuleFacts

_SYNTHETIC_KINDS = (RuntimeStatementKind.OVERLOAD, RuntimeStatementKind.UNDEFINED_NAME)


class FunctionIdentity(NamedTuple):
    """What identifies a function in its file, wherever it moves. See `FunctionRecord`."""

    name: str
    digest: str
    duplicate_index: int


class FileDigests(NamedTuple):
    functions: dict[int, FunctionIdentity]  # by the line of the `def`
    attributes: dict[str, str]  # by `Class.attribute`


def _compute_file_digests(facts: ModuleFacts, summary: RuntimeSummary) -> FileDigests:
    statements = [statement for statement in summary.statements if statement.kind not in _SYNTHETIC_KINDS]
    lines = [statement.line for statement in statements]

    def find_enclosing_digest(line: int) -> str:
        index = bisect_right(lines, line)
        return statements[index - 1].digest if index else ""

    functions: dict[int, FunctionIdentity] = {}
    duplicate_counts: Counter[tuple[str, str]] = Counter()
    for function in facts.functions:
        if "overload" not in map(get_last_name, function.decorators):
            key = function.name, find_enclosing_digest(function.line)
            functions[function.line] = FunctionIdentity(*key, duplicate_counts[key])
            duplicate_counts[key] += 1

    assignments: dict[str, set[str]] = {}
    for class_facts in facts.classes:
        for attribute in class_facts.attributes:
            digests = assignments.setdefault(f"{class_facts.name}.{attribute.name}", set())
            if attribute.method_line is not None:
                digests.add(find_enclosing_digest(attribute.method_line))
    for statement in statements:  # unlike the facts, these omit a declaration without a value
        for name in statement.bound_names:
            assignments.get(f"{statement.symbol}.{name}", set()).add(statement.digest)
    attributes = {
        name: hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()[:24]
        for name, digests in assignments.items()
    }
    return FileDigests(functions, attributes)


def compute_digests(project: Project, paths: Iterable[str]) -> dict[str, FileDigests]:
    """Return the digests of each of `paths` that is a readable Python file of `project`."""
    summaries, _ = project.runner.run_job(RUNTIME_SUMMARY_JOB, project.tree, sorted(project.facts.keys() & paths))
    return {path: _compute_file_digests(project.facts[path], summary) for path, summary in summaries.items()}
