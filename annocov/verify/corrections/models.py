"""Define the result of correcting an annotation."""

from collections.abc import Sequence
from typing import NamedTuple

from annocov.scan.facts import TypeExpression
from annocov.verify.models import ClassifiedError, ConflictKind

type Conflicts = Sequence[tuple[ConflictKind, ClassifiedError]]


class Correction(NamedTuple):
    """A normalized `type` that replaces an annotation. `imported_names` define the names that were undefined in it."""

    type: TypeExpression
    imported_names: tuple[str, ...] = ()


class UndecidedError(Exception):
    """The evidence allows several corrections, or none."""
