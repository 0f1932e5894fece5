"""Classify an undefined name as a typo or a placeholder."""

import builtins
import difflib
import re

from annocov.dotted_names import get_root_name
from annocov.examples.generate.rename_table import restore_original_names
from annocov.examples.models import ExampleModule
from annocov.semantic.modules import Module

_MIN_SIMILARITY = 0.8
_MAX_DIFFERING_LETTERS = 2
_MIN_TRANSPOSITION_LENGTH = 4
_MIN_EDIT_LENGTH = 7  # `data` is not a typo of `date`
_MIN_PARAMETER_EDIT_LENGTH = 4
_MIN_UNUSED_PARAMETER_SIMILARITY = 0.75  # one wrong letter in four
_VARIABLE_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_PLACEHOLDER_NAME = re.compile(r"(?:my|your|some)_\w+|self|instance")
_BUILTINS = frozenset(dir(builtins))


def _is_similar(name: str, candidate: str, min_similarity: float = _MIN_SIMILARITY) -> bool:
    # Cheap tests come first, since `name` is compared with every name in the project.
    is_close = abs(len(name) - len(candidate)) <= 1 and len(set(name) ^ set(candidate)) <= _MAX_DIFFERING_LETTERS
    is_close = is_close and name.lower() != candidate.lower()
    return is_close and difflib.SequenceMatcher(None, name, candidate).ratio() >= min_similarity


def is_misspelling(name: str, candidate: str, min_edit_length: int = _MIN_EDIT_LENGTH) -> bool:
    if name.rstrip("_") == candidate:
        return True
    if abs(len(name) - len(candidate)) > 1:
        return False
    if len(name) >= _MIN_TRANSPOSITION_LENGTH and name[0] == candidate[0] and sorted(name) == sorted(candidate):
        return True
    is_variant = name.rstrip("s0123456789") == candidate.rstrip("s0123456789")  # as in `for row in rows`
    return len(name) >= min_edit_length and not is_variant and _is_similar(name, candidate)


def is_parameter_misspelling(name: str, parameter: str, is_used: bool) -> bool:
    """Return whether `name` misspells a `parameter` of its function. Less similarity suffices unless it `is_used`."""
    if not is_used and _is_similar(name, parameter, _MIN_UNUSED_PARAMETER_SIMILARITY):
        return True
    return is_misspelling(name, parameter, _MIN_PARAMETER_EDIT_LENGTH)


def is_typo(name: str, example: ExampleModule, module: Module | None) -> bool:
    """Return whether the undefined `name` is a misspelling of a name in scope or of the documented symbol."""
    if name in example.misspelled_parameters:
        return True
    code = restore_original_names(example.code)
    is_called = re.search(rf"\b{re.escape(name)}\(", code)
    if is_called and _is_similar(name, get_root_name(example.symbol)):
        return True
    visible = set(_VARIABLE_NAME.findall(code)) - {free_name for free_name, _ in example.free_names}
    if is_called:
        visible |= {*_BUILTINS, *(module.bindings if module else ())}
    return any(is_misspelling(name, candidate) for candidate in visible - {name})


def is_placeholder_name(name: str, example: ExampleModule, module: Module | None) -> bool:
    """Return whether `name` is like `my_font`, or names a documented `Font`: `font`, `f`, the `x` of `x.size`."""
    if _PLACEHOLDER_NAME.fullmatch(name):
        return True
    class_name, _, member = example.symbol.partition(".")
    if module is None or class_name not in module.classes or not name.islower():
        return False
    stripped, lowercase = name.replace("_", ""), class_name.lower()
    if stripped == lowercase[0] or (len(stripped) > 2 and lowercase.endswith(stripped)):
        return True
    uses_member = member and re.search(rf"\b{re.escape(name)}\.{re.escape(member)}\b", example.code)
    return bool(uses_member) and not is_typo(name, example, module)
