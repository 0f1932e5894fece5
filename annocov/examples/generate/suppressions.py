"""Find the lines of an example on which certain errors are intentional or caused by placeholders."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annocov.checker import codes
from annocov.docstrings.models import Example
from annocov.docstrings.statements import get_line_range
from annocov.examples.filters.typos import is_parameter_misspelling
from annocov.examples.generate.placeholders import is_ellipsis
from annocov.scan.syntax.snippets import compute_comment_columns

_SKIP_DIRECTIVE = re.compile(r"#\s*x?doctest:.*?(?P<sign>[+-])SKIP\b")
_RAISES_COMMENT = re.compile(r"#.*?\b(?:(?P<name>[A-Z]\w+Error)|[Rr]aises\b(?!.*Error))")
_EXCEPTION_CONTEXTS = frozenset({"raises", "assertRaises", "assertRaisesRegex", "assert_raises", "suppress"})
_DISPLAY_FUNCTIONS = frozenset({"print", "repr", "str", "type"})
_CONTAINER_TYPES = frozenset({"list", "set", "dict", "OrderedDict", "deque"})
_BROAD_EXCEPTIONS = frozenset({"Exception", "BaseException"})


class ErrorSuppression(NamedTuple):
    """Suppresses `codes` on `line_indexes`. With `marks_incomplete`, the example counts as not fully checked."""

    line_indexes: Iterable[int]
    codes: frozenset[str]
    marks_incomplete: bool = False


def collect_nodes(statements: list[ast.stmt]) -> list[ast.AST]:
    return [node for statement in statements for node in ast.walk(statement)]


def find_unexecuted_indexes(example: Example, start: int, spans: list[range]) -> set[int]:
    """Return the line indexes that no doctest runs. `example` begins at `start`, and `spans` are its statements."""
    indexes = range(start, start + len(example.code))
    if example.is_unexecuted:
        return set(indexes)
    unexecuted: set[int] = set()
    is_skipping = False
    for index, line in zip(indexes, example.code, strict=True):
        match = _SKIP_DIRECTIVE.search(line.text)
        span = next((span for span in spans if index in span), None) if match else None
        if match and span is None and line.text.lstrip().startswith("#"):
            is_skipping = match["sign"] == "+"  # in xdoctest, a standalone directive applies to later lines
        elif match and match["sign"] == "+":
            unexecuted.update(span or [index])
        if is_skipping:
            unexecuted.add(index)
    return unexecuted


def find_uncalled_body_indexes(statements: list[ast.stmt], nodes: list[ast.AST]) -> set[int]:
    """Return the line indexes of the bodies of the functions that the examples never call."""
    called = {_get_name(node.func) for node in nodes if isinstance(node, ast.Call)}
    functions = [node for node in statements if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return {
        index for node in functions if node.name not in called for child in node.body for index in get_line_range(child)
    }


def _get_lines(node: ast.expr) -> range:
    return range(node.lineno - 1, node.end_lineno or node.lineno)


def _get_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _get_exception_names(node: ast.expr | None) -> list[str]:
    if node is None:
        return ["BaseException"]
    return list(map(_get_name, node.elts if isinstance(node, ast.Tuple) else [node]))


def _suppress_caught(body: list[ast.stmt], names: list[str], must_raise: bool) -> Iterator[ErrorSuppression]:
    indexes = [index for statement in body for index in get_line_range(statement)]
    for name in names:
        if name in codes.CODES_BY_EXCEPTION:
            yield ErrorSuppression(
                indexes,
                codes.CODES_BY_EXCEPTION[name],
                marks_incomplete=codes.IMPORT_NOT_FOUND in codes.CODES_BY_EXCEPTION[name],
            )
        elif name in _BROAD_EXCEPTIONS:  # a catch-all does not suppress misspelled names
            yield ErrorSuppression(indexes, codes.CODES_BY_EXCEPTION["TypeError"])
        elif must_raise:
            yield ErrorSuppression(indexes, codes.VALUE_TYPE_CODES)


def iter_comment_suppressions(lines: list[str], spans: list[range]) -> Iterator[ErrorSuppression]:
    """Yield a suppression for each comment that names an error, as in `len(5)  # raises TypeError`."""
    for span in spans:
        line = lines[span.start]
        column = compute_comment_columns(line)[0] if len(span) == 1 and "#" in line else None
        if column and (match := _RAISES_COMMENT.match(line, column)):
            yield ErrorSuppression(
                span, codes.CODES_BY_EXCEPTION.get(match["name"], codes.CODES_BY_EXCEPTION["TypeError"])
            )


def _iter_call_suppressions(call: ast.Call) -> Iterator[ErrorSuppression]:
    if _get_name(call.func) in _DISPLAY_FUNCTIONS:
        yield ErrorSuppression(_get_lines(call), frozenset({codes.FUNC_RETURNS_VALUE}))
    if any(map(is_ellipsis, call.args)):
        yield ErrorSuppression(_get_lines(call), codes.ARITY_CODES | {codes.NAME_DEFINED}, marks_incomplete=True)
    if isinstance(call.func, ast.Call) and _get_name(call.func.func) == "namedtuple":
        yield ErrorSuppression(_get_lines(call), codes.CODES_BY_EXCEPTION["TypeError"], marks_incomplete=True)
    if call.keywords and any(isinstance(argument, ast.Starred) for argument in call.args):
        # mypy maps a starred list of unknown length to all parameters.
        yield ErrorSuppression(_get_lines(call), frozenset({codes.MISC}), marks_incomplete=True)


def _is_annotated(node: ast.FunctionDef) -> bool:
    return bool(node.returns) or any(parameter.annotation for parameter in node.args.args)


def iter_node_suppressions(nodes: list[ast.AST]) -> Iterator[ErrorSuppression]:
    for node in nodes:
        if isinstance(node, ast.Call):
            yield from _iter_call_suppressions(node)
        elif isinstance(node, ast.Compare):
            if any(isinstance(operand, ast.Constant) and operand.value is None for operand in node.comparators):
                yield ErrorSuppression(_get_lines(node), frozenset({codes.FUNC_RETURNS_VALUE}))
        elif isinstance(node, ast.Assign) and _get_name(node.targets[0]) == "_":
            yield ErrorSuppression(_get_lines(node.value), frozenset({codes.FUNC_RETURNS_VALUE}))
        elif isinstance(node, ast.Try | ast.TryStar):
            names = [name for handler in node.handlers for name in _get_exception_names(handler.type)]
            yield from _suppress_caught(node.body, names, must_raise=False)
        elif isinstance(node, ast.FunctionDef) and not _is_annotated(node):
            yield ErrorSuppression(range(get_line_range(node).start, node.body[0].lineno), frozenset({codes.OVERRIDE}))
        elif isinstance(node, ast.Lambda):
            yield ErrorSuppression(_get_lines(node), frozenset({codes.NAME_DEFINED}), marks_incomplete=True)
        elif isinstance(node, ast.With):
            yield from _iter_with_suppressions(node)


def _iter_with_suppressions(node: ast.With) -> Iterator[ErrorSuppression]:
    for call in (item.context_expr for item in node.items):
        if isinstance(call, ast.Call) and _get_name(call.func) in _EXCEPTION_CONTEXTS:
            names = [name for argument in call.args for name in _get_exception_names(argument)]
            yield from _suppress_caught(node.body, names, must_raise=_get_name(call.func) != "suppress")


def iter_format_fields(nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    """Yield the line index and name of each `{name}`, which is a template field unless the name is defined."""
    for node in nodes:
        if isinstance(node, ast.Set) and len(node.elts) == 1 and isinstance(node.elts[0], ast.Name):
            yield node.lineno - 1, node.elts[0].id


def _get_value_type(node: ast.expr) -> type:
    return type(node.value if isinstance(node, ast.Constant) else node)


def has_mixed_items(nodes: list[ast.AST]) -> bool:
    for node in nodes:
        match node:
            case ast.Dict(values=items) | ast.List(elts=items) if len(set(map(_get_value_type, items))) > 1:
                return True
            case ast.Call(func=ast.Name("dict"), keywords=args) if (
                len({_get_value_type(arg.value) for arg in args}) > 1
            ):
                return True
    return False


def has_list_multiplication(nodes: list[ast.AST]) -> bool:
    """Return whether `nodes` contain a product such as `[1, 2] * metre`, which mypy treats as list repetition."""
    return any(
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Mult)
        and isinstance(node.left, ast.List | ast.Tuple)
        and not isinstance(node.right, ast.Constant)
        for node in nodes
    )


def collect_added_attributes(nodes: list[ast.AST]) -> frozenset[str]:
    """Return the attributes that are both set and read. One that is only set may be a typo."""
    uses = [node for node in nodes if isinstance(node, ast.Attribute)]
    stored = frozenset(node.attr for node in uses if isinstance(node.ctx, ast.Store))
    return stored.intersection(node.attr for node in uses if isinstance(node.ctx, ast.Load))


def collect_misspelled_parameters(nodes: list[ast.AST]) -> frozenset[str]:
    """Return the names in the body of a function or lambda that resemble one of its parameters."""
    misspelled: set[str] = set()
    for function in nodes:
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
            misspelled.update(
                name
                for name in names - parameters
                for parameter in parameters
                if is_parameter_misspelling(name, parameter, is_used=parameter in names)
            )
    return frozenset(misspelled)


def _is_empty_container(node: ast.expr) -> bool:
    match node:
        case ast.List(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Call(func=callee, args=arguments):
            name = _get_name(callee)
            return name == "defaultdict" or (name in _CONTAINER_TYPES and not arguments)
    return False


def collect_empty_containers(nodes: list[ast.AST]) -> frozenset[str]:
    """Return the variables assigned an empty container, whose item type mypy infers from the first item."""
    return frozenset(
        _get_name(node.targets[0]) for node in nodes if isinstance(node, ast.Assign) and _is_empty_container(node.value)
    )
