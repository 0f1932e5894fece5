"""Open the base and the head of a change, with settings that the change cannot relax."""

import os
from contextlib import suppress

from msgspec.structs import replace

from annocov.campaign.registry.parser import parse_registry, with_task_paths
from annocov.checker.base_config import BaseRevisionConfig
from annocov.checker.settings_file import with_stub_roots
from annocov.config import Config, Scope, Settings, parse_settings
from annocov.errors import AnnocovError
from annocov.gate.base.revision_pair import RevisionPair
from annocov.gate.symbol_records import MeasurementScope
from annocov.lint.rule_registry import select_rules
from annocov.project import Project, build_read_filter
from annocov.source.revision import GitRevision, normalize_work_tree


def read_revision_settings(revision: GitRevision) -> Settings | None:
    """Return the settings of `revision`, or None if they are absent or invalid."""
    data = revision.read_blob("pyproject.toml")
    with suppress(AnnocovError):
        return parse_settings(data or b"", revision.commit)
    return None


def _load_revision_config(config: Config, revision: GitRevision) -> Config:
    """Return the configuration of `revision`, with the command-line overrides of `config`."""
    settings = read_revision_settings(revision)
    flags = {name: getattr(config.settings, name) for name in config.overridden_settings}
    return replace(config, settings=replace(settings or Settings(), **flags), task_paths=())


def _merge_stricter_settings(base: Settings, head: Settings) -> Settings:
    """Return the stricter of `base` and `head`, so that disabling a check affects only later changes."""
    rules = select_rules(head, default_rules=())
    with suppress(AnnocovError):
        rules += select_rules(base, default_rules=())
    thresholds = [settings.fail_under for settings in (base, head) if settings.fail_under is not None]
    return replace(
        head,
        strict=base.strict or head.strict,
        verify="all" if base.verify == "all" else head.verify,
        fail_under=max(thresholds, default=None),
        select=tuple(rules),
        ignore=(),
        python=base.python,
    )


def build_revision_pair(
    project: Project, scope: Scope, scope_flag: Scope | None, revision: GitRevision
) -> RevisionPair:
    head_config, base_config = project.config, _load_revision_config(project.config, revision)
    config = replace(head_config, settings=_merge_stricter_settings(base_config.settings, head_config.settings))
    head_filter, base_filter = build_read_filter(head_config), build_read_filter(base_config)
    base_tree = revision.load_tree(lambda path: head_filter(path) or base_filter(path), head_config.path_arguments)
    # pre-commit checks a commit, which will not contain untracked files.
    head_tree = normalize_work_tree(
        project.tree, revision.object_reader, base_tree.blob_ids, tracked_only=bool(os.environ.get("PRE_COMMIT"))
    )

    registry_text = (revision.read_blob(base_config.settings.registry) or b"").decode(errors="replace")
    registry_scope = None
    with suppress(AnnocovError):
        registry_scope = parse_registry(registry_text, base_config.settings.registry)[0].scope
    is_in_base = Project(with_task_paths(base_config, registry_text), base_tree, project.runner).is_included
    is_in_head = Project(head_config, head_tree, project.runner).is_included
    head_scope = MeasurementScope(scope, lambda path: head_filter(path) and is_in_head(path))
    base_scope = MeasurementScope(scope_flag or base_config.settings.scope or registry_scope or "all", is_in_base)

    def is_included(path: str) -> bool:
        return head_scope.includes_path(path) or (path in base_tree.blob_ids and is_in_base(path))

    stub_roots = with_stub_roots(base_config, BaseRevisionConfig(revision, base_config, project).read_file).stub_roots
    base = Project(replace(config, stub_roots=stub_roots), base_tree, project.runner, is_included)
    head = Project(config, head_tree, project.runner, is_included)
    return RevisionPair(revision, base, head, base_config, base_scope, head_scope, registry_text)
