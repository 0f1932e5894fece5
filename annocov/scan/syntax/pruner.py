"""Delete source text that yields no facts, so that libcst has less to parse.

Pruning is conservative: `SymbolCollector` finds the same facts in the pruned text as in the original.
`pass` or `0` replaces deleted text where the grammar requires a statement or an expression.
"""

import re
from typing import Literal, NamedTuple

from annocov.scan.facts import EXPORT_DECORATORS, MAX_VALUE_LENGTH
from annocov.scan.syntax import lexer
from annocov.scan.syntax.literals import EXAMPLE_START_PATTERN, is_docstring_call
from annocov.scan.syntax.statements import StatementSpan, split_statements
from annocov.scan.syntax.type_comments import has_type_comments

_DEFINITION_PATTERN = re.compile(r"(?:async[\s\\]+)?(def|class)\b")
_CLAUSE_PATTERN = re.compile(r"(?:elif|else|except|finally)\b")
_FOR_OR_WITH_PATTERN = re.compile(r"(?:async[\s\\]+)?(for|with)\b")
_NAME_STATEMENT_PATTERN = re.compile(r"(?:import|from|global|del|lazy[ \t]+(?:import|from))\b")
_DECLARATION_PATTERN = re.compile(r"[\w.()\s\\]++:(?!=)|type[\s\\]+\w")
_LOCAL_FACT_PATTERN = re.compile(
    rf"(?P<whole>(?:import|from|global|lazy[ \t]+\w+|__all__)\b)|{_DECLARATION_PATTERN.pattern}"
)
_PAREN_TARGET_PATTERN = re.compile(r"^\(+([\w.]+)\)+(?=\s*:)")  # as in `(x): int`, which libcst rejects
_DECORATOR_CALL_PATTERN = re.compile(r"@[\w.]+\(")
_OPENING_QUOTE_PATTERN = re.compile(r"""([rRuU]?)(\"\"\"|'''|["'])""")
_STRING_START_PATTERN = re.compile(r"""(?:[(\s\\]|\#[^\n]*)*+[rRuU]?["']""")
_POSSIBLE_NAME_PATTERN = re.compile(r"\(|[\w.\s\\]+$")
_NAME_START_PATTERN = re.compile(r"\(|[^\W\d]")
_QUOTED_UNION_PATTERN = re.compile(r"""["'][^|]*+\|""")  # as in `"Node" | None`
_UNJOINABLE_PATTERN = re.compile(r"[#\\]|\"\"\"|'''|\b[rR]?[fFtT][rR]?[\"']")
_TRAILING_COMMENTS_PATTERN = re.compile(r"[ \t;]*+((?:\#[^\n]*+)?(?:\n[ \t]*+(?:\#[^\n]*+)?(?=\n))*+)")
_COMPUTED_ALL_PATTERN = re.compile(
    r"""__all__ (?! \s*=\s* \[ (?: [\s,]++ | \#[^\n]*+ | "\w+" | '\w+' )*+ \] [ \t]*+ (?:\#|\n|$) )""", re.VERBOSE
)

_NON_ATTRIBUTE_PATTERN = re.compile(r"[^.]*|(?:\w+\.\w+\.[\w.]+|[\w.]+\[[^\[\]]*\])\s*[-+*/|]?")  # `a.b.c`, `a.b[c]`
_EXPORT_CALL_PATTERN = re.compile(rf"(?:setattr|{'|'.join(EXPORT_DECORATORS)})[\s\\]*[()#]")
_AS_TARGET_PATTERN = re.compile(r"\bas\b.*", re.DOTALL)
_FIRST_PARAMETER_PATTERN = re.compile(r"[^(\[]*\(\s*(\w+)\s*[,):=]")


class _PrunerScope(NamedTuple):
    """The current scope. `self_name` is None outside methods, and empty if the name is unknown."""

    kind: Literal["module", "class", "def"]
    self_name: str | None = None

    def enter_scope(self, keyword: str, header: str) -> _PrunerScope:
        if keyword == "class":
            return _PrunerScope("class")
        if self.kind != "class":
            return _PrunerScope("def", self.self_name)
        match = _FIRST_PARAMETER_PATTERN.match(header)
        return _PrunerScope("def", match[1] if match else "")


