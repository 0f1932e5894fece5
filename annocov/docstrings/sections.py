"""Parse the parameters, return value and attributes in a Google, NumPy or Sphinx docstring."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.docstrings.models import MappedLine
from annocov.docstrings.text import measure_indent

RETURN_FIELD = "return"
_NAMES = r"([^\W\d]\w*(?:\s*,\s*[^\W\d]\w*)*)"
_ARGUMENT_TITLES = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Other Parameters"
_SECTION_TITLE = re.compile(rf"\s*(?:{_ARGUMENT_TITLES}|(?P<result>Returns?))(?P<colon>:?)\s*$")
_ATTRIBUTES_TITLE = re.compile(r"\s*Attributes(?P<result>)(?P<colon>:?)\s*$")
_UNDERLINE = re.compile(r"\s*(?:---+|===+)\s*$")
_GOOGLE_FIELD = re.compile(rf"\s*{_NAMES}\s*(?:\((.*?)\))?\s*:(?![:/])")
_NUMPY_FIELD = re.compile(rf"\s*{_NAMES}(?:\s*:(?![:/])\s*(.*?))?\s*$")
_PROSE = re.compile(r"[A-Z][A-Za-z]+|tuple|(?:default|note|example|shape|type|where|see|return|output|format|is|are)s?")
_SPHINX_FIELD = re.compile(
    r"""
    \s* : (?P<kind> param|parameter|arg|argument|key|keyword|type|returns?|rtype )
    (?: \s+ (?: (?P<type> [^:]*? ) \s+ )? (?P<name> [^\W\d]\w* ) )? \s* : (?P<text> .* )
    """,
    re.VERBOSE,
)
_SPHINX_ATTRIBUTE_FIELD = re.compile(
    r"""
    \s* : (?P<kind> [ic]?var|vartype )
    \s+ (?: (?P<type> [^:]*? ) \s+ )? (?P<name> [^\W\d]\w* ) \s* : (?P<text> .* )
    """,
    re.VERBOSE,
)
_NAMED_RETURN = re.compile(r"\w+\s*\((?P<type>.*?)\)\s*[:,]")
_RETURN_TYPE_END = re.compile(r"[:,.](?:\s|$)(?![^\[(]*[\])])")


class DocstringField(NamedTuple):
    """A documented parameter, or the return value if `name` is `return`. `type_text` is verbatim, and may be empty."""

    name: str
    type_text: str
    description: str
    line: MappedLine


class _SectionItem(NamedTuple):
    """A line and the joined text of the further indented lines after it."""

    line: MappedLine
    continuation: str


def _iter_items(lines: list[MappedLine], indent: int) -> Iterator[_SectionItem]:
    starts = [index for index, line in enumerate(lines) if measure_indent(line.text) <= indent]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        if measure_indent(lines[start].text) == indent:
            yield _SectionItem(lines[start], " ".join(line.text.strip() for line in lines[start + 1 : end]))


def parse_docstring_fields(lines: list[MappedLine], base_indent: int) -> Iterator[DocstringField]:
    return _parse_fields(lines, base_indent, _SECTION_TITLE, _SPHINX_FIELD)


def parse_attribute_fields(lines: list[MappedLine], base_indent: int) -> Iterator[DocstringField]:
    return _parse_fields(lines, base_indent, _ATTRIBUTES_TITLE, _SPHINX_ATTRIBUTE_FIELD)


def _parse_fields(
    lines: list[MappedLine], base_indent: int, title_pattern: re.Pattern[str], sphinx_pattern: re.Pattern[str]
) -> Iterator[DocstringField]:
    nonblank = [line for line in lines if line.text.strip()]
    for start, line in enumerate(nonblank[:-1]):
        header = title_pattern.match(line.text)
        if header is None:
            continue
        indent = base_indent if line is lines[0] else measure_indent(line.text)
        if _UNDERLINE.match(nonblank[start + 1].text):
            items = list(_iter_items(_get_numpy_section(nonblank[start + 2 :], indent), indent))
            yield from _parse_numpy_return(items) if header["result"] else _parse_numpy_args(items)
        elif header["colon"] and (section := _get_indented_block(nonblank[start + 1 :], indent)):
            items = list(_iter_items(section, measure_indent(section[0].text)))
            yield from _parse_google_return(items) if header["result"] else _parse_google_args(items)
    yield from _parse_sphinx_fields(nonblank, sphinx_pattern)


def _iter_fields(match: re.Match[str], description: str, line: MappedLine, is_typed: bool) -> Iterator[DocstringField]:
    # Prose such as "Default: 1" often has the same indentation as the fields.
    for name in re.split(r"\s*,\s*", match[1]):
        if name != RETURN_FIELD and (is_typed or not _PROSE.fullmatch(name)):
            yield DocstringField(name, (match[2] or "").strip(), description.strip(), line)


def _get_indented_block(lines: list[MappedLine], header_indent: int) -> list[MappedLine]:
    ends = (index for index, line in enumerate(lines) if measure_indent(line.text) <= header_indent)
    return lines[: next(ends, len(lines))]


def _parse_google_args(items: list[_SectionItem]) -> Iterator[DocstringField]:
    for line, continuation in items:
        if match := _GOOGLE_FIELD.match(line.text):
            yield from _iter_fields(match, f"{line.text[match.end() :]} {continuation}", line, is_typed=bool(match[2]))


def _parse_google_return(items: list[_SectionItem]) -> Iterator[DocstringField]:
    """Yield the return field. It has no type if `items` describe the elements of a tuple."""
    first_line = items[0].line.text.strip()
    match = _NAMED_RETURN.match(first_line)
    type_text = match["type"] if match else _RETURN_TYPE_END.split(first_line, maxsplit=1)[0]
    is_tuple = any(_GOOGLE_FIELD.match(line.text) for line, _ in items[1:])
    description = " ".join(f"{line.text.strip()} {continuation}".strip() for line, continuation in items)
    yield DocstringField(RETURN_FIELD, "" if is_tuple else type_text, description, items[0].line)


def _get_numpy_section(lines: list[MappedLine], header_indent: int) -> list[MappedLine]:
    for index, line in enumerate(lines):
        is_title = index + 1 < len(lines) and _UNDERLINE.match(lines[index + 1].text)
        text = line.text.strip()
        is_google_title = measure_indent(line.text) == header_indent and re.fullmatch(r"[A-Z][a-z]+\s*:", text)
        if measure_indent(line.text) < header_indent or is_title or is_google_title:
            return lines[:index]
    return lines


def _parse_numpy_args(items: list[_SectionItem]) -> Iterator[DocstringField]:
    for line, continuation in items:
        if (match := _NUMPY_FIELD.match(line.text)) and (match[2] or continuation):
            yield from _iter_fields(match, continuation, line, is_typed=" : " in line.text)


def _parse_numpy_return(items: list[_SectionItem]) -> Iterator[DocstringField]:
    if items:
        line, continuation = items[0]
        match = _NUMPY_FIELD.match(line.text)
        type_text = match[2] if match and match[2] else line.text.strip()
        is_single = len(items) == 1 and not (match and "," in match[1])
        yield DocstringField(RETURN_FIELD, type_text if is_single else "", continuation, line)


def _parse_sphinx_fields(lines: list[MappedLine], pattern: re.Pattern[str]) -> Iterator[DocstringField]:
    fields: dict[str, DocstringField] = {}
    for index, line in enumerate(lines):
        match = pattern.match(line.text)
        if match is None:
            continue
        name = RETURN_FIELD if match["kind"].startswith("r") else match["name"]
        block = _get_indented_block(lines[index + 1 : index + 20], measure_indent(line.text))
        text = " ".join(part.strip() for part in (match["text"], *(block_line.text for block_line in block))).strip()
        field = fields.get(name, DocstringField(name, "", "", line))
        if name and match["kind"].endswith("type"):
            fields[name] = field._replace(type_text=text)
        elif name:
            fields[name] = field._replace(type_text=match["type"] or field.type_text, description=text)
    yield from fields.values()
