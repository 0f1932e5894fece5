"""Test which files are measured when the `paths` setting is absent, and how `report` describes them."""

import pytest

UNANNOTATED = "def f(x): ...\n"
LIBRARY_PATHS = ["kiln/__init__.py", "kiln/test/client.py", "kiln/testing.py", "kiln/docs/gen.py", "kiln/setup.py"]
LIBRARY_PATHS += ["typings/kiln/extra.pyi"]
NON_LIBRARY_PATHS = [
    *("tests/unit/helpers.py", "test/a.py", "typing_tests/a.py", "kiln/tests/__init__.py", "conftest.py"),
    *("kiln/test_fire.py", "kiln/fire_test.py", "Docs/conf.py", "examples/app/__init__.py", "setup.py"),
    *("benchmarks/run.py", "scripts/release.py", "build/lib/kiln/__init__.py", "noxfile.py"),
    "typings/behave/__init__.pyi",
]


def get_measured_paths(project):
    return sorted(project.included_paths)


def test_default_excludes_apply_only_when_paths_is_unset(build_project):
    files = dict.fromkeys(LIBRARY_PATHS + NON_LIBRARY_PATHS, UNANNOTATED)
    assert get_measured_paths(build_project(files)) == sorted(LIBRARY_PATHS)
    assert get_measured_paths(build_project(files, paths=(".",))) == sorted(files)


@pytest.mark.parametrize(
    ("path_argument", "added_paths"),
    [
        (".", []),
        ("kiln", []),
        ("kiln/tests", ["kiln/tests/__init__.py"]),
        ("tests/unit", ["tests/unit/helpers.py"]),
        ("kiln/test_fire.py", ["kiln/test_fire.py"]),
    ],
)
def test_default_excludes_are_overridden_by_path_argument(build_project, path_argument, added_paths):
    project = build_project(dict.fromkeys(LIBRARY_PATHS + NON_LIBRARY_PATHS, UNANNOTATED), (path_argument,))
    assert get_measured_paths(project) == sorted(LIBRARY_PATHS + added_paths)


def test_default_excludes_skip_modules_that_library_imports(build_project):
    library_files = {
        "kiln/__init__.py": "from ._trend_test import f\nfrom . import tests\nimport tools.tongs, build\n",
        "kiln/_trend_test.py": UNANNOTATED,
        "tools/tongs.py": UNANNOTATED,
    }
    excluded_files = {"kiln/tests/__init__.py": UNANNOTATED, "build/lib/kiln/__init__.py": UNANNOTATED}
    assert get_measured_paths(build_project(library_files | excluded_files)) == sorted(library_files)


@pytest.mark.parametrize("paths", [["tests/test_a.py", "conftest.py"], ["__init__.py", "docs/a.py", "setup.py"]])
def test_default_excludes_are_disabled_when_root_is_package_or_has_only_tests(build_project, paths):
    assert get_measured_paths(build_project(dict.fromkeys(paths, UNANNOTATED))) == sorted(paths)


def test_default_excludes_apply_per_project_in_monorepo(project):
    library_paths = ["a/src/one/__init__.py", "a/src/one/tools/x.py", "a/plugin/__init__.py", "b/two/__init__.py"]
    excluded_paths = ["a/features/steps.py", "a/release.py", "b/docs/conf.py"]
    project.write(
        dict.fromkeys(library_paths + excluded_paths, UNANNOTATED) | {"a/pyproject.toml": "", "b/setup.cfg": ""}
    )
    report = project.run_json("report")
    assert sorted(function["path"] for function in report["functions"]) == sorted(library_paths)
    assert report["left_out"] == {"a/features": 1, "a/release.py": 1, "b/docs": 1}


def test_report_lists_excluded_paths_and_omits_src_row(project):
    project.write(
        dict.fromkeys(["src/a/__init__.py", "src/b/__init__.py", "tests/x.py", "src/a/test_y.py"], UNANNOTATED)
    )
    project.write(dict.fromkeys(["big/__init__.py", "big/m.py", "big/n.py"], UNANNOTATED))
    assert [row["name"] for row in project.run_json("report")["rows"]] == ["big", "src/a", "src/b"]
    assert 'non-library code: tests (2 files). To count them, set `paths = ["."]`.' in project.run("report").stdout


def test_default_excludes_are_overridden_by_task_until_dropped(project):
    project.write({"kiln.py": UNANNOTATED, "tests/test_a.py": UNANNOTATED, "tests/test_b.py": UNANNOTATED})
    project.write({"tasks.yaml": "version: 1\ntasks: [{id: A-1, paths: tests/test_a.py}]\n"})
    assert [function["path"] for function in project.run_json("report")["functions"]] == ["kiln.py", "tests/test_a.py"]
    project.write({"tasks.yaml": "version: 1\ntasks: [{id: A-1, paths: tests/test_a.py, dropped: tests}]\n"})
    assert [function["path"] for function in project.run_json("report")["functions"]] == ["kiln.py"]


def test_check_ignores_new_test_file_unless_library_imports_it(project):
    project.commit({"kiln/__init__.py": ""}).write({"kiln/fire_test.py": UNANNOTATED})
    project.run("check --base main --no-verify --no-examples")
    project.write({"kiln/__init__.py": "from .fire_test import f\n"})
    findings = project.run_json("check --base main --no-verify --no-examples", 1)["findings"]
    assert [finding["path"] for finding in findings] == ["kiln/fire_test.py"]


def test_report_task_rows_use_registry_scope(project):
    project.write(
        {
            "pyproject.toml": '[tool.annocov]\nscope = "all"\n',
            "tasks.yaml": "version: 1\nscope: public\ntasks: [{id: A-1, paths: kiln.py}]\n",
            "kiln.py": "def fire() -> None: ...\ndef _stoke(coal): ...\n",
        }
    )
    rows = [(row["status"], row["complete"], row["functions"]) for row in project.run_json("report")["rows"]]
    assert rows == [("done", 1, 1), (None, 0, 1)]
    output = project.run("report").stdout
    assert "1 of 2 functions complete (50.0%)" in output
    assert "Task rows count public functions" in output
    assert "In the whole library, 1 of 2 functions are complete (50.0%)" in project.run("tasks board").stdout
    assert "50.0%" in project.run("badge").stdout


def test_report_lists_missing_stubs_and_py_typed(project):
    project.write({"kiln/__init__.py": "from ._fast import add\ndef f(a: int) -> None: ...\n", "kiln/_hot.pyx": ""})
    output = project.run("report").stdout
    assert "2 compiled modules with no stub: kiln._fast, kiln._hot" in output
    assert "No py.typed in kiln" in output
    assert project.write({"other.py": UNANNOTATED}).run_json("report other.py")["without_py_typed"] == []
    project.run("lint --select missing-py-typed --fix")
    assert project.run_json("report")["without_py_typed"] == []
