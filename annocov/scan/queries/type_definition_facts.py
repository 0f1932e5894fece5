"""The result types and the job of `type_definitions.py`."""

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct, TypeExpression


class TypeParameterFacts(CachedStruct, frozen=True):
    """A type variable. If it has constraints, `bound` is their tuple."""

    name: str
    bound: TypeExpression | None = None
    default: TypeExpression | None = None
    is_variadic: bool = False


class TypeDefinition(CachedStruct, frozen=True):
    """A `type` statement, a generic class or function (no `value`), or a call without its first argument."""

    value: TypeExpression | None
    parameters: tuple[TypeParameterFacts, ...] = ()


TYPE_DEFINITIONS_JOB = Job(
    "Reading type aliases", "annocov.scan.queries.type_definitions:collect_type_definitions", dict[str, TypeDefinition]
)
