"""Compare the CPU time and the results of four test suites without tracing, with `annocov trace`, and with its peers.

Each sdist in the corpora directory is left with its `.annocov-trace`.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from annocov.trace.storage import TRACE_FILE_NAME
from benchmarks.corpora import BIN_DIRECTORY, create_temp_copy, ensure_environment, fetch_sdist
from benchmarks.library_tests import COMMAND_TIMEOUT_SECONDS, PYTEST_OPTIONS, Library, read_test_outcomes

LIBRARIES = {
    "click": Library("click==8.1.8", "src/click", "tests", "3.7"),
    "jinja": Library("jinja2==3.1.6", "src/jinja2", "tests", "3.7"),
    "werkzeug": Library("werkzeug==3.1.3", "src/werkzeug", "tests", "3.9"),
    "wtforms": Library("wtforms==3.2.1", "src/wtforms", "tests", "3.9"),
}
# These start servers, or look up domain names.
DESELECTION_OPTIONS = {
    "werkzeug": (
        "--ignore=tests/test_serving.py",
        "--ignore=tests/middleware/test_http_proxy.py",
        "--deselect=tests/test_debug.py::test_basic",
    ),
    "wtforms": ("--ignore=tests/validators/test_email.py",),
}
TEST_REQUIREMENTS = ("pytest<9", "babel", "cryptography", "ephemeral-port-reserve", "markupsafe", "trio", "watchdog")
PEER_REQUIREMENTS = ("monkeytype", "righttyper")


def run_pytest(
    root: Path, package_directory: str, prefix: list[str | Path], test_options: Sequence[str]
) -> tuple[float, dict[str, str]]:
    """Run `prefix -m pytest` in `root`. Return the CPU seconds of all its processes, and the outcomes."""
    env = os.environ | {
        "PYTHONPATH": str((root / package_directory).parent),
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "",
        "MONKEYTYPE_TRACE_MODULES": Path(package_directory).name,
    }
    with tempfile.TemporaryDirectory() as directory:
        report_file = Path(directory, "tests.xml")
        options = [*PYTEST_OPTIONS, *test_options, f"--junit-xml={report_file}"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [*prefix, "-m", "pytest", *options],
            cwd=root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
            check=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, read_test_outcomes(report_file)


def run_suite(name: str, root: Path, prefix: list[str | Path]) -> tuple[float, dict[str, str]]:
    library = LIBRARIES[name]
    test_options = [*DESELECTION_OPTIONS.get(name, ()), library.test_directory]
    return run_pytest(root, library.package_directory, prefix, test_options)


def measure_library(name: str, python: Path, round_count: int, has_peers: bool) -> list[list[object]]:
    """Return a table row for each tool, after a first round that warms the caches."""
    annocov: list[str | Path] = [BIN_DIRECTORY / "annocov", "trace"]
    prefixes: dict[str, list[str | Path]] = {
        "none": [python],
        "annocov": [*annocov, "--", python],
        "annocov, no cache": [*annocov, "--no-cache", "--", python],
    }
    peers: dict[str, list[str | Path]] = {
        "MonkeyType": [python, "-m", "monkeytype", "run"],
        "RightTyper": [python, "-m", "righttyper", "run", "--only-collect"],
    }
    sdist_root = fetch_sdist(LIBRARIES[name].requirement)
    seconds: dict[str, list[float]] = {}
    different_tests: dict[str, set[str]] = {}
    with create_temp_copy(sdist_root) as root:
        (root / TRACE_FILE_NAME).unlink(missing_ok=True)
        run_suite(name, root, prefixes["annocov"])
        _, expected_outcomes = run_suite(name, root, prefixes["none"])
        if not expected_outcomes:
            raise SystemExit(f"pytest reported no tests for {name}")
        (sdist_root / TRACE_FILE_NAME).write_bytes((root / TRACE_FILE_NAME).read_bytes())
        for _ in range(round_count):
            for tool, prefix in (prefixes | peers if has_peers else prefixes).items():
                cpu_seconds, outcomes = run_suite(name, root, prefix)
                seconds.setdefault(tool, []).append(cpu_seconds)
                differences = outcomes.items() ^ expected_outcomes.items()
                different_tests.setdefault(tool, set()).update(test for test, _ in differences)
    passed_count = list(expected_outcomes.values()).count("passed")
    return [
        [
            f"{name} ({passed_count} of {len(expected_outcomes)} tests pass)",
            tool,
            statistics.median(seconds[tool]),
            statistics.median(traced / plain for traced, plain in zip(seconds[tool], seconds["none"], strict=True)),
            len(different_tests[tool]),
        ]
        for tool in seconds
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", choices=list(LIBRARIES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peers", metavar="PYTHON", help="also run the peers, with all suites on this interpreter")
    arguments = parser.parse_args()
    if arguments.peers:
        python = ensure_environment("trace-peers", *TEST_REQUIREMENTS, *PEER_REQUIREMENTS, interpreter=arguments.peers)
    else:
        python = ensure_environment("trace", *TEST_REQUIREMENTS)
    rows = []
    for name in arguments.libraries or LIBRARIES:
        print(f"Running {name}", file=sys.stderr)
        rows += measure_library(name, python, arguments.rounds, bool(arguments.peers))
    print(tabulate(rows, ["Suite", "Tool", "CPU seconds", "Ratio", "Changed results"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
