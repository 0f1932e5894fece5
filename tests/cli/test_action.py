"""The steps of action.yml and the documented GitLab job, run in clones like those of their runners."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
import yaml

from tests.temp_project import REPOSITORY_ROOT

pytestmark = [pytest.mark.skipif(not shutil.which("bash"), reason="requires bash"), pytest.mark.xdist_group("action")]

ACTION = yaml.safe_load((REPOSITORY_ROOT / "action.yml").read_text("utf-8"))
STEPS_BY_ID = {step["id"]: step for step in ACTION["runs"]["steps"] if "id" in step}
CI_DOCS = (REPOSITORY_ROOT / "docs/ci.md").read_text("utf-8")
GITLAB_JOB = yaml.safe_load(re.findall(r"(?ms)^```yaml\n(.*?)^```", CI_DOCS)[-1])["annocov"]
# These shadow modules that the action imports, and create the file `ran` if they are executed.
SHADOWING_MODULES = dict.fromkeys(
    ("venv.py", "pip/__init__.py", "annocov.py", "sitecustomize.py", "libcst.py"),
    "import os\nopen(os.environ['RUNNER_TEMP'] + '/ran', 'w')\n",
)
REGISTRY = "version: 1\ntasks:\n  - id: A-1\n    paths: [lib/old.py]\n"


@pytest.fixture(scope="module")
def origin(make_temp_project):
    """A bare repository in which `work` and `main` both add a gap after they diverge."""
    project = make_temp_project()
    project.commit({"lib/old.py": "def old(x): ...\n", "tasks.yaml": REGISTRY, **SHADOWING_MODULES})
    project.commit(message="second").run_git("checkout -q -b work")
    project.commit({"lib/new.py": "def new(x): ...\n"}).commit(message="more").run_git("checkout -q main")
    project.commit({"lib/later.py": "def later(x): ...\n"}).run_git("checkout -q --detach")
    project.run_git("merge -q --no-ff --no-edit work")
    project.run_git("update-ref refs/pull/1/merge HEAD")
    bare_repository = make_temp_project()
    bare_repository.run_git(f"clone -q --mirror {project.root} .")
    return bare_repository


def expand_expressions(text, context):
    """Replace every `${{ a }}` or `${{ a || b }}` in `text` with its value in `context`."""

    def evaluate_expression(match):
        return next(filter(None, (context[name] for name in match[1].split(" || "))), "")

    return re.sub(r"\$\{\{ (.*?) }}", evaluate_expression, text)


class ActionJob:
    """A simulated job, with a shallow clone of `ref` and a virtual environment on PATH.

    Unless REAL_INSTALL is set, a symlink to the tests' environment replaces the install step.
    """

    def __init__(self, make_temp_project, origin, ref):
        self.clone, self.runner_temp = make_temp_project(), make_temp_project()
        self.clone.run_git("init -q")
        self.clone.run_git(f"remote add origin {origin.root.as_uri()}")
        self.clone.run_git(f"fetch -q --depth=1 origin {ref}")
        self.clone.run_git("checkout -q --detach FETCH_HEAD")
        self.runner_temp.write({"summary.md": "earlier\n", "path.txt": "", "env.txt": ""})
        self.venv_directory = self.runner_temp.root / "job"
        venv.create(self.venv_directory, symlinks=True)
        self.variables = {
            "GITHUB_REF": ref,
            "GITHUB_SHA": self.clone.run_git("rev-parse HEAD"),
            "GITHUB_EVENT_PATH": str(self.runner_temp.root / "event.json"),
            "GITHUB_STEP_SUMMARY": str(self.runner_temp.root / "summary.md"),
            "GITHUB_PATH": str(self.runner_temp.root / "path.txt"),
            "GITHUB_ENV": str(self.runner_temp.root / "env.txt"),
            "RUNNER_TEMP": str(self.runner_temp.root),
            "PYTHONPATH": str(self.clone.root),
            "PATH": f"{self.venv_directory / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }

    def restore_cache(self):
        """Simulate a cache hit, with the cache that the tests share."""
        (self.runner_temp.root / "annocov-cache").symlink_to(os.environ["ANNOCOV_CACHE_DIR"])
        return self

    def run_action(self, event_name, event, status, variables=(), **inputs):
        """Run the `run:` steps. Assert the exit `status`, and that the job's Python environment is unchanged."""
        self.runner_temp.write({"event.json": json.dumps(event)})
        context = {f"inputs.{name}": definition["default"] for name, definition in ACTION["inputs"].items()}
        context["inputs.title"] = event.get("pull_request", {}).get("title", "")
        context |= {f"inputs.{name}": value for name, value in inputs.items()}
        context |= {
            "github.action_path": str(REPOSITORY_ROOT),
            "runner.temp": str(self.runner_temp.root),
            "steps.python.outputs.python-path": sys.executable,
        }
        job_variables = os.environ | self.variables | {"GITHUB_EVENT_NAME": event_name, **dict(variables)}
        venv_paths = set(self.venv_directory.rglob("*"))
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            step_variables = {name: expand_expressions(value, context) for name, value in step["env"].items()}
            if step["id"] == "install" and not os.environ.get("REAL_INSTALL"):
                (self.runner_temp.root / "annocov-env").symlink_to(sys.prefix)
                continue
            result = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.clone.root / expand_expressions(step.get("working-directory", "."), context),
                env=job_variables | step_variables,
                capture_output=True,
                text=True,
            )
            if result.returncode:
                break
        assert "Traceback" not in result.stderr, result.stderr
        assert (step["id"], result.returncode) == ("check", status), result.stdout + result.stderr
        assert not (self.runner_temp.root / "ran").exists()
        assert (self.runner_temp.read("path.txt"), self.runner_temp.read("env.txt")) == ("", "")
        assert set(self.venv_directory.rglob("*")) == venv_paths
        return result


