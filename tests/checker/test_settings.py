"""Finding, parsing and rewriting the settings of mypy."""

import tomllib
from pathlib import Path

import pytest

from annocov.checker.settings import PerModuleSection, parse_mypy_settings
from annocov.checker.settings_file import find_mypy_settings, write_mypy_settings
from annocov.config import Config, Settings
from annocov.errors import AnnocovError

# File names and texts that all set `ignore_errors` and `strict`.
SYNTAX_CASES = {
    "plain": ("a.toml", "[tool.mypy]\nignore_errors = true\nstrict = true"),
    "quoted": ("a.toml", '[tool."mypy"]\n"ignore_errors" = true\n\'strict\' = true'),
    "inline": ("a.toml", "tool = { mypy = { ignore_errors = true, strict = true } }"),
    "dotted": ("a.toml", "tool.mypy.ignore_errors = true\ntool.mypy.strict = true"),
    "under tool": ("a.toml", "[tool]\nmypy.ignore_errors = 'yes'\nmypy.strict = true"),
    "toml with CRLF": ("a.TOML", "[tool.mypy]\r\nignore_errors = true\r\nstrict = true\r\n"),
    "ini with CRLF": ("a.ini", "[mypy]\r\nIgnore_Errors: on\r\nstrict = true\r\n"),
    "ini with a BOM": ("a.cfg", "\ufeff[mypy]\nignore_errors =\n  True\nstrict = true"),
    "ini defaults": ("a.ini", "[DEFAULT]\nignore_errors = 1\n[mypy]\nstrict = true"),
}
TOML_SETTINGS = """
[tool.pydantic-mypy]
init_typed = true
[tool.mypy]
exclude = ['a\\.py', "é"]
[[tool.mypy.overrides]]
module = ["a.*", "b"]
ignore_errors = true
implicit_reexport = false
[[tool.mypy.overrides]]
module = "c"
"""
INI_SETTINGS = """
[mypy]
always_true = A,
    B%
[mypy-a.*,b]
ignore_errors = True
implicit_reexport = False
[mypy-c]
[mypy.plugins.django-stubs]
django_settings_module = site.settings
"""


def parse_text(name, text):
    return parse_mypy_settings(text.encode(), Path(name))


@pytest.mark.parametrize("case_name", list(SYNTAX_CASES))
def test_drop_options_handles_every_syntax(case_name):
    name, text = SYNTAX_CASES[case_name]
    settings = parse_text(name, text)
    assert set(settings.options) == {"ignore_errors", "strict"}
    assert list(parse_text(name, settings.drop_options("ignore_errors").format_file()).options) == ["strict"]


@pytest.mark.parametrize(
    ("name", "text", "false_value"),
    [("a.toml", TOML_SETTINGS, False), ("a.ini", INI_SETTINGS, "False")],
    ids=["toml", "ini"],
)
def test_drop_options_preserves_module_and_plugin_sections(name, text, false_value):
    settings = parse_text(name, text).drop_options("ignore_errors")
    assert settings.module_sections == (
        PerModuleSection(("a.*", "b"), {"implicit_reexport": false_value}),
        PerModuleSection(("c",), {}),
    )
    assert settings.other_sections
    assert parse_text(name, settings.format_file()) == settings


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("a.toml", b"[tool.mypy", "a.toml"),
        ("a.toml", b"tool.mypy = 1", "must be a table"),
        ("a.toml", b"[tool.mypy.overrides]\nmodule = 'a'", "array of tables"),
        ("a.toml", b"[[tool.mypy.overrides]]\nstrict = true", "needs `module`"),
        ("a.ini", b"[mypy]\na = 1\na = 2", "already exists"),
        ("a.ini", b"[mypy]\n# \xff", "UTF-8"),
    ],
)
def test_parse_mypy_settings_rejects_invalid_file(name, data, expected_message):
    with pytest.raises(AnnocovError, match=expected_message):
        parse_mypy_settings(data, Path(name))


# The files, and the path of the expected settings file. The project is in `repository/project`.
SEARCH_CASES = {
    "table of another tool": (
        {"pyproject.toml": "[tool.mypy_baseline]", "setup.cfg": "[mypy]"},
        "setup.cfg",
    ),
    "section of another tool": ({"setup.cfg": "[mypy_other]", "../mypy.ini": "[mypy]"}, "../mypy.ini"),
    "commented table": ({"pyproject.toml": "# [tool.mypy]", "setup.cfg": "[mypy-a]"}, None),
    "inline table": ({"pyproject.toml": "[tool]\nmypy = {}", "setup.cfg": "[mypy]"}, "pyproject.toml"),
    "dedicated file has priority": ({".mypy.ini": "[mypy-a]", "pyproject.toml": "[tool.mypy]"}, ".mypy.ini"),
    "invalid shared file": ({"setup.cfg": "no section"}, None),
    "above the repository": ({"../../mypy.ini": "[mypy]"}, None),
    "user configuration": ({"../../config/mypy/config": "[mypy]"}, "../../config/mypy/config"),
}


@pytest.mark.parametrize("case_name", list(SEARCH_CASES))
def test_find_mypy_settings_follows_search_order(project, monkeypatch, case_name):
    files, expected = SEARCH_CASES[case_name]
    monkeypatch.setenv("HOME", str(project.root / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.root / "config"))
    root = project.root / "repository/project"
    root.mkdir(parents=True)
    project.write({"repository/.git": ""} | {root / name: text for name, text in files.items()})
    assert find_mypy_settings(Config(root, Settings())).file == (expected and (root / expected).resolve())


def test_write_mypy_settings_makes_plugin_paths_absolute(tmp_path):
    settings = parse_text(tmp_path / "a.toml", "tool.mypy.plugins = ['a/b.py', 'c.py:start', 'pydantic.mypy']")
    document = tomllib.loads(write_mypy_settings(settings, tmp_path).read_text())
    assert document["tool"]["mypy"]["plugins"] == [
        str(tmp_path / "a/b.py"),
        str(tmp_path / "c.py:start"),
        "pydantic.mypy",
    ]
