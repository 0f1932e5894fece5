"""The checker view and the run-time view of a module's symbol table."""

import pytest

from annocov.runtime.resolver import RuntimeResolver


def test_runtime_view_omits_type_checking_star_import(build_project):
    source = "from typing import TYPE_CHECKING\nfrom os import *\nif TYPE_CHECKING:\n    from .shapes import *"
    resolver = build_project({"lib/__init__.py": source, "lib/shapes.py": ""}).resolver
    assert resolver.modules["lib"].bindings.star_sources == ["os", "lib.shapes"]
    assert RuntimeResolver(resolver, 15).runtime_modules["lib"].bindings.star_sources == ["os"]


@pytest.mark.parametrize("lookup_order", [("first", "second"), ("second", "first")])
def test_star_import_cycle_is_dynamic_in_any_lookup_order(build_project, lookup_order):
    files = {"first.py": "from second import *\nfrom external import *", "second.py": "from first import *"}
    resolver = RuntimeResolver(build_project(files).resolver, 15)
    for module_name in lookup_order:
        assert not resolver.has_static_namespace(resolver.runtime_modules[module_name], "name")
