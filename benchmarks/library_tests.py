"""Import the modules of a library and run its tests, on a given Python version."""

import hashlib
import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.corpora import create_temp_copy, ensure_environment, fetch_sdist

COMMAND_TIMEOUT_SECONDS = 900
PYTEST_OPTIONS = ("-o", "addopts=", "-o", "filterwarnings=", "--continue-on-collection-errors", "--tb=no")


class Library(NamedTuple):
    """A source distribution, with paths relative to its root.

    `oldest_version` is the lower bound of its `Requires-Python` but at least 3.7, or 3.10 if it has none.
    `newest_version` is the newest Python on which its tests run. Cython compiles `cython_paths` before the tests.
    """

    requirement: str
    package_directory: str
    test_directory: str
    oldest_version: str
    newest_version: str = "3.15"
    frameworks: str = ""
    dependencies: tuple[str, ...] = ()
    cython_paths: tuple[str, ...] = ()


class RunResults(NamedTuple):
    """The outcome of each step, by name: "passed", "failure", "error" or "skipped"."""

    builds: dict[str, str]
    imports: dict[str, str]
    tests: dict[str, str]


def compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]


def ensure_test_environment(library: Library, version: str, interpreter: str) -> Path:
    """Return the interpreter of an environment for `version`, which libraries with equal dependencies share."""
    requirements = ("pytest<9", *library.dependencies)
    name = f"tests-{version}-{compute_digest(requirements)}"
    return ensure_environment(name, "--no-compile", *requirements, interpreter=interpreter)


def read_test_outcomes(report_file: Path) -> dict[str, str]:
    """Return the outcome of each test in the JUnit file `report_file`, or none if it is missing."""
    if not report_file.exists():
        return {}
    return {
        f"{case.get('classname')}.{case.get('name')}": next(
            (child.tag for child in case if child.tag in ("failure", "error", "skipped")), "passed"
        )
        for case in ElementTree.parse(report_file).iter("testcase")
    }


class LibraryRunner:
    """A runner for Cython, imports and pytest, which write to the copy of `library` in `root`."""

    def __init__(self, root: Path, library: Library, python: Path) -> None:
        self.root = root
        self.library = library
        self.python = python
        self.source_root = (root / library.package_directory).parent

    def run_python(self, *arguments: str) -> str:
        """Run the interpreter with `arguments`, and return "passed" if it exits with 0, or else "failure"."""
        env = os.environ | {
            "PYTHONPATH": str(self.source_root),
            "PYTHONHASHSEED": "0",
            "PYTHONDONTWRITEBYTECODE": "",
            "CFLAGS": "-O0",
        }
        process = subprocess.run(
            [self.python, *arguments],
            cwd=self.root,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
            check=False,
        )
        return "failure" if process.returncode else "passed"

    def compile_modules(self) -> dict[str, str]:
        """Build an extension module beside each of `cython_paths`. Imports prefer it to the source file."""
        return {
            path: self.run_python("-m", "Cython.Build.Cythonize", "--inplace", path)
            for path in self.library.cython_paths
        }

    def import_modules(self) -> dict[str, str]:
        """Import each module in a new process, since an import cycle may fail from only one of its modules."""
        modules = sorted(
            ".".join(file.relative_to(self.source_root).with_suffix("").parts).removesuffix(".__init__")
            for file in (self.root / self.library.package_directory).rglob("*.py")
            if file.stem != "__main__" and "test" not in str(file.relative_to(self.source_root))
        )
        return {module: self.run_python("-c", f"import {module}") for module in modules}

    def run_tests(self) -> dict[str, str]:
        """Return the outcome of each test. The result is empty if pytest exits before it writes its report."""
        report_file = self.root.parent / "tests.xml"
        self.run_python("-m", "pytest", *PYTEST_OPTIONS, f"--junit-xml={report_file}", self.library.test_directory)
        return read_test_outcomes(report_file)


def run_library(root: Path, library: Library, python: Path) -> RunResults:
    """Compile, import and test a temporary copy of `root` with `python`."""
    with create_temp_copy(root) as copy_root:
        runner = LibraryRunner(copy_root, library, python)
        return RunResults(runner.compile_modules(), runner.import_modules(), runner.run_tests())


def ensure_original_results(library: Library, python: Path) -> RunResults:
    """Return the results of the unmodified `library`, which are cached in the environment of `python`."""
    cache_file = python.parents[1] / f"results-{library.requirement}-{compute_digest((library, PYTEST_OPTIONS))}.json"
    if not cache_file.exists():
        results = run_library(fetch_sdist(library.requirement), library, python)
        cache_file.write_text(json.dumps(results._asdict(), indent=0))
    return RunResults(**json.loads(cache_file.read_text()))
