"""A change cannot relax its own checks, and the state of the checkout causes no findings."""

import pytest

from tests.gate.commands import NO_MYPY, OTHER_UNTYPED_SOURCE, TYPED_SOURCE, UNTYPED_SOURCE, run_check, start_branch

REGISTRY = "version: 1\ntasks: [{id: A-1, paths: lib/m.py}, {id: A-2, paths: lib/n.py}]\n"
LIBRARY_FILES = {
    "pyproject.toml": "",
    "lib/__init__.py": "",
    "lib/m.py": TYPED_SOURCE,
    "lib/n.py": OTHER_UNTYPED_SOURCE,
}


def build_pyproject(settings_text):
    return {"pyproject.toml": f"[tool.annocov]\n{settings_text}\n"}


@pytest.mark.parametrize(
    "config_files",
    [
        pytest.param(build_pyproject('exclude = ["lib/m.py"]'), id="exclude"),
        pytest.param(build_pyproject('paths = ["lib/n.py"]'), id="paths"),
        pytest.param(build_pyproject('scope = "exported"'), id="scope"),
        pytest.param({"tasks.yaml": "version: 1\nscope: exported\ntasks: []\n"}, id="registry scope"),
        pytest.param({".gitignore": "m.py\n"}, id="gitignore"),
    ],
)
def test_check_reports_regression_when_only_base_measures_function(project, config_files):
    start_branch(project, LIBRARY_FILES).write({"lib/m.py": UNTYPED_SOURCE} | config_files)
    assert run_check(project, NO_MYPY) == [("annotation-removed", "lib/m.py")]


def test_check_applies_strict_when_change_disables_it(project):
    start_branch(project, LIBRARY_FILES | build_pyproject("strict = true"))
    project.write({"lib/o.py": "from typing import Any\ndef g(a: Any) -> None: ...\n"} | build_pyproject(""))
    assert run_check(project, NO_MYPY) == [("new-untyped", "lib/o.py")]


def test_check_passes_when_change_adds_and_excludes_vendored_code(project):
    start_branch(project, LIBRARY_FILES)
    project.write({"lib/vendor/six.py": UNTYPED_SOURCE} | build_pyproject('exclude = ["lib/vendor"]'))
    assert run_check(project, NO_MYPY, 0) == []


def test_check_counts_excluded_gap_as_unmeasured_not_fixed(project):
    start_branch(project, LIBRARY_FILES).write(build_pyproject('exclude = ["lib/n.py"]'))
    result = project.run_json(f"check {NO_MYPY}")
    assert result["summary"]["fixed"] == 0
    assert [file["path"] for file in result["unmeasured"]] == ["lib/n.py"]


def test_check_reads_task_from_base_registry(project):
    start_branch(project, LIBRARY_FILES | {"tasks.yaml": REGISTRY})
    project.write({"tasks.yaml": "version: 1\ntasks: [{id: A-2, paths: lib/m.py}]\n"})
    assert run_check(project, f"{NO_MYPY} --task A-2") == [("task-incomplete", "lib/n.py")]


def test_check_reports_only_library_code_as_outside_task(project):
    start_branch(project, LIBRARY_FILES | {"tasks.yaml": REGISTRY})
    project.write(
        {
            "lib/n.py": "def fresh(y: int) -> None: ...\n",
            "lib/_types.py": "from typing import TypeAlias\nSize: TypeAlias = int\n",
            "CHANGELOG.md": "Typed.\n",
            "tests/test_n.py": "def test_it() -> None: ...\n",
            ".venv/pyvenv.cfg": "",
            ".venv/lib/six.py": UNTYPED_SOURCE,
            "out.json": "",
        }
    )
    assert run_check(project, f"{NO_MYPY} --task A-2", 0) == []
    project.write({"lib/m.py": TYPED_SOURCE + "# edited\n", "lib/tool.py": "print(1)\n"})
    assert run_check(project, f"{NO_MYPY} --task A-2") == [
        ("outside-task", "lib/m.py"),
        ("outside-task", "lib/tool.py"),
    ]


def test_waiver_applies_to_its_code_and_is_listed_only_when_new(project):
    start_branch(project, LIBRARY_FILES)
    project.write({"lib/o.py": "def urgent(a):  # annocov: ignore[annotation-removed]\n    ...\n"})
    assert run_check(project, NO_MYPY) == [("new-untyped", "lib/o.py")]
    project.write({"lib/o.py": "def urgent(a):  # annocov: ignore[new-untyped]\n    ...\n"})
    assert [finding["symbol"] for finding in project.run_json(f"check {NO_MYPY}")["waived"]] == ["urgent"]
    project.commit().write({"lib/p.py": ""})
    assert not project.run_json(f"check {NO_MYPY} --base HEAD").get("waived")


def test_check_ignores_untracked_files_when_run_by_pre_commit(project):
    start_branch(project, LIBRARY_FILES).write({"lib/scratch.py": UNTYPED_SOURCE})
    assert run_check(project, NO_MYPY, 0, PRE_COMMIT="1") == []
    project.run_git("add -A")
    assert run_check(project, NO_MYPY, PRE_COMMIT="1") == [("new-untyped", "lib/scratch.py")]


def test_check_passes_when_project_directory_is_renamed(project):
    start_branch(project, {f"old/{path}": text for path, text in (LIBRARY_FILES | build_pyproject("")).items()})
    project.run_git("mv old new")
    result = project.run_json(f"check {NO_MYPY}", cwd="new")
    assert (result["findings"], result["summary"]["remaining"]) == ([], 1)


def test_check_passes_when_checkout_is_sparse(project):
    start_branch(project, LIBRARY_FILES | {"other/__init__.py": TYPED_SOURCE, "other/py.typed": ""})
    project.run_git("sparse-checkout set lib")
    assert not (project.root / "other").exists()
    assert run_check(project, f"{NO_MYPY} --annotations-only", 0) == []


def test_check_ignores_checkout_conversions(project, make_temp_project):
    (project.root / "lib").mkdir()
    (project.root / "lib/link.py").symlink_to("../lib/m.py")
    project.commit(
        LIBRARY_FILES | {"tasks.yaml": REGISTRY, "lib/n.py": 'ID = "$Id$"\n', ".gitattributes": "*.py ident"}
    )
    clone = make_temp_project()
    clone.run_git(f"clone -q -c core.symlinks=false -c core.autocrlf=true {project.root} .")
    assert "$Id: " in clone.read("lib/n.py")
    assert run_check(clone, f"{NO_MYPY} --annotations-only --task A-1", 0) == []


def test_check_requires_pull_request_checkout_when_using_baseline(project, set_github_event):
    project.commit(LIBRARY_FILES).run(f"baseline {NO_MYPY} --output .git/gaps")
    set_github_event(pull_request={"head": {"sha": "1" * 40}})
    stderr = project.run_error(f"check {NO_MYPY} --baseline .git/gaps", GITHUB_EVENT_NAME="pull_request_target")
    assert "does not contain the pull request" in stderr


def test_check_reports_non_utf8_file_name(project):
    start_branch(project, LIBRARY_FILES).write({"lib/caf\udce9.py": TYPED_SOURCE})
    assert "is not UTF-8" in project.run(f"check {NO_MYPY}", 1).stdout


def test_check_escapes_control_characters_in_error(project):
    stderr = project.run_error("check 'no\x1b[2Jfile.py'")
    assert "file.py: no such file" in stderr
    assert "\x1b" not in stderr
