"""Draft annotations for mostly untyped libraries, and compare their tests on their oldest and newest Python.

    python -m benchmarks.draft_safety [--python INTERPRETER]... [NAME...]

This runs the libraries and their tests, in copies of their source distributions. It prints a Markdown table, then
each regression. The corpora directory keeps the environments, the results from before the draft, and the last draft
of each library as `draft-NAME.diff`.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from annocov.draft.results import WITHDRAWN_REASON
from benchmarks.corpora import (
    BIN_DIRECTORY,
    CORPORA_DIRECTORY,
    commit_all,
    create_temp_copy,
    fetch_sdist,
    run_annocov,
    run_git,
)
from benchmarks.library_tests import Library, RunResults, ensure_original_results, ensure_test_environment, run_library

LIBRARIES = {
    "toolz": Library("toolz==0.12.1", "toolz", "toolz", "3.7"),
    "sqlparse": Library("sqlparse==0.4.4", "sqlparse", "tests", "3.7"),
    "pyasn1": Library("pyasn1==0.6.1", "pyasn1", "tests", "3.8"),
    "argh": Library("argh==0.28.1", "src/argh", "tests", "3.8", frameworks="argparse", dependencies=("iocapture",)),
    "parsy": Library("parsy==2.1", "src/parsy", "tests", "3.7", frameworks="dataclasses"),
    "automat": Library(
        "automat==22.10.0",
        "automat",
        "automat/_test",
        "3.10",
        frameworks="attrs",
        dependencies=("attrs", "six", "graphviz", "twisted"),
    ),
    "interrogate": Library(
        "interrogate==1.7.0",
        "src/interrogate",
        "tests",
        "3.8",
        frameworks="Click, attrs",
        dependencies=("attrs", "click", "colorama", "py", "tabulate", "pytest-mock"),
    ),
    "httpbin": Library(
        "httpbin==0.10.2",
        "httpbin",
        "tests",
        "3.7",
        frameworks="Flask",
        dependencies=("flask", "flasgger", "brotlicffi", "decorator", "six"),
    ),
    "flask-login": Library(
        "flask-login==0.6.3",
        "src/flask_login",
        "tests",
        "3.7",
        frameworks="Flask",
        dependencies=("flask", "asgiref", "blinker", "semantic-version"),
    ),
    "cu2qu": Library(
        "cu2qu==1.6.7.post2",
        "Lib/cu2qu",
        "tests",
        "3.10",
        frameworks="Cython",
        dependencies=("cython", "setuptools<82", "fonttools[ufo]", "defcon"),
        cython_paths=("Lib/cu2qu/cu2qu.py",),
    ),
}
RUFF_NAME_RULES = "F401,F811,F821,F822"  # unused, redefined and undefined names
COLUMNS = (
    "Library",
    "Uses",
    "Python",
    "Unannotated slots",
    "Filled",
    "Withdrawn",
    "Modules",
    "Tests that pass",
    "Regressions",
)


def get_interpreter_version(interpreter: str) -> str | None:
    """Return the version of `interpreter`, such as "3.7", or None if it does not start."""
    command = [interpreter, "-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None


def find_interpreters(versions: set[str], explicit_interpreters: list[str]) -> dict[str, str]:
    """Return an interpreter for each of `versions`: one of `explicit_interpreters`, or else `python3.X` on PATH."""
    candidates = [*(f"python{version}" for version in versions), *explicit_interpreters]
    interpreters = {version: candidate for candidate in candidates if (version := get_interpreter_version(candidate))}
    if missing_versions := sorted(versions - interpreters.keys()):
        raise SystemExit(f"No interpreter for Python {', '.join(missing_versions)}. Add it to PATH, or pass --python.")
    return interpreters


def count_name_errors(root: Path, library: Library) -> Counter[str]:
    """Count the violations of `RUFF_NAME_RULES` by path and message."""
    options = ["--isolated", "--no-cache", "--exit-zero", f"--select={RUFF_NAME_RULES}", "--output-format=json"]
    command = [str(BIN_DIRECTORY / "ruff"), "check", *options, library.package_directory]
    errors = json.loads(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)
    # A message may end in a line number, which the draft can shift.
    return Counter(f"{error['filename']}: {error['message'].partition(' from line')[0]}" for error in errors)


def iter_run_errors(before: RunResults, after: RunResults) -> Iterator[str]:
    """Yield a message for each outcome that differs, and for each defect of `before` that weakens the comparison."""
    if "passed" not in before.tests.values():
        yield "no test passes before the draft"
    for name, outcome in (before.builds | before.imports).items():
        if outcome != "passed":
            yield f"{name} does not compile or import before the draft"
    for step, old_outcomes, new_outcomes in zip(RunResults._fields, before, after, strict=True):
        for name in sorted(old_outcomes | new_outcomes):
            old_outcome, new_outcome = old_outcomes.get(name, "absent"), new_outcomes.get(name, "absent")
            if old_outcome != new_outcome:
                yield f"{step}: {name}: {old_outcome} -> {new_outcome}"


def format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def format_passed_count(outcomes: dict[str, str]) -> str:
    return f"{Counter(outcomes.values())['passed']:,} of {len(outcomes):,}"


def check_library(name: str, interpreters: dict[str, str]) -> list[str]:
    """Draft annotations for the library `name`, print its table row, and return a message for each regression."""
    library = LIBRARIES[name]
    pythons = {
        version: ensure_test_environment(library, version, interpreters[version])
        for version in (library.oldest_version, library.newest_version)
    }
    before = {version: ensure_original_results(library, python) for version, python in pythons.items()}
    python_options = ["--python", str(pythons[library.newest_version])]
    with create_temp_copy(fetch_sdist(library.requirement)) as root:
        original_name_errors = count_name_errors(root, library)
        commit_all(root)
        summary = run_annocov(root, "draft", *python_options)["summary"]
        (CORPORA_DIRECTORY / f"draft-{name}.diff").write_text(run_git(root, "diff"), "utf-8")
        findings = run_annocov(root, "check", "--base", "main", "--annotations-only", *python_options)["findings"]
        errors = [f"{finding['path']}:{finding['line']}: {finding['message']}" for finding in findings]
        errors += count_name_errors(root, library) - original_name_errors
        for version, python in pythons.items():
            after = run_library(root, library, python)
            errors += [f"Python {version}: {error}" for error in iter_run_errors(before[version], after)]
    if not summary["filled"]:
        errors.append("the draft filled no slot")
    counts = [
        summary["filled"] + summary["left"],
        summary["filled"],
        summary["left_by_reason"].get(WITHDRAWN_REASON, 0),
    ]
    cells = [library.requirement.replace("==", " "), library.frameworks, ", ".join(pythons)]
    cells += [f"{count:,}" for count in (*counts, len(before[library.newest_version].imports))]
    cells += ["; ".join(format_passed_count(results.tests) for results in before.values()), str(len(errors))]
    print(format_row(cells), flush=True)
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", choices=LIBRARIES, metavar="NAME", help=", ".join(LIBRARIES))
    parser.add_argument("--python", action="append", default=[], help="an interpreter to prefer to python3.X on PATH")
    arguments = parser.parse_args()
    libraries = {name: LIBRARIES[name] for name in arguments.names} or LIBRARIES
    versions = {
        version for library in libraries.values() for version in (library.oldest_version, library.newest_version)
    }
    interpreters = find_interpreters(versions, arguments.python)
    print(format_row(COLUMNS), f"{'|---' * len(COLUMNS)}|", sep="\n", flush=True)
    errors = []
    for name in libraries:
        try:
            errors += [f"{name}: {error}" for error in check_library(name, interpreters)]
        except (SystemExit, subprocess.SubprocessError) as error:
            errors.append(f"{name}: aborted: {error}")
    if errors:
        print("", *errors, sep="\n")
        sys.exit(1)


if __name__ == "__main__":
    main()
