"""Check annocov's table of the standard library against interpreters, or write it from them.

    python -m benchmarks.stdlib_table [--write] PYTHON...

To write it, give one interpreter of each version from 3.7 on.
"""

import argparse
import collections.abc
import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

import msgspec
import mypy

from annocov.runtime.stdlib import (
    STDLIB_TABLE_PATH,
    UNLIMITED_COUNT,
    UNSUPPORTED_VERSION,
    Arity,
    MinVersions,
    load_stdlib_table,
)
from annocov.scan.scanner import scan_module
from benchmarks.stdlib_probe import TYPE_VARIABLES

TYPESHED_DIRECTORY = Path(mypy.__file__).with_name("typeshed") / "stdlib"
OPERATIONS = tuple(field for field in MinVersions.__struct_fields__ if field != "removed")
# These have import side effects, are applications, or are built only on some platforms.
EXCLUDED_MODULES = {"antigravity", "this", "idlelib", "turtledemo", "turtle", "tkinter", "test", "lib2to3"}
EXCLUDED_MODULES |= {"ensurepip", "pydoc_data", "encodings", "distutils", "site", "nis", "readline", "dbm"}
# Stubs of public functions use types from these, and every build has them.
INCLUDED_PRIVATE_MODULES = {"_io", "_csv", "_thread", "_collections_abc", "_operator", "_ast", "_struct", "_weakref"}
# Runs on every Python from 3.7.
LIST_MODULES_SCRIPT = """
import os, pkgutil, sys
def print_modules(directory, prefix):
    for module in pkgutil.iter_modules([directory]):
        print(prefix + module.name)
        if module.ispkg:
            print_modules(os.path.join(directory, module.name), prefix + module.name + ".")
print(*sys.builtin_module_names, "collections.abc", "os.path")
for directory in sys.path:
    print_modules(directory, "")
"""
# The supported operations by minor version, and then by "module" or "module:name". A non-type has an empty list.
type SupportMatrix = dict[int, dict[str, list[str]]]


class ProbeResult(msgspec.Struct):
    """The output of stdlib_probe.py on one interpreter."""

    minor: int
    operations: dict[str, list[str]]
    unbuilt_modules: list[str]
    argument_counts: dict[str, list[int]]
    keywords: dict[str, dict[str, bool]]

    def get_operations(self, name: str) -> list[str] | None:
        return self.operations.get(":".join(name.rsplit(".", 1)))

    def get_arity(self, name: str) -> Arity:
        """Return the arity of `name`, which must exist on this version."""
        operations = self.get_operations(name)
        if operations and "subscript" not in operations:
            return Arity(0, 0)
        counts = self.argument_counts.get(name, [1, len(TYPE_VARIABLES)]) or [0]
        return Arity(counts[0], UNLIMITED_COUNT if counts[-1] == len(TYPE_VARIABLES) else counts[-1])


def run_python(python: str, *arguments: str, stdin: str = "") -> str:
    """Run `python` in isolated mode without site-packages, and return its stdout."""
    process = subprocess.run(
        [python, "-I", "-S", *arguments], input=stdin, stdout=subprocess.PIPE, text=True, check=True
    )
    return process.stdout


def should_probe(module: str) -> bool:
    if module in INCLUDED_PRIVATE_MODULES:
        return True
    top_package = module.partition(".")[0]
    return (
        top_package not in EXCLUDED_MODULES
        and not top_package.startswith(("_", "xx"))
        and "._" not in module
        and ".test." not in f"{module}."
    )


def run_probes(pythons: list[str]) -> list[ProbeResult]:
    """Run stdlib_probe.py on each of `pythons`, and return the results in ascending order of version."""
    modules = {name for python in pythons for name in run_python(python, "-c", LIST_MODULES_SCRIPT).split()}
    script = str(Path(__file__).with_name("stdlib_probe.py"))
    names_by_module: dict[str, list[str]] = {module: [] for module in sorted(filter(should_probe, modules))}
    names_by_module["collections"] += collections.abc.__all__  # before 3.10, only `__getattr__` served these

    def run_probe(python: str) -> ProbeResult:
        return msgspec.json.decode(run_python(python, script, stdin=json.dumps(names_by_module)), type=ProbeResult)

    # The first pass finds the names of all versions, so that the second can tell a deprecated name from a removed one.
    for qualified_name in {name for python in pythons for name in run_probe(python).operations if ":" in name}:
        module, _, name = qualified_name.partition(":")
        names_by_module[module].append(name)
    return sorted(map(run_probe, pythons), key=lambda result: result.minor)


def build_support_matrix(results: list[ProbeResult]) -> SupportMatrix:
    """Return the operations in `results`, omitting the modules that any interpreter was built without."""
    unbuilt_modules = {module for result in results for module in result.unbuilt_modules}
    return {
        result.minor: {
            name: supported
            for name, supported in result.operations.items()
            if name.partition(":")[0] not in unbuilt_modules
        }
        for result in results
    }


def compute_min_versions(matrix: SupportMatrix, name: str) -> tuple[int, ...]:
    """Return the first minor version in which `name` supports each of `OPERATIONS`, and that of its removal.

    In a version where `name` is not a type, nothing was probed, so every operation counts as supported.
    """
    supported = {minor: names[name] or OPERATIONS for minor, names in matrix.items() if name in names}
    first_versions = (
        min((minor for minor in supported if operation in supported[minor]), default=UNSUPPORTED_VERSION)
        for operation in OPERATIONS
    )
    last_version = max(supported, default=max(matrix))
    return (*first_versions, last_version + 1 if last_version < max(matrix) else UNSUPPORTED_VERSION)


