"""Run actionlint on the workflows in the docs. With shellcheck on PATH, it checks their scripts too."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[1]


def main() -> int:
    with tempfile.TemporaryDirectory() as temp_directory:
        repository = Path(temp_directory)
        (repository / ".git").mkdir()
        workflow_directory = repository / ".github" / "workflows"
        workflow_directory.mkdir(parents=True)
        shutil.copy(REPOSITORY_ROOT / "action.yml", repository)
        for doc_file in (REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md")):
            blocks = re.findall(r"(?ms)^```yaml\n(.*?)^```", doc_file.read_text("utf-8"))
            for index, block in enumerate(blocks, 1):
                if "\njobs:\n" in block:
                    # actionlint reads the metadata and inputs of a local action only.
                    workflow = block.replace("OWNER/annocov@REF", "./")
                    (workflow_directory / f"{doc_file.stem}-{index}.yml").write_text(workflow, "utf-8")
        print("actionlint:", *sorted(file.name for file in workflow_directory.iterdir()), flush=True)
        return subprocess.run(["actionlint"], cwd=repository, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
