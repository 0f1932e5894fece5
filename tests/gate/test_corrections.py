"""A change that corrects an annotation passes, unless it only gives up on the type."""

from tests.gate.commands import run_check

HEADER = "from typing import Any\ntype Loose = Any | None\nNumber = int | float\n"
RETURN = "def f() -> {}:\n    return ['a']\n"
ATTRIBUTE = "class A:\n    def __init__(self) -> None:\n        self.names: {} = ['a']\n"
WEAKENED, WRONG = "annotation-weakened", "wrong-annotation"
# Each value is a template, the old type, the new type, and the expected code.
CASES = {
    "argument": (RETURN, "list[int]", "list[Any]", None),
    "union": (RETURN, "int", "list[str] | Any", None),
    "invalid": (RETURN, "list[Strng]", "list[Any]", None),
    "misspelled": (RETURN, "any", "Any", None),
    "attribute": (ATTRIBUTE, "list[int]", "list[Any]", None),
    "was_right": (RETURN, "list[str]", "list[Any]", WEAKENED),
    "plain": (RETURN, "int", "Any", WEAKENED),
    "optional": (RETURN, "int", "Any | None", WEAKENED),
    "aliased": (RETURN, "int", "Loose", WEAKENED),
    "added": (RETURN, "Number", "Number | Any", WEAKENED),
    "top": (RETURN, "int", "object", WEAKENED),
    "none_default": ("def f(a: {} = None) -> None: ...\n", "int", "float", None),
    "none_value": ("class A:\n    size: {} = None\n", "int", "float", None),
    "other_default": ("def f(a: {} = 1) -> None: ...\n", "int", "str", WRONG),
    "other_parameter": ("def f({}) -> None: ...\n", "a: int = None, b: int = 0", "a: int = 0, b: str = None", WRONG),
}


def test_check_accepts_corrections_against_base_and_pruned_baseline(project):
    project.commit({f"m_{name}.py": HEADER + case[0].format(case[1]) for name, case in CASES.items()})
    project.run("baseline --no-examples --output .git/gaps")
    project.write({f"m_{name}.py": HEADER + case[0].format(case[2]) for name, case in CASES.items()})
    expected = sorted((case[3], f"m_{name}.py") for name, case in CASES.items() if case[3])
    assert sorted(run_check(project, "--no-examples --base main")) == expected
    project.run("baseline --no-examples --prune --output .git/gaps")
    assert sorted(run_check(project, "--no-examples --baseline .git/gaps")) == expected
