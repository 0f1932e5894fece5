"""Fixtures for the tests of the gate: in-memory revisions and GitHub events."""

import json

import pytest

from annocov.gate.baseline import format_baseline, parse_baseline
from annocov.gate.checks import CheckRun
from annocov.gate.comparison import compare_snapshots
from annocov.gate.snapshot import build_snapshot
from annocov.gate.symbol_records import MeasurementScope
from annocov.source.paths import to_source_path

LINT_RULES = ("blanket-ignore",)


@pytest.fixture(scope="session")
def build_revision(build_project):
    """A function that returns a project and its snapshot. `files` is contents by path, or the text of m.py."""

    def build(files, scope="all", **settings):
        project = build_project({"m.py": files} if isinstance(files, str) else files, **settings)
        check_output = CheckRun(project, scope, LINT_RULES, None).finish()
        measurements = [MeasurementScope(scope, project.is_included)]
        fingerprint_paths = set(map(to_source_path, project.included_paths))
        return project, build_snapshot(project, measurements, LINT_RULES, check_output, fingerprint_paths)

    return build


@pytest.fixture(scope="session")
def compare_revisions(build_revision):
    """A function that returns two comparisons: with `old_files` as the base revision, and with their baseline."""

    def compare(old_files, new_files, scope="all", **settings):
        _, base_snapshot = build_revision(old_files, scope, **settings)
        head, head_snapshot = build_revision(new_files, scope, **settings)
        baseline = parse_baseline(format_baseline(base_snapshot), "baseline")
        return compare_snapshots(base_snapshot, head_snapshot, head), compare_snapshots(baseline, head_snapshot, head)

    return compare


@pytest.fixture
def set_github_event(monkeypatch, tmp_path_factory):
    """A function that writes its keyword arguments as the event payload, and sets `GITHUB_EVENT_PATH`."""

    def set_event(**payload):
        event_file = tmp_path_factory.mktemp("event") / "event.json"
        event_file.write_text(json.dumps(payload))
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(event_file))

    return set_event
