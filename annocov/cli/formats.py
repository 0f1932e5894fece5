"""The choices of `--format`, and the renderer of each."""

from collections.abc import Callable
from enum import Enum
from typing import Self

lazy from annocov.render import badge, board, chart, ci, findings, history, markdown, report

type Renderer = Callable[..., str]


class OutputFormat(Enum):
    """A format's name and renderer. `load_renderer` defers the import, so that a command loads only its own."""

    load_renderer: Callable[[], Renderer]

    def __new__(cls, name: str, load_renderer: Callable[[], Renderer]) -> Self:
        member = object.__new__(cls)
        member._value_ = name
        member.load_renderer = load_renderer
        return member

    def render(self, *arguments: object) -> str:
        return self.load_renderer()(*arguments)


class FindingsFormat(OutputFormat):
    """Formats of a `CheckResult`. CI formats also take the project's directory within its repository."""

    text = "text", lambda: findings.render_findings_text
    json = "json", lambda: findings.render_findings_json
    markdown = "markdown", lambda: markdown.render_findings_markdown
    github = "github", lambda: ci.render_findings_github
    gitlab = "gitlab", lambda: ci.render_findings_gitlab
    sarif = "sarif", lambda: ci.render_findings_sarif

    @property
    def is_for_ci(self) -> bool:
        return self in (FindingsFormat.github, FindingsFormat.gitlab, FindingsFormat.sarif)


class ReportFormat(OutputFormat):
    """Formats of a `Report` with `ReportViewOptions`."""

    table = "table", lambda: report.render_report_table
    markdown = "markdown", lambda: report.render_report_markdown
    json = "json", lambda: report.render_report_json
    csv = "csv", lambda: report.render_report_csv


class HistoryFormat(OutputFormat):
    """Formats of a list of `HistoryPoint`."""

    table = "table", lambda: history.render_history_table
    json = "json", lambda: history.render_history_json
    csv = "csv", lambda: history.render_history_csv
    svg = "svg", lambda: chart.render_history_svg


class BoardFormat(OutputFormat):
    """Formats of a `Campaign`."""

    markdown = "markdown", lambda: board.render_board_markdown
    json = "json", lambda: board.render_board_json


class BadgeFormat(OutputFormat):
    """Formats of `Counts` with a label."""

    svg = "svg", lambda: badge.render_badge_svg
    json = "json", lambda: badge.render_badge_json
