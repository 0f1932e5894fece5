"""List the lint rules without importing their code, which most commands do not need."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from annocov.config import Settings
from annocov.errors import AnnocovError, suggest_closest_match
lazy from annocov.lint.context import LintContext, Violation
lazy from annocov.lint.rules import (
    bare_generic,
    blanket_ignore,
    docstring_args,
    implicit_reexport,
    missing_prompt,
    missing_py_typed,
    narrow_parameter,
    output_in_comment,
    pycon_marker,
    skip_reason,
    typevar_name,
    undeclared_attribute,
    untyped_decorator,
    untyped_import,
)

type ViolationFinder = Callable[[LintContext], Iterable[Violation]]


class LintRule(NamedTuple):
    """A rule. Its module is imported lazily, by the first call of `load_finder`."""

    description: str
    load_finder: Callable[[], ViolationFinder]
    is_fixable: bool = False
    has_type_fixes: bool = False  # its fixes are the `type_fix` of its violations
    declares_variables: bool = False  # its fix declares the variable that each violation names
    is_opt_in: bool = False
    is_gated: bool = True  # `annocov check` runs it if it is selected


LINT_RULES = {
    "bare-generic": LintRule("a generic type without its arguments", lambda: bare_generic.find_violations),
    "typevar-name": LintRule(
        "a type variable that is not named like one", lambda: typevar_name.find_violations, is_opt_in=True
    ),
    "undeclared-attribute": LintRule(
        "a public instance attribute that its class does not declare",
        lambda: undeclared_attribute.find_violations,
        is_fixable=True,
        declares_variables=True,
    ),
    "untyped-decorator": LintRule(
        "a signature that is lost to an untyped decorator", lambda: untyped_decorator.find_violations
    ),
    "untyped-import": LintRule(
        "a type or decorator from a package that has no types", lambda: untyped_import.find_violations, is_opt_in=True
    ),
    "narrow-parameter": LintRule(
        "a public parameter whose annotation rejects values that its function handles",
        lambda: narrow_parameter.find_violations,
        is_fixable=True,
        has_type_fixes=True,
        is_opt_in=True,
        is_gated=False,  # it runs mypy twice, and widening a callee creates findings in callers that did not change
    ),
    "docstring-args": LintRule(
        "documented arguments that disagree with the signature", lambda: docstring_args.find_violations
    ),
    "missing-prompt": LintRule(
        "an example without prompts", lambda: missing_prompt.find_violations, is_opt_in=True, is_fixable=True
    ),
    "output-in-comment": LintRule(
        "a result in a comment, where doctest cannot check it", lambda: output_in_comment.find_violations
    ),
    "skip-reason": LintRule("+SKIP without a reason", lambda: skip_reason.find_violations, is_opt_in=True),
    "pycon-marker": LintRule(
        "a block with prompts that is marked python", lambda: pycon_marker.find_violations, is_fixable=True
    ),
    "blanket-ignore": LintRule(
        "an ignore without codes in an example, or an example that is opted out", lambda: blanket_ignore.find_violations
    ),
    "missing-py-typed": LintRule(
        "a package with annotations and no py.typed",
        lambda: missing_py_typed.find_violations,
        is_fixable=True,
        is_gated=False,  # a change that adds a package's first annotation did not cause the missing marker
    ),
    "implicit-reexport": LintRule(
        "a name that a package imports for its users without re-exporting it",
        lambda: implicit_reexport.find_violations,
        is_opt_in=True,
        is_fixable=True,
    ),
}

UNKNOWN_TYPES_GROUP = "unknown-types"  # the rules that find types which users' checkers treat as `Any`
_RULES_BY_GROUP = {
    "all": list(LINT_RULES),
    "default": [code for code, rule in LINT_RULES.items() if not rule.is_opt_in],
    UNKNOWN_TYPES_GROUP: ["bare-generic", "untyped-decorator", "untyped-import"],
}


def _parse_rules(entries: Iterable[str]) -> set[str]:
    names = {name for entry in entries for name in entry.lower().replace(",", " ").split()}
    for name in sorted(names - {*_RULES_BY_GROUP, *LINT_RULES}):
        raise AnnocovError(f"there is no lint rule {name!r}; {suggest_closest_match(name, LINT_RULES)}")
    return {code for name in names for code in _RULES_BY_GROUP.get(name, [name])}


def select_rules(settings: Settings, default_rules: Iterable[str] = ("default",)) -> list[str]:
    entries = default_rules if settings.select is None else settings.select
    selected = _parse_rules(entries) - _parse_rules(settings.ignore)
    return [rule for rule in LINT_RULES if rule in selected]
