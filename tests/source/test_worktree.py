"""Selecting and reading the files of the work tree."""

import json
import os

import pytest

from annocov.source.tree import MAX_FILE_BYTES

FUNCTION_SOURCE = "def f(x): ...\n"


def list_measured_paths(project, arguments="", cwd="."):
    return [function["path"] for function in project.run_json(f"report {arguments}", cwd=cwd)["functions"]]


@pytest.mark.parametrize("is_repository", [False, True], ids=["without_git", "with_git"])
def test_work_tree_omits_ignored_excluded_and_environment_files(project, is_repository):
    if is_repository:
        project.commit()
    included_paths = ["a.py", "p/gen_keep.py", "p/venv/f.py"]
    omitted_paths = ["build/b.py", "p/gen_x.py", "env/lib/c.py", ".tox/d.py", "vendor/e.py"]
    project.write(dict.fromkeys(included_paths + omitted_paths, FUNCTION_SOURCE))
    project.write({".gitignore": "\ufeff/build/\r\ngen_*\r\n", "p/.gitignore": "!gen_keep.py\n", "env/pyvenv.cfg": ""})
    project.write({"pyproject.toml": '[tool.annocov]\nexclude = ["./vendor"]'})
    assert list_measured_paths(project) == included_paths
    assert list_measured_paths(project, "build vendor") == ["build/b.py", "vendor/e.py"]
    if is_repository:
        assert "annocov" not in project.run_git("status --porcelain --ignored")


def test_work_tree_includes_tracked_file_that_matches_gitignore(project):
    project.commit({"gen.py": FUNCTION_SOURCE}).commit({".gitignore": "gen.py"})
    assert list_measured_paths(project) == ["gen.py"]


def test_work_tree_includes_files_when_project_is_in_ignored_directory(project):
    project.commit({".gitignore": "work/"})
    project.write({"work/copy/m.py": FUNCTION_SOURCE, "work/copy/sub/n.py": FUNCTION_SOURCE})
    assert list_measured_paths(project, cwd="work/copy") == ["m.py", "sub/n.py"]


def test_project_root_is_resolved_from_subdirectory_sibling_or_package(project):
    project.write(
        {
            "one/pyproject.toml": "[tool.annocov]",
            "one/p/m.py": FUNCTION_SOURCE,
            "two/q/__init__.py": "from q._m import f as f",
            "two/q/_m.py": FUNCTION_SOURCE,
        }
    )
    assert list_measured_paths(project, cwd="one/p") == ["p/m.py"]
    assert list_measured_paths(project, "m.py", cwd="one/p") == ["p/m.py"]
    assert list_measured_paths(project, "../two/q", cwd="one") == ["q/_m.py"]
    assert project.run_json("report", cwd="two/q")["functions"][0]["import_name"] == "q.f"


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(b"\xef\xbb\xbf\ndef caf\xc3\xa9(x): ...", id="bom"),
        pytest.param(b"# coding: latin-1\r\ndef caf\xe9(x): ...\r\n", id="latin_1_and_crlf"),
        pytest.param(b"x = 1\rdef caf\xc3\xa9(x): ...\r", id="cr"),
    ],
)
def test_project_decodes_encodings_and_line_endings(build_project, source):
    assert [(function.name, function.line) for function in build_project({"m.py": source}).functions] == [("café", 2)]


@pytest.mark.skipif(os.name == "nt", reason="requires symlinks and named pipes")
def test_report_lists_unreadable_files_and_measures_others(project, make_temp_project):
    project.write(
        {
            "good é x.py": FUNCTION_SOURCE,
            "old.py": "print 'hi'",
            "bytes.py": b"x = '\xff'",
            "nul.py": b"\0",
            "wide.py": FUNCTION_SOURCE.encode("utf-16"),
            "deep.py": f"def f(x: {'+'.join('a' * 30_000)}): ...",
            "huge.py": b"#" * (MAX_FILE_BYTES + 1),
        }
    )
    os.mkfifo(project.root / "pipe.py")
    symlink_targets = {
        "gone.py": "nowhere",
        "loop.py": "loop.py",
        "again": ".",
        "twin.py": "good é x.py",
        "out.py": make_temp_project().write({"m.py": FUNCTION_SOURCE}).root / "m.py",
    }
    for name, target in symlink_targets.items():
        (project.root / name).symlink_to(target)
    # The interpreter reads the locale at startup, so this requires a subprocess.
    report = json.loads(project.run_subprocess("report --format json", 1, LANG="C", LC_ALL="C").stdout)
    messages_by_path = {error["path"]: error["message"] for error in report["errors"]}
    assert [function["path"] for function in report["functions"]] == ["good é x.py"]
    assert sorted(messages_by_path) == [
        f"{name}.py" for name in ("bytes", "deep", "gone", "huge", "loop", "nul", "old", "pipe", "wide")
    ]
    assert "crashed the parser" in messages_by_path["deep.py"]
    assert "16 MiB" in messages_by_path["huge.py"]
    assert [warning["path"] for warning in report["warnings"]] == ["out.py"]


def test_examples_never_imports_project_modules(project):
    source = "open('ran', 'w').close()\ndef f():\n    '>>> 1 + 1'\n"
    module_names = ("m", "libcst", "msgspec", "mypy", "json", "types", "sitecustomize")
    project.write({f"{name}.py": source for name in module_names})
    assert json.loads(project.run_subprocess("examples --format json").stdout)["summary"]["passed"] == 7
    assert not (project.root / "ran").exists()
