"""Fixtures that all tests share: an isolated environment, projects on disk and projects in memory."""

import functools
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing

import pytest
import typer.main
from hypothesis import HealthCheck, settings

from annocov.checker import executor
from annocov.config import Config, Settings
from annocov.jobs import pool
from annocov.jobs.cache import Cache
from annocov.jobs.code_version import compute_code_version
from annocov.jobs.runner import JobRunner
from annocov.jobs.worker import Worker
from annocov.project import Project
from annocov.source.tree import SourceTree, compute_blob_id
from tests.mypy_server import MypyServer
from tests.temp_project import REPOSITORY_ROOT, TempProject, encode_content

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for _name in [name for name in os.environ if name.startswith(("GITHUB_", "GH_", "CI_", "GIT_"))]:
    del os.environ[_name]
for _name in ("VIRTUAL_ENV", "CONDA_PREFIX", "MYPYPATH", "COLUMNS"):
    os.environ.pop(_name, None)
os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Keep tests out of the user's cache, and their locks out of the system's temporary directory."""
    os.environ["ANNOCOV_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    with tempfile.TemporaryDirectory() as directory:  # pytest's directories are too deep for a socket's path
        os.environ["TMPDIR"] = tempfile.tempdir = directory
        yield


@pytest.fixture(scope="session", autouse=True)
def reused_workers():
    """Pass worker processes from one in-process run to the next, since each takes half a second to import libcst."""
    idle_workers = []

    class ReusableWorker(Worker):
        def stop(self):
            idle_workers.append(self)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(pool, "Worker", lambda: idle_workers.pop() if idle_workers else ReusableWorker())
        yield
    for worker in idle_workers:
        Worker.stop(worker)


@pytest.fixture(scope="session", autouse=True)
def forked_mypy():
    with pytest.MonkeyPatch.context() as monkeypatch, ExitStack() as stack:
        if sys.platform == "linux":
            monkeypatch.setattr(executor, "subprocess", stack.enter_context(closing(MypyServer())))
        yield


@pytest.fixture(scope="session", autouse=True)
def memoized_start_up():
    """Build the typer command and hash annocov's source once, and not in every in-process run."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        monkeypatch.setattr("annocov.jobs.cache.compute_code_version", functools.cache(compute_code_version))
        yield


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """An empty cache directory that only this test uses."""
    directory = tmp_path_factory.mktemp("own-cache")
    monkeypatch.setenv("ANNOCOV_CACHE_DIR", str(directory))
    return directory


@pytest.fixture
def project(tmp_path):
    return TempProject(tmp_path)


@pytest.fixture
def demo(project):
    """The demo library, committed with its settings and registry."""
    shutil.copytree(REPOSITORY_ROOT / "demo", project.root / "demo")
    return project.commit({name: (REPOSITORY_ROOT / name).read_bytes() for name in ("pyproject.toml", "tasks.yaml")})


@pytest.fixture(scope="session")
def make_temp_project(tmp_path_factory):
    return lambda: TempProject(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def build_project(tmp_path_factory, reused_workers):
    """A function that builds a `Project` in memory, from file contents by path."""
    root = tmp_path_factory.mktemp("memory")

    def build(files, path_arguments=(), **options):
        contents = {path: encode_content(files[path]) for path in sorted(files)}
        tree = SourceTree({path: compute_blob_id(data) for path, data in contents.items()}, contents.__getitem__)
        return Project(Config(root, Settings(**options), path_arguments), tree, runner)

    with closing(JobRunner(Cache(None))) as runner:
        yield build
