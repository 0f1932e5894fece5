"""Use the files of open PRs to find busy tasks, overlapping PRs and changes outside a task."""

from collections import defaultdict
from collections.abc import Iterator

from annocov.campaign.github.client import MAX_PULL_FILE_COUNT, PullRequest
from annocov.campaign.github.snapshot import GitHubSnapshot
from annocov.campaign.registry.ids import parse_title
from annocov.campaign.registry.models import Registry, Task
from annocov.campaign.status import Campaign
from annocov.findings import format_name_list, pluralize


def find_referenced_tasks(registry: Registry, pull: PullRequest) -> list[Task]:
    """Return the tasks that the title of `pull` references, unless it is a revert."""
    title = parse_title(pull.title)
    return [registry.tasks[key] for key in title.task_keys if key in registry.tasks and not title.is_revert]


def find_open_pulls_by_task(campaign: Campaign, snapshot: GitHubSnapshot) -> dict[str, tuple[str, ...]]:
    """Return the open PRs that change each task's files. A PR without a file list keeps its `busy` entries."""
    unlisted = {str(pull.number) for pull, files in snapshot.open_pull_files.items() if files is None}
    busy = {key: unlisted.intersection(task.busy) for key, task in campaign.registry.tasks.items()}
    for pull, files in snapshot.open_pull_files.items():
        for file in files or ():
            for task in campaign.ownership.get_affected_tasks(file):
                busy[task.key].add(str(pull.number))
    return {key: tuple(sorted(pull_numbers, key=int)) for key, pull_numbers in busy.items()}


def _iter_scope_warnings(campaign: Campaign, pull: PullRequest, files: list[str]) -> Iterator[str]:
    tasks = find_referenced_tasks(campaign.registry, pull)
    allowed = {campaign.registry.path}.union(*(campaign.ownership.filter_task_files(task, files) for task in tasks))
    outside = [file for file in files if file not in allowed]
    if tasks and outside:
        ids = ", ".join(task.id for task in tasks)
        yield f"PR #{pull.number} changes files outside {ids}: {format_name_list(outside)}"
    if len(files) >= MAX_PULL_FILE_COUNT:
        yield f"PR #{pull.number} changes more files than GitHub's API lists, so some were not checked"


def _iter_overlap_warnings(campaign: Campaign, pulls: dict[PullRequest, list[str]]) -> Iterator[str]:
    """Yield a warning for each set of `pulls` that change the same files."""
    pulls_by_file: dict[str, list[str]] = defaultdict(list)
    for pull, files in pulls.items():
        references_task = bool(find_referenced_tasks(campaign.registry, pull))
        for file in dict.fromkeys(files):
            if campaign.ownership.get_affected_tasks(file) or (references_task and file != campaign.registry.path):
                pulls_by_file[file].append(f"#{pull.number}")
    files_by_pulls: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for file, labels in pulls_by_file.items():
        files_by_pulls[tuple(labels)].append(file)
    for refs, files in files_by_pulls.items():
        if len(refs) == 2:
            yield f"PRs {refs[0]} and {refs[1]} overlap: both change {format_name_list(files)}"
        elif len(refs) > 2:
            yield f"PRs {format_name_list(list(refs))} overlap: all change {format_name_list(files)}"


def iter_pull_warnings(campaign: Campaign, snapshot: GitHubSnapshot) -> Iterator[str]:
    listed = {pull: files for pull, files in snapshot.open_pull_files.items() if files is not None}
    for pull, files in listed.items():
        yield from _iter_scope_warnings(campaign, pull, files)
    yield from _iter_overlap_warnings(campaign, listed)
    for pull_number in snapshot.unlistable_pull_numbers:
        yield f"GitHub cannot list the files of PR #{pull_number}, so they were not checked"
    if snapshot.incomplete_reason:
        unread = pluralize(
            len(snapshot.open_pull_files) - len(listed) - len(snapshot.unlistable_pull_numbers), "open PR"
        )
        yield f"the sync is incomplete; the next one will read the remaining {unread}: {snapshot.incomplete_reason}"
