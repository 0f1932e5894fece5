"""Shadow any `sitecustomize` that an editable installation of the project would run at startup.

The interpreter's own still runs, since some builds find their packages through it.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_STDLIB_DIRECTORY = os.path.dirname(os.__file__)  # noqa: PTH120 - pathlib would slow each start
_stdlib_spec = PathFinder.find_spec(__name__, [path for path in sys.path if path.startswith(_STDLIB_DIRECTORY)])
if _stdlib_spec and _stdlib_spec.loader:
    _stdlib_spec.loader.exec_module(module_from_spec(_stdlib_spec))

# A mypy worker gets the same import path restriction as `launcher.py` applies to mypy.
if (_root := os.environ.get("ANNOCOV_MYPY_WORKER_ROOT")) and "mypy.build_worker" in sys.orig_argv:
    _launcher_spec = PathFinder.find_spec("launcher", [os.path.dirname(os.path.dirname(__file__))])  # noqa: PTH120
    assert _launcher_spec and _launcher_spec.loader
    _launcher_spec.loader.exec_module(_launcher := module_from_spec(_launcher_spec))
    _launcher.restrict_import_path(_root, [])
