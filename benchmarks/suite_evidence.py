"""Print the findings of `verify` on six libraries by kind of evidence, or with --time compare it with mypy."""

import argparse
import random
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

from annocov.coverage.default_excludes import is_test_path
from benchmarks.corpora import JsonObject, create_temp_copy, fetch_sdist, get_cache_directory, run_annocov
lazy from benchmarks.timing import Benchmark, run_benchmarks

# What mypy is given for each library: its package and its tests.
_DIRECTORIES = {
    "beautifulsoup4==4.13.4": "bs4",
    "bitstring==4.2.3": "bitstring tests",
    "cantools==39.4.5": "src/cantools tests",
    "pyfakefs==5.6.0": "pyfakefs",
    "pymodbus==3.6.9": "pymodbus test",
    "python-can==4.3.1": "can test",
}
_SAMPLE_SIZE = 20


def _get_kind(finding: JsonObject) -> str:
    source = "test" if is_test_path((finding["hint"] or "").partition(":")[0]) else "library"
    return f"{source}, {finding['message'].rpartition(', ')[2]}"


def print_findings(requirements: list[str]) -> None:
    findings_by_kind: dict[str, list[JsonObject]] = defaultdict(list)
    for requirement in requirements:
        for finding in run_annocov(fetch_sdist(requirement), "verify")["findings"]:
            findings_by_kind[_get_kind(finding)].append(finding)
    for kind, findings in sorted(findings_by_kind.items()):
        print(f"\n{kind}: {len(findings)} findings")
        for finding in random.Random(0).sample(findings, min(len(findings), _SAMPLE_SIZE)):
            print("{path}:{line} {message}\n{hint}".format_map(finding).replace("\n", "\n    "))


def compare_with_mypy(requirement: str, root: Path) -> None:
    """Time cold runs of `verify`, and of mypy on the same library and on the bodies of its tests."""
    command = f"mypy --check-untyped-defs {_DIRECTORIES[requirement]}"
    mypy = Benchmark("mypy", command, root, setup=partial(shutil.rmtree, root / ".mypy_cache", ignore_errors=True))
    remove_cache = partial(shutil.rmtree, get_cache_directory(root), ignore_errors=True)
    run_benchmarks(requirement, [mypy, Benchmark("verify", "annocov verify", root, mypy, remove_cache)], round_count=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", action="store_true")
    parser.add_argument("requirements", nargs="*", default=list(_DIRECTORIES))
    arguments = parser.parse_args()
    if not arguments.time:
        print_findings(arguments.requirements)
        return
    for requirement in arguments.requirements:
        with create_temp_copy(fetch_sdist(requirement)) as root:
            compare_with_mypy(requirement, root)


if __name__ == "__main__":
    main()
