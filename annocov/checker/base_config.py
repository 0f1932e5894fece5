"""Load mypy's settings, its plugins and their imports from the base revision, for the gate."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from annocov.checker.settings import MypySettings, PerModuleSection
from annocov.checker.settings_file import find_mypy_settings, parse_plugin_path, read_optional_file
from annocov.checker.workspace import LazyFile, MypyWorkspace
from annocov.config import Config
from annocov.dotted_names import get_root_name
from annocov.errors import AnnocovError
from annocov.findings import FileIssue
from annocov.project import Project
from annocov.source.revision import GitRevision
from annocov.source.tree import PYTHON_SUFFIXES, compute_blob_id

_BASE_COPY_DIRECTORY = "trusted"
_IGNORE_MISSING_IMPORTS = "ignore_missing_imports"


@dataclass(frozen=True)
class BaseRevisionConfig:
    """The settings (`config`) and files (`project`) of the base revision."""

    revision: GitRevision
    config: Config
    project: Project

    def read_file(self, file: Path) -> bytes | None:
        if file.exists() and self.revision.is_external_or_ignored(file):
            return read_optional_file(file)
        path = self.revision.to_project_path(file)
        return self.revision.read_blob(path) if file.resolve().is_relative_to(self.revision.repository_root) else None

    def load_mypy_settings(self, head_config: Config) -> tuple[MypySettings, list[FileIssue]]:
        """Return the base's settings and warnings. The head may only mark a new dependency as untyped."""
        head = MypySettings()
        with suppress(AnnocovError):
            head = find_mypy_settings(head_config)
        config_path = self.config.settings.mypy_config
        if config_path and self.read_file(self.config.root / config_path) is None:  # the file is new in the head
            base = find_mypy_settings(self.config).drop_options("plugins")
        else:
            base = find_mypy_settings(self.config, self.read_file)
        warnings = []
        if (head.options, head.module_sections) != (base.options, base.module_sections):
            path = self.revision.to_project_path(head.file or base.file or head_config.root)
            warnings.append(FileIssue(path, "the change edits mypy's settings; the gate uses those of the base"))
        return replace(base, module_sections=(*base.module_sections, *self._find_new_untyped(base, head))), warnings

    def _find_new_untyped(self, base: MypySettings, head: MypySettings) -> list[PerModuleSection]:
        """Return an `ignore_missing_imports` section for each third-party pattern that only `head` has."""
        base_patterns = {pattern for section in base.module_sections for pattern in section.patterns}
        return [
            PerModuleSection((pattern,), {_IGNORE_MISSING_IMPORTS: True})
            for section in head.module_sections
            if str(section.options.get(_IGNORE_MISSING_IMPORTS)).lower() == "true"
            for pattern in section.patterns
            if pattern not in base_patterns
            if (package := get_root_name(pattern.strip())) != "*" and package not in self.project.resolver.modules
        ]

    def copy_plugins(self, settings: MypySettings, workspace: MypyWorkspace) -> tuple[MypySettings, Path]:
        """Copy the base's Python files. Return `settings` with plugin paths in the copy, and the copy's root."""
        revision, tree = self.revision, self.project.tree
        root = workspace.directory / _BASE_COPY_DIRECTORY
        files = {
            revision.prefix + path: LazyFile(blob_id, partial(tree.read_bytes, path))
            for path, blob_id in tree.blob_ids.items()
            if path.endswith(PYTHON_SUFFIXES)
        }

        def relocate_plugin(plugin: Any) -> Any:
            parsed = parse_plugin_path(plugin)
            if not (parsed and settings.file) or revision.is_external_or_ignored(
                file := settings.file.parent / parsed[0]
            ):
                return plugin
            path = file.resolve().relative_to(revision.repository_root).as_posix()
            if (data := revision.read_blob(revision.to_project_path(file))) is not None:
                files[path] = LazyFile(compute_blob_id(data), lambda: data)
            return f"{root / path}{parsed[1]}"

        option = settings.options["plugins"]
        plugins = list(map(relocate_plugin, option if isinstance(option, list) else re.split(",", str(option))))
        workspace.sync_files(_BASE_COPY_DIRECTORY, files)
        (root / revision.prefix).mkdir(parents=True, exist_ok=True)
        return settings.with_options(plugins=plugins if settings.is_toml else ",".join(plugins)), root / revision.prefix
