"""Find the Python environment that holds the project's dependencies."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from annocov.checker.project_environments import iter_project_environments, read_pdm_interpreter
from annocov.config import Config
from annocov.dotted_names import get_root_name
from annocov.errors import AnnocovError
from annocov.source.git import is_tracked

# It imports only `sys`, so no module in the working directory can run. Hex encoding is locale-independent.
_PROBE_SCRIPT = (
    "import sys; paths = [path.encode(errors='surrogatepass').hex() for path in sys.path];"
    "print(*sys.version_info[:2], *paths)"
)
_SITE_DIRECTORY_NAMES = ("site-packages", "dist-packages")
_INSTALLATION_SUFFIXES = (*_SITE_DIRECTORY_NAMES, "lib-dynload", "DLLs", ".zip")
_STARTUP_DIRECTORY = str(Path(__file__).with_name("startup"))
# mypy splits `mypy_path` at colons before it expands variables, so this one stands for the colon of a Windows drive.
COLON_VARIABLE = "ANNOCOV_COLON"


def build_subprocess_env() -> dict[str, str]:
    """Return the environment variables for any interpreter that annocov or mypy starts."""
    directories = filter(None, (_STARTUP_DIRECTORY, os.environ.get("PYTHONPATH")))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(directories), COLON_VARIABLE: ":"}


def _list_entries(directories: Iterable[str]) -> list[str]:
    names: list[str] = []
    for directory in directories:
        with suppress(OSError):
            names += sorted(entry.name for entry in Path(directory).iterdir() if entry.name != "__pycache__")
    return names


@dataclass(frozen=True)
class PythonEnvironment:
    executable: str
    version: tuple[int, int]
    search_path: tuple[str, ...]

    @cached_property
    def search_path_entries(self) -> list[str]:
        """The entry names of all search path directories. Metadata directory names include versions."""
        return _list_entries(self.search_path)

    @cached_property
    def site_packages_entries(self) -> list[str]:
        """The entries that change only when a package is installed or removed."""
        return _list_entries(path for path in self.search_path if path.endswith(_SITE_DIRECTORY_NAMES))

    @property
    def editable_directories(self) -> list[str]:
        """The search path directories whose files change without an installation, as from `.pth` files."""
        return [
            path
            for path in self.search_path
            if path and not (path.endswith(_INSTALLATION_SUFFIXES) or Path(path, "os.py").exists())
        ]

    @cached_property
    def top_level_modules(self) -> frozenset[str]:
        return frozenset(get_root_name(name).removesuffix("-stubs") for name in self.search_path_entries)


def _find_interpreter(directory: Path) -> str | None:
    candidates = (directory / "bin" / "python", directory / "Scripts" / "python.exe", directory / "python.exe")
    return next((str(path) for path in candidates if path.is_file()), None)


def _resolve_python_option(root: Path, option: str) -> str:
    path = root / option
    if path.is_dir():
        python = _find_interpreter(path)
    elif path.exists():
        python = str(path)
    else:
        python = shutil.which(option)
    if not python:
        raise AnnocovError(f"--python: {option} is neither an interpreter nor a virtual environment")
    return python


def _is_from_repository(python: str, root: Path) -> bool:
    """Return whether git tracks `python`, or files that its environment could run at startup."""
    file = Path(python).absolute()
    environments = [directory for directory in file.parents[:2] if (directory / "pyvenv.cfg").exists()]
    return python != sys.executable and any(is_tracked(path, root) for path in (file, *environments))


def _iter_interpreters(root: Path) -> Iterator[str | None]:
    """Yield the candidates for the interpreter of the project at `root`, best first."""
    active = [Path(directory)] if (directory := os.environ.get("VIRTUAL_ENV")) else []
    # pre-commit activates the hook's own environment, which has none of the project's dependencies.
    is_in_hook = bool(os.environ.get("PRE_COMMIT"))
    if not is_in_hook:
        yield from map(_find_interpreter, active)
    yield read_pdm_interpreter(root)
    yield from map(_find_interpreter, iter_project_environments(root))
    if is_in_hook:  # a hook such as `poetry run annocov` activates the project's environment instead
        yield from (_find_interpreter(path) for path in active if path.resolve() != Path(sys.prefix).resolve())
    if conda_prefix := os.environ.get("CONDA_PREFIX"):
        yield _find_interpreter(Path(conda_prefix))


def _find_python(config: Config) -> str:
    if config.settings.python:
        configured = _resolve_python_option(config.root, config.settings.python)
        if _is_from_repository(configured, config.root):
            raise AnnocovError(
                f"--python: git tracks {config.settings.python} or a part of its environment, "
                "so annocov does not run it. Specify an environment that git ignores."
            )
        return configured
    for python in _iter_interpreters(config.root):
        if python and not _is_from_repository(python, config.root):
            return python
    return sys.executable


def find_environment(config: Config) -> PythonEnvironment:
    python = _find_python(config)
    try:
        output = subprocess.run(
            [python, "-c", _PROBE_SCRIPT], env=build_subprocess_env(), capture_output=True, check=True, timeout=60
        ).stdout
        major, minor, *paths = output.splitlines()[-1].decode().split()
        version = int(major), int(minor)
        search_path = tuple(bytes.fromhex(path).decode(errors="surrogatepass") for path in paths)
    except OSError, subprocess.SubprocessError, ValueError, IndexError:
        raise AnnocovError(f"cannot run {python}. Specify the project's interpreter with --python.") from None
    return PythonEnvironment(python, version, tuple(path for path in search_path if path != _STARTUP_DIRECTORY))
