"""Reading the doctest runner and the line length from the configuration of other tools."""

import pytest

from annocov.config import Config, Settings
from annocov.examples.tool_config import find_max_line_length, may_use_xdoctest

DOCTEST_FILES = {"pytest.ini": "[pytest]\naddopts = --doctest-modules"}


@pytest.mark.parametrize(
    ("files", "setting", "expected"),
    [
        ({}, None, True),
        (DOCTEST_FILES, None, False),
        ({"docs/conf.py": "extensions = ['sphinx.ext.doctest']  # not xdoctest"}, None, False),
        (DOCTEST_FILES | {"requirements/test.txt": "xdoctest>=1"}, None, True),
        (DOCTEST_FILES, "xdoctest", True),
        ({"pyproject.toml": "[dependency-groups]\ntest = ['xdoctest']"}, "doctest", False),
    ],
)
def test_may_use_xdoctest_unless_only_doctest_is_configured(project, files, setting, expected):
    config = Config(project.write(files).root, Settings(doctest_runner=setting), ())
    assert may_use_xdoctest(config) is expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"pyproject.toml": "[tool.black]"}, 88),
        ({"pyproject.toml": "[tool.ruff]\n[tool.black]\nline-length = 100"}, 100),
        ({"ruff.toml": "line-length = 80\nlint.pycodestyle.max-line-length = 120"}, 120),
        ({"setup.cfg": "[flake8]\nmax_line_length = 99  # wide", "ruff.toml": "line-length = 80"}, 99),
        ({"tox.ini": "not INI", "ruff.toml": "not TOML"}, None),
    ],
)
def test_find_max_line_length_prefers_linter_to_formatter(project, files, expected):
    assert find_max_line_length(project.write(files).root) == expected
