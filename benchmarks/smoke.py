"""Run every command on large codebases, and print crashes, unreadable files and unexpected findings.

python -m benchmarks.smoke [stdlib | REQUIREMENT]...
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks import corpora
from benchmarks.corpora import commit_all, fetch_corpus

LIBRARIES = (
    *("stdlib", "torch==2.13.0", "pandas==3.1.2", corpora.DJANGO, "sympy==1.14.0", "scipy==1.17.1"),
    *("scikit-learn==1.9.1", "matplotlib==3.11.2", "sqlalchemy==2.1.10", "numpy==2.4.6", "astropy==8.0.3"),
    *("twisted==26.10.0", "jax==0.10.2", "xarray==2026.9.0"),
)
# The last command confirms that the draft and the fixes changed only annotations and docstrings.
COMMANDS = (
    *("report --by file", "status", "verify --fix", "draft", "tasks plan", "next-task --claim --user someone"),
    *("tasks list", "tasks board", "tasks sync"),
    *("examples", "lint --select all", "baseline", "html", "history", "badge", "lint --select all --fix"),
    *("examples --fix", "check --baseline annocov-baseline.txt", "check --base main --annotations-only"),
)


def _run_commands(library: str, root: Path) -> None:
    """Copy `library` into `root`, and run `COMMANDS` there in order."""
    source = Path(sysconfig.get_path("stdlib")) if library == "stdlib" else fetch_corpus(library)
    ignore = shutil.ignore_patterns("site-packages", "__pycache__", ".*_cache", "config-3*", "*.so")
    shutil.copytree(source, root, ignore=ignore, dirs_exist_ok=True)
    commit_all(root)
    file_count = sum(file.suffix in (".py", ".pyi") for file in root.rglob("*"))
    for command in COMMANDS:
        arguments = [str(corpora.BIN_DIRECTORY / "annocov"), *command.split(), "--format", "json"]
        start = time.perf_counter()
        process = subprocess.run(arguments, cwd=root, capture_output=True, text=True, timeout=1800, check=False)
        print(f"  {time.perf_counter() - start:4.0f} s  {command}", flush=True)
        if process.returncode > 1 or "Traceback" in process.stderr:
            print(f"  FAILED {command}: {process.stderr[-1000:]}")
            continue
        result = json.loads(process.stdout)
        issues = result.get("findings", [])
        if command.startswith("report"):
            issues = result["errors"]
            print(f"{library}: {file_count:,} files, {len(result['rows']):,} read, {len(result['errors'])} named")
        if command.startswith("verify"):
            print(f"  {result['summary']['files']:,} verified, {len(result['summary']['not_verified'])} named")
        for issue in issues:
            if command.startswith(("check", "report")) or "annocov" in issue["message"].replace("`annocov", ""):
                print(f"  {command}: {issue['path']}:{issue['line']}: {issue['message'][:120]}")


if __name__ == "__main__":
    for library in sys.argv[1:] or LIBRARIES:
        with tempfile.TemporaryDirectory() as temp_directory:
            _run_commands(library, Path(temp_directory))
