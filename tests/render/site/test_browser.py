"""The generated site in a browser, loaded from `file://`."""

import re
import shlex
from datetime import UTC, datetime

import pytest
from selenium.webdriver import Keys

from annocov.render.site.urls import build_source_url

HTML_INJECTION = "</script><img src=x onerror=alert(1)>"
LONG_PATH = "lib/sub/a_folder_with_a_rather_long_name/and_a_module_with_a_longer_name_still.py"
FILES = {
    "pyproject.toml": "[tool.annocov]\ndocs = ['guide.md']",
    "guide.md": f"# Guide\n\n```python\nfrom lib.opener import takes\ntakes('{HTML_INJECTION}')\n```\n",
    "lib/__init__.py": "from lib._core import scale as resize, Q\nfrom lib.opener import *\nfrom lib import opener as tools\n",
    "lib/_core.py": f'from typing import Any\ndef scale(x, by: Any) -> int:\n    """{HTML_INJECTION}\n\n    >>> len(1)\n    """\ndef done() -> None: ...\ndef last(y: int): ...\nclass Node:\n    def show(self, how: Any): ...\nclass Q(Node): ...\n',
    "lib/opener.py": f"from typing import Literal\n__all__ = ['takes']\ndef takes(a: int) -> None: ...\ndef wrong(a: Literal['{HTML_INJECTION}'] = 1) -> None: ...\n",
    "lib/sub/<b>&.py": "def ok(a: int) -> int: ...\n",
    "lib/sub/many.py": "".join(f"def f{index}(a): ...\n" for index in range(250)),
    LONG_PATH: "def a_function_whose_name_goes_on_and_on_and_on_and_on(first_parameter, second_parameter): ...\n",
    "tasks.yaml": f"""
        version: 1
        tasks:
        - {{id: A-1, paths: lib/_core.py, note: 'See A-10 and A-100. {HTML_INJECTION}'}}
        - {{id: A-10, paths: lib/sub, after: A-1}}
        - {{id: A-11, paths: lib/opener.py}}
        - {{id: V-1, paths: lib/opener.py, goal: verify, assignee: user-a}}
    """,
}
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def site_project(make_temp_project):
    project = make_temp_project()
    initial_files = {"lib/typed.py": "def f() -> None: ...", "lib/bare.py": "def g(): ..."}
    project.commit(initial_files, GIT_COMMITTER_DATE="2026-01-05T12:00:00Z")
    project.commit({"lib/bare.py": "def g(:"}, GIT_COMMITTER_DATE="2026-02-05T12:00:00Z")
    project.commit(FILES | dict.fromkeys(initial_files), GIT_COMMITTER_DATE="2026-03-05T12:00:00Z")
    project.run("html --examples --verify --strict")
    return project


@pytest.fixture
def open_page(page, site_project):
    site_url = (site_project.root / "annocov-html").as_uri()
    return lambda name, width=1280: page.open_url(f"{site_url}/{name}", width)


def test_treemap_links_to_source_page(open_page):
    page = open_page("index.html")
    page.wait_for_element(".card", "4 of 258 complete")
    page.wait_for_element("#treemap a", "sub/").click()
    page.wait_for_element("#treemap a", "many.py").click()
    page.wait_for_element("h1", "lib/sub/many.py")


def test_table_sorts_filters_and_updates_totals(open_page):
    page = open_page("files.html")
    page.wait_for_element("th button", "Gaps").click()
    assert page.get_column(3) == ["250", "3", "1", "0", "0", "0"]
    page.send_keys(Keys.ENTER)
    assert page.get_column(3) == ["0", "0", "0", "1", "3", "250"]
    page.send_keys("f", "sub", Keys.ESCAPE)
    assert page.get_column(1) == ["lib/sub/<b>&.py", LONG_PATH, "lib/sub/many.py"]
    assert page.get_texts("#total td")[:3] == ["3 of 6", "252", "251"]
    page.send_keys("d")  # handled as a shortcut, since Escape removed the focus from the filter
    page.driver.refresh()
    assert page.get_column(1) == [LONG_PATH, "lib/sub/many.py"]


