"""Run a scanner query on ranges of the project's files."""

import hashlib
from collections.abc import Mapping

from annocov.jobs.runner import Job
from annocov.project import Project
from annocov.scan.queries.facts import OffsetRange


def run_range_query[K, T](
    project: Project, job: Job[list[T]], locations: Mapping[K, tuple[str, OffsetRange]]
) -> dict[K, T]:
    """Return the result of `job` for each path and range in `locations`, omitting the files on which it fails."""
    by_path: dict[str, dict[K, OffsetRange]] = {}
    for key, (path, span) in locations.items():
        by_path.setdefault(path, {})[key] = span

    def get_ranges(path: str) -> list[OffsetRange]:
        return list(by_path[path].values())

    def hash_ranges(path: str) -> str:
        return hashlib.sha256(repr(get_ranges(path)).encode()).hexdigest()

    results, _ = project.runner.run_job(job, project.tree, by_path, get_ranges, hash_ranges)
    return {key: result for path in results for key, result in zip(by_path[path], results[path], strict=True)}
