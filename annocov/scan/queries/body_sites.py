"""Locate the arguments, returned values and yielded values of a file.

This uses the lexer, since libcst's positions of expressions would take ten times as long.
"""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.scan.queries.site_facts import MODULE_OFFSET, SUPER_CALL, BodySites, CallSite, ValueSite
from annocov.scan.syntax import lexer
from annocov.scan.syntax.statements import StatementSpan, split_statements

_TRIVIA = r"(?:[\s\\]++|\#[^\n]*+)*+"
_TRIVIA_PATTERN = re.compile(_TRIVIA)
_NAME_PATTERN = re.compile(r"""\#[^\n]*+|["']|\.\s*+\w*+|\d\w*+|(?P<name>\w++)""")
_TRAILER_PATTERN = re.compile(rf"{_TRIVIA}(?:\.\s*+(?P<attribute>[^\W\d]\w*+)|(?P<bracket>[(\[]))")
_KEYWORD_PATTERN = re.compile(rf"(\w++)\s*+=(?!=){_TRIVIA}")
_LITERAL_PATTERN = re.compile(
    rf"(?:(?P<None>None)|(?P<bool>True|False)|(?P<int>-?\d[\d_]*+|0[xob]\w++)|(?P<float>-?\d*+\.?\d*+(?:e-?\d++)?)"
    rf"|(?P<bytes>r?br?{lexer.STRING_PATTERN})|(?P<str>[ruf]{{0,2}}{lexer.STRING_PATTERN})){_TRIVIA}",
    re.DOTALL,
)
_FUNCTION_PATTERN = re.compile(r"(async\s+)?def\b")
_VALUE_STATEMENT_PATTERN = re.compile(r"(return|yield\s+from|yield)\b[\s\\]*")
_FAILURE_PATTERN = re.compile(r"(?:async\s+)?with\b.*?(?:raises|assertRaises\w*)\s*\(", re.DOTALL)
_UNIMPLEMENTED_PATTERN = re.compile(r"raise\s+NotImplemented")
_DOCSTRING_PATTERN = re.compile(r"""[rRuU]?["']""")


def _build_value_site(text: str, start: int, end: int) -> ValueSite:
    if literal := _LITERAL_PATTERN.fullmatch(text, start, end):
        return ValueSite(start, end, literal.lastgroup or "")
    return ValueSite(start, end, kind="call" if _find_callee(text, start, end) else "other")


def _has_keyword(code: str, word: str, max_depth: float = float("inf")) -> bool:
    """Return whether `code` has the token `word` inside at most `max_depth` brackets."""
    depth = 0
    for _, start, end in lexer.iter_tokens(code) if word in code else ():
        token = code[start:end]
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == word and depth <= max_depth:
            return True
    return False


