"""Locate the stores in a file's variables. This uses the lexer, since libcst's positions would take far longer."""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.scan.queries.store_facts import (
    ClassPrologue,
    FileStores,
    StatementStart,
    StoreFunction,
    StoreOperation,
    VariableStore,
)
from annocov.scan.syntax import lexer
from annocov.scan.syntax.assigned_values import classify_value
from annocov.scan.syntax.statements import StatementSpan, split_statements

_NAME_PATTERN = re.compile(r"[^\W\d]\w*+")
_TRAILER_PATTERN = re.compile(r"[\s\\]*+(?:\.\s*+(?P<attribute>[^\W\d]\w*+)|(?P<bracket>[(\[]))")
_DEFINITION_PATTERN = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_FOR_PATTERN = re.compile(r"(?:async\s+)?for\b(.*?)\bin\b", re.DOTALL)
_WITH_PATTERN = re.compile(r"(?:async\s+)?with\b")
_AS_PATTERN = re.compile(r"\bas\s+([\w.]+)")
_GLOBAL_PATTERN = re.compile(r"global\s")
_AUGMENTED_PATTERN = re.compile(r"(?:[-+*/%@&|^]|\*\*|//|<<|>>)\Z")
_UNPACKED_ARGUMENT_PATTERN = re.compile(r"\*|\w+\s*=(?!=)")
_DOCSTRING_PATTERN = re.compile(r"""[rRuU]?["']""")
_DECLARATION_PATTERN = re.compile(r"\w+\s*:")
_BOUND_VARIABLE = "_annocov_{offset}"
_APPEND_METHODS = {"append": 0, "appendleft": 0, "add": 0, "put": 0, "put_nowait": 0, "insert": 1}  # argument index
_EXTEND_METHODS = ("extend", "extendleft", "update")


class _AccessStep(NamedTuple):
    """A part of a chain such as `a.b[c](d)`: a name or attribute (`.`), or the code in a `[` or `(` bracket."""

    kind: str
    code: str
    start: int


class _StoreScope(NamedTuple):
    functions: tuple[int, ...]
    class_name: str
    qualified_prefix: str
    assigned_names: set[str]
    global_names: set[str]


def _strip_comments(code: str) -> str:
    for kind, start, end in reversed(list(lexer.iter_tokens(code))) if "#" in code else ():
        if kind == "comment":
            code = code[:start] + code[end:]
    return code.strip(lexer.WHITESPACE)


def _parse_chain(code: str) -> list[_AccessStep]:
    """Return the steps of `code`, or none if it is not a name with attributes, subscripts and calls."""
    name = _NAME_PATTERN.match(code)
    if name is None or keyword.iskeyword(name[0]):
        return []
    steps, offset = [_AccessStep(".", name[0], 0)], name.end()
    while trailer := _TRAILER_PATTERN.match(code, offset):
        end = trailer.end() if trailer["attribute"] else lexer.find_delimiter(code, trailer.end(), "") + 1
        steps.append(
            _AccessStep(trailer["bracket"] or ".", trailer["attribute"] or code[trailer.end() : end - 1], offset)
        )
        offset = end
    return steps if offset == len(code) else []


def _split_items(code: str) -> list[str]:
    """Split `code` at its commas, except those in the parameters of a lambda or the targets of a comprehension."""
    items, start = [], 0
    while start < len(code):
        end = lexer.find_delimiter(code, start, ",")
        if any(code[first:last] in ("lambda", "for") for _, first, last in lexer.iter_tokens(code, start, end)):
            end = len(code)
        items.append(code[start:end].strip(lexer.WHITESPACE))
        start = end + 1
    return list(filter(None, items))


def _split_display(code: str) -> list[str] | None:
    """Return the items of the tuple or list display `code`, or None for another expression."""
    is_enclosed = code.startswith(("(", "[")) and lexer.find_delimiter(code, 1, "") == len(code) - 1
    inner = code[1:-1] if is_enclosed else code
    return _split_items(inner) if lexer.find_delimiter(inner, 0, ",") < len(inner) else None


