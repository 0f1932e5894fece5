"""Test how files are assigned module names and import roots."""

import pytest

from annocov.semantic.module_finder import assign_module_names


@pytest.mark.parametrize(
    ("paths", "imported_names", "options", "expected"),
    [
        (["a/b/m.py"], [], {"source_roots": ["a"]}, ("b.m", "a")),
        (["src/m.py"], [], {"source_roots": ["."]}, ("src.m", ".")),
        (["a/m.py"], [], {"project_directories": ["a"]}, ("m", "a")),
        (["lib/p/m.pyi", "lib/p/__init__.pyi"], [], {}, ("p.m", "lib")),
        (["a/b/m.py"], ["b.m", "m", "m"], {}, ("m", "a/b")),
        (["a/b/m.py"], ["b.m.x", "b.m.y", "b.m.z", "m", "m"], {}, ("b.m", "a")),
        (["a/b/m.py"], ["a", "m"], {}, ("a.b.m", ".")),
        (["src/m.py", "src/x__init__.py"], [], {}, ("m", "src")),
        (["src/m.py", "m.py"], [], {}, ("src.m", ".")),
    ],
)
def test_assign_module_names_infers_module_and_root(tmp_path, paths, imported_names, options, expected):
    options = {"project_directories": [], "source_roots": []} | options
    assert assign_module_names(tmp_path, paths, imported_names, stubs={}, **options)[paths[0]][:2] == expected


def test_assign_module_names_includes_enclosing_packages(project):
    project.write({"p/__init__.py": "", "p/q/__init__.py": ""})
    locations = assign_module_names(project.root / "p/q", ["__init__.py", "m.py"], [], [], [], {})
    assert [(location.module, location.root) for location in locations.values()] == [
        ("p.q", "../.."),
        ("p.q.m", "../.."),
    ]
