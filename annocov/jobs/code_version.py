"""Identify the version of the code, independent of where and when it was installed."""

import hashlib
import sys
from importlib.util import find_spec
from pathlib import Path

_PARSERS = ("libcst", "ast_serialize")


def get_dist_info_name(name: str) -> str:
    """Return the metadata directory name of package `name`, which has its version. importlib.metadata is too slow."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        return ""
    site_packages = Path(spec.origin).parents[1]
    return " ".join(sorted(path.name for path in site_packages.glob(f"{name}-*-info")))


def compute_code_version() -> bytes:
    """Hash everything that a job's result depends on besides its input: annocov, its parsers and Python."""
    versions = [sys.version_info[:2], *map(get_dist_info_name, _PARSERS)]
    digest = hashlib.sha256(repr(versions).encode())
    package = Path(__file__).parents[1]
    for file in sorted([*package.rglob("*.py"), *package.glob("*/*.toml")], key=str):
        digest.update(file.read_bytes())
    return digest.digest()
