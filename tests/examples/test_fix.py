"""`annocov examples --fix` and `--diff`."""

import ast
import json
import random
import re
from collections import defaultdict
from types import SimpleNamespace

import pytest

from tests.examples.docstring_cases import DocstringCases, build_module

CASES = DocstringCases("fix.test")
STATEMENTS = [
    "len(1)",
    "x = 'é#'",
    "n: str = 1",
    "x = [1,\n     len(2)]",
    "if x:\n    abs('')",
    "x = '''a\n'''; len(3)",
    "y = 'a\\\\n'",
]
COMMENTS = [
    "",
    "",
    "  # note",
    " # type: ignore",
    "  # type: ignore[misc]",
    "  # type: ignore[arg-type]  # noqa",
]


def generate_module(rng):
    """Return a function whose docstring has random statements, markup and line endings."""
    has_prompts = rng.random() < 0.7
    opening_lines = rng.choice([[".. code-block:: python", ""], ["```python"]] + [[]] * has_prompts)
    lines = ["", "Text \\t.", "", *opening_lines]
    for statement in ["x = 0", *rng.choices(STATEMENTS, k=4)]:
        for index, line in enumerate((statement + rng.choice(COMMENTS)).split("\n")):
            lines.append("    " + ("... " if index else ">>> ") * has_prompts + line)
    source = 'def f():\n    """{}"""\n    return 1\n'.format("\n    ".join([*lines, ""]))
    return source.replace("\n", rng.choice(["\n", "\r\n"]))


def strip_ignores(source):
    return re.sub(r" *# type: ignore(\[[^\]]*\])?| +(?=#)", "", source)


def get_unfixed_reason(finding):
    """Return the first sentence of the reason why `finding` was not fixed."""
    return re.search(r"Not fixed: (.*?)\.(?: |$)", finding["hint"])[1]


@pytest.fixture(scope="module")
def default_fix(make_temp_project):
    """One run of `--fix` on the data cases and on generated modules."""
    rng = random.Random(3)
    generated_files = {f"generated_{index}.py": generate_module(rng) for index in range(60)}
    project = make_temp_project().write(CASES.build_files())
    project.write({path: source.encode() for path, source in generated_files.items()})
    return SimpleNamespace(
        project=project, generated_files=generated_files, result=project.run_json("examples --fix", 1)
    )


@pytest.mark.xdist_group("examples_fix")
class TestDefaultSettings:
    @pytest.mark.parametrize("name", list(CASES.cases))
    def test_fix_writes_expected_text(self, default_fix, name):
        case, path = CASES.cases[name], CASES.get_main_path(name)
        assert default_fix.project.read(path) == build_module(case.sections.get("out", case.source))
        assert [
            (path, finding["line"], None, f"{finding['code']}: {get_unfixed_reason(finding)}")
            for finding in CASES.select_findings(name, default_fix.result["findings"])
        ] == CASES.list_expected(name)

    def test_fix_lists_silenced_findings(self, default_fix):
        silenced = CASES.select_findings("adds_ignore", default_fix.result["silenced"])
        assert [finding["code"] for finding in silenced] == ["arg-type"]

    def test_fix_is_idempotent(self, default_fix):
        assert default_fix.result["summary"]["fixed"] > 0
        assert default_fix.project.run_json("examples --fix", 1)["summary"]["fixed"] == 0

    def test_fix_changes_only_ignores_of_generated_docstrings(self, default_fix):
        originals = default_fix.generated_files
        sources = {path: default_fix.project.read(path) for path in originals}
        assert sum(sources[path] != originals[path] for path in originals) > 50
        for path, source in sources.items():
            assert strip_ignores(source) == strip_ignores(originals[path])
            assert ast.compare(ast.parse(strip_ignores(source)), ast.parse(strip_ignores(originals[path])))
            assert len(ast.parse(source).body[0].body) == 2
        assert [finding for finding in default_fix.result["findings"] if finding["path"] in originals] == []


