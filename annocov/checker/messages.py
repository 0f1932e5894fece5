"""Parse facts from the text of mypy's messages. Only this module and `message_formats.py` depend on that text."""

import re
from collections.abc import Callable, Iterator

from annocov.checker import codes
from annocov.checker.diagnostics import Callee, Diagnostic, DiagnosticSpan, ErrorKind, ProtocolConflict, TypeMismatch
lazy from annocov.checker.message_formats import iter_formats

_CALLEE = r'"(?P<name>\w+)"(?: of "(?P<owner>\w+)")?'
_QUOTED_PATTERN = re.compile(r'"([^"]+)"')
_STUB_PACKAGE_PATTERN = re.compile(r"pip install ([\w.-]+)")
_UNUSED_CODES_PATTERN = re.compile(r'"type: ignore\[([^\]]*)\]"')
_NARROWER_CODES_PATTERN = re.compile(r"use narrower \[([^\]]*)\]")
_LEADING_CALLEE_PATTERN = re.compile(rf"{_CALLEE} (?:does not return|gets multiple)")
_INNER_CALLEE_PATTERN = re.compile(rf"(?:to|for|of) (?:untyped function )?{_CALLEE}")
_MISSING_NAME_PATTERN = re.compile(r'^(?:Name|(?:Module |"\w+" |"def |"Callable\[|"type\[).*?has no attribute) "(\w+)"')
_RECEIVER_PATTERN = re.compile(r'^"(?:type\[)?(\w+)\]?" has no attribute')
_JOIN_PATTERN = re.compile(
    r"""
      ["\[] (?: object | Collection\[\w+\] | Sequence\[ (?:object|Collection\[\w+\]) \] ) ["\]]
    | incompatible\ type\ " dict\[ \w+ ,\ object \]
    """,
    re.VERBOSE,
)
_KNOWN_LIMITATIONS = (
    "has incompatible type overloaded function",
    "Unsupported dynamic base class",
    "Cannot infer type of lambda",
    "possible cyclic definition",
    'has incompatible type "**dict[str, ',  # mypy does not know the keys, and tries every parameter
    # Keys and labels are correctly `Hashable`; only the example knows that its values are sortable.
    'of "sorted" cannot be "Hashable"',
    'of "min" cannot be "Hashable"',
    'of "max" cannot be "Hashable"',
)
_LIST_PATTERN = re.compile(r'"(?:list|tuple)\[')
_FUNCTION_TYPES = ('"def ', '"Callable[')
_ABSTRACT_PATTERN = re.compile(r'Cannot instantiate abstract class "(?P<owner>\w+)" .*? "(?P<name>\w+)"')
_VARIABLE_AS_TYPE_PATTERN = re.compile(r'Variable "[\w.]+" is not valid as a type|Invalid base class "')
_READ_ONLY_PATTERN = re.compile(r'^Property "(\w+)" defined in "\w+" is read-only')
_OPTIONAL_PATTERN = re.compile(
    r"""
      ^Item\ "None"\ of
    | ^"None"\ object\ is\ not\ iterable
    | \|\ None"\ is\ not\ indexable
    | incompatible\ type\ "(.*)\ \|\ None";\ expected\ "(?:\1|Sized)"
    """,
    re.VERBOSE,
)
_NONE_OPERAND_PATTERN = re.compile(r'^(?:Item "None"|"None" |Unsupported .*"None"|Value of type "None")')
_ELLIPSIS_PATTERN = re.compile(r'\bEllipsisType\b|"ellipsis"')
_BASE_CLASS_PATTERN = re.compile(r'base class "(\w+)" defined the type as')
_EXPECTED_PATTERN = re.compile(r"; expected .*")
_LINE_REFERENCE_PATTERN = re.compile(r" on line \d+|\s*\(possibly by an import\)")
_DOCS_LINK_PATTERN = re.compile(r"\n?See \S+#missing-imports")
_SECTION_PATTERN = re.compile(r"\[.*\]: ")
_PLUGIN_ERROR_PATTERN = re.compile(r"Error (?:importing|calling the|constructing) plugin")

