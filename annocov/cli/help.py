"""Format `--help`: grouped commands, simplified options and usage examples."""

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

from annocov.cli.conversion import add_fast_conversion
lazy from annocov.lint.rule_registry import LINT_RULES

_COMMAND_GROUPS = {
    "Measure": ("status", "report", "html", "history", "badge"),
    "Write and check annotations": ("trace", "draft", "verify", "examples", "lint", "explain"),
    "Prevent regressions": ("check", "baseline", "action"),
    "Run a campaign": ("next-task", "tasks"),
    "For maintainers": ("plan", "import", "sync", "board"),
    "For contributors": ("list", "show", "claim", "release"),
}
USAGE_EXAMPLES = {
    "": ("status", "draft --diff", "check --base main"),
    "status": ("status", "status src/lib --scope public --format json"),
    "report": ("report", "report src/lib/io --show-missing", "report --scope public --fail-under 80"),
    "html": ("html --examples --output site",),
    "history": ("history --since '6 months' --every week",),
    "badge": ("badge --output typed.svg",),
    "draft": ("draft --diff", "draft --task B-28"),
    "trace": ("trace -- pytest -n 4", "trace --append -- python -m unittest"),
    "verify": ("verify", "verify --all", "verify src/lib/io.py --format json"),
    "examples": ("examples", "examples docs", "examples --fix"),
    "lint": ("lint", "lint --select undeclared-attribute --fix"),
    "explain": ("explain wrong-annotation", "explain arg-type"),
    "check": ("check --base main", "check --task B-28", "check --annotations-only"),
    "baseline": ("baseline", "check --baseline annocov-baseline.txt"),
    "action": ("action --args '--scope public'",),
    "next-task": ("next-task", "next-task --size small --claim"),
    "tasks": ("tasks plan", "tasks claim B-28"),
    "tasks plan": ("tasks plan --scope public --dry-run",),
    "tasks import": ("tasks import table.csv --dry-run",),
    "tasks sync": ("tasks sync --repo acme/lib --issue 12",),
    "tasks board": ("tasks board", "tasks board --publish"),
    "tasks list": ("tasks list --status open",),
    "tasks show": ("tasks show B-28",),
    "tasks claim": ("tasks claim B-28 B-29 --user your-name",),
    "tasks release": ("tasks release B-28",),
}
# These remove typer's Python type names and range notation.
_ARGUMENT_TYPE_PATTERN = re.compile(r" <.*>$")
_RANGE_PATTERN = re.compile(r"; x>=\d+|\s*\[x>=\d+\]")


def _write_examples(context: Any, formatter: Any) -> None:
    with formatter.section("Examples"):
        for example in USAGE_EXAMPLES[context.command_path.partition(" ")[2]]:
            formatter.write_text(f"annocov {example}")


def _write_rules(formatter: Any) -> None:
    rows = []
    for code, rule in LINT_RULES.items():
        notes = [note for note, applies in (("fixable", rule.is_fixable), ("opt-in", rule.is_opt_in)) if applies]
        rows.append((code, f"{rule.description} ({', '.join(notes)})" if notes else rule.description))
    with formatter.section("Rules"):
        formatter.write_dl(rows)


class AnnocovCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        add_fast_conversion(ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {"argument": [], "option": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                name, help_text = record
                if parameter.param_type_name == "argument":
                    name = _ARGUMENT_TYPE_PATTERN.sub("", name)
                rows[parameter.param_type_name].append((name, _RANGE_PATTERN.sub("", help_text)))
        for kind in filter(rows.get, rows):
            with formatter.section(f"{kind.title()}s"):
                formatter.write_dl(rows[kind])

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if self.name == "lint":
            _write_rules(formatter)
        _write_examples(ctx, formatter)


class AnnocovGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        add_fast_conversion(ctx)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for group, names in _COMMAND_GROUPS.items():
            texts = {name: self.commands[name].help or "" for name in names if name in self.commands}
            if texts:
                with formatter.section(group):
                    formatter.write_dl([(name.ljust(width), texts[name].partition("\n")[0]) for name in texts])

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(ctx, formatter)