@pytest.mark.parametrize(
    ("query", "expected_label", "expected_source"),
    [
        ("lib.takes", "lib.takes", "def takes"),
        ("lib.opener.takes", "lib.opener.takes", "def takes"),
        ("lib.tools.takes", "lib.tools.takes", "def takes"),
        ("mine.takes", "lib.takes", "def takes"),
        ("lib.resi", "lib.resize (scale)", "def scale"),
        ("lib.Q.show", "lib.Q.show (Node.show)", "def show"),
        ("_core.last", "lib._core.last", "def last"),
    ],
)
def test_search_finds_function_by_any_alias(open_page, query, expected_label, expected_source):
    page = open_page("tasks.html")
    page.send_keys("/", query)
    page.wait_until(lambda: page.get_texts("#results code")[:1] == [expected_label])
    page.send_keys(Keys.ENTER)
    page.wait_for_element(":target", expected_source)


def test_search_reports_truncated_and_empty_results(open_page):
    page = open_page("index.html")
    page.send_keys("/", "many.f")
    page.wait_for_element("#results button", "20 of 250 shown").click()
    assert len(page.get_texts("#results a")) == 120
    page.send_keys("/", Keys.END, "oo")
    page.wait_for_element("#results", "No function has that name or location.")


def test_findings_are_counted_listed_and_linked(open_page):
    page = open_page("index.html")
    page.wait_for_element("#verify a", "2 findings")
    page.wait_for_element("#examples a", "2 findings").click()
    page.wait_for_element("#total", "2 of 4")
    page.wait_for_element("tbody a", "guide.md:5").click()
    page.wait_for_element(":target", HTML_INJECTION)
    page.wait_for_element("#L5 + .note", "arg-type")
    page.wait_for_element(".note a", "lib/opener.py:3").click()
    page.wait_for_element(":target", "def takes")
    page.wait_for_element("#L4 + .note .hint", "mypy: Incompatible default")
    page.wait_for_element("#L4 + .note a", "V-1").click()
    page.wait_for_element("tbody", HTML_INJECTION)
    page.wait_for_element("tbody .hint", "mypy: Incompatible default")
    page.wait_for_element("dd a", "2 findings").click()
    page.wait_for_element("#total", "2 of 4")
    page.wait_for_element("tbody td", HTML_INJECTION)
    page.wait_for_element("tbody .hint", "mypy: Incompatible default")
    open_page("findings.html").wait_for_element("tbody .hint a", "lib/opener.py:3")


def test_task_page_matches_tasks_show(open_page, site_project):
    page = open_page("tasks.html")
    page.wait_for_element("tbody a", "A-10").click()
    page.wait_for_element("dd", "blocked, depends on A-1")
    page.wait_for_element("dd a", "A-1").click()
    page.wait_for_element("main", HTML_INJECTION)
    assert [label for label in page.get_texts("dd a") if label.startswith("A-")] == ["A-10"]
    assert page.get_column(1) == ["scale (as lib.resize)", "last", "Node.show (as lib.Q.show)"]
    assert page.get_texts(".slots code") == ["x", "by: Any", "return", "how: Any", "return"]
    show_output = site_project.run("tasks show A-1").stdout
    assert all(name in show_output for name in page.get_column(1))
    page.wait_for_element("tbody a", "lib/_core.py:8").click()
    page.wait_for_element(":target", "def last")


def test_task_page_command_checks_listed_gaps(open_page, site_project):
    _, *arguments = shlex.split(open_page("task/A-1.html").wait_for_element("#command").text)
    assert arguments == ["check", "--task", "A-1", "--strict"]
    result = site_project.run_json(f"{shlex.join(arguments)} --base main --no-verify --no-examples", 1)
    assert "A-1 is not done: scale lacks types for x, by" in [finding["message"] for finding in result["findings"]]


@pytest.mark.parametrize("width", [1280, 390])
def test_trend_chart_shows_values_of_every_point(open_page, site_project, width):
    page = open_page("index.html", width)
    last_commit, broken_commit, first_commit = (sha[:10] for sha in site_project.run_git("log --format=%H").split())
    assert [row.split() for row in page.get_texts("#trend tbody tr")] == [
        ["2026-03-05", last_commit, "1.5%", "1.7%"],
        ["2026-02-05", broken_commit, "○", "without", "1", "unreadable", "file", "100%", "100%"],
        ["2026-01-05", first_commit, "50.0%", "50.0%"],
    ]
    page.find_element("#trend circle").click()
    page.wait_for_element("#reading", f"2026-01-05, {first_commit}: 50.0%, 1 of 2 functions")
    page.send_keys(Keys.TAB)
    page.wait_for_element("#reading", f"2026-02-05, {broken_commit}: 100%, 1 of 1 functions without 1 unreadable file")
    assert page.run_script("return document.querySelector('#trend polyline').points.length") == 2


