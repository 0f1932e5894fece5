"""Start the recorder in each interpreter that the traced command starts, then import the `sitecustomize` it shadows.

This file is copied to the run's directory, which is on PYTHONPATH. Any interpreter may import it, even Python 2.7.
"""

import os
import sys

_RUN_DIRECTORY = os.path.dirname(os.path.abspath(__file__))


def _load_module(directory, name):
    # type: (str, str) -> dict[str, object]
    """Return the globals of the module `name`. It is not in `sys.modules`, where tests could patch it."""
    import builtins

    path = os.path.join(directory, name + ".py")
    code = sys.modules["_frozen_importlib_external"].SourceFileLoader(name, path).get_code(name)
    namespace = {"__builtins__": dict(vars(builtins))}  # type: dict[str, object]
    namespace.update(__name__="_annocov_" + name, __file__=path)
    exec(code, namespace)
    return namespace


def _start_recorder():
    # type: () -> None
    if not hasattr(sys, "monitoring"):
        open(os.path.join(_RUN_DIRECTORY, "%d.%d.unsupported" % sys.version_info[:2]), "w").close()
        return
    import marshal

    with open(os.path.join(_RUN_DIRECTORY, "plan"), "rb") as stream:
        source_directory, plan = marshal.loads(stream.read())
    describer_class = _load_module(source_directory, "describer")["TypeDescriber"]
    recorder_class = _load_module(source_directory, "recorder")["Recorder"]
    recorder_class(plan, describer_class, _RUN_DIRECTORY).start_monitoring()  # type: ignore[operator]


sys.path[:] = [_entry for _entry in sys.path if _entry != _RUN_DIRECTORY]
try:
    _start_recorder()
except EnvironmentError:  # the run has ended, or this process belongs to another user
    pass

# Python 2 would clear the globals of an unreferenced module. `site` ignores the ImportError if there is no other one.
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
