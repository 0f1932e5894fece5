"""The base and head of a change, configured so that the change cannot relax its own checks."""

from dataclasses import dataclass
from functools import cached_property

from annocov.checker.base_config import BaseRevisionConfig
from annocov.config import Config
from annocov.gate.symbol_records import MeasurementScope
from annocov.project import Project
from annocov.source.revision import GitRevision


@dataclass(frozen=True)
class RevisionPair:
    """The base and head projects. Both include the files that either revision measures."""

    base_revision: GitRevision
    base: Project
    head: Project
    base_config: Config
    base_scope: MeasurementScope
    head_scope: MeasurementScope
    base_registry_text: str

    @cached_property
    def changed_paths(self) -> list[str]:
        return sorted({path for path, _ in self.base.tree.blob_ids.items() ^ self.head.tree.blob_ids.items()})

    @property
    def changed_source_paths(self) -> set[str]:
        return {project.get_source_path(path) for project in (self.base, self.head) for path in self.changed_paths}

    @property
    def trusted_config(self) -> BaseRevisionConfig:
        return BaseRevisionConfig(self.base_revision, self.base_config, self.base)
