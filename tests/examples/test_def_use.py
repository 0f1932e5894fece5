"""Tracing a value back through the preceding lines of an example."""

import pytest

from annocov.examples.def_use import extract_dotted_names, find_unclosed_call, trace_source_names


def test_trace_source_names_follows_assignments_and_loops():
    preceding_lines = [">>> rows = table.read(size=limit)", ">>> other = unrelated()", ">>> for row in rows:"]
    used_names = extract_dotted_names("row.strip().title()")
    direct_names, loop_names, assignment_names = trace_source_names(used_names, preceding_lines)
    assert direct_names == {"row.strip", ".title"}
    assert "rows" in loop_names
    assert "table.read" in assignment_names
    assert {"unrelated", "size"}.isdisjoint(loop_names | assignment_names)


@pytest.mark.parametrize(
    ("code", "expected_callee"),
    [
        pytest.param(">>> a.lay(size(')'),\n... [(1, ", "lay", id="tuple_inside_call"),
        pytest.param("1) done()\n>>> rows = [", "", id="all_calls_closed"),
        pytest.param("f(g(x), h(", "h", id="nested_call"),
    ],
)
def test_find_unclosed_call_returns_innermost_callee(code, expected_callee):
    assert find_unclosed_call(code) == expected_callee
