"""`TypeNormalizer` follows imports by the same rules as the writer."""

import pytest

from annocov.draft.normalizer import TypeNormalizer

SHAPES = "class Box: ...\nclass Bag: ...\ndef make(): ...\nCrate = Box\n"
FALLBACK = "try:\n    from shapes import Box as Item\nexcept ImportError:\n    from shapes import Bag as Item"


@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        pytest.param("from shapes import *", "Crate", "shapes:Crate", id="star_imported_alias"),
        pytest.param(FALLBACK, "Item", "shapes:Box", id="first_branch"),
        pytest.param("from shapes import make", "make", None, id="function"),
        pytest.param("from shapes import Missing", "Missing", None, id="missing_member"),
        pytest.param("import numpy as np", "np", None, id="external_package"),
        pytest.param("from . import Missing as Item", "Item", None, id="no_parent_package"),
    ],
)
def test_resolve_name_follows_imports(build_project, source, name, expected):
    resolver = build_project({"shapes.py": SHAPES, "main.py": source}).resolver
    assert TypeNormalizer(resolver).resolve_name(resolver.modules["main"], name) == expected
