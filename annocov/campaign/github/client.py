"""A small client for GitHub's REST API: paging, rate limits and retries."""

import os
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Self

import httpx
import msgspec

from annocov.errors import AnnocovError
from annocov.version import __version__

MAX_ISSUE_BODY_LENGTH = 65_536
MAX_PULL_FILE_COUNT = 3_000  # GitHub's limit when listing a PR's files
_MAX_ATTEMPTS = 4
_MAX_DELAY = 120  # seconds
_MAX_PAGE_COUNT = 1_000
_RESERVED_RATIO = 0.1  # of the rate limit, for the board and other workflows
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_HINTS_BY_STATUS = {
    401: "Set GITHUB_TOKEN to a valid token.",
    403: "The token lacks a permission: issues (write, to publish) or pull requests (read).",
    404: "Check --repo and --issue, and that the token in GITHUB_TOKEN has access to them.",
}


class GitHubUser(msgspec.Struct, frozen=True):
    login: str
    type: str = "User"


class IssueComment(msgspec.Struct, frozen=True):
    id: int
    created_at: datetime
    updated_at: datetime | None = None
    user: GitHubUser | None = None
    body: str | None = None


class _GitHubRepository(msgspec.Struct, frozen=True):
    default_branch: str = ""


class _GitHubBranch(msgspec.Struct, frozen=True):
    ref: str = ""
    sha: str = ""
    repo: _GitHubRepository | None = None


class PullRequest(msgspec.Struct, frozen=True):
    """A pull request. Once merged, `merge_commit_sha` is the merge, squash or last rebased commit."""

    number: int
    title: str
    state: str = "open"
    user: GitHubUser | None = None
    head: _GitHubBranch = _GitHubBranch()
    base: _GitHubBranch = _GitHubBranch()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None

    @property
    def author(self) -> str | None:
        return self.user.login if self.user else None

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def is_for_default_branch(self) -> bool:
        return self.base.ref == (self.base.repo or _GitHubRepository()).default_branch

    @property
    def diff_key(self) -> str:
        """A key that changes when the files may have changed, but not on a comment or label."""
        return f"{self.head.sha or self.updated_at} {self.base.ref}"


class _PullRequestFile(msgspec.Struct, frozen=True):
    filename: str
    previous_filename: str | None = None


class _GitHubIssue(msgspec.Struct, frozen=True):
    body: str | None = None


class ResourceUnavailableError(AnnocovError):
    """The resource does not exist, is hidden from the token, or cannot be computed."""


class RetriesExhaustedError(AnnocovError):
    """Every attempt at a request failed."""


class RateLimitError(AnnocovError):
    """The rate limit is exhausted, or nearly so."""


