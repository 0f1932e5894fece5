"""Find what a function binds, without parsing its whole body."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.facts import MAX_VALUE_LENGTH, UNKNOWN_VALUE, AssignedValue, FunctionFacts
from annocov.scan.syntax import lexer
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.nodes import PARSE_ERRORS, walk_scope
from annocov.scan.syntax.statements import StatementSpan, walk_statements

_NAME_PATTERN = re.compile(r"(?<![\w.])\w++(?![.\[])")
_KEYWORD_PATTERN = re.compile(r"(?:async[\s\\]+)?(\w*)")
_DEFINED_NAME_PATTERN = re.compile(r"[\s\\]+(\w+)")
_AS_PATTERN = re.compile(r"\bas\b")
_BINDING_KEYWORDS = frozenset({"import", "from", "del", "type", "case"})
# The code that must precede a clause, and surround its header, for the clause to parse alone.
_CLAUSE_TEMPLATES = {
    "elif": "if 0: pass\n{} pass",
    "except": "try: pass\n{} pass",
    "match": "{}\n case 0: pass",
    "case": "match 0:\n {} pass",
}


def _get_keyword_match(code: str) -> re.Match[str]:
    match = _KEYWORD_PATTERN.match(code)
    assert match
    return match


def _extract_target_text(statement: StatementSpan, keyword: re.Match[str]) -> str:
    """Return a part of `statement` that has every name that it may bind, and few others."""
    code = statement.code
    if statement.body is not None and keyword[1] in ("def", "class"):
        name = _DEFINED_NAME_PATTERN.match(code, keyword.end())
        return name[1] if name else code
    if ":=" in code or keyword[1] in _BINDING_KEYWORDS:
        return code
    if statement.body is None:
        targets, value = lexer.split_assignment(code) if "=" in code else ("", None)
        return "" if value is None else targets
    if keyword[1] == "for":
        return code.rpartition(" in ")[0] or code
    alias = _AS_PATTERN.search(code)
    return code[alias.end() :] if alias else ""


def find_binding_nodes(statement: StatementSpan) -> list[cst.CSTNode] | None:
    """Return the nodes of `statement`, without its body, that bind a name in its scope. None if it is too long."""
    code = statement.code
    if statement.body is not None:
        code = _CLAUSE_TEMPLATES.get(_get_keyword_match(code)[1], "{} pass").format(code)
    elif len(code) > MAX_VALUE_LENGTH:
        code = f"{lexer.split_assignment(code)[0]}=0"
    with suppress(*PARSE_ERRORS):
        if len(code) <= MAX_VALUE_LENGTH:
            return list(filter(get_bound_names, walk_scope(cst.parse_module(code))))
    return None


def _may_bind_name(statement: StatementSpan, name: str) -> bool:
    if statement.code.startswith(f"{name} = "):  # avoids parsing the most common binding
        return True
    nodes = find_binding_nodes(statement)
    return nodes is None or any(name in get_bound_names(node) for node in nodes)


class FunctionScope:
    """The local names of the function at `span`. A statement is parsed only if its text may bind a requested name."""

    def __init__(self, function: FunctionFacts, span: StatementSpan, enclosing: FunctionScope | None) -> None:
        self._function = function
        self._span = span
        self._enclosing = enclosing
        self._nonlocal_names: set[str] = set()
        self._is_bound_by_name: dict[str, bool] = {}

    @cached_property
    def _candidates(self) -> dict[str, list[StatementSpan]]:
        """The statements that may bind each name."""
        candidates: dict[str, list[StatementSpan]] = defaultdict(list)
        pending = (self._span.body or [])[::-1]
        while pending:
            statement = pending.pop()
            keyword = _get_keyword_match(statement.code)
            for name in set(_NAME_PATTERN.findall(_extract_target_text(statement, keyword))):
                candidates[name].append(statement)
            if keyword[1] not in ("def", "class"):
                pending += (statement.body or [])[::-1]
                continue
            for nested in walk_statements(statement.body or []):
                if _get_keyword_match(nested.code)[1] == "nonlocal":
                    self._nonlocal_names.update(_NAME_PATTERN.findall(nested.code))
        return candidates

    def iter_bindings(self, name: str) -> Iterator[tuple[StatementSpan, cst.CSTNode]]:
        """Yield each statement that binds `name`, with the node in it that does."""
        for statement in self._candidates.get(name, ()):
            nodes = find_binding_nodes(statement) or ()
            yield from ((statement, node) for node in nodes if name in get_bound_names(node))

    def _is_bound(self, name: str) -> bool:
        """Return whether the body binds `name`, or a nested function declares it `nonlocal`."""
        if name not in self._is_bound_by_name:
            is_bound = any(_may_bind_name(statement, name) for statement in self._candidates.get(name, ()))
            self._is_bound_by_name[name] = is_bound or name in self._nonlocal_names
        return self._is_bound_by_name[name]

    def resolve_value(self, value: AssignedValue) -> AssignedValue:
        """Return `value`, unless it is a local name: then it is an annotated parameter, or unknown."""
        if value.kind != "name":
            return value
        function, root = self._function, get_root_name(value.text)
        for slot, annotation in zip(function.slots, function.annotations, strict=True):
            if slot.lstrip("*") == root:
                if annotation is None or root != value.text or self._is_bound(root):
                    return UNKNOWN_VALUE
                return AssignedValue("parameter", slot.removesuffix(root) + annotation)
        if root == function.self_name or self._is_bound(root):
            return UNKNOWN_VALUE
        return self._enclosing.resolve_value(value) if self._enclosing else value
