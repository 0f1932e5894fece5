"""The passes that read function bodies agree on the names that a statement binds."""

from textwrap import indent

import pytest

from annocov.scan.queries.bodies import collect_body_facts
from annocov.scan.queries.doctest_globals import collect_conftest_globals
from annocov.scan.queries.facts import InjectedGlobal, OffsetRange
from annocov.scan.queries.function_summary import summarize_functions
from annocov.scan.queries.name_usage import collect_name_usages

BINDING_STATEMENTS = [
    "x = a",
    "a, *x = b",
    "for x in a: pass",
    "with a as (b, x): pass",
    "print(x := a)",
    "try: pass\nexcept A as x: pass",
    "try: pass\nexcept* A as x: pass",
    "import x.a",
    "from a import x",
    "from a import b as x",
    "def x(): pass",
    "class x: pass",
    "type x = int",
    "match a:\n    case x: pass",
    "match a:\n    case [_, *x]: pass",
    "match a:\n    case {1: _, **x}: pass",
    "match a:\n    case A(b=int() as x): pass",
]
NON_BINDING_STATEMENTS = [
    "print([*x])",
    "print([x for x in a])",
    "x[0] = a",
    "import x as a",
    "def g(): x = a",
    "try: pass\nexcept x: pass",
    "match a:\n    case x.b | A(x=_) | [*_] | {1: _}: pass",
]


@pytest.mark.parametrize("statement", BINDING_STATEMENTS + NON_BINDING_STATEMENTS)
def test_passes_agree_on_rebound_parameter(statement):
    text = f"def f(x):\n    x.size\n{indent(statement, '    ')}\n"
    is_bound = statement in BINDING_STATEMENTS
    [usage] = collect_name_usages(text, (OffsetRange(0, len(text)),))
    assert ("x" in usage.rebound_names) == is_bound
    assert ("x" in collect_body_facts(text).local_names[0]) == is_bound
    assert ("x" not in summarize_functions(text)[0].accessed_attributes) == is_bound


def test_conftest_globals_resolve_lazy_import():
    text = "lazy import numpy as np\ndef add(doctest_namespace):\n    doctest_namespace['np'] = np\n"
    assert collect_conftest_globals(text) == (InjectedGlobal("np", "numpy"),)
