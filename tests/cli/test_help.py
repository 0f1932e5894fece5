import functools
import io
import re
import shlex
from typing import override

import pytest
import typer.main
from typer.testing import CliRunner

from annocov.cli import app
from annocov.cli.color import highlight_findings
from annocov.cli.help import USAGE_EXAMPLES
from annocov.lint.rule_registry import LINT_RULES

ROOT_COMMAND = typer.main.get_command(app)
COMMAND_PATHS = ["", *ROOT_COMMAND.commands, *(f"tasks {name}" for name in ROOT_COMMAND.commands["tasks"].commands)]


@functools.cache
def render_help(command_path):
    result = CliRunner().invoke(app, [*command_path.split(), "--help"], prog_name="annocov")
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("command_path", COMMAND_PATHS)
def test_help_has_examples_and_no_python_types(command_path):
    text = render_help(command_path)
    assert f"Examples:\n  annocov {command_path}" in text
    assert not re.search(r"<(list|int|float|str|path)|x>=|\.\.\.$", text.partition("\n")[2], re.MULTILINE)


@pytest.mark.parametrize("example", sorted({example for examples in USAGE_EXAMPLES.values() for example in examples}))
def test_usage_example_has_only_existing_options(example):
    command, arguments = ROOT_COMMAND, shlex.split(example)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert {
        argument for argument in arguments if argument.startswith("--") and argument != "--" and " " not in argument
    } <= {name for parameter in command.params for name in parameter.opts}


def test_help_lists_every_command_and_rule():
    for command_path in COMMAND_PATHS[1:]:
        group, _, name = command_path.rpartition(" ")
        assert f"\n  {name} " in render_help(group)
    assert LINT_RULES
    assert [rule for rule in LINT_RULES if rule not in render_help("lint")] == []


def test_explain_describes_codes_of_annocov_and_mypy(project):
    assert "Reported by: verify, check" in project.run("explain Wrong_Annotation").stdout
    [description] = project.run_json("explain [arg-type]")["codes"]
    assert description["summary"].startswith("An error code of mypy. Check argument types")
    assert {description["code"] for description in project.run_json("explain")["codes"]} > set(LINT_RULES)
    assert "did you mean 'breaks-import'?" in project.run_error("explain break-imports")


def test_completion_lists_option_values(project):
    variables = {
        "_ANNOCOV_COMPLETE": "complete_bash",
        "COMP_WORDS": "annocov report --scope p",
        "COMP_CWORD": "3",
    }
    assert project.run("", **variables).stdout.split() == ["public"]


class TerminalStream(io.StringIO):
    @override
    def isatty(self):
        return True


def test_highlight_findings_adds_color_only_on_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    text = "a.py:1:5: arg-type Wrong\n  1 | f(x)\n    |   ^\na.py:2: warning: odd\na.py:3: size: x"
    highlighted = highlight_findings(text, TerminalStream())
    assert ["\x1b" in line for line in highlighted.split("\n")] == [True, True, True, True, False]
    assert re.sub(r"\x1b\[\d+m", "", highlighted) == text == highlight_findings(text, io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert highlight_findings(text, TerminalStream()) == text


def test_report_ends_with_next_step_when_run_without_options(project):
    def get_next_step():
        return project.run("report").stdout.splitlines()[-1]

    project.commit({"lib.py": "".join(f"def f{index}(a): ...\n" for index in range(30))})
    assert "`annocov draft`" in get_next_step()
    project.write({"lib.py": project.read("lib.py").replace("(a)", "(a: int)")})
    assert "`annocov check` in CI" in get_next_step()
    project.write({".github/workflows/types.yml": "run: annocov check"})
    assert "`annocov tasks plan`" in get_next_step()
    project.run("tasks plan")
    assert "`annocov next-task`" in get_next_step()
    project.write({"lib.py": project.read("lib.py").replace("):", ") -> None:")})
    assert "`annocov status`" in get_next_step()
    project.write({"lib.py": project.read("lib.py") + "cache = {}\n"})
    assert "`annocov draft`" in get_next_step()
    assert "Next" not in project.run("report --by file").stdout
