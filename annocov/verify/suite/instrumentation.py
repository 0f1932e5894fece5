"""Plan mypy's copy of a test file: give types to what mypy takes for `Any`, and reveal the asserted results."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from annocov.checker.instrumented_source import (
    ANY_VALUE,
    InstrumentedSource,
    Wrapper,
    format_context_manager,
    format_union,
    override_type,
    reveal_type,
)
from annocov.project import Project
from annocov.scan.queries.value_graph_facts import GraphFunction, ValueGraph, ValueNode
from annocov.verify.suite.index import LocatedFunction, SuiteIndex
from annocov.verify.suite.inference import UNKNOWN, Frame, InferredValue, ValueInferrer, merge_alternatives

_ASSERT_PATTERN = re.compile(r"assert\b")
_CLASS_PATTERN = re.compile(r"\bclass (\w+)")
_MOCK_PATTERN = re.compile(r"(?i)mock|patch|stub|fake")


class Assertion(NamedTuple):
    """An assertion that the result of `call` equals `literal`. Without a `callee`, mypy reveals its receiver."""

    offset: int
    call: ValueNode
    is_awaited: bool
    literal: ValueNode
    callee: LocatedFunction | None


class SuiteFile:
    """The test file `path`, and its copy. Only calls of `annotated_names` can contradict a return annotation."""

    def __init__(self, project: Project, path: str, graph: ValueGraph, annotated_names: Container[str]) -> None:
        self.path, self.graph = path, graph
        self.assertions: list[Assertion] = []
        self.literal_parameters: set[tuple[int, str]] = set()  # by the offset of their function
        self._index = project.get_analyzer(SuiteIndex)
        self._inferrer = ValueInferrer(project, path)
        self._lines = project.get_line_index(path)
        self._annotated_names = annotated_names
        self.class_names = set(_CLASS_PATTERN.findall(self._lines.text))
        ranges = sorted(graph.failure_ranges)
        self._failure_starts = [start for start, _ in ranges]
        self._failure_ends = list(accumulate((end for _, end in ranges), max))
        wrappers = []
        with suppress(RecursionError):  # a very long chain of variables
            wrappers = list(self._iter_wrappers())
        self.source = InstrumentedSource(self._lines, wrappers)

    def is_expected_to_fail(self, offset: int) -> bool:
        index = bisect_right(self._failure_starts, offset)
        return index > 0 and offset < self._failure_ends[index - 1]

    def uses_mocks(self, function: GraphFunction) -> bool:
        ranges = [(node.start, node.end) for node in map(self.graph.nodes.__getitem__, function.decorators)]
        return any(
            _MOCK_PATTERN.search(self._lines.text, *offsets) for offsets in (*ranges, (function.start, function.end))
        )

    def _iter_wrappers(self) -> Iterator[Wrapper]:
        functions = self.graph.functions
        frames = {offset: self._create_frame(function, {}) for offset, function in functions.items()}
        alternatives = self._collect_helper_arguments(list(frames.values()))
        for offset, function in functions.items():
            location = LocatedFunction(self.path, offset)
            for name, values in self._inferrer.collect_parametrized_values(location).items():
                if name in function.parameters:
                    alternatives[offset][function.parameters[name].node] = values
            frame = self._create_frame(function, alternatives[offset]) if alternatives[offset] else frames[offset]
            yield from self._iter_parameter_wrappers(frame, alternatives[offset])
            yield from self._iter_assertion_wrappers(frame)
            yield from self._iter_expression_wrappers(frame)
            # An assertion that mypy takes for false would make the rest of the test unreachable.
            for start, _ in function.assertions:
                if keyword := _ASSERT_PATTERN.match(self._lines.text, start):
                    yield Wrapper(keyword.end(), keyword.end(), f" {ANY_VALUE} or ")

    def _create_frame(self, function: GraphFunction, alternatives: dict[int, list[InferredValue]]) -> Frame:
        """Return the frame of `function`, in which a parameter is the instance that all its `alternatives` are."""
        location = LocatedFunction(self.path, function.start)
        merged = {node: merge_alternatives(values, may_skip_unknown=False) for node, values in alternatives.items()}
        arguments = {node: value for node, value in merged.items() if value.kind in ("instance", "symbol")}
        arguments |= self._inferrer.bind_fixtures(location, self._index.get_enclosing_class(self.path, function))
        return self._inferrer.create_frame(location, arguments)

    def _collect_helper_arguments(self, frames: list[Frame]) -> dict[int, dict[int, list[InferredValue]]]:
        """Return, by the offset of each helper and the node of its parameter, the values that this file passes."""
        arguments: dict[int, dict[int, list[InferredValue]]] = defaultdict(lambda: defaultdict(list))
        for frame in frames:
            for call in map(self.graph.nodes.__getitem__, frame.function.expressions):
                callee = self._inferrer.evaluate(frame, call.operands[0]) if call.kind == "call" else UNKNOWN
                if callee.function and callee.function.path == self.path and not self.is_expected_to_fail(call.start):
                    positional, keywords = self._inferrer.evaluate_arguments(frame, call)
                    values = self._inferrer.bind_arguments(callee, positional, keywords, is_complete=not call.name)
                    for node, value in values.items():
                        arguments[callee.function.offset][node].append(value)
        return arguments

    def _iter_parameter_wrappers(self, frame: Frame, alternatives: dict[int, list[InferredValue]]) -> Iterator[Wrapper]:
        """Rename each parameter with a known value, and assign that value to its name at the start of the body."""
        function = frame.function
        indent = self._lines.text[self._lines.text.rfind("\n", 0, function.body_start) + 1 : function.body_start]
        facts = self._index.get_function_facts(self.path).get(function.start)
        for name, parameter in function.parameters.items():
            if parameter.annotation or (facts and name == facts.self_name):
                continue
            code = frame.values.get(parameter.node, UNKNOWN).code
            # A branch may send each literal to another call.
            if not (code or function.has_branches):
                values = alternatives.get(parameter.node, ())
                code = format_union(dict.fromkeys(value.code for value in values if value.kind == "scalar"))
                self.literal_parameters.add((function.start, name))
            if code:
                start, separator = self.graph.nodes[parameter.node].start, f"\n{indent}" if indent.isspace() else "; "
                yield Wrapper(start, start, "_annocov_")
                yield Wrapper(function.body_start, function.body_start, f"{name} = {code}{separator}")

    def _iter_expression_wrappers(self, frame: Frame) -> Iterator[Wrapper]:
        for index in reversed(frame.function.expressions):  # outermost first
            node = self.graph.nodes[index]
            if node.kind == "attribute" and not self._lines.text.startswith(".", node.end):
                continue  # it may be the target of an assignment
            code = self._inferrer.evaluate(frame, index).code
            if code and index in frame.hidden_nodes:
                code = format_context_manager(code, node.name == "__aenter__") if node.kind == "enter" else code
                yield override_type(node.start, node.end, code)

    def _iter_assertion_wrappers(self, frame: Frame) -> Iterator[Wrapper]:
        nodes, revealed = self.graph.nodes, set()
        # The value of a variable that the test passes in and expects back may be a dummy.
        asserted_offsets = {offset for offset, _ in frame.function.assertions}
        calls = (node for node in map(nodes.__getitem__, frame.function.expressions) if node.kind == "call")
        passed = {operand for call in calls if call.start not in asserted_offsets for operand in call.operands[1:]}
        for offset, index in frame.function.assertions if not self.uses_mocks(frame.function) else ():
            if any(nodes[operand].kind == "literal" for operand in passed.intersection(nodes[index].operands)):
                continue
            subject, literal = sorted(
                map(nodes.__getitem__, nodes[index].operands), key=lambda node: node.kind == "literal"
            )
            call = nodes[subject.operands[0]] if subject.kind == "await" else subject
            if (
                literal.kind != "literal"
                or call.kind != "call"
                or any(map(self.is_expected_to_fail, (call.start, offset)))
            ):
                continue
            function, callee = nodes[call.operands[0]], self._inferrer.evaluate(frame, call.operands[0]).function
            if callee:
                facts = self._index.get_function_facts(callee.path).get(callee.offset)
                if not (facts and facts.annotations[-1]):
                    continue
            elif function.kind != "attribute" or function.name not in self._annotated_names:
                continue
            self.assertions.append(Assertion(offset, call, subject is not call, literal, callee))
            if call not in revealed:
                revealed.add(call)
                yield reveal_type(call.start, call.end)
                if callee is None:
                    yield reveal_type(*self.get_receiver_range(call))

    def get_receiver_range(self, call: ValueNode) -> tuple[int, int]:
        method = self.graph.nodes[call.operands[0]]
        return method.start, self._lines.text.rindex(".", method.start, method.end)