class _Pruner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.output_lines: list[str] = []
        self.retained_spans: list[StatementSpan] = []
        self.should_keep_comments = has_type_comments(text)
        # Any top-level statement may contribute to a computed `__all__` or to lazy imports.
        may_be_lazy = "__getattr__" in text and "attach" in text
        self.should_keep_top_level = may_be_lazy or bool(_COMPUTED_ALL_PATTERN.search(text))

    def _emit_statement(self, statement: StatementSpan, code: str, indent: str) -> None:
        if "\n" in code and not _UNJOINABLE_PATTERN.search(code):
            code = lexer.LINE_BREAK.sub(" ", code)
        if self.should_keep_comments:
            comments = _TRAILING_COMMENTS_PATTERN.match(self.text, statement.start + len(statement.code))
            code += f" {comments[1]}" if comments else ""
        self.output_lines.append(indent + code)
        self.retained_spans.append(statement)

    def add_block(self, body: list[StatementSpan], scope: _PrunerScope, indent: str, allows_docstring: bool) -> None:
        """Emit the pruned `body`. If `allows_docstring`, a leading string is a docstring."""
        clauses: list[StatementSpan] = []
        for statement in body:
            if clauses and not (statement.body and _CLAUSE_PATTERN.match(statement.code)):
                self._add_clauses(clauses, scope, indent)
                clauses = []
            code = None
            if statement.body is None:
                code = self._prune_statement(statement.code, scope, allows_docstring)
                if code and statement.is_decorator:
                    self.output_lines.append(indent + code)
                elif code:
                    self._emit_statement(statement, code, indent)
            elif definition := _DEFINITION_PATTERN.match(statement.code):
                self._add_header(statement, scope.enter_scope(definition[1], statement.code), indent, True)
            else:
                clauses.append(statement)
            allows_docstring = code is not None
        self._add_clauses(clauses, scope, indent)

    def _add_header(self, header: StatementSpan, scope: _PrunerScope, indent: str, allows_docstring: bool) -> bool:
        """Emit `header` and its pruned body, and return whether any statement of the body remains."""
        self._emit_statement(header, header.code, indent)
        span_count = len(self.retained_spans)
        self.add_block(header.body or [], scope, f"{indent} ", allows_docstring)
        if len(self.retained_spans) > span_count:
            return True
        self.output_lines[-1] += f"\n{indent} pass" if self.should_keep_comments else "pass"
        self.retained_spans.append(header)
        return False

    def _add_clauses(self, clauses: list[StatementSpan], scope: _PrunerScope, indent: str) -> None:
        """Emit either all or none of the `clauses` of one compound statement."""
        line_count, span_count = len(self.output_lines), len(self.retained_spans)
        is_needed = False
        for clause in clauses:
            is_needed |= self._add_header(clause, scope, indent, False) or _may_bind_name(clause.code, scope)
        if not is_needed:
            del self.output_lines[line_count:], self.retained_spans[span_count:]

    def _prune_statement(self, code: str, scope: _PrunerScope, allows_docstring: bool) -> str | None:
        """Prune the simple statement or decorator `code`. None deletes it."""
        if code[0] == "@":
            return code if is_docstring_call(code) else _strip_arguments(code)
        if allows_docstring and _STRING_START_PATTERN.match(code):
            return _strip_string_content(code)
        if scope.kind == "def":
            return _prune_in_function(code, scope.self_name)
        if _NAME_STATEMENT_PATTERN.match(code):
            return code
        if "__doc__" in code:
            return code
        if scope.kind == "module" and (
            self.should_keep_top_level
            or "__all__" in code
            or (":=" in code and len(code) <= MAX_VALUE_LENGTH)
            or EXAMPLE_START_PATTERN.search(code)
            or is_docstring_call(code)
        ):
            return _PAREN_TARGET_PATTERN.sub(r"\1", code)
        return _prune_outside_function(code)


def _may_bind_name(header: str, scope: _PrunerScope) -> bool:
    """Return whether `header` may bind a global or an attribute."""
    if scope.kind == "module" and (":=" in header or header.startswith("case")):
        return True
    keyword = _FOR_OR_WITH_PATTERN.match(header)
    if not keyword or scope.kind == "module":
        return bool(keyword)
    targets = header.partition(" in ")[0] if keyword[1] == "for" else "".join(_AS_TARGET_PATTERN.findall(header))
    return scope.self_name is not None and _may_set_attribute(targets, scope.self_name)


def _strip_arguments(decorator: str) -> str:
    call = _DECORATOR_CALL_PATTERN.match(decorator)
    if call and lexer.find_delimiter(decorator, call.end(), "") == len(decorator) - 1:
        return f"{call[0]})"
    return decorator


def _strip_string_content(code: str) -> str:
    match = _OPENING_QUOTE_PATTERN.match(code)
    if match and lexer.find_string_end(code, match.start(2)) == len(code):
        return match[0] + match[2]
    return code


def _may_set_attribute(targets: str, self_name: str) -> bool:
    return self_name in targets and not _NON_ATTRIBUTE_PATTERN.fullmatch(targets)


def _prune_in_function(code: str, self_name: str | None) -> str | None:
    match = _LOCAL_FACT_PATTERN.match(code)
    if match and match["whole"]:
        return code
    is_declaration = match is not None
    if not is_declaration and (self_name is None or code.find(self_name, 0, max(0, code.rfind("="))) < 0):
        return None
    targets, value = lexer.split_assignment(code)
    if not (is_declaration or (value and _may_set_attribute(targets, self_name or ""))):
        return None
    return _prune_assignment(code, targets, value, bool(value and _POSSIBLE_NAME_PATTERN.match(value)))


def _prune_outside_function(code: str) -> str | None:
    targets, value = lexer.split_assignment(code)
    if value is None and not _DECLARATION_PATTERN.match(code):
        return code if len(code) <= MAX_VALUE_LENGTH and _EXPORT_CALL_PATTERN.search(code) else None
    is_alias = "TypeAlias" in targets or targets.startswith("type")
    may_be_fact = bool(value and (_NAME_START_PATTERN.match(value) or _QUOTED_UNION_PATTERN.match(value)))
    return _prune_assignment(code, targets, value, is_alias or may_be_fact)


def _prune_assignment(code: str, targets: str, value: str | None, value_may_be_fact: bool) -> str:
    if value is not None and (len(code) > MAX_VALUE_LENGTH or not value_may_be_fact):
        code = f"{targets}=0"
    return _PAREN_TARGET_PATTERN.sub(r"\1", code) if code[0] == "(" else code


def prune_source(text: str) -> tuple[str, list[StatementSpan]]:
    """Return the pruned `text`, and the original span of each remaining statement and clause."""
    pruner = _Pruner(text)
    pruner.add_block(split_statements(text), _PrunerScope("module"), "", True)
    return "\n".join([*pruner.output_lines, ""]), pruner.retained_spans
