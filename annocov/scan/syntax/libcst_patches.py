"""Speed up libcst's node construction, which takes half of the parse time.

Only worker processes import this module, so no other user of libcst is affected.
"""

import dataclasses
from functools import lru_cache

import libcst as cst

_COMMON_NODE_TYPES = (
    *(cst.Name, cst.Attribute, cst.Integer, cst.SimpleString, cst.Subscript, cst.SubscriptElement, cst.Index),
    *(cst.FunctionDef, cst.Parameters, cst.Param, cst.Annotation, cst.Call, cst.Arg, cst.BinaryOperation),
    *(cst.Expr, cst.Pass, cst.Assign, cst.AssignTarget, cst.ImportFrom, cst.ImportAlias),
    *(cst.IndentedBlock, cst.SimpleStatementLine, cst.SimpleStatementSuite),
    *(cst.If, cst.Return, cst.Comparison, cst.ComparisonTarget, cst.Tuple, cst.List, cst.Element),
    *(cst.LeftSquareBracket, cst.RightSquareBracket, cst.ParenthesizedWhitespace, cst.EmptyLine, cst.Comment),
    *(cst.Comma, cst.Dot, cst.AssignEqual, cst.Newline, cst.TrailingWhitespace),
)


def _make_mutable(node_type: type[cst.CSTNode]) -> None:
    """Unfreeze the dataclass `node_type`, since frozen ones set fields slowly. annocov never mutates a node."""
    fields = [
        (field.name, field.type, dataclasses.field(default=field.default, default_factory=field.default_factory))
        for field in dataclasses.fields(node_type)
    ]
    unfrozen = dataclasses.make_dataclass(node_type.__name__, fields, eq=False, repr=False)
    for method in ("__init__", "__setattr__", "__delattr__"):
        setattr(node_type, method, getattr(unfrozen, method))


def patch_libcst() -> None:
    # libcst validates every new node, which is unnecessary for nodes from its own parser.
    cst.CSTNode.__post_init__ = lambda self: None  # type: ignore[method-assign]
    # It builds a whitespace node between every two tokens; equal ones can be shared.
    cst.SimpleWhitespace = lru_cache(cst.SimpleWhitespace)  # type: ignore[assignment,misc]
    for node_type in _COMMON_NODE_TYPES:
        _make_mutable(node_type)
