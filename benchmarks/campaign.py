"""Simulate a campaign end to end on two untyped libraries, following the docs: python -m benchmarks.campaign

annocov is installed from a wheel into a separate environment, as with pipx. Slots that `draft` leaves unannotated
get `Any`. Before that, the script makes four common contributor mistakes, and the gate must report each.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from annocov import open_project
from benchmarks import corpora
from benchmarks.corpora import JsonObject, commit_all, create_temp_copy, fetch_sdist, run_git

# The dependencies of each library. lmfit has NumPy-style docstrings, and pika has Sphinx-style ones.
LIBRARIES = {"lmfit==1.3.3": ("numpy", "scipy", "asteval", "uncertainties", "dill"), "pika==1.3.2": ("pip",)}
TASK_COUNT = 3


def install_annocov(directory: Path) -> Path:
    """Build a wheel, install it into a new environment in `directory`, and return the executable."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", directory, corpora.REPOSITORY_ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory / "tool"], check=True)
    bin_directory = directory / "tool" / corpora.BIN_DIRECTORY.name
    wheel = next(directory.glob("*.whl"))
    subprocess.run(
        [*pip, "--python", bin_directory / "python", "install", *corpora.CONSTRAINT_OPTIONS, wheel], check=True
    )
    return bin_directory / "annocov"


class CampaignSimulator:
    """A scripted maintainer and contributors, working in the git repository at `root`."""

    def __init__(self, executable: Path, root: Path) -> None:
        self.executable = executable
        self.root = root
        self.mistake_count = self.detected_count = 0

    def run_annocov(self, command: str, expected_exit_code: int = 0) -> JsonObject:
        arguments = [str(self.executable), *shlex.split(command), "--format", "json"]
        process = subprocess.run(arguments, cwd=self.root, capture_output=True, text=True, check=False)
        if process.returncode != expected_exit_code:
            raise SystemExit(f"annocov {command} exits {process.returncode}:\n{process.stdout[-3000:]}{process.stderr}")
        return json.loads(process.stdout)

    def commit_changes(self, message: str) -> None:
        run_git(self.root, "add", "-A")
        run_git(self.root, "commit", "-q", "--allow-empty", "-m", message)

    def fill_slots(self, task_id: str, annotation: str) -> Path:
        """Add `annotation` to each unannotated slot of the task `task_id`, and return the edited file."""
        with open_project(start=self.root) as session:
            gaps, project = session.require_campaign().get_state(task_id).gaps, session.project
            path = gaps[0].path
            facts, text = project.facts[path], project.read_text(path)
            slots = [slot for gap in gaps for slot in facts.get_signature(gap.facts).slots if slot.name in gap.missing]
            first_binding = next(binding for binding in facts.bindings if binding.target != "__future__")
            edits = [(project.get_line_index(path).get_offset(first_binding.line), "from typing import Any\n")]
        edits += [(slot.end, f"{' ->' if slot.name == 'return' else ':'} {annotation}") for slot in slots]
        for offset, insertion in sorted(edits, reverse=True):
            text = text[:offset] + insertion + text[offset:]
        (self.root / path).write_text(text)
        return self.root / path

    def check_mistake(self, task_id: str, expected_code: str) -> None:
        """Record whether the gate reports `expected_code` for the uncommitted changes, and then discard them."""
        findings = self.run_annocov(f"check --task {task_id} --annotations-only", 1)["findings"]
        self.mistake_count += 1
        self.detected_count += any(finding["code"] == expected_code for finding in findings)
        run_git(self.root, "checkout", "-q", ".")

    def simulate_mistakes(self, task_id: str, unrelated_file: Path) -> None:
        self.check_mistake(task_id, "task-incomplete")
        self.fill_slots(task_id, '"Strng"')
        self.check_mistake(task_id, "invalid-annotation")
        file = self.fill_slots(task_id, "Any")
        file.write_text(f"{file.read_text()}print('debug')\n")
        self.check_mistake(task_id, "runtime-change")
        self.fill_slots(task_id, "Any")
        unrelated_file.write_text(f"{unrelated_file.read_text()}# tidied\n")
        self.check_mistake(task_id, "outside-task")

    def simulate_pull_request(self, pull_number: int) -> None:
        """Claim the next task, complete it on a branch, and merge the branch with GitHub's commit message."""
        run_git(self.root, "checkout", "-q", "-b", f"work-{pull_number}")
        [task] = self.run_annocov(f"next-task --claim --user user-{pull_number}")["tasks"]
        self.run_annocov(f"draft --task {task['id']}")
        self.commit_changes("Draft")
        if self.run_annocov(f"report --task {task['id']}")["summary"]["complete"] < task["functions"]:
            other_tasks = (
                other for other in self.run_annocov("tasks list")["tasks"] if other["paths"] != task["paths"]
            )
            self.simulate_mistakes(task["id"], self.root / next(other_tasks)["paths"][0])
            self.fill_slots(task["id"], "Any")
        self.run_annocov(f"check --task {task['id']} --annotations-only")
        self.commit_changes(task["title"])
        run_git(self.root, "checkout", "-q", "main")
        message = f"Merge pull request #{pull_number} from user-{pull_number}/work\n\n{task['title']}"
        run_git(self.root, "merge", "-q", "--no-ff", "-m", message, f"work-{pull_number}")

    def run_campaign(self) -> list[object]:
        """Run every step of the campaign, and return the cells of its row in the result table."""
        before = self.run_annocov("report")["summary"]
        self.run_annocov("check")
        self.run_annocov("draft")
        self.run_annocov("check --annotations-only")
        self.commit_changes("Draft annotations")
        after = self.run_annocov("report")["summary"]
        self.run_annocov("tasks plan")
        self.commit_changes("Plan tasks")
        for pull_number in range(1, TASK_COUNT + 1):
            self.simulate_pull_request(pull_number)
        self.run_annocov("tasks sync")
        tasks = self.run_annocov("tasks list")["tasks"]
        credited_count = sum(task["status"] == "done" and bool(task["assignee"] and task["pr"]) for task in tasks)
        self.run_annocov("html --examples --verify")
        page_count = len(list((self.root / "annocov-html").rglob("*.html")))
        unannotated_count, drafted_count = before["slots"] - before["filled"], after["filled"] - before["filled"]
        mistakes_cell = f"{self.detected_count} of {self.mistake_count}"
        return [
            unannotated_count,
            f"{drafted_count} ({drafted_count / unannotated_count:.0%})",
            len(tasks),
            mistakes_cell,
            f"{credited_count} of {TASK_COUNT}",
            page_count,
        ]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as temp_directory:
        executable = install_annocov(Path(temp_directory))
        for requirement, dependencies in LIBRARIES.items():
            with create_temp_copy(fetch_sdist(requirement)) as root:
                python = corpora.ensure_environment(requirement.partition("=")[0], *dependencies)
                with (root / "pyproject.toml").open("a") as pyproject:
                    pyproject.write(f'\n[tool.annocov]\npython = "{python}"\n')
                commit_all(root)
                rows.append([requirement, *CampaignSimulator(executable, root).run_campaign()])
    headers = ["Library", "Bare slots", "Drafted", "Tasks", "Mistakes named", "Done and credited", "Pages"]
    print(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main()
