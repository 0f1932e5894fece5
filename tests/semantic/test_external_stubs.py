"""Test that stubs outside a package's directory are measured and checked as part of the package."""

import pytest

UNANNOTATED, ANNOTATED = "def f(x): ...\n", "def f(x: int) -> None: ...\n"
MYPY_PATH = "[tool.annocov]\npaths = ['src']\n[tool.mypy]\nmypy_path = '$MYPY_CONFIG_FILE_DIR/typings'\n"
LAYOUTS = {
    "-stubs": ("lib-stubs/__init__.pyi", {"pyproject.toml": "[tool.annocov]\npaths = ['src']\n"}),
    "mypy_path": ("typings/lib/__init__.pyi", {"pyproject.toml": MYPY_PATH}),
}
parametrize_layouts = pytest.mark.parametrize(("stub_path", "settings"), list(LAYOUTS.values()), ids=list(LAYOUTS))

# The files, and the module and path of every measured function.
CASES = {
    "stub without source": ({"lib-stubs/a.pyi": UNANNOTATED}, [("lib.a", "lib-stubs/a.pyi")]),
    "stub with source": ({"lib/a.py": UNANNOTATED, "lib-stubs/a.pyi": ANNOTATED}, [("lib.a", "lib-stubs/a.pyi")]),
    "stub of single module": (
        {"lib.py": UNANNOTATED, "lib-stubs/__init__.pyi": ANNOTATED},
        [("lib", "lib-stubs/__init__.pyi")],
    ),
    "incomplete stub": ({"lib/a.py": UNANNOTATED, "lib-stubs/a.pyi": ""}, [("lib.a", "lib/a.py")]),
    "overrides inline stub": (
        {"lib/a.py": UNANNOTATED, "lib/a.pyi": UNANNOTATED, "lib-stubs/a.pyi": ANNOTATED},
        [("lib.a", "lib-stubs/a.pyi")],
    ),
    "project directory with same name": (
        {"lib-stubs/lib-stubs/a.pyi": UNANNOTATED},
        [("lib.a", "lib-stubs/lib-stubs/a.pyi")],
    ),
    "subpackage with same name": (
        {"app/__init__.py": "", "app/lib/a.py": UNANNOTATED, "lib-stubs/a.pyi": ANNOTATED},
        [("app.lib.a", "app/lib/a.py"), ("lib.a", "lib-stubs/a.pyi")],
    ),
}


@pytest.mark.parametrize(("files", "expected"), list(CASES.values()), ids=list(CASES))
def test_measure_coverage_prefers_external_stub(build_project, files, expected):
    functions = build_project(files).measure_coverage("public").functions
    assert [(function.module, function.path) for function in functions] == expected


def test_check_reports_removed_annotation_in_stub_only_package(project):
    project.commit({"lib-stubs/__init__.pyi": "from lib._a import f as f\n", "lib-stubs/_a.pyi": ANNOTATED})
    for cwd in (".", "lib-stubs"):
        assert [function["import_name"] for function in project.run_json("report", cwd=cwd)["functions"]] == ["lib.f"]
    project.write({"lib-stubs/_a.pyi": "def f(x) -> None: ...\n"})
    assert "annotation-removed" in project.run("check --base main --scope public --no-verify --no-examples", 1).stdout


@parametrize_layouts
def test_check_tracks_function_when_stub_is_added_or_deleted(project, stub_path, settings):
    project.commit({"src/lib/__init__.py": UNANNOTATED, **settings}).write({stub_path: ANNOTATED})
    command = "check --base main --no-verify --no-examples"
    assert project.run_json(command)["summary"]["fixed"] == 1
    project.commit().write({stub_path: None})
    assert "annotation-removed" in project.run(command, 1).stdout


@parametrize_layouts
def test_check_completes_source_task_when_stub_is_annotated(project, stub_path, settings):
    project.commit({"src/lib/__init__.py": UNANNOTATED, **settings}).run("tasks plan")
    [task] = project.run_json("tasks list")["tasks"]
    command = f"check --base main --no-verify --no-examples --task {task['id']}"
    project.commit().write({stub_path: UNANNOTATED})
    assert "task-incomplete" in project.run(command, 1).stdout
    project.write({stub_path: ANNOTATED}).run(command)


@parametrize_layouts
def test_examples_and_verify_use_external_stub(project, stub_path, settings):
    source = 'def f(x):\n    """\n    >>> import lib\n    >>> lib.f("text")\n    """\n'
    project.write({"src/lib/__init__.py": source, stub_path: ANNOTATED + "def g(x: Gone) -> None: ...\n", **settings})
    assert [finding["code"] for finding in project.run_json("examples", 1)["findings"]] == ["arg-type"]
    findings = project.run_json("verify src", 1)["findings"]
    assert [(finding["path"], finding["symbol"]) for finding in findings] == [(stub_path, "f"), (stub_path, "g")]
