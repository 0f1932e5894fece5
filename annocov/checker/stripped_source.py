"""Strip docstrings from the library, so that editing one does not invalidate mypy's cache."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from annocov.checker import comments
from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct
from annocov.scan.queries.docstring_spans import find_docstring_spans
from annocov.source.tree import compute_blob_id

# mypy refuses to start when a search path holds its own version of one of these.
CORE_MODULES = frozenset(
    {"_collections_abc", "_typeshed", "abc", "builtins", "collections", "mypy_extensions", "sys", "types"}
    | {"typing", "typing_extensions"}
)
# mypy has stubs for these, whether or not they are installed.
BUNDLED_PACKAGES = frozenset({"_typeshed", "mypy_extensions", "typing_extensions"})
ANY_MODULE_STUB = b"from typing import Any\ndef __getattr__(name: str) -> Any: ...\n"
_CODING_PATTERN = re.compile(r"\A((?:.*\n)?[ \t\f]*#.*?coding)[:=]")


def get_stdlib_stub_directory() -> Path:
    spec = find_spec("mypy")
    assert spec and spec.origin
    return Path(spec.origin).parent / "typeshed" / "stdlib"


def strip_docstrings(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Replace each of `spans` with a space, and disable any coding line, since the copy is UTF-8."""
    parts, offset = [], 0
    for start, end in spans:
        parts += [text[offset:start], " "]
        offset = end
    parts.append(text[offset:])
    return _CODING_PATTERN.sub(r"\1 ", "".join(parts))


class StrippedSource(CachedStruct, frozen=True):
    """A file without its docstrings. `blob_id` is that of the stripped text."""

    blob_id: str
    docstring_spans: list[tuple[int, int]]
    has_doctest_prompts: bool
    # The lines of comments that suppress all of its errors:
    module_ignore_line: int | None
    ignore_errors_line: int | None
    inline_options: list[str]


STRIP_SOURCE_JOB = Job("Copying the library", "annocov.checker.stripped_source:strip_source", StrippedSource)


def strip_source(text: str) -> StrippedSource:
    spans = find_docstring_spans(text)
    stripped = strip_docstrings(text, spans)
    blob_id = compute_blob_id(stripped.encode(errors="replace"))
    options = [option for _, options in comments.iter_inline_options(stripped) for option in options]
    return StrippedSource(
        blob_id,
        spans,
        ">>> " in text,
        comments.find_module_ignore_line(text),
        comments.find_ignore_errors_line(text),
        options,
    )
