"""Compare `breaks-import` with real imports of generated packages, on each of several interpreters.

    python -m benchmarks.versions [--seed N] [--count N] [--verbose] PYTHON...

It fails if a package with a finding raises nothing, or if under 98% of the packages that fail to import have a
finding on a line of the traceback.
"""

import argparse
import shutil
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from random import Random

import msgspec

from annocov.checker.environment import PythonEnvironment
from annocov.config import Config, Settings
from annocov.dotted_names import get_root_name
from annocov.findings import Finding
from annocov.jobs.cache import Cache
from annocov.jobs.runner import JobRunner
from annocov.project import Project
from annocov.source.tree import SourceTree, compute_blob_id
from annocov.verify.rules.breaks_import import find_import_errors
from benchmarks.stdlib_table import run_python
from benchmarks.version_cases import REGISTRY_SOURCE, generate_package

MIN_NAMED_RATIO = 0.98


class ProbeFailure(msgspec.Struct):
    """An exception at `stage` "import" or "read". `lines` are the traceback's frames in the generated files."""

    module: str
    stage: str
    error: str
    lines: list[tuple[str, int]]


@dataclass
class Comparison:
    """The outcome on one interpreter. Each list describes one package per element."""

    minor_version: int
    failure_count: int = 0
    missed_failures: list[str] = field(default_factory=list)
    false_findings: list[str] = field(default_factory=list)

    @property
    def named_count(self) -> int:
        return self.failure_count - len(self.missed_failures)

    @property
    def is_passing(self) -> bool:
        return not self.false_findings and self.named_count >= MIN_NAMED_RATIO * self.failure_count


def write_packages(root: Path, seed: int, package_count: int) -> dict[str, str]:
    """Write `package_count` generated packages and their dependencies under `root`, and return the project's files."""
    random, sources = Random(seed), {"registry.py": REGISTRY_SOURCE}
    for index in range(package_count):
        sources |= generate_package(random, f"case{index}")
    for path, source in sources.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(source)
    backport = find_spec("typing_extensions")
    assert backport and backport.origin, "mypy depends on typing_extensions"
    shutil.copy(backport.origin, root)
    return sources


def is_at_failure(finding: Finding, failure: ProbeFailure, sources: dict[str, str]) -> bool:
    """Return whether `finding` is on a line of the traceback of `failure`.

    A consumer and a lazy import raise on another line than their finding's, so for these the file must match.
    """
    is_indirect = "evaluates it at import" in finding.message or (
        finding.message.startswith("`") and "lazy" in sources[finding.path]
    )
    return any(path == finding.path and (line == finding.line or is_indirect) for path, line in failure.lines)


def compare_with_interpreter(python: str, project: Project, sources: dict[str, str]) -> Comparison:
    """Compare the findings in `project`, whose files are `sources`, with importing each module on `python`."""
    root = project.config.root
    comparison = Comparison(int(run_python(python, "-c", "import sys; print(sys.version_info[1])")))
    (root / "pyproject.toml").write_text(f"[project]\nrequires-python = '>=3.{comparison.minor_version}'\n")
    modules = [path.removesuffix(".py").replace("/", ".") for path in sources if "/" in path and "__" not in path]
    output = run_python(python, str(Path(__file__).with_name("version_probe.py")), str(root), stdin=" ".join(modules))
    failures: dict[str, list[ProbeFailure]] = defaultdict(list)
    for failure in msgspec.json.Decoder(ProbeFailure).decode_lines(output):
        failures[get_root_name(failure.module)].append(failure)
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in find_import_errors(project, PythonEnvironment(python, (3, comparison.minor_version), ())):
        findings[finding.path.partition("/")[0]].append(finding)
    for package in sorted({*failures, *findings}):
        import_failures = [failure for failure in failures[package] if failure.stage == "import"]
        if import_failures:
            comparison.failure_count += 1
            if not any(
                is_at_failure(finding, failure, sources) for finding in findings[package] for failure in import_failures
            ):
                path, line = import_failures[0].lines[-1]
                source_line = (root / path).read_text().splitlines()[line - 1].strip()
                comparison.missed_failures.append(f"{path}:{line}: {source_line}\n    {import_failures[0].error}")
            continue
        comparison.false_findings += [
            f"{finding.path}:{finding.line}: {finding.message}"
            for finding in findings[package]
            if not (failures[package] and "when it is read" in finding.message)
        ][:1]
    return comparison


def run_comparisons(root: Path, pythons: list[str], seed: int, package_count: int) -> list[Comparison]:
    sources = write_packages(root, seed, package_count)
    contents = {path: sources[path].encode() for path in sorted(sources)}
    tree = SourceTree({path: compute_blob_id(data) for path, data in contents.items()}, contents.__getitem__)
    with closing(JobRunner(Cache(None))) as runner:
        project = Project(Config(root, Settings(paths=["."]), ()), tree, runner)
        assert not project.errors, project.errors
        return [compare_with_interpreter(python, project, sources) for python in pythons]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=600, help="the number of packages")
    parser.add_argument("--verbose", action="store_true", help="list the failures that have no finding")
    parser.add_argument("--output-directory", type=Path, help="keep the generated files in this existing directory")
    parser.add_argument("pythons", nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        root = Path(options.output_directory or directory).resolve()
        comparisons = run_comparisons(root, options.pythons, options.seed, options.count)
    for comparison in comparisons:
        print(
            f"3.{comparison.minor_version}: {options.count} packages; {comparison.named_count} of "
            f"{comparison.failure_count} failures named; {len(comparison.false_findings)} false findings"
        )
        for description in comparison.false_findings:
            print(f"  false: {description}")
        for description in comparison.missed_failures if options.verbose else ():
            print(f"  missed: {description}")
    sys.exit(0 if all(comparison.is_passing for comparison in comparisons) else 1)


if __name__ == "__main__":
    main()
