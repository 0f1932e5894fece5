"""Read the doctest runner and the maximum line length from the configuration of a project's tools."""

import configparser
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from annocov.config import Config

_TOOL_FILES = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "pytest.toml", "noxfile.py"),
    *("Makefile", "Pipfile", "environment.yml", "*requirements*.txt", "requirements/*.txt"),
    *("doc*/conf.py", "doc*/source/conf.py", ".github/workflows/*.y*ml"),
)
_COMMENT_PATTERN = re.compile(r"(?m)(?:^|\s)#.*")
_STANDARD_DOCTEST = re.compile(r"--doctest-|doctest_optionflags|doctest[-_]?plus|ext\.doctest|-m doctest")
_DEFAULT_LINE_LENGTH = 88  # of both ruff and Black


def _read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError:
        return ""


def _read_tool_files(root: Path) -> str:
    files = (file for pattern in _TOOL_FILES for file in root.glob(pattern))
    return _COMMENT_PATTERN.sub("", "\n".join(map(_read_text, files)))


def has_doctest_runner(config: Config) -> bool:
    text = _read_tool_files(config.root)
    return bool(config.settings.doctest_runner or "xdoctest" in text or _STANDARD_DOCTEST.search(text))


def may_use_xdoctest(config: Config) -> bool:
    """Return True unless `config` shows that only the standard doctest runs. xdoctest allows fewer edits."""
    if config.settings.doctest_runner:
        return config.settings.doctest_runner == "xdoctest"
    text = _read_tool_files(config.root)
    return "xdoctest" in text or not _STANDARD_DOCTEST.search(text)


def _iter_formatter_tables(root: Path) -> Iterator[object]:
    for name in (".ruff.toml", "ruff.toml"):
        with suppress(tomllib.TOMLDecodeError):
            yield tomllib.loads(_read_text(root / name)) or None
    with suppress(tomllib.TOMLDecodeError):
        tools = tomllib.loads(_read_text(root / "pyproject.toml")).get("tool", {})
        yield from (tools.get("ruff"), tools.get("black"))


def _iter_line_lengths(root: Path) -> Iterator[int]:
    """Yield the configured line lengths, a linter's before a formatter's, which may be lower."""
    for name in (".flake8", "setup.cfg", "tox.ini"):
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes="#")
        parser.optionxform = lambda optionstr: optionstr.replace("_", "-")  # type: ignore[method-assign]
        with suppress(configparser.Error, ValueError):
            parser.read_string(_read_text(root / name))
            for section in ("flake8", "pycodestyle"):
                if parser.has_option(section, "max-line-length"):
                    yield parser.getint(section, "max-line-length")
    for table in _iter_formatter_tables(root):
        match table:
            case {"lint": {"pycodestyle": {"max-line-length": int(length)}}} | {"line-length": int(length)}:
                yield length


def find_max_line_length(root: Path) -> int | None:
    """Return the line length of the tools configured in `root`, or None. Invalid files are ignored."""
    has_formatter = any(table is not None for table in _iter_formatter_tables(root))
    return next(_iter_line_lengths(root), _DEFAULT_LINE_LENGTH if has_formatter else None)