VERSION_DEPENDENT_EXAMPLE = ">>> import typing\n>>> typing.Self  # type: ignore[attr-defined]\n>>> 1"
LONG_LINE_MODULE = build_module(">>> len(1)\n>>> len(1234567890)\n>>> len(1)  # this line was too long before the fix")


@pytest.fixture(scope="module")
def configured_fix(make_temp_project):
    """One run of `--fix` on a project that sets a doctest runner, a minimum Python version and a line length."""
    project = make_temp_project().write(
        {
            "pyproject.toml": "[project]\nrequires-python = '>=3.9'\n[tool.annocov]\ndoctest-runner = 'doctest'",
            "ruff.toml": "line-length = 40",
            "directive.py": build_module(">>> len(5)  # doctest: +SKIP"),
            "version.py": build_module(f"{VERSION_DEPENDENT_EXAMPLE}  # type: ignore"),
            "long_lines.py": LONG_LINE_MODULE,
            "read_only.py": LONG_LINE_MODULE,
        }
    )
    (project.root / "read_only.py").chmod(0o444)
    process = project.run("examples --fix --format json", 1)
    unfixed_reasons = defaultdict(list)
    for finding in json.loads(process.stdout)["findings"]:
        unfixed_reasons[finding["path"]].append(get_unfixed_reason(finding))
    return SimpleNamespace(project=project, unfixed_reasons=unfixed_reasons, stderr=process.stderr)


@pytest.mark.xdist_group("examples_configured_fix")
class TestProjectSettings:
    def test_fix_puts_ignore_before_directive_when_runner_is_doctest(self, configured_fix):
        expected = build_module(">>> len(5)  # type: ignore[arg-type]  # doctest: +SKIP")
        assert configured_fix.project.read("directive.py") == expected
        assert configured_fix.unfixed_reasons["directive.py"] == []

    def test_fix_preserves_ignore_that_minimum_python_version_needs(self, configured_fix):
        assert configured_fix.project.read("version.py") == build_module(VERSION_DEPENDENT_EXAMPLE)
        [reason] = configured_fix.unfixed_reasons["version.py"]
        assert "needed on Python 3.10" in reason

    def test_fix_warns_when_ignore_exceeds_line_length(self, configured_fix):
        [warning] = [line for line in configured_fix.stderr.splitlines() if "long_lines.py" in line]
        assert "line 3 to 45 characters; the project's limit is 40" in warning
        assert configured_fix.project.read("long_lines.py").count("# type: ignore[arg-type]") == 3

    def test_fix_skips_read_only_file(self, configured_fix):
        assert configured_fix.project.read("read_only.py") == LONG_LINE_MODULE
        assert configured_fix.unfixed_reasons["read_only.py"] == ["the file is read-only"] * 3
        assert "read_only.py" not in configured_fix.stderr


def test_diff_prints_patch_without_writing(project):
    source = build_module(">>> len(1)")
    patch = project.write({"m.py": source}).run("examples --diff", 1).stdout
    assert "->>> len(1)\n+>>> len(1)  # type: ignore[arg-type]\n" in patch
    assert project.read("m.py") == source


def test_fix_writes_nothing_when_edit_would_break_file(project):
    source = '""">>> word = "a"  # type: ignore[misc]"""\n'
    assert "would break" in project.write({"m.py": source}).run_error("examples --fix")
    assert project.read("m.py") == source


def test_fix_adds_no_ignore_for_placeholder(project):
    example = ">>> divmod(...)\n>>> rows = ...\n>>> rows.sort()\n>>> len(rows)\n>>> [1][..., 0]"
    result = project.write({"m.py": build_module(example)}).run_json("examples --standalone --fix", 1)
    assert project.read("m.py") == build_module(f"{example}  # type: ignore[call-overload]")
    assert result["findings"]
    assert all("placeholder" in finding["hint"] for finding in result["findings"])
