"""Read the status, the claimant and the PR from the cells of a tracking table."""

import html
import re
import unicodedata
from typing import Literal, NamedTuple

RowStatus = Literal["free", "claimed", "review", "merged", "dropped"]
LINE_BREAK_PATTERN = re.compile(r"</?br\s*/?>|[\r\n]+", re.IGNORECASE)
STRIKETHROUGH_PATTERN = re.compile(r"~~[^~]*~~|<(?:del|s)>[^<]*</(?:del|s)>")
_LINK_PATTERN = re.compile(r"\[([^\[\]]*)\]\(([^()]*)\)")
_FLAGS = re.IGNORECASE | re.VERBOSE

# Many words can negate "done", so it matches only in a cell with no other content.
_DONE = r"""
    ^ \W* (?: (?: pr | all | fully | already | 100% ) \s+ )*
    (?: merged | done | completed? | finished | 已? (?:完成|合入|合并) )
    (?: [^\w?%] | \d | \b (?: and | merged | done | in | on | pr | by \s+ @?[\w-]+ ) \b )* $
"""
_STATUS_PATTERNS: dict[RowStatus, str] = {
    "dropped": r"🟡 | dropped | put\ off | postponed | cancel+ed | 暂缓 | 取消",
    "merged": rf"✅ | ✔ | ☑ | \[x\] | {_DONE}",
    "review": r"🚧 | 🟢 | review | approved | pr\ open",
    "claimed": r"🙋 | \bclaimed\b | in[\ _-]progress | \bwip\b | 已认领 | 进行中",
    "free": r"🔵 | \bfree\b | \bopen\b | unclaimed | to\ ?do | 待认领",
}
_NEGATION_PATTERN = re.compile(r"(?: \b(?:not|never|no)\b | n['’]t\b | [未不] ) [\w -]*", _FLAGS)
_STATUS_ORDER: list[RowStatus | None] = ["dropped", "free", None, "claimed", "review", "merged"]
_NO_USER_PATTERN = re.compile(
    r"""
    (?: none | null | (?-i: NA | NaN ) | n/a | tb[acd] | to\ ?do | open | free | available | vacant | pending
      | (?: no | any ) [ -]? (?: one | body ) | un-? (?: assigned | claimed | owned | known | taken )
      | (?: not | no | needs | to\ be ) \ .* | help\ wanted | up\ for\ grabs
      | 暂?无人? | 待定 | [待未] (?: 认领 | 分配 )
    ) (?: \ yet )? \W*
    """,
    _FLAGS,
)
_THOUSANDS_PATTERN = re.compile(r"(?<![\d.,]) (\d\d?) [ ,.'’] (\d{3}) (?![\d.,]?\d)", _FLAGS)
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"\d{3} [ ,.'’] \d{3}", _FLAGS)
_PREFIXED_PR_PATTERN = re.compile(r"(?: \# | /pull/ | \bPR [ -]? ) (\d{1,9}) \b", _FLAGS)
_UNPREFIXED_PR_PATTERN = re.compile(
    r"""
    (?<![\w./+-]) (\d{1,9}) (?: \.0+ )?
    (?! [\w/+-] | \.\d )   # not part of a word, a date or a version
    """,
    _FLAGS,
)


class Claimant(NamedTuple):
    name: str
    is_login: bool


def normalize_nfkc(text: str) -> str:
    """Convert full-width letters, digits and punctuation to ASCII."""
    return unicodedata.normalize("NFKC", text)


def strip_links(text: str) -> str:
    return _LINK_PATTERN.sub(r"\1", text)


def parse_status(text: str) -> RowStatus | None:
    """Return the status in `text`. Negated phrases are ignored, and rule out "merged"."""
    text = normalize_nfkc(strip_links(STRIKETHROUGH_PATTERN.sub("", text)))
    affirmed = _NEGATION_PATTERN.sub("", text)
    for status, pattern in _STATUS_PATTERNS.items():
        if re.search(pattern, affirmed, _FLAGS) and (status != "merged" or affirmed == text):
            return status
    return None


def parse_claimant(cell: str) -> Claimant | None:
    """Return the claimant in `cell` with the most advanced status; the last one on a tie."""
    best, best_rank = None, 0
    for part in LINE_BREAK_PATTERN.split(strip_links(STRIKETHROUGH_PATTERN.sub("", cell.replace("＠", "@")))):
        text = html.unescape(re.sub(r"<[^<>]*>", "", part)).strip()
        has_mentions = bool(re.search(r"(?<!\w)@", text))
        pattern = r"([^\w@]*)@([\w-]+)" if has_mentions else r"^(\W*)(\w.*)"
        for markers, raw_name in re.findall(pattern, text):
            name, rank = raw_name.strip(" `*"), _STATUS_ORDER.index(parse_status(markers))
            if rank >= best_rank and (has_mentions or not _NO_USER_PATTERN.fullmatch(normalize_nfkc(name).strip("_"))):
                best, best_rank = Claimant(name, is_login=has_mentions), rank
    return best


def parse_pr_number(cell: str) -> str | None:
    """Return the last PR number in `cell` that is not struck out, preferring a prefixed one such as #123."""
    text = STRIKETHROUGH_PATTERN.sub("", normalize_nfkc(cell)).strip()
    if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(text.removeprefix("#")):
        return None
    text = _THOUSANDS_PATTERN.sub(r"\1\2", text)
    matches = _PREFIXED_PR_PATTERN.findall(text) or _UNPREFIXED_PR_PATTERN.findall(text)
    return matches[-1] if matches else None
