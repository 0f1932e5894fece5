"""The cached findings of the base, and the cached result of the gate, are reused only while their inputs are unchanged."""

import pytest

from annocov import open_project, verify_annotations
from annocov.checker import build
from tests.gate.commands import run_check

PSEUDOCODE = "".join(
    f'def f{index}() -> None:\n    """\n    >>> print(missing_{index})\n    """\n' for index in range(25)
)


def test_check_repeats_base_after_doctest_runner_is_added(project):
    project.commit({"m.py": PSEUDOCODE}).write({"other.py": "x = 1\n"})
    assert run_check(project, "--base main --no-verify", 0) == []
    project.write({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    assert project.run_json("examples", 1)["findings"]
    assert run_check(project, "--base main --no-verify", 0) == []


def test_check_repeats_base_after_stub_outside_project_changes(project, tmp_path_factory):
    stub = tmp_path_factory.mktemp("stubs") / "vendor.pyi"
    stub.write_text("size: int\n")
    source = "import vendor\ndef get_size() -> int:\n    return vendor.size\n"
    project.commit({"mypy.ini": f"[mypy]\nmypy_path = {stub.parent}\n", "m.py": source}).write({"other.py": "x = 1\n"})
    assert run_check(project, "--base main --no-examples", 0) == []
    stub.write_text("size: bytes\n")
    assert run_check(project, "--base main --no-examples", 0) == []


def test_check_repeats_base_after_ignored_source_changes(project):
    source = "from lib.generated import size\ndef get_size() -> int:\n    return size\n"
    project.commit({".gitignore": "generated.py\n", "lib/__init__.py": "", "lib/m.py": source})
    project.write({"lib/generated.py": "size: int = 1\n", "other.py": "x = 1\n"})
    assert run_check(project, "--base main --no-examples", 0) == []
    project.write({"lib/generated.py": "size: bytes = b''\n"})
    assert run_check(project, "--base main --no-examples", 0) == []


def test_mypy_workspace_is_no_input_of_cached_results(project):
    project.write({"m.py": "def size() -> int:\n    return ''\n"})
    with open_project(start=project.root) as session:
        assert verify_annotations(session).findings
    paths = [query.path for query in session.project.runner.cache.read_log.results]
    assert "pyproject.toml" in paths
    assert [path for path in paths if "annocov-store" in path] == []


def test_check_reuses_result_until_an_input_changes(project, monkeypatch):
    source = "def get_size() -> int:\n    return 1\n"
    project.commit({"m.py": source}).write({"m.py": source.replace("int", "str")})
    first_result = project.run_json("check --base main", 1)
    with monkeypatch.context() as patch:
        patch.setattr(build, "run_mypy", lambda *arguments: pytest.fail("mypy was started"))
        assert project.run_json("check --base main", 1) == first_result
    project.write({"tasks.yaml": "version: 1\ntasks:\n  - id: A-1\n    paths: [m.py]\n"})
    assert [finding["task"] for finding in project.run_json("check --base main", 1)["findings"]] == ["A-1"]
    assert run_check(project, "--base main --no-verify", 0) == []
    project.write({"m.py": source.replace("int", "float")})
    assert run_check(project, "--base main", 0) == []


def test_check_repeats_head_after_editable_dependency_changes(project, tmp_path_factory, monkeypatch):
    dependency = tmp_path_factory.mktemp("editable") / "vendor"
    dependency.mkdir()
    (dependency / "py.typed").touch()
    (dependency / "__init__.py").write_text("size: int = 1\n")
    monkeypatch.setenv("PYTHONPATH", str(dependency.parent))
    source = "import vendor\ndef get_size() -> int:\n    return vendor.size\n"
    project.commit({"m.py": ""}).write({"m.py": source})
    assert "no new findings" in project.run_subprocess("check --base main --no-examples").stdout
    (dependency / "__init__.py").write_text("size: bytes = b''\n")
    assert "wrong-annotation" in project.run_subprocess("check --base main --no-examples", 1).stdout


def test_check_repeats_head_after_stub_in_hidden_directory_changes(project):
    project.commit({"mypy.ini": "[mypy]\nmypy_path = .stubs\n", ".stubs/vendor.pyi": "size: int\n", "m.py": ""})
    project.write({"m.py": "import vendor\ndef get_size() -> int:\n    return vendor.size\n"})
    assert run_check(project, "--base main --no-examples", 0) == []
    project.write({".stubs/vendor.pyi": "size: bytes\n"})
    assert project.run_json("check --base main --no-examples", 1)["findings"][0]["code"] == "wrong-annotation"
