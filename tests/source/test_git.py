"""A negative answer from git is a value, and every failure is an error with git's reason."""

import pytest

from annocov.gate.base.merge_base import find_optional_merge_base
from annocov.source.git import (
    GitError,
    GitObjectReader,
    get_project_prefix,
    is_ancestor_of_head,
    is_in_repository,
    is_shallow_clone,
    is_tracked,
    query_git,
    resolve_commit,
)
from annocov.source.gitignore import list_ignored_paths
from tests.gate.commands import NO_MYPY, TYPED_SOURCE, UNTYPED_SOURCE, run_check, start_branch
from tests.temp_project import TempProject

QUERIES = {
    "resolve_commit": lambda root: resolve_commit(root, "HEAD"),
    "is_ancestor_of_head": lambda root: is_ancestor_of_head(root, "main"),
    "is_in_repository": is_in_repository,
    "is_shallow_clone": is_shallow_clone,
    "get_project_prefix": get_project_prefix,
    "is_tracked": lambda root: is_tracked(root / "m.py", root),
    "list_ignored_paths": list_ignored_paths,
    "find_optional_merge_base": find_optional_merge_base,
}


def assert_every_query_raises(root, reason):
    for query in QUERIES.values():
        with pytest.raises(GitError, match=reason):
            query(root)


def list_positive_queries(root):
    return [name for name, query in QUERIES.items() if query(root)]


def replace_object(project, name, content=None):
    """Delete the loose object `name`, or overwrite it with `content`."""
    object_id = project.run_git(f"rev-parse {name}")
    path = f".git/objects/{object_id[:2]}/{object_id[2:]}"
    project.write({path: None})
    if content is not None:
        project.write({path: content})


def test_queries_raise_when_git_refuses_owner(project, monkeypatch):
    project.commit({"m.py": ""})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert_every_query_raises(project.root, "dubious ownership")
    assert "safe.directory" in project.run_error("report")


@pytest.mark.parametrize(
    ("files", "reason"), [({".git/config": "[core"}, "bad config line"), ({".git/HEAD": "junk"}, "not a gitdir")]
)
def test_queries_raise_when_repository_is_damaged(project, files, reason):
    assert_every_query_raises(project.commit({"m.py": ""}).write(files).root, reason)


def test_queries_raise_when_git_file_points_nowhere(project):
    assert_every_query_raises(project.write({".git": "gitdir: /absent\n"}).root, "not a git repository: /absent")


def test_queries_answer_no_outside_repository(project, monkeypatch):
    project.write({"m.py": ""})
    assert list_positive_queries(project.root) == []
    (project.root / ".git").mkdir()
    assert list_positive_queries(project.root) == []
    monkeypatch.setenv("PATH", "")
    assert list_positive_queries(project.root) == []


def test_queries_answer_no_below_ceiling_directory(project, monkeypatch):
    project.commit({"sub/m.py": ""})
    assert list_positive_queries(project.root / "sub") == [name for name in QUERIES if name != "is_shallow_clone"]
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root))
    assert list_positive_queries(project.root / "sub") == []


def test_queries_answer_no_for_unknown_names(project):
    start_branch(project, {"m.py": ""}).commit().run_git("checkout -q main")
    assert [resolve_commit(project.root, ref) for ref in ("absent", "1" * 40, "HEAD~5", "")] == [None] * 4
    assert [is_ancestor_of_head(project.root, ref) for ref in ("main", "work", "1" * 40)] == [True, False, False]
    assert query_git(project.root, "config", "absent.key") is None


@pytest.mark.parametrize("content", ["junk\n", "1" * 40 + "\n"], ids=["malformed", "missing_object"])
def test_resolve_commit_raises_for_broken_ref(project, content):
    start_branch(project, {"m.py": ""}).write({".git/refs/heads/main": content})
    with pytest.raises(GitError, match=r"broken ref|1{40}"):
        resolve_commit(project.root, "main")


def test_is_ancestor_of_head_raises_for_missing_commit(project):
    start_branch(project, {"m.py": ""}).commit(message="second").commit(message="third")
    replace_object(project, "HEAD~1")
    with pytest.raises(GitError, match="Could not read"):
        is_ancestor_of_head(project.root, "main")


@pytest.mark.parametrize("content", [None, b"junk"], ids=["missing", "corrupt"])
def test_check_fails_when_base_settings_are_unreadable(project, content):
    start_branch(project, {"pyproject.toml": "[tool.annocov]\nstrict = true\n", "m.py": TYPED_SOURCE})
    replace_object(project.commit({"pyproject.toml": None}), "main:pyproject.toml", content)
    assert "pyproject.toml: git cat-file failed: " in project.run_error(f"check {NO_MYPY}")
    with GitObjectReader(project.root) as reader:
        assert reader.read_blob("main:absent.py") is None
        assert reader.read_blob("main:m.py") == TYPED_SOURCE.encode()


def test_check_with_baseline_fails_when_default_branch_is_broken(project):
    start_branch(project, {"m.py": TYPED_SOURCE}).run(f"baseline {NO_MYPY} --output .git/gaps")
    project.write({".git/refs/heads/main": "junk\n"})
    assert "broken ref" in project.run_error(f"check {NO_MYPY} --baseline .git/gaps")


def test_report_reads_gitignore_when_git_is_not_installed(project):
    project.commit({"m.py": TYPED_SOURCE, "built.py": TYPED_SOURCE, ".gitignore": "built.py"})
    assert [function["path"] for function in project.run_json("report", PATH="")["functions"]] == ["m.py"]
    assert "cannot run git" in project.run_error(f"check {NO_MYPY}", PATH="")


def test_is_tracked_skips_repository_unrelated_to_project(project, make_temp_project):
    other = make_temp_project().commit({"python": ""})
    assert is_tracked(other.root / "python")
    assert not is_tracked(other.root / "python", project.root)
    nested = TempProject(project.root / "nested").write({"python": ""}).commit()
    assert is_tracked(nested.root / "python", project.root)


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_check_compares_with_empty_tree_before_first_commit(project, object_format):
    project.write({"lib/typed.py": TYPED_SOURCE, "lib/untyped.py": UNTYPED_SOURCE})
    project.run_git(f"init -q --object-format={object_format}")
    project.run_git("add lib/typed.py")
    assert run_check(project, NO_MYPY, status=0, PRE_COMMIT="1") == []
    project.run_git("add lib/untyped.py")
    assert run_check(project, f"{NO_MYPY} --base HEAD", PRE_COMMIT="1") == [("new-untyped", "lib/untyped.py")]
    assert "no commit yet" in project.run_error(f"check {NO_MYPY} --base main")
