import pytest
from hypothesis import given
from hypothesis import strategies as st

from annocov.campaign.table_import.tables import parse_table
from annocov.errors import AnnocovError

TABLES = {
    "chinese_markdown": "# 任务\n\n| 序号 | 文件 | API 数量 | 认领人 Github id | PR 链接 |\n|:-|-|-|-|-|\n| 🚧B-01 | `lib/`<br>`a.py` | 3 | 🙋@x<br/>🚧@user-a<br/> | o/r#11 |\n| ~~C-2~~ | ~~b.py~~ | 1 | | |\n\n| a | b |\n|-|-|\n| 1 | 2 |",
    "english_markdown": "Task | File | Owner | PR | Status\n--- | --- | --- | --- | ---\nB-01 | [lib/a.py](x) | [@user-a](y) | [#11](z/pull/11) | In review\nC-2 | b.py | | | 🟡",
    "csv": "id,path,assignee,pr,status\nB-01,lib/a.py,user-a,11,\nC-2,b.py,,,dropped",
    "spreadsheet_csv": '\ufeffTyping tasks;;;;\r\n;;;;\r\nID;File Path;Claimed by;Pull request;State\r\n"B-01";lib/a.py;@user-a;11.0;REVIEW\r\n;;;;\r\nC-2;b.py;;;Dropped\r\n',
    "tsv": "No.\tFile\tAssignee\tPR\n🚧 B-01\tlib/a.py\tuser-a\thttps://example.com/o/r/pull/11\n🟡C-2\tb.py\t\t",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=list(TABLES))
def test_parse_table_reads_every_format(text):
    rows = [(row.id, "".join(row.path_parts), row.status, row.assignee, row.pr) for row in parse_table(text, "table")]
    assert rows == [("B-01", "lib/a.py", "review", "user-a", "11"), ("C-2", "b.py", "dropped", None, None)]


def test_import_reports_disagreements_and_skipped_rows(project):
    table = "| id | file | assignee | PR |\n|-|-|-|-|\n| ✅1 | python/lib/done.py | ✅@a | #5 |\n| ✅2 | lib/gap.py | ✅@b | #6 |\n"
    table += "| 🔵3 | lib/gone.py | | |\n| ? | lib/x.py | | |\n| 01 | lib/y.py | | |\n| 4 | lib/gap.py | | |\n| 5 | ../z.py | | |\n"
    project.write({"lib/done.py": "def f() -> None: ...", "lib/gap.py": "def g(): ...", "table.md": table})
    assert "+  - id: 2" in project.run("tasks import table.md --dry-run").stdout
    assert not (project.root / "tasks.yaml").exists()
    result = project.run_json("tasks import table.md")
    assert (
        [issue["line"] for issue in result["disagreements"]],
        [issue["line"] for issue in result["left_out"]],
    ) == ([4, 5], [6, 7, 8, 9])
    assert [(task["status"], task["assignee"]) for task in project.run_json("tasks list")["tasks"]] == [
        ("done", "a"),
        ("open", "b"),
        ("missing", None),
    ]
    assert project.run_json("tasks import table.md")["imported"] == 0


def test_import_rejects_unreadable_tables(project):
    project.write(
        {
            "a.py": "",
            "gbk.csv": "序号,文件\n1,a.py".encode("gb18030"),
            "none.md": "Prose.",
            "huge.csv": b"," * (2**23 + 1),
        }
    )
    assert "--encoding" in project.run_error("tasks import gbk.csv")
    assert "no table of tasks" in project.run_error("tasks import none.md")
    assert "limit of 8 MiB" in project.run_error("tasks import huge.csv")
    assert project.run_json("tasks import gbk.csv --encoding gb18030")["imported"] == 1


@given(
    st.lists(st.sampled_from([*'|,;\n\r"`@#✅[]()\\ ', "~~", "<br>", "B-1", "a.py", "9"]), max_size=40).map("".join),
    st.sampled_from("|,"),
)
def test_parse_table_returns_rows_or_raises_for_any_text(text, delimiter):
    try:
        rows = parse_table(delimiter.join(["id", "file", "assignee", "pr\n"]) + text, "table")
    except AnnocovError as error:
        assert str(error).startswith("table")
    else:
        assert all(row.line > 1 and (row.pr is None or row.pr.isdecimal()) for row in rows)


