"""`examples`: type-check the examples, and fix their ignore comments."""

from collections.abc import Sequence

from msgspec.structs import replace

from annocov.api.session import Session
from annocov.checker.cache_warmup import warm_mypy_cache
from annocov.checker.context import open_mypy_context
from annocov.errors import AnnocovError
from annocov.examples.check import check_example_modules, extract_example_modules
from annocov.findings import Finding
from annocov.results import CheckResult, ExamplesSummary
from annocov.source.diff import format_unified_diff
lazy from annocov.examples.fix import fix_examples
lazy from annocov.examples.unread_pages import find_unread_pages
lazy from annocov.verify.example_evidence import assign_annotation_causes, collect_example_evidence


def _with_hint(finding: Finding, reason: str | None) -> Finding:
    if not reason:
        return finding
    hint = f"Not fixed: {reason}."
    return replace(finding, hint=f"{finding.hint}\n{hint}" if finding.hint else hint)


def check_examples(
    session: Session, *, tasks: Sequence[str] = (), symbols: Sequence[str] = (), fix: bool = False, diff: bool = False
) -> CheckResult[ExamplesSummary]:
    """Type-check the examples. With `fix` or `diff`, report the findings that remain; `diff` writes nothing."""
    project = session.project
    is_narrowed = tasks or symbols or project.config.path_arguments or session.scope != "all"
    selection = session.build_symbol_filter(tasks, symbols) if is_narrowed else None
    with open_mypy_context(project) as context:
        with warm_mypy_cache(context, project):
            extract_example_modules(project)
        check_result = check_example_modules(context, project, selection)
        errors = check_result.located_errors
        evidence = collect_example_evidence(project, errors) if errors else []
        if fix or diff:
            fixes = fix_examples(context, project, selection, check_result)
            check_result = fixes.check_result

    def complete_findings(findings: list[Finding]) -> list[Finding]:
        return session.attach_task_ids(assign_annotation_causes(project, findings, evidence) if evidence else findings)

    summary = check_result.summary
    if not (summary.examples or tasks or symbols):
        summary = replace(summary, unread_docs=tuple(find_unread_pages(project)))
    if symbols and not summary.examples:
        raise AnnocovError(f"found no examples for --symbol {', '.join(symbols)}. Specify a name such as Class.method.")
    result = CheckResult(
        complete_findings(check_result.findings),
        summary,
        check_result.warnings,
        unchecked=check_result.unchecked_examples,
    )
    if not (fix or diff):
        return result
    if not diff:
        project.write_changes(fixes.changes)
    return replace(
        result,
        findings=[
            _with_hint(finding, fixes.unfixed_reasons.get((finding.path, finding.line))) for finding in result.findings
        ],
        summary=replace(result.summary, fixed=len(fixes.edited_lines)),
        warnings=[*result.warnings, *fixes.long_line_warnings],
        silenced=complete_findings(fixes.silenced),
        patch=format_unified_diff(fixes.changes) if diff else None,
    )
