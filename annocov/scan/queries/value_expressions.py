"""Read literals and chains of attributes and calls into nodes. Any other expression is unknown.

This uses tokens, since it needs the position of every call, and a test suite is often larger than its library.
"""

import keyword
import re

from annocov.scan.queries.value_graph_facts import UNKNOWN_NODE, ValueNode
from annocov.scan.syntax import lexer

_TRIVIA = r"(?:[\s\\]++|\#[^\n]*+)*+"
_TOKEN_PATTERN = re.compile(
    rf"""{_TRIVIA}(?:
        (?P<string>[bBfFrRtTuU]{{0,2}}["'])
      | (?P<number>-?(?:0[xXoObB]\w++|(?:\d[\d_]*+\.?|\.\d)[\d_]*+(?:[eE][-+]?\d++)?j?))
      | (?P<name>\w++) | (?P<opening>[(\[{{]) | (?P<closing>[)\]}}]|\Z) | (?P<operator>[-+*/%&|^<>=!:~@]=?|.)
    )""",
    re.VERBOSE,
)
_TRAILER_PATTERN = re.compile(rf"{_TRIVIA}(?:\.\s*+(?P<attribute>[^\W\d]\w*+)|(?P<bracket>[(\[]))")
_KEYWORD_ARGUMENT_PATTERN = re.compile(rf"{_TRIVIA}(\w++)\s*+=(?!=)")
_INTEGER_PATTERN = re.compile(r"-?(?:0[xXoObB]\w+|[\d_]+)")
_CONSTANT_TYPES = {"None": "None", "True": "bool", "False": "bool"}

type _Terms = list[int | str]  # the nodes of the operands, and the text of the operators and keywords between them


class ExpressionReader:
    """Appends to `nodes` the expressions in `code`, which is at the offset `base` of its file."""

    def __init__(self, nodes: list[ValueNode], variables: dict[str, int], scope: str, code: str, base: int) -> None:
        self._nodes, self._variables, self._scope = nodes, variables, scope
        self._code, self._base = code, base
        self._offset = 0

    def read_items(self, start: int, end: int) -> list[int]:
        """Return a node for each comma-separated expression from `start` to `end`."""
        code, self._code, self._offset = self._code, self._code[:end], start
        items = [self._reduce_terms(terms) for _, terms in self._read_terms()[0]]
        self._code = code
        return items

    def read_value(self, start: int, end: int) -> int:
        items = self.read_items(start, end)
        return items[0] if len(items) == 1 else self._add_node(ValueNode("literal", "tuple", tuple(items)))

    def _add_node(self, node: ValueNode) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _read_terms(self) -> tuple[list[tuple[str, _Terms]], bool]:
        """Read past the closing bracket. Return each item's keyword and terms, and whether there is a comma."""
        items: list[tuple[str, _Terms]] = []
        has_comma = False
        while True:
            name, terms = "", list[int | str]()
            if match := _KEYWORD_ARGUMENT_PATTERN.match(self._code, self._offset):
                name, self._offset = match[1], match.end()
            while (token := self._read_token()).lastgroup != "closing" and token["operator"] != ",":
                terms.append(self._read_term(token))
            if terms:
                items.append((name, terms))
            if token.lastgroup == "closing":
                return items, has_comma
            has_comma = True

    def _read_token(self) -> re.Match[str]:
        token = _TOKEN_PATTERN.match(self._code, self._offset)
        assert token
        self._offset = token.end()
        return token

    def _reduce_terms(self, terms: _Terms) -> int:
        match terms:
            case [int() as node]:
                return node
            case [int() as left, "==" | "is", int() as right]:
                return self._add_node(ValueNode("comparison", "", (left, right)))
        return UNKNOWN_NODE

    def _read_term(self, token: re.Match[str]) -> int | str:
        kind = token.lastgroup or ""
        text, start = token[kind], token.start(kind) + self._base
        if kind == "string":
            self._offset = lexer.find_string_end(self._code, token.end() - 1)
            prefix = text.lower()
            type_name = "bytes" if "b" in prefix else "str"
            literal = ValueNode("literal", type_name, (), start, self._offset + self._base)
            node = UNKNOWN_NODE if "t" in prefix else self._add_node(literal)
        elif kind == "number":
            type_name = "int" if _INTEGER_PATTERN.fullmatch(text) else "complex" if text[-1] == "j" else "float"
            node = self._add_node(ValueNode("literal", type_name, (), start, start + len(text)))
        elif kind == "opening":
            node = self._read_display(text)
        elif text in _CONSTANT_TYPES:
            node = self._add_node(ValueNode("literal", _CONSTANT_TYPES[text]))
        elif text == "await":
            operand = self._read_term(self._read_token())
            operands = (operand if isinstance(operand, int) else UNKNOWN_NODE,)
            return self._add_node(ValueNode("await", "", operands, start, self._offset + self._base))
        elif kind != "name" or keyword.iskeyword(text):
            if text == "lambda":  # its parameters have commas
                self._offset = lexer.find_delimiter(self._code, self._offset, ":")
            return text
        elif text in self._variables:
            node = self._variables[text]
        else:
            node = self._add_node(ValueNode("global", self._scope + text))
        return self._read_trailers(node, start)

    def _read_display(self, bracket: str) -> int:
        items, has_comma = self._read_terms()
        type_name = {"(": "tuple", "[": "list", "{": "set"}[bracket]
        operands: list[int] = []
        if bracket == "{" and all(":" in terms for _, terms in items):
            type_name = "dict"
            for _, terms in items:
                colon = terms.index(":")
                operands += self._reduce_terms(terms[:colon]), self._reduce_terms(terms[colon + 1 :])
        elif any("for" in terms or terms[0] == "*" for _, terms in items):
            return UNKNOWN_NODE
        else:
            operands = [self._reduce_terms(terms) for _, terms in items]
        if bracket == "(" and len(operands) == 1 and not has_comma:
            return operands[0]
        return self._add_node(ValueNode("literal", type_name, tuple(operands)))

    def _read_trailers(self, node: int, start: int) -> int:
        while trailer := _TRAILER_PATTERN.match(self._code, self._offset):
            self._offset = trailer.end()
            if name := trailer["attribute"]:
                node = self._add_node(ValueNode("attribute", name, (node,), start, self._offset + self._base))
                continue
            items, _ = self._read_terms()
            if trailer["bracket"] == "[":
                node = UNKNOWN_NODE
                continue
            positional, by_keyword, is_unpacked = [], {}, False
            for name, terms in items:
                is_unpacked |= terms[0] == "*"  # also `**`, which is two tokens
                if name:
                    by_keyword[name] = self._reduce_terms(terms)
                elif not is_unpacked:
                    positional.append(self._reduce_terms(terms))
            operands, end = (node, *positional, *by_keyword.values()), self._offset + self._base
            node = self._add_node(ValueNode("call", "*" * is_unpacked, operands, start, end, tuple(by_keyword)))
        return node
