"""Express the values of fixtures and unannotated helpers as code that needs no local name, for mypy to infer.

To mypy, a call of an unannotated function is `Any`. Here it is replaced by what the function returns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from annocov.checker.instrumented_source import ANY_VALUE, format_await, format_instance, get_module_alias
from annocov.dotted_names import get_last_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts
from annocov.scan.queries.value_graph_facts import GraphFunction, ValueGraph, ValueNode
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import Symbol
from annocov.verify.suite.index import LocatedFunction, SuiteIndex, get_argument, get_decorator_name

_MAX_CODE_LENGTH = 1_000
_MAX_CALL_DEPTH = 8
_SCALAR_CODES = {"None": "None", "bool": "True", "int": "1", "float": "1.5", "str": "''", "bytes": "b''"}
_PROPERTY_DECORATORS = frozenset({"property", "cached_property"})
_CONTEXT_DECORATORS = frozenset({"contextmanager", "asynccontextmanager"})
_TRANSPARENT_DECORATORS = _PROPERTY_DECORATORS | _CONTEXT_DECORATORS | {"staticmethod", "classmethod", "cache"}


class InferredValue(NamedTuple):
    """What is known of a value. mypy infers its type from `code`, unless that is empty.

    `symbol` is the module, class or function that the value is, or the class of an instance. `inner` is the receiver
    of a method, or the result of an awaitable or a context manager.
    """

    kind: Literal["other", "scalar", "symbol", "instance", "function", "awaitable", "context"] = "other"
    code: str = ""
    symbol: Symbol | None = None
    inner: InferredValue | None = None
    function: LocatedFunction | None = None
    closure: tuple[tuple[int, InferredValue], ...] = ()


UNKNOWN = InferredValue()
_NONE = InferredValue("scalar", "None")
_BUILTIN_FIXTURES = {"tmp_path": InferredValue("other", format_instance("pathlib", "Path"))}


@dataclass
class Frame:
    """One activation of `function`. `hidden_nodes` are those whose value mypy cannot derive from their operands."""

    path: str
    graph: ValueGraph
    function: GraphFunction
    values: dict[int, InferredValue]
    hidden_nodes: set[int] = field(default_factory=set)


def _make_instance(cls: Symbol | None) -> InferredValue:
    return (
        InferredValue("instance", format_instance(cls.module, cls.name), cls)
        if cls and cls.kind == "class"
        else UNKNOWN
    )


def _make_symbol_value(symbol: Symbol | None) -> InferredValue:
    if symbol is None:
        return UNKNOWN
    module, _, name = symbol.name.partition(".") if symbol.kind == "external" else (symbol.module, "", symbol.name)
    return InferredValue("symbol", f"{get_module_alias(module)}.{name}".removesuffix("."), symbol)


def _format_call(callee: InferredValue, arguments: list[InferredValue], keywords: Mapping[str, InferredValue]) -> str:
    texts = [value.code or ANY_VALUE for value in arguments]
    texts += [f"{name}={value.code or ANY_VALUE}" for name, value in keywords.items()]
    code = f"{callee.code}({', '.join(texts)})"
    return code if callee.code and len(code) <= _MAX_CODE_LENGTH else ""


def merge_alternatives(values: Iterable[InferredValue], may_skip_unknown: bool) -> InferredValue:
    """Return the value that all of `values` other than None are, or an instance of the class that they share."""
    distinct = [
        value for value in dict.fromkeys(values) if value != _NONE and not (may_skip_unknown and value == UNKNOWN)
    ]
    if len(distinct) == 1:
        return distinct[0]
    classes = {value.symbol if value.kind == "instance" else None for value in distinct}
    return _make_instance(classes.pop()) if len(classes) == 1 else UNKNOWN


class ValueInferrer:
    """Infers values for the functions of the test file `path`, which decides what a fixture's name refers to."""

    def __init__(self, project: Project, path: str) -> None:
        self._resolver = project.resolver
        self._index = project.get_analyzer(SuiteIndex)
        self._path = path
        self._active: list[LocatedFunction] = []
        self._results: dict[object, InferredValue] = {}

    def create_frame(self, location: LocatedFunction, values: Mapping[int, InferredValue]) -> Frame:
        """Return a frame in which a parameter has its value in `values`, or else is an instance of its annotation."""
        graph = self._index.get_graph(location.path)
        assert graph
        frame = Frame(location.path, graph, graph.functions[location.offset], dict(values))
        for parameter in frame.function.parameters.values():
            if parameter.annotation and values.get(parameter.node, UNKNOWN) == UNKNOWN:
                annotation = self.evaluate(frame, parameter.annotation)
                frame.values[parameter.node] = _make_instance(
                    annotation.symbol if annotation.kind == "symbol" else None
                )
        return frame

    def bind_fixtures(self, location: LocatedFunction, owner: Symbol | None) -> dict[int, InferredValue]:
        """Return the arguments that the test runner passes to `location`, for a test in the class `owner`."""
        function, graph = self._index.get_function(location), self._index.get_graph(location.path)
        assert function and graph
        parameters, values = dict(function.parameters), {}
        decorators = {get_decorator_name(graph, index) for index in function.decorators}
        if parameters and self._index.get_enclosing_class(location.path, function) and "staticmethod" not in decorators:
            receiver = _make_symbol_value(owner) if "classmethod" in decorators else _make_instance(owner)
            values[parameters.pop(next(iter(parameters))).node] = receiver
        is_test = get_last_name(function.name).startswith("test") and "<locals>" not in function.name
        if not (is_test or self._index.find_fixture_name(location.path, function)) or "given" in decorators:
            return values
        parametrized = self.collect_parametrized_values(location)
        for name, parameter in parameters.items():
            if name not in parametrized and not parameter.default:
                values[parameter.node] = self._evaluate_fixture(name, location, owner)
        return values

    def collect_parametrized_values(self, location: LocatedFunction) -> dict[str, list[InferredValue]]:
        """Return the values that `pytest.mark.parametrize` gives to each parameter of `location`."""
        frame = self.create_frame(location, {})
        nodes, values = frame.graph.nodes, dict[str, list[InferredValue]]()
        for index in frame.function.decorators:
            call = nodes[index]
            if get_decorator_name(frame.graph, index) != "parametrize" or len(call.operands) < 3:
                continue
            name_node, rows = nodes[call.operands[1]], nodes[call.operands[2]]
            texts = [
                self._index.read_string(frame.path, node)
                for node in (name_node, *map(nodes.__getitem__, name_node.operands))
            ]
            names = ",".join(texts).replace(",", " ").split()
            values |= {name: [] for name in names}
            is_direct = rows.kind == "literal" and not get_argument(call, "indirect")
            for row in rows.operands if is_direct else ():
                items = (row,) if len(names) == 1 and not name_node.operands else nodes[row].operands
                if nodes[row].kind == "literal" and len(items) == len(names):  # not `pytest.param`, which may be marked
                    for name, item in zip(names, items, strict=True):
                        values[name].append(self.evaluate(frame, item))
        return values

    def _evaluate_fixture(self, name: str, requester: LocatedFunction, owner: Symbol | None) -> InferredValue:
        fixtures = self._index.iter_fixtures(self._path, owner, name)
        # A fixture that requests its own name gets the one that it overrides.
        fixture = next((other for other in fixtures if other != requester and other not in self._active), None)
        if fixture is None:
            return _BUILTIN_FIXTURES.get(name, UNKNOWN)
        if (key := (fixture, owner)) not in self._results:
            self._active.append(fixture)
            frame = self.create_frame(fixture, self.bind_fixtures(fixture, owner))
            value = self._evaluate_result(frame)
            self._active.pop()
            self._results[key] = value if value != UNKNOWN else self._get_annotated_result(fixture)
        return self._results[key]

    def evaluate(self, frame: Frame, index: int) -> InferredValue:
        if index not in frame.values:
            frame.values[index] = self._compute_value(frame, index, frame.graph.nodes[index])
        return frame.values[index]

    def _compute_value(self, frame: Frame, index: int, node: ValueNode) -> InferredValue:
        match node.kind:
            case "literal" if node.name in _SCALAR_CODES:
                return InferredValue("scalar", _SCALAR_CODES[node.name])
            case "literal" if node.name == "tuple" and node.operands:
                code = "".join(f"{self.evaluate(frame, item).code or ANY_VALUE}, " for item in node.operands)
                return InferredValue("other", f"({code})") if len(code) <= _MAX_CODE_LENGTH else UNKNOWN
            case "global":
                scope, name = get_enclosing_scope(node.name), get_last_name(node.name)
                return self._get_symbol_value(self._index.resolve_name(frame.path, name, scope))
            case "function":
                closure = tuple(item for item in frame.values.items() if frame.graph.nodes[item[0]].kind == "parameter")
                return InferredValue("function", function=LocatedFunction(frame.path, node.start), closure=closure)
            case "choice":
                return self._evaluate_choice(frame, node)
            case "attribute" | "call" | "await" | "enter":
                value, is_hidden = self._apply_operation(frame, node, self.evaluate(frame, node.operands[0]))
                if is_hidden:
                    frame.hidden_nodes.add(index)
                return value
        return UNKNOWN

    def _evaluate_choice(self, frame: Frame, node: ValueNode) -> InferredValue:
        """Return the value of a variable after a branch. A test must pass with either value, unless it selects one."""
        values = [self.evaluate(frame, operand) for operand in node.operands]
        is_test = self._index.is_test(frame.path)
        if is_test and not node.name and values[0].kind == "instance":
            return values[0]
        return merge_alternatives(values, may_skip_unknown=is_test)

    def _apply_operation(self, frame: Frame, node: ValueNode, operand: InferredValue) -> tuple[InferredValue, bool]:
        """Return the value of `node`, and whether mypy cannot derive it from `operand`."""
        if operand == UNKNOWN:
            return UNKNOWN, False
        if node.kind == "attribute":
            return self._get_attribute(operand, node.name)
        if node.kind == "call":
            return self._call(operand, *self.evaluate_arguments(frame, node), is_complete=not node.name)
        if operand.inner and operand.kind == ("awaitable" if node.kind == "await" else "context"):
            return operand.inner, not operand.code
        if node.kind == "await":
            return InferredValue("other", operand.code and format_await(operand.code)), False
        value, is_hidden = self._call(self._get_attribute(operand, node.name)[0], [], {})
        return (value.inner if value.kind == "awaitable" and value.inner else value), is_hidden

    def evaluate_arguments(self, frame: Frame, call: ValueNode) -> tuple[list[InferredValue], dict[str, InferredValue]]:
        values = [self.evaluate(frame, operand) for operand in call.operands[1:]]
        count = len(values) - len(call.keywords)
        return values[:count], dict(zip(call.keywords, values[count:], strict=True))

    def _get_symbol_value(self, symbol: Symbol | None) -> InferredValue:
        value = _make_symbol_value(symbol)
        return self._with_function(value, self._resolver.find_functions(symbol)) if symbol else value

    def _with_function(self, value: InferredValue, definitions: list[tuple[str, FunctionFacts]]) -> InferredValue:
        if len(definitions) != 1:
            return value
        path, facts = definitions[0]
        return value._replace(kind="function", symbol=None, function=LocatedFunction(path, facts.offset))

    def _get_attribute(self, owner: InferredValue, name: str) -> tuple[InferredValue, bool]:
        symbol, value = owner.symbol, InferredValue("other", owner.code and f"{owner.code}.{name}")
        if symbol and symbol.kind == "module":
            symbols = self._resolver.resolve(self._resolver.modules[symbol.module], name)
            return self._get_symbol_value(symbols[0] if len(symbols) == 1 else None), False
        if symbol is None or symbol.kind != "class":
            return value, False
        if name == "__class__" and owner.kind == "instance":
            return _make_symbol_value(symbol), False
        methods = self._resolver.find_functions(symbol, name)
        if not methods:
            stored = self._evaluate_stored_attribute(symbol, name) if owner.kind == "instance" else UNKNOWN
            return (stored, True) if stored.kind == "instance" else (value, False)
        decorators = set(map(get_last_name, methods[0][1].decorators))
        if "classmethod" in decorators:
            value = value._replace(inner=_make_symbol_value(symbol))
        elif owner.kind == "instance" and "staticmethod" not in decorators:
            value = value._replace(inner=owner)
        if decorators.isdisjoint(_PROPERTY_DECORATORS):
            return self._with_function(value, methods), False
        result, is_hidden = self._call(self._with_function(value, methods[:1]), [], {})
        return result if is_hidden else result._replace(code=value.code), is_hidden

    def _evaluate_stored_attribute(self, cls: Symbol, name: str) -> InferredValue:
        """Return the value that the methods of `cls` assign to the attribute `name`, as in `setUp`."""
        if (key := (cls, name)) in self._results:
            return self._results[key]
        self._results[key] = UNKNOWN  # the value may read the attribute
        values = []
        for base in self._resolver.get_mro(cls):
            for path, definition in self._resolver.get_class_definitions(base):
                if all(attribute.name != name for attribute in definition.attributes):
                    continue
                graph = self._index.get_graph(path)
                for offset, function in graph.functions.items() if graph else ():
                    nodes = [node for attribute, node in function.stored if attribute == name]
                    if nodes and get_enclosing_scope(function.name) == f"{base.name}.":
                        location = LocatedFunction(path, offset)
                        frame = self.create_frame(location, self.bind_fixtures(location, cls))
                        values += [self.evaluate(frame, node) for node in nodes]
            if values:
                break
        self._results[key] = merge_alternatives(values, may_skip_unknown=False)
        return self._results[key]

    def bind_arguments(
        self,
        callee: InferredValue,
        arguments: list[InferredValue],
        keywords: Mapping[str, InferredValue],
        is_complete: bool,
    ) -> dict[int, InferredValue]:
        """Return the value of each parameter of `callee`. If `is_complete`, an omitted one has its default."""
        assert callee.function
        frame = self.create_frame(callee.function, {})
        positional = iter([callee.inner, *arguments] if callee.inner else arguments)
        values = dict(callee.closure)
        for name, parameter in frame.function.parameters.items():
            value = keywords.get(name) or (None if parameter.is_keyword_only else next(positional, None))
            values[parameter.node] = value or (self.evaluate(frame, parameter.default) if is_complete else UNKNOWN)
        return values

    def _call(
        self,
        callee: InferredValue,
        arguments: list[InferredValue],
        keywords: Mapping[str, InferredValue],
        is_complete: bool = True,
    ) -> tuple[InferredValue, bool]:
        if callee.kind == "symbol" and callee.symbol and callee.symbol.kind == "class":
            is_factory = self._resolver.find_functions(callee.symbol, "__new__")  # it may return another class
            if not is_factory:
                return _make_instance(callee.symbol), False
        location, code = callee.function, _format_call(callee, arguments, keywords)
        if location is None:
            return InferredValue("other", code), False
        facts, is_test = self._get_facts(location), self._index.is_test(location.path)
        decorators = {get_last_name(name.removesuffix("()")) for name in facts.decorators} if facts else {""}
        if not decorators <= _TRANSPARENT_DECORATORS:
            return InferredValue("other", code), False
        if facts and facts.annotations[-1]:
            result = self._get_annotated_result(location)
            if result.kind == "instance" and self._is_async(location):
                return InferredValue("awaitable", code, inner=result), False
            # mypy may not find the module of a helper.
            return result._replace(code=code), is_test and location.path != self._path
        return self._call_unannotated(callee, arguments, keywords, is_complete, decorators)

    def _call_unannotated(
        self,
        callee: InferredValue,
        arguments: list[InferredValue],
        keywords: Mapping[str, InferredValue],
        is_complete: bool,
        decorators: set[str],
    ) -> tuple[InferredValue, bool]:
        """Return what the body of `callee` returns. Of a library's function, only an instance is certain enough."""
        location = callee.function
        assert location
        function = self._index.get_function(location)
        if function is None or location in self._active or len(self._active) >= _MAX_CALL_DEPTH:
            return UNKNOWN, False
        if bool(function.yielded) == decorators.isdisjoint(_CONTEXT_DECORATORS):  # a plain generator
            return UNKNOWN, False
        values = self.bind_arguments(callee, arguments, keywords, is_complete)
        if (key := (location, *values.items())) not in self._results:
            self._active.append(location)
            self._results[key] = self._evaluate_result(self.create_frame(location, values))
            self._active.pop()
        result = self._results[key]
        if not (self._index.is_test(location.path) or result.kind == "instance"):
            return UNKNOWN, False
        if function.yielded or function.is_async:
            result = InferredValue("context" if function.yielded else "awaitable", inner=result)
        return result, True

    def _evaluate_result(self, frame: Frame) -> InferredValue:
        nodes = frame.function.yielded or frame.function.returned
        return merge_alternatives((self.evaluate(frame, node) for node in nodes), self._index.is_test(frame.path))

    def _get_facts(self, location: LocatedFunction) -> FunctionFacts | None:
        return self._index.get_function_facts(location.path).get(location.offset)

    def _is_async(self, location: LocatedFunction) -> bool:
        return self._index.read_text(location.path).startswith("async", location.offset)

    def _get_annotated_result(self, location: LocatedFunction) -> InferredValue:
        """Return an instance of the class that the return annotation of `location` names, if it is just a name."""
        facts = self._get_facts(location)
        name = (facts and facts.annotations[-1]) or ""
        is_name = name.replace(".", "_").isidentifier()
        return _make_instance(self._index.resolve_name(location.path, name) if is_name else None)
