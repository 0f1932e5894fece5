"""Evaluate string literals, and distinguish documentation from code."""

import re

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.syntax.nodes import evaluate_literal, get_dotted_name, is_str_literal, render_node

StringPart = str | bytes | cst.CSTNode


def _decode_escapes(part: cst.CSTNode, is_raw: bool) -> StringPart:
    if not isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
        return part
    text = part.value.replace("{{", "{").replace("}}", "}")
    if is_raw:
        return text
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "backslashreplace")


def flatten_string(node: cst.CSTNode) -> list[StringPart]:
    """Return the text and replacement fields of `node`, independent of its quoting and concatenation."""
    parts: list[StringPart] = []
    stack: list[StringPart] = [node]
    while stack:
        part = stack.pop()
        last = parts[-1] if parts else None
        if isinstance(part, str) and isinstance(last, str):
            parts[-1] = f"{last}{part}"
        elif isinstance(part, bytes) and isinstance(last, bytes):
            parts[-1] = last + part
        elif type(part) is cst.SimpleString:
            stack.append(evaluate_literal(part))
        elif type(part) is cst.ConcatenatedString:
            stack += [part.right, part.left]
        elif isinstance(part, cst.FormattedString | cst.TemplatedString):
            stack += [_decode_escapes(child, "r" in part.prefix) for child in reversed(part.parts)]
        else:
            parts.append(part)
    return parts


def render_debug_prefix(field: cst.FormattedStringExpression | cst.TemplatedStringExpression) -> str:
    """Return what `{a = }` prints before the value: the source of `field`, including whitespace."""
    if field.equal is None:
        return ""
    before, after = field.whitespace_before_expression, field.whitespace_after_expression
    return "".join(map(render_node, (before, field.expression, after, field.equal)))


def is_documentation(node: cst.CSTNode) -> bool:
    """Return whether `node` is a string or `...` statement, or assigns a string to `__doc__`."""
    if type(node) is cst.Assign:
        targets = (get_dotted_name(target.target) or "" for target in node.targets)
        return all(name.endswith("__doc__") for name in targets) and is_str_literal(node.value)
    return type(node) is cst.Expr and (type(node.value) is cst.Ellipsis or is_str_literal(node.value))


def is_docstring_setter(callee: str) -> bool:
    """Return whether the name `callee` suggests that it sets a docstring, like `add_docstr`."""
    words = callee.replace(".", "_").split("_")
    return any(word.removeprefix("new").removesuffix("s") in ("doc", "docstr", "docstring") for word in words)


EXAMPLE_START_PATTERN = re.compile(r"(?:\n|\\n)[ \t]*+(?:>>> |\.\. +(?:code-block|code|sourcecode) ?::|```)")

_CALL_PATTERN = re.compile(r"@?(?P<callee>[\w.]+)\(")
_PANDAS_DOC_DECORATORS = ("Appender", "Substitution")


def is_docstring_call(code: str) -> bool:
    """Return whether the statement or decorator `code` starts with a call such as `add_docstr(`."""
    call = _CALL_PATTERN.match(code)
    return bool(call and is_docstring_callee(call["callee"]))


def is_docstring_callee(callee: str) -> bool:
    name = get_last_name(callee)
    return name in _PANDAS_DOC_DECORATORS or ("doc" in name and is_docstring_setter(name))
