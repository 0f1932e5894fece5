"""What the corrections of one project share."""

import re
from collections import defaultdict
from collections.abc import Sequence

from annocov.checker.codes import DISPLAY_ITEM_CODES
from annocov.checker.printed_types import ANY_TYPE
from annocov.checker.reveal import Probe, RevealedTypes
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.semantic.normalized_types import LITERAL_FULLNAME, NONE_TYPE, make_generic
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.corrections.models import UndecidedError
from annocov.verify.corrections.names import TypeNameResolver
from annocov.verify.corrections.values import TypeWidener
from annocov.verify.models import ClassifiedError
from annocov.verify.rules.client_usage import find_type_variables

_UNWRITABLE_TYPE_PATTERN = re.compile(r"\b(?:Any|Callable)\b|[*@]")
_LITERAL_VALUE_PATTERN = re.compile(r"Literal\[('[^'\"\\]*'|-?\d+)\]")


class CorrectionContext:
    """`unnamed_values` collects the expressions whose types mypy's errors do not name, or name ambiguously.

    A caller that can afford another mypy run may put their types in `revealed_types`, and ask for corrections again.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.finder = AnnotationFinder(project)
        self.names = TypeNameResolver(project)
        self.widener = TypeWidener(project.resolver)
        self.unnamed_values: dict[str, set[Probe]] = defaultdict(set)
        self.revealed_types: RevealedTypes = {}

    def find_function(self, annotation: AnnotationRef) -> FunctionRef | None:
        """Return the function that has `annotation` in its signature."""
        definitions = self.project.facts[annotation.path].functions
        functions = (
            self.finder.make_function_ref(annotation.path, definition)
            for definition in definitions
            if definition.name == annotation.symbol
        )
        return next((function for function in functions if annotation in function.list_annotations()), None)

    def get_value_type(self, error: ClassifiedError) -> TypeExpression:
        """Return the type of the value that `error` rejects. Raise UndecidedError if it rejects only a part."""
        if error.diagnostic.code in DISPLAY_ITEM_CODES or error.mismatch.protocol_conflicts:
            raise UndecidedError
        actual = error.mismatch.actual
        if literal := _LITERAL_VALUE_PATTERN.fullmatch(actual):  # mypy prints one only where a `Literal` is expected
            return make_generic(LITERAL_FULLNAME, [TypeExpression("constant", literal[1])])
        value_type, span = self.names.parse_message_type(actual), error.diagnostic.span
        is_ambiguous = ANY_TYPE in value_type.iter_types() and not _UNWRITABLE_TYPE_PATTERN.search(actual)
        if not (is_ambiguous and span.end_line > 0 and error.path in self.project.facts):
            return value_type
        return self.get_revealed_type(error.path, *self.get_offsets(error))

    def get_offsets(self, error: ClassifiedError) -> tuple[int, int]:
        lines, span = self.project.get_line_index(error.path), error.diagnostic.span
        return lines.get_offset(span.line) + span.column, lines.get_offset(span.end_line) + span.end_column

    def get_revealed_type(self, path: str, start: int, end: int) -> TypeExpression:
        """Return the type of the expression from offset `start` to `end`, which is `Any` until it is revealed."""
        self.unnamed_values[path].add(Probe(start, end))
        return self.names.normalize_printed_type(self.revealed_types.get(path, {}).get(Probe(start, end), ANY_TYPE))

    def add_values(
        self, annotation: AnnotationRef, members: Sequence[TypeExpression], values: Sequence[TypeExpression]
    ) -> TypeExpression:
        """Return the union of `members`, which come from `annotation`, and the rejected types `values`."""
        expanded = [*self.finder.list_union_members(annotation), *members] if members else []
        has_type_variable = bool(find_type_variables(self.finder, annotation))
        if has_type_variable and any(value != NONE_TYPE for value in values):
            raise UndecidedError  # the variable's bound, or another use of it, is as likely to be wrong
        return self.widener.add_values(members, expanded, values)
