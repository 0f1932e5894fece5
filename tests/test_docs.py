"""Test the documentation: run its commands on a copy of the demo, and lint or parse its samples."""

import inspect
import re
import shlex
import subprocess
import sys

import pytest
import typer.main

import annocov
from annocov.campaign.registry.parser import parse_registry
from annocov.cli import app
from annocov.config import Settings, parse_settings
from annocov.gate.baseline import parse_baseline
from annocov.lint.engine import compute_fixes, run_lint_rules
from annocov.lint.rule_registry import LINT_RULES
from annocov.render.codes import DESCRIPTIONS
from tests.temp_project import REPOSITORY_ROOT

PAGE_FILES = [
    REPOSITORY_ROOT / "README.md",
    REPOSITORY_ROOT / "CONTRIBUTING.md",
    *sorted(REPOSITORY_ROOT.glob("docs/*.md")),
]
PAGE_TEXTS = {file.stem: file.read_text("utf-8") for file in PAGE_FILES}
RULES_FIXED_WITH_MYPY = ("narrow-parameter", "undeclared-attribute")


def extract_code_blocks(markdown, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", markdown)


def list_anchors(markdown):
    headings = re.findall(r"(?m)^#+ (.*)", markdown)
    return [re.sub(r"[`.]", "", heading.lower()).replace(" ", "-") for heading in headings]


def include_all(path, symbol):
    return True


@pytest.mark.parametrize(
    "page_name", [name for name, text in PAGE_TEXTS.items() if extract_code_blocks(text, "console")]
)
def test_console_blocks_match_actual_output(demo, page_name):
    """Every line that follows a command, except `...`, must be a line of its stdout or stderr."""
    transcripts = re.split(r"(?m)^\$ ", "".join(extract_code_blocks(PAGE_TEXTS[page_name], "console")))[1:]
    assert transcripts
    for transcript in transcripts:
        command_line, *expected_lines = transcript.splitlines()
        program, *arguments = shlex.split(command_line, comments=True)
        assert program == "annocov"
        result = demo.run(shlex.join(arguments), status=int("exits 1" in command_line))
        output_lines = [line.rstrip() for line in (result.stdout + result.stderr).splitlines()]
        assert [line for line in expected_lines if line not in (*output_lines, "...", "")] == [], command_line


def test_api_sample_runs(demo):
    [script] = extract_code_blocks(PAGE_TEXTS["commands"], "python")
    result = subprocess.run([sys.executable, "-c", script], cwd=demo.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "tinystats.distribution.Uniform.draw ('generator', 'return')" in result.stdout


@pytest.mark.parametrize("name", [name for name in annocov.__all__ if name != "AnnocovError"])
def test_api_reference_has_current_signature(name):
    signature = inspect.signature(getattr(annocov, name))
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    assert f"| `{name}{inspect.Signature(parameters)}` |" in PAGE_TEXTS["commands"]


def get_lint_section(rule):
    return PAGE_TEXTS["lint"].partition(f"## {rule}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize("rule", RULES_FIXED_WITH_MYPY)
def test_lint_sample_matches_fix_that_runs_mypy(project, rule):
    invalid_source, valid_source = extract_code_blocks(get_lint_section(rule), "python")
    project.write({"m.py": invalid_source}).run(f"lint --select {rule} --fix")
    assert project.read("m.py") == valid_source


@pytest.mark.parametrize(
    "rule", [rule for rule in LINT_RULES if rule not in ("missing-py-typed", *RULES_FIXED_WITH_MYPY)]
)
def test_lint_samples_match_rule(build_project, rule):
    section = get_lint_section(rule)
    invalid_source, valid_source = extract_code_blocks(section, "python")
    invalid_project = build_project({"shapes/__init__.py": invalid_source})
    assert [finding.code for finding in run_lint_rules(invalid_project, [rule], include_all)] == [rule]
    assert run_lint_rules(build_project({"shapes/__init__.py": valid_source}), [rule], include_all) == []
    changes, _ = compute_fixes(invalid_project, [rule], include_all)
    assert [change.after.decode() for change in changes.values()] == ([valid_source] if "The fix" in section else [])
    assert ("Opt-in" in section) == LINT_RULES[rule].is_opt_in


def test_registry_sample_has_no_issues():
    registry, issues = parse_registry(extract_code_blocks(PAGE_TEXTS["formats"], "yaml")[0], "tasks.yaml")
    assert registry.tasks
    assert issues == []


def test_baseline_sample_parses():
    baseline = parse_baseline(extract_code_blocks(PAGE_TEXTS["formats"], "text")[0], "baseline")
    assert baseline.functions[0].missing_slots == ("h", "return")


@pytest.mark.parametrize("page_name", ["README", "maintainer"])
def test_settings_sample_parses(page_name):
    sample = extract_code_blocks(PAGE_TEXTS[page_name], "toml")[0]
    assert parse_settings(sample.encode(), "pyproject.toml").scope == "public"


def test_command_reference_lists_all_commands_and_options():
    commands = dict(typer.main.get_command(app).commands)
    commands |= {f"tasks {name}": command for name, command in commands.pop("tasks").commands.items()}
    options = {
        option
        for command in commands.values()
        for parameter in command.params
        for option in parameter.opts
        if option.startswith("--")
    }
    assert "--baseline" in options
    assert [name for name in (*commands, *options) if f"`{name}" not in PAGE_TEXTS["commands"]] == []


def test_settings_reference_lists_all_settings():
    assert re.findall(r"(?m)^\| `([\w-]+)`", PAGE_TEXTS["settings"]) == list(Settings.__struct_encode_fields__)


def test_code_reference_matches_explain():
    rows = [
        f"| `{code}` | {', '.join(f'`{command}`' for command in commands)} | {summary} | {hint} |"
        for code, (summary, hint, commands) in DESCRIPTIONS.items()
    ]
    assert re.findall(r"(?m)^\| `.*", PAGE_TEXTS["codes"]) == rows


def test_link_targets_exist():
    links = [
        (page_file, link)
        for page_file in PAGE_FILES
        for link in re.findall(r"\]\(([^)]+)\)", re.sub(r"(?ms)^```.*?^```", "", PAGE_TEXTS[page_file.stem]))
    ]
    assert links
    for page_file, link in links:
        path, _, anchor = link.partition("#")
        target_file = page_file.parent / path if path else page_file
        assert target_file.exists(), (page_file.name, link)
        assert not anchor or anchor in list_anchors(PAGE_TEXTS[target_file.stem]), (page_file.name, link)
