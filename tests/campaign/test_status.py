from datetime import date, timedelta

import pytest

from annocov.campaign.registry.models import get_utc_date
from annocov.campaign.status import Campaign
from tests.campaign.registry.valid_registry import parse_valid_registry

FILES = {
    "done.py": "def f(x: int) -> int: ...",
    "gap.py": "class A:\n def f(s): ...\ndef g(x): ...",
    "lib/b.py": "def h(x): ...",
    "bad.py": "def (",
}


@pytest.mark.parametrize(
    ("fields", "expected_status"),
    [
        ("paths: gap.py", "open"),
        ("paths: 'lib/*.py'", "open"),
        ("paths: bad.py", "open"),
        ("paths: done.py, assignee: a, pr: 1", "done"),
        ("paths: gap.py, assignee: a, pr: 1, claimed: 2001-01-01", "review"),
        ("paths: gap.py, assignee: a", "claimed"),
        (f"paths: gap.py, assignee: a, claimed: {get_utc_date() - timedelta(days=5)}", "claimed"),
        (f"paths: gap.py, assignee: a, claimed: {get_utc_date() - timedelta(days=20)}", "open"),
        ("paths: gap.py, assignee: a, pr: 1, merged: true", "open"),
        ("paths: gap.py, after: 2", "blocked"),
        ("paths: gone.py", "missing"),
        ("paths: gap.py, symbols: Renamed", "missing"),
        ("paths: gap.py, dropped: not public", "dropped"),
    ],
)
def test_status_is_derived_from_fields_and_code(build_project, fields, expected_status):
    text = f"version: 1\ntasks:\n- {{id: 1, {fields}}}\n- {{id: 2, paths: other.py}}"
    assert Campaign(build_project(FILES | {"other.py": "def o(x): ..."}), text).get_state("1").status == expected_status


@pytest.mark.parametrize(
    ("setting", "day", "expected_claimant"),
    [
        ("", date(2027, 1, 15), "ada"),
        ("", date(2027, 1, 16), None),
        ("claim-days: 1", date(2027, 1, 2), "ada"),
        ("claim-days: 1", date(2027, 1, 3), None),
        ("claim-days: 0", date(2037, 1, 1), "ada"),
    ],
)
def test_claim_expires_after_claim_days(setting, day, expected_claimant):
    registry = parse_valid_registry(
        f"version: 1\n{setting}\ntasks:\n- {{id: 1, paths: a.py, assignee: ada, claimed: 2027-01-01}}"
    )
    assert registry.get_claimant(registry.get_task("1"), day) == expected_claimant
