import csv
import os
import subprocess

import pytest

FILES = {
    "lib/__init__.py": "from lib._a import done, half\n__all__ = ['done', 'half']\n",
    "lib/_a.py": "from typing import Any\ndef done(x: Any) -> int: ...\ndef half(x: int, y): ...\n",
    "lib/sub/b.py": "def bare(z): ...\n",
}
REGISTRY = "version: 1\ntasks:\n  - {id: B-28, paths: lib/_a.py}\n  - {id: C-60, paths: lib/gone.py}\n"


def test_report_json_has_summary_functions_and_rows(project):
    report = project.write(FILES | {"tasks.yaml": REGISTRY}).run_json("report")
    assert (
        report["summary"].items()
        >= {
            "functions": 3,
            "complete": 1,
            "partial": 1,
            "untyped": 1,
            "slots": 7,
            "filled": 3,
            "any": 1,
        }.items()
    )
    assert report["functions"][1] == {
        "path": "lib/_a.py",
        "line": 3,
        "name": "half",
        "status": "partial",
        "missing": ["y", "return"],
        "any": [],
        "public": True,
        "exported": True,
        "import_name": "lib.half",
        "task": "B-28",
    }
    assert [(row["name"], row["status"]) for row in report["rows"]] == [
        ("B-28", "open"),
        ("C-60", "missing"),
        ("(no task)", None),
    ]


@pytest.mark.parametrize(
    ("options", "expected_rows"),
    [
        ("--by package", ["lib", "lib/sub"]),
        ("--by file --skip-covered --sort coverage", ["lib/sub/b.py", "lib/_a.py"]),
        ("--by file --task b028", ["lib/_a.py"]),
        ("--task C-60", ["C-60"]),
        ("--by task lib/sub", ["(no task)"]),
        ("--by function --scope exported --strict --skip-covered", ["lib/_a.py"] * 2),
    ],
)
def test_report_groups_and_filters_rows(project, options, expected_rows):
    output = project.write(FILES | {"tasks.yaml": REGISTRY}).run(f"report {options} --format csv").stdout
    assert [row[0] for row in csv.reader(output.splitlines())][1:] == expected_rows


def test_report_show_missing_lists_location_import_name_and_slots(project):
    assert "lib/_a.py:3: lib.half: y, return\n" in project.write(FILES).run("report --show-missing").stdout


def test_report_fits_terminal_and_aggregates_omitted_rows(project):
    project.write({f"big/a_package_with_a_rather_long_name_{index}/m.py": "def f(x): ..." for index in range(60)})
    lines = project.run("report", COLUMNS="80").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert [line.split()[:3] for line in lines if "more" in line] == [["47", "more", "0/47"]]


def test_report_enforces_fail_under(project):
    project.write(FILES).run("report --fail-under 33.3")
    assert "below 33.4%" in project.run("report --fail-under 33.4", 1).stderr
    project.run("report --fail-under 1 --strict", 1)
    assert "nothing to measure" in project.run_error("report lib/__init__.py --fail-under 1")
    assert "0 to 100" in project.run_error("report --fail-under nan")


def test_report_errors_name_their_cause(project):
    assert "no Python files" in project.write({"notes.txt": ""}).run_error("report")
    assert "typo: no such file" in project.write(FILES).run_error("report typo")
    assert "annocov tasks plan" in project.run_error("report --by task")
    project.write({"pyproject.toml": "[tool.annocov]\npaths = ['lib', 'typo']"})
    assert "'typo' matches no file" in project.run_error("report")


@pytest.mark.skipif(os.name == "nt", reason="requires special characters in file names")
def test_report_escapes_file_names(project):
    project.write({"=a|<b>\x1b.py": "def f(x): ..."})
    output = project.run("report --show-missing --by file").stdout
    assert "=a|<b>" in output
    assert "\x1b" not in output
    assert "| =a\\|&lt;b&gt;" in project.run("report --by file --format markdown").stdout
    assert "\n'=a|" in project.run("report --by file --format csv").stdout


def test_report_exits_silently_when_stdout_is_closed(project):
    project.write(FILES)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*project.command, "report"], cwd=project.root, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"pyproject.toml": "[tool.annocov]\nstrict = true\n"}, ""),
        ({"lib/py.typed": ""}, ""),
        ({"lib/fast.pyx": ""}, ""),
        ({"lib/a.py": "def f(x): ...\n"}, ""),
        ({}, "--scope exported"),
        ({}, "--by file"),
        ({}, "lib/a.py"),
    ],
)
def test_report_cache_is_invalidated_by_every_input(project, files, options):
    project.write(
        {
            "lib/__init__.py": "def g() -> int: ...\n",
            "lib/a.py": "from typing import Any\ndef f(x: Any) -> int: ...\n",
        }
    )
    before = project.run("report").stdout
    after = project.write(files).run(f"report {options}").stdout
    assert before != after == project.run(f"report {options} --no-cache").stdout


def test_next_task_suggests_registry_in_parent_directory(project):
    project.write({"lib/a.py": "def f(a): ..."}).run("tasks plan")
    assert f"Run annocov in {project.root}," in project.run_error("next-task", cwd="lib")
