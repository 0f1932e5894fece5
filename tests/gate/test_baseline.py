"""Parse, format, update and prune baseline files."""

from dataclasses import replace

import pytest

from annocov.errors import AnnocovError
from annocov.gate.baseline import (
    format_baseline,
    parse_baseline,
    prune_baseline,
    read_baseline,
    require_comparable,
    update_baseline,
)
from annocov.gate.comparison import compare_snapshots

HEADER = "version: 3\nscope: all\nchecks: examples blanket-ignore\n"
BASELINE_TEXT = f"""{HEADER}
"a b.py"::
  blanket-ignore: "é" "\\u00e9\\t"

m.py::area(w, h) 3fa9c1
  bare: h, return
  any: w
  body: 0QBxKfTz

m.py::area
  arg-type: ">>> area('a')" "Argument 1 to \\"area\\""

m.py::typed() -0
"""


def format_without_comment(snapshot):
    """Return the baseline text of `snapshot` without its first line, which is a comment."""
    return format_baseline(snapshot).partition("\n")[2]


def test_baseline_round_trips():
    assert format_without_comment(parse_baseline(BASELINE_TEXT, "gaps")) == BASELINE_TEXT


def test_parse_baseline_ignores_bom_crlf_and_comments():
    text = "\ufeff" + BASELINE_TEXT.replace("\n", " \r\n  # note\r\n")
    assert format_without_comment(parse_baseline(text, "gaps")) == BASELINE_TEXT


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        pytest.param("", "gaps is incomplete", id="empty"),
        pytest.param("version: 1\nscope: some", "gaps is incomplete", id="unknown scope"),
        pytest.param("version: 4", "gaps is not a baseline of version 1", id="unknown version"),
        pytest.param("m.py::f() -0", "gaps:1: this line is not", id="missing header"),
        pytest.param(HEADER + "  bare: x", "gaps:4: this line is not", id="field outside a block"),
        pytest.param(HEADER + '  arg-type: "" ""', "gaps:4: this line is not", id="finding outside a block"),
        pytest.param(HEADER + "m.py::f() -0\nm.py::g\n  bare: x", "gaps:6: this line is not", id="field in finding"),
        pytest.param(HEADER + "m.py::f() -0\nscope: public", "gaps:5: this line is not", id="header after block"),
        pytest.param(HEADER + 'm.py::f\n  arg-type: "\\q" ""', "gaps:5: this line is not", id="invalid escape"),
        pytest.param(HEADER + "<<<<<<< ours", "gaps:4: this line is part of a merge", id="conflict start"),
        pytest.param(HEADER + "=======", "gaps:4: this line is part of a merge", id="conflict separator"),
    ],
)
def test_read_baseline_rejects_malformed_file(tmp_path, text, expected_message):
    (tmp_path / "gaps").write_text(text)
    with pytest.raises(AnnocovError, match=expected_message):
        read_baseline(tmp_path / "gaps", "gaps")


@pytest.mark.parametrize(
    ("scope", "checks", "expected_hint"),
    [
        ("all", (), "Pass --scope public"),
        ("public", ("examples",), r"checking examples\. Pass --no-examples"),
        ("public", ("examples", "bare-generic"), r"checking examples, bare-generic\. Regenerate it"),
    ],
)
def test_require_comparable_rejects_other_scope_or_additional_checks(scope, checks, expected_hint):
    stored = parse_baseline("version: 1\nscope: public\nchecks: blanket-ignore", "gaps")
    require_comparable(stored, "public", ("blanket-ignore",), "gaps")
    with pytest.raises(AnnocovError, match=expected_hint):
        require_comparable(stored, scope, checks, "gaps")


def test_update_baseline_preserves_unselected_paths_and_skipped_checks():
    findings_template = '::\n  arg-type: "" "{0}"\n  blanket-ignore: "" "{0}"\n  unreadable-file: "" "{0}"\n'
    template = "".join(f"{path}::{{0}}() -0\n{path}{findings_template}" for path in ("selected.py", "other.py"))
    stored = parse_baseline(HEADER + template.format("old"), "gaps")
    current = parse_baseline(HEADER + template.format("new"), "gaps")
    lint_records = [record for record in current.finding_records if record.code != "arg-type"]
    current = replace(current, checks=("blanket-ignore",), finding_records=lint_records)

    updated = update_baseline(stored, current, "selected.py".__eq__, keep_stored_checks=True)
    assert (updated.scope, updated.checks) == ("all", stored.checks)
    assert [(record.path, record.name) for record in updated.functions] == [("other.py", "old"), ("selected.py", "new")]
    assert sorted(f"{record.path} {record.code} {record.message}" for record in updated.finding_records) == [
        "other.py arg-type old",
        "other.py blanket-ignore old",
        "other.py unreadable-file new",
        "selected.py arg-type old",
        "selected.py blanket-ignore new",
        "selected.py unreadable-file new",
    ]

    created = update_baseline(None, current, "selected.py".__eq__, keep_stored_checks=True)
    assert [record.path for record in created.functions] == ["selected.py"]

    for previous in (stored, None):
        rewritten = update_baseline(previous, current, lambda path: True, keep_stored_checks=False)
        assert format_baseline(rewritten) == format_baseline(current)


def test_prune_baseline_removes_fixed_entries_and_adds_none(build_revision):
    stored = parse_baseline(
        HEADER
        + "m.py::partly(a, b, c, d) -0\n  bare: a, b, return\n  any: c, d\n"
        + "m.py::grown(a) -0\n  bare: a, return\n"
        + "m.py::deleted() -0\n  bare: return\n"
        + 'm.py::\n  arg-type: "" ""\n  blanket-ignore: "" ""\n'
        + 'other.py::unseen() -0\n  bare: return\nother.py::\n  blanket-ignore: "" ""',
        "gaps",
    )
    project, current = build_revision(
        "from typing import Any\n"
        "def partly(a: int, renamed, c: int, d: Any) -> int: ...\n"
        "def grown(a: int, b): ...\n"
        "def added(x, y): ..."
    )
    pruned = prune_baseline(stored, compare_snapshots(stored, current, project), "m.py".__eq__, current.checks)
    assert [(record.name, record.missing_slots, record.any_slots) for record in pruned.functions] == [
        ("partly", ("b",), ("d",)),
        ("grown", ("a", "return"), ()),
        ("unseen", ("return",), ()),
    ]
    assert [(record.path, record.code) for record in pruned.finding_records] == [
        ("m.py", "arg-type"),
        ("other.py", "blanket-ignore"),
    ]
