"""Write the site into a directory that may also contain files that annocov did not generate."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from annocov.dotted_names import get_last_name
from annocov.errors import AnnocovError

_PAGE_DIRECTORIES = ("source", "task")
_COMMENT_FORMATS = {"html": "<!-- {} -->", "css": "/* {} */", "js": "// {}", "gitignore": "# {}"}


def _build_header(name: str) -> bytes:
    """Return the first line of a generated file. It includes `name`, so a user's copy of the file does not match."""
    return _COMMENT_FORMATS[get_last_name(name)].format(f"Written by annocov: {name}").encode() + b"\n"


class SiteWriter:
    def __init__(self, output_directory: Path) -> None:
        if output_directory.exists() and not output_directory.is_dir():
            raise AnnocovError(f"{output_directory} is not a directory. Specify another with --output.")
        self.output_directory = output_directory
        self._is_new = not output_directory.exists()

    def _is_generated(self, name: str) -> bool:
        path = self.output_directory / name
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.readline(1000).rstrip() == _build_header(name).rstrip()

    def write_files(self, names: Iterable[str], files: Iterable[tuple[str, str]]) -> None:
        """Write `files` and delete stale pages. Write nothing if any of `names` exists and was not generated."""
        expected_names = set(names)
        for name in sorted(expected_names):
            if os.path.lexists(self.output_directory / name) and not self._is_generated(name):
                raise AnnocovError(
                    f"{self.output_directory / name} was not written by annocov. Move it, or use --output."
                )
        if self._is_new:
            self._create_directory()
        for subdir in _PAGE_DIRECTORIES:
            (self.output_directory / subdir).mkdir(exist_ok=True)
            for name in [f"{subdir}/{path.name}" for path in (self.output_directory / subdir).glob("*.html")]:
                if name not in expected_names and self._is_generated(name):
                    (self.output_directory / name).unlink()
        for name, text in files:
            self._write_file(name, text)

    def _create_directory(self) -> None:
        self.output_directory.mkdir(parents=True, exist_ok=True)
        try:
            self._write_file(".gitignore", "*\n")
        except AnnocovError:
            self.output_directory.rmdir()  # otherwise the next run finds it and does not write .gitignore
            raise

    def _write_file(self, name: str, text: str) -> None:
        """Write atomically, since a file without its header is not recognized as generated.

        `write_file` is not used because it would sync each of thousands of pages to disk.
        """
        path, temp_path = self.output_directory / name, self.output_directory / f".{secrets.token_hex(8)}.tmp"
        try:
            temp_path.write_bytes(_build_header(name) + text.encode(errors="replace"))
            temp_path.replace(path)
        except OSError as error:
            raise AnnocovError(f"cannot write {path}: {error.strerror}. The site is incomplete.") from None
        finally:
            temp_path.unlink(missing_ok=True)
