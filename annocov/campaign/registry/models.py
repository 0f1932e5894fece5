"""The data model of `tasks.yaml`: users' decisions and the last sync's state. Progress is never stored."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import NamedTuple

from msgspec import Struct

from annocov.campaign.registry.ids import normalize_task_id
from annocov.config import Scope
from annocov.errors import AnnocovError
from annocov.findings import ANNOTATIONS_GOAL, EXAMPLES_GOAL, MYPY_GOAL, VARIABLES_GOAL, VERIFY_GOAL, Goal
from annocov.lint.rule_registry import LINT_RULES

REGISTRY_VERSION = 1
GOALS = (ANNOTATIONS_GOAL, VARIABLES_GOAL, VERIFY_GOAL, MYPY_GOAL, EXAMPLES_GOAL, *LINT_RULES)
MODULE_SYMBOL = "<module>"
MISSING_TASK_HINT = "If its code was moved, correct its `paths`. If it was deleted, set `dropped: true` on the task."


class Task(Struct, frozen=True):
    """A registry entry. `merged` is the commit that finished it; `busy` are the open PRs that change its files."""

    id: str
    paths: tuple[str, ...]
    symbols: tuple[str, ...] = ()
    goal: tuple[Goal, ...] = (ANNOTATIONS_GOAL,)
    after: tuple[str, ...] = ()
    assignee: str | None = None
    claimed: date | None = None
    pr: str | None = None
    merged: str | None = None
    busy: tuple[str, ...] = ()
    note: str | None = None
    dropped: bool | str = False
    key: str = ""
    line: int = 0

    @property
    def is_credited(self) -> bool:
        """Whether `assignee` and `pr` refer to merged work rather than work in progress."""
        return bool(self.merged) and self.claimed is None


class Registry(Struct, frozen=True):
    """A parsed `tasks.yaml`. `tasks` is by task key, in file order. `last_comment` is the cursor of `sync`.

    `logins` are GitHub logins. `explicit_login_keys` are the tasks whose assignee is written with `@`.
    """

    path: str
    text: str
    tasks: dict[str, Task]
    scope: Scope | None = None
    title: str | None = None
    claim_days: int = 14
    issue: str | None = None
    synced: date | None = None
    last_comment: str | None = None
    logins: tuple[str, ...] = ()
    explicit_login_keys: frozenset[str] = frozenset()

    def get_known_logins(self) -> set[str]:
        """Return the GitHub logins in lower case. Any other assignee may be only a git author name."""
        names = [*self.logins, *(self.tasks[key].assignee for key in self.explicit_login_keys)]
        return {name.lower() for name in names if name}

    def build_logins_update(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Return the `logins` setting extended with `names`; empty if none is new."""
        existing = {name.lower() for name in self.logins}
        new = {name.lower(): name for name in names if name.lower() not in existing}
        return {"logins": [*self.logins, *new.values()]} if new else {}

    def get_task(self, task_id: str) -> Task:
        if task := self.tasks.get(normalize_task_id(task_id)):
            return task
        raise AnnocovError(f"{self.path} has no task {task_id}. `annocov tasks list` shows the ids.")

    def get_claimant(self, task: Task, day: date) -> str | None:
        """Return the claimant of `task` on `day`. A claim without a PR expires after `claim_days`."""
        if task.is_credited or self._is_claim_expired(task, day):
            return None
        return task.assignee

    def _is_claim_expired(self, task: Task, day: date) -> bool:
        if task.pr or not task.claimed or not self.claim_days:
            return False
        return (day - task.claimed).days > self.claim_days


class RegistryIssue(NamedTuple):
    """A problem on one line of the registry or of an imported table."""

    line: int
    message: str


def get_utc_date() -> date:
    return datetime.now(UTC).date()
