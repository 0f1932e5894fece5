"""Set up what all mypy runs on one project share: environment, settings and workspace."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from annocov.checker.base_config import BaseRevisionConfig
from annocov.checker.environment import PythonEnvironment, find_environment
from annocov.checker.executor import MypyExecutor
from annocov.checker.installation import MypyInstallation, find_mypy_installation
from annocov.checker.settings import MypySettings, is_true_value
from annocov.checker.settings_file import find_mypy_settings
from annocov.checker.workspace import MypyWorkspace
from annocov.findings import FileIssue
from annocov.jobs.work_directories import open_work_directory
from annocov.project import Project

_PLATFORMS = ("linux", "darwin", "win32")
# The first two suppress all errors, whatever the flags. The others write files, import from the root or run pip.
_DISABLED_OPTIONS = (
    "ignore_errors",
    "no_ignore_errors",
    "junit_xml",
    "num_workers",
    "install_types",
    "non_interactive",
)
MIN_TARGET_VERSION = (3, 10)  # mypy refuses to check for an older Python
_PATH_OPTIONS = ("mypy_path", "custom_typeshed_dir")


@dataclass(frozen=True)
class BuildTarget:
    """A platform or Python version to check for instead of the default."""

    platform: str | None = None
    python_version: str | None = None

    def __str__(self) -> str:
        return self.platform or f"Python {self.python_version}"


@dataclass(frozen=True)
class MypyContext:
    """The mypy setup shared by every state of one project: the work tree, a revision, the tree after a fix.

    `base_root` holds the base revision's files, so that plugins do not see the work tree.
    `prefers_workers` enables workers even for the library and for cached examples.
    """

    environment: PythonEnvironment
    mypy: MypyInstallation
    settings: MypySettings
    workspace: MypyWorkspace
    executor: MypyExecutor
    base_root: Path | None = None
    warnings: Sequence[FileIssue] = ()
    is_incremental: bool = True
    prefers_workers: bool = False

    def create_concurrent_copy(self, is_incremental: bool) -> MypyContext:
        """Return a context with a workspace of its own, so that it can run concurrently with this one."""
        directory = self.workspace.directory / "concurrent"
        directory.mkdir(exist_ok=True)
        return replace(self, workspace=MypyWorkspace(directory), is_incremental=is_incremental)

    @property
    def python_version(self) -> str:
        """The Python version that mypy checks for."""
        default = "{}.{}".format(*self.environment.version)
        return str(self.settings.options.get("python_version", default))

    @property
    def has_implicit_dependencies(self) -> bool:
        """Whether a type may depend on code that its declaration does not name."""
        sections = [self.settings.options, *(section.options for section in self.settings.module_sections)]
        infers_from_bodies = any(
            "no_local_partial_types" in options or not is_true_value(options.get("local_partial_types", True))
            for options in sections
        )
        return infers_from_bodies or bool(self.settings.options.get("plugins"))

    @property
    def can_use_workers(self) -> bool:
        """Workers write to their working directory, so they run in the workspace, where relative paths break."""
        has_paths = os.environ.get("MYPYPATH") or not self.settings.options.keys().isdisjoint(_PATH_OPTIONS)
        return self.is_incremental and not (self.mypy.is_external or self.has_implicit_dependencies or has_paths)

    def list_other_targets(self, min_minor_version: int | None) -> list[BuildTarget]:
        """Return the other platforms, and the oldest Python that both the project and mypy support."""
        targets = [BuildTarget(platform) for platform in _PLATFORMS if platform != sys.platform]
        if min_minor_version is not None:
            min_version = "{}.{}".format(*max((3, min_minor_version), MIN_TARGET_VERSION))
            if min_version != self.python_version:
                targets.append(BuildTarget(python_version=min_version))
        return targets

    def compute_fingerprint(self) -> object:
        """Return everything that diagnostics depend on besides the project's files."""
        environment = self.environment
        versions = self.mypy.version, self.mypy.is_external, environment.version, sys.platform
        return (versions, environment.search_path_entries, repr((self.settings.options, self.settings.module_sections)))


@contextmanager
def open_mypy_context(project: Project, base_config: BaseRevisionConfig | None = None) -> Iterator[MypyContext]:
    environment = find_environment(base_config.config if base_config else project.config)
    settings, warnings = (
        base_config.load_mypy_settings(project.config) if base_config else (find_mypy_settings(project.config), [])
    )
    reports = [name for name in settings.options if name.endswith("_report")]
    settings = settings.drop_options(*_DISABLED_OPTIONS, *reports)
    with (
        open_work_directory(project.runner.cache, project.config.root) as directory,
        closing(MypyExecutor()) as executor,
    ):
        workspace, base_root = MypyWorkspace(directory), None
        if base_config and settings.options.get("plugins"):
            settings, base_root = base_config.copy_plugins(settings, workspace)
        mypy = find_mypy_installation(environment, project.config.root)
        yield MypyContext(environment, mypy, settings, workspace, executor, base_root, warnings)
