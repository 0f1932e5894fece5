"""Select the mypy to run: the project's if it is new enough, else annocov's."""

import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from annocov.checker.environment import PythonEnvironment
from annocov.checker.launcher import is_safe_import_directory
from annocov.jobs.code_version import get_dist_info_name

MIN_MYPY_VERSION = "2.1"  # of the project's mypy; pyproject.toml may require a newer one for annocov itself


@dataclass(frozen=True)
class MypyInstallation:
    """A mypy to run. `is_external` means another interpreter's; `plugin_hint` is shown if a plugin fails to load."""

    python_executable: str
    version: str
    is_external: bool = False
    plugin_hint: str = ""


def _find_mypy_version(environment: PythonEnvironment, root: Path) -> Version | None:
    """Return the version of the mypy that the launcher would import in `environment`, without running it."""
    for directory in environment.search_path:
        if is_safe_import_directory(directory, str(root)) and Path(directory, "mypy", "__main__.py").is_file():
            versions = [path.stem.removeprefix("mypy-") for path in Path(directory).glob("mypy-*.dist-info")]
            try:
                return max(map(Version, versions), default=None)
            except InvalidVersion:
                return None
    return None


def find_mypy_installation(environment: PythonEnvironment, root: Path) -> MypyInstallation:
    python = environment.executable
    if python == sys.executable:
        hint = f"Install the plugin for {python}, or specify the project's environment with --python."
        return MypyInstallation(python, get_dist_info_name("mypy"), plugin_hint=hint)
    version = _find_mypy_version(environment, root)
    if version and version >= Version(MIN_MYPY_VERSION):
        hint = f"The project's mypy {version} ran. Install the plugin and its dependencies for {python}."
        return MypyInstallation(python, str(version), is_external=True, plugin_hint=hint)
    installed = f"only mypy {version}" if version else "no mypy"
    hint = (
        f"annocov's own mypy ran, since {python} has {installed}. "
        f'Install "mypy>={MIN_MYPY_VERSION}" there, so that plugins run with the project\'s Python and packages.'
    )
    return MypyInstallation(sys.executable, get_dist_info_name("mypy"), plugin_hint=hint)
