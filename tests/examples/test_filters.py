"""The false positives that `annocov examples` filters by default, and the similar errors that it still reports."""

import pytest

from tests.examples.docstring_cases import DocstringCases, build_module

CASES = DocstringCases("filters.test")
SKIP = "  # doctest: +SKIP"
PACKAGE = {"pkg/__init__.py": "def shared(n: int) -> None: ..."}


@pytest.fixture(scope="module")
def findings(make_temp_project):
    return make_temp_project().write(CASES.build_files()).run_json("examples", 1)["findings"]


@pytest.mark.xdist_group("examples_filters")
class TestDataCases:
    @pytest.mark.parametrize("name", list(CASES.cases))
    def test_filter_leaves_expected_findings(self, findings, name):
        assert CASES.list_actual(name, findings) == CASES.list_expected(name)

    @pytest.mark.parametrize(
        ("name", "undefined_name"),
        [
            ("documented_name_misspelled_in_pseudocode", "reszie"),
            ("implicit_instance_of_documented_class", "fnot"),
            ("implicit_receiver_of_documented_method", "t"),
        ],
    )
    def test_filter_reports_undefined_name_in_message(self, findings, name, undefined_name):
        [finding] = CASES.select_findings(name, findings)
        assert finding["message"].startswith(f'Name "{undefined_name}" is not defined')


def list_findings(result):
    return [(finding["path"], finding["code"]) for finding in result["findings"]]


def test_filter_counts_unchecked_examples_and_standalone_reports_them(project):
    project.write({"m.py": build_module(f">>> lost{SKIP}\n\nThen:\n\n>>> names = []")})
    summary = project.run_json("examples")["summary"]
    assert (summary["unchecked"], summary["passed"]) == (1, 1)
    result = project.run_json("examples --standalone", 1)
    assert list_findings(result) == [("m.py", "name-defined"), ("m.py", "var-annotated")]


def test_filter_counts_example_as_unchecked_when_module_replaces_itself(project):
    for name, target in {"lazy": "sys.modules[__name__]", "patched": "sys.modules[__name__].__class__"}.items():
        project.write(
            {
                f"{name}.py": f"import sys\nclass Lazy: ...\n{target} = Lazy",
                f"uses_{name}.py": build_module(f">>> import {name}\n>>> {name}.anything"),
            }
        )
    assert project.run_json("examples")["summary"]["unchecked"] == 2


def test_examples_rechecks_when_conftest_changes(project):
    conftest = "def names(doctest_namespace):\n    doctest_namespace['n'] = {}"
    project.write({"m.py": build_module(">>> n + 1"), "conftest.py": conftest.format(1)}).run("examples")
    result = project.write({"conftest.py": conftest.format("'a'")}).run_json("examples", 1)
    assert list_findings(result) == [("m.py", "operator")]


def test_implicit_imports_are_assumed_when_five_examples_omit_them(project):
    module = build_module(">>> shared({})\n>>> math.pi")
    project.write(PACKAGE | {f"pkg/m{index}.py": module.format(1) for index in range(4)})
    assert len(project.run_json("examples", 1)["findings"]) == 8
    result = project.write({"pkg/more.py": module.format("'a' + lost")}).run_json("examples", 1)
    assert list_findings(result)[-1] == ("pkg/more.py", "name-defined")
    assert {finding["path"] for finding in result["findings"]} == {"pkg/more.py"}
    assert result["summary"]["assumed"] == ["math", "shared"]


def test_implicit_imports_include_package_when_skipped_statement_uses_it_first(project):
    project.write(PACKAGE | {f"pkg/m{index}.py": build_module(">>> pkg.shared(1)") for index in range(5)})
    project.write({"pkg/more.py": build_module(f">>> pkg.shared(1){SKIP}\n>>> pkg.shared(2)")})
    result = project.run_json("examples")
    assert (result["findings"], result["summary"]["assumed"]) == ([], ["pkg"])


def test_implicit_imports_include_export_when_lambda_uses_it_first(project):
    project.write(PACKAGE | {f"m{index}.py": build_module(">>> shared(1)") for index in range(5)})
    project.write({"more.py": build_module(">>> call = lambda: shared(1)\n>>> shared(2)")})
    assert project.run_json("examples")["findings"] == []


def test_pseudocode_is_inferred_when_three_examples_omit_variables_and_no_runner_exists(project):
    project.write({f"m{index}.py": build_module(">>> len(data)") for index in range(2)})
    project.write({"typo.py": build_module(">>> size = 1\n>>> szie")})
    assert len(project.run_json("examples", 1)["findings"]) == 3
    result = project.write({"more.py": build_module(">>> len(rows)")}).run_json("examples", 1)
    assert list_findings(result) == [("typo.py", "name-defined")]
    assert result["summary"]["unchecked"] == 3
    project.write({"pytest.ini": "[pytest]\naddopts = --doctest-modules"})
    assert len(project.run_json("examples", 1)["findings"]) == 4


def test_pseudocode_is_inferred_when_ten_examples_have_no_directive(project):
    project.write({f"m{index}.py": build_module(">>> 1") for index in range(9)})
    [finding] = project.write({"n.py": build_module(">>> math.sqrt(size)")}).run_json("examples", 1)["findings"]
    assert '"math"' in finding["message"]
    project.write({"m0.py": build_module(f">>> 1{SKIP}")})
    assert list_findings(project.run_json("examples", 1)) == [("n.py", "name-defined")] * 2


def test_check_accepts_filtered_error_when_its_class_becomes_typed(project):
    module = "class Unit:\n    '''\n    >>> Unit.base + 1\n    '''\n    base = None\n    def show(self){}: ..."
    project.commit({"m.py": module.format("")}).run("examples")
    project.write({"m.py": module.format(" -> None")})
    assert list_findings(project.run_json("examples", 1)) == [("m.py", "operator")]
    assert project.run_json("check --base main")["findings"] == []
