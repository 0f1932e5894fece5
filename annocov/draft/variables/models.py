"""The records for the variables of a draft."""

from typing import Literal, NamedTuple

from annocov.coverage.models import MeasuredVariable
from annocov.draft.models import SlotKey
from annocov.scan.facts import TypeExpression


def make_variable_key(path: str, name: str) -> SlotKey:
    """Return the key of the variable with the qualified `name`. No slot has the same key."""
    return path, 0, name


class VariableRef(NamedTuple):
    """A variable to declare."""

    variable: MeasuredVariable

    @property
    def key(self) -> SlotKey:
        return make_variable_key(self.variable.path, self.variable.name)


class DeclarationSite(NamedTuple):
    """A position for a declaration in `scope`, which is a prefix such as `Job.` or `Job.__init__.<locals>.`.

    An `inline` declaration annotates an assignment. A `statement` goes before one, and ends in `separator`.
    A `prologue` declaration goes at the start of the class body, after `separator`.
    """

    kind: Literal["inline", "statement", "prologue"]
    offset: int
    scope: str
    separator: str = ""
    follows_docstring: bool = False


class Declaration(NamedTuple):
    """An inferred type, which is valid only together with the suggestions in `dependencies`.

    The project's style decides between `sites`. `is_class_variable` means that no instance assigns the variable.
    """

    slot_ref: VariableRef
    type: TypeExpression
    evidence: tuple[str, ...]
    sites: tuple[DeclarationSite, ...]
    dependencies: frozenset[SlotKey]
    is_class_variable: bool


class SkippedVariable(NamedTuple):
    """A variable that stays undeclared, with the reason. `consumer` names the code that may read its annotation."""

    slot_ref: VariableRef
    reason: str
    consumer: str | None = None
