"""Decode files, and convert between offsets and line and column positions."""

import codecs
import io
import tokenize
from array import array
from bisect import bisect_right
from functools import cached_property
from importlib.util import decode_source
from itertools import accumulate
from pathlib import Path

from annocov.errors import AnnocovError
from annocov.source.tree import UnreadableFileError


def decode_text(data: bytes, is_page: bool = False) -> str:
    """Decode `data` as Python does: by BOM or coding line, else UTF-8, with universal newlines.

    A Markdown or reST file (`is_page`) has no coding line: `# Encoding: ...` is a heading there.
    """
    try:
        if is_page:
            return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
        return decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        hint = "save it as UTF-8" if is_page else "save it as UTF-8 or declare its encoding"
        raise UnreadableFileError(f"cannot be decoded ({error}); {hint}") from None


def detect_encoding(data: bytes, is_page: bool = False) -> str:
    """Return the encoding with which `decode_text` decodes `data`."""
    if is_page:
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    return tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)[0]


def read_text_file(file: Path, name: str, max_bytes: int, encoding: str = "utf-8", hint: str = "") -> str:
    """Read a user-supplied `file`, called `name` in errors. A BOM and line endings are preserved."""
    try:
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise AnnocovError(f"{name} is larger than the limit of {max_bytes // 2**20} MiB")
        text = data.decode(encoding)
    except OSError as error:
        raise AnnocovError(f"cannot read {name}: {error.strerror}") from None
    except LookupError:
        raise AnnocovError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise AnnocovError(f"{name} is not {encoding.upper()} text. Save it as UTF-8. {hint}".rstrip())
    return text


class LineIndex:
    """A decoded text, addressed by 1-based line and 0-based column."""

    def __init__(self, text: str) -> None:
        self.text = text
        lengths = [len(line) + 1 for line in text.split("\n")[:-1]]
        self._line_offsets = array("L", accumulate(lengths, initial=0))

    @cached_property
    def has_suppression_comments(self) -> bool:
        return "annocov:" in self.text

    def get_offset(self, line: int) -> int:
        return self._line_offsets[line - 1] if line <= len(self._line_offsets) else len(self.text)

    def get_position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_offsets, offset)
        return line, offset - self._line_offsets[line - 1]

    def get_line(self, line: int) -> str:
        return self.text[self.get_offset(line) : self.get_offset(line + 1)].removesuffix("\n")
