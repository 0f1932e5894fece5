"""Attribute new mypy errors to edited annotations. Each case is a module, so that one `check` run covers all."""

from collections import Counter

import pytest

pytestmark = pytest.mark.xdist_group("gate-attribution")

CALLEE = "def callee(size: int) -> None: ...\n"
WRONG_RETURN = "def size(n: int) -> int:\n    return str(n) + 'px'\n"
OVERRIDE = "class A:\n    def name(self){}: return self.text\nclass B(A):\n    def name(self){}: return self.text\n"
BOX = "class Box:\n    def __init__(self, item: {}) -> None:\n        self.items = [item]\n    def first(self) -> None:\n        self.items[0].upper()\n"
PEN = "class Tool: ...\nclass Pen(Tool):\n    def draw(self, width: int) -> None: ...\ndef sign(pen: {}) -> None:\n    width = None\n    pen.draw(width)\n"
CALL_CHAIN = "def inner(row: tuple[int]) -> None: ...\ndef outer(row: {}) -> None: inner(row)\ndef top(row: tuple[int, ...]) -> None: outer(row)\n"
CONFLICTING_USES = "def shout(text: {}) -> None:\n    text.upper()\n    text.bit_length()\n"
CONDITIONAL_DEFS = "if input():\n    def close(n: {}) -> None: ...\nelse:\n    def close(n: int) -> None: ...\n"
UNRELATED_ERROR = (
    "class State:\n    def __init__(self, call: {}) -> None: ...\n"
    "def build(runner){}:\n    name = 'a' if runner.call() else None\n    name + 'd'\n"
)
UNRELATED_CALL = (
    "class Manager:\n    def copy(self, deep: {}) -> None: ...\n"
    "class Table:\n    def __init__(self, kind{}) -> None:\n        self.kind = kind\n"
    "def convert(table: Table, values: list[int]) -> None:\n    values.copy()\n    size = 0\n"
    "    kind = table.kind\n    kind.upper()\n"
)
CALLBACK = "def measure(text: {}) -> int: ...\ndef use(texts: list[str]) -> None:\n    map(measure, texts)\n"
ATTRIBUTE_USE = (
    "class Norm:\n    def __init__(self, dim: {}) -> None:\n        self.dim = dim\n"
    "def grow(norm: Norm) -> None:\n    size = norm.dim\n    print()\n    size + 1\n"
)
SAME_NAMED_LOCAL = (
    "class Pool:\n    def __init__(self, width: {}) -> None: ...\n"
    "def get_size(){}: ...\ndef grow() -> None:\n    for width in [get_size()]:\n        width + 1\n"
)
WIDENED_SETTER = (
    "class Column:\n    def set_index(self, index: {}) -> None:\n        self.index = index\n"
    "    def get_kind(self){}: ...\n    def convert(self) -> None:\n        for kind in [self.get_kind()]:\n"
    "            self.set_index(kind.count('a'))\n"
)
# By module name: the old text, the new text, and the symbols of the expected findings.
ATTRIBUTION_CASES = {
    "caller_typed": (
        CALLEE + "def caller(n): callee(n)",
        CALLEE + "def caller(n: str) -> None: callee(n)",
        ["caller"],
    ),
    "callee_typed": (
        "def callee(size): ...\ndef caller(n: str) -> None: callee(n)",
        CALLEE + "def caller(n: str) -> None: callee(n)",
        ["callee"],
    ),
    "base_typed": (OVERRIDE.format("", " -> str"), OVERRIDE.format(" -> int", " -> str"), ["A.name"]),
    "subclass_typed": (OVERRIDE.format(" -> int", ""), OVERRIDE.format(" -> int", " -> str"), ["B.name"]),
    "return_retyped": (
        "def get() -> str: ...\ndef use() -> str: return get()",
        "def get() -> int: ...\ndef use() -> str: return get()",
        ["get"],
    ),
    "error_in_other_method": (BOX.format("str"), BOX.format("int"), ["Box.__init__"]),
    "unrelated_error_exposed": (
        UNRELATED_ERROR.format("int", ""),
        UNRELATED_ERROR.format("int | None", " -> None"),
        [],
    ),
    "wrong_replacement_in_newly_checked_call": (
        CALLEE + "def caller(): callee(1)",
        "def callee(size: str) -> None: ...\ndef caller() -> None: callee(1)",
        ["callee"],
    ),
    "other_method_with_same_name": (
        UNRELATED_CALL.format("bool", ""),
        UNRELATED_CALL.format("bool | None", ": str | None"),
        [],
    ),
    "callback_retyped": (CALLBACK.format("str"), CALLBACK.format("bytes"), ["measure"]),
    "attribute_retyped": (ATTRIBUTE_USE.format("int"), ATTRIBUTE_USE.format("int | None"), ["Norm.__init__"]),
    "local_with_parameter_name": (
        SAME_NAMED_LOCAL.format("int", ""),
        SAME_NAMED_LOCAL.format("int | None", " -> int | None"),
        [],
    ),
    "widened_parameter_in_same_class": (
        WIDENED_SETTER.format("int", ""),
        WIDENED_SETTER.format("int | None", " -> str | None"),
        [],
    ),
    "may_return_none": (
        "def find(a):\n    if a: return 1",
        "def find(a: int) -> int:\n    if a: return 1",
        ["find"],
    ),
    "return_widened": (
        "def get() -> str: ...\ndef use() -> None: get().upper()",
        "def get() -> str | None: ...\ndef use() -> None: get().upper()",
        [],
    ),
    "correction_exposes_error": (PEN.format("Tool"), PEN.format("Pen"), []),
    "correction_exposes_wrong_callee": (CALL_CHAIN.format("tuple[int]"), CALL_CHAIN.format("tuple[int, ...]"), []),
    "correction_with_high_confidence_error": (
        CONFLICTING_USES.format("int"),
        CONFLICTING_USES.format("str"),
        ["shout"],
    ),
    "conditional_def_retyped": (CONDITIONAL_DEFS.format("int"), CONDITIONAL_DEFS.format("str"), ["close"]),
    "existing_error_renamed": (WRONG_RETURN, "import os\n\n" + WRONG_RETURN.replace("size", "width"), []),
    "existing_error_repeated": (WRONG_RETURN, WRONG_RETURN.replace(":\n", ":\n    if n: return 'none'\n"), []),
    "new_error_in_local_variable": (CALLEE, CALLEE + "def g() -> None:\n    count = 0\n    count = 'many'", []),
    "file_errors_suppressed": (CALLEE, "# mypy: ignore-errors\n" + CALLEE, [None]),
}


