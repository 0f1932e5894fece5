"""Index a file's imports and the names that it may use, so that only the files that a change may affect are parsed."""

import re
from collections import defaultdict
from hashlib import blake2b

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.queries.impact_facts import TYPE_SUFFIX, ImportEntry, TokenIndex
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, parse_import
from annocov.scan.syntax.lexer import STRING_PATTERN
from annocov.scan.syntax.nodes import flatten_block
from annocov.scan.syntax.parser import parse_unpruned
from annocov.scan.syntax.statements import StatementSpan, split_statements
from annocov.scan.syntax.type_comments import TYPE_COMMENT_PATTERN

_IDENTIFIER = r"[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+"
_DOTTED_NAME_PATTERN = re.compile(rf"(?<!\w)(?<![\w)\]]\.){_IDENTIFIER}(?:\.{_IDENTIFIER})*+")
_KEYWORD_PATTERN = re.compile(r"(?:lazy[\s\\]+(?=(?:import|from)\b))?(\w*)")
_DOCSTRING_PATTERN = re.compile(r'[rRuU]?"""(?:[^"\\]++|\\.|"(?!""))*+"""', re.DOTALL)
_STRING_OR_COMMENT_PATTERN = re.compile(rf"""(?=["'#])({STRING_PATTERN}|#[^\n]*|["'])""", re.DOTALL)
_FIELD_PATTERN = re.compile(r"\{[^{}]*")
_ADJACENT_WORDS_PATTERN = re.compile(r"\w[ :/-]+\w")
_TYPE_CHECKING_PATTERN = re.compile(r"if\s+(?:\w+\.)?TYPE_CHECKING\s*:?\s*")
_CLAUSE_KEYWORDS = ("elif", "else", "except", "finally")


def find_dotted_names(text: str) -> list[str]:
    """Return the dotted names in `text`. A name with a space before a dot ends there, which only overapproximates."""
    return _DOTTED_NAME_PATTERN.findall(text)


def find_forward_references(string: str) -> list[str]:
    """Return the dotted names in `string`, unless it cannot be a type: in one, only brackets hold adjacent words."""
    if not ("[" in string or "#" in string) and _ADJACENT_WORDS_PATTERN.search(string):
        return []
    return [name + TYPE_SUFFIX for name in find_dotted_names(string)]


def _remove_prose(code: str) -> str:
    """Return the statement `code` without comments and text that cannot be a type, or whole if a string is complex."""
    if not ('"' in code or "'" in code or "#" in code):
        return code
    parts = _STRING_OR_COMMENT_PATTERN.split(code)
    for index in range(1, len(parts), 2):
        token = parts[index]
        if len(token) == 1 and token != "#":
            return code
        if "{" in token and parts[index - 1][-1:].isalpha():
            names = _FIELD_PATTERN.findall(token)
        else:
            names = [] if token[0] == "#" else find_forward_references(token)
        parts[index] = " ".join(["", *names, ""])
    return "".join(parts)


def compute_digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


class _StatementSorter:
    """Separates import statements, each with its condition, from the rest of the code."""

    def __init__(self) -> None:
        self.imports: list[tuple[str, str, bool]] = []  # the code, `condition` and `is_type_only`
        self.code: list[str] = []

    def add_block(
        self, block: list[StatementSpan], conditions: tuple[str, ...], scope: str, is_type_only: bool
    ) -> None:
        headers: tuple[str, ...] = ()
        for statement in block:
            match = _KEYWORD_PATTERN.match(statement.code)
            keyword = match[1] if match else ""
            if keyword in ("import", "from"):
                self.imports.append((statement.code, compute_digest(conditions) if conditions else "", is_type_only))
                if scope == "class":  # the class refers to what it imports
                    self.code.append(statement.code)
            elif not _DOCSTRING_PATTERN.fullmatch(statement.code):
                self.code.append(_remove_prose(statement.code))
            if keyword == "assert":  # mypy skips what follows an assertion of another platform or version
                conditions = (compute_digest(conditions, statement.code),)
            elif statement.body:
                is_definition = keyword in ("def", "class")
                header = keyword if is_definition else statement.code
                headers = (*headers, header) if keyword in _CLAUSE_KEYWORDS else (header,)
                if scope != "def" and _TYPE_CHECKING_PATTERN.fullmatch(header):
                    self.add_block(statement.body, conditions, scope, is_type_only=True)
                else:
                    inner_scope = keyword if is_definition else scope
                    self.add_block(
                        statement.body, conditions + headers, inner_scope, is_type_only and not is_definition
                    )


def build_name_index(text: str) -> TokenIndex:
    sorter = _StatementSorter()
    sorter.add_block(split_statements(text), (), "module", is_type_only=False)
    nodes: list[cst.CSTNode] = flatten_block(parse_unpruned("\n".join(code for code, *_ in sorter.imports)).module.body)
    imports = [
        ImportEntry(name, module if member else fullname, member, "" if member else module, condition, is_type_only)
        for node, (_, condition, is_type_only) in zip(nodes, sorter.imports, strict=True)
        if isinstance(node, IMPORT_NODE_TYPES)
        for name, module, member, _, fullname in parse_import(node)
    ]
    names_by_root = defaultdict(list)
    names = set(find_dotted_names("\n".join([*sorter.code, *TYPE_COMMENT_PATTERN.findall(text)])))
    for name in sorted(names):
        names_by_root[get_root_name(name)].append(name)
    return TokenIndex(tuple(imports), {root: tuple(names) for root, names in names_by_root.items()})
