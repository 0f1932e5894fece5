"""Edit the registry's text in place, preserving its comments, order and layout."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from annocov.campaign.registry.ids import normalize_task_id
from annocov.campaign.registry.models import REGISTRY_VERSION, Registry
from annocov.campaign.registry.yaml_nodes import BOM, YamlNode, get_key_name, parse_yaml

# None, and an empty list, remove a key.
FieldValue = str | bool | date | Sequence[str] | None
FieldValues = Mapping[str, FieldValue]
_PLAIN_SCALAR_PATTERN = re.compile(
    r"""
    (?! (?i: null | true | false | yes | no | on | off | 0\d+ | \d+e\d+ ) $ )  # other types in YAML
    \w [\w./#-]* (?: [ ] [\w.-]+ )*
    """,
    re.VERBOSE,
)
_MAX_LIST_WIDTH = 80
_NEWLINE_PATTERN = re.compile(r"\r\n|\r|\n")
_LINE_END_PATTERN = re.compile(r"[\r\n]|\Z")


class _YamlEdit(NamedTuple):
    """A replacement of the span from `start` to `end` with `text`."""

    start: int
    end: int
    text: str


def _insert_at(offset: int, text: str) -> _YamlEdit:
    return _YamlEdit(offset, offset, text)


def _format_list(values: Sequence[str], line_break: str) -> str:
    """Format `values` as a flow sequence, wrapping long lines with `line_break` and extra indentation."""
    lines: list[str] = []
    for scalar in map(_format_scalar, values):
        if lines and len(lines[-1]) + len(scalar) < _MAX_LIST_WIDTH:
            lines[-1] += f", {scalar}"
        else:
            lines.append(scalar)
    return "[" + f",{line_break}  ".join(lines) + "]"


def _format_value(value: FieldValue, line_break: str) -> str:
    """Format `value` as YAML. `line_break` is a newline plus the indentation of the value's key."""
    if isinstance(value, bool | date):
        return str(value).lower()
    return _format_scalar(value) if isinstance(value, str) else _format_list(value or (), line_break)


def _format_scalar(value: str) -> str:
    if _PLAIN_SCALAR_PATTERN.fullmatch(value):
        return value
    # JSON would escape an emoji as a surrogate pair, which YAML rejects.
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def _format_entries(fields: FieldValues, line_break: str) -> list[str]:
    return [f"{key}: {_format_value(value, line_break)}" for key, value in fields.items() if value]


def _format_flow_mapping(fields: FieldValues, line_break: str) -> str:
    return "{" + ", ".join(_format_entries(fields, line_break)) + "}"


def _replace_value(key: YamlNode, old: YamlNode, new: FieldValue, line_break: str) -> Iterator[_YamlEdit]:
    if old.kind == "list" and isinstance(new, list | tuple) and len(old.children) == len(new):
        # Replace each element separately, to preserve the list's layout and comments.
        for child, text in zip(old.children, new, strict=True):
            if child.text != text:
                yield _YamlEdit(child.start, child.end, _format_scalar(text))
    elif old.start < old.end and old.line == key.line:
        yield _YamlEdit(old.start, old.end, _format_value(new, line_break))
    else:
        yield _YamlEdit(key.end, old.end, f": {_format_value(new, line_break)}")


class _RegistryDocument:
    """The registry's text and YAML tree, with methods that compute edits."""

    def __init__(self, text: str, path: str) -> None:
        first_newline = _NEWLINE_PATTERN.search(text, 0, 10_000)
        self.newline = first_newline[0] if first_newline else "\n"
        if parse_yaml(text, path) is None:
            if text.strip(BOM) and not text.endswith(("\n", "\r")):
                text += self.newline
            text += f"version: {REGISTRY_VERSION}{self.newline}tasks:{self.newline}"
        root = parse_yaml(text, path)
        assert root
        self.text = text
        self.root = root
        self.tasks_entry = root.find_entry("tasks")

    def _find_line_start(self, offset: int) -> int:
        while offset and self.text[offset - 1] not in "\r\n\ufeff":
            offset -= 1
        return offset

    def _find_line_end(self, offset: int) -> int:
        match = _LINE_END_PATTERN.search(self.text, offset)
        assert match
        return match.start()

    def _get_line_break(self, node: YamlNode) -> str:
        """Return a newline plus the indentation of the first child of `node`."""
        start = node.children[0].start
        return self.newline + " " * (start - self._find_line_start(start))

    def set_fields(self, node: YamlNode, fields: FieldValues) -> Iterator[_YamlEdit]:
        for index, (key, value) in enumerate(node.get_entries()):
            name = get_key_name(key)
            if fields.get(name):
                yield from _replace_value(key, value, fields[name], self._get_line_break(node))
            elif name in fields:
                yield self._remove_entry(node, index)
        yield self._add_fields(node, {name: value for name, value in fields.items() if not node.find_entry(name)})

    def _add_fields(self, node: YamlNode, fields: FieldValues) -> _YamlEdit:
        """Insert `fields` after the last key of `node`, or before `tasks` if other settings precede it."""
        entries = node.get_entries()
        previous = entries[-1]
        if node is self.root and self.tasks_entry and self.tasks_entry != entries[0]:
            previous = entries[entries.index(self.tasks_entry) - 1]
        line_break = self._get_line_break(node)
        lines = _format_entries(fields, line_break)
        if node.is_flow_style:
            return _insert_at(previous.value.end, "".join(f", {line}" for line in lines))
        return _insert_at(self._find_line_end(previous.value.end), "".join(line_break + line for line in lines))

    def _remove_entry(self, node: YamlNode, index: int) -> _YamlEdit:
        entries = node.get_entries()
        key, value = entries[index]
        start, end = self._find_line_start(key.start), self._find_line_end(value.end)
        if node.is_flow_style and index:
            return _YamlEdit(entries[index - 1].value.end, value.end, "")
        if node.is_flow_style:
            return _YamlEdit(key.start, entries[1].key.start, "")
        comment = self.text[value.end : end].lstrip()
        if comment or self.text[start : key.start].strip():  # preserve the line's comment or dash
            return _YamlEdit(key.start, end - len(comment), "")
        newline = "\r\n" if self.text.endswith("\r\n", 0, start) else "\n"
        return _YamlEdit(start - len(newline), end, "")

    def set_task_fields(self, changes: Mapping[str, FieldValues]) -> Iterator[_YamlEdit]:
        if not self.tasks_entry:
            return
        for node in self.tasks_entry.value.children:
            id_entry = node.find_entry("id")
            if id_entry and (fields := changes.get(normalize_task_id(id_entry.value.text or ""))):
                yield from self.set_fields(node, fields)

    def append_tasks(self, tasks: Sequence[FieldValues]) -> _YamlEdit:
        """Append `tasks` in the layout of the last existing task."""
        if not self.tasks_entry or not self.tasks_entry.value.children:
            return self._add_first_tasks(tasks)
        last = self.tasks_entry.value.children[-1]
        if self.tasks_entry.value.is_flow_style:
            line_break = self._get_line_break(self.tasks_entry.value)
            return _insert_at(last.end, "".join(f", {_format_flow_mapping(task, line_break)}" for task in tasks))
        dash = self.text.rindex("-", 0, last.start + 1)
        indent = self.text[self._find_line_start(dash) : dash]
        return _insert_at(self._find_line_end(last.end), self._format_tasks(tasks, indent, flow=last.is_flow_style))

    def _add_first_tasks(self, tasks: Sequence[FieldValues]) -> _YamlEdit:
        if self.root.is_flow_style:
            flow_list = f"[{', '.join(_format_flow_mapping(task, self.newline) for task in tasks)}]"
            if self.tasks_entry:
                return _YamlEdit(self.tasks_entry.value.start, self.tasks_entry.value.end, flow_list)
            return _insert_at(self.root.children[-1].end, f", tasks: {flow_list}")
        block_list = self._format_tasks(tasks, indent="  ", flow=False)
        if not self.tasks_entry:
            return _insert_at(self._find_line_end(self.root.end), f"{self.newline}tasks:{block_list}")
        key, empty = self.tasks_entry
        end = self._find_line_end(empty.end)
        comment = self.text[empty.end : end]
        return _YamlEdit(key.end, end, f":{comment}{block_list}")

    def _format_tasks(self, tasks: Sequence[FieldValues], indent: str, *, flow: bool) -> str:
        """Format each of `tasks` as a block sequence item on a new line."""
        newline = self.newline + " " * (len(indent) + 2)
        texts = (
            _format_flow_mapping(task, newline) if flow else newline.join(_format_entries(task, newline))
            for task in tasks
        )
        return "".join(f"{self.newline}{indent}- {text}" for text in texts)


def edit_registry_text(
    registry: Registry,
    changes: Mapping[str, FieldValues] | None = None,
    *,
    new_tasks: Sequence[FieldValues] = (),
    settings: FieldValues | None = None,
) -> str:
    """Return the text of `registry` with `changes` (by task key), `new_tasks` and top-level `settings` applied."""
    document = _RegistryDocument(registry.text, registry.path)
    edits = list(document.set_fields(document.root, settings or {}))
    if changes:
        edits += document.set_task_fields(changes)
    if new_tasks:
        edits.append(document.append_tasks(new_tasks))
    parts, offset = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit.start):
        parts += [document.text[offset:start], text]
        offset = max(offset, end)
    return "".join([*parts, document.text[offset:]])
