"""The keys of `tasks.yaml` and their value parsers, which raise `ValueError` on invalid input."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any

lazy from dateutil.parser import parse

from annocov.campaign.registry.models import GOALS
from annocov.campaign.registry.yaml_nodes import YamlNode
from annocov.config import SCOPES
from annocov.errors import suggest_closest_match
from annocov.findings import ANNOTATIONS_GOAL, Goal
from annocov.source.paths import is_outside_root, normalize_path

FieldParsers = dict[str, Callable[[YamlNode], Any]]
_TITLE_FIELDS = ("id", "path")


def _parse_text(node: YamlNode) -> str:
    if node.kind != "scalar" or node.text is None:
        raise ValueError("must be a single value")
    return node.text


def _parse_list(node: YamlNode) -> tuple[str, ...]:
    if node.kind == "list":
        return tuple(_parse_text(child) for child in node.children if not child.is_empty)
    return tuple(filter(None, re.split(r"\s*[,;]\s*", _parse_text(node))))


def _parse_id(node: YamlNode) -> str:
    if not re.fullmatch(r"\w[\w.-]*(?: \d+)?", _parse_text(node)):
        raise ValueError(f"{node.text!r} is not an id such as B-28 or 122")
    return _parse_text(node)


def _parse_paths(node: YamlNode) -> tuple[str, ...]:
    paths = tuple(map(normalize_path, _parse_list(node)))
    for path in paths:
        if is_outside_root(path):
            raise ValueError(f"{path} is outside the project root; write paths relative to the root")
    return paths


def _parse_choice(choices: Iterable[str], value: str) -> str:
    if value.lower() not in choices:
        raise ValueError(f"{value!r} is not a valid value; {suggest_closest_match(value, choices)}")
    return value.lower()


def _parse_goals(node: YamlNode) -> tuple[Goal, ...]:
    return tuple(Goal(_parse_choice(GOALS, name)) for name in _parse_list(node)) or (ANNOTATIONS_GOAL,)


def _parse_date_variants(text: str) -> set[date]:
    """Parse `text` twice with different day orders and defaults. An ambiguous or partial date gives two results."""
    is_year_first = bool(re.match(r"\d{4}", text))
    normalized = re.sub("[年月]", "-", text).rstrip("日")
    try:
        first = parse(normalized, dayfirst=False, default=datetime(2001, 1, 1))
        second = parse(normalized, dayfirst=not is_year_first, default=datetime(2002, 2, 2))
    except ValueError, OverflowError:
        return set()
    return {first.date(), second.date()}


def _parse_date(node: YamlNode) -> date:
    text = _parse_text(node)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    dates = _parse_date_variants(text)
    if len(dates) == 1 and re.search(r"\d{4}", text):
        return dates.pop()
    problem = "an ambiguous date" if dates else "not a date"
    raise ValueError(f"{text!r} is {problem}; write it as YYYY-MM-DD")


def _parse_day_count(node: YamlNode) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", _parse_text(node)):
        raise ValueError("must be a whole number of days, or 0 for never")
    return int(_parse_text(node))


def _parse_flag_or_reason(node: YamlNode) -> bool | str:
    flags = {"true": True, "yes": True, "false": False, "no": False}
    return flags.get(_parse_text(node).lower(), _parse_text(node))


def _parse_title_template(node: YamlNode) -> str:
    for name in re.findall(r"\{(\w*)\}", _parse_text(node)):
        _parse_choice(_TITLE_FIELDS, name)
    return _parse_text(node)


TASK_FIELD_PARSERS: FieldParsers = {
    "id": _parse_id,
    "paths": _parse_paths,
    "symbols": _parse_list,
    "goal": _parse_goals,
    "after": _parse_list,
    "assignee": _parse_text,
    "claimed": _parse_date,
    "pr": lambda node: _parse_text(node).removeprefix("#"),
    "merged": _parse_text,
    "busy": _parse_list,
    "note": _parse_text,
    "dropped": _parse_flag_or_reason,
}
ROOT_FIELD_PARSERS: FieldParsers = {
    "version": _parse_text,
    "scope": lambda node: _parse_choice(SCOPES, _parse_text(node)),
    "title": _parse_title_template,
    "claim-days": _parse_day_count,
    "issue": _parse_text,
    "synced": _parse_date,
    "last-comment": _parse_text,
    "logins": lambda node: tuple(name.removeprefix("@") for name in _parse_list(node)),
    "tasks": lambda node: node,
}