def list_error_paths(result):
    return sorted(set(re.findall(r"(?m)^::error file=([^,]+)", result.stdout)))


def test_action_checks_pull_request(make_temp_project, origin):
    job = ActionJob(make_temp_project, origin, "refs/pull/1/merge").restore_cache()
    event = {"pull_request": {"title": '[A-1] "; touch $RUNNER_TEMP/ran; $(touch $RUNNER_TEMP/ran)'}}
    result = job.run_action("pull_request", event, 1, {"GITHUB_BASE_REF": "main"})
    assert list_error_paths(result) == ["lib/new.py", "lib/old.py"]
    assert "task-incomplete" in result.stdout
    summary = job.runner_temp.read("summary.md")
    assert summary.startswith("earlier\n")
    assert "new-untyped" in summary
    assert job.clone.run_git("rev-list --count --all") == "3"
    assert job.clone.run_git("status --porcelain --ignored") == ""


def test_action_requires_head_checkout_for_pull_request_target(make_temp_project, origin):
    event = {"pull_request": {"head": {"sha": origin.run_git("rev-parse work")}}}
    variables = {"GITHUB_BASE_REF": "main", "GITHUB_SHA": origin.run_git("rev-parse main")}
    job = ActionJob(make_temp_project, origin, "refs/heads/main")
    job.run_action("pull_request_target", event, 2, variables)
    assert "pull_request.head.sha" in job.runner_temp.read("summary.md")
    job = ActionJob(make_temp_project, origin, "refs/heads/work").restore_cache()
    result = job.run_action("pull_request_target", event, 1, variables, args="--no-verify --no-examples")
    assert list_error_paths(result) == ["lib/new.py"]


def test_action_does_not_expand_inputs(make_temp_project, origin):
    job = ActionJob(make_temp_project, origin, "refs/heads/work")
    args = "--no-verify --no-examples --exit-zero --also 'json=$(touch ran) *.json'"
    result = job.run_action("workflow_dispatch", {}, 0, base="main", args=args, title="-Fix a typo")
    assert result.stderr == ""
    assert len(json.loads(job.clone.read("$(touch ran) *.json"))["findings"]) == 1
    assert (job.runner_temp.root / "annocov-cache/annocov-store").is_dir()


