"""`--annotations-only` on redundant returns, lazy imports and `singledispatch`."""

import pytest

from annocov.runtime.equivalence import iter_runtime_changes
from benchmarks.equivalence_cases import Case

DISPATCH = """from __future__ import annotations
import functools, typing
«¦if typing.TYPE_CHECKING: »from pathlib import Path
@functools.singledispatch
def save(value, target): ...
@save.register
def _(value: bytes, target: Path): ...
"""
EQUIVALENT_EDITS = {
    "trailing_return": "def f(a):\n    if a:\n        return 1\n«¦    return None\n»",
    "bare_return": "def f(a):\n    if a:\n        return«¦ None»\n    return 1\n",
    "return_in_new_else": "def f(a):\n    if a:\n        return 1\n«¦    else:\n        return None\n»",
    "return_in_handler": "def f(a):\n    try:\n        return a()\n    except OSError:\n        a()\n«¦        return None\n»",
    "lazy_import_for_type": "«¦lazy from pathlib import Path\n»def f(a«¦: Path»): ...\n",
    "lazy_modules_for_type": "«¦__lazy_modules__ = ['pathlib']\nfrom pathlib import Path\n»def f(a«¦: Path»): ...\n",
}
BEHAVIOUR_EDITS = {
    "early_return": "def f(a):\n«¦    return None\n»    a()\n",
    "return_in_loop": "def f(a):\n    for b in a:\n        b()\n«¦        return None\n»",
    "return_in_finally": "def f(a):\n    try:\n        return a()\n    finally:\n        a()\n«¦        return None\n»",
    "return_before_else": "def f(a):\n    try:\n        a()\n«¦        return\n»    except OSError: ...\n    else:\n        a()\n",
    "used_import_made_lazy": "«¦lazy »import readline\nreadline.clear_history()\n",
    "used_import_in_lazy_modules": "«¦__lazy_modules__ = ['os.path']\n»import os.path\nprint(os)\n",
    "dispatch_loses_import_of_second_parameter": DISPATCH,
}


def list_changes(build_project, edit):
    return list(
        iter_runtime_changes(*(build_project(Case(edit, "").render_files(is_after)) for is_after in (False, True)))
    )


@pytest.mark.parametrize("name", list(EQUIVALENT_EDITS))
def test_runtime_changes_omit_equivalent_edit(build_project, name):
    assert list_changes(build_project, EQUIVALENT_EDITS[name]) == []


@pytest.mark.parametrize("name", list(BEHAVIOUR_EDITS))
def test_runtime_changes_report_similar_edit(build_project, name):
    assert {finding.code for finding in list_changes(build_project, BEHAVIOUR_EDITS[name])} == {"runtime-change"}
