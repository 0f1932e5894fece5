"""Cache GitHub data between syncs, so that a sync fetches only what changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct, msgpack

from annocov.campaign.github.client import GitHubClient, PullRequest, ResourceUnavailableError, RetriesExhaustedError
from annocov.campaign.github.comments import ClaimCommand, parse_commands
from annocov.jobs.cache import Cache


class PullFileList(Struct, frozen=True):
    """The files of one revision of a PR. `files` is None if GitHub refused to list them."""

    diff_key: str
    files: list[str] | None


class GitHubCache(Struct):
    """Cached GitHub data. `pulls` is current as of `last_updated_at`, by GitHub's clock.

    GitHub did not find `missing_pull_numbers`, and failed to list the files of `failed_pull_numbers`.
    """

    last_updated_at: datetime | None = None
    pulls: dict[int, PullRequest] = {}
    file_lists: dict[int, PullFileList] = {}
    missing_pull_numbers: set[int] = set()
    failed_pull_numbers: set[int] = set()
    pull_number_by_commit: dict[str, int | None] = {}
    commands: list[ClaimCommand] = []
    last_comment_id: int = 0

    def fetch_comments(self, client: GitHubClient, issue: int) -> None:
        """Fetch all comments of `issue` every time, since GitHub does not report deletions."""
        comments = client.list_comments(issue)
        self.commands = parse_commands(comments, self.commands, self.last_comment_id)
        self.last_comment_id = max((comment.id for comment in comments), default=0)

    def fetch_pulls(self, client: GitHubClient, start: datetime) -> None:
        """Fetch the PRs updated since the last call; initially, those open or updated after `start`."""
        changed = client.list_updated_pulls(self.last_updated_at or start)
        if self.last_updated_at is None:
            self.pulls = {pull.number: pull for pull in [*changed, *client.list_open_pulls()]}
        else:
            self.pulls |= {pull.number: pull for pull in changed}
        self.last_updated_at = max((pull.updated_at for pull in changed if pull.updated_at), default=None)

    def fetch_pull(self, client: GitHubClient, pull_number: int) -> None:
        try:
            self.pulls[pull_number] = client.fetch_pull(pull_number)
        except ResourceUnavailableError:
            self.missing_pull_numbers.add(pull_number)

    def fetch_merging_pull(self, client: GitHubClient, commit: str, pull_number: int | None) -> None:
        """Fetch the PR that merged `commit`. `pull_number`, from its subject, may be an issue number."""
        if pull_number and pull_number not in self.missing_pull_numbers:
            self.fetch_pull(client, pull_number)
        referenced = self.pulls.get(pull_number or 0)
        try:
            pulls = [referenced] if referenced and referenced.merged_at else client.list_commit_pulls(commit)
        except ResourceUnavailableError:  # `commit` may not be pushed yet
            return
        merged = next((pull for pull in pulls if pull.merged_at), None)
        if merged:
            self.pulls[merged.number] = merged
            self.pull_number_by_commit[commit] = merged.number
        elif not any(pull.is_open for pull in pulls):
            self.pull_number_by_commit[commit] = None

    def fetch_files(self, client: GitHubClient, pull: PullRequest) -> None:
        try:
            self.file_lists[pull.number] = PullFileList(pull.diff_key, client.list_pull_files(pull))
        except ResourceUnavailableError:
            self.file_lists[pull.number] = PullFileList(pull.diff_key, None)
        except RetriesExhaustedError:
            self.failed_pull_numbers.add(pull.number)
            raise

    def get_file_list(self, pull: PullRequest) -> PullFileList | None:
        """Return the cached file list of `pull`, or None if it is missing or stale."""
        file_list = self.file_lists.get(pull.number)
        return file_list if file_list and file_list.diff_key == pull.diff_key else None

    def prune_pulls(self, retained: set[int]) -> None:
        self.pulls = {key: pull for key, pull in self.pulls.items() if key in retained}
        self.file_lists = {key: files for key, files in self.file_lists.items() if key in retained}
        self.failed_pull_numbers &= retained


@contextmanager
def open_github_cache(cache: Cache, url: str) -> Iterator[GitHubCache]:
    """Yield the cached data for `url`, and save it even if the block raises."""
    key = f"mirror of {url}"
    data = cache.get([key]).get(key)
    github_cache = msgpack.decode(data, type=GitHubCache) if data else GitHubCache()
    try:
        yield github_cache
    finally:
        cache.put({key: msgpack.encode(github_cache)})
