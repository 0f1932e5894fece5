"""The gate finds errors that inline options and unreachable code hide. Each case is a module of one project."""

import json

import pytest

from annocov.gate import hidden_errors

pytestmark = pytest.mark.xdist_group("gate-hidden-errors")

UNTYPED, RIGHT, WRONG = (f"def name(){annotation}: return 'a'\n" for annotation in ("", " -> str", " -> int"))
DISABLE = "# mypy: disable-error-code=return-value\n"
ON_WINDOWS = "import sys\nif sys.platform == 'win32':\n    "
BEFORE_PYTHON_3_8 = "import sys\nif (\n    sys.version_info < (3, 8)\n):\n    "


def edit_return(prefix, new_def=WRONG, suffix=""):
    return prefix + UNTYPED + suffix, prefix + new_def + suffix


# By module name: the old text and the new text.
FAILING_CASES = {
    "new_disabled_code": (RIGHT, DISABLE + WRONG),
    "new_disabled_code_and_body": (RIGHT, DISABLE + RIGHT.replace("'a'", "1")),
    "code_added_to_list": (
        "# mypy: disable-error-code=misc\n",
        '# mypy: disable_error_code="misc, return-value"\n' + WRONG,
    ),
    "new_flag": ("", "# mypy: implicit-optional\ndef name(size: int = None) -> None: ...\n"),
    "platform_branch": edit_return(ON_WINDOWS),
    "platform_else": edit_return("import sys\nif sys.platform != 'win32': pass\nelif input(): pass\nelse:\n    "),
    "platform_assert": (UNTYPED, "import sys\nassert sys.platform == 'win32', 'Windows only'\n" + WRONG),
    "platform_raise": edit_return("import sys\nif not sys.platform.startswith('win'):\n    raise ImportError\n"),
    "platform_in_body": ("", "import sys\ndef name() -> int:\n    assert sys.platform == 'win32'\n    return 'a'\n"),
    "platform_call": ("", ON_WINDOWS + "def name(size: int) -> None: ...\n    name('a')\n"),
    "platform_variant": edit_return(ON_WINDOWS, suffix="else:\n    def name() -> int: return 1\n"),
    "older_version": edit_return("import sys\nif sys.version_info < (3, 12):\n    "),
    "unsupported_version": edit_return(BEFORE_PYTHON_3_8),
    "constant": edit_return("if False:\n    "),
}
PASSING_CASES = {
    "old_disabled_code": edit_return(DISABLE),
    "old_code_in_edited_list": (DISABLE + WRONG, '# mypy: disable-error-code="misc,return-value"\n' + WRONG),
    "option_for_old_error": (WRONG, DISABLE + WRONG),
    "right_on_platform": ("", ON_WINDOWS + "import winreg\n    def name(key: winreg.HKEYType) -> None: key.Close()\n"),
    "right_on_unsupported_version": edit_return(BEFORE_PYTHON_3_8, RIGHT),
    "old_error_on_platform": (ON_WINDOWS + WRONG, ON_WINDOWS + WRONG + "    def size() -> int: return 1\n"),
    "empty_generator": ("", "import typing\ndef name() -> typing.Iterator[int]:\n    if False:\n        yield\n"),
    "after_raise": edit_return("raise ImportError\n"),
}
CASES = FAILING_CASES | PASSING_CASES


@pytest.fixture(scope="module")
def changed_project(make_temp_project):
    project = make_temp_project()
    project.write({f"{name}.py": old for name, (old, _) in CASES.items()}).run("baseline")
    return project.commit().write({f"{name}.py": new for name, (_, new) in CASES.items()})


@pytest.fixture(scope="module")
def findings(changed_project):
    return changed_project.run_json("check --base main", 1)["findings"]


@pytest.mark.parametrize("name", list(CASES))
def test_check_reports_hidden_error(findings, name):
    assert [(finding["code"], finding["symbol"]) for finding in findings if finding["path"] == f"{name}.py"] == (
        [("wrong-annotation", "name")] if name in FAILING_CASES else []
    )


def test_check_reports_same_errors_with_baseline_and_warns_of_dead_code(changed_project, findings):
    result = changed_project.run("check --baseline annocov-baseline.txt --format json", 1)
    assert json.loads(result.stdout)["findings"] == findings
    assert "after_raise.py:2: warning: the annotations of name changed, but are not verified" in result.stderr


def test_check_skips_extra_run_when_edited_annotations_are_reachable(project, monkeypatch):
    monkeypatch.setattr(hidden_errors, "MypyBuild", None)
    prefix = ON_WINDOWS + "def size() -> int: return 1\nelse:\n    "
    project.commit({"m.py": prefix + UNTYPED}).write({"m.py": prefix + RIGHT})
    assert project.run_json("check --base main")["findings"] == []
