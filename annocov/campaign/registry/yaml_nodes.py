"""Parse YAML into nodes with source offsets. Every scalar is a string, so `010` stays `010`."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import yaml

from annocov.errors import AnnocovError

YamlNodeKind = Literal["scalar", "list", "map"]
BOM = "\ufeff"
MAX_NODE_COUNT = 500_000  # with aliases expanded
MAX_DEPTH = 20
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_LINE_BREAK_PATTERN = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


@dataclass(slots=True)
class YamlNode:
    """A node between the offsets `start` and `end`. A mapping's `children` alternate keys and values."""

    kind: YamlNodeKind
    line: int
    start: int
    end: int
    text: str | None = None
    is_flow_style: bool = False
    children: list[YamlNode] = field(default_factory=list)
    node_count: int = 1

    def get_entries(self) -> list[YamlEntry]:
        return [YamlEntry(key, value) for key, value in zip(self.children[::2], self.children[1::2], strict=True)]

    def find_entry(self, name: str) -> YamlEntry | None:
        return next((pair for pair in self.get_entries() if get_key_name(pair.key) == name), None)

    @property
    def is_empty(self) -> bool:
        """Whether this is a null or empty scalar. An empty list counts as a value."""
        return self.kind == "scalar" and not self.text


class YamlEntry(NamedTuple):
    key: YamlNode
    value: YamlNode


def get_key_name(key: YamlNode) -> str:
    return (key.text or "").lower()


class _YamlTreeBuilder:
    """Builds nodes from parser events. The children of `root` are the documents."""

    def __init__(self, text: str, path: str) -> None:
        self.root = YamlNode("list", line=0, start=0, end=0)
        self._text = text
        self._path = path
        bom_length = 1 if text.startswith(BOM) else 0
        self._line_starts = [bom_length, *(match.end() for match in _LINE_BREAK_PATTERN.finditer(text)), len(text)]
        self._stack = [self.root]
        self._anchors: dict[str, YamlNode] = {}
        self._node_count = 0

    def handle_event(self, event: Any) -> None:
        line = event.start_mark.line + 1
        start = self._line_starts[event.start_mark.line] + event.start_mark.column
        end = self._line_starts[event.end_mark.line] + event.end_mark.column
        match event:
            case yaml.ScalarEvent():
                is_null = not event.style and event.value in _NULLS
                end = start + len(self._text[start:end].rstrip())
                node = YamlNode("scalar", line, start, end, None if is_null else event.value.strip())
                self._add_node(node, event.anchor)
            case yaml.CollectionStartEvent():
                kind: YamlNodeKind = "map" if isinstance(event, yaml.MappingStartEvent) else "list"
                node = YamlNode(kind, line, start, end, is_flow_style=bool(event.flow_style))
                self._add_node(node, event.anchor, is_collection=True)
            case yaml.AliasEvent():
                self._add_node(replace(self._resolve_alias(event.anchor, line), line=line, start=start, end=end))
            case yaml.CollectionEndEvent():
                node = self._stack.pop()
                node.end = end if node.is_flow_style else node.children[-1].end
                node.node_count += sum(child.node_count for child in node.children)

    def _resolve_alias(self, anchor: str | None, line: int) -> YamlNode:
        target = self._anchors.get(anchor or "")
        if target is None or any(target is ancestor for ancestor in self._stack):
            raise AnnocovError(
                f"{self._path}:{line}: *{anchor} refers to an undefined or enclosing anchor; quote it if it is a path"
            )
        return target

    def _add_node(self, node: YamlNode, anchor: str | None = None, *, is_collection: bool = False) -> None:
        self._stack[-1].children.append(node)
        if is_collection:
            self._stack.append(node)
        if anchor:
            self._anchors[anchor] = node
        self._node_count += node.node_count
        if self._node_count > MAX_NODE_COUNT or len(self._stack) > MAX_DEPTH:
            limits = f"{MAX_NODE_COUNT:,} values, with aliases expanded, and {MAX_DEPTH} levels"
            raise AnnocovError(f"{self._path}:{node.line}: the file exceeds the limit of {limits}")


def parse_yaml(text: str, path: str) -> YamlNode | None:
    """Return the document's root node, or None if it is empty."""
    builder = _YamlTreeBuilder(text, path)
    try:
        for event in yaml.parse(text.removeprefix(BOM), Loader=_LOADER):
            builder.handle_event(event)
    except yaml.YAMLError as error:
        raise AnnocovError(_format_error(error, text, path)) from None
    documents = [node for node in builder.root.children if not node.is_empty]
    if len(documents) > 1:
        raise AnnocovError(f"{path}:{documents[1].line}: a second YAML document; remove the `---` before it")
    return documents[0] if documents else None


def _suggest_fix(text: str, error_line: str) -> str:
    if re.search(r"(?m)^(?:<{7}|>{7}) ", text):
        return "The file contains a merge conflict."
    if re.match(r" *\t", error_line):
        return "Indent with spaces, not tabs."
    if re.search("[\xa0\u3000：]", text):
        return "Look for a non-breaking space or a full-width colon."
    if error_line.startswith("```"):
        return "Remove the Markdown fence."
    if re.search(r"[\s\[][*@`]", error_line):
        return "Put quotes around a value that starts with *, @ or `."
    return ""


def _format_error(error: yaml.YAMLError, text: str, path: str) -> str:
    location, error_line = path, ""
    if mark := getattr(error, "problem_mark", None):
        location = f"{path}:{mark.line + 1}"
        error_line = [*_LINE_BREAK_PATTERN.split(text), ""][mark.line]
    problem = getattr(error, "problem", None) or str(error).splitlines()[0]
    return f"{location}: not valid YAML: {problem}. {_suggest_fix(text, error_line)}".rstrip()
