"""Download libraries into a git-ignored directory, and run annocov and git on them."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from annocov.jobs.cache import compute_project_key

type JsonObject = dict[str, Any]

REPOSITORY_ROOT = Path(__file__).parents[1]
CONSTRAINT_OPTIONS = ("--constraint", str(REPOSITORY_ROOT / "constraints.txt"))
CORPORA_DIRECTORY = Path(os.environ.get("ANNOCOV_CORPORA") or REPOSITORY_ROOT / ".corpora")
BIN_DIRECTORY = Path(sys.executable).parent
# The releases before and after Paddle's typing campaign, and a recent one.
PADDLE_BEFORE, PADDLE_AFTER, PADDLE = "paddlepaddle==2.6.2", "paddlepaddle==3.0.0", "paddlepaddle==3.3.1"
DJANGO, NETWORKX, MORE_ITERTOOLS = "django==5.2.20", "networkx==3.6.1", "more-itertools==11.2.1"
PADDLE_DEPENDENCIES = ("numpy", "protobuf", "pillow", "httpx", "decorator", "astor", "opt_einsum", "setuptools")
_EXTRACTED_SUFFIXES = (".py", ".pyi", "py.typed", "atlas.dat.gz")  # a NetworkX doctest reads atlas.dat.gz
# The mypy options of Paddle's own configuration in 2024.
PADDLE_MYPY_CONFIG = """[mypy]
allow_redefinition = True
local_partial_types = True
check_untyped_defs = True
disallow_any_generics = True
warn_redundant_casts = True
warn_unused_ignores = True
[mypy-astor,cv2,scipy,xlsxwriter]
ignore_missing_imports = True
"""
# Benchmarks must not modify the user's cache.
_CACHE_ROOT = tempfile.TemporaryDirectory(prefix="annocov-benchmark-")
os.environ["ANNOCOV_CACHE_DIR"] = _CACHE_ROOT.name


def get_cache_directory(root: Path) -> Path:
    """Return the cache for timed runs in `root`. Runs in a copy of `root` neither warm nor clear it."""
    return Path(_CACHE_ROOT.name, compute_project_key(root))


def fetch_corpus(requirement: str) -> Path:
    """Return the root of a project with the Python sources from the wheel of `requirement`, downloading it once."""
    root = CORPORA_DIRECTORY / requirement.replace("==", "-")
    if not (root / "pyproject.toml").exists():
        print(f"Downloading {requirement}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as download_directory:
            options = ["--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
            # Paddle 2.6.2 has no wheel for Python 3.13 or later, and all its wheels have the same sources.
            options += ["--python-version=3.11", f"--dest={download_directory}"]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
            with zipfile.ZipFile(next(Path(download_directory).glob("*.whl"))) as wheel:
                members = [name for name in wheel.namelist() if name.endswith(_EXTRACTED_SUFFIXES)]
                wheel.extractall(root, members)
        (root / "pyproject.toml").write_text("[tool.annocov]\n")
    return root


def fetch_sdist(requirement: str) -> Path:
    """Return the root of the unpacked source distribution of `requirement`, downloading it once."""
    root = CORPORA_DIRECTORY / f"sdist-{requirement.replace('==', '-')}"
    if not root.exists():
        print(f"Downloading {requirement}", file=sys.stderr)
        CORPORA_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CORPORA_DIRECTORY) as temp_directory:
            archive_directory, output_directory = Path(temp_directory, "archive"), Path(temp_directory, "unpacked")
            # pip runs setup.py to read the metadata, and older ones import pkg_resources, which setuptools 82 removed.
            constraint_file = Path(temp_directory, "constraints.txt")
            constraint_file.write_text("setuptools<82\n")
            options = ["--quiet", "--no-deps", f"--no-binary={requirement.partition('==')[0]}"]
            options += [f"--build-constraint={constraint_file}", f"--dest={archive_directory}"]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
            shutil.unpack_archive(next(archive_directory.iterdir()), output_directory)
            next(output_directory.iterdir()).rename(root)
    return root


def ensure_environment(name: str, *requirements: str, interpreter: str = sys.executable) -> Path:
    """Return the interpreter of the virtual environment `name`, creating it with `requirements` if it is missing."""
    directory = CORPORA_DIRECTORY / f"env-{name}"
    python = directory / BIN_DIRECTORY.name / f"python{sysconfig.get_config_var('EXE')}"
    if not (directory / "ready").exists():
        subprocess.run([interpreter, "-m", "venv", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (directory / "ready").touch()
    return python


@contextmanager
def create_temp_copy(root: Path) -> Iterator[Path]:
    """Yield a temporary copy of `root`, without tool caches and the task registry."""
    with tempfile.TemporaryDirectory() as temp_directory:
        ignore = shutil.ignore_patterns(".*_cache", "tasks.yaml")
        yield shutil.copytree(root, Path(temp_directory) / root.name, ignore=ignore)


def configure_paddle(root: Path) -> list[str]:
    """Write Paddle's mypy.ini into `root`, and return the options that check examples as Paddle does."""
    (root / "mypy.ini").write_text(PADDLE_MYPY_CONFIG)
    return ["--standalone", "--python", str(ensure_environment("paddle", *PADDLE_DEPENDENCIES))]


def run_annocov(root: Path, *arguments: str) -> JsonObject:
    """Run annocov in `root` and return its JSON output. Raise SystemExit if its exit code is above 1."""
    command = [str(BIN_DIRECTORY / "annocov"), *arguments, "--format", "json"]
    process = subprocess.run(command, cwd=root, capture_output=True, check=False)
    if process.returncode > 1:
        raise SystemExit(process.stderr.decode())
    return json.loads(process.stdout)


def run_git(root: Path, *arguments: str) -> str:
    options = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    return subprocess.run(["git", *options, *arguments], cwd=root, capture_output=True, text=True, check=True).stdout


def commit_all(root: Path) -> None:
    """Commit all files in `root`, initializing a repository with the branch `main` if necessary."""
    for command in ("init -q -b main", "add -A", "commit -q --allow-empty -m state"):
        run_git(root, *command.split())
