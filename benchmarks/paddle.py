"""Report Paddle's coverage by task, before and after its typing campaign."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.corpora import BIN_DIRECTORY, PADDLE_AFTER, PADDLE_BEFORE, fetch_corpus

REGISTRY_PATH = Path(__file__).with_name("paddle-tasks.yaml")


def main() -> None:
    for requirement in (PADDLE_BEFORE, PADDLE_AFTER):
        root = fetch_corpus(requirement)
        shutil.copyfile(REGISTRY_PATH, root / "tasks.yaml")
        print(f"\n{requirement}, in {root}\n", flush=True)
        subprocess.run([BIN_DIRECTORY / "annocov", "report", "--by", "task"], cwd=root, check=True)


if __name__ == "__main__":
    main()
