"""Run `annocov check` and `annocov baseline` in a repository."""

from tests.gate.commands import NO_MYPY, OTHER_UNTYPED_SOURCE, TYPED_SOURCE, UNTYPED_SOURCE, run_check, start_branch


def test_check_compares_with_merge_base_without_modifying_checkout(project):
    start_branch(project, {"m.py": UNTYPED_SOURCE}).run_git("checkout -q main")
    project.commit({"m.py": TYPED_SOURCE}).run_git("checkout -q work")
    project.write({"n.py": OTHER_UNTYPED_SOURCE})
    assert run_check(project) == [("new-untyped", "n.py")]
    assert run_check(project, f"--base main {NO_MYPY}") == [("new-untyped", "n.py")]
    assert run_check(project, f"--exit-zero {NO_MYPY}", 0) == [("new-untyped", "n.py")]
    assert project.run_git("status --porcelain") == "?? n.py"


def test_check_runs_in_subdirectory_of_linked_worktree(project):
    project.commit({"lib/pyproject.toml": "[tool.annocov]", "lib/m.py": TYPED_SOURCE, "other.py": TYPED_SOURCE})
    project.run_git("worktree add -q -b work .linked")
    project.write({".linked/lib/m.py": UNTYPED_SOURCE, ".linked/other.py": UNTYPED_SOURCE})
    assert run_check(project, cwd=".linked/lib") == [("annotation-removed", "m.py")]
    result = project.run(f"check {NO_MYPY} --format github", 1, cwd=".linked/lib")
    assert "::error file=lib/m.py,line=1" in result.stdout


def test_check_reads_base_from_ci_environment(project, set_github_event):
    first_commit = project.commit({"m.py": UNTYPED_SOURCE}).run_git("rev-parse HEAD")
    project.run_git("checkout -q -b release")
    start_branch(project, {"n.py": OTHER_UNTYPED_SOURCE}).commit({"o.py": "def other(z): ..."})
    assert run_check(project, NO_MYPY, CI_MERGE_REQUEST_DIFF_BASE_SHA=first_commit) == [
        ("new-untyped", "n.py"),
        ("new-untyped", "o.py"),
    ]
    assert run_check(project, NO_MYPY, GITHUB_BASE_REF="release") == [("new-untyped", "o.py")]
    set_github_event(before=project.run_git("rev-parse release"))
    assert run_check(project, NO_MYPY) == [("new-untyped", "o.py")]


def test_check_exits_2_when_base_or_baseline_is_unusable(project, make_temp_project):
    assert "--baseline" in project.write({"m.py": UNTYPED_SOURCE}).run_error("check")
    assert "annocov baseline" in project.run_error("check --baseline gaps.txt")
    project.write({"gaps.txt": "version: 1\n<<<<<<< ours"})
    assert "merge conflict" in project.run_error("check --baseline gaps.txt")
    start_branch(project, {}).commit({"n.py": OTHER_UNTYPED_SOURCE})
    assert "nowhere" in project.run_error("check --base nowhere")
    assert "cannot find the base" in project.run_error("check --base=--output=injected")
    clone = make_temp_project()
    clone.run_git(f"clone -q --depth 1 {project.root.as_uri()} .")
    assert "git fetch --unshallow" in clone.run_error("check --base main")


def test_check_reports_examples_lint_and_threshold(project):
    guide_source = '"""\n>>> from core import scale\n>>> scale(1.5)\n>>> len(5)\n"""\n'
    project.write(
        {
            "core.py": "def scale(x: float, y: set = ...) -> float: ...\n",
            "guide.py": guide_source,
            "m.py": UNTYPED_SOURCE,
            "pyproject.toml": '[tool.annocov]\nselect = ["bare-generic"]',
        }
    ).run("baseline")
    base_options = ("--base main", "--baseline annocov-baseline.txt")

    start_branch(project, {}).write({"guide.py": None, "moved.py": guide_source.replace("len(5)", "len( 5 )")})
    for option in base_options:
        assert project.run_json(f"check {option}")["summary"]["remaining"] == 3

    project.write({"core.py": "def scale(x: int, y: set = ...) -> list: ...\n"})
    for option in base_options:
        assert run_check(project, option) == [("bare-generic", "core.py"), ("arg-type", "moved.py")]
        assert run_check(project, f"{option} {NO_MYPY} --fail-under 51") == [
            ("bare-generic", "core.py"),
            ("fail-under", "pyproject.toml"),
        ]


