"""Compare the `missing` variables with those for which `pyright --verifytypes` asks for an annotation.

PYRIGHT=path/to/pyright python -m benchmarks.variables [--list] [PACKAGE...]

Install pyright with `npm install pyright@1.1.414`. Its output is stored beside the libraries.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from annocov import measure, open_project
from annocov.coverage.models import MeasuredVariable, format_percent
from benchmarks import corpora
from benchmarks.corpora import JsonObject

MIN_RECALL, MIN_PRECISION = 0.85, 0.8
DEVELOPMENT = ("click==8.5.1", "jinja2==3.1.6", "werkzeug==3.1.9", "rich==15.0.0", "httpx==0.29.0")
HELD_OUT = ("urllib3==2.8.1", "starlette==1.11.2", "uvicorn==0.59.1", "tomlkit==0.15.3", "websockets==17.4")
AMBIGUOUS_MESSAGE = "Type is missing type annotation"
UNKNOWN_MESSAGES = ("Type argument", "Type unknown for")  # an annotation can cause these too


class Location(NamedTuple):
    """A statement that assigns the variable whose unqualified name is `name`."""

    path: str
    line: int
    name: str


class Comparison(NamedTuple):
    """`missed` and `extra` map each disagreement to its kind. `unlisted_count` variables are unknown to pyright."""

    match_count: int
    missed: dict[Location, str]
    extra: dict[Location, str]
    unlisted_count: int


def run_pyright(package: str, python: Path) -> JsonObject:
    """Return the `typeCompleteness` of `package` in the environment of `python`, running pyright only once."""
    output_path = python.parents[1] / f"{package}.verifytypes.json"
    if not output_path.exists():
        command = [os.environ.get("PYRIGHT", "pyright"), "--verifytypes", package, "--ignoreexternal", "--outputjson"]
        environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
        output = subprocess.run(command, env=environment, cwd=python.parent, capture_output=True, check=False).stdout
        output_path.write_text(json.dumps(json.loads(output)))
    return json.loads(output_path.read_text())["typeCompleteness"]


@cache
def map_statements(path: Path) -> dict[int, ast.stmt]:
    """Map each line of `path` to its innermost statement, omitting the lines under the `__main__` guard."""
    nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.stmt)]
    statements = {line: node for node in nodes for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    for node in nodes:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            for line in range(node.lineno, (node.body[-1].end_lineno or 0) + 1):
                statements.pop(line, None)
    return statements


def collect_requests(completeness: JsonObject) -> set[Location]:
    """Return the variables without a leading underscore for which pyright asks for an annotation."""
    root, requests = Path(completeness["packageRootDirectory"]), set()
    for symbol in completeness["symbols"]:
        name = symbol["name"].rpartition(".")[2]
        for diagnostic in symbol["diagnostics"]:
            path, message = Path(diagnostic["file"]), diagnostic["message"]
            if name.startswith("_") or not path.is_relative_to(root) or "range" not in diagnostic:
                continue
            statement = map_statements(path).get(diagnostic["range"]["start"]["line"] + 1)
            is_unknown = message.startswith(UNKNOWN_MESSAGES) and isinstance(statement, ast.Assign)
            if statement and (is_unknown or message.startswith(AMBIGUOUS_MESSAGE)):
                requests.add(Location(path.relative_to(root.parent).as_posix(), statement.lineno, name))
    return requests


def describe_variable(variable: MeasuredVariable) -> str:
    """Return the kind of `variable`: its status, and the forms of its values."""
    values = [assignment.value for assignment in variable.assignments]
    forms = sorted({value.text if value.kind == "literal" else value.kind for value in values})
    count = "once" if len(values) == 1 else "repeatedly"
    return "annotated" if variable.status == "annotated" else f"{variable.status}, assigned {count}: {', '.join(forms)}"


def compare_package(package: str, python: Path) -> Comparison:
    completeness = run_pyright(package, python)
    requests, listed = collect_requests(completeness), {symbol["name"] for symbol in completeness["symbols"]}
    matched, kinds, extra, unlisted_count = set(), {}, {}, 0
    with tempfile.TemporaryDirectory() as root:
        shutil.copytree(completeness["packageRootDirectory"], Path(root, package))
        Path(root, "pyproject.toml").write_text(f"[tool.annocov]\npaths = ['{package}']\n")
        with open_project(start=Path(root)) as session:
            for variable in measure(session).variables:
                locations = [Location(variable.path, store.line, store.name) for store in variable.assignments]
                kinds |= dict.fromkeys(locations, describe_variable(variable))
                if not variable.is_missing:
                    continue
                if not requests.isdisjoint(locations):
                    matched |= requests.intersection(locations)
                elif variable.is_in_scope("public") or f"{variable.module}.{variable.name}" in listed:
                    extra[locations[0]] = kinds[locations[0]]
                else:
                    unlisted_count += 1
    missed = {location: kinds.get(location, "not measured") for location in sorted(requests - matched)}
    return Comparison(len(matched), missed, extra, unlisted_count)


def print_figures(label: str, comparison: Comparison) -> bool:
    """Print the recall and precision of `comparison`, and return whether both reach their minimum."""
    count = comparison.match_count
    request_count, missing_count = count + len(comparison.missed), count + len(comparison.extra)
    print(
        f"{label}: recall {count}/{request_count} ({format_percent(count, request_count)}),"
        f" precision {count}/{missing_count} ({format_percent(count, missing_count)});"
        f" {comparison.unlisted_count} more are missing outside the interface",
        flush=True,
    )
    return count >= MIN_RECALL * request_count and count >= MIN_PRECISION * missing_count


def check_packages(packages: list[str], python: Path, should_list: bool) -> bool:
    """Print the figures of each of `packages`, their total, and the kinds of variables that differ."""
    total = Comparison(0, {}, {}, 0)
    for package in packages:
        comparison = compare_package(package, python)
        print_figures(package, comparison)
        total = Comparison(
            total.match_count + comparison.match_count,
            total.missed | comparison.missed,
            total.extra | comparison.extra,
            total.unlisted_count + comparison.unlisted_count,
        )
    is_sufficient = print_figures("Total", total)
    for title, kinds in (("Only pyright", total.missed), ("Only annocov", total.extra)):
        for kind, count in Counter(kinds.values()).most_common():
            print(f"  {title}: {count} {kind}")
            for path, line, name in (location for location in kinds if should_list and kinds[location] == kind):
                print(f"    {path}:{line} {name}")
    return is_sufficient


if __name__ == "__main__":
    interpreter = corpora.ensure_environment("variables", "--no-compile", *DEVELOPMENT, *HELD_OUT)
    arguments = [argument for argument in sys.argv[1:] if argument != "--list"]
    default_groups = [[requirement.partition("==")[0] for requirement in group] for group in (DEVELOPMENT, HELD_OUT)]
    groups = [arguments] if arguments else default_groups
    results = [check_packages(group, interpreter, "--list" in sys.argv) for group in groups]
    sys.exit(0 if all(results) else 1)
