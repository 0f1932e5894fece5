"""Detect removed and weakened annotations, relative to a base revision and to a baseline."""

import pytest

from tests.gate.commands import NO_MYPY

MODULE_HEADER = (
    "import typing as t\nfrom collections.abc import Callable, Sequence\n"
    "from typing import Any, List, Optional, Union, no_type_check\nfrom _typeshed import Incomplete\n"
    "Loose = Optional[Any]\nDeclared: t.TypeAlias = 'Any | None'\nNumbers = list[int]\n"
)


@pytest.fixture
def list_codes(compare_revisions):
    """A function that returns the finding codes of an edit, which must be equal for a base and a baseline."""

    def list_common_codes(old_source, new_source, header=MODULE_HEADER):
        base_codes, baseline_codes = (
            [finding.code for finding in comparison.findings]
            for comparison in compare_revisions(header + old_source, header + new_source)
        )
        assert base_codes == baseline_codes
        return base_codes

    return list_common_codes


def format_def(parameter_type):
    return f"def f(a: {parameter_type}) -> None:\n    print(a, 1)\n"


@pytest.mark.parametrize(
    ("old_type", "new_type"),
    [
        ("int", "Optional[Any]"),
        ("int | None", "Any | None"),
        ("int", "Union[int, Any]"),
        ("int", "Loose"),
        ("int", "Declared"),
        ("int", "Incomplete"),
        ("list[int]", "list"),
        ("list[int]", "List[Any]"),
        ("Numbers", "'list[t.Any]'"),
        ("list[int]", "Sequence[Any]"),
        ("dict[str, list[int]]", "dict[str, list]"),
        ("Callable[[int], str]", "Callable[..., str]"),
    ],
)
def test_regressions_include_parameter_that_gains_any(list_codes, old_type, new_type):
    assert list_codes(format_def(old_type), format_def(new_type)) == ["annotation-weakened"]


@pytest.mark.parametrize(
    ("old_type", "new_type"),
    [
        ("List[int]", "list[int]"),
        ("Optional[int]", "'int | None'"),
        ("list[int]", "Numbers"),
        ("list", "list[Any]"),
        ("list[Any]", "list"),
        ("Any", "Optional[Any]"),
        ("int", "object"),
        ("int", "int | str"),
        ("dict[str, Any]", "t.Mapping[str, Any]"),
    ],
)
def test_regressions_omit_parameter_retyped_without_new_any(list_codes, old_type, new_type):
    assert list_codes(format_def(old_type), format_def(new_type)) == []


@pytest.mark.parametrize(("old_type", "expected_codes"), [("int", ["annotation-weakened"]), ("Any", [])])
def test_regressions_include_precise_return_changed_to_object(list_codes, old_type, expected_codes):
    template = "def f() -> {}:\n    return 1\n"
    assert list_codes(template.format(old_type), template.format("object")) == expected_codes


def test_regressions_include_no_type_check_only_on_annotated_function(list_codes):
    assert list_codes(format_def("int"), "@no_type_check\n" + format_def("int")) == ["annotation-removed"]
    assert list_codes("def f(a): ...\n", "@no_type_check\ndef f(a): ...\n") == []


@pytest.mark.parametrize(
    ("new_source", "expected_codes"),
    [
        ("class A:\n    size = []\n", ["annotation-removed"]),
        ("class A:\n    size: Any = []\n", ["annotation-weakened"]),
        ("class A:\n    size: list = []\n", ["annotation-weakened"]),
        ("class A:\n    size: Numbers = []\n    other = 1\n", []),
        ("class A:\n    def __init__(self) -> None:\n        self.size: list[int] = []\n", []),
        ("class A: ...\n", []),
    ],
)
def test_regressions_include_attributes(list_codes, new_source, expected_codes):
    assert list_codes("class A:\n    size: list[int] = []\n", new_source) == expected_codes


@pytest.mark.parametrize(("inherited_type", "expected_codes"), [("Any | None", []), ("int", ["annotation-weakened"])])
def test_regressions_compare_redeclared_attribute_with_inherited_type(list_codes, inherited_type, expected_codes):
    header = f"from typing import Any\nclass A:\n    size: {inherited_type}\nclass B(A):\n"
    assert list_codes("    size = 1", "    size: Any | None = 1", header) == expected_codes


def test_regressions_omit_inherited_attribute_when_package_is_renamed(compare_revisions):
    def build_package(name):
        return {
            f"{name}/__init__.py": "class Base:\n    size: int = 0\n",
            f"{name}/heir.py": f"from {name} import Base\nclass Heir(Base):\n    size = 1\n",
        }

    comparisons = compare_revisions(build_package("old"), build_package("new"))
    assert [comparison.findings for comparison in comparisons] == [[], []]


def test_regressions_include_deleted_py_typed_and_imported_stub(project):
    files = {
        "lib/__init__.py": "from ._fast import add\n",
        "lib/py.typed": "",
        "lib/_fast.pyi": "def add(a: int) -> int: ...\n",
        "lib/_gone.pyi": "def sub(a: int) -> int: ...\n",
    }
    project.commit(files).run(f"baseline {NO_MYPY} --output .git/gaps")
    project.write({"lib/py.typed": None, "lib/_fast.pyi": None, "lib/_gone.pyi": None})
    for base_option in ("--base main", "--baseline .git/gaps"):
        findings = project.run_json(f"check {base_option} {NO_MYPY}", 1)["findings"]
        assert sorted(finding["message"] for finding in findings) == [
            "lib lost its py.typed, so its users' type checkers ignore its annotations",
            "the stub of lib._fast was removed, but the module is still imported",
        ]