def _iter_unpacked_targets(code: str) -> Iterator[str]:
    if items := _split_display(code):
        for item in items:
            yield from _iter_unpacked_targets(item)
    else:
        yield code.strip(f"*{lexer.WHITESPACE}")


def _list_arguments(call: _AccessStep) -> list[str]:
    """Return the code of each argument of `call`, with an empty string for a keyword or unpacked one."""
    return ["" if _UNPACKED_ARGUMENT_PATTERN.match(item) else item for item in _split_items(call.code)]


class _StoreCollector:
    def __init__(self, text: str) -> None:
        self._text = text
        self.result = FileStores([], {}, {})

    def _get_indent(self, statement: StatementSpan) -> str | None:
        """Return the indentation of `statement`, or None if other code precedes it on its line."""
        prefix = self._text[self._text.rfind("\n", 0, statement.start) + 1 : statement.start]
        return None if prefix.strip() else prefix

    def _locate_statement(self, statement: StatementSpan) -> StatementStart:
        indent = self._get_indent(statement)
        return StatementStart(statement.start, "; " if indent is None else f"\n{indent}")

    def collect_block(self, statements: list[StatementSpan], scope: _StoreScope) -> None:
        first_index = len(self.result.stores)
        self._collect_statements(statements, scope)
        if scope.functions and not scope.class_name:
            scope.assigned_names.difference_update(scope.global_names)
            stores = self.result.stores
            stores[first_index:] = [
                store for store in stores[first_index:] if store.receiver or store.name not in scope.assigned_names
            ]

    def _collect_statements(self, statements: list[StatementSpan], scope: _StoreScope) -> None:
        for statement in statements:
            if statement.body is None:
                self._collect_simple_statement(statement, scope)
            elif definition := _DEFINITION_PATTERN.match(statement.code):
                self._collect_definition(statement, statement.body, definition, scope)
            else:
                header = _strip_comments(statement.code)
                if loop := _FOR_PATTERN.match(header):
                    self._collect_binding(statement, scope, header, loop.span(1))
                for target in _AS_PATTERN.finditer(header) if _WITH_PATTERN.match(header) else ():
                    self._collect_binding(statement, scope, header, target.span(1))
                self._collect_statements(statement.body, scope)

    def _collect_definition(
        self, statement: StatementSpan, body: list[StatementSpan], definition: re.Match[str], scope: _StoreScope
    ) -> None:
        name = scope.qualified_prefix + definition[2]
        if definition[1] == "class":
            self._add_prologue(statement, body)
            self.collect_block(body, _StoreScope(scope.functions, name, f"{name}.", set(), set()))
            return
        inner = _StoreScope((statement.start, *scope.functions), "", f"{name}.<locals>.", set(), set())
        self.collect_block(body, inner)
        entry = next((item for item in body if not _DOCSTRING_PATTERN.match(item.code)), body[0])
        function_scope = StoreFunction(self._locate_statement(entry), frozenset(inner.assigned_names))
        self.result.function_scopes[statement.start] = function_scope

    def _add_prologue(self, header: StatementSpan, body: list[StatementSpan]) -> None:
        end, ends_in_docstring = header.start + len(header.code), False
        for statement in body:
            is_docstring = bool(_DOCSTRING_PATTERN.match(statement.code))
            if statement.body is not None or not (is_docstring or _DECLARATION_PATTERN.match(statement.code)):
                break
            end, ends_in_docstring = statement.end, is_docstring
        if indent := self._get_indent(body[0]):
            self.result.class_prologues[header.start] = ClassPrologue(end, ends_in_docstring, indent)

    def _collect_simple_statement(self, statement: StatementSpan, scope: _StoreScope) -> None:
        code = _strip_comments(statement.code)
        if _GLOBAL_PATTERN.match(code):
            scope.global_names.update(_NAME_PATTERN.findall(code, len("global")))
        targets, value = lexer.split_assignment(code)
        if value is None:
            self._collect_method_call(statement, scope, code)
        elif operator := _AUGMENTED_PATTERN.search(targets):
            operand = f"1 {operator[0]} ({value})" if operator[0] == "/" else value
            self._add_store(statement, scope, targets[: operator.start()].rstrip(), "augment", operand)
        else:
            self._collect_method_call(statement, scope, value)
            self._collect_assignment(statement, scope, targets, value)

    def _collect_assignment(self, statement: StatementSpan, scope: _StoreScope, targets: str, value: str) -> None:
        other_targets, last_target = lexer.split_assignment(targets)
        target = last_target or targets.rstrip(lexer.WHITESPACE)
        if last_target:
            self._collect_assignment(statement, scope, other_targets, value)
        items, values = _split_display(target), _split_display(value)
        if items is None:
            if _DECLARATION_PATTERN.match(target):
                scope.assigned_names.add(target.partition(":")[0].rstrip())
            self._add_store(statement, scope, target, "assign", value)
        elif values and len(values) == len(items) and not any(item[0] == "*" for item in (*items, *values)):
            for item, item_value in zip(items, values, strict=True):
                self._collect_assignment(statement, scope, item, item_value)
        else:
            self._collect_binding(statement, scope, f"{target} = {value};", (0, len(target)))

    def _collect_binding(self, statement: StatementSpan, scope: _StoreScope, code: str, span: tuple[int, int]) -> None:
        """Add a store for each target in `span` of `code`. Its `setup` is `code` with a new variable as the target."""
        offset = span[0]
        for target in _iter_unpacked_targets(code[slice(*span)].strip(lexer.WHITESPACE)):
            start = code.index(target, offset)
            offset, variable = start + len(target), _BOUND_VARIABLE.format(offset=statement.start + start)
            setup = f"{code[:start]} {variable}{code[offset:]} ".lstrip()
            self._add_store(statement, scope, target, "bind", variable, setup)

    def _collect_method_call(self, statement: StatementSpan, scope: _StoreScope, code: str) -> None:
        """Add the stores of `code`, if it calls a method that adds to a container."""
        steps = _parse_chain(code) if code.endswith(")") else []
        if len(steps) < 3 or steps[-2].kind != ".":
            return
        method, container = steps[-2].code, code[: steps[-2].start]
        if method == "setdefault":
            key, value, *_ = [*_list_arguments(steps[-1]), "None", "None"]
            self._add_store(statement, scope, f"{container}[{key}]", "assign", value)
        elif method in _APPEND_METHODS or method in _EXTEND_METHODS:
            self._collect_method_call(statement, scope, container)
            value = [*_list_arguments(steps[-1]), "", ""][_APPEND_METHODS.get(method, 0)]
            self._add_store(statement, scope, container, "append" if method in _APPEND_METHODS else "extend", value)

    def _add_store(
        self,
        statement: StatementSpan,
        scope: _StoreScope,
        target: str,
        operation: StoreOperation,
        value: str,
        setup: str = "",
    ) -> None:
        steps, keys = _parse_chain(target), list[str]()
        while steps and steps[-1].kind != ".":
            step = steps.pop()
            if step.kind == "(":
                if len(steps) < 2 or steps.pop().code != "setdefault":
                    return
                keys.insert(0, [*_list_arguments(step), ""][0])
            elif lexer.find_delimiter(step.code, 0, ":") == len(step.code):
                keys.insert(0, step.code)
            elif operation == "assign" and not keys:  # a slice
                operation = "extend"
        if not steps:
            return
        _, name, start = steps[-1]
        is_binding = not keys and operation not in ("append", "extend")
        if is_binding and not start:
            scope.assigned_names.add(name)
        if name.startswith("_"):
            return
        is_plain = operation == "assign" and is_binding and lexer.split_assignment(statement.code)[0].rstrip() == target
        literal = classify_value(value)
        self.result.stores.append(
            VariableStore(
                self._locate_statement(statement),
                target[:start],
                name,
                tuple(keys),
                operation,
                value,
                literal.text if literal.kind == "literal" else "",
                setup,
                scope.functions,
                scope.class_name,
                annotation_offset=statement.start + len(target) if is_plain else 0,
            )
        )


def collect_stores(text: str) -> FileStores:
    collector = _StoreCollector(text)
    collector.collect_block(split_statements(text), _StoreScope((), "", "", set(), set()))
    return collector.result
