"""The files that `annocov html` writes. test_browser.py tests their behaviour in a browser."""

import re
import venv

import pytest

from annocov.render.site.search_index import build_search_index


def read_stamp(project, name="index.html"):
    html = project.read(f"annocov-html/{name}").partition('<p id="stamp" class="quiet">')[2].partition("</p>")[0]
    return " ".join(re.sub("<.*?>", "", html).split())


def test_html_page_states_commit_and_scope(project):
    registry = "version: 1\nscope: public\ntasks:\n- {id: A-1, paths: lib/a.py}"
    files = {
        "lib/a.py": "def f(): ...",
        "tasks.yaml": registry,
        "pyproject.toml": "[tool.annocov]\nscope = 'all'",
    }
    project.write(files).run("html")
    assert re.fullmatch(r"No commit · measured [\d-]+ · all functions", read_stamp(project))
    assert read_stamp(project, "task/A-1.html").endswith("public functions")
    project.commit().write({"lib/b.py": "", "mypy.ini": "[mypy]"})
    project.run("html lib --scope exported --no-strict --standalone --mypy-config mypy.ini")
    assert read_stamp(project).startswith(f"Commit {project.run_git('rev-parse HEAD')[:10]} with uncommitted changes")
    assert read_stamp(project).endswith("exported functions in lib")


def test_html_task_command_includes_options_of_run(project):
    registry = "version: 1\ntasks:\n- {id: A-1, paths: lib/a.py}"
    project.write(
        {
            "lib/a.py": "def f(): ...",
            "tasks.yaml": registry,
            "pyproject.toml": "[tool.annocov]",
            "my.ini": "[mypy]",
        }
    )
    project.run("html --scope public --no-strict --standalone --mypy-config ../my.ini", cwd="lib")
    expected_command = "annocov check --task A-1 --scope public --no-strict --standalone --mypy-config my.ini<"
    assert expected_command in project.read("annocov-html/task/A-1.html")


def test_html_includes_markdown_files_of_path_argument(project):
    project.write({"lib/a.py": "def f(): ...", "lib/guide.md": "```python\nlen(1)\n```"})
    project.run("html lib --examples")
    [page] = project.root.glob("annocov-html/source/lib-guide-md-*.html")
    assert "arg-type" in page.read_text("utf-8")


def test_html_omits_interpreter_path(project, tmp_path_factory):
    environment = tmp_path_factory.mktemp("private-environment")
    venv.create(environment, symlinks=True)
    project.write({"a.py": 'def f():\n    """\n    >>> import not_installed\n    """'})
    project.run(f"html --examples --python {environment}")
    assert "Install not_installed" in project.read("annocov-html/data-findings.js")
    files = list(project.root.glob("annocov-html/**/*.*"))
    assert files
    for file in files:
        assert "private-environment" not in file.read_text("utf-8"), file


def test_search_index_resolves_aliases_to_functions(build_project):
    source = "class A:\n    def size(self): ...\n    length = size\ndef f(): ...\ng = f\nA.h = f"
    project = build_project({"lib/__init__.py": "from lib._a import A, g", "lib/_a.py": source})
    function_by_alias = {
        f"{namespace.name}.{member.name}": project.functions[index].name
        for namespace in build_search_index(project, project.functions)
        for member in namespace.members
        for index in member.function_indices
    }
    assert function_by_alias.items() >= {"lib.g": "f", "lib.A.length": "A.size", "lib.A.h": "f"}.items()


@pytest.mark.parametrize("max_block_count", [0, 2])
@pytest.mark.parametrize("has_existing_site", [False, True])
def test_html_recovers_after_failed_write(project, max_block_count, has_existing_site):
    project.write({"a.py": "def f(): ..."})
    if has_existing_site:
        project.run("html")
    project.command = ("sh", "-c", f'ulimit -f {max_block_count}; exec "$@"', "sh", *project.command)
    assert "cannot write" in project.run_subprocess("html --no-cache", 2).stderr
    project.run("html")
    assert [file.name for file in project.root.glob("annocov-html/.*")] == [".gitignore"]


def test_html_replaces_and_deletes_only_generated_files(project):
    project.write({"a.py": "def f(): ...", "b.py": "def g(): ...", "out/notes.txt": "mine"}).run("html --output out")
    [page] = project.root.glob("out/source/a-py-*.html")
    project.write({"out/source/copy.html": page.read_bytes(), "a.py": None}).run("html --output out")
    assert (page.exists(), project.read("out/notes.txt"), (page.parent / "copy.html").exists()) == (
        False,
        "mine",
        True,
    )
    assert "not written by annocov" in project.write({"out/index.html": "mine"}).run_error("html --output out")
    assert project.read("out/index.html") == "mine"
