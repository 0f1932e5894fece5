from datetime import date

import pytest

from annocov.campaign.registry.parser import parse_registry
from annocov.campaign.status import Campaign
from annocov.errors import AnnocovError
from tests.campaign.registry.valid_registry import parse_valid_registry

FILES = {
    "done.py": "def f(x: int) -> int: ...",
    "gap.py": "class A:\n def f(s): ...\ndef g(x): ...",
}


def test_registry_reports_every_error_with_its_line(build_project):
    text = """version: 1
colour: red
tasks:
  - {id: B-01, paths: gap.py}
  - {id: b1, paths: done.py}
  - {id: 2, paths: [gap.py], symbols: A.f, after: [3, 9]}
  - {id: 3, paths: ../out.py, after: 2, asignee: x}
  - {id: 4, claimed: 01/02/2027, goal: speed}
"""
    with pytest.raises(AnnocovError) as error_info:
        Campaign(build_project(FILES), text)
    expected_errors = [
        (2, "unknown key 'colour'"),
        (5, "duplicate id b1"),
        (6, "both own A.f"),
        (6, "unknown task in `after`: 9"),
        (6, "cycle: 2 -> 3 -> 2"),
        (7, "outside the project root"),
        (7, "did you mean 'assignee'"),
        (8, "ambiguous date"),
        (8, "'speed' is not a valid value"),
        (8, "paths is missing"),
    ]
    errors = str(error_info.value).splitlines()
    assert len(errors) == len(expected_errors)
    for line_number, fragment in expected_errors:
        assert any(error.startswith(f"tasks.yaml:{line_number}: ") and fragment in error for error in errors), fragment


@pytest.mark.parametrize(
    ("text", "expected_pattern"),
    [
        ("version: 2", "Upgrade annocov"),
        ("tasks:\n\t- id: 1", "not tabs"),
        ("tasks:\n  - assignee: @me", "quotes"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\nc: 3", "merge conflict"),
        (
            "a: &a [x, x]\n"
            + "".join(
                f"{chr(98 + index)}: &{chr(98 + index)} [{f'*{chr(97 + index)}, ' * 9}]\n" for index in range(20)
            ),
            "exceeds the limit",
        ),
        ("[" * 100_000, "exceeds the limit|nesting depth"),
        ("[" * 30 + "]" * 30, "20 levels"),
        ("a: &a [*a]", "anchor"),
    ],
    ids=[
        "newer_version",
        "tab",
        "unquoted_at_sign",
        "merge_conflict",
        "alias_expansion",
        "extreme_nesting",
        "deep_nesting",
        "recursive_anchor",
    ],
)
def test_parse_registry_rejects_unsupported_yaml(text, expected_pattern):
    with pytest.raises(AnnocovError, match=expected_pattern):
        parse_registry(text, "tasks.yaml")


def test_parse_registry_accepts_noncanonical_yaml():
    text = "\ufeff---\r\nVersion: 1\r\nScope: Exported\r\ntasks:\r\n- &first\r\n  ID: 010\r\n  paths: .\\lib\\b.py\r\n  claimed: 2 Jan 2027\r\n  pr:\r\n\r\n- <<: *first\r\n  id: 8\r\n"
    registry = parse_valid_registry(text)
    assert registry.scope == "exported"
    assert [(task.id, task.paths, task.claimed) for task in registry.tasks.values()] == [
        (task_id, ("lib/b.py",), date(2027, 1, 2)) for task_id in ("010", "8")
    ]
