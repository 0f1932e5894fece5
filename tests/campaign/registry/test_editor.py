from datetime import date

import pytest

from annocov.campaign.registry.editor import edit_registry_text
from tests.campaign.registry.valid_registry import parse_valid_registry

LAYOUTS = {
    "block": "# Top\nversion: 1\ntasks:\n  - id: B-1  # first\n    paths: [a.py]\n\n  # next\n  - id: B-2\n    paths: [b.py]\n",
    "bom_crlf": "\ufeffversion: 1\r\ntasks:\r\n- id: B-2\r\n  note: 日本語😀\r\n  paths: b.py\r\n- note: é\r\n  id: B-1\r\n  paths:\r\n  - a.py  # why",
    "wide_indent": "version: 1\ntasks:\n    -   id: B-1\n        paths: a.py\n        note: |\n            two\n            lines\n\n    -   id: B-2\n        paths: b.py\nscope: all\n",
    "flow_tasks": "version: 1\ntasks:\n  - {id: B-1, note: 'é, }', paths: [a.py]}  # first\n  - {id: B-2, paths: [b.py]}\n",
    "flow_list": "version: 1\ntasks: [{id: B-1, paths: a.py}, {id: B-2, paths: b.py}]\n",
    "json": '{"version": 1, "tasks": [{"id": "B-1", "paths": ["a.py"]}, {"id": "B-2", "paths": ["b.py"]}]}',
}
EMPTY_LAYOUTS = {
    "empty": "",
    "comment_only": "# Only a comment",
    "version_only": "version: 1",
    "empty_list": "version: 1\ntasks: []  # none\n",
    "null_tasks": "tasks:\nversion: 1\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=list(LAYOUTS))
@pytest.mark.parametrize("assignee", ["user-a", "odd: #1, [x]", "null", "用户", "👩\u200d💻"])
def test_edit_registry_round_trips_claim_and_release(text, assignee):
    claimed = parse_valid_registry(
        edit_registry_text(parse_valid_registry(text), {"B-1": {"assignee": assignee, "claimed": date(2027, 1, 2)}})
    )
    assert (claimed.tasks["B-1"].assignee, claimed.tasks["B-2"].assignee) == (assignee, None)
    assert edit_registry_text(claimed, {"B-1": {"assignee": None, "claimed": None}}) == text


@pytest.mark.parametrize("text", [*LAYOUTS.values(), *EMPTY_LAYOUTS.values()], ids=[*LAYOUTS, *EMPTY_LAYOUTS])
def test_edit_registry_adds_tasks_and_settings_in_any_layout(text):
    before = parse_valid_registry(text)
    after = parse_valid_registry(
        edit_registry_text(
            before,
            new_tasks=[{"id": "C-1", "paths": ["a b/c.py"]}, {"id": "007", "paths": ["d.py"]}],
            settings={"scope": "public"},
        )
    )
    assert [task.id for task in after.tasks.values()] == [
        *(task.id for task in before.tasks.values()),
        "C-1",
        "007",
    ]
    assert (after.scope, after.tasks["C-1"].paths) == ("public", ("a b/c.py",))
    assert all(line[line.index("#") :] in after.text for line in text.splitlines() if "#" in line)


@pytest.mark.parametrize(
    "text",
    [
        "version: 1\ntasks:\n  - id: 1\n    paths: a.py\n",
        "version: 1\r\ntasks:\r\n- {id: 1, paths: a.py, symbols: [f]}\r\n",
        "{version: 1, tasks: [{id: 1, paths: a.py}]}",
    ],
    ids=["block", "flow_tasks", "flow"],
)
def test_edit_registry_wraps_and_removes_long_lists(text):
    symbols = tuple(f"SomeClass.method_{index}" for index in range(40))
    new_tasks = [{"id": "2", "paths": ["b.py"], "symbols": symbols}]
    wrapped = parse_valid_registry(
        edit_registry_text(parse_valid_registry(text), {"1": {"symbols": symbols}}, new_tasks=new_tasks)
    )
    assert [task.symbols for task in wrapped.tasks.values()] == [symbols, symbols]
    assert max(map(len, wrapped.text.splitlines())) < 200
    assert "method" not in edit_registry_text(wrapped, {"1": {"symbols": None}, "2": {"symbols": None}})
