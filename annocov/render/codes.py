"""Describe each finding code, for `annocov explain`, the reference page and CI services."""

import textwrap
from typing import NamedTuple

from annocov.checker.codes import list_mypy_codes
from annocov.errors import AnnocovError, suggest_closest_match
from annocov.findings import UNREADABLE_FILE_CODE
from annocov.lint.rule_registry import LINT_RULES, LintRule
from annocov.render.check_summary import UNMEASURED, WAIVED

_LINE_WIDTH = 100


class CodeDescription(NamedTuple):
    """The meaning of a code, the usual fix, and the commands that report it."""

    summary: str
    hint: str
    commands: tuple[str, ...] = ("check",)


def _describe_lint_rule(code: str, rule: LintRule) -> CodeDescription:
    hint = f"Run `annocov lint --select {code} --fix`." if rule.is_fixable else "Make the edit that the message names."
    return CodeDescription(f"The code has {rule.description}.", hint, ("lint", "check") if rule.is_gated else ("lint",))


_VERIFY_COMMANDS = ("verify", "check")
DESCRIPTIONS = {
    "invalid-annotation": CodeDescription(
        "An annotation is not a valid type, or uses a name that is not defined.",
        "Correct the annotation or import the name. `annocov verify --fix` corrects the unambiguous ones.",
        _VERIFY_COMMANDS,
    ),
    "wrong-annotation": CodeDescription(
        "The library's code, tests or examples contradict an annotation.",
        "Correct the annotation or the code. To keep both, put `# type: ignore[code]` on the line of the evidence.",
        _VERIFY_COMMANDS,
    ),
    "breaks-import": CodeDescription(
        "An annotation raises an exception when its module is imported on the oldest supported Python.",
        "Quote the annotation, or add `from __future__ import annotations`.",
        _VERIFY_COMMANDS,
    ),
    "annotation-removed": CodeDescription(
        "An annotation, a stub or `py.typed` was removed, or an annotated function gained an unannotated parameter.",
        "Restore it, or annotate the new parameter.",
    ),
    "annotation-weakened": CodeDescription(
        "An annotation or one of its type arguments became `Any`, or a return type became `object`.",
        "Restore the annotation, or write another precise type.",
    ),
    "new-untyped": CodeDescription(
        "A new function is not fully annotated, or a complete class or module gained a variable that needs a type.",
        "Annotate it. `annocov draft PATH` writes the annotations that it can infer.",
    ),
    "not-verified": CodeDescription(
        "A comment turns mypy off for a whole file, so its annotations are not verified.",
        "Remove the comment, and ignore single lines with `# type: ignore[code]`.",
    ),
    "runtime-change": CodeDescription(
        "A change that must only add types, under `--annotations-only`, alters what the code does.",
        "Move that edit to a separate change.",
    ),
    "task-incomplete": CodeDescription(
        "The change names a task that is not done.", "Finish it. `annocov tasks show ID` lists what is left."
    ),
    "outside-task": CodeDescription(
        "The change edits a source file that is not part of its task.",
        "Move the edit to a separate change. A task may add a new module that only defines types.",
    ),
    "fail-under": CodeDescription(
        "The percentage of fully annotated functions is below `fail-under`.",
        "Annotate more functions. `annocov report --show-missing` lists them.",
    ),
    "untyped-variable": CodeDescription(
        "An attribute or module variable of a task has no annotation, and type checkers may not infer the right type.",
        "Annotate it. `annocov draft --task ID` declares those that it can infer.",
        ("tasks show", "next-task"),
    ),
    UNREADABLE_FILE_CODE: CodeDescription(
        "A file cannot be read or parsed, so it was not checked.",
        "Correct its syntax, encoding or permissions, or add it to `exclude`.",
        ("verify", "examples", "lint", "check"),
    ),
    UNMEASURED: CodeDescription(
        "The change takes code out of the measured set. This is a notice, and the code does not count as fixed.",
        "Confirm that the move, or the change to `paths`, `exclude` or `scope`, is intended.",
    ),
    WAIVED: CodeDescription(
        "An `# annocov: ignore[code]` comment suppresses a finding that would fail the gate. This is a notice.",
        "Confirm that the comment is intended, and remove it when the finding is fixed.",
    ),
    "vague": CodeDescription(
        "A slot of the task is annotated `Any` or `object`. This is a notice.",
        "Write a more precise type, if there is one.",
    ),
    **{code: _describe_lint_rule(code, rule) for code, rule in LINT_RULES.items()},
}


def describe_code(code: str) -> CodeDescription:
    """Return the description of `code`. An unknown code is treated as a mypy error code."""
    return DESCRIPTIONS.get(code) or CodeDescription(
        f"mypy reports the error {code} in an example or in the library.",
        f"Correct the line or the annotations of what it uses, or add `# type: ignore[{code}]`.",
        ("examples", "verify --all", "check"),
    )


def explain_codes(code: str | None) -> dict[str, CodeDescription]:
    """Return the description of `code`, which may be one of mypy's, or those of all of annocov's if it is None."""
    if code is None:
        return DESCRIPTIONS
    code = code.strip("[] ").lower().replace("_", "-")
    if code in DESCRIPTIONS:
        return {code: DESCRIPTIONS[code]}
    mypy_checks = list_mypy_codes()
    if code not in mypy_checks:
        raise AnnocovError(f"there is no code {code!r}; {suggest_closest_match(code, [*DESCRIPTIONS, *mypy_checks])}")
    return {code: describe_code(code)._replace(summary=f"An error code of mypy. {mypy_checks[code]}.")}


def render_explanations_text(descriptions: dict[str, CodeDescription]) -> str:
    paragraphs = []
    for code, (summary, hint, commands) in descriptions.items():
        lines = (summary, f"Fix: {hint}", f"Reported by: {', '.join(commands)}")
        wrapped = (
            textwrap.fill(line, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        )
        paragraphs.append("\n".join([code, *wrapped]))
    return "\n\n".join(paragraphs)
