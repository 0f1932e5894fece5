"""`annocov examples`: its findings, selection, summary, cache invalidation and errors."""

import textwrap
import venv

import pytest

from tests.examples.docstring_cases import DocstringCases

CASES = DocstringCases("check.test")


@pytest.fixture(scope="module")
def result(make_temp_project):
    return make_temp_project().write(CASES.build_files()).run_json("examples", 1)


@pytest.mark.xdist_group("examples_check")
class TestDataCases:
    @pytest.mark.parametrize("name", list(CASES.cases))
    def test_examples_reports_expected_findings(self, result, name):
        assert CASES.list_actual(name, result["findings"]) == CASES.list_expected(name)

    def test_examples_reports_source_line_of_finding(self, result):
        for name, case in CASES.cases.items():
            for finding in CASES.select_findings(name, result["findings"]):
                assert finding["source"] == case.source.splitlines()[finding["line"] - 2]

    def test_examples_omits_generated_names_from_messages(self, result):
        texts = [f"{finding['message']} {finding['hint']}" for finding in result["findings"]]
        assert texts
        assert [text for text in texts if "annocov" in text] == []

    def test_examples_reports_library_files_with_blocking_errors(self, result):
        paths = [finding["path"] for finding in result["findings"] if finding["code"] == "unreadable-file"]
        assert paths == ["pkg/broken.py", "pkg/stopper.py"]

    def test_examples_lists_definitions_of_callees(self, result):
        assert {(definition["path"], definition["name"]) for definition in result["definitions"]} == {
            ("pkg/wrong_method_arguments.py", "Loss.__init__"),
            ("pkg/wrong_method_arguments.py", "Loss.scale"),
            ("pkg/module_names.py", "_half"),
        }


def build_function(name, *docstring_lines, signature="x: int"):
    docstring = textwrap.indent("\n".join(docstring_lines), "    ")
    return f'def {name}({signature}):\n    """\n{docstring}\n    """\n'


def list_findings(project, options=""):
    """Return the symbol and code of each finding of a run that must fail."""
    return [(finding["symbol"], finding["code"]) for finding in project.run_json(f"examples {options}", 1)["findings"]]


def test_examples_selects_counts_and_explains_examples(project):
    functions = [
        build_function("bad", ">>> bad('a')"),
        build_function("weak", ">>> weak(1)", signature="x"),
        build_function("off", ">>> # type: ignore", ">>> 1"),
    ]
    project.write(
        {
            "m.py": "".join(functions),
            "guide.md": "```python\nlen(2)\n```\n",
            "other.md": "```python\nlen(3)\n```\n",
            "tasks.yaml": "version: 1\ntasks: [{id: B-28, paths: m.py, symbols: bad}]",
        }
    )
    stdout = project.run("examples", 1).stdout
    assert "-- bad is defined at m.py:1 (1 finding)\n" in stdout
    assert "  3 | >>> bad('a')\n    |         ^\n    = in bad, task B-28\n" in stdout
    summary = {"examples": 3, "passed": 1, "failed": 1, "opted_out": 1, "unchecked": 0, "passed_untyped": 1}
    assert project.run_json("examples", 1)["summary"] == summary
    assert project.run_json("examples --symbol m.weak")["summary"]["examples"] == 1
    assert project.run_json("examples --task b28 --exit-zero")["summary"]["examples"] == 1
    assert [finding["path"] for finding in project.run_json("examples guide.md", 1)["findings"]] == ["guide.md"]
    assert list_findings(project, "--standalone") == [("bad", "name-defined"), ("weak", "name-defined")]
    assert "no examples for --symbol" in project.run_error("examples --symbol typo")


def test_examples_rechecks_when_library_settings_environment_or_cache_change(project, cache):
    venv.create(project.root / ".venv", symlinks=True)
    [site_packages] = project.root.glob(".venv/[Ll]ib/**/site-packages")
    function = build_function("f", ">>> import dep", ">>> f(dep.n)", ">>> items: list = []")
    project.write({"m.py": function + build_function("g", ">>> import dep")})
    [finding] = project.run_json("examples", 1)["findings"]
    assert finding["code"] == "import-not-found"
    assert "Install dep for" in finding["hint"]
    assert "2 examples" in finding["hint"]

    project.write({site_packages / "dep/__init__.py": "n: int", site_packages / "dep/py.typed": ""}).run("examples")
    project.write({"m.py": function.replace("x: int", "x: str")})
    assert list_findings(project) == [("f", "arg-type")]
    project.write({site_packages / "dep/__init__.py": "n: str  # changed"}).run("examples")
    project.write({"strict.ini": "[mypy]\ndisallow_any_generics = True"})
    assert list_findings(project, "--mypy-config strict.ini") == [("f", "type-arg")]

    for file in cache.rglob("*"):
        if file.is_file():
            file.write_bytes(b"damaged")
    assert project.run_json("examples")["summary"]["passed"] == 1


def test_examples_reports_findings_when_settings_ignore_errors(project):
    project.write(
        {
            "m.py": build_function("f", ">>> f('a')"),
            "tools/plug.py": "from mypy.plugin import Plugin\nplugin = lambda version: Plugin",
            "setup.cfg": "[mypy]\nignore_errors = True\nplugins = tools/plug.py",
        }
    )
    assert list_findings(project) == [("f", "arg-type")]
    project.write({"pyproject.toml": "[tool.mypy]\nignore_errors = true\nplugins = ['tools/plug.py']"})
    assert list_findings(project) == [("f", "arg-type")]


PLUGIN_SETTINGS = {"mypy.ini": "[mypy]\nplugins = crash.py"}
# The files, the options, and a part of the error message.
ERROR_CASES = {
    "plugin raises": (
        PLUGIN_SETTINGS | {"crash.py": "def plugin(version):\n    raise RuntimeError('boom')"},
        "",
        "boom",
    ),
    "plugin exits": (PLUGIN_SETTINGS | {"crash.py": "import os\nos._exit(1)"}, "", "mypy failed"),
    "invalid settings": ({"mypy.ini": "no section"}, "", "mypy.ini"),
    "missing interpreter": ({}, "--python nowhere", "--python"),
    "invalid preamble": ({"pyproject.toml": "[tool.annocov]\npreamble = 'import'"}, "", "preamble"),
}


@pytest.mark.parametrize("name", list(ERROR_CASES))
def test_examples_exits_2_when_mypy_cannot_run(project, name):
    files, options, expected_message = ERROR_CASES[name]
    project.write({"m.py": build_function("f", ">>> 1"), **files})
    assert expected_message in project.run_error(f"examples {options}")