@pytest.mark.parametrize(
    ("url", "expected_rows"),
    [
        ("tasks.html#q=A-1", ["A-1"]),
        ("tasks.html#q=a-", ["A-1", "A-10", "A-11"]),
        ("tasks.html#q=open", ["A-1"]),
        ("tasks.html#q=opener+done", ["A-11"]),
        ("tasks.html#q=review", []),
        ("functions.html#q=A-1+complete", ["done"]),
        ("functions.html#q=lib.tools.takes", ["lib.opener.takes"]),
    ],
)
def test_table_filter_matches_status_and_task_exactly(open_page, url, expected_rows):
    assert open_page(url).get_column(1) == expected_rows


def test_table_state_persists_after_skip_link_and_back_navigation(open_page):
    page = open_page("functions.html#q=many")
    page.send_keys(Keys.TAB, Keys.ENTER)
    assert page.focused_id == "main"
    page.wait_for_element("#total", "250 of 258")
    assert len(page.get_column(1)) == 200
    page.wait_for_element("#more").click()
    link = page.wait_for_element("tbody a", "f249")
    scroll_offset = page.run_script("arguments[0].scrollIntoView(); return scrollY", link)
    link.click()
    page.wait_for_element(":target", "def f249")
    page.driver.back()
    page.wait_for_element("#total", "250 of 258")
    assert len(page.get_column(1)) == 250
    page.wait_until(lambda: abs(page.run_script("return scrollY") - scroll_offset) < 5)


def test_source_page_marks_slots_and_handles_shortcuts(open_page):
    page = open_page(build_source_url("lib/_core.py"))
    assert page.get_texts(".code mark.bare") == ["x", ")", ")"]
    assert page.get_texts(".code mark.any") == ["Any", "Any"]
    page.wait_for_element("#L3", HTML_INJECTION)
    for key, line_number in (("j", 2), ("j", 5), ("j", 8), ("j", 10), ("j", 2), ("k", 10)):
        page.send_keys(key)
        assert page.focused_id == f"L{line_number}"
    page.send_keys("?")
    page.wait_for_element("#keys", "Find a function")
    page.send_keys(Keys.ESCAPE)
    page.wait_until(lambda: not page.find_element("#keys").is_displayed())


def test_next_gap_shortcut_starts_from_scroll_position(open_page):
    page = open_page(build_source_url("lib/sub/many.py") + "#L3")
    page.run_script(
        "scrollBy(0, document.getElementById('L150').getBoundingClientRect().top - document.querySelector('.sticky').offsetHeight - 5)"
    )
    page.send_keys("j")
    assert page.focused_id == "L150"


@pytest.mark.parametrize(
    "name",
    [
        "index.html",
        "files.html",
        "functions.html",
        "tasks.html",
        "findings.html",
        "task/A-10.html",
        "task/V-1.html",
    ],
)
def test_page_fits_mobile_viewport_and_states_commit(open_page, site_project, name):
    page = open_page(name, 390)
    containers = "[document.documentElement, ...document.querySelectorAll('.scroll, #trend')]"
    assert (
        page.run_script(f"return {containers}.filter((element) => element.scrollWidth > element.clientWidth).length")
        == 0
    )
    commit, day = site_project.run_git("rev-parse HEAD")[:10], datetime.now(UTC).date()
    page.wait_for_element("#stamp", f"Commit {commit} · measured {day} · all functions · Any counts as missing")


def test_theme_button_enables_dark_theme(open_page):
    page = open_page("index.html")
    page.wait_for_element("#theme").click()
    assert page.run_script("return getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 24)"
    page.wait_for_element("#theme").click()


def test_site_has_no_external_urls_or_unescaped_html(site_project):
    files = list((site_project.root / "annocov-html").rglob("*.*"))
    assert {".html", ".js", ".css"} <= {file.suffix for file in files}
    for file in files:
        text = file.read_text("utf-8")
        assert not re.search("https?:|url\\(", text), file
        assert file.suffix != ".html" or "<img" not in text, file
