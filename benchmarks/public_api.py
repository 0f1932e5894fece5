"""Compare the `public` scope with the functions that are reachable by importing real packages.

python -m benchmarks.public_api [PACKAGE...]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import corpora
from benchmarks.corpora import JsonObject

MIN_RECALL = 0.98
PACKAGES = {
    "skimage": "scikit-image==0.26.0",
    "django": corpora.DJANGO,
    "requests": "requests==2.34.2",
    "numpy": "numpy==2.4.6",
    "ibis": "ibis-framework[duckdb]==12.0.0",
    "kedro_datasets": "kedro-datasets==9.6.0",
    "networkx": corpora.NETWORKX,
    "sqlalchemy": "sqlalchemy==2.1.10",
    "docx": "python-docx==1.2.0",
    "click": "click==8.5.1",
}
PROBE_PATH = Path(__file__).with_name("public_api_probe.py")


def _select_ignored_names(directory: str, names: list[str]) -> list[str]:
    """Return the `names` that `shutil.copytree` should skip: tests, and files other than sources and stubs."""
    source_names = {name for name in names if name.endswith((".py", ".pyi")) or Path(directory, name).is_dir()}
    return [name for name in names if name not in source_names or name in ("tests", "conftest.py")]


def _get_function_key(function: JsonObject) -> tuple[str, str]:
    """Return a key that `function` shares with its stub and its overloads."""
    return function["path"].removesuffix("i"), function["name"]


def check_package(package: str, python: Path) -> bool:
    """Print the comparison for `package`, and return whether its recall is at least `MIN_RECALL`."""
    with tempfile.TemporaryDirectory() as temp_directory:
        process = subprocess.run(
            [python, "-I", PROBE_PATH, package], cwd=temp_directory, capture_output=True, text=True
        )
        if process.returncode:
            raise SystemExit(process.stderr)
        probe_result = json.loads(process.stdout.splitlines()[-1])
        root = Path(temp_directory, "project")
        shutil.copytree(probe_result["folder"], root / package, ignore=_select_ignored_names)
        (root / "pyproject.toml").write_text(f"[tool.annocov]\npaths = ['{package}']\n")
        public = set(map(_get_function_key, corpora.run_annocov(root, "report", "--scope", "public")["functions"]))
    reachable = {_get_function_key(function): function["route"] for function in probe_result["functions"]}
    missed = sorted(reachable.keys() - public)
    recall = 1 - len(missed) / len(reachable)
    print(
        f"{package}: {len(reachable):,} reached, {len(missed)} missed, {recall:.2%} public;"
        f" {len(public - reachable.keys()):,} of {len(public):,} public were not reached;"
        f" {len(probe_result['failed'])} modules did not import",
        flush=True,
    )
    for path, name in missed:
        print(f"  {path} {name}, as {reachable[path, name]}")
    return recall >= MIN_RECALL


if __name__ == "__main__":
    interpreter = corpora.ensure_environment("interface", "--no-compile", *PACKAGES.values())
    results = [check_package(package, interpreter) for package in sys.argv[1:] or PACKAGES]
    sys.exit(0 if all(results) else 1)
