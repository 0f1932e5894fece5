import pytest

import annocov
from annocov.campaign.transaction import open_transaction

REGISTRY = "version: 1\ntasks:\n- &first\n  id: 1\n  paths: a.py\n- <<: *first\n  id: 2\n  paths: b.py\n"


@pytest.fixture
def opened_project(project):
    project.write({"pyproject.toml": "", "a.py": "def f(): ...", "b.py": "def g(): ...", "tasks.yaml": REGISTRY})
    with annocov.open_project(start=project.root, cache=False) as session:
        yield session.project


@pytest.mark.parametrize(("dry_run", "expected_suffix"), [(False, "  assignee: ada\n  pr: 7\n"), (True, "")])
def test_transaction_saves_accumulated_edits_on_exit(project, opened_project, dry_run, expected_suffix):
    with open_transaction(opened_project, None, dry_run=dry_run) as transaction:
        transaction.edit({"2": {"assignee": "ada"}})
        assert transaction.edit({"2": {"pr": "7"}}).get_state("2").status == "review"
        assert project.read("tasks.yaml") == REGISTRY
    assert project.read("tasks.yaml") == REGISTRY + expected_suffix


def test_transaction_rolls_back_when_edit_changes_another_task(project, opened_project):
    with (
        pytest.raises(annocov.AnnocovError, match="the assignee of 2"),
        open_transaction(opened_project, None) as transaction,
    ):
        transaction.edit({"2": {"note": "fine"}})
        transaction.edit({"1": {"assignee": "ada"}})
    assert project.read("tasks.yaml") == REGISTRY
