"""`docstring-args`: documented arguments that the signature lacks, or whose type it contradicts."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from annocov.docstrings.sections import RETURN_FIELD, parse_docstring_fields
from annocov.docstrings.text import get_docstring_indent, read_docstring_lines
from annocov.jobs.runner import Job
from annocov.lint.context import LintContext, Violation
from annocov.scan.facts import CachedStruct, DocstringSpan, FunctionFacts, ModuleFacts, Slot, TypeExpression
from annocov.source.text import LineIndex
lazy from annocov.scan.syntax.type_expressions import parse_type_string


class _DocumentedSignature(CachedStruct, frozen=True):
    """A docstring, the function that it describes, and the other names that it may document."""

    docstring: DocstringSpan
    definition: FunctionFacts
    parameters: tuple[Slot, ...]
    other_names: tuple[str, ...]


class _DocstringMismatch(CachedStruct, frozen=True):
    line: int
    column: int
    message: str
    symbol: str


_JOB = Job(
    "Reading docstrings",
    "annocov.lint.rules.docstring_args:find_docstring_mismatches",
    tuple[_DocstringMismatch, ...],
)
_ARGUMENTS_PATTERN = re.compile("Arg|Param|:(?:param|arg|key|type)")
_WORDS_BY_KIND = {
    "bool": "bool boolean",
    "number": "int integer float number complex",
    "str": "str string",
    "bytes": "bytes",
    "collection": "list tuple set frozenset",
    "dict": "dict frozendict dictionary mapping",
    "collection str bytes": "sequence",
    "collection str bytes dict": "iterable collection",
    "callable": "callable function",
    "": "none optional",
}
_KINDS_BY_WORD = {word: frozenset(kinds.split()) for kinds, words in _WORDS_BY_KIND.items() for word in words.split()}
_TYPE_DETAIL_PATTERN = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\bof\s+\w+|\bdefaults?\b.*")


def _parse_documented_kinds(text: str) -> frozenset[str] | None:
    """Return the kinds of the documented type `text`, or None if it is not made of plain built-in types."""
    if re.search(r"(?i)\b(?:optional|union)\[", text):
        return _get_annotated_kinds(parse_type_string(text.removesuffix(", optional")))
    while (stripped := _TYPE_DETAIL_PATTERN.sub("", text)) != text:
        text = stripped
    words = set(re.findall(r"[^\s,|/`]+", text.lower())) - {"or"}
    return frozenset().union(*(_KINDS_BY_WORD[word] for word in words)) if words <= _KINDS_BY_WORD.keys() else None


def _get_annotated_kinds(expression: TypeExpression) -> frozenset[str] | None:
    if expression.kind == "constant":
        return _KINDS_BY_WORD.get(expression.constant_type)
    if expression.kind == "union" or (
        expression.arguments and expression.short_name in ("Optional", "Union", "Literal")
    ):
        kinds = [_get_annotated_kinds(member) for member in expression.arguments]
        return None if None in kinds else frozenset().union(*filter(None, kinds))
    ambiguous_names = ("Function", "String", "Number", "Integer")
    if expression.kind not in ("name", "subscript") or expression.short_name in ambiguous_names:
        return None
    return _KINDS_BY_WORD.get(expression.short_name.lower())


def _describe_mismatch(text: str, signature: _DocumentedSignature, name: str, type_text: str) -> str | None:
    definition, parameters = signature.definition, {slot.name: slot for slot in signature.parameters}
    if name in parameters:
        if annotation := parameters[name].annotation:
            documented, annotated = _parse_documented_kinds(type_text), _get_annotated_kinds(annotation.expression)
            if documented and annotated and not documented & annotated:
                return f"{name} is documented as {type_text}, but annotated as {annotation.expression.text}"
        return None
    is_variadic = any(parameter.startswith("*") for parameter in parameters)
    if is_variadic or name in (definition.self_name, *signature.other_names):
        return None
    # A decorator that adds or renames an argument usually mentions its name.
    decorator_text = text[max(0, text.rfind("\n\n", 0, definition.offset)) : definition.offset]
    if definition.decorators and re.search(rf"\b{name}\b", decorator_text):
        return None
    message = f"{name} is documented, but {definition.name} has no such parameter"
    return message + "".join(f"; did you mean {match}?" for match in get_close_matches(name, parameters, n=1))


def _find_name_offset(name: str, text: str) -> int:
    """Return the offset of `name` in `text`; a Sphinx field has other words before it."""
    match = re.search(rf"(?<![\w:]){name}\b", text)
    return match.start() if match else 0


def find_docstring_mismatches(text: str, argument: tuple[_DocumentedSignature, ...]) -> tuple[_DocstringMismatch, ...]:
    source, mismatches = LineIndex(text), []
    for signature in argument:
        docstring = signature.docstring
        if not _ARGUMENTS_PATTERN.search(text, docstring.start, docstring.end):
            continue
        lines = read_docstring_lines(source, docstring)
        for name, type_text, _, line in parse_docstring_fields(lines, get_docstring_indent(source, docstring)):
            if name != RETURN_FIELD and (message := _describe_mismatch(text, signature, name, type_text)):
                position = line.get_position(_find_name_offset(name, line.text))
                mismatches.append(_DocstringMismatch(*position, message, docstring.symbol))
    return tuple(mismatches)


def _iter_signatures(facts: ModuleFacts) -> Iterator[_DocumentedSignature]:
    """Yield each docstring with its signature. A class docstring describes `__init__`, `__call__` or `forward`."""
    by_line = {function.line: function for function in facts.functions}
    by_name = {function.name: function for function in facts.functions}
    for docstring in facts.docstrings:
        definition = by_line.get(docstring.def_line or 0) or by_name.get(f"{docstring.symbol}.__init__")
        if definition is None or any("overload" in name or "property" in name for name in definition.decorators):
            continue
        if docstring.def_line or f"{docstring.symbol}.__new__" not in by_name:
            calls = (by_name.get(f"{docstring.symbol}.{method}") for method in ("__call__", "forward"))
            other_names = tuple(slot for call in calls if call for slot in call.slots)
            yield _DocumentedSignature(docstring, definition, facts.get_signature(definition).slots[:-1], other_names)


def find_violations(context: LintContext) -> Iterator[Violation]:
    project = context.project
    paths = [path for path, facts in context.facts_by_path.items() if facts.docstrings]
    results, issues = project.runner.run_job(
        _JOB, project.tree, paths, lambda path: list(_iter_signatures(context.facts_by_path[path]))
    )
    context.file_issues |= issues
    for path, mismatches in results.items():
        for mismatch in mismatches:
            yield Violation(path, mismatch.line, mismatch.column, mismatch.message, mismatch.symbol)
