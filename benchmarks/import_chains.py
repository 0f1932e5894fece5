"""Measure how the cost of `verify` and `check` grows with the length of an import chain.

python -m benchmarks.import_chains [MODULE_COUNT [SHAPE...]]

Each command runs without a cache on MODULE_COUNT modules, and on four times as many. The CPU time includes annocov's
workers and mypy. The call count is that of annocov's main thread, and does not depend on the machine's load.
"""

import cProfile
import os
import sys
import tempfile
from pathlib import Path

from annocov import check_gate, open_project, verify_annotations
from benchmarks.corpora import commit_all

_FACTOR = 4
# The text of each module but the first. In a ring, the first module imports the last.
SHAPES = {
    "from": "from lib.m{previous} import Item\ndef f{index}(item: Item) -> None: ...\n",
    "star": "from lib.m{previous} import *\ndef f{index}(item: Item) -> None: ...\n",
    "module": "import lib.m{previous}\nclass Item: ...\ndef f{index}(item: lib.m{previous}.Item) -> None: ...\n",
    "ring": "import lib.m{previous}\ndef f{index}(item: int) -> None: ...\n",
}


def generate_chain(shape: str, module_count: int) -> dict[str, str]:
    files = {f"lib/m{index}.py": SHAPES[shape].format(index=index, previous=index - 1) for index in range(module_count)}
    first_import = f"import lib.m{module_count - 1}\n" if shape == "ring" else ""
    return files | {"lib/__init__.py": "", "lib/m0.py": f"{first_import}class Item: ...\n"}


def _measure_command(root: Path, command: str) -> tuple[float, int]:
    """Return the CPU seconds and the call count of `command` in `root`."""
    start = sum(os.times()[:4])
    with cProfile.Profile() as profile, open_project(start=root, cache=False) as session:
        check_gate(session, base="main") if command == "check" else verify_annotations(session)
    return sum(os.times()[:4]) - start, sum(entry.callcount for entry in profile.getstats())


def _measure_chain(shape: str, module_count: int) -> dict[str, tuple[float, int]]:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        (root / "lib").mkdir()
        for path, text in generate_chain(shape, module_count).items():
            (root / path).write_text(text)
        commit_all(root)
        first = root / "lib/m0.py"
        first.write_text(first.read_text().replace("...", "size: int"))
        return {command: _measure_command(root, command) for command in ("verify", "check")}


def main(module_count: str = "750", *shapes: str) -> None:
    for shape in shapes or SHAPES:
        short, long = (_measure_chain(shape, int(module_count) * factor) for factor in (1, _FACTOR))
        for command, (seconds, calls) in short.items():
            long_seconds, long_calls = long[command]
            print(
                f"{shape} {command}: {seconds:.1f} to {long_seconds:.1f} CPU s ({long_seconds / seconds:.1f} times), "
                f"{calls:,} to {long_calls:,} calls ({long_calls / calls:.1f} times)",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