def collect_stub_types(module: str) -> set[str]:
    """Return the classes and private names in the typeshed stub of `module`, except platform-specific ones."""
    path = TYPESHED_DIRECTORY / module.replace(".", "/")
    stub = path / "__init__.pyi" if path.is_dir() else path.with_suffix(".pyi")
    if not stub.is_file():
        return set()
    names = set()
    for binding in scan_module(stub.read_text()).bindings:
        if not binding.name.isidentifier() or binding.name.startswith("__") or binding.kind == "def":
            continue
        if not binding.name.startswith("_"):
            is_type = binding.kind == "class" and not binding.is_conditional
        elif binding.kind == "import":
            is_type = binding.is_reexported
        else:
            is_type = module != "builtins" and (not binding.is_conditional or binding.guard == "version")
        if is_type:
            names.add(f"{module}:{binding.name}")
    return names


def format_arities(results: list[ProbeResult]) -> list[str]:
    """Return a TOML line for each name that limits its type arguments, with each version that changed the limits."""
    lines = []
    for name in sorted({name for result in results for name in result.argument_counts}):
        changes: dict[int, Arity] = {}
        for result in results:
            if result.get_operations(name) is not None and [result.get_arity(name)] != list(changes.values())[-1:]:
                changes[result.minor] = result.get_arity(name)
        if set(changes.values()) - {(1, UNLIMITED_COUNT)}:
            fields = ", ".join(f"{minor} = {list(arity)}" for minor, arity in changes.items())
            lines.append(f'"{name}" = {{ {fields} }}')
    return lines


def format_keywords(results: list[ProbeResult]) -> list[str]:
    """Return a TOML line for each factory, with the first version of each keyword."""
    lines = []
    for name, keywords in results[-1].keywords.items():
        versions = {
            keyword: min(
                (result.minor for result in results if result.keywords.get(name, {}).get(keyword)),
                default=UNSUPPORTED_VERSION,
            )
            for keyword in keywords
        }
        fields = ", ".join(f"{keyword} = {minor}" for keyword, minor in versions.items())
        lines.append(f'"{name}" = {{ {fields} }}')
    return lines


def write_table(results: list[ProbeResult]) -> None:
    """Generate annocov/runtime/stdlib.toml from `results`, adding the types that exist only in typeshed."""
    matrix = build_support_matrix(results)
    groups: dict[tuple[int, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    types = {name for names in matrix.values() for name, supported in names.items() if supported}
    stub_types = {name for module in types if ":" not in module for name in collect_stub_types(module)}
    # Type inference tools refer to the types of a private module through the public one: `io` for `_io`.
    stub_types |= {name[1:] for name in stub_types if name[0] == "_" and name[1:].partition(":")[0] in types}
    for name in sorted(types | stub_types.difference(*matrix.values())):
        module, _, member = name.partition(":")
        groups[compute_min_versions(matrix, name)][module].append(member or ".")
    lines = [
        "# Written by `python -m benchmarks.stdlib_table --write`. Each number is the first minor version of",
        f"# Python 3 in which something works, or {UNSUPPORTED_VERSION} for none. A dot stands for the module itself.",
        f"oldest = {min(matrix)}",
        f"newest = {max(matrix)}",
        f"\n# The minimum and maximum number of type arguments from each version on; {UNLIMITED_COUNT} for no limit.",
        "[arities]",
        *format_arities(results),
        "\n[keywords]",
        *format_keywords(results),
    ]
    for versions, modules in sorted(groups.items()):
        pairs = zip(MinVersions.__struct_fields__, versions, strict=True)
        fields = ", ".join(f"{field} = {minor}" for field, minor in pairs)
        lines += ["", "[[groups]]", f"since = {{ {fields} }}", "[groups.names]"]
        for module, members in modules.items():
            members_text = "\n    ".join(textwrap.wrap(" ".join(members), 90))
            quotes = '"""' if "\n" in members_text else '"'
            lines.append(f'"{module}" = {quotes}{members_text}{quotes}')
    STDLIB_TABLE_PATH.write_text("\n".join([*lines, ""]))


def check_table(matrix: SupportMatrix) -> int:
    """Return how many supported operations the table rejects, which must be 0. False negatives are only printed."""
    table, false_positive_count = load_stdlib_table().versions_by_name, 0
    for minor, names in matrix.items():
        checked_count = false_negative_count = 0
        for name, supported in names.items():
            min_versions = table.get(name.replace(":", "."))
            if not supported or min_versions is None:
                continue
            for operation in OPERATIONS:
                checked_count += 1
                if getattr(min_versions, operation) <= minor < min_versions.removed:
                    false_negative_count += operation not in supported
                elif operation in supported:
                    false_positive_count += 1
                    print(f"3.{minor}: {name} has {operation}, which the table denies")
        print(f"3.{minor}: {checked_count:,} facts checked; {false_negative_count} failures that the table lets pass")
    return false_positive_count


def check_call_forms(result: ProbeResult) -> int:
    """Return how many arities and keywords of the table differ from those in `result`, which must be 0."""
    table = load_stdlib_table()
    differences = [
        f"{name} takes {result.get_arity(name)}"
        for name in result.argument_counts
        if result.get_arity(name) != (table.get_arity(name, result.minor) or (1, UNLIMITED_COUNT))
    ]
    differences += [
        f"{name} takes {keyword}="
        for name, keywords in result.keywords.items()
        for keyword, is_supported in keywords.items()
        if is_supported and table.keywords[name][keyword] > result.minor
    ]
    for difference in differences:
        print(f"3.{result.minor}: {difference}, which the table denies")
    return len(differences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("pythons", nargs="+")
    options = parser.parse_args()
    results = run_probes(options.pythons)
    if options.write:
        write_table(results)
    sys.exit(1 if check_table(build_support_matrix(results)) + sum(map(check_call_forms, results)) else 0)


if __name__ == "__main__":
    main()
