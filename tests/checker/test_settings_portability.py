"""Windows paths in mypy's settings, and the options that would install packages."""

import ntpath
import re
from types import SimpleNamespace

import pytest

from annocov.checker.environment import build_subprocess_env
from annocov.checker.settings_file import ROOT_VARIABLE, _anchor_mypy_path
from annocov.source.paths import to_relative_path
from tests.checker.example_checks import ARG_TYPE_PROJECT, list_finding_codes


@pytest.fixture
def windows_paths(monkeypatch):
    for module in ("annocov.source.paths", "annocov.checker.settings_file"):
        monkeypatch.setattr(f"{module}.os", SimpleNamespace(path=ntpath))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (r"D:\work\lib\stubs\a", "stubs/a"),
        ("d:/work/mypy.ini", "../mypy.ini"),
        (r"C:\Users\me\.mypy.ini", "C:/Users/me/.mypy.ini"),
        (r"\\server\share\stubs", "//server/share/stubs"),
    ],
)
def test_to_relative_path_is_absolute_across_drives(windows_paths, path, expected):
    assert to_relative_path(path, r"D:\work\lib") == expected


@pytest.mark.parametrize("separator", [None, ",", ":", ", "], ids=["list", "comma", "colon", "comma_space"])
def test_mypy_path_keeps_windows_drives(windows_paths, monkeypatch, separator):
    absolute_entries = ["C:/stubs", r"e:\more", r"\\server\share\stubs"]
    entries = [*absolute_entries, "typings"]
    for name, value in {**build_subprocess_env(), ROOT_VARIABLE: "D:/lib"}.items():
        monkeypatch.setenv(name, value)
    option = _anchor_mypy_path(separator.join(entries) if separator else entries)
    # mypy splits a string, and then expands variables.
    expanded = list(map(ntpath.expandvars, re.split("[,:]", option) if separator else option))
    assert expanded == [*absolute_entries, "D:/lib/typings"]


def test_mypy_path_splits_at_every_colon_on_posix():
    assert _anchor_mypy_path("c:/stubs") == f"${{{ROOT_VARIABLE}}}/c,/stubs"


def test_mypy_ignores_install_types(project):
    project.write(ARG_TYPE_PROJECT | {"mypy.ini": "[mypy]\ninstall_types = true\nnon_interactive = true"})
    assert list_finding_codes(project, "examples") == ["arg-type"]
