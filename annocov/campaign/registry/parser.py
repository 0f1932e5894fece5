"""Parse and validate `tasks.yaml`, collecting all errors."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annocov.campaign.registry.ids import normalize_task_id
from annocov.campaign.registry.models import REGISTRY_VERSION, Registry, RegistryIssue, Task
from annocov.campaign.registry.schema import ROOT_FIELD_PARSERS, TASK_FIELD_PARSERS, FieldParsers
from annocov.campaign.registry.yaml_nodes import YamlNode, get_key_name, parse_yaml
from annocov.config import Config
from annocov.errors import AnnocovError, suggest_closest_match
from annocov.source.text import read_text_file

MAX_REGISTRY_BYTES = 8 * 2**20
_MAX_CYCLE_COUNT = 20
_MERGE_KEY = "<<"


class _RegistryParser:
    def __init__(self) -> None:
        self.issues: list[RegistryIssue] = []
        self.tasks: dict[str, Task] = {}
        self.explicit_login_keys: set[str] = set()

    def _add_issue(self, line: int, message: str) -> None:
        self.issues.append(RegistryIssue(line, message))

    def parse_fields(self, node: YamlNode, parsers: FieldParsers, required: tuple[str, ...]) -> dict[str, Any]:
        if node.kind != "map":
            self._add_issue(node.line, f"expected keys such as `{required[0]}:` here")
            return {}
        nodes = self._collect_value_nodes(node, parsers)
        values = self._parse_merged_fields(node, parsers)
        invalid_names = set()
        for name, value in nodes.items():
            try:
                values[name] = parsers[name](value)
            except ValueError as error:
                self._add_issue(value.line, f"{name}: {error}")
                invalid_names.add(name)
        for name in required:
            if not values.get(name) and name not in invalid_names:
                self._add_issue(node.line, f"{name} is missing")
        return values

    def _collect_value_nodes(self, node: YamlNode, parsers: FieldParsers) -> dict[str, YamlNode]:
        """Return the non-empty values of `node` by key, and report unknown and duplicate keys."""
        nodes = {}
        for key, value in node.get_entries():
            name = get_key_name(key)
            if name == _MERGE_KEY:
                continue
            if name not in parsers:
                self._add_issue(key.line, f"unknown key {key.text!r}; {suggest_closest_match(name, parsers)}")
            elif name in nodes:
                self._add_issue(key.line, f"{name} is specified twice")
            elif not value.is_empty:
                nodes[name] = value
        return nodes

    def _parse_merged_fields(self, node: YamlNode, parsers: FieldParsers) -> dict[str, Any]:
        """Return the fields inherited through YAML's merge key. In a list of mappings, the first takes precedence."""
        values: dict[str, Any] = {}
        for key, value in node.get_entries():
            if get_key_name(key) != _MERGE_KEY:
                continue
            bases = value.children if value.kind == "list" else [value]
            for base in reversed(bases):
                if base.kind == "map":
                    values |= self.parse_fields(base, parsers, required=())
        return values

    def add_tasks(self, task_list: YamlNode) -> None:
        if task_list.kind != "list":
            self._add_issue(task_list.line, "tasks must be a list, with `- id: ...` for each task")
            return
        for node in task_list.children:
            if not node.is_empty:
                self._add_task(node)
        self._check_dependencies()

    def _add_task(self, node: YamlNode) -> None:
        values = self.parse_fields(node, TASK_FIELD_PARSERS, required=("id", "paths"))
        if "id" not in values:
            return
        values.setdefault("paths", ())
        task = Task(**values, key=normalize_task_id(values["id"]), line=node.line)
        if task.assignee and task.assignee.startswith("@"):
            self.explicit_login_keys.add(task.key)
            task = replace(task, assignee=task.assignee[1:])
        first = self.tasks.setdefault(task.key, task)
        if first is not task:
            self._add_issue(node.line, f"duplicate id {task.id}: {first.id} on line {first.line} is the same id")

    def _check_dependencies(self) -> None:
        graph = {key: [normalize_task_id(task_id) for task_id in task.after] for key, task in self.tasks.items()}
        for task in self.tasks.values():
            for dependency in task.after:
                if normalize_task_id(dependency) not in graph:
                    self._add_issue(task.line, f"{task.id} has an unknown task in `after`: {dependency}")
        for _ in range(_MAX_CYCLE_COUNT):
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                cycle = [self.tasks[key] for key in reversed(error.args[1])]
                self._add_issue(cycle[0].line, f"`after` forms a cycle: {' -> '.join(member.id for member in cycle)}")
                graph |= {member.key: [] for member in cycle}


def build_registry_error(path: str, issues: Iterable[RegistryIssue]) -> AnnocovError:
    return AnnocovError("\n".join(f"{path}:{issue.line}: {issue.message}" for issue in sorted(set(issues))))


@lru_cache(maxsize=2)  # `with_task_paths` parses the same text before the project loads
def parse_registry(text: str, path: str) -> tuple[Registry, list[RegistryIssue]]:
    """Return the valid part of the registry in `text`, and its issues."""
    root = parse_yaml(text, path)
    if root is None:
        return Registry(path, text, {}), []
    parser = _RegistryParser()
    values = parser.parse_fields(root, ROOT_FIELD_PARSERS, required=("version",))
    version = values.pop("version", str(REGISTRY_VERSION))
    if version not in (str(REGISTRY_VERSION), f"{REGISTRY_VERSION}.0"):
        raise AnnocovError(
            f"{path} has version {version}, and this annocov reads version {REGISTRY_VERSION}. Upgrade annocov."
        )
    if task_list := values.pop("tasks", None):
        parser.add_tasks(task_list)
    settings = {key.replace("-", "_"): value for key, value in values.items()}
    return Registry(
        path, text, parser.tasks, explicit_login_keys=frozenset(parser.explicit_login_keys), **settings
    ), parser.issues


def with_task_paths(config: Config, text: str) -> Config:
    """Return `config` measuring the paths of non-dropped tasks, even tests. Registry errors are reported elsewhere."""
    with suppress(AnnocovError):
        tasks = parse_registry(text, config.settings.registry)[0].tasks.values()
        paths = tuple(path for task in tasks if not task.dropped for path in task.paths)
        return replace(config, task_paths=paths)
    return config


def read_registry_text(root: Path, name: str) -> str:
    """Return the text of the registry `name`; empty if the file does not exist."""
    file = root / name
    return read_text_file(file, name, MAX_REGISTRY_BYTES) if file.exists() else ""