def test_check_requires_complete_task_and_no_changes_outside_it(project):
    registry = "version: 1\ntasks: [{id: B-28, paths: m.py}, {id: C-60, paths: n.py}]"
    start_branch(project, {"m.py": UNTYPED_SOURCE, "n.py": OTHER_UNTYPED_SOURCE, "tasks.yaml": registry})
    assert run_check(project, f"{NO_MYPY} --task B-28") == [("task-incomplete", "m.py")]

    result = project.write({"m.py": TYPED_SOURCE}).run_json(
        f"check {NO_MYPY} --annotations-only --title '[Typing][b28] UTF-8'"
    )
    assert result["tasks"] == [{"task": "B-28", "new": 0, "fixed": 1, "remaining": 0, "finished": True}]

    project.write(
        {"notes.txt": "", "n.py": OTHER_UNTYPED_SOURCE + "# edited\n", "m.py": TYPED_SOURCE.replace("2", "3")}
    )
    assert run_check(project, f"{NO_MYPY} --task B-28 --annotations-only") == [
        ("runtime-change", "m.py"),
        ("outside-task", "n.py"),
    ]
    assert "has no task B-82" in project.run_error("check --title '[Typing][B-82]'")
    assert "the title names no task" in project.run(f"check {NO_MYPY} --title 'Fix a typo'").stderr


def test_baseline_is_reproducible_and_supports_partial_updates(project):
    baseline_command, check_options = f"baseline {NO_MYPY} --output gaps.txt", f"{NO_MYPY} --baseline gaps.txt"
    project.write({"a b.py": UNTYPED_SOURCE, "n.py": OTHER_UNTYPED_SOURCE}).run(baseline_command)
    original_text = project.read("gaps.txt")
    project.write({"a b.py": ("\n\n" + UNTYPED_SOURCE).replace("\n", "\r\n").encode()}).run(baseline_command)
    assert project.read("gaps.txt") == original_text

    project.write(
        {
            "gaps.txt": f"\ufeff{original_text}".replace("\n", "\r\n").encode(),
            "a b.py": TYPED_SOURCE,
            "n.py": OTHER_UNTYPED_SOURCE + "def later(q, r): ...",
        }
    )
    summary = project.run_json(f"check {check_options}", 1)["summary"]
    assert (summary["new"], summary["fixed"], summary["remaining"]) == (1, 1, 1)

    project.run(f"{baseline_command} --prune")
    added_lines = set(project.read("gaps.txt").splitlines()) - set(original_text.splitlines())
    assert added_lines == {'  types: {"x": "int", "return": "int"}'}

    project.write({"a b.py": UNTYPED_SOURCE}).run(f"{baseline_command} n.py")
    assert run_check(project, check_options) == [("annotation-removed", "a b.py")]
    assert "--scope all" in project.run_error(f"check {check_options} --scope public")
    assert "not a valid baseline entry" in project.run_error("baseline --output n.py")


def test_baseline_merges_without_conflict_when_two_branches_update_it(project):
    template = "def a(x{}): ...\n\n\ndef b(x{}): ...\n"
    project.write({"m.py": template.format("", "")}).run(f"baseline {NO_MYPY}")
    start_branch(project, {}).write({"m.py": template.format(": int", "")}).run(f"baseline {NO_MYPY}")
    project.commit().run_git("checkout -q main")
    project.write({"m.py": template.format("", ": int")}).run(f"baseline {NO_MYPY}")
    project.commit().run_git("merge -q work")
    summary = project.run_json(f"check {NO_MYPY} --baseline annocov-baseline.txt")["summary"]
    assert (summary["new"], summary["fixed"], summary["remaining"]) == (0, 0, 2)


def test_check_fails_only_for_new_example_with_missing_import(project):
    template = 'def {}() -> None:\n    """>>> import not_installed as {}"""\n'
    start_branch(project, {"m.py": template.format("old", "a")})
    assert "cannot be fully checked" in project.write({"n.py": TYPED_SOURCE}).run("check").stderr
    project.write({"a.py": template.format("new", "b")})
    assert run_check(project) == [("import-not-found", "a.py")]