def _iter_argument_spans(text: str, offset: int) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each argument after the opening parenthesis that ends at `offset`."""
    while (trivia := _TRIVIA_PATTERN.match(text, offset)) and not text.startswith(")", start := trivia.end()):
        end = lexer.find_delimiter(text, start, ",")
        # The parameters of a lambda and the targets of a generator expression have commas too.
        while text.startswith(",", end) and (
            lexer.has_open_lambda(text[start:end]) or _has_keyword(text[start:end], "for", 0)
        ):
            end = lexer.find_delimiter(text, end + 1, ",")
        yield start, end
        if not text.startswith(",", end):
            return
        offset = end + 1


class _CallSpan(NamedTuple):
    """A call whose arguments begin at `arguments_start`."""

    callee: str
    receiver: ValueSite | None
    arguments_start: int
    end: int


def _build_call_site(text: str, call: _CallSpan) -> CallSite:
    arguments, keywords, is_unpacked = [], {}, False
    for start, end in _iter_argument_spans(text, call.arguments_start):
        is_unpacked |= text.startswith("*", start)
        if match := _KEYWORD_PATTERN.match(text, start, end):
            keywords[match[1]] = _build_value_site(text, match.end(), end)
        elif not is_unpacked:
            arguments.append(_build_value_site(text, start, end))
    return CallSite(call.callee, call.receiver, tuple(arguments), keywords)


def _iter_chain_calls(text: str, name: re.Match[str], limit: int) -> Iterator[_CallSpan]:
    """Yield each call among the attributes, calls and subscripts that follow `name`, up to `limit`."""
    callee, receiver, offset = name[0], None, name.end()
    while trailer := _TRAILER_PATTERN.match(text, offset, limit):
        if trailer["attribute"]:
            callee, receiver = f"{callee}.{trailer['attribute']}", ValueSite(name.start(), offset)
            offset = trailer.end()
            continue
        offset = lexer.find_delimiter(text, trailer.end(), "") + 1
        if trailer["bracket"] == "(" and callee:
            yield _CallSpan(callee, receiver, trailer.end(), offset)
        callee, receiver = SUPER_CALL if callee == "super" else "", None


def _iter_calls(text: str, start: int, end: int) -> Iterator[CallSite]:
    while match := _NAME_PATTERN.search(text, start, end):
        start = lexer.find_string_end(text, match.start()) if match[0] in ("'", '"') else match.end()
        if match["name"] and not keyword.iskeyword(match[0]):
            sites = (_build_call_site(text, call) for call in _iter_chain_calls(text, match, end))
            yield from (site for site in sites if site.arguments or site.keywords)


def _find_callee(text: str, start: int, end: int) -> str:
    """Return the callee of the call that spans `start` to `end`, or an empty string for any other code."""
    name = _NAME_PATTERN.match(text, start) if text[end - 1] == ")" else None
    if not (name and name["name"]) or keyword.iskeyword(name[0]):
        return ""
    return next((call.callee for call in _iter_chain_calls(text, name, end) if call.end == end), "")


class _SiteCollector:
    def __init__(self, text: str) -> None:
        self._text = text
        self.bodies: dict[int, BodySites] = {}

    def collect_block(self, statements: list[StatementSpan], sites: BodySites, is_expected_to_fail: bool) -> int:
        """Add the sites of `statements` to `sites`, and return the length of their code."""
        length = 0
        for statement in statements:
            code, block = statement.code, statement.body
            if block is not None and _FUNCTION_PATTERN.match(code):
                length += self._collect_function(statement, block)
                continue
            start, end = statement.start, statement.start + len(code)
            if not (is_expected_to_fail or (block is not None and code.startswith(("class", "case", "match")))):
                sites.calls.extend(_iter_calls(self._text, start, end))
            self._collect_value(statement, sites)
            length += 0 if _DOCSTRING_PATTERN.match(code) else len(code)
            if block:
                length += self.collect_block(block, sites, is_expected_to_fail or bool(_FAILURE_PATTERN.match(code)))
        return length

    def _collect_value(self, statement: StatementSpan, sites: BodySites) -> None:
        match = _VALUE_STATEMENT_PATTERN.match(statement.code)
        if match and match[1].endswith("from"):
            sites.yielded.append(ValueSite(statement.start + match.end(), statement.end, kind="yield from"))
        elif match:
            start = statement.start + match.end()
            site = _build_value_site(self._text, start, statement.end) if start < statement.end else None
            (sites.returned if match[1] == "return" else sites.yielded).append(site or ValueSite(literal_type="None"))
        elif _has_keyword(statement.code, "yield"):  # it receives a value
            sites.yielded.append(ValueSite())

    def _collect_function(self, function: StatementSpan, block: list[StatementSpan]) -> int:
        text, sites = self._text, BodySites(0, 0, 0, [], [], [])
        length = self.collect_block(block, sites, is_expected_to_fail=False)
        final = outer = block[-1]
        while final.body and not _FUNCTION_PATTERN.match(final.code):
            final = final.body[-1]
        callee = "" if final.body else _find_callee(text, final.start, final.end)
        final_site = ValueSite(final.start, final.end, kind="call") if callee else None
        if outer.body and outer.code.startswith("match"):
            final_site = ValueSite(outer.start + len("match"), outer.start + len(outer.code) - 1)
        indent = text[text.rfind("\n", 0, block[0].start) + 1 : block[0].start]
        self.bodies[function.start] = BodySites(
            block[0].start,
            lexer.find_line_end(text, function.end) if indent.isspace() else function.end,
            length,
            sites.calls,
            sites.returned,
            sites.yielded,
            final_site,
            callee if final is outer else "",
            f"\n{indent}" if indent.isspace() else "; ",
            function.code.startswith("async"),
            bool(_UNIMPLEMENTED_PATTERN.match(outer.code)),
        )
        return length


def collect_body_sites(text: str) -> dict[int, BodySites]:
    """Return the sites of each function by its offset, and those outside functions at `MODULE_OFFSET`."""
    collector, sites = _SiteCollector(text), BodySites(0, 0, 0, [], [], [])
    length = collector.collect_block(split_statements(text), sites, is_expected_to_fail=False)
    return collector.bodies | {MODULE_OFFSET: BodySites(0, 0, length, sites.calls, [], [])}
