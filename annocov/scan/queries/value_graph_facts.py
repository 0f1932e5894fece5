"""The result type and the job of the pass that reduces function bodies to a graph of their values."""

from typing import Literal, NamedTuple

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

UNKNOWN_NODE = 0  # the index of the node for every expression that the graph does not describe
type NodeKind = Literal[
    "unknown",
    "literal",  # `name` is the built-in type. The operands are the items; those of a dict alternate key and value.
    "global",  # `name` is qualified by the scope in which it is read
    "parameter",
    "function",  # a nested function, whose def is at `start`
    "attribute",
    "call",  # the operands are the callee and the arguments, `keywords` last; `name` is `*` if it unpacks one
    "await",
    "enter",  # what `with` binds; `name` is the special method
    "choice",  # the earlier or the later operand, depending on a branch; `name` is a parameter that the branch tests
    "comparison",  # with `==` or `is`
]


class ValueNode(CachedStruct, frozen=True):
    """An expression at the offsets `start` to `end`. A local variable is replaced by the node of its value."""

    kind: NodeKind
    name: str = ""
    operands: tuple[int, ...] = ()
    start: int = 0
    end: int = 0
    keywords: tuple[str, ...] = ()


class GraphParameter(NamedTuple):
    """The indexes of the nodes of a parameter other than `*args` and `**kwargs`."""

    node: int
    annotation: int
    default: int
    is_keyword_only: bool


class GraphFunction(CachedStruct, frozen=True):
    """A function. Its collections hold the indexes of nodes."""

    name: str
    start: int
    body_start: int
    end: int
    is_async: bool
    decorators: list[int]  # including those of its class
    parameters: dict[str, GraphParameter]
    expressions: list[int]  # the calls, awaits and attributes, and what `with` binds
    returned: list[int]
    yielded: list[int]
    stored: list[tuple[str, int]]  # the assignments to attributes of the first parameter
    assertions: list[tuple[int, int]]  # the offset of each statement, and its comparison
    has_branches: bool


class ValueGraph(CachedStruct, frozen=True):
    """The functions of a file by offset.

    `failure_ranges` are the offsets of code that is expected to raise, to warn or to fail a type check.
    """

    nodes: list[ValueNode]
    functions: dict[int, GraphFunction]
    failure_ranges: list[tuple[int, int]]
    plugins: list[str]  # the modules in `pytest_plugins`


VALUE_GRAPH_JOB = Job("Reading the tests", "annocov.scan.queries.value_graph:build_value_graph", ValueGraph)