def _get_origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class GitHubClient:
    """A client for one repository. The API URL never comes from project files, which a PR could change."""

    def __init__(self, repo: str, api_url: str | None) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repo):
            raise AnnocovError(f"--repo must be OWNER/NAME, not {repo!r}")
        self._token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise AnnocovError("the token in GITHUB_TOKEN or GH_TOKEN contains invalid characters")
        root_url = api_url or os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        try:
            self._base_url = httpx.URL(f"{root_url.rstrip('/')}/repos/{repo}/")
        except httpx.InvalidURL as error:
            raise AnnocovError(f"--api-url is not a valid URL: {error}") from None
        is_local = self._base_url.host in _LOOPBACK_HOSTS
        if self._base_url.scheme != "https" and not (self._base_url.scheme == "http" and is_local):
            raise AnnocovError("--api-url must start with https://, so that the token is not sent unencrypted")
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": f"annocov/{__version__}",
        }
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        self._client = httpx.Client(headers=headers, timeout=30, trust_env=not is_local)
        self._is_quota_low = False

    @property
    def base_url(self) -> str:
        return str(self._base_url)

    def check_rate_limit(self) -> None:
        """Raise if the rate limit is nearly exhausted. Call this before a deferrable request."""
        if self._is_quota_low:
            raise RateLimitError(f"GitHub's rate limit is nearly exhausted.{self._get_token_hint()}")

    def _get_token_hint(self) -> str:
        return "" if self._token else " A token in GITHUB_TOKEN raises the limit."

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def _mask_token(self, message: str) -> str:
        return message.replace(self._token, "***") if self._token else message

    def _request(self, method: str, url: httpx.URL, body: Any = None) -> httpx.Response:
        failure = "too many redirects"
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            if _get_origin(url) != _get_origin(self._base_url):
                raise AnnocovError(
                    self._mask_token(
                        f"GitHub linked or redirected to another host, {url.host}; the request was not sent"
                    )
                )
            delay = 2.0 ** (attempt - 1)
            try:
                response = self._client.request(method, url, json=body)
            except httpx.HTTPError as error:
                failure = f"cannot reach {url.host}: {error}"
            else:
                self._is_quota_low = _is_quota_low(response)
                if response.has_redirect_location:
                    url = url.join(response.headers["location"])
                    continue
                if response.is_success:
                    return response
                failure = f"GitHub answered {response.status_code} to {method} {url.path}: {_get_message(response)}"
                delay = self._get_retry_delay(response, failure, delay)
            if attempt < _MAX_ATTEMPTS:
                time.sleep(delay)
        raise RetriesExhaustedError(self._mask_token(f"{failure} (tried {_MAX_ATTEMPTS} times)"))

    def _get_retry_delay(self, response: httpx.Response, failure: str, backoff: float) -> float:
        """Return the delay in seconds before a retry. Raise if retrying would not help."""
        delay = _compute_delay(response, backoff)
        if delay is None:
            message = self._mask_token(f"{failure}. {_HINTS_BY_STATUS.get(response.status_code, '')}")
            raise (ResourceUnavailableError(message) if _is_unavailable(response) else AnnocovError(message))
        if delay > _MAX_DELAY:
            until = datetime.fromtimestamp(time.time() + min(delay, 10**8), UTC)
            hint = f"Try again after {until:%H:%M} UTC.{self._get_token_hint()}"
            raise RateLimitError(f"GitHub's rate limit is exhausted. {hint}")
        return delay

    def _decode[T](self, response: httpx.Response, schema: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=schema)
        except msgspec.DecodeError as error:
            raise AnnocovError(self._mask_token(f"unexpected response from {response.url.path}: {error}")) from None

    def _iter_pages[T](self, path: str, schema: type[list[T]], **query: str) -> Iterator[list[T]]:
        url = self._base_url.join(path).copy_with(params={**query, "per_page": "100"})
        for _ in range(_MAX_PAGE_COUNT):
            response = self._request("GET", url)
            yield self._decode(response, schema)
            if "next" not in response.links:
                return
            url = url.join(response.links["next"]["url"])
        raise AnnocovError(f"GitHub's response for {path} exceeds the limit of {_MAX_PAGE_COUNT:,} pages")

    def _fetch_all[T](self, path: str, schema: type[list[T]], **query: str) -> list[T]:
        return [record for page in self._iter_pages(path, schema, **query) for record in page]

    def list_comments(self, issue: int) -> list[IssueComment]:
        return self._fetch_all(f"issues/{issue}/comments", list[IssueComment])

    def list_open_pulls(self) -> list[PullRequest]:
        return self._fetch_all("pulls", list[PullRequest], state="open")

    def list_updated_pulls(self, since: datetime) -> list[PullRequest]:
        """List PRs, most recently updated first. The last page may include some older than `since`."""
        pulls = []
        for page in self._iter_pages("pulls", list[PullRequest], state="all", sort="updated", direction="desc"):
            pulls += page
            if any(pull.updated_at and pull.updated_at < since for pull in page):
                break
        return pulls

    def fetch_pull(self, pull_number: int) -> PullRequest:
        return self._decode(self._request("GET", self._base_url.join(f"pulls/{pull_number}")), PullRequest)

    def list_commit_pulls(self, commit: str) -> list[PullRequest]:
        return self._fetch_all(f"commits/{commit}/pulls", list[PullRequest])

    def list_pull_files(self, pull: PullRequest) -> list[str]:
        files = self._fetch_all(f"pulls/{pull.number}/files", list[_PullRequestFile])
        return [name for file in files for name in (file.filename, file.previous_filename) if name]

    def fetch_issue_body(self, issue: int) -> str:
        return self._decode(self._request("GET", self._base_url.join(f"issues/{issue}")), _GitHubIssue).body or ""

    def update_issue_body(self, issue: int, body: str) -> None:
        if not self._token:
            raise AnnocovError("publishing needs a token in GITHUB_TOKEN or GH_TOKEN")
        self._request("PATCH", self._base_url.join(f"issues/{issue}"), {"body": body})


def _is_unavailable(response: httpx.Response) -> bool:
    # A query about a commit gets 409 while the repository is empty or still being created.
    is_commit_conflict = response.status_code == 409 and re.search(r"/commits/\w+/pulls$", response.url.path)
    return response.status_code in (404, 422) or bool(is_commit_conflict)


def _is_quota_low(response: httpx.Response) -> bool:
    limit, remaining = (response.headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining"))
    return limit.isdecimal() and remaining.isdecimal() and int(remaining) <= int(limit) * _RESERVED_RATIO


def _get_message(response: httpx.Response) -> str:
    try:
        return str(response.json()["message"])
    except ValueError, LookupError, TypeError:
        return response.reason_phrase


def _compute_delay(response: httpx.Response, backoff: float) -> float | None:
    """Return the retry delay in seconds for a server error or a rate limit, else None."""
    status, headers = response.status_code, response.headers
    if status not in (403, 429) and status < 500:
        return None
    retry_after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return int(retry_after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time()) + 1
    if status == 429 or "rate limit" in _get_message(response).lower():
        return 60 * backoff
    return backoff if status >= 500 else None