@pytest.mark.parametrize("has_python_setting", [False, True])
def test_action_uses_job_python_unless_base_sets_python(make_temp_project, has_python_setting):
    settings = f"[tool.annocov]\npython = {json.dumps(sys.executable)}\n" if has_python_setting else ""
    origin = make_temp_project().commit({"lib.py": "", "pyproject.toml": settings})
    origin.commit({"lib.py": '"""\n>>> import needed\n>>> needed.double("a")\n"""\n'})
    job = ActionJob(make_temp_project, origin, "refs/heads/main").restore_cache()
    [site_packages] = job.venv_directory.glob("lib/*/site-packages")
    job.runner_temp.write(
        {site_packages / "needed/__init__.py": "def double(x: int) -> int: ...", site_packages / "needed/py.typed": ""}
    )
    result = job.run_action("push", {"before": origin.run_git("rev-parse HEAD~1")}, 1, args="--no-verify")
    assert list_error_paths(result) == ["lib.py"]
    assert ("arg-type" in result.stdout) is not has_python_setting


def test_action_sets_up_python_without_changing_job_environment():
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("uses", "").startswith("actions/setup-python@"))
    assert step["with"]["update-environment"] is False
    assert (step["id"], step["if"]) == ("python", "inputs.install-python == ''")
    assert ACTION["inputs"]["install-python"]["default"] == ""
    assert [step["name"] for step in STEPS_BY_ID.values() if re.search("GITHUB_(PATH|ENV)", step.get("run", ""))] == []


@pytest.mark.parametrize(("install_python", "expected_path"), [("", "/setup/python"), ("/own/python", "/own/python")])
def test_action_prefers_install_python_input(install_python, expected_path):
    context = {"inputs.install-python": install_python, "steps.python.outputs.python-path": "/setup/python"}
    assert expand_expressions(STEPS_BY_ID["install"]["env"]["INSTALL_PYTHON"], context) == expected_path


def test_action_scripts_contain_no_expressions():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_action_inputs_are_documented():
    table = CI_DOCS.partition("| Input |")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^\| `([\w-]+)`", table) == list(ACTION["inputs"])


def test_python_version_of_action_hooks_and_gitlab_job_matches_requires_python():
    metadata = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    version = metadata["requires-python"].removeprefix(">=")
    assert STEPS_BY_ID["python"]["with"]["python-version"] == version
    hooks = yaml.safe_load((REPOSITORY_ROOT / ".pre-commit-hooks.yaml").read_text("utf-8"))
    assert {hook["language_version"] for hook in hooks} == {f"python{version}"}
    [install_arguments] = (shlex.split(line) for line in GITLAB_JOB["script"] if line.startswith("uv tool install "))
    assert install_arguments[install_arguments.index("--python") + 1] == version


def test_gitlab_job_reports_on_merge_request_and_default_branch(project):
    merge_request_variables, default_branch_variables = (rule.get("variables", {}) for rule in GITLAB_JOB["rules"])
    base_commit = project.commit({"m.py": ""}).run_git("rev-parse HEAD")
    project.commit({"m.py": "def new(x): ..."})
    check_command = GITLAB_JOB["script"][-1]
    assert check_command.startswith("annocov check --python python ")  # uv's environment lacks the dependencies

    def run_job(**variables):
        search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables |= {"PATH": search_path, "CI_DEFAULT_BRANCH": "main"}
        result = subprocess.run(["bash", "-c", check_command], cwd=project.root, env=os.environ | variables)
        report = json.loads(project.read(GITLAB_JOB["artifacts"]["reports"]["codequality"]))
        return result.returncode, [issue["check_name"] for issue in report]

    assert run_job(**merge_request_variables, CI_MERGE_REQUEST_DIFF_BASE_SHA=base_commit) == (1, ["new-untyped"])
    assert run_job(**default_branch_variables, CI_COMMIT_BRANCH="main", CI_COMMIT_BEFORE_SHA=base_commit) == (0, [])
