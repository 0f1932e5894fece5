"""Compute the offsets of a statement's nodes by advancing through the source text."""

import re

import libcst as cst

from annocov.scan.facts import LocatedExpression, TypeExpression
from annocov.scan.syntax.nodes import render_node

_TRIVIA_PATTERN = re.compile(r"(?:[\s\\]++|#[^\n]*+)*+")


class SourceCursor:
    def __init__(self, text: str, offset: int) -> None:
        self.text = text
        self.offset = offset

    def advance_past(self, token: str) -> int:
        """Advance past the next `token` outside comments and return its start. No string may precede it."""
        text, start = self.text, self.text.index(token, self.offset)
        while (comment_start := text.find("#", self.offset, start)) >= 0:
            self.offset = text.index("\n", comment_start)
            start = text.index(token, self.offset)
        self.offset = start + len(token)
        return start

    def advance_past_name(self, node: cst.FunctionDef | cst.ClassDef) -> None:
        """Advance past the keyword, name and type parameters of `node`."""
        self.advance_past("def" if type(node) is cst.FunctionDef else "class")
        self.advance_past(node.name.value)
        if node.type_parameters:
            self.offset = self.advance_past("[")
            self._consume_code(render_node(node.type_parameters))

    def _consume_code(self, code: str) -> None:
        """Advance past `code`, ignoring whitespace, since the pruner and libcst change it."""
        match = re.compile(rf"(?:\s*+\S){{{len(''.join(code.split()))}}}").match(self.text, self.offset)
        assert match
        self.offset = match.end()

    def locate_expression(self, node: cst.CSTNode, expression: TypeExpression) -> LocatedExpression:
        """Advance past `node`, which must come next, and return `expression` with its offsets."""
        trivia = _TRIVIA_PATTERN.match(self.text, self.offset)
        assert trivia
        self.offset = start = trivia.end()
        code = expression.text
        if self.text.startswith(code, start) and not expression.is_quoted:  # avoids rendering `node`
            self.offset += len(code)
        else:
            self._consume_code(render_node(node))
        return LocatedExpression(expression, start, self.offset)
