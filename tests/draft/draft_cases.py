"""Read the types, options and per-slot expectations in the `.test` files of the draft."""

import ast
import re
import tomllib

from annocov.scan.facts import TypeExpression

_MODULE_SEPARATOR = "._."  # replaces the colon of `module:Name` while `ast` parses a type


def _get_fullname(node):
    name = ast.unparse(node).replace(_MODULE_SEPARATOR, ":")
    return name if re.search("[.:]", name) else f"builtins.{name}"


def _convert_node(node):
    match node:
        case ast.Constant(None):
            return TypeExpression("name", "None")
        case ast.Constant(value):
            return TypeExpression("constant", repr(value))
        case ast.BinOp(left, ast.BitOr(), right):
            first = _convert_node(left)
            members = first.arguments if first.kind == "union" else (first,)
            return TypeExpression("union", "", (*members, _convert_node(right)))
        case ast.Subscript(base, index):
            arguments = index.elts if isinstance(index, ast.Tuple) else [index]
            return TypeExpression("subscript", _get_fullname(base), tuple(map(_convert_node, arguments)))
        case _:
            return TypeExpression("name", _get_fullname(node))


def parse_type(text):
    """Return the normalized type for `text`, such as `list[lib.oven:Oven] | None`. An undotted name is a builtin."""
    return _convert_node(ast.parse(text.replace(":", _MODULE_SEPARATOR), mode="eval").body)


def format_type(expression):
    """Return the text of `expression`, without the module names of builtins and typing constructs."""
    return re.sub(r"\b(?:builtins|collections\.abc|typing)\.", "", expression.text)


def parse_options(case):
    return tomllib.loads(case.sections.get("options", ""))


def get_expectations(case, main_path):
    """Return the `# E:` comments of `case` as sorted (path, line, text) tuples."""
    return sorted((finding.path or main_path, finding.line, finding.text) for finding in case.expected_findings)


def format_outcome(slot_ref, outcome):
    """Return `outcome` for `slot_ref` in the form of `get_expectations`."""
    return slot_ref.function.path, slot_ref.function.line, f"{slot_ref.slot}: {outcome}"


def format_skipped_slots(skipped_slots):
    return [format_outcome(slot.slot_ref, f"skipped ({slot.reason})") for slot in skipped_slots]
