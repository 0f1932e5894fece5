"""Check `examples` and the fixes of `lint` on real libraries, with mypy and doctest as oracles.

python -m benchmarks.examples [PART...]

The parts are the keys of `PARTS`. By default, all run.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from annocov import open_project
from annocov.docstrings.models import Example
from annocov.lint.context import LintContext
from benchmarks import corpora
from benchmarks.corpora import configure_paddle, create_temp_copy, fetch_corpus, run_annocov

INLINE_IGNORE_PATTERN = re.compile(r"(?m)^(\s*(?:>>>|\.\.\.) .*?\S)\s*# type: ignore(?:\[[^\]]*\])?")
# These codes claim that an example cannot run, so they are false positives in a doctest that passes.
FATAL_ERROR_CODES = ("syntax", "name-defined", "no-redef", "used-before-def")


def collect_examples(root: Path) -> list[tuple[str, str, Example]]:
    """Return (path, symbol, example) for each example of the project in `root`."""
    with open_project(start=root) as session:
        return list(LintContext(session.project, session.project.included_paths).iter_examples())


def _collect_ignored_lines(root: Path) -> set[tuple[str, int]]:
    """Return the path and line of each `# type: ignore` in Paddle's examples."""
    return {
        (file.relative_to(root).as_posix(), line_number)
        for file in root.glob("paddle/**/*.py")
        for line_number, line in enumerate(file.read_text().split("\n"), 1)
        if INLINE_IGNORE_PATTERN.match(line)
    }


def check_ignores_restored() -> None:
    """Strip Paddle's inline ignores, and count the required ones that `examples --fix` restores."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE_AFTER)) as root:
        options, stripped = configure_paddle(root), _collect_ignored_lines(root)
        before = {
            (finding["path"], finding["line"])
            for finding in run_annocov(root, "examples", *options)["findings"]
            if finding["code"] != "unused-ignore"
        }
        for path in {path for path, _ in stripped}:
            (root / path).write_text(INLINE_IGNORE_PATTERN.sub(r"\1", (root / path).read_text()))
        required = {
            (finding["path"], finding["line"]) for finding in run_annocov(root, "examples", *options)["findings"]
        } - before
        unfixed = run_annocov(root, "examples", "--fix", *options)["findings"]
        restored = required & _collect_ignored_lines(root)
        print(
            f"{len(stripped)} stripped, {len(required)} needed, {len(restored)} back,"
            f" {len(restored & stripped)} in place"
        )
        print("  on another line:", sorted(restored - stripped))
        print(
            "  left alone:",
            [
                (finding["path"], finding["line"], finding["hint"])
                for finding in unfixed
                if (finding["path"], finding["line"]) in required
            ],
        )
        print("  a second --fix changes", run_annocov(root, "examples", "--fix", *options)["summary"]["fixed"], "lines")


def compare_examples_with_mypy() -> None:
    """Compare the findings for samples of Paddle's examples with a separate mypy run on each example."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE_AFTER)) as root, tempfile.TemporaryDirectory() as temp_directory:
        options = configure_paddle(root)
        findings = run_annocov(root, "examples", *options)["findings"]
        failing_symbols = {(finding["path"], finding["symbol"]) for finding in findings}
        entries = [
            entry for entry in collect_examples(root) if entry[0].endswith(".py") and entry[2].opt_out_index is None
        ]
        rng = random.Random(1)
        samples = {
            "random": rng.sample(entries, 100),
            "failing": rng.sample([entry for entry in entries if entry[:2] in failing_symbols], 50),
        }
        command = [
            str(corpora.BIN_DIRECTORY / "mypy"),
            "-O",
            "json",
            "--follow-imports=silent",
            f"--python-executable={options[-1]}",
        ]
        for label, sample in samples.items():
            equal_count = 0
            for index, (path, _, example) in enumerate(sample):
                file = Path(temp_directory, f"{label}{index}.py")
                file.write_text(example.text)
                output = subprocess.run([*command, file], cwd=root, capture_output=True, text=True, check=False).stdout
                errors = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
                expected = {
                    (example.code[error["line"] - 1].line, error["code"])
                    for error in errors
                    if error["file"] == str(file) and error["severity"] == "error"
                }
                line_numbers = {line.line for line in example.code}
                actual = {
                    (finding["line"], finding["code"])
                    for finding in findings
                    if finding["path"] == path and finding["line"] in line_numbers
                }
                equal_count += expected == actual
                if expected != actual:
                    print(f"  {path}: alone only {sorted(expected - actual)}, annocov only {sorted(actual - expected)}")
            print(f"{equal_count} of {len(sample)} {label} examples get the findings of mypy alone")


def _run_doctests(python: Path, root: Path, package: str) -> str:
    """Run the doctests of `package`, and return pytest's summary line."""
    command = [str(python), "-m", "pytest", "-q", "--doctest-modules", "--ignore-glob=*/tests/*", package]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout.splitlines()[-1]


