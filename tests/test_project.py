"""Test how `Project` selects files and assigns symbols to scopes."""

import pytest

F = "def f(): ...\n"
FILES = dict.fromkeys(("a/m.py", "a/m.pyi", "a/n.py", "b/m.py", "m.py"), F)


@pytest.mark.parametrize(
    ("options", "expected_paths"),
    [
        ({"paths": ("a",)}, "a/m.py a/m.pyi a/n.py"),
        ({"paths": ("a/m.py",)}, "a/m.py a/m.pyi"),
        ({"exclude": ("a", "./m.py")}, "b/m.py"),
        ({"exclude": ("a\\n.py", "b/")}, "a/m.py a/m.pyi m.py"),
        ({"path_arguments": ("a/m.py",)}, "a/m.py a/m.pyi"),
        ({"paths": ("a",), "path_arguments": ("b",)}, "b/m.py"),
        ({"paths": ("b",), "path_arguments": (".",)}, "b/m.py"),
        ({"exclude": ("b/",), "path_arguments": ("b",)}, "b/m.py"),
        ({"exclude": ("n.py",), "path_arguments": ("a",)}, "a/m.py a/m.pyi"),
    ],
)
def test_measure_coverage_applies_path_filters(build_project, options, expected_paths):
    assert build_project(FILES, **options).measure_coverage("all").files == expected_paths.split()


def test_measure_coverage_omits_issues_outside_path_arguments(build_project):
    files = {f"{directory}/bad.py": "def (" for directory in "ab"} | {
        f"{directory}/m.py": "__all__ = x()" for directory in "ab"
    }
    coverage = build_project(files, path_arguments=("a",)).measure_coverage("all")
    assert [issue.path for issue in coverage.errors + coverage.warnings] == ["a/bad.py", "a/m.py"]


SCOPE_FILES = {
    "p/__init__.py": "from ._m import A as A",
    "p/_m.py": "class A:\n size = 1\n def run(s): ...\n def _log(s): ...\nclass B:\n size = 1\n" + F,
    "p/_hidden.py": "x = 1",
}


@pytest.mark.parametrize(
    ("path", "symbol", "is_public"),
    [
        ("p/_m.py", "A", True),
        ("p/_m.py", "A.size", True),
        ("p/_m.py", "A.run.<locals>.inner", True),
        ("p/_m.py", "A._log", False),
        ("p/_m.py", "A._count", False),
        ("p/_m.py", "B", False),
        ("p/_m.py", "B.size", False),
        ("p/_m.py", "f", False),
        ("p/_m.py", "", True),
        ("p/_hidden.py", "x", False),
        ("p/__init__.py", None, True),
        ("README.md", "", True),
    ],
)
def test_is_in_scope_inherits_from_class_or_module(build_project, path, symbol, is_public):
    project = build_project(SCOPE_FILES)
    assert project.is_in_scope(path, symbol, "public") == is_public
    assert project.is_in_scope(path, symbol, "all")


def test_measure_coverage_filters_attributes_by_class_scope(build_project):
    assert [attribute.name for attribute in build_project(SCOPE_FILES).measure_coverage("public").attributes] == [
        "A.size"
    ]
