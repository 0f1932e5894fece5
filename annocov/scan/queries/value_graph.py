"""Reduce the function bodies of a file to a graph of their values, with what they assert and expect to fail."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from annocov.scan.queries.value_expressions import ExpressionReader
from annocov.scan.queries.value_graph_facts import (
    UNKNOWN_NODE,
    GraphFunction,
    GraphParameter,
    ValueGraph,
    ValueNode,
)
from annocov.scan.syntax import lexer
from annocov.scan.syntax.statements import StatementSpan, split_statements

_DEFINITION_PATTERN = re.compile(r"(?P<async>async\s+)?(?P<keyword>def|class)\s+(?P<name>\w+)\s*")
_KEYWORD_PATTERN = re.compile(r"(?:(?P<async>async)\s+)?(?P<keyword>\w*)")
_PARAMETER_PATTERN = re.compile(r"(?:[\s\\]++|#[^\n]*+)*+(?P<star>\**)\s*(?P<name>\w*)\s*")
_TARGET_NAME_PATTERN = re.compile(r"(?<![\w.])\w++(?!\s*[.\[(])")
_INNER_BINDING_PATTERN = re.compile(r"\bfor\s[\w\s,()]+?\sin\b|\blambda\b[^:]*|\w+\s*:=|\bas\s+\w+")
_SIMPLE_TARGET_PATTERN = re.compile(r"(?:(?P<owner>\w+)\.)?(?P<name>\w+)\s*(?::[^=]+)?")
_WITH_ITEM_PATTERN = re.compile(r"\s+as\s+(?:(?P<name>\w+)|[\w.,\s()\[\]]+)\s*$")
_WORD_PATTERN = re.compile(r"\w+")
_BRANCH_PATTERN = re.compile(r"\b(?:if|case)\s")
_EQUALITY_METHOD_PATTERN = re.compile(r"assert(?:Equals?|Is|(?:List|Tuple|Set|Dict|MultiLine)Equal)")
_FAILURE_CALL_PATTERN = re.compile(r"(?i)(?:raises|warns|deprecated_call|assertFailure)\w*\s*\(")
_FAILURE_CONTEXT_PATTERN = re.compile(r"(?i)raise|warn|deprecat|suppress|expect|fail|error|exception|assert")
_FAILURE_NAME_PATTERN = re.compile(
    r"(?i)invalid|wrong|illegal|incorrect|malformed|unsupported|reject|raise|error|exception|fail|warn|deprecat"
    r"|(?<![a-z])bad(?![a-z])|[@.]skip$"
)
_IGNORE_COMMENT_PATTERN = re.compile(r"#\s*(?:type|ty|pyrefly|pyright):\s*ignore")
_PLUGIN_PATTERN = re.compile(r"""["']([\w.]+)["']""")
_MAX_LOOKBEHIND = 30  # statements
_COMPUTED_KINDS = ("attribute", "call", "await", "enter")
_SKIPPED_KEYWORDS = ("import", "from", "lazy", "del", "global", "nonlocal", "case", "except")
_UNCONDITIONAL_KEYWORDS = ("with", "try", "finally")


@dataclass(frozen=True)
class _GraphScope:
    """`variables` has the node of each local's current value. `decorators` are those of the enclosing classes."""

    prefix: str = ""
    function: GraphFunction | None = None
    variables: dict[str, int] = field(default_factory=dict)
    decorators: tuple[int, ...] = ()


def _iter_item_ranges(code: str, start: int) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each comma-separated item from `start` to the closing bracket."""
    while True:
        end = lexer.find_delimiter(code, start, ",")
        yield start, end
        if not code.startswith(",", end):
            return
        start = end + 1


def _find_last_assignment(code: str) -> int:
    """Return the offset of the last `=` that assigns, or -1."""
    last, offset = -1, 0
    while (offset := lexer.find_delimiter(code, offset, "=")) < len(code):
        if not (code.startswith("=", offset + 1) or code[offset - 1] in "=!<>"):
            last = offset
        offset += 1
    return last


def _list_inner_bindings(code: str) -> list[str]:
    """Return a superset of the names that `for`, `lambda`, `:=` and `as` bind in `code`."""
    return _WORD_PATTERN.findall(" ".join(_INNER_BINDING_PATTERN.findall(code)))


class _GraphBuilder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tested_parameter = ""
        self._nodes = [ValueNode("unknown")]
        self.graph = ValueGraph(self._nodes, {}, [], [])

    def _add_node(self, node: ValueNode) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _make_reader(self, statement: StatementSpan, scope: _GraphScope) -> ExpressionReader:
        return ExpressionReader(self._nodes, scope.variables, scope.prefix, statement.code, statement.start)

    def collect_block(self, statements: list[StatementSpan], scope: _GraphScope) -> None:
        decorators: list[StatementSpan] = []
        for index, statement in enumerate(statements):
            if statement.is_decorator:
                decorators.append(statement)
            elif statement.body and (header := _DEFINITION_PATTERN.match(statement.code)):
                self._collect_definition(statement, header, decorators, scope)
                decorators = []
            elif scope.function:
                self._collect_statement(statement, scope, scope.function)
            elif statement.body:
                self.collect_block(statement.body, scope)
            elif statement.code.startswith("pytest_plugins"):
                self.graph.plugins.extend(_PLUGIN_PATTERN.findall(statement.code))
            self._collect_failure(statements, index)

    def _collect_failure(self, statements: list[StatementSpan], index: int) -> None:
        """Record the statement at `index` if it expects a failure, with the earlier ones that may provoke it."""
        statement = statements[index]
        code, ranges = statement.code, self.graph.failure_ranges
        line_end = lexer.find_line_end(self._text, statement.start + len(code))
        if _IGNORE_COMMENT_PATTERN.search(self._text, statement.start, line_end):
            ranges.append((statement.start, line_end))
        if code.startswith("except") and statement.body:
            ranges.append((statements[index - 1].start, statement.end))
        is_with = statement.body and code.startswith(("with", "async with"))
        if not (is_with or statement.body is None):
            return
        if (_FAILURE_CONTEXT_PATTERN if is_with else _FAILURE_CALL_PATTERN).search(code):
            ranges.append((statements[max(index - 1, 0)].start, statement.end))
            names = set(_WORD_PATTERN.findall(self._text, statement.start, statement.end)) - {"self"}
            for earlier in reversed(statements[max(index - _MAX_LOOKBEHIND, 0) : index]):
                definition = _DEFINITION_PATTERN.match(earlier.code)
                target = definition or _SIMPLE_TARGET_PATTERN.match(earlier.code)
                if target and target["name"] in names and (definition or earlier.code.startswith("=", target.end())):
                    names.remove(target["name"])
                    ranges.append((earlier.start, earlier.end))

    def _collect_definition(
        self, statement: StatementSpan, header: re.Match[str], decorators: list[StatementSpan], scope: _GraphScope
    ) -> None:
        assert statement.body
        name = header["name"]
        if any(
            _FAILURE_NAME_PATTERN.search(text) for text in (name, *(item.code.split("(")[0] for item in decorators))
        ):
            self.graph.failure_ranges.append(((decorators or [statement])[0].start, statement.end))
        nodes = (
            *scope.decorators,
            *(self._make_reader(item, scope).read_value(1, len(item.code)) for item in decorators),
        )
        if scope.function:
            is_function = header["keyword"] == "def"
            node = self._add_node(ValueNode("function", start=statement.start)) if is_function else UNKNOWN_NODE
            scope.variables[name] = node
        if header["keyword"] == "class":
            self.collect_block(
                statement.body, _GraphScope(f"{scope.prefix}{name}.", None, dict(scope.variables), nodes)
            )
            return
        parameters = self._read_parameters(statement, header.end(), scope)
        function = self.graph.functions[statement.start] = GraphFunction(
            scope.prefix + name,
            statement.start,
            statement.body[0].start,
            statement.end,
            bool(header["async"]),
            list(nodes),
            {name: parameter for name, parameter in parameters.items() if parameter.node},
            *([], [], [], [], []),
            has_branches=bool(_BRANCH_PATTERN.search(self._text, statement.start, statement.end)),
        )
        variables = scope.variables | {name: parameter.node for name, parameter in parameters.items()}
        self.collect_block(statement.body, _GraphScope(f"{function.name}.<locals>.", function, variables))

    def _read_parameters(self, statement: StatementSpan, offset: int, scope: _GraphScope) -> dict[str, GraphParameter]:
        code, reader = statement.code, self._make_reader(statement, scope)
        if code.startswith("[", offset):  # type parameters
            offset = lexer.find_delimiter(code, offset + 1, "")
        parameters, is_keyword_only = {}, False
        for start, end in _iter_item_ranges(code, code.index("(", offset) + 1):
            match = _PARAMETER_PATTERN.match(code, start, end)
            assert match
            name, is_keyword_only = match["name"], is_keyword_only or bool(match["star"])
            if match["star"] or not name:
                parameters[name] = GraphParameter(UNKNOWN_NODE, UNKNOWN_NODE, UNKNOWN_NODE, is_keyword_only)
                continue
            equals = min(lexer.find_delimiter(code, match.end(), "=,"), end)
            annotation = UNKNOWN_NODE
            if code.startswith(":", match.end()):  # a node of its own tells an unknown annotation from none
                annotation = reader.read_value(match.end() + 1, equals) or self._add_node(ValueNode("unknown"))
            default = reader.read_value(equals + 1, end) if equals < end else UNKNOWN_NODE
            node = self._add_node(ValueNode("parameter", name, start=statement.start + match.start("name")))
            parameters[name] = GraphParameter(node, annotation, default, is_keyword_only)
        return parameters

    def _collect_statement(self, statement: StatementSpan, scope: _GraphScope, function: GraphFunction) -> None:
        code, variables, first_node = statement.code, scope.variables, len(self._nodes)
        header = _KEYWORD_PATTERN.match(code)
        assert header
        keyword, end = header["keyword"], len(code) - (statement.body is not None)
        if keyword not in ("import", "from", "lazy"):
            variables |= dict.fromkeys(_list_inner_bindings(code), UNKNOWN_NODE)
        reader = self._make_reader(statement, scope)
        if keyword == "with":
            self._collect_with_items(statement, header, scope)
        elif keyword in ("return", "yield"):
            (function.returned if keyword == "return" else function.yielded).append(
                reader.read_value(header.end(), end)
            )
        elif keyword == "assert":
            nodes = reader.read_items(header.end(), end)[:1]
            function.assertions.extend(
                (statement.start, node) for node in nodes if self._nodes[node].kind == "comparison"
            )
        elif keyword in _SKIPPED_KEYWORDS:
            pass
        elif statement.body is None and (equals := _find_last_assignment(code)) >= 0:
            self._collect_assignment(code[:equals], reader.read_value(equals + 1, end), scope, function)
        else:
            self._collect_assertion(self._nodes[reader.read_value(0, end)], function)
        function.expressions.extend(
            [index for index in range(first_node, len(self._nodes)) if self._nodes[index].kind in _COMPUTED_KINDS]
        )
        if keyword != "else" and statement.body:  # `else` continues the previous condition
            self._tested_parameter = min(function.parameters.keys() & _WORD_PATTERN.findall(code), default="")
        if statement.body and keyword in _UNCONDITIONAL_KEYWORDS:
            self.collect_block(statement.body, scope)
        elif statement.body:
            self._collect_branch(statement.body, scope)

    def _collect_branch(self, block: list[StatementSpan], scope: _GraphScope) -> None:
        branch, parameter = replace(scope, variables=dict(scope.variables)), self._tested_parameter
        self.collect_block(block, branch)
        self._tested_parameter = parameter
        for name, node in branch.variables.items():
            if (earlier := scope.variables.setdefault(name, node)) != node:
                scope.variables[name] = self._add_node(ValueNode("choice", parameter, (earlier, node)))

    def _collect_assignment(self, target: str, value: int, scope: _GraphScope, function: GraphFunction) -> None:
        match = _SIMPLE_TARGET_PATTERN.fullmatch(target)
        if match is None:
            scope.variables.update(dict.fromkeys(_TARGET_NAME_PATTERN.findall(target), UNKNOWN_NODE))
        elif not match["owner"]:
            scope.variables[match["name"]] = value
        elif match["owner"] == next(iter(function.parameters), None):
            function.stored.append((match["name"], value))

    def _collect_assertion(self, call: ValueNode, function: GraphFunction) -> None:
        """Record `call` if it is one of unittest's assertions of equality."""
        if call.kind != "call":
            return
        method, arguments = (
            self._nodes[call.operands[0]].name,
            call.operands[1 : len(call.operands) - len(call.keywords)],
        )
        if method == "assertIsNone":
            arguments = (*arguments[:1], self._add_node(ValueNode("literal", "None")))
        if len(arguments) > 1 and (method == "assertIsNone" or _EQUALITY_METHOD_PATTERN.fullmatch(method)):
            function.assertions.append((call.start, self._add_node(ValueNode("comparison", "", arguments[:2]))))

    def _collect_with_items(self, statement: StatementSpan, header: re.Match[str], scope: _GraphScope) -> None:
        code, reader, start = statement.code[:-1].rstrip(), self._make_reader(statement, scope), header.end()
        bracket = len(code) - len(code[start:].lstrip())
        if code.startswith("(", bracket) and lexer.find_delimiter(code, bracket + 1, "") == len(code) - 1:
            start = bracket + 1
        for item_start, item_end in _iter_item_ranges(code, start):
            target = _WITH_ITEM_PATTERN.search(code, item_start, item_end)
            end = target.start() if target else item_end
            manager = reader.read_value(item_start, end)
            if target and target["name"]:
                method = "__aenter__" if header["async"] else "__enter__"
                node = ValueNode("enter", method, (manager,), statement.start + item_start, statement.start + end)
                scope.variables[target["name"]] = self._add_node(node)


def build_value_graph(text: str) -> ValueGraph:
    builder = _GraphBuilder(text)
    builder.collect_block(split_statements(text), _GraphScope())
    return builder.graph
