"""Running mypy. These tests use the real mypy, so they fail when a new version changes its messages."""

import shutil
import tarfile

import pytest

from annocov.checker.build import MypyBuild
from annocov.checker.context import open_mypy_context
from annocov.checker.diagnostics import Callee, DiagnosticSpan
from tests.checker.example_checks import ARG_TYPE_PROJECT, list_finding_codes

CLASS = "class A:\n    def m(self, x: int) -> None: ...\n"
# The text of a module, and the expected fields of its only diagnostic.
EXPECTED_FIELDS = {
    "len(12)": {"code": "arg-type", "callee": Callee("len"), "span": DiagnosticSpan(1, 4, 1, 6)},
    f"{CLASS}A().m()": {"callee": Callee("m", "A")},
    f"{CLASS}x = A().m(1)": {"callee": Callee("m", "A")},
    f"{CLASS}A().m(1, x=1)": {"callee": Callee("m", "A")},
    "# mypy: disallow-untyped-calls\ndef f(x): ...\nf(1)": {"callee": Callee("f")},
    "x: int = ''": {"callee": None, "missing_module": None, "is_missing_module_attribute": False},
    "import os.nowhere": {"missing_module": "os.nowhere", "stub_package": None},
    "import croniter": {"missing_module": "croniter", "stub_package": "types-croniter"},
    "from os import nothing": {"is_missing_module_attribute": True},
    "x = 1  # type: ignore[misc]": {"code": "unused-ignore", "unused_codes": set()},
    "len(1)  # type: ignore[arg-type, misc, index]": {"unused_codes": {"misc", "index"}},
    f"{CLASS}A.m = lambda self, x: None  # type: ignore[assignment]": {"narrower_codes": {"method-assign"}},
    "import asyncio\ndef f() -> None:\n    async with asyncio.Lock(): ...": {"is_outside_async_function": True},
    f"{CLASS}class A: ...": {"message": 'Name "A" already defined'},
    "break": {"code": "syntax"},
}


@pytest.fixture(scope="module")
def diagnostics(build_project):
    project = build_project({"m.py": ""})
    with open_mypy_context(project) as context:
        build = MypyBuild(context, project)
        return build.wait_for(build.start(EXPECTED_FIELDS))


@pytest.mark.xdist_group("checker_build")
@pytest.mark.parametrize("text", list(EXPECTED_FIELDS))
def test_build_parses_diagnostic_fields(diagnostics, text):
    [diagnostic] = diagnostics[text]
    assert {name: getattr(diagnostic, name) for name in EXPECTED_FIELDS[text]} == EXPECTED_FIELDS[text]


def test_build_disables_every_form_of_ignore_errors(project):
    project.write(ARG_TYPE_PROJECT | {"pyproject.toml": '[tool.mypy]\n"ignore_errors" = true'})
    assert list_finding_codes(project) == ["arg-type"]
    project.write({"mypy.ini": "[mypy]\nno_ignore_errors = False\n[mypy-*]\nignore_errors = True"})
    assert list_finding_codes(project) == ["arg-type"]


def test_build_resolves_paths_and_plugins_relative_to_settings_file(project):
    plugin = """
        import mypy.plugin
        class Plugin(mypy.plugin.Plugin):
            def __init__(self, options):
                super().__init__(options)
                assert "colour = red" in open(options.config_file).read()
        start = lambda version: Plugin
    """
    settings = "[mypy]\nmypy_path = $MYPY_CONFIG_FILE_DIR/stubs\nplugins = plug.py:start\n[plug]\ncolour = red"
    project.write({".ci, old/mypy.ini": settings, ".ci, old/plug.py": plugin, ".ci, old/stubs/dep.pyi": "n: int"})
    project.write({"m.py": '"""\n>>> import dep\n>>> len(dep.n)\n"""\n'})
    assert list_finding_codes(project, "examples --mypy-config '.ci, old/mypy.ini'") == ["arg-type"]


def test_build_names_original_settings_file_in_warnings_and_errors(project):
    stderr = project.write(ARG_TYPE_PROJECT | {"setup.cfg": "[mypy]\nunheard_of = 1"}).run("examples", 1).stderr
    assert "setup.cfg" in stderr
    assert "mypy ignored a setting: [mypy]: Unrecognized option: unheard_of" in stderr
    assert "setup.cfg" in project.write({"setup.cfg": "[mypy]\nplugins = nowhere"}).run_error("examples")
    override = "[[tool.mypy.overrides]]\nmodule = 'a'\nwarn_unreachable = {}\n"
    project.write({"pyproject.toml": override.format("true") + override.format("false")})
    assert "pyproject.toml: toml config file contains" in project.run_error("examples")


def test_build_reuses_restored_cache_in_new_clone(project, cache, tmp_path_factory):
    marker_file = tmp_path_factory.mktemp("marker") / "checked"
    plugin = f"""
        import mypy.plugin
        class Plugin(mypy.plugin.Plugin):
            def get_function_hook(self, name):
                open({str(marker_file)!r}, "a").close()
        plugin = lambda version: Plugin
    """
    files = ARG_TYPE_PROJECT | {"mypy.ini": "[mypy]\nplugins = .plug.d/plug.py", ".plug.d/plug.py": plugin}
    expected = project.write(files).run_json("examples", 1)
    marker_file.unlink()
    with tarfile.open(
        marker_file.with_name("cache.tar"), "w", format=tarfile.GNU_FORMAT
    ) as archive:  # truncates mtimes
        archive.add(cache, ".")
    shutil.rmtree(cache)
    shutil.unpack_archive(marker_file.with_name("cache.tar"), cache, filter="data")
    shutil.rmtree(project.root)
    assert project.write(files).run_json("examples", 1) == expected
    assert not marker_file.exists()


@pytest.mark.parametrize(
    "settings",
    [
        "[mypy-pkg.*]\nfollow_imports = skip",
        "[mypy]\nfollow_imports = skip\njunit_xml = junit.xml\nhtml_report = html\nlinecount_report = lines",
    ],
    ids=["module section", "global section with reports"],
)
def test_build_overrides_follow_imports_and_report_options(project, settings):
    source = "def f(x: int) -> None:\n    '''\n    >>> f('')\n    '''\n"
    project.write({"mypy.ini": settings, "pkg/__init__.py": "", "pkg/a.py": source})
    assert list_finding_codes(project) == ["arg-type"]
    assert sorted(path.name for path in project.root.iterdir()) == ["mypy.ini", "pkg"]


def test_build_accepts_explicit_import_of_init_module(project):
    module = "from .__init__ import N\nimport pkg.__init__\ndef f() -> str:\n    return 1"
    project.write({"pkg/__init__.py": "N: int = 1", "pkg/a.py": module})
    assert list_finding_codes(project, "verify") == ["wrong-annotation"]
