"""The site in a browser: locations, task pages, the directory tree, focus, and the overview."""

import json
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from selenium.webdriver import Keys

from annocov.render.site.urls import build_source_url, build_task_url

NESTED_PATH = "web/contrib/administration/templatetags/modification_helpers/functional.py"
FILES = {
    "web/__init__.py": "",
    "web/constants.py": "registry = {}\n",
    "web/shortcuts.py": "def copy(a): ...\n\ndef render(a):\n    def escape(b):\n        return b\n    return escape\n",
    "web/happy.py": 'def pyramid() -> None:\n    """\n    >>> pyramid(<your value>)\n    """\n'
    + "\n" * 200
    + "x = 1\n",
    "web/off.py": "# mypy: ignore-errors\n",
    NESTED_PATH: 'def pad(text: str, width=8):\n    """Pad.\n\n    Args:\n        width (int): The width.\n    """\n',
    "web/wrong.py": "def f(a: int = '') -> None: ...\n",
    "tasks.yaml": f"""
        version: 1
        tasks:
        - {{id: docs 1, paths: {NESTED_PATH}}}
        - {{id: V-1, paths: web/wrong.py, goal: verify}}
    """,
}
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def site_project(make_temp_project):
    """A site whose history has eleven monthly commits, then a burst of commits in three days."""
    project, start = make_temp_project(), datetime(2025, 1, 15, tzinfo=UTC)
    times = [start + timedelta(days=30 * index) for index in range(11)]
    times += [start + timedelta(days=335, hours=6 * index) for index in range(12)]
    for time in times[:-1]:
        project.commit({"web/shortcuts.py": FILES["web/shortcuts.py"]}, GIT_COMMITTER_DATE=time.isoformat())
    project.commit(FILES, GIT_COMMITTER_DATE=times[-1].isoformat())
    project.run("html --examples --verify")
    return project


@pytest.fixture
def open_page(page, site_project):
    site_url = (site_project.root / "annocov-html").as_uri()
    return lambda name, width=1280: page.open_url(f"{site_url}/{name}", width)


@pytest.mark.parametrize(
    ("query", "expected_lines"),
    [
        ("web/shortcuts.py", [1, 3, 4]),
        ("shortcuts.py", [1, 3, 4]),
        ("web\\shortcuts.py:5:9", [4, 3]),
        ("web/shortcuts.py:1", [1]),
        ("other/absent.py", []),
    ],
)
def test_search_and_filter_find_functions_by_location(open_page, query, expected_lines):
    expected = [f"web/shortcuts.py:{line}" for line in expected_lines]
    page = open_page("functions.html")
    page.send_keys("f", query, Keys.ESCAPE)
    assert sorted(page.get_column(2)) == sorted(expected)
    page.send_keys("/", query)
    page.wait_for_element("#results li")
    assert [text.split()[0] for text in page.get_texts("#results span")] == expected


def test_trend_has_the_monthly_points_of_history(open_page, site_project):
    points = site_project.run_json("history --every month")["points"]
    assert len(points) == 12
    assert open_page("index.html").get_texts("#trend tbody code") == [point["commit"][:10] for point in points[::-1]]


def test_overview_shows_status_rows_and_change(open_page, site_project):
    page = open_page("index.html")
    expected = [str(row["count"]) for row in site_project.run_json("status", 1)["rows"]]
    assert page.get_texts("#status tbody .number") == expected
    page.wait_for_element("#change", "Since 2025-11-11: +2 complete, +1 to annotate")


def test_overview_lists_unchecked_files_and_examples(open_page):
    page = open_page("index.html")
    page.wait_for_element("#examples summary", "1 example not checked").click()
    page.wait_for_element("#examples li", "web/happy.py:3: it has placeholders")
    page.wait_for_element("#verify summary", "1 file not verified").click()
    page.wait_for_element("#verify li a", "web/off.py:1").click()
    page.wait_for_element(":target", "ignore-errors")


def test_task_page_has_defaults_proposals_and_commands_that_run(open_page, site_project):
    page = open_page(build_task_url("docs 1"))
    assert page.get_texts(".slots code") == ["width = 8", "return"]
    page.wait_for_element(".slots .hint", "documented: int; proposed: int")
    page.wait_for_element("dd", "annocov draft --task 'docs 1'")
    assert page.run_script("return document.querySelector('tbody .file').getClientRects().length") == 1
    _, *arguments = shlex.split(page.wait_for_element("#claim").text)
    assert arguments == ["tasks", "claim", "docs 1"]
    assert "annocov tasks claim 'docs 1'" in site_project.run("tasks show 'docs 1'").stdout


def test_task_row_shows_findings_for_other_goal(open_page):
    assert open_page("tasks.html#q=V-1").get_texts("tbody .number") == ["", "", "", "", "0", "1"]


@pytest.mark.parametrize("order", ["Complete", "-Complete"])
def test_files_without_functions_sort_last(open_page, order):
    cells = [text.strip() for text in open_page(f"files.html#sort={order}").get_column(4)]
    assert [cell == "-" for cell in cells] == [False] * 4 + [True] * 3


def test_breadcrumb_opens_directory_in_tree(open_page):
    page = open_page(build_source_url(NESTED_PATH))
    page.wait_for_element("h1 a", "administration").click()
    page.wait_for_element("#tree a[aria-current]", "administration")
    assert page.get_column(1) == [NESTED_PATH]
    page.wait_for_element("#tree a", "All files").click()
    page.wait_for_element("#total", "7 of 7")


def test_file_name_stays_visible_at_linked_line(open_page):
    page = open_page(build_source_url("web/happy.py") + "#L200")
    page.wait_until(lambda: page.run_script("return scrollY") > 1000)
    assert page.run_script("return document.querySelector('h1').getBoundingClientRect().top") >= 0


def test_tab_past_last_result_closes_list(open_page):
    page = open_page("index.html")
    page.send_keys("/", "pyramid")
    page.wait_for_element("#results a", "pyramid")
    page.send_keys(Keys.TAB, Keys.TAB)
    assert page.focused_id == "theme"
    assert not page.find_element("#results").is_displayed()


def test_treemap_breadcrumb_keeps_focus(open_page):
    page = open_page("index.html#in=web/contrib/")
    page.wait_for_element("#trail a", "web").send_keys(Keys.ENTER)
    page.wait_for_element("#treemap a", "shortcuts.py")
    assert page.run_script("return document.activeElement.textContent") == "web"


def test_key_press_while_table_loads_raises_no_error(page, site_project):
    site = site_project.root / "annocov-html"
    script = f"<script>document.body.dispatchEvent(new KeyboardEvent('keydown', {json.dumps({'key': 'f', 'bubbles': True})}))</script>"
    html = (site / "files.html").read_text("utf-8").replace('<script src="data-', f'{script}<script src="data-')
    (site / "loading.html").write_text(html, "utf-8")
    page.open_url((site / "loading.html").as_uri(), 1280).wait_for_element("#total", "7 of 7")
    assert page.focused_id == "filter"
