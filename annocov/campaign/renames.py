"""Detect renames of the files that tasks name."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from msgspec import msgpack

from annocov.campaign.status import Campaign
from annocov.jobs.cache import compute_project_key
from annocov.project import Project
from annocov.scan.facts import SCAN_JOB, ModuleFacts
from annocov.source.git import GitObjectReader, resolve_commit, run_git
from annocov.source.paths import is_glob, normalize_path, to_source_path
from annocov.source.tree import PYTHON_SUFFIXES, SourceTree, UnreadableFileError, compute_blob_id

_MIN_SIMILARITY = 0.5  # the ratio of definition names that two files share


class _RenameCandidate(NamedTuple):
    """A possible rename. The best sorts first."""

    negated_similarity: float
    has_different_basename: bool
    old_path: str
    new_path: str


def _get_cache_key(project: Project) -> str:
    return f"names at the last plan of {compute_project_key(project.config.root)}"


def _get_names(facts: ModuleFacts) -> set[str]:
    return {function.name for function in facts.functions} | {cls.name for cls in facts.classes}


def cache_definition_names(project: Project) -> None:
    """Cache each file's definition names, to detect renames of files that git does not track."""
    names = {path: sorted(_get_names(facts)) for path, facts in project.facts.items()}
    project.runner.cache.put({_get_cache_key(project): msgpack.encode(names)})


def _read_last_contents(root: Path, paths: list[str]) -> dict[str, bytes]:
    """Return the last committed content of each of `paths`."""
    if not resolve_commit(root, "HEAD"):
        return {}
    contents = {}
    with GitObjectReader(root) as reader:
        for path in paths:
            commit = run_git(root, "rev-list", "-1", "HEAD", "--", path).strip()
            if not commit:
                continue
            with suppress(UnreadableFileError):
                if data := reader.read_blob(f"{commit}:./{path}") or reader.read_blob(f"{commit}^:./{path}"):
                    contents[path] = data
    return contents


def _load_last_names(project: Project, paths: list[str]) -> dict[str, set[str]]:
    """Return the last recorded definition names of `paths`, from git or else the cache."""
    key = _get_cache_key(project)
    encoded = project.runner.cache.get([key]).get(key)
    cached = msgpack.decode(encoded) if encoded else {}
    contents = _read_last_contents(project.config.root, paths)
    tree = SourceTree({path: compute_blob_id(data) for path, data in contents.items()}, contents.__getitem__)
    scanned, _ = project.runner.run_job(SCAN_JOB, tree, contents)
    names = {path: set(cached_names) for path, cached_names in cached.items()}
    return names | {path: _get_names(facts) for path, facts in scanned.items()}


def _iter_candidates(
    missing: list[str], last_names: dict[str, set[str]], unowned: dict[str, set[str]]
) -> Iterator[_RenameCandidate]:
    """Yield renames from `missing` to `unowned` files. A file not in `last_names` is matched by basename."""
    paths_by_name = defaultdict(list)
    for path, names in unowned.items():
        for name in names:
            paths_by_name[name].append(path)
    for old in missing:
        if old in last_names:
            names = last_names[old]
            for new, shared_count in Counter(path for name in names for path in paths_by_name[name]).items():
                similarity = shared_count / max(len(names), len(unowned[new]))
                if similarity >= _MIN_SIMILARITY:
                    yield _RenameCandidate(-similarity, basename(old) != basename(new), old, new)
        elif "__init__" not in old:
            matches = [path for path in unowned if basename(path) == basename(old)]
            if len(matches) == 1:
                yield _RenameCandidate(
                    negated_similarity=0, has_different_basename=False, old_path=old, new_path=matches[0]
                )


def detect_renames(campaign: Campaign) -> dict[str, str]:
    """Map each missing task file to the unowned file that shares the most definition names with it."""
    project, tasks = campaign.project, campaign.registry.tasks.values()
    existing = {to_source_path(normalize_path(path)) for path in (*project.tree.blob_ids, *project.tree.errors)}
    paths = {path for task in tasks for path in task.paths if path.endswith(PYTHON_SUFFIXES) and not is_glob(path)}
    missing = sorted(path for path in paths if to_source_path(path) not in existing)
    if not missing:
        return {}
    unowned = {
        path: _get_names(project.facts[path]) for path in project.module_paths if not campaign.ownership.get_tasks(path)
    }
    renamed: dict[str, str] = {}
    targets = set()
    for rename in sorted(_iter_candidates(missing, _load_last_names(project, missing), unowned)):
        if rename.old_path not in renamed and to_source_path(rename.new_path) not in targets:
            renamed[rename.old_path] = rename.new_path
            targets.add(to_source_path(rename.new_path))
    return renamed
