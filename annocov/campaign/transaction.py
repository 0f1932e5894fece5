"""Edit the registry transactionally: lock, read, edit, verify and save."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import asdict, replace

from annocov.campaign.registry.editor import FieldValues, edit_registry_text
from annocov.campaign.registry.models import Registry, Task
from annocov.campaign.status import Campaign, load_campaign
from annocov.config import Scope
from annocov.errors import AnnocovError
from annocov.jobs.project_lock import lock_project_file
from annocov.project import Project
from annocov.source.edits import write_file


def _find_mismatched_field(expected: Task, actual: Task | None) -> str | None:
    """Return the first field where `actual` differs from `expected`. All empty values are equal."""
    if actual is None:
        return "id"
    values = asdict(replace(actual, line=expected.line))  # an edit may move a task
    for name, value in asdict(expected).items():
        if (value or None) != (values[name] or None):
            return name
    return None


def _build_edit_error(registry: Registry, reason: str) -> AnnocovError:
    return AnnocovError(f"cannot edit {registry.path} safely, so it was not modified. {reason}")


class RegistryTransaction:
    """Pending registry edits. `before` is the campaign on disk, and `after` includes the edits."""

    def __init__(self, before: Campaign, scope: Scope | None) -> None:
        self.before = before
        self.after = before
        self._scope = scope

    def edit(
        self,
        changes: Mapping[str, FieldValues] | None = None,
        *,
        new_tasks: Sequence[FieldValues] = (),
        settings: FieldValues | None = None,
    ) -> Campaign:
        """Apply `changes` (by task key), `new_tasks` and `settings`. Raise if the text parses to other values."""
        registry, changes = self.after.registry, changes or {}
        text = edit_registry_text(registry, changes, new_tasks=new_tasks, settings=settings)
        try:
            after = Campaign(self.before.project, text, self._scope)
        except AnnocovError as error:
            raise _build_edit_error(registry, f"The edit would cause these errors:\n{error}") from None
        for key, task in registry.tasks.items():
            expected = replace(task, **changes.get(key, {}))
            if name := _find_mismatched_field(expected, after.registry.tasks.get(key)):
                raise _build_edit_error(registry, f"Write out the {name} of {task.id} in full, without YAML anchors.")
        self.after = after
        return after


@contextmanager
def open_transaction(project: Project, scope: Scope | None, *, dry_run: bool = False) -> Iterator[RegistryTransaction]:
    """Yield a transaction, and save its edits if the block exits without an exception."""
    root = project.config.root
    with lock_project_file(root, "registry"):
        transaction = RegistryTransaction(load_campaign(project, scope), scope)
        yield transaction
        old, new = transaction.before.registry, transaction.after.registry
        if new.text != old.text and not dry_run:
            write_file(root / old.path, new.text.encode(), expected_content=old.text.encode() if old.text else None)
