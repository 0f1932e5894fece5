"""Read the slots of a function, following the counting rules, and the header of a class."""

import libcst as cst
from msgspec.structs import replace

from annocov.dotted_names import get_last_name
from annocov.scan.facts import ClassHeader, LocatedExpression, Signature, Slot, TypeExpression
from annocov.scan.syntax.cursor import SourceCursor
from annocov.scan.syntax.nodes import get_dotted_name, get_parameters, get_type_parameter_names
from annocov.scan.syntax.type_comments import parse_parameter_comment, parse_signature_comment
from annocov.scan.syntax.type_expressions import convert_expression

_STATIC_DECORATORS = ("staticmethod", "abstractstaticmethod")
_IMPLICIT_NONE_METHODS = ("__init__", "__init_subclass__")
_IMPLICIT_NONE = TypeExpression("name", "None", is_quoted=True)


def get_decorator_names(node: cst.FunctionDef | cst.ClassDef) -> tuple[str, ...]:
    names = []
    for decorator in node.decorators:
        value = decorator.decorator
        if type(value) is cst.Call and (callee := get_dotted_name(value.func)):
            names.append(f"{callee}()")
        else:
            names.append(get_dotted_name(value) or "?")
    return tuple(names)


def _read_annotation(node: cst.Annotation | None, delimiter: str, cursor: SourceCursor) -> LocatedExpression | None:
    if node is None:
        return None
    cursor.advance_past(delimiter)
    return cursor.locate_expression(node.annotation, convert_expression(node.annotation))


def _read_parameter(node: cst.Param, cursor: SourceCursor) -> Slot:
    stars = node.star if type(node.star) is str else ""
    start = cursor.advance_past(stars) if stars else None
    name_start = cursor.advance_past(node.name.value)
    end = cursor.offset
    annotation = _read_annotation(node.annotation, ":", cursor)
    default = None
    if node.default:
        cursor.advance_past("=")
        default = cursor.locate_expression(node.default, convert_expression(node.default, is_type=False))
    return Slot(stars + node.name.value, start or name_start, end, annotation, default)


def _fill_slot(slot: Slot, expression: TypeExpression | None) -> Slot:
    """Annotate `slot`, if unannotated, with `expression` as an empty span at its end."""
    if slot.annotation or expression is None:
        return slot
    return replace(slot, annotation=LocatedExpression(expression, slot.end, slot.end))


def _apply_comments(node: cst.FunctionDef, parameters: list[Slot], returns: Slot, self_count: int) -> list[Slot]:
    types = list(map(parse_parameter_comment, get_parameters(node)))
    if comment := parse_signature_comment(node):
        returns = _fill_slot(returns, comment.return_type)
        omitted_count = len(parameters) - len(comment.parameter_types)
        if omitted_count in (0, self_count):  # the comment may omit `self`
            for index, expression in enumerate(comment.parameter_types, omitted_count):
                types[index] = types[index] or expression
    return [*map(_fill_slot, parameters, types, strict=False), returns]


def _has_self_parameter(node: cst.FunctionDef, decorators: tuple[str, ...]) -> bool:
    if not (node.params.posonly_params or node.params.params):
        return False
    return node.name.value == "__new__" or all(get_last_name(name) not in _STATIC_DECORATORS for name in decorators)


def read_signature(
    node: cst.FunctionDef, decorators: tuple[str, ...], cursor: SourceCursor, in_class: bool, has_type_comments: bool
) -> Signature:
    cursor.advance_past_name(node)
    slots = [_read_parameter(parameter, cursor) for parameter in get_parameters(node)]
    paren_offset = cursor.advance_past(")")
    returns = Slot("return", paren_offset, paren_offset + 1, _read_annotation(node.returns, "->", cursor))
    self_count = 1 if in_class and _has_self_parameter(node, decorators) else 0
    if in_class and node.name.value in _IMPLICIT_NONE_METHODS and any(slot.annotation for slot in slots):
        returns = _fill_slot(returns, _IMPLICIT_NONE)
    slots = _apply_comments(node, slots, returns, self_count) if has_type_comments else [*slots, returns]
    self_parameter = slots[0] if self_count else None
    return Signature(tuple(slots[self_count:]), self_parameter, get_type_parameter_names(node))


def read_class_header(node: cst.ClassDef) -> ClassHeader:
    metaclass = ""
    for argument in node.keywords:
        if argument.keyword is None or argument.keyword.value == "metaclass":
            metaclass = (argument.keyword and get_dotted_name(argument.value)) or "?"
    return ClassHeader(metaclass, get_type_parameter_names(node))


def read_bases(node: cst.ClassDef, cursor: SourceCursor) -> tuple[LocatedExpression, ...]:
    cursor.advance_past_name(node)
    bases = []
    for index, base in enumerate(node.bases):
        cursor.advance_past("," if index else "(")
        cursor.advance_past(base.star)
        bases.append(cursor.locate_expression(base.value, convert_expression(base.value)))
    return tuple(bases)
