"""Compatibility with version 0.1.0: its files load without loss, and the commands in its manual run.

Version 0.1.0 wrote the files in `released/` for the demo library. `tasks.json` is its listing of that registry.
Version 0.2.0 wrote `annocov-baseline-v2.txt`, and added a claim to the registry to give `tasks-with-logins.yaml`.
`trace-v1.json` is a trace of the demo in format version 1.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from annocov import open_project
from annocov.gate.baseline import parse_baseline
from annocov.trace.reader import load_trace

RELEASED_DIRECTORY = Path(__file__).with_name("released")
# By page of the 0.1.0 manual: the exit status of each command, in the order of execution.
MANUAL_COMMANDS = {
    "README": {"report": 0, "tasks plan": 0, "next-task": 0, "examples": 1, "check": 0, "html": 0},
    "contributor": {
        "next-task --size small --count 3": 0,
        "tasks claim B-28 --user your-name": 0,
        "tasks show B-28": 0,
        "lint --task B-28 --diff": 1,
        "report --task B-28 --show-missing --fail-under 100": 1,
        "examples --task B-28": 0,
        "check --task B-28 --annotations-only": 1,
        "tasks release B-28": 0,
    },
    "gate": {"baseline": 0, "check --baseline annocov-baseline.txt": 0, "baseline --prune": 0},
    "maintainer": {
        "report --by file --skip-covered --sort gaps": 0,
        "report --scope public --show-missing": 0,
        "history": 0,
        "check --base main": 0,
        "examples --diff": 1,
        "examples --fix": 0,
        "tasks plan --dry-run": 0,
        "tasks plan --goal pycon-marker": 0,
        "tasks list --status open": 0,
        "tasks board": 0,
        "html --examples": 0,
        "badge --output typed.svg": 0,
        "history --format svg --output trend.svg": 0,
    },
}
API_SCRIPT = """
import annocov

with annocov.open_project(scope="public", strict=True) as project:
    report = annocov.measure(project, by="file")
    print(report.total.complete, "of", report.total.functions)
    for function in report.functions:
        print(function.path, function.line, function.import_name, function.missing)

    for finding in annocov.run_lint(project).findings:
        print(finding.path, finding.line, finding.code, finding.message)
    print(annocov.check_examples(project).summary)
    print(annocov.check_gate(project, base="main", examples=False).summary)
"""


@pytest.fixture
def upgraded_project(demo):
    """The demo library with the registry and baseline of version 0.1.0. `claim-days: 0` disables claim expiry."""
    shutil.copytree(RELEASED_DIRECTORY, demo.root, dirs_exist_ok=True)
    return demo.commit({"tasks.yaml": demo.read("tasks.yaml").replace("version: 1\n", "version: 1\nclaim-days: 0\n")})


def test_released_registry_loads_without_loss(upgraded_project):
    expected_tasks = json.loads(upgraded_project.read("tasks.json"))
    tasks = upgraded_project.run_json("tasks list")["tasks"]
    assert [{key: task[key] for key in expected_tasks[0]} for task in tasks] == expected_tasks


def test_released_registry_keeps_logins(upgraded_project):
    upgraded_project.write({"tasks.yaml": upgraded_project.read("tasks-with-logins.yaml")})
    upgraded_project.run("tasks claim C-61 --user @second-user")
    assert "logins: [octo-cat, second-user]" in upgraded_project.read("tasks.yaml")


@pytest.mark.parametrize(("name", "version"), [("annocov-baseline.txt", 1), ("annocov-baseline-v2.txt", 2)])
def test_released_baseline_passes_and_keeps_version_when_pruned(upgraded_project, name, version):
    upgraded_project.run(f"baseline --prune --output {name} --no-verify --no-examples")
    assert parse_baseline(upgraded_project.read(name), name).version == version
    result = upgraded_project.run_json(f"check --baseline {name} --no-examples")
    assert result["findings"] == []
    assert "module variables" in result["warnings"][0]["message"]


def test_released_baseline_loads_and_detects_regression(upgraded_project):
    baseline = parse_baseline(upgraded_project.read("annocov-baseline.txt"), "baseline")
    gap_count = sum(bool(function.missing_slots) for function in baseline.functions)
    assert (len(baseline.functions), gap_count) == (19, 10)
    assert [record.code for record in baseline.finding_records] == ["arg-type"]

    summary = upgraded_project.run_json("check --baseline annocov-baseline.txt")["summary"]
    assert (summary["new"], summary["fixed"], summary["remaining"]) == (0, 0, 11)

    path = "demo/tinystats/distribution/uniform.py"
    upgraded_project.write({path: upgraded_project.read(path).replace("value: float", "value")})
    [finding] = upgraded_project.run_json("check --baseline annocov-baseline.txt --no-examples", 1)["findings"]
    assert (finding["code"], finding["symbol"]) == ("annotation-removed", "Uniform.density")


def test_baseline_accepts_findings_whose_message_was_reworded(project):
    source = '"""\n>>> id(1)  # doctest: +SKIP\n>>> len(1)  # type: ignore\n"""\n'
    source += 'from typing import TypeVar\nfrom ._m import f\nShape = TypeVar("Shape")\n'
    files = {"lib/__init__.py": source, "lib/_m.py": "def f() -> None: ...\n"}
    project.write(files | {"pyproject.toml": '[tool.annocov]\nselect = ["all"]\n'})
    project.run("baseline --output known.txt --no-verify --no-examples")
    text, finding_count = re.subn(r'(?m)" "[^"]+"$', '" "earlier wording"', project.read("known.txt"))
    assert finding_count == 4
    project.write({"known.txt": text}).run("check --baseline known.txt --no-verify --no-examples")


@pytest.mark.parametrize("page_name", list(MANUAL_COMMANDS))
def test_released_commands_keep_exit_status(upgraded_project, page_name):
    for command, expected_status in MANUAL_COMMANDS[page_name].items():
        upgraded_project.run(command, expected_status)


def test_released_api_script_runs(upgraded_project):
    command = [sys.executable, "-c", API_SCRIPT]
    result = subprocess.run(command, cwd=upgraded_project.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "tinystats.distribution.Uniform.draw ('generator', 'return')" in result.stdout


def test_released_trace_still_describes_unchanged_code(demo):
    """The digests in a trace depend on how code is normalized, so a change to that needs a migration."""
    demo.write({".annocov-trace": (RELEASED_DIRECTORY / "trace-v1.json").read_bytes()})
    with open_project(start=demo.root) as session:
        trace = load_trace(session.project)
    assert trace.outdated_count == 0
    observations = trace.get_attribute_observations("demo/tinystats/distribution/bernoulli.py", "Bernoulli", "chance")
    assert trace.format_observations(observations).startswith("float")
