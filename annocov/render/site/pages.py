"""Render the pages of the site."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup
from msgspec.structs import replace

from annocov.campaign.ranking import TaskDetails
from annocov.checker.environment import find_environment
from annocov.config import Scope
from annocov.coverage.models import Coverage, MeasuredFunction, compute_counts, format_percent
from annocov.dotted_names import get_root_name
from annocov.findings import EXAMPLES_GOAL, UNREADABLE_FILE_CODE, Finding, pluralize
from annocov.history import HistoryPoint, WorkTreeState
from annocov.project import Project
from annocov.render.chart import render_history_svg
from annocov.render.history import format_unreadable_note
from annocov.render.report import format_display_name
from annocov.render.site.highlighter import HIGHLIGHT_JOB, HighlightedFunction, HighlightInput
from annocov.render.site.rows import (
    build_file_rows,
    build_finding_row,
    build_function_rows,
    build_source_link,
    build_task_rows,
)
from annocov.render.site.search_index import build_search_index
from annocov.render.site.urls import build_source_url, build_task_url
from annocov.render.status import STATUS_LABELS
from annocov.render.tasks import format_slot, format_slot_notes, format_status
from annocov.results import CheckResult, ExamplesSummary, StatusRow, StatusRowName, VerifySummary

_ASSETS = ("style.css", "site.js", "search.js", "tables.js", "tree.js", "treemap.js")
_TABLES = ("files", "functions", "tasks", "findings")
_DATASETS = (*_TABLES, "names")
_STATUS_URLS: dict[StatusRowName, str] = {
    "functions": "functions.html#todo=1",
    "variables": "files.html#sort=-Variables+left",
    "wrong_annotations": "findings.html#q=verify",
    "examples": "findings.html#q=examples",
}
_HIGHLIGHT_BATCH_SIZE = 400  # bounds the highlighted text that is held in memory


@dataclass
class SiteRenderer:
    """Renders the site's files. `tasks` are ranked best first, and count the functions in `task_scope`."""

    project: Project
    scope: Scope
    tasks: list[TaskDetails]
    check_results: list[CheckResult[ExamplesSummary | VerifySummary]]
    history_points: list[HistoryPoint]
    find_task_id: Callable[[str, str], str | None]
    task_scope: Scope
    checkout: WorkTreeState | None
    report_date: date
    status_rows: list[StatusRow]

    def list_status_cells(self) -> list[tuple[str, int | None, str | None]]:
        """Return the label, count and link of each row of `status`. The count is None if its check did not run."""
        counts = {row.name: row.count for row in self.status_rows}
        return [
            (label, counts.get(name), _STATUS_URLS.get(name))
            for name, label in STATUS_LABELS.items()
            if name != "unchecked_files" or counts.get(name)
        ]

    @property
    def previous_point(self) -> HistoryPoint | None:
        """The last point of the trend before HEAD in which every file was measured."""
        return next((point for point in reversed(self.history_points[:-1]) if not point.unreadable_paths), None)

    @cached_property
    def coverage(self) -> Coverage:
        return self.project.measure_coverage(self.scope)

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings of the checks and the tasks, deduplicated."""
        findings = [finding for result in self.check_results for finding in result.findings]
        findings += [
            replace(finding, task=details.state.task.id)
            for details in self.tasks
            for finding in details.state.findings
            if self.project.is_selected(finding.path)
        ]
        return list(
            {(finding.path, finding.line, finding.column, finding.message): finding for finding in findings}.values()
        )

    @cached_property
    def _python_path(self) -> str:
        return find_environment(self.project.config).executable

    def format_hint(self, finding: Finding) -> str:
        """Return the hint of `finding` without the local interpreter path, since the site is published."""
        if finding.hint and finding.goal == EXAMPLES_GOAL:
            return finding.hint.replace(self._python_path, "the project's Python")
        return finding.hint or ""

    @cached_property
    def finding_counts_by_task(self) -> Counter[str | None]:
        return Counter(finding.task for result in self.check_results for finding in result.findings)

    @cached_property
    def task_ids(self) -> set[str]:
        return {details.state.task.id for details in self.tasks}

    @cached_property
    def _task_id_pattern(self) -> re.Pattern[str]:
        ids = "|".join(map(re.escape, sorted(self.task_ids, key=len, reverse=True)))
        return re.compile(rf"(?<![\w-])(?<!PR )({ids})(?![\w-])")

    def split_on_task_ids(self, text: str) -> list[str]:
        """Split `text` into alternating plain text and task ids."""
        return self._task_id_pattern.split(text)

    @cached_property
    def index_by_path(self) -> dict[str, int]:
        """The index of each file that has a source page."""
        finding_paths = [
            finding.path
            for finding in self.findings
            if finding.path in self.project.tree.blob_ids and finding.code != UNREADABLE_FILE_CODE
        ]
        return {path: index for index, path in enumerate(dict.fromkeys([*self.coverage.files, *finding_paths]))}

    @cached_property
    def _jinja(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("annocov.render.site"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            undefined=jinja2.StrictUndefined,
        )
        template_globals: dict[str, Any] = {
            "format_percent": format_percent,
            "pluralize": pluralize,
            "format_status": format_status,
            "build_task_url": build_task_url,
            "build_source_url": build_source_url,
            "format_display_name": format_display_name,
            "format_slot": format_slot,
            "format_slot_notes": format_slot_notes,
            "format_unreadable_note": format_unreadable_note,
            "build_source_link": build_source_link,
            "site": self,
            "project_name": self.project_name,
        }
        environment.globals |= template_globals
        return environment

    @cached_property
    def project_name(self) -> str:
        """The name of the package with the most functions."""
        packages = Counter(get_root_name(function.module) for function in self.coverage.functions)
        return packages.most_common(1)[0][0] if packages else self.project.config.root.name

    def list_output_paths(self) -> list[str]:
        tables = [f"{table}.html" for table in _TABLES] + [f"data-{name}.js" for name in _DATASETS]
        tasks = [build_task_url(details.state.task.id) for details in self.tasks]
        return ["index.html", *_ASSETS, *tables, *tasks, *map(build_source_url, self.index_by_path)]

    def _render_page(self, name: str, template: str, **context: object) -> tuple[str, str]:
        return name, self._jinja.get_template(template).render(root="../" * name.count("/"), page=name, **context)

    def render_files(self) -> Iterator[tuple[str, str]]:
        """Yield the relative path and the content of each output file."""
        for asset in _ASSETS:
            yield asset, (files("annocov.render.site") / "assets" / asset).read_text("utf-8")
        data = {
            "files": build_file_rows(self.coverage),
            "functions": build_function_rows(self.coverage, self.index_by_path, self.find_task_id),
            "tasks": build_task_rows([details.state for details in self.tasks]),
            "findings": [
                build_finding_row(result.command, finding, self.format_hint(finding), self.index_by_path)
                for result in self.check_results
                for finding in result.findings
            ],
            "names": build_search_index(self.project, self.coverage.functions),
        }
        for name in _DATASETS:
            yield f"data-{name}.js", f"annocov.{name} = {msgspec.json.encode(data[name]).decode()};\n"
        for table in _TABLES:
            yield self._render_page(f"{table}.html", "table.html", table=table)
        totals = {scope: self.project.measure_coverage(scope).counts for scope in ("all", "public", self.scope)}
        chart = (
            Markup(render_history_svg(self.history_points, standalone=False)) if len(self.history_points) > 1 else None
        )
        yield self._render_page("index.html", "index.html", totals=totals, chart=chart)
        for details in self.tasks:
            yield self._render_page(
                build_task_url(details.state.task.id), "task.html", details=details, state=details.state
            )
        yield from self._render_source_pages()

    def _mark_slots(self, function: MeasuredFunction) -> HighlightedFunction:
        slots = self.project.facts[function.path].get_signature(function.facts).slots
        slot_names = (*function.missing, *function.any_slots)
        return HighlightedFunction(function.facts.offset, tuple(slot for slot in slots if slot.name in slot_names))

    def _render_source_pages(self) -> Iterator[tuple[str, str]]:
        functions: dict[str, list[MeasuredFunction]] = defaultdict(list)
        notes = defaultdict(list)
        for function in self.coverage.functions:
            functions[function.path].append(function)
        note_template = self._jinja.get_template("note.html")
        for finding in self.findings:
            notes[finding.path].append((finding.line, note_template.render(finding=finding)))

        def build_input(path: str) -> HighlightInput:
            marked = [
                self._mark_slots(function) for function in functions[path] if function.missing or function.any_slots
            ]
            return HighlightInput(path in self.project.facts, tuple(marked), tuple(notes[path]))

        paths = list(self.index_by_path)
        for start in range(0, len(paths), _HIGHLIGHT_BATCH_SIZE):
            batch = paths[start : start + _HIGHLIGHT_BATCH_SIZE]
            html, issues = self.project.runner.run_job(
                HIGHLIGHT_JOB, self.project.tree, batch, build_input, cache_key_suffix=str
            )
            for path in batch:
                task_ids = dict.fromkeys(
                    filter(None, (self.find_task_id(path, function.name) for function in functions[path]))
                )
                body = Markup(html[path]) if path in html else issues[path].message
                yield self._render_page(
                    build_source_url(path),
                    "source.html",
                    path=path,
                    counts=compute_counts(functions[path]),
                    finding_count=len(notes[path]),
                    task_ids=task_ids,
                    code=body,
                )
