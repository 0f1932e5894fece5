"""Test `status` and `verify --all`."""

import pytest

COMPLETE_SOURCE = "def double(count: int) -> int:\n    return 2 * count\n"
READY_FILES = {"pkg/__init__.py": COMPLETE_SOURCE, "pkg/py.typed": ""}
UNFINISHED_SOURCE = '''
    from collections.abc import Sequence

    cache = {}

    def untyped(x): ...

    def first(items: Sequence) -> int:
        scratch: list = []
        return len(scratch)

    def _helper(items: list) -> None: ...

    def pad(width: int = "wide") -> None:
        """
        >>> len(1, 2)
        """

    def total() -> None:
        count = 0
        count = "many"
'''


def get_counts(result):
    return {row["name"]: row["count"] for row in result["rows"] if row["count"]}


def test_status_counts_each_kind_of_work_as_its_command_does(project):
    project.write({"pkg/__init__.py": UNFINISHED_SOURCE})
    result = project.run_json("status", 1)
    assert not result["ready"]
    assert get_counts(result) == {
        "functions": 1,
        "variables": 1,
        "unknown_types": 1,
        "wrong_annotations": 1,
        "mypy_errors": 2,
        "examples": 2,
        "py_typed": 1,
    }
    assert result["next"] == "correct the annotations that `annocov verify` lists."
    findings = project.run_json("verify --all", 1)["findings"]
    assert [(finding["code"], finding["symbol"]) for finding in findings] == [
        ("var-annotated", None),
        ("wrong-annotation", "pad"),
        ("assignment", "total"),
    ]


def test_status_is_ready_when_nothing_is_left(project):
    files = {"pkg/__init__.py": "from pkg.core import double\n", "pkg/core.py": COMPLETE_SOURCE}
    result = project.write(READY_FILES | files).run("status")
    assert "Ready to ship py.typed." in result.stdout
    assert "Files not checked" not in result.stdout
    assert "users cannot import double from here" in result.stderr


@pytest.mark.parametrize(
    ("files", "expected_counts", "expected_step"),
    [
        ({"pkg/py.typed": None}, {"py_typed": 1}, "add an empty pkg/py.typed"),
        ({"pkg/py.typed": None, "pkg/__init__.py": "LIMIT = 1\n"}, {"py_typed": 1}, "add an empty pkg/py.typed"),
        ({"pkg/broken.py": "def f(:\n"}, {"unchecked_files": 1}, "could not be checked"),
        ({"pkg/off.py": "# mypy: ignore-errors\nLIMIT: int = ''\n"}, {"unchecked_files": 1}, "could not be checked"),
        (
            {"pkg/orm.py": "import absent  # type: ignore\ndef f(row: absent.Row) -> None: ...\n"},
            {"unknown_types": 1},
            "annocov lint --select unknown-types",
        ),
    ],
    ids=["no marker", "only constants", "syntax error", "mypy turned off", "package not installed"],
)
def test_status_names_the_only_remaining_step(project, files, expected_counts, expected_step):
    result = project.write(READY_FILES).write(files).run_json("status", 1)
    assert get_counts(result) == expected_counts
    assert expected_step in result["next"]


def test_status_requires_a_package_unless_the_marker_rule_is_ignored(project):
    result = project.write({"single.py": COMPLETE_SOURCE}).run_json("status", 1)
    assert result["next"].startswith("move single.py to single/__init__.py")
    project.write({"pyproject.toml": "[tool.annocov]\nignore = ['missing-py-typed']\n"})
    assert project.run_json("status")["ready"]


def test_status_is_narrowed_by_path_and_repeats_its_options(project):
    project.write({**READY_FILES, "pkg/old code.py": "def untyped(x): ...\n"})
    assert project.run_json("status pkg/__init__.py")["ready"]
    rows = project.run_json("status 'old code.py' --strict --scope all", 1, cwd="pkg")["rows"]
    assert rows[0]["command"] == "annocov report --show-missing --scope all --strict 'old code.py'"


def test_verify_all_is_the_default_of_the_setting_and_follows_mypy_settings(project):
    source = "def loose(x): ...\ndef total() -> None:\n    count = 0\n    count = ''\n"
    settings = (
        "[tool.annocov]\nverify = 'all'\n"
        "[tool.mypy]\ndisallow_untyped_defs = true\ndisable_error_code = ['assignment']\n"
    )
    project.write({"m.py": source, "pyproject.toml": settings})
    assert [finding["code"] for finding in project.run_json("verify", 1)["findings"]] == ["no-untyped-def"]
    assert project.run_json("verify --no-all")["findings"] == []


def test_status_recommends_verify_fix_when_finding_has_correction(project):
    project.write({"pkg/__init__.py": "class Node:\n    def link(self, other: 'Node' | None) -> None: ...\n"})
    project.write({"pyproject.toml": "[project]\nname = 'pkg'\nrequires-python = '>=3.10'\n"})
    assert project.run_json("status", 1)["next"].startswith("run `annocov verify --fix`, and correct")
