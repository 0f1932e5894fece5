"""For any source file and any suggestions, a draft changes only annotations and typing imports."""

import ast
import sys
import types
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from annocov.draft.models import SlotRef, Suggestion
from annocov.draft.writing.writer import AnnotationWriter
from annocov.runtime.equivalence import iter_runtime_changes
from annocov.scan.facts import TypeExpression

FILE_HEADERS = ["", "#!/bin/python\n", "# Licence\n\n", '"""Doé."""\n', '"Doc."; a = 1\n', "('Doc.'\n)  # c\n\n"]
FUTURE_IMPORTS = ["", "", "from __future__ import annotations\n", "from __future__ import division\n"]
STATEMENTS = [
    "import os; import sys\n",
    "import typing as t\ndef old(a: t.Optional[t.List[int]]): ...\n",
    "from typing import (\n    Any,\n    Union\n)\n",
    "from typing import Any, \\\n  Sequence\n",
    "from typing import *\n",
    "from collections.abc import Mapping  # why\ndef view(a: Mapping) -> 'int': ...\n",
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n\timport decimal\n",
    "import typing\nif typing.TYPE_CHECKING: import decimal\n",
    "try:\n    import pathlib\nexcept ImportError:\n    pathlib = None\n",
    "from pathlib import Path\n",
    "Oven = Literal = 3\n",
    "annotations = {}\n",
    "# A comment\n\x0c\n",
    "def list(a, b=(1, 2), *c): return a\n",
    "@(lambda f: f)\nasync def g(a, /, b = lambda c=1: c, *, d=')', **e):\n    'Doc.'\n",
    "def h(\n    a,  # first\n    b=\n      2,\n):\n    int = 3\n    def inner(c=int): ...\n    return inner\nh(1)\n",
    "if True:\n    def k(é='é'): ...\n",
    "import dataclasses\n@dataclasses.dataclass\nclass D:\n    a: int = 1\n    def str(self, b): ...\n",
]
LOCAL_CLASS = "class Own:\n\tdef __init__(self, a=1): ...\n\t@staticmethod\n\tdef make(b): ...\n"
TYPE_NAMES = ["builtins.int", "builtins.str", "pathlib.Path", "typing.Self", "lib.oven:Oven", "lib.m:Own"]
GENERIC_NAMES = ["builtins.list", "builtins.type", "collections.abc.Sequence"]

name_types = st.sampled_from(TYPE_NAMES).map(lambda name: TypeExpression("name", name))
literal_types = st.sampled_from(["'a'", '"it\'s"', r"'\n'", "1"]).map(
    lambda value: TypeExpression("subscript", "typing.Literal", (TypeExpression("constant", value),))
)
generic_types = st.builds(
    lambda name, argument: TypeExpression("subscript", name, (argument,)), st.sampled_from(GENERIC_NAMES), name_types
)
union_members = name_types | literal_types | generic_types
type_expressions = union_members | st.builds(
    lambda members: TypeExpression("union", "", (*members, TypeExpression("name", "None"))),
    st.lists(union_members, min_size=1, max_size=2, unique=True),
)


@st.composite
def source_files(draw):
    statements = draw(st.permutations([LOCAL_CLASS, *draw(st.lists(st.sampled_from(STATEMENTS), max_size=6))]))
    text = draw(st.sampled_from(FILE_HEADERS)) + draw(st.sampled_from(FUTURE_IMPORTS)) + "".join(statements)
    if text.startswith('"Doc."; a = 1\nfrom __future__'):
        text = text.replace("; a = 1", "", 1)
    text = text.removesuffix(draw(st.sampled_from(["", "\n"])))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig"]))
    )


class TypeStripper(ast.NodeTransformer):
    """Removes annotations, and the imports that a draft may add."""

    def visit_arg(self, node):
        node.annotation = None
        return node

    def visit_FunctionDef(self, node):
        node.returns = None
        return self.generic_visit(node)

    def visit_AsyncFunctionDef(self, node):
        return self.visit_FunctionDef(node)

    def visit_Import(self, node):
        return None if [alias.name for alias in node.names] == ["typing"] else node

    def visit_ImportFrom(self, node):
        postpones_annotations = node.module == "__future__" and "annotations" in [alias.name for alias in node.names]
        if postpones_annotations:
            node.names = [alias for alias in node.names if alias.name != "annotations"]
        return None if node.module in ("typing", "collections.abc") or not node.names else node

    def visit_If(self, node):
        return None if ast.unparse(node.test).endswith("TYPE_CHECKING") else self.generic_visit(node)


def dump_without_types(source):
    return ast.dump(TypeStripper().visit(ast.parse(source)))


def is_subsequence(candidate, sequence):
    remaining = iter(sequence)
    return all(element in remaining for element in candidate)


@settings(max_examples=settings.default.max_examples // 3)
@given(source=source_files(), minor_version=st.sampled_from([8, 11]), data=st.data())
def test_build_edits_changes_only_annotations_and_typing_imports(build_project, source, minor_version, data):
    project = build_project({"lib/__init__.py": "", "lib/oven.py": "class Oven: ...\n", "lib/m.py": source})
    slot_refs = [SlotRef(function, slot) for function in project.functions for slot in function.missing]
    suggestions = [Suggestion(slot_ref, data.draw(type_expressions), 1.0, ()) for slot_ref in slot_refs]
    with patch("annocov.runtime.target_version.read_min_minor_version", return_value=minor_version):
        edits = AnnotationWriter(project).build_edits(suggestions)
    skipped_keys = [slot.slot_ref.key for slot in edits.skipped]
    assert {*edits.annotation_texts, *skipped_keys} == {slot_ref.key for slot_ref in slot_refs}
    if not edits.annotation_texts:
        return
    drafted_source, drafted_project = edits.changes["lib/m.py"].after, project.with_changes(edits.changes)
    assert is_subsequence(source, drafted_source)
    assert dump_without_types(drafted_source) == dump_without_types(source)
    # `lib` is not importable, so this also fails if the draft imports it at run time.
    with patch.dict(sys.modules, drafted=types.ModuleType("drafted")):
        exec(compile(drafted_source, "m.py", "exec", dont_inherit=True), vars(sys.modules["drafted"]))
    assert sum(len(function.missing) for function in drafted_project.functions) <= len(edits.skipped)
    assert list(iter_runtime_changes(project, drafted_project)) == []
