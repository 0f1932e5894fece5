"""Normalize task ids, and parse them from PR titles and comments."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

_ID_PATTERN = re.compile(r"([A-Za-z]*)[-_ ]?0*(\d{1,9})")
_MAX_RANGE_LENGTH = 1000
ClaimAction = Literal["claim", "release"]

# Fragments of verbose patterns.
_NUMBER = r"\d{1,9} (?! [\dA-Za-z] | \.\d )"  # not the start of a word or of a version
_ITEM = rf"""
    (?: ([A-Za-z]{{1,8}}) [-_]? )?                          # the batch
    \[? ({_NUMBER})
    (?: \s? [-~–] \s? (?:[A-Za-z]{{1,8}}-?)? ({_NUMBER}) )?  # the end of a range
"""
_SEPARATOR = r"\s*+ [,/、&;+] \s*+ | \s+ and \s+ | [ \t]+"
_LIST = rf"{_ITEM} (?: \]? (?:{_SEPARATOR}) (?: No\.\s? | \# )? {_ITEM} ){{0,100}}+"
_PREFIX = r"(?i: \bNo\.\s? | \btasks?[\s#-]* | 任务\s* )"
_RELEASE_WORD = r"(?: 放弃 (?:报名|任务)? | 取消报名 )"

_ITEM_PATTERN = re.compile(_ITEM, re.VERBOSE)
_TITLE_PATTERN = re.compile(
    rf"""
      [\[【] \s* (?:{_PREFIX})? (?P<bracketed>{_LIST}) \s* [\]】]  # [B-28]
    | {_PREFIX} (?P<led>{_LIST})                                  # task 28
    | (?<![\w/.-]) (?=[A-Z]+-\d) (?P<bare>{_LIST})              # B-28
    """,
    re.VERBOSE,
)
_SERIES_PATTERN = re.compile(r"\[\d+/\d+\]")  # [1/3] is part of a series, not two task ids
_REVERT_PATTERN = re.compile(r"""\s*(?:\[?revert\]?:?\s*["'“]?)""", re.IGNORECASE)
_COMMAND_PATTERN = re.compile(
    rf"""
      (?: [\[【] \s* 报名 \s* [\]】] | ^\s* 报名 | ^\s* /claim\b )
      [\s:]* (?: {_PREFIX} | \# )? (?P<claim>{_LIST})                    # /claim B-28
    | (?: {_RELEASE_WORD} [\]】]? | ^\s* /(?:release|unclaim)\b )
      [ \t:]* (?: {_PREFIX} | \# )? (?P<release>{_LIST})                 # /release B-28
    | (?<![\w,/、-]) (?P<given_up>{_LIST}) \]? [ \t]* {_RELEASE_WORD}  # B-28 放弃
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_IGNORED_TEXT_PATTERN = re.compile(
    r"""
      ^\s* > [^\n]*   # a quotation
    | ^``` .*? ^```   # a code block
    | ~~ [^\n]*? ~~   # struck text
    | <!-- .*? -->
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_BACKTICKED_ID_PATTERN = re.compile(r"`([A-Za-z]*-?\d+)`")


def normalize_task_id(task_id: str) -> str:
    """Return the canonical key of `task_id`: the same for B-28, B-028 and b28."""
    text = unicodedata.normalize("NFKC", task_id).strip()
    match = _ID_PATTERN.fullmatch(text)
    return f"{match[1].upper()}-{match[2]}".lstrip("-") if match else text.casefold()


def get_batch(task_id: str) -> str:
    """Return the letter prefix of `task_id`; empty for a numeric id."""
    return normalize_task_id(task_id).rpartition("-")[0].upper()


def _expand_ids(id_list: str) -> Iterator[str]:
    """Yield the task keys in `id_list`. An id without letters inherits the previous batch, as in `C-25/26`."""
    batch = ""
    for letters, first, last in _ITEM_PATTERN.findall(id_list):
        batch = letters or batch
        is_range = last and 0 <= int(last) - int(first) <= _MAX_RANGE_LENGTH
        for ordinal in range(int(first), int(last if is_range else first) + 1):
            yield normalize_task_id(f"{batch}{ordinal}")


class ParsedTitle(NamedTuple):
    task_keys: tuple[str, ...]
    is_revert: bool


def parse_title(title: str) -> ParsedTitle:
    """Parse the ids in a PR title or commit subject. Some, such as UTF-8, may not be tasks."""
    text, is_revert = unicodedata.normalize("NFKC", title[:1000]), False
    while prefix := _REVERT_PATTERN.match(text):
        text, is_revert = text[prefix.end() :], not is_revert
    keys: list[str] = []
    for match in _TITLE_PATTERN.finditer(text):
        if _SERIES_PATTERN.fullmatch(match[0]):
            continue
        if match["bracketed"]:
            keys += _expand_ids(match["bracketed"])
        else:
            # Outside brackets, a number after a space starts the description.
            keys += _expand_ids(re.split(r"(?<=\d)\s+(?=\d)", match["led"] or match["bare"])[0])
    return ParsedTitle(tuple(dict.fromkeys(keys)), is_revert)


class ParsedCommand(NamedTuple):
    """A claim or release of one task."""

    action: ClaimAction
    task_key: str


def parse_comment(body: str) -> list[ParsedCommand]:
    """Return the commands in `body` in order, ignoring quotations, code blocks and strikethrough."""
    text = unicodedata.normalize("NFKC", _IGNORED_TEXT_PATTERN.sub(" ", body[:10_000].replace("\r", "")))
    text = _BACKTICKED_ID_PATTERN.sub(r"\1", text).replace("*", "")
    commands: list[ParsedCommand] = []
    for match in _COMMAND_PATTERN.finditer(text):
        action: ClaimAction = "claim" if match["claim"] else "release"
        id_list = match["claim"] or match["release"] or match["given_up"]
        commands += [ParsedCommand(action, key) for key in _expand_ids(id_list)]
    # Deduplicate, keeping the last occurrence.
    return list(dict.fromkeys(reversed(commands)))[::-1]
