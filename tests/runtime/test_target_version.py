"""Test how the minimum Python version is read from a project's metadata."""

import pytest

from annocov.errors import AnnocovError
from annocov.runtime.target_version import TargetVersion, TargetVersionFinder, read_min_minor_version


@pytest.mark.parametrize(
    ("file_name", "content", "expected"),
    [
        ("pyproject.toml", "[project]\nrequires-python = '>=3.9.2,<4'", 9),
        ("pyproject.toml", "[project]\nrequires-python = '>=3.8, !=3.8.*'", 9),
        ("pyproject.toml", "[project]\nrequires-python = '<4'", None),
        ("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.12 || ~3.10'", 10),
        ("pyproject.toml", "[tool.poetry.dependencies]\npython = '*'", None),
        ("setup.cfg", "[options]\npython_requires = >= 3.8", 8),
        ("setup.cfg", "[flake8]", None),
        ("setup.py", "setup(python_requires='>=3.7, <4')", 7),
        ("setup.py", "setup(python_requires=OLDEST)", None),
    ],
)
def test_read_min_minor_version_parses_requirement(project, file_name, content, expected):
    assert read_min_minor_version(project.write({file_name: content}).root) == expected


def test_read_min_minor_version_raises_when_requirement_is_invalid(project):
    with pytest.raises(AnnocovError, match=r"pyproject\.toml.*three"):
        read_min_minor_version(project.write({"pyproject.toml": "[project]\nrequires-python = 'three'"}).root)


def format_pyproject(requirement):
    return f"[project]\nrequires-python = '{requirement}'\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app/pyproject.toml": format_pyproject(">=3.9"), "app/.python-version": "3.13"}, TargetVersion(9)),
        ({"app/pyproject.toml": format_pyproject(">=3.9"), "app/tool/pyproject.toml": format_pyproject(">=3.12")}, TargetVersion(12)),
        ({"app/pyproject.toml": format_pyproject(">=3.9"), "app/tool/pyproject.toml": "{{ template }}"}, TargetVersion(9)),
        ({"pyproject.toml": format_pyproject(">=3.11"), "app/pyproject.toml": "", "app/.python-version": "3.13"}, TargetVersion(11)),
        ({"pyproject.toml": format_pyproject(">=3.11"), "app/.git/HEAD": ""}, TargetVersion(14, "the environment")),
        ({"app/.python-version": "# was 3.8\n3.13.1\npypy3.11-7.3.19\n"}, TargetVersion(11, ".python-version")),
        ({"app/.python-version": "system\n"}, TargetVersion(14, "the environment")),
    ],
    ids=["declared", "subproject", "template", "above_root", "outside_repository", "pinned", "unversioned_pin"],
)  # fmt: skip
def test_find_version_prefers_nearest_declaration(project, files, expected):
    finder = TargetVersionFinder(project.write(files).root / "app", lambda: (3, 14))
    assert finder.find_version("tool/src/main.py") == expected


@pytest.mark.parametrize(("environment_minor", "expected"), [(9, 9), (15, 10)])
def test_find_version_caps_environment_for_new_code(project, environment_minor, expected):
    finder = TargetVersionFinder(project.root, lambda: (3, environment_minor), is_for_new_code=True)
    assert finder.find_version("main.py").minor == expected


def test_verify_judges_each_subproject_by_its_version_and_names_assumption(project):
    source = "class Link:\n    def follow(self) -> Link:\n        return self\n"
    project.write({".python-version": "3.13\n", "old.py": source})
    project.write({"plugin/pyproject.toml": format_pyproject(">=3.14"), "plugin/new.py": source})
    output = project.run("verify . plugin", 1).stdout
    assert "old.py:2" in output
    assert "new.py" not in output
    assert "Checked for Python 3.13 (assumed from .python-version)." in output
    assert "no requires-python, so imports were checked for Python 3.13 (assumed from .python-version)." in output
    assert "no requires-python" not in project.run("verify plugin").stdout


def test_check_recomputes_base_findings_when_pinned_version_changes(project):
    project.commit({".python-version": "3.14\n", "m.py": "class Link:\n    next: Link\n"})
    project.write({"m.py": "class Link:\n    next: Link\nLIMIT = 1\n"})
    assert project.run_json("check --base main --no-examples")["findings"] == []
    project.write({".python-version": "3.12\n"})
    assert project.run_json("check --base main --no-examples")["findings"] == []


def test_draft_names_assumed_version_only_when_none_is_declared(project):
    project.write({"m.py": "def toggle(is_on=False):\n    print(is_on)\n"})
    result = project.run("draft --diff --exit-zero")
    assert "annotations target Python 3.10 (assumed from annocov's default)." in result.stdout + result.stderr
    project.write({"pyproject.toml": format_pyproject(">=3.12")})
    assert project.run_json("draft --diff --exit-zero")["summary"]["assumed_python"] is None


@pytest.mark.parametrize(("requirement", "warning_count"), [(">=2.7", 1), (">=3.6", 1), (">=3.7", 0)])
def test_draft_warns_when_project_allows_unsupported_python(project, requirement, warning_count):
    project.write({"pyproject.toml": format_pyproject(requirement), "m.py": "def greet():\n    print()\n"})
    assert project.run("draft").stderr.count("the draft needs Python 3.7") == warning_count
