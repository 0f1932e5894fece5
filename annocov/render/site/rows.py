"""The rows of the site's tables. Each is serialized as an array, so the scripts depend on the field order."""

from collections.abc import Callable, Container

from msgspec import Struct

from annocov.campaign.status import TaskState, TaskStatus
from annocov.coverage.models import Coverage
from annocov.coverage.report import count_by_file
from annocov.findings import Finding
from annocov.render.report import format_display_name, format_open_slots
from annocov.render.site.urls import build_source_url, build_task_url


class FileRow(Struct, array_like=True):
    path: str
    url: str
    functions: int
    complete: int
    slots: int
    filled: int
    any: int
    missing_variables: int


class FunctionRow(Struct, array_like=True):
    file_index: int  # index into the file rows
    line: int
    name: str
    import_name: str
    display_name: str
    slots: int
    filled: int
    open_slots: str
    any: int
    task: str
    last_line: int


class TaskRow(Struct, array_like=True):
    id: str
    url: str
    status: TaskStatus
    paths: str
    assignee: str
    functions: int
    complete: int
    slots: int
    filled: int
    variables: int
    findings: int


class SourceLink(Struct, array_like=True):
    """A link to a source line. `url` is empty if the file has no page."""

    label: str
    url: str


class FindingRow(Struct, array_like=True):
    link: SourceLink
    command: str
    code: str
    message: str
    symbol: str
    hint: str
    definition_name: str
    definition_link: SourceLink | None
    task: str


def build_source_link(path: str, line: int, page_paths: Container[str]) -> SourceLink:
    return SourceLink(f"{path}:{line}", f"{build_source_url(path)}#L{line}" if path in page_paths else "")


def build_finding_row(command: str, finding: Finding, hint: str, page_paths: Container[str]) -> FindingRow:
    definition = finding.definition
    return FindingRow(
        link=build_source_link(finding.path, finding.line, page_paths),
        command=command,
        code=finding.code,
        message=finding.message,
        symbol=finding.symbol or "",
        hint=hint,
        definition_name=definition.name if definition else "",
        definition_link=build_source_link(definition.path, definition.line, page_paths) if definition else None,
        task=finding.task or "",
    )


def build_file_rows(coverage: Coverage) -> list[FileRow]:
    return [
        FileRow(
            path=path,
            url=build_source_url(path),
            functions=counts.functions,
            complete=counts.complete,
            slots=counts.slots,
            filled=counts.filled,
            any=counts.any,
            missing_variables=counts.missing_variables,
        )
        for path, counts in count_by_file(coverage).items()
    ]


def build_function_rows(
    coverage: Coverage, index_by_path: dict[str, int], find_task_id: Callable[[str, str], str | None]
) -> list[FunctionRow]:
    return [
        FunctionRow(
            file_index=index_by_path[function.path],
            line=function.line,
            name=function.name,
            import_name=function.import_name or "",
            display_name=format_display_name(function),
            slots=len(function.facts.slots),
            filled=function.filled,
            open_slots=format_open_slots(function),
            any=len(function.any_slots),
            task=find_task_id(function.path, function.name) or "",
            last_line=function.facts.last_line,
        )
        for function in coverage.functions
    ]


def build_task_rows(states: list[TaskState]) -> list[TaskRow]:
    return [
        TaskRow(
            id=state.task.id,
            url=build_task_url(state.task.id),
            status=state.status,
            paths=", ".join(state.task.paths),
            assignee=state.assignee or "",
            functions=state.counts.functions,
            complete=state.counts.complete,
            slots=state.counts.slots,
            filled=state.counts.filled,
            variables=len(state.variable_findings),
            findings=len(state.other_findings),
        )
        for state in sorted(states, key=lambda state: state.task.line)
    ]
