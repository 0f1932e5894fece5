import json

import pytest

pytestmark = pytest.mark.xdist_group("output_files")

CHECK_COMMAND = "check --no-verify --no-examples"


@pytest.fixture(scope="module")
def changed_project(make_temp_project):
    project = make_temp_project().commit({"m.py": "def f(x: int) -> None: ...\n", "README.md": "Mine\n"})
    project.run("baseline --no-verify --no-examples --output known.txt")
    (project.root / "link.md").symlink_to("README.md")
    return project.write({"m.py": "def f(x) -> None: ...\n", "tasks.yaml": "version: 1\ntasks: []\n"})


def test_also_writes_multiple_formats_in_one_run(changed_project):
    changed_project.write({"summary.md": "stale"})
    result = changed_project.run(
        f"{CHECK_COMMAND} --format github --also markdown=summary.md --also SARIF=out/a=b.sarif", 1
    )
    assert result.stdout.startswith("::error file=m.py")
    assert changed_project.read("summary.md") == changed_project.run(f"{CHECK_COMMAND} --format markdown", 1).stdout
    [sarif_result] = json.loads(changed_project.read("out/a=b.sarif"))["runs"][0]["results"]
    assert sarif_result["ruleId"] == "annotation-removed"


@pytest.mark.parametrize("command", ["lint", "verify", "examples"])
def test_also_is_supported_by_other_commands(changed_project, command):
    result = changed_project.run(f"{command} --format json --also json={command}.json")
    assert changed_project.read(f"{command}.json") == result.stdout
    assert json.loads(result.stdout)["findings"] == []


@pytest.mark.parametrize(
    ("option_value", "expected_message"),
    [
        ("markdown", "is not FORMAT=FILE"),
        ("markdown=", "is not FORMAT=FILE"),
        ("html=x", "is not one of text, json"),
        ("json=-", "use --format"),
        ("json=.", "is a directory"),
        ("json=README.md/x", "not a directory"),
        ("json=m.py", "may contain source"),
        ("json=pyproject.toml", "settings"),
        ("json=.git/config", "inside .git"),
        ("json=README.md", "git tracks it"),
        ("json=link.md", "git tracks it"),
        ("json=tasks.yaml", "is an input of annocov"),
        ("json=known.txt --baseline known.txt", "is an input of annocov"),
        ("json=x --also text=./x", "specified twice"),
    ],
)
def test_also_rejects_invalid_value_before_resolving_base(changed_project, option_value, expected_message):
    assert expected_message in changed_project.run_error(f"{CHECK_COMMAND} --base absent --also {option_value}")
