"""Parse and edit comment directives: `# type: ignore[...]`, `# mypy: ...` and the ignores of other type checkers."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

lazy from annocov.scan.syntax.snippets import compute_comment_columns

# Makes mypy check the bodies of unannotated functions, and let a variable change its type.
REPL_INLINE_CONFIG = "# mypy: check-untyped-defs, allow-redefinition, local-partial-types"
_IGNORE = r"#\s*type:\s*ignore(?![\w-])"
_IGNORE_PATTERN = re.compile(rf"{_IGNORE}(?:\s*\[([^\]]*)\])?")
_INLINE_CONFIG_PATTERN = re.compile(r"\s*#\s*mypy:")

_MODULE_IGNORE_PATTERN = re.compile(rf"(?:[ \t\f]*(?:#.*)?\n)*?[ \t\f]*{_IGNORE}")
_FILE_DIRECTIVE_PATTERN = re.compile(r"^#\s*(?:mypy:|type:\s*ignore).*", re.MULTILINE)
_IGNORE_ERRORS_PATTERN = re.compile(r"(?im)^# mypy: .*\bignore[-_]errors\b(?!\s*=\s*(?:false|no|off|0))")
_INLINE_PREFIX = "# mypy: "  # mypy accepts no other spacing
_INLINE_OPTION_PATTERN = re.compile(r"""([\w-]+)\s*(?:=\s*("[^"]*"|[^,]*))?""")
# `ignore-errors` is another directive, and an empty list of codes ignores nothing.
_OTHER_CHECKER_IGNORE_PATTERN = re.compile(r"#\s*(ty\s*|pyrefly|pyright):\s*ignore(?![\w-]|\s*\[\s*\])")


class TypeIgnoreComment(NamedTuple):
    """An ignore comment and its column range."""

    start: int
    end: int
    codes: frozenset[str]  # empty for a blanket ignore


class ColumnEdit(NamedTuple):
    """New text for the columns from `start` to `end` of a line."""

    start: int
    end: int
    text: str


def find_file_directives(text: str) -> list[str]:
    """Return the comments that may affect the whole file."""
    return _FILE_DIRECTIVE_PATTERN.findall(text)


def find_module_ignore_line(text: str) -> int | None:
    """Return the line of an ignore above the first statement, which makes mypy treat the module as empty."""
    match = _MODULE_IGNORE_PATTERN.match(text)
    return text.count("\n", 0, match.end()) + 1 if match else None


def find_ignore_errors_line(text: str) -> int | None:
    match = _IGNORE_ERRORS_PATTERN.search(text) if "# mypy: " in text else None
    return text.count("\n", 0, match.end()) + 1 if match else None


def find_lines_ignored_by_other_checkers(text: str) -> set[int]:
    """Return the lines that a comment for ty, Pyrefly or Pyright ignores, whatever codes it lists.

    For ty and Pyrefly, a comment on a line of its own applies to the next line of code.
    """
    if not _OTHER_CHECKER_IGNORE_PATTERN.search(text):
        return set()
    ignored_lines, is_next_ignored = set(), False
    for number, (line, column) in enumerate(zip(text.split("\n"), compute_comment_columns(text), strict=True), 1):
        checkers = set() if column is None else set(_OTHER_CHECKER_IGNORE_PATTERN.findall(line, column))
        if not line[:column].strip():
            is_next_ignored = is_next_ignored or bool(checkers - {"pyright"})
        elif checkers or is_next_ignored:
            ignored_lines.add(number)
            is_next_ignored = False
    return ignored_lines


def iter_inline_options(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the options of each `# mypy:` comment. An option with a list is repeated for each value."""
    for number, line in enumerate(text.split("\n") if _INLINE_PREFIX in text else (), 1):
        if line.startswith(_INLINE_PREFIX):
            options = [
                f"{name.replace('_', '-')}={value.strip()}".removesuffix("=")
                for name, values in _INLINE_OPTION_PATTERN.findall(line, len(_INLINE_PREFIX))
                for value in values.strip('"').split(",")
            ]
            yield number, options


def format_inline_options(options: Iterable[str]) -> str:
    """Return a comment that sets `options`, which are in the format of `iter_inline_options`."""
    values_by_name: dict[str, list[str]] = {}
    for option in options:
        name, _, value = option.partition("=")
        values_by_name.setdefault(name, []).extend(value.split())
    entries = [f'{name}="{",".join(values)}"' if values else name for name, values in values_by_name.items()]
    return _INLINE_PREFIX + ", ".join(entries) if entries else "#"


def is_inline_config(line: str) -> bool:
    return bool(_INLINE_CONFIG_PATTERN.match(line))


def find_type_ignore(line: str, comment_column: int | None) -> TypeIgnoreComment | None:
    """Search `line` from `comment_column`, which is None if the line cannot have a comment."""
    match = None if comment_column is None else _IGNORE_PATTERN.search(line, comment_column)
    if not match:
        return None
    codes = frozenset(code.strip() for code in (match[1] or "").split(",")) - {""}
    return TypeIgnoreComment(match.start(), match.end(), codes)


def _filter_codes(comment: str, codes: Collection[str]) -> str:
    """Return `comment` with only `codes`, preserving order and spacing."""
    prefix, _, code_list = comment.removesuffix("]").partition("[")
    filtered = ",".join(code for code in code_list.split(",") if code.strip() in codes)
    return f"{prefix}[{code_list.replace(code_list.strip(), filtered.strip())}]"


def build_ignore_edit(line: str, comment_column: int, codes: Collection[str]) -> ColumnEdit:
    """Return the edit that makes `line` ignore exactly `codes`."""
    ignore = find_type_ignore(line, comment_column)
    new_comment = f"# type: ignore[{', '.join(sorted(codes))}]"
    if ignore is None:
        has_comment = line.startswith("#", comment_column)
        return ColumnEdit(comment_column, comment_column, f"{new_comment}  " if has_comment else f"  {new_comment}")
    if codes and ignore.codes.issuperset(codes):
        return ColumnEdit(ignore.start, ignore.end, _filter_codes(line[ignore.start : ignore.end], codes))
    if codes:
        return ColumnEdit(ignore.start, ignore.end, new_comment)
    rest = line[ignore.end :].lstrip()
    if rest.startswith("#"):
        return ColumnEdit(ignore.start, len(line) - len(rest), "")
    if rest:
        return ColumnEdit(ignore.start, ignore.end, "#")
    return ColumnEdit(len(line[: ignore.start].rstrip()), ignore.end, "")
