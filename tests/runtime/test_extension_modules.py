"""Test the detection of extension modules that have no stub."""

import pytest

from annocov.api.session import open_project
from annocov.runtime.extension_modules import find_unstubbed_extensions
from annocov.source.git import GitObjectReader

TYPE_CHECKING_IMPORT = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import lib._c\n"
# The source of `lib/__init__.py`, other files, and the extension modules without a stub.
CASES = {
    "name from extension": ("from ._c import f", {}, ["lib._c"]),
    "extension from own package": ("from . import _c", {}, ["lib._c"]),
    "import in another module": ("", {"lib/a.py": "from lib import _c"}, ["lib._c"]),
    "submodules count once": ("import lib._c.x\nfrom lib._c.y import f", {}, ["lib._c"]),
    "import in function": ("def f():\n from ._c import f\n from .gone import g", {}, ["lib._c"]),
    "import only in test": ("", {"lib/test_a.py": "from lib import gone"}, []),
    "extension with stub": ("from ._c import f", {"lib/_c.pyi": ""}, []),
    "under TYPE_CHECKING": (TYPE_CHECKING_IMPORT, {}, []),
    "package through its __init__": ("x = 1", {"lib/a.py": "from lib.__init__ import x"}, []),
    "variable": ("x = 1", {"lib/a.py": "from lib import x"}, []),
    "name from __getattr__": ("def __getattr__(name): ...", {"lib/a.py": "from lib import x"}, []),
    "name from star import": ("from os import *", {"lib/a.py": "from lib import sep"}, []),
    "generated version module": ("from ._version import version", {}, []),
    "submodule of non-package": ("import lib.six.moves", {"lib/six.py": ""}, []),
    "shared namespace package": ("import ns.other, numpy.linalg", {"ns/own/__init__.py": ""}, []),
}


@pytest.mark.parametrize(("init_source", "other_files", "expected"), list(CASES.values()), ids=list(CASES))
def test_find_unstubbed_extensions_detects_imports(build_project, init_source, other_files, expected):
    assert find_unstubbed_extensions(build_project({"lib/__init__.py": init_source, **other_files})) == expected


def test_find_unstubbed_extensions_detects_cython_files(project):
    names = ["fast.pyx", "deep/er.pyx", "stubbed.pyx", "stubbed.pyi", "old/slow.pyx", "__init__.py"]
    project.commit({f"src/lib/{name}": "" for name in names})
    with (
        open_project(start=project.root, exclude=("old",)) as session,
        GitObjectReader(project.root) as reader,
    ):
        assert find_unstubbed_extensions(session.project) == ["lib.deep.er", "lib.fast"]
        assert reader.load_tree("HEAD", bool, (), "").cython_files == session.project.tree.cython_files