def parse_row(column, cell):
    return parse_table(f"id\tfile\t{column}\n1\ta.py\t{cell}\n", "table")[0]


@pytest.mark.parametrize("delimiter", [",", "|"])
@pytest.mark.parametrize(("id_cell", "expected_id"), [("A-2", "A-2"), ("A-2b", ""), ("", "")])
def test_parse_table_does_not_treat_row_with_column_keywords_as_header(delimiter, id_cell, expected_id):
    text = f",id,file,assignee,note\n,{id_cell},lib/modules,b,id can be str\n,A-4,d.py,c,2\n"
    rows = parse_table(text.replace(",", delimiter), "table")
    assert [(row.id, row.assignee) for row in rows] == [(expected_id, "b"), ("A-4", "c")]


def test_parse_table_reads_rows_of_multiple_tables():
    text = "|id|file|Q1|owner|pr|\n|-|-|-|-|-|\n|1|a.py|\n\nProse | here\n\n|2|b.py|\n|3|c.py||x||\n\n"
    text += "|year|count|a|b|c|\n|-|-|-|-|-|\n|2024|5|1|2|3|\n\n|file|id|\n|-|-|\n|d.py|4|\n"
    assert [(row.id, *row.path_parts) for row in parse_table(text, "table")] == [
        ("1", "a.py"),
        ("2", "b.py"),
        ("3", "c.py"),
        ("4", "d.py"),
    ]


def test_parse_table_rejects_unclosed_quote():
    with pytest.raises(AnnocovError, match=r"table:2: .*quote left open"):
        parse_table('id,file,note\n1,a.py,"oops\n2,b.py,\n', "table")


UNFINISHED_STATUSES = (
    "Not yet done|Half done|To be done|50% complete|未完成|isn't merged|Done?|done: no|1/2 done|Nearly finished|"
    "done except f|Will be merged|un-done|Incomplete|部分完成|not claimed|not dropped|❌|✅ not yet|~~done~~"
)


@pytest.mark.parametrize("status", UNFINISHED_STATUSES.split("|"))
def test_status_cell_is_free_when_done_is_qualified(status):
    assert parse_row("status", status).status == "free"


@pytest.mark.parametrize(
    "status",
    ["**Done**", "Merged in #12", "PR merged", "100% complete", "已完成", "done 2024-06-01", "✅ thanks"],
)
def test_status_cell_is_merged_when_done(status):
    assert (parse_row("status", status).status, parse_row("status", status).warnings) == ("merged", ())


UNASSIGNED_CELLS = "Unassigned|(none)|Not assigned|nobody yet|no-one|_unclaimed_|TBD|N/A|—|?|help wanted|待认领|暂无"


@pytest.mark.parametrize("cell", UNASSIGNED_CELLS.split("|"))
def test_assignee_cell_is_none_when_placeholder(cell):
    assert (parse_row("assignee", cell).assignee, parse_row("assignee", cell).status) == (None, "free")


@pytest.mark.parametrize("cell", ["1 234", "1\u00a0234", "1,234", "1.234", "PR 1 234", "#1234 (2 commits)", "pr1234"])
def test_pr_cell_accepts_number_formats(cell):
    assert parse_row("pr", cell).pr == "1234"


@pytest.mark.parametrize("cell", ["101 234", "101,102", "1.2E+04", "2024/06/12"])
def test_pr_cell_warns_when_ambiguous(cell):
    row = parse_row("pr", cell)
    assert row.pr is None
    assert repr(cell) in row.warnings[0]


def test_import_reports_ambiguous_cells_and_resolves_logins_and_external_stubs(project):
    source = "def f(x): ...\n"
    table = "id,file,owner,status\n1,lib/m.py,@user-a,Half done\n2,lib-stubs/m.pyi,,\n3,lib/n.py,Bob,\n"
    files = {"lib/__init__.py": "", "lib/m.py": source, "lib/n.py": source, "lib-stubs/__init__.pyi": ""}
    result = project.write(files | {"lib-stubs/m.pyi": source, "t.csv": table}).run_json("tasks import t.csv")
    assert ["'Half done'" in issue["message"] for issue in result["disagreements"]] == [True]
    assert [issue["message"] for issue in result["left_out"]] == ["2 names lib/m.py, which belongs to 1"]
    board = project.run("tasks board").stdout
    assert "| @user-a |" in board
    assert "| Bob |" in board