@pytest.fixture(scope="module")
def changed_project(make_temp_project):
    """A project with the old texts in its commit and its baseline, and the new texts in its work tree."""
    project = make_temp_project()
    project.write({f"{name}.py": old_source for name, (old_source, _, _) in ATTRIBUTION_CASES.items()}).run("baseline")
    return project.commit().write({f"{name}.py": new_source for name, (_, new_source, _) in ATTRIBUTION_CASES.items()})


@pytest.fixture(scope="module")
def findings(changed_project):
    return changed_project.run_json("check --base main", 1)["findings"]


@pytest.mark.parametrize("case_name", list(ATTRIBUTION_CASES))
def test_check_attributes_new_errors(findings, case_name):
    _, _, expected_symbols = ATTRIBUTION_CASES[case_name]
    assert [finding["symbol"] for finding in findings if finding["path"] == f"{case_name}.py"] == expected_symbols


@pytest.mark.parametrize("options", ["--baseline annocov-baseline.txt", "--base main --no-examples"])
def test_check_reports_same_attributions_with_other_options(changed_project, findings, options):
    assert changed_project.run_json(f"check {options}", 1)["findings"] == findings


def test_check_omits_attributions_when_verify_is_disabled(changed_project):
    assert changed_project.run_json("check --base main --no-verify")["findings"] == []


def test_check_reports_unattributed_errors_when_verify_is_all(changed_project, findings):
    changed_project.write({"pyproject.toml": "[tool.annocov]\nverify = 'all'"})
    try:
        all_findings = changed_project.run_json("check --base main", 1)["findings"]
    finally:
        changed_project.write({"pyproject.toml": None})
    assert Counter(finding["code"] for finding in all_findings if finding not in findings) == {
        "arg-type": 2,
        "assignment": 1,
        "attr-defined": 2,
        "operator": 2,
        "return-value": 1,
        "union-attr": 3,
    }


def test_check_skips_verify_when_baseline_is_version_1(project):
    baseline_text = "version: 1\nscope: all\nchecks: examples blanket-ignore\n\nm.py::size(n) -0\n\nm.py::g(a) -0\n  bare: a, return\n"
    project.write({"m.py": WRONG_RETURN + "def g(a: int): ...", "old.txt": baseline_text})
    assert "does not cover `verify`" in project.run("check --baseline old.txt").stderr
    project.run("baseline --output old.txt --prune")
    assert "version: 1" in project.read("old.txt")
    assert "types:" not in project.read("old.txt")
    result = project.write({"m.py": "def size(n) -> int: ..."}).run_json("check --baseline old.txt", 1)
    assert [(finding["code"], finding["symbol"]) for finding in result["findings"]] == [("annotation-removed", "size")]


def test_check_reports_all_finding_kinds_of_task(project):
    old_source = "def a(x):\n    '''>>> a('one')'''\ndef b(x, y): ...\ndef c(x=1): ...\ndef d():\n    '''>>> len(1)'''"
    project.commit({"m.py": old_source, "tasks.yaml": "version: 1\ntasks: [{id: A-1, paths: m.py}]"})
    assert project.run_json("next-task")["task"]["command"] == "annocov check --task A-1"
    new_source = (
        old_source.replace("a(x)", "a(x: int) -> None")
        .replace("b(x,", "b(x: object,")
        .replace("(x=1)", "(x: str = 1) -> None")
        .replace("d()", "d() -> None")
    )
    result = project.write({"m.py": new_source}).run_json("check --task A-1", 1)
    assert [(finding["code"], finding["symbol"]) for finding in result["findings"]] == [
        ("arg-type", "a"),
        ("task-incomplete", "b"),
        ("wrong-annotation", "c"),
    ]
    assert [finding["message"] for finding in result["vague"]] == ["b: x (object)"]
