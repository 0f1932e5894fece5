"""Render the variables of a draft as text."""

from collections import Counter
from collections.abc import Iterator

from annocov.draft.results import DraftVariables
from annocov.findings import format_name_list, pluralize


def iter_variable_lines(variables: DraftVariables, is_diff: bool) -> Iterator[str]:
    """Yield the summary of `variables`. With `is_diff`, the draft was not written."""
    if variables.declared or variables.left:
        declare, leave = ("Would declare", "leave") if is_diff else ("Declared", "left")
        end = ":" if variables.left else "."
        yield f"{declare} {pluralize(len(variables.declared), 'variable')}, and {leave} {len(variables.left):,}{end}"
    for reason, count in variables.left_by_reason.items():
        yield f"{count:>8,}  {reason}"
        consumers = Counter(left.consumer for left in variables.left if left.consumer and left.reason == reason)
        if consumers:
            yield f"{'':>10}read by {format_name_list([name for name, _ in consumers.most_common()])}"
    if variables.resolved:
        others = pluralize(len(variables.resolved), "other variable")
        yield f"The new annotations {'would ' if is_diff else ''}also give a type to {others}."
