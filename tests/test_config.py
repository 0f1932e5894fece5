"""Load and validate `[tool.annocov]`."""

import ntpath
from pathlib import Path
from types import SimpleNamespace

import pytest

from annocov.config import _find_external_config, load_config, parse_settings
from annocov.errors import AnnocovError


def test_parse_settings_reports_all_errors_together():
    with pytest.raises(AnnocovError) as error_info:
        parse_settings(b'[tool.annocov]\nfail_under = 5\nscope = "some"\nstrict = "yes"', "pyproject.toml")
    key_error, choice_error, type_error = str(error_info.value).splitlines()
    assert "did you mean 'fail-under'" in key_error
    assert "all, public or exported" in choice_error
    assert "strict" in type_error


def test_load_config_uses_nearest_annocov_table_and_applies_flags(project):
    project.write(
        {
            "pyproject.toml": "\ufeff[tool.annocov]\r\nstrict = true\r\nfail-under = 50",
            "sub/pyproject.toml": "[project]",
        }
    )
    config = load_config(["."], project.root / "sub", strict=False, fail_under=None)
    assert (config.root, config.path_arguments) == (project.root.resolve(), ("sub",))
    assert (config.settings.strict, config.settings.fail_under) == (False, 50)


def test_find_external_config_rejects_paths_on_different_drives(monkeypatch):
    monkeypatch.setattr("annocov.config.os", SimpleNamespace(path=ntpath))
    with pytest.raises(AnnocovError, match="different drives"):
        _find_external_config([Path("C:/a/m.py"), Path("D:/b/m.py")])
