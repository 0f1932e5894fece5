"""Import each module named on standard input in a forked process, and print a JSON line for each one that raises.

The argument is the directory to import from. This runs on every Python from 3.10.
"""

import importlib
import json
import os
import sys
import traceback
import warnings
from pathlib import Path

# Importing these before the fork saves each child the time. They do not change each other's behaviour.
PRELOADED_MODULES = [
    "argparse",
    "array",
    "ast",
    "collections.abc",
    "contextlib",
    "csv",
    "dataclasses",
    "datetime",
    "decimal",
    "enum",
    "fractions",
    "functools",
    "inspect",
    "logging",
    "pathlib",
    "queue",
    "threading",
    "typing",
    "uuid",
    "weakref",
]


def read_method_annotations(module_name: str) -> None:
    classes = [value for value in vars(sys.modules[module_name]).values() if isinstance(value, type)]
    for owner in classes:
        if owner.__module__ == module_name:
            for member in vars(owner).values():
                getattr(member, "__annotations__", None)


def run_module_probe(module_name: str, root: Path) -> None:
    """Print the error of importing `module_name`, or else that of reading the annotations of its methods."""
    stage = "import"
    try:
        importlib.import_module(module_name)
        stage = "read"
        read_method_annotations(module_name)
    except Exception as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        lines = [(Path(file).relative_to(root).as_posix(), line) for file, line in frames if file.startswith(str(root))]
        print(json.dumps({"module": module_name, "stage": stage, "error": repr(error), "lines": lines}), flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    for module_name in PRELOADED_MODULES:
        importlib.import_module(module_name)
    sys.path.insert(0, sys.argv[1])
    for module_name in sys.stdin.read().split():
        process_id = os.fork()
        if not process_id:
            run_module_probe(module_name, Path(sys.argv[1]))
            os._exit(0)
        if os.waitpid(process_id, 0)[1]:
            sys.exit(f"the process that imports {module_name} crashed")


if __name__ == "__main__":
    main()
