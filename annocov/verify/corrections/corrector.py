"""Choose the correction of an annotation. All the evidence against it must agree with that correction."""

from annocov.checker import codes
from annocov.checker.diagnostics import ErrorKind
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.normalized_types import NONE_TYPE, get_union_members, make_union
from annocov.verify.corrections.context import CorrectionContext
from annocov.verify.corrections.declarations import add_evidence, correct_declaration
from annocov.verify.corrections.forms import FormRewriter
from annocov.verify.corrections.models import Conflicts, Correction, UndecidedError
from annocov.verify.corrections.returns import ReturnCorrector
from annocov.verify.corrections.values import get_class_name
from annocov.verify.models import ConflictKind

_INVALID_TYPE_CODE = "valid-type"
_FORM_ERROR_KINDS = (ErrorKind.INVALID_TYPE, ErrorKind.UNDEFINED_NAME, ErrorKind.UNCLASSIFIED)
_FORM_CONFLICTS = (ConflictKind.INVALID_TYPE, ConflictKind.UNDEFINED_NAME)


def _find_default(context: CorrectionContext, annotation: AnnotationRef) -> TypeExpression | None:
    function = context.find_function(annotation)
    slot = function and function.find_parameter(annotation.slot)
    return slot.default.expression if slot and slot.default else None


def _correct_form(context: CorrectionContext, annotation: AnnotationRef, conflicts: Conflicts) -> Correction:
    errors = [error for kind, error in conflicts if kind in _FORM_CONFLICTS]
    if any(error.mismatch.kind not in _FORM_ERROR_KINDS for error in errors):
        raise UndecidedError  # such as a wrong import, which no annotation corrects
    undefined_names = {error.mismatch.name for error in errors if error.diagnostic.code == codes.NAME_DEFINED}
    invalid_names = {error.mismatch.name for error in errors if error.diagnostic.code == _INVALID_TYPE_CODE}
    rewriter = FormRewriter(context.names, annotation, undefined_names, invalid_names)
    new_type = rewriter.rewrite_annotation()
    if others := [(kind, error) for kind, error in conflicts if kind not in _FORM_CONFLICTS]:
        new_type = add_evidence(context, annotation, get_union_members(new_type), others)
    # mypy takes an invalid type for `Any`, so it has not compared the default with it.
    default = _find_default(context, annotation)
    if default and default.kind == "constant" and get_class_name(new_type) in ("list", "tuple"):
        raise UndecidedError  # `size: (int, float) = 1` is meant as a union
    if default and default.name == "None" and not context.widener.is_subtype(NONE_TYPE, new_type):
        new_type = make_union([new_type, NONE_TYPE])
    return Correction(new_type, tuple(dict.fromkeys(rewriter.imported_names)))


def find_correction(project: Project, annotation: AnnotationRef, conflicts: Conflicts) -> Correction | None:
    """Return the type that resolves all `conflicts` of `annotation`, or None if they do not decide one."""
    if annotation.located.start == annotation.located.end:  # it is implicit, or in a type comment
        return None
    context = project.get_analyzer(CorrectionContext)
    try:
        if any(kind in _FORM_CONFLICTS for kind, _ in conflicts):
            return _correct_form(context, annotation, conflicts)
        if annotation.slot == "return" and (function := context.find_function(annotation)):
            return Correction(ReturnCorrector(context, function, annotation).correct_return(conflicts))
        return Correction(correct_declaration(context, annotation, conflicts))
    except UndecidedError:
        return None
