"""Select the parameters that may be too narrow, from their uses and their documentation."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annocov.checker.comments import find_type_ignore
from annocov.coverage.models import MeasuredFunction
from annocov.docstrings.parameters import ParameterDoc, load_parameter_docs
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.lint.context import LintContext
from annocov.lint.widening.use_index import UseIndex
from annocov.scan.facts import Slot, TypeExpression
from annocov.scan.queries.parameter_facts import PARAMETER_USES_JOB, ParameterUse, UseKind
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.modules import is_private
from annocov.semantic.resolver import Symbol

# These pass the arguments on unchanged.
_TRANSPARENT_DECORATORS = frozenset({"asynccontextmanager", "classmethod", "contextmanager", "final", "staticmethod"})
_CONSTRUCTORS = ("__init__", "__new__")
_METHODLESS_BASES = frozenset({"ABC", "Exception", "Generic", "NamedTuple", "object"})
_NONE_TYPE_PATTERN = re.compile(r"(?<![=:] )(?<!=)(?<![Dd]efault )\bNone\b")
_NONE_DESCRIPTION_PATTERN = re.compile(
    r"""(?x) (?<![\w-]) (?: (?i: if | when | or | use | pass | passing | set\ to | (?:can|may)\ be ) \ None\b
      | None\ (?: means | disables | for | to | indicates )\b )"""
)
_NONE_REJECTION_PATTERN = re.compile(r"(?i)\b(?:cannot|must not|not be|returns?)\b[^.]*\bNone\b|\braise|error\b")
_ALTERNATIVE_SEPARATOR_PATTERN = re.compile(r"\s*(?:,\s*or\b|\bor\b|[|,/])\s*")
SCALAR_NAMES = frozenset({"bytearray", "bytes", "float", "int", "str"})
CONTAINER_NAMES = frozenset({"list", "set", "tuple"})
_MARKUP_PATTERN = re.compile(r":\w+:(?=`)|[`*]")


class ParameterCandidate(NamedTuple):
    """A parameter to check with mypy. `uses` include those of the attribute that stores its argument."""

    function: MeasuredFunction
    annotation: AnnotationRef
    uses: list[ParameterUse]
    class_evidence: dict[str, str]  # what accepts "None" or a built-in class, such as "the body handles"
    is_confined: bool  # it is only read or passed on, and not returned or mutated

    @property
    def attribute_names(self) -> list[str]:
        return [use.names[0] for use in self.uses if use.kind is UseKind.STORED]

    @property
    def arguments(self) -> list[ParameterUse]:
        return [use for use in self.uses if use.kind is UseKind.ARGUMENT]

    @property
    def is_read(self) -> bool:
        return any(use.kind is UseKind.READ for use in self.uses)


def _has_fixed_signature(context: LintContext, function: MeasuredFunction) -> bool:
    """Return whether a decorator, a base class, a subclass or Python itself may dictate the parameter types."""
    if not _TRANSPARENT_DECORATORS.issuperset(map(get_last_name, function.facts.decorators)):
        return True
    class_name, name = get_parent_name(function.name), get_last_name(function.name)
    if not class_name or name in _CONSTRUCTORS:
        return False
    resolver, owner = context.resolver, Symbol("class", function.module, class_name)
    bases = resolver.get_mro(owner)[1:]
    if name.startswith("__") and name != "__call__":
        return True
    if any(base.kind != "class" and get_last_name(base.name) not in _METHODLESS_BASES for base in bases):
        return True
    return any(
        definition is not function.facts
        for relative in (*bases, *context.introspection.get_subclasses(owner))
        for _, definition in resolver.find_functions(relative, name)
    )


def _is_none_documented(slot: Slot, doc: ParameterDoc) -> bool:
    description = _MARKUP_PATTERN.sub("", doc.description)
    is_optional = doc.type.startswith("Optional[") and not slot.default  # it often means only "has a default"
    is_mentioned = is_optional or _NONE_TYPE_PATTERN.search(doc.type) or _NONE_DESCRIPTION_PATTERN.search(description)
    return bool(is_mentioned) and not _NONE_REJECTION_PATTERN.search(description)


def _describe_none_evidence(slot: Slot, kinds: set[UseKind], doc: ParameterDoc) -> str:
    has_none_default = slot.default and slot.default.expression.name == "None"  # `verify` reports that
    is_required = "required" in doc.type.lower()  # a check for None is then only defensive
    if has_none_default or is_required or UseKind.NONE_REJECTED in kinds:
        return ""
    if UseKind.NONE_HANDLED in kinds:
        return "the body handles"
    return "the docstring allows" if _is_none_documented(slot, doc) else ""


def _collect_class_evidence(annotation: TypeExpression, uses: list[ParameterUse], doc: ParameterDoc) -> dict[str, str]:
    """Return what accepts each built-in class that `annotation` does not name. It may still include that class."""
    annotated_names = {member.name for member in annotation.flatten_union()} - {"None"}
    documented_names = set(_ALTERNATIVE_SEPARATOR_PATTERN.split(_MARKUP_PATTERN.sub("", doc.type)))
    promoted_names = {"int"} if "float" in documented_names else set()
    evidence = {}
    if annotated_names <= documented_names | promoted_names:  # otherwise either may be wrong
        evidence = dict.fromkeys(sorted(documented_names & SCALAR_NAMES), "the docstring allows")
    for use in uses:
        if use.kind is UseKind.CLASS_HANDLED:
            evidence |= {name: "the body handles" for name in use.names if name in SCALAR_NAMES | CONTAINER_NAMES}
    return {name: text for name, text in evidence.items() if name not in annotated_names}


def _iter_function_candidates(
    context: LintContext, function: MeasuredFunction, use_index: UseIndex, docs: dict[str, ParameterDoc]
) -> Iterator[ParameterCandidate]:
    lines = context.project.get_line_index(function.path)
    for slot in context.facts_by_path[function.path].get_signature(function.facts).slots:
        uses, is_complete = use_index.list_uses(function, slot.name)
        if not (slot.annotation and uses) or is_private(slot.name):
            continue
        if slot.annotation.start == slot.annotation.end:
            continue  # a type comment
        if any(find_type_ignore(lines.get_line(lines.get_position(use.start)[0]), 0) for use in uses):
            continue  # mypy would not report a use that the wider type breaks
        kinds = {use.kind for use in uses}
        is_optional = any(member.name == "None" for member in slot.annotation.expression.flatten_union())
        doc = docs.get(slot.name, ParameterDoc())
        class_evidence = _collect_class_evidence(slot.annotation.expression, uses, doc)
        if not is_optional and (none_evidence := _describe_none_evidence(slot, kinds, doc)):
            class_evidence["None"] = none_evidence
        is_confined = (
            is_complete
            and kinds.isdisjoint((UseKind.OTHER, UseKind.CLASS_HANDLED))
            and not kinds.isdisjoint((UseKind.ARGUMENT, UseKind.READ))
        )
        if class_evidence or is_confined:
            annotation = AnnotationRef(function.path, function.name, slot.name, slot.annotation)
            yield ParameterCandidate(function, annotation, uses, class_evidence, is_confined)


def collect_candidates(context: LintContext) -> list[ParameterCandidate]:
    """Return the candidates in public functions. A function with overloads or a stub has none."""
    project = context.project
    functions = [
        function
        for path in context.facts_by_path
        if path.endswith(".py")
        for function in project.calculator.measure_functions(path)
        if any(function.facts.annotations[:-1]) and function.is_in_scope("public")
        if not _has_fixed_signature(context, function)
    ]
    facts_by_path = {function.path: project.facts[function.path] for function in functions}
    uses, issues = project.runner.run_job(PARAMETER_USES_JOB, project.tree, facts_by_path)
    context.file_issues |= issues
    docs = load_parameter_docs(project.runner, project.tree, facts_by_path)
    use_indexes = {path: UseIndex(context, path, uses.get(path, {})) for path in facts_by_path}
    return [
        candidate
        for function in functions
        for candidate in _iter_function_candidates(
            context,
            function,
            use_indexes[function.path],
            docs[function.path].get_parameter_docs(function.facts),
        )
    ]