_METHOD = r"\s+(?:@\w+\s+)*def (?:\[.*?\] )?(\w+)\((.*)\) -> (.*)"
_CONFLICT_PATTERN = re.compile(f"Expected:{_METHOD}\\s+Got:{_METHOD}")
_PARAMETER_PATTERN = re.compile(r"(\w+): (.*?)(?: = \.\.\.)?(?=, (?:\**\w+: |[*/],|/$)|$)")
_SUBSCRIPT_PATTERN = re.compile(r"\[[^\[\]]*\]")
_TYPE_NAME_PATTERN = re.compile(r"(?<![\w'])[^\W\d]\w*+(?![.'])")

TRACEBACK_HEADER = "Traceback (most recent call last):"
UNTYPED_PACKAGE_HINT = "It has no types: install stubs, or set mypy's ignore_missing_imports for it"


def _find_group(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match[1] if match else None


def _parse_codes(pattern: re.Pattern[str], message: str) -> frozenset[str]:
    return frozenset(code.strip() for code_list in pattern.findall(message) for code in code_list.split(","))


def _to_callee(match: re.Match[str] | None) -> Callee | None:
    return Callee(match["name"], match["owner"]) if match else None


def parse_diagnostic(code: str, message: str, hint: str | None, span: DiagnosticSpan) -> Diagnostic:
    is_unused_ignore = code == codes.UNUSED_IGNORE
    actual_text = _EXPECTED_PATTERN.sub("", message)
    callee_match = None
    if code in codes.CALL_CODES:
        callee_match = _LEADING_CALLEE_PATTERN.match(message) or _INNER_CALLEE_PATTERN.search(message)
    return Diagnostic(
        code,
        message,
        hint,
        span,
        missing_module=_find_group(_QUOTED_PATTERN, message) if code in codes.IMPORT_CODES else None,
        stub_package=_find_group(_STUB_PACKAGE_PATTERN, hint or ""),
        callee=_to_callee(callee_match),
        unused_codes=_parse_codes(_UNUSED_CODES_PATTERN, message) if is_unused_ignore else frozenset(),
        narrower_codes=_parse_codes(_NARROWER_CODES_PATTERN, message) if is_unused_ignore else frozenset(),
        is_missing_module_attribute=code == codes.ATTR_DEFINED and message.startswith("Module"),
        is_missing_function_attribute=code == codes.ATTR_DEFINED and message.startswith(_FUNCTION_TYPES),
        missing_name=_find_group(_MISSING_NAME_PATTERN, message),
        receiver_class=_find_group(_RECEIVER_PATTERN, message),
        overridden_class=_find_group(_BASE_CLASS_PATTERN, message),
        has_ellipsis_value=bool(_ELLIPSIS_PATTERN.search(actual_text)),
        has_join_type=bool(_JOIN_PATTERN.search(actual_text)),
        has_list_or_tuple_type=bool(_LIST_PATTERN.search(actual_text)),
        is_known_limitation=any(phrase in message for phrase in _KNOWN_LIMITATIONS),
        is_optional_mismatch=bool(_OPTIONAL_PATTERN.search(message)),
        has_none_operand=bool(_NONE_OPERAND_PATTERN.search(actual_text)),
        read_only_property=_find_group(_READ_ONLY_PATTERN, message),
        abstract_method=_to_callee(_ABSTRACT_PATTERN.match(message)),
        is_module_call=message == "Module not callable",
        is_variable_as_type=bool(_VARIABLE_AS_TYPE_PATTERN.match(message)),
        is_unexpected_keyword=message.startswith("Unexpected keyword"),
        is_signature_mismatch=code == "call-arg" or "gets multiple values" in message,
        has_name_suggestion='; maybe "' in message,
        is_outside_async_function=message.endswith("outside async function"),
    )


def rewrite_diagnostic(diagnostic: Diagnostic, transform: Callable[[str], str]) -> Diagnostic:
    """Apply `transform` to the message and hint of `diagnostic`, and parse them again."""
    hint = diagnostic.hint and transform(diagnostic.hint)
    message = transform(diagnostic.message)
    if (message, hint) == (diagnostic.message, diagnostic.hint):
        return diagnostic
    return parse_diagnostic(diagnostic.code, message, hint, diagnostic.span)


def with_unused_codes(diagnostic: Diagnostic, unused: frozenset[str]) -> Diagnostic:
    """Return an unused-ignore `diagnostic` narrowed to the codes in `unused`."""
    message = f'Unused "type: ignore[{", ".join(sorted(unused))}]" comment'
    return parse_diagnostic(diagnostic.code, message, diagnostic.hint, diagnostic.span)


def strip_docs_link(hint: str | None) -> str | None:
    """Remove mypy's documentation link. It is printed once per run, so it would move between findings."""
    return _DOCS_LINK_PATTERN.sub("", hint or "") or None


def strip_line_references(text: str) -> str:
    """Remove line numbers from `text`. Those of generated code mean nothing to the user."""
    return _LINE_REFERENCE_PATTERN.sub("", text)


def is_placeholder_error(message: str) -> bool:
    """Return whether the offending value is exactly `...`, and does not just contain it, as in `a[..., 0]`."""
    return message.startswith('"EllipsisType"') or 'has incompatible type "EllipsisType"' in message


def is_plugin_error(text: str) -> bool:
    """Return whether `text` says that mypy could not load a plugin."""
    return bool(_PLUGIN_ERROR_PATTERN.search(text))


def is_crash_line(line: str) -> bool:
    return "INTERNAL ERROR" in line or line.startswith("Traceback")


def is_section_warning(warning: str) -> bool:
    """Return whether a settings `warning` names a section. If not, mypy could not read the file at all."""
    return bool(_SECTION_PATTERN.match(warning))


def _is_union(type_text: str) -> bool:
    while (stripped := _SUBSCRIPT_PATTERN.sub("", type_text)) != type_text:
        type_text = stripped
    return " | " in type_text


def extract_type_names(type_text: str) -> set[str]:
    """Return the unqualified names in `type_text`."""
    return set(_TYPE_NAME_PATTERN.findall(type_text))


def _iter_protocol_conflicts(hint: str) -> Iterator[ProtocolConflict]:
    for _, expected, expected_return, name, actual, actual_return in _CONFLICT_PATTERN.findall(hint):
        expected_types = {type_text for _, type_text in _PARAMETER_PATTERN.findall(expected)}
        slots = {slot for slot, type_text in _PARAMETER_PATTERN.findall(actual) if type_text not in expected_types}
        if expected_return != actual_return:
            slots.add("return")
        if expected.count(",") == actual.count(",") or "/" in expected:  # else other parameters are the cause
            yield ProtocolConflict(name, frozenset(slots))


def parse_mismatch(diagnostic: Diagnostic) -> TypeMismatch:
    hint = diagnostic.hint or ""
    for kind, pattern in iter_formats(diagnostic.code):
        if match := re.match(pattern, diagnostic.message):
            groups = {key: value for key, value in match.groupdict().items() if value}
            is_union = _is_union(groups.get("actual", "")) or "operand is of type" in hint or "are unions" in hint
            return TypeMismatch(
                kind,
                name=groups.get("name", ""),
                position=int(groups.get("position", 0)),
                actual=groups.get("actual", ""),
                expected=groups.get("expected", ""),
                owner=groups.get("owner", ""),
                receiver=groups.get("receiver", ""),
                operator=groups.get("operator", ""),
                is_union=is_union,
                is_variance_error="is invariant" in hint,
                protocol_conflicts=tuple(_iter_protocol_conflicts(hint)),
            )
    return TypeMismatch(ErrorKind.OTHER if diagnostic.is_known_limitation else ErrorKind.UNCLASSIFIED)
