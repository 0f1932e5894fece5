"""Compare the functions that are measured by default with those of the packages that a repository ships.

python -m benchmarks.default_excludes CLONE PACKAGE...
"""

import sys
from pathlib import Path

from msgspec.structs import replace

from annocov import open_project
from annocov.project import Project

TEST_PATTERNS = ("tests/", "tests.py", "conftest.py")


def compare_with_packages(clone: str, *packages: str) -> None:
    with open_project(start=Path(clone)) as session:
        default_project = session.project
        config = replace(
            default_project.config, settings=replace(default_project.settings, paths=packages, exclude=TEST_PATTERNS)
        )
        configured_project = Project(config, default_project.tree, default_project.runner)
        actual, expected = (
            {(function.path, function.line) for function in project.functions}
            for project in (default_project, configured_project)
        )
    print(f"{Path(clone).name}: {len(actual):,} functions with no settings, {len(expected):,} with them")
    for sign, difference in (("+", actual - expected), ("-", expected - actual)):
        for path in sorted({path for path, _ in difference}):
            print(f"  {sign} {path}")


if __name__ == "__main__":
    compare_with_packages(*sys.argv[1:])
