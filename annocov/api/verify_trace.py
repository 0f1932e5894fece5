"""`verify --trace`: report the annotations that the project's trace contradicts."""

from annocov.checker.context import open_mypy_context
from annocov.errors import AnnocovError
from annocov.findings import Finding
from annocov.project import Project
from annocov.trace.contradictions import TraceContradiction, find_trace_contradictions
from annocov.trace.reader import Trace, load_trace
from annocov.trace.storage import TRACE_FILE_NAME
from annocov.verify.findings import build_annotation_finding
from annocov.verify.models import WRONG_ANNOTATION


def require_trace(project: Project) -> Trace:
    """Return the trace of `project`. Raise AnnocovError if there is none, or if all of it is out of date."""
    trace = load_trace(project)
    advice = "Record one with `annocov trace -- COMMAND`, such as `annocov trace -- pytest`."
    if trace is None:
        raise AnnocovError(f"--trace needs {TRACE_FILE_NAME} in the project root, and there is none. {advice}")
    if trace.outdated_count and not trace.functions:
        raise AnnocovError(f"every function in {TRACE_FILE_NAME} has changed since the trace was recorded. {advice}")
    return trace


def _build_trace_finding(project: Project, trace: Trace, contradiction: TraceContradiction) -> Finding:
    annotation, observations, is_yield = contradiction
    action = "it yielded" if is_yield else "it returned" if annotation.slot == "return" else "the library passed"
    hint = f"trace: {action} {trace.format_observations(observations)}"
    return build_annotation_finding(project, annotation, WRONG_ANNOTATION, "but the trace contradicts that", hint)


def collect_trace_findings(project: Project, trace: Trace) -> list[Finding]:
    with open_mypy_context(project) as context:
        contradictions = find_trace_contradictions(context, project, trace)
    return [_build_trace_finding(project, trace, contradiction) for contradiction in contradictions]
