"""Test `breaks-import` on lazy imports, deferred annotations and version checks, and on generated packages."""

import sys

import pytest

from annocov.checker.environment import PythonEnvironment
from annocov.verify.rules.breaks_import import find_import_errors
from benchmarks.versions import run_comparisons

SUBCLASS_SOURCE = "from lib.pump import Pump\nclass Valve(Pump): ...\n"
CYCLE_MESSAGE = "`from lib.valve import Valve` breaks the import: {}it closes a cycle that Python cannot resolve"


@pytest.fixture
def list_messages(build_project):
    def list_for_version(source, minor_version):
        project = build_project({"lib/__init__.py": "", "lib/pump.py": source, "lib/valve.py": SUBCLASS_SOURCE})
        assert project.errors == []
        return [
            finding.message for finding in find_import_errors(project, PythonEnvironment("", (3, minor_version), ()))
        ]

    return list_for_version


@pytest.mark.parametrize(("minor_version", "expected"), [(14, [CYCLE_MESSAGE.format("")]), (15, []), (17, [])])
def test_lazy_modules_open_cycle_from_python_3_15(list_messages, minor_version, expected):
    source = "__lazy_modules__ = {'lib.valve'}\nfrom lib.valve import Valve\nclass Pump:\n    outlet: Valve\n"
    assert list_messages(source, minor_version) == expected


@pytest.mark.parametrize(
    "statement",
    ["Valves = list[Valve]", "class Bank(list[Valve]): ...", "def fit(kind=Valve): ...", "print({'kind': Valve})"],
)
def test_lazy_import_loads_module_at_first_read(list_messages, statement):
    lazy_import, definition = "lazy from lib.valve import Valve", "class Pump: ..."
    expected = CYCLE_MESSAGE.format("it is read at import, so ")
    assert list_messages(f"{lazy_import}\n{statement}\n{definition}\n", 15) == [expected]


def test_lazy_import_stays_unloaded_when_only_functions_read_it(list_messages):
    source = "from lib.valve import Valve\nbuild = lambda: Valve()\nclass Pump:\n    def fit(self): return Valve()\n"
    assert list_messages(f"lazy {source}", 15) == []
    assert list_messages(source, 15) == [CYCLE_MESSAGE.format("")]


@pytest.mark.parametrize("member", ["sizes: set[int]", "def measure(self) -> set[int]: ..."])
def test_later_method_hides_name_from_python_3_14(list_messages, member):
    source = f"class Pump:\n    {member}\n    def set(self): ...\n"
    assert list_messages(source, 13) == list_messages(f"from __future__ import annotations\n{source}", 14) == []
    [message] = list_messages(source, 14)
    assert message.endswith("raises when it is read: from Python 3.14, the method Pump.set hides set")


@pytest.mark.parametrize(("minor_version", "finding_count"), [(10, 0), (11, 1), (12, 0)])
def test_version_check_selects_branch_of_target(list_messages, minor_version, finding_count):
    source = """
        import sys
        if sys.version_info >= (3, 11):
            from typing import override
        else:
            from typing_extensions import override
        class Pump: ...
    """
    assert len(list_messages(source, minor_version)) == finding_count


@pytest.mark.parametrize(("type_text", "finding_count"), [("int | None", 1), ("int | int", 0), ("list[int]", 1)])
def test_registration_needs_single_class_on_python_3_10(list_messages, type_text, finding_count):
    source = f"""
        from functools import singledispatch
        class Pump: ...
        @singledispatch
        def encode(item): ...
        @encode.register
        def _(item: {type_text}): ...
    """
    assert len(list_messages(source, 10)) == finding_count


def test_newer_python_is_judged_as_newest_known(list_messages):
    source = "import ast\nclass Pump(map[int]): ...\nText = list[ast.Str]\n"
    assert len(list_messages(source, 15)) == 2
    assert list_messages(source, 20) == list_messages(source, 15)


def test_generated_packages_match_running_interpreter(tmp_path):
    [comparison] = run_comparisons(tmp_path, [sys.executable], seed=0, package_count=40)
    assert comparison.failure_count >= 10
    assert (comparison.false_findings, comparison.missed_failures) == ([], [])


def test_check_reports_frozendict_without_arguments_as_weakened(project):
    project.commit({"m.py": "def load() -> frozendict[int, bytes]: ...\n"})
    project.write({"m.py": "def load() -> frozendict: ...\n"})
    [finding] = project.run_json("check --base main --no-verify --no-examples", 1)["findings"]
    assert finding["code"] == "annotation-weakened"
