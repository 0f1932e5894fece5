"""Check annocov's counts against three oracles: ruff, an unpruned libcst parse, and importing Paddle."""

import json
import subprocess
import sysconfig
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from annocov.scan.scanner import build_module_facts
from annocov.scan.syntax.parser import parse_pruned, parse_unpruned
from annocov.source.text import decode_text
from annocov.source.tree import UnreadableFileError
from benchmarks import corpora
from benchmarks.corpora import fetch_corpus, run_annocov

LIBRARIES = (corpora.PADDLE_BEFORE, corpora.PADDLE, corpora.DJANGO, corpora.NETWORKX)
# Prints the path and qualified name of each function in the `__all__` of the modules named on stdin.
LIST_EXPORTS_SCRIPT = """
import importlib, inspect, json, os, sys, paddle
root, functions = os.path.dirname(paddle.__path__[0]), set()
for name in json.load(sys.stdin):
    try:
        module = importlib.import_module(name)
    except Exception:
        continue
    for member in getattr(module, "__all__", ()):
        value = inspect.unwrap(getattr(module, member, None))
        if inspect.isfunction(value) and value.__code__.co_filename.startswith(paddle.__path__[0]):
            functions.add((os.path.relpath(value.__code__.co_filename, root), value.__code__.co_qualname))
print(json.dumps(sorted(functions)))
"""


def compare_with_ruff(root: Path) -> None:
    """Compare the number of unannotated slots in each file with ruff's count, and print possible causes."""
    options = ["--isolated", "--no-cache", "--ignore-noqa", "--no-respect-gitignore", "--output-format=json"]
    options += ["--select=ANN001,ANN002,ANN003,ANN2", "--config=lint.flake8-annotations.mypy-init-return=true"]
    command = [str(corpora.BIN_DIRECTORY / "ruff"), "check", *options, "--config=exclude=[]", "--target-version=py313"]
    violations = json.loads(subprocess.run(command, cwd=root, capture_output=True, check=False).stdout)
    expected = Counter(Path(violation["filename"]).relative_to(root).as_posix() for violation in violations)
    with corpora.create_temp_copy(root) as copy:
        (copy / "pyproject.toml").write_text('[tool.annocov]\npaths = ["."]\n')  # ruff counts the tests too
        actual = Counter(
            function["path"] for function in run_annocov(copy, "report")["functions"] for _ in function["missing"]
        )
    differing_paths = sorted(path for path in {*actual, *expected} if actual[path] != expected[path])
    print(f"{root.name}: {actual.total():,} bare, ruff {expected.total():,}; {len(differing_paths)} differ")
    for path in differing_paths:
        text = (root / path).read_text()
        causes = {
            "stub": (root / f"{path}i").exists(),
            "TYPE_CHECKING": "TYPE_CHECKING" in text,
            "overloads": "overload" in text,
            "__new__": "__new__" in text,
        }
        print(f"  {path}: {actual[path]}, ruff {expected[path]} {[cause for cause in causes if causes[cause]]}")


def _has_equal_facts(file: Path) -> bool | None:
    """Return whether pruning preserves the facts of `file`, or None if libcst cannot parse it unpruned."""
    try:
        text = decode_text(file.read_bytes())
        unpruned = parse_unpruned(text)
    except UnreadableFileError:
        return None
    return build_module_facts(unpruned) == build_module_facts(parse_pruned(text))


def compare_with_unpruned_parse(root: Path) -> None:
    files = sorted(
        file for file in root.rglob("*.py*") if file.suffix in (".py", ".pyi") and "site-packages" not in file.parts
    )
    with ProcessPoolExecutor() as pool:
        results = dict(zip(files, pool.map(_has_equal_facts, files, chunksize=20), strict=True))
    counts = Counter(results.values())
    print(f"{root.name}: {counts[True]:,} files equal a whole parse, {counts[False]} differ")
    for file, is_equal in results.items():
        if not is_equal:
            print(f"  {file.relative_to(root)}: {'no whole parse' if is_equal is None else 'differs'}")


def compare_with_runtime_exports() -> None:
    """Compare the module-level functions of the `exported` scope with those that Paddle exports at run time."""
    root = fetch_corpus(corpora.PADDLE_AFTER)
    python = corpora.ensure_environment("paddle-installed", corpora.PADDLE_AFTER, "setuptools")
    module_parts = [
        file.relative_to(root).with_suffix("").parts
        for file in root.glob("paddle/**/*.py")
        if b"__all__" in file.read_bytes()
    ]
    modules = [".".join(parts).removesuffix(".__init__") for parts in module_parts]
    public_modules_json = json.dumps(sorted(module for module in modules if "._" not in module))
    with tempfile.TemporaryDirectory() as temp_directory:  # importing Paddle writes a log to the working directory
        process = subprocess.run(
            [python, "-I", "-c", LIST_EXPORTS_SCRIPT],
            input=public_modules_json,
            cwd=temp_directory,
            capture_output=True,
            text=True,
            check=True,
        )
    expected = {(path, name) for path, name in json.loads(process.stdout.splitlines()[-1]) if "." not in name}
    functions = run_annocov(root, "report", "--scope", "exported")["functions"]
    actual = {(function["path"], function["name"]) for function in functions if "." not in function["name"]}
    actual = {key for key in actual if key[0].endswith(".py")}  # the others are stubs of native functions
    common_count = len(actual & expected)
    print(f"exported: {len(actual):,} found, {len(expected):,} by importing, {common_count:,} in both", end=" ")
    print(f"({common_count / len(actual):.1%} and {common_count / len(expected):.1%})")
    print(f"  only found: {sorted(actual - expected)}\n  only by importing: {sorted(expected - actual)}")


if __name__ == "__main__":
    for library in LIBRARIES:
        compare_with_ruff(fetch_corpus(library))
    compare_with_runtime_exports()
    for library in LIBRARIES[1:]:
        compare_with_unpruned_parse(fetch_corpus(library))
    compare_with_unpruned_parse(Path(sysconfig.get_path("stdlib")))
