"""Parse `# type:` comments, which count as annotations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from annocov.scan.facts import TypeExpression
from annocov.scan.syntax.nodes import PARSE_ERRORS, render_node
from annocov.scan.syntax.type_expressions import parse_type_string

TYPE_COMMENT_PATTERN = re.compile(r"#\s*type:(?!\s*ignore\b)([^#\n]+)")
_SIGNATURE_PATTERN = re.compile(r"#\s*type:\s*\((.*?)\)\s*->(.+)")


class SignatureComment(NamedTuple):
    """A function's type comment. `parameter_types` is empty for `(...)`, which defers to per-parameter comments."""

    parameter_types: list[TypeExpression]
    return_type: TypeExpression


def has_type_comments(text: str) -> bool:
    return "type:" in text and bool(TYPE_COMMENT_PATTERN.search(text))


def parse_type_comment(line_end: cst.TrailingWhitespace) -> TypeExpression | None:
    match = TYPE_COMMENT_PATTERN.match(line_end.comment.value) if line_end.comment else None
    return parse_type_string(match[1]) if match else None


def parse_parameter_comment(parameter: cst.Param) -> TypeExpression | None:
    spaces = [parameter.whitespace_after_param]
    if isinstance(parameter.comma, cst.Comma):
        spaces = [parameter.comma.whitespace_before, parameter.comma.whitespace_after]
    for space in spaces:
        if isinstance(space, cst.ParenthesizedWhitespace):
            return parse_type_comment(space.first_line)
    return None


def _iter_leading_comments(block: cst.IndentedBlock) -> Iterator[str]:
    for line in (block.header, *getattr(block.body[0], "leading_lines", ())):
        if line.comment:
            yield line.comment.value


def parse_signature_comment(node: cst.FunctionDef) -> SignatureComment | None:
    if type(node.body) is not cst.IndentedBlock:
        return None
    for comment in _iter_leading_comments(node.body):
        if match := _SIGNATURE_PATTERN.match(comment):
            return SignatureComment(_parse_type_list(match[1]), parse_type_string(match[2]))
    return None


def _parse_type_list(text: str) -> list[TypeExpression]:
    try:
        call = cst.parse_expression(f"_({text})")
    except PARSE_ERRORS:
        return []
    if not isinstance(call, cst.Call) or text.strip() == "...":
        return []
    return [parse_type_string(render_node(argument.value)) for argument in call.args]
