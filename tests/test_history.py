"""`annocov history` and `annocov badge`."""

import shutil
from xml.etree import ElementTree

import pytest

from annocov import open_project
from annocov.api.history import measure_history
from annocov.jobs.worker import Worker

CHANGES_BY_DATE = {
    "2026-01-05": {
        "m.py": "def f(x): ...\ndef g(x): ...",
        "same.py": "def s(): ...",
        "tests/t.py": "def t(): ...",
    },
    "2026-01-20": {
        "m.py": "def f(x: int) -> int: ...\ndef g(x): ...",
        "old.py": "print 'x'",
        ".hidden/h.py": "def h(): ...",
    },
    "2026-02-03": {
        "m.pyi": "def g(x: int) -> int: ...",
        "pyproject.toml": "[tool.annocov]\nexclude = ['old.py']",
    },
}


@pytest.fixture(scope="module")
def template_repository(make_temp_project):
    """A commit for each of `CHANGES_BY_DATE`, tagged v0 to v2. Only v1 is an annotated tag."""
    project = make_temp_project()
    for (date, files), tag_arguments in zip(CHANGES_BY_DATE.items(), ["v0", "-a -m note v1", "v2"], strict=True):
        project.commit(files, GIT_COMMITTER_DATE=f"{date}T12:00:00Z").run_git(f"tag {tag_arguments}")
    return project


@pytest.fixture
def repository(project, template_repository):
    shutil.copytree(template_repository.root, project.root, dirs_exist_ok=True)
    return project


def render_chart(repository, options=""):
    return ElementTree.fromstring(repository.run(f"history --format svg {options}").stdout)


def test_history_point_equals_report_on_its_commit(repository):
    points = repository.run_json("history --every day")["points"]
    assert [point["date"] for point in points] == list(CHANGES_BY_DATE)
    for point, status in zip(points, [0, 1, 0], strict=True):  # the second commit has a syntax error in old.py
        repository.run_git(f"checkout -q {point['commit']}")
        summary = repository.run_json("report", status)["summary"]
        assert summary
        assert summary.items() <= point.items()


@pytest.mark.parametrize(
    ("options", "key", "expected"),
    [
        pytest.param("", "date", ["2026-01-20", "2026-02-03"], id="default"),
        pytest.param("--every week --since 2026-01-10", "date", ["2026-01-20", "2026-02-03"], id="weeks_since_date"),
        pytest.param("--every tag --since v1", "tag", ["v1", "v2"], id="tags_since_ref"),
    ],
)
def test_history_selects_commits(repository, options, key, expected):
    assert [point[key] for point in repository.run_json(f"history {options}")["points"]] == expected


def test_history_rejects_invalid_since_date(repository):
    assert "not a date" in repository.run_error("history --since 01/02/2026")


def test_history_parses_blob_once(repository, monkeypatch):
    parsed_contents, run_job = [], Worker.run_job

    def record_and_run(worker, target, data, *arguments):
        parsed_contents.append(data)
        return run_job(worker, target, data, *arguments)

    repository.write({"tests/t.py": None})  # so that opening the work tree parses no file
    monkeypatch.setattr(Worker, "run_job", record_and_run)
    with open_project(start=repository.root, cache=False) as session:
        measure_history(session, every="day", since=None)
    assert len(parsed_contents) == len(set(parsed_contents)) == 6


def test_history_marks_point_with_unreadable_file(repository):
    repository.commit({"same.py": "def s(:"}, GIT_COMMITTER_DATE="2026-02-04T12:00:00Z")
    repository.commit({"same.py": "def s(): ..."}, GIT_COMMITTER_DATE="2026-02-05T12:00:00Z")
    rows = repository.run("history --every day").stdout.splitlines()[-3:]
    assert [row.endswith("without 1 unreadable file") for row in rows] == [False, True, False]
    chart = render_chart(repository, "--every day --since v2")
    assert ["unreadable" in title.text for title in chart.iterfind(".//{*}title")] == [False, True, False]
    assert [len(line.get("points").split()) for line in chart.iterfind("{*}polyline")] == [2, 2]


def test_history_chart_escapes_tag_name(repository):
    repository.commit().run_git("tag '<b>&'")
    assert "<b>&: 66.6%" in render_chart(repository, "--every tag").findall(".//{*}title")[-1].text


def test_history_renders_text_csv_and_svg(repository):
    assert "2026-02-03" in repository.run("history").stdout.splitlines()[-1]
    assert repository.run("history --format csv").stdout.splitlines()[-1].split(",")[3:5] == ["3", "2"]
    assert len(render_chart(repository).findall("{*}circle")) == 2


def test_badge_renders_svg_and_json(repository):
    repository.run("badge --output badge.svg --label '<a&b>'")
    badge = ElementTree.fromstring(repository.read("badge.svg"))
    assert [element.text for element in badge.iterfind(".//{*}text")] == ["<a&b>", "66.6%"]
    assert repository.run_json("badge").items() >= {"schemaVersion": 1, "label": "typed", "message": "66.6%"}.items()


@pytest.mark.parametrize("command", ["badge", "history"])
def test_output_option_overwrites_chart_but_not_source_file(repository, command):
    original_source = repository.read("m.py")
    assert "may contain source code or settings" in repository.run_error(f"{command} --output m.py")
    assert repository.read("m.py") == original_source
    repository.commit({"chart.svg": "old"}).run(f"{command} --format svg --output chart.svg")
    assert "<svg" in repository.read("chart.svg")
