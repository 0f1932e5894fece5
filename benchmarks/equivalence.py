"""Run each `--annotations-only` case before and after its change, and compare the outcome with the gate's result.

python -m benchmarks.equivalence [PYTHON]

PYTHON is an interpreter that has `DEPENDENCIES`. By default, they are installed into a temporary environment.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from annocov import check_gate, open_project
from benchmarks.corpora import commit_all
from benchmarks.equivalence_cases import RUNTIME_CHANGES, TYPING_ONLY_CHANGES, Case

DEPENDENCIES = ("attrs", "beartype", "fastapi", "msgspec", "pydantic", "sqlalchemy", "typer")
PROBE_TEMPLATE = """
try:
    import m
    print(repr({}))
except SystemExit as stop:
    print("exit", stop.code)
except Exception as error:
    sys.exit(type(error).__name__)
"""


def _create_environment(directory: Path) -> str:
    """Create a virtual environment with `DEPENDENCIES` in `directory`, and return its interpreter."""
    venv.create(directory, with_pip=True)
    python = str(directory / "bin" / "python")
    subprocess.run([python, "-m", "pip", "install", "--quiet", *DEPENDENCIES], check=True)
    return python


def _run_probe(python: str, root: Path, case: Case, is_after: bool) -> tuple[int, str]:
    """Write one version of `case` into `root`, and return the exit code and stdout of its probe."""
    for path, text in case.render_files(is_after).items():
        (root / path).write_text(text, encoding="utf-8")
    script = f"import sys\nsys.dont_write_bytecode = True\n{PROBE_TEMPLATE.format(case.probe)}"
    process = subprocess.run([python, "-c", script], cwd=root, capture_output=True, text=True)
    return process.returncode, process.stdout


def _check_case(python: str, root: Path, name: str, case: Case) -> bool:
    """Return whether the gate rejects `case` exactly if its probe's result changes. An accepted case must also run."""
    before = _run_probe(python, root, case, is_after=False)
    commit_all(root)
    after = _run_probe(python, root, case, is_after=True)
    with open_project(start=root) as session:
        result = check_gate(session, base="main", annotations_only=True, verify=False, examples=False)
    is_rejected = any(finding.code == "runtime-change" for finding in result.findings)
    print(f"{'differs' if before != after else 'same':8}{'refused' if is_rejected else 'passed':8}{name}")
    return is_rejected == (before != after) and (is_rejected or before[0] == 0)


def main() -> None:
    cases = RUNTIME_CHANGES | TYPING_ONLY_CHANGES
    with tempfile.TemporaryDirectory() as temp_directory:
        python = sys.argv[1] if sys.argv[1:] else _create_environment(Path(temp_directory, "environment"))
        failed_names = [
            name
            for name, case in cases.items()
            if not _check_case(python, Path(tempfile.mkdtemp(dir=temp_directory)), name, case)
        ]
    print(f"The gate agrees with Python on {len(cases) - len(failed_names)} of {len(cases)} cases.")
    sys.exit(f"It does not on: {', '.join(failed_names)}" if failed_names else 0)


if __name__ == "__main__":
    main()