def check_doctests_after_fix() -> None:
    """Run two libraries' doctests before and after `examples --fix`, and count the false fatal findings."""
    python = corpora.ensure_environment("doctest", "pytest", "numpy", "scipy", "pandas", "matplotlib")
    for requirement, package, preamble in (
        (corpora.MORE_ITERTOOLS, "more_itertools", ""),
        (corpora.NETWORKX, "networkx", "import networkx as nx"),
    ):
        with create_temp_copy(fetch_corpus(requirement)) as root:
            settings = f'[tool.annocov]\npreamble = "{preamble}"\ndoctest-runner = "doctest"\n'
            (root / "pyproject.toml").write_text(settings)
            findings = run_annocov(root, "examples", "--python", str(python))["findings"]
            false_positives = [
                finding
                for finding in findings
                if finding["code"] in FATAL_ERROR_CODES and "+SKIP" not in finding["source"]
            ]
            summary = _run_doctests(python, root, package)
            print(f"{package}: {len(findings)} findings, {len(false_positives)} false cannot-run; {summary}")
            fixed_count = run_annocov(root, "examples", "--fix", "--python", str(python))["summary"]["fixed"]
            print(f"  after fixing {fixed_count} lines: {_run_doctests(python, root, package)}")


def _read_source_lines(root: Path) -> dict[Path, list[bytes]]:
    return {file: file.read_bytes().split(b"\n") for file in root.glob("paddle/**/*.py*")}


def check_lint_fixes() -> None:
    """Check that the `pycon-marker` fix changes only markers, and that the `missing-prompt` fix preserves code."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE_AFTER)) as root:
        before = _read_source_lines(root)
        run_annocov(root, "lint", "--select", "pycon-marker", "--fix")
        change_counts = Counter(
            file.suffix if new == old.replace(b"python", b"pycon") else "other"
            for file, lines in _read_source_lines(root).items()
            for old, new in zip(before[file], lines, strict=True)
            if old != new
        )
        print(f"pycon-marker changed these lines: {dict(change_counts)}")

        # Strip the prompts and output from each block that has a language marker.
        marked_examples = [
            (path, example, example.language_marker)
            for path, _, example in collect_examples(root)
            if example.language_marker
            and example.has_prompts
            and example.in_examples_section
            and not any(line.source_map for line in example.code)
        ]
        lines_by_file = _read_source_lines(root)
        for path, example, marker in reversed(marked_examples):
            lines, end = lines_by_file[root / path], example.code[-1].line
            indent = " " * (marker.column - len(".. code-block:: ") + 4)
            ends_with_output = example.output_indexes[-1:] == (len(example.code) - 1,)
            while ends_with_output and lines[end].strip() not in (b"", b'"""', b"'''"):
                end += 1
            if not re.search(rb"\"\"\"|'''", b"".join(lines[example.code[0].line - 1 : end])):
                lines[example.code[0].line - 1 : end] = [
                    f"{indent}{line.text}".rstrip().encode() for line in example.code
                ]
        for file, lines in lines_by_file.items():
            file.write_bytes(b"\n".join(lines))

        def count_example_texts() -> Counter[tuple[str, str]]:
            return Counter(
                (path, re.sub(r"(?m)\s+$", "", example.text).strip()) for path, _, example in collect_examples(root)
            )

        texts_before_fix = count_example_texts()
        result = run_annocov(root, "lint", "--select", "missing-prompt", "--fix")
        fixed_count, unfixed_count = result["summary"]["fixed"], len(result["findings"])
        print(
            f"missing-prompt fixed {fixed_count} and left {unfixed_count};"
            f" {(texts_before_fix - count_example_texts()).total()} hold other code"
        )


def compare_bare_generics_with_mypy() -> None:
    """Compare the `bare-generic` findings in Paddle with mypy's `type-arg` errors."""
    with create_temp_copy(fetch_corpus(corpora.PADDLE)) as root:
        python = configure_paddle(root)[-1]
        actual = {
            (finding["path"], finding["line"])
            for finding in run_annocov(root, "lint", "--select", "bare-generic")["findings"]
        }
        command = [str(corpora.BIN_DIRECTORY / "mypy"), "-O", "json", f"--python-executable={python}", "-p", "paddle"]
        output = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
        errors = [
            error
            for line in output.splitlines()
            if line.startswith("{") and (error := json.loads(line))["code"] == "type-arg"
        ]
        expected = {(error["file"], error["line"]): error["message"].split('"')[1] for error in errors}
        print(f"bare-generic: {len(actual)} lines, mypy {len(expected)}, {len(actual & expected.keys())} in both")
        print(f"  mypy only: {Counter(name for location, name in expected.items() if location not in actual)}")
        print(
            "  annocov only:",
            [
                (root / path).read_text().split("\n")[line - 1].strip()
                for path, line in sorted(actual - expected.keys())
            ],
        )


PARTS = {
    "ignores_come_back": check_ignores_restored,
    "equal_to_mypy_alone": compare_examples_with_mypy,
    "doctests_still_pass": check_doctests_after_fix,
    "lint_fixes": check_lint_fixes,
    "bare_generics_as_mypy": compare_bare_generics_with_mypy,
}

if __name__ == "__main__":
    for part_name, run_part in PARTS.items():
        if part_name in sys.argv or len(sys.argv) == 1:
            run_part()
