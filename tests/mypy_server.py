"""Fork mypy from a process that has already imported it, which halves the time of a small run.

Only runs of annocov's own mypy without plugins or workers are forked. The others, and every run of
`TempProject.run_subprocess`, start the launcher as users do.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path

_MAX_REQUEST_BYTES = 2**17


class _ForkedProcess:
    """The part of `Popen` that `MypyExecutor` uses. `pipe` delivers the process id, and then the exit status."""

    def __init__(self, pipe):
        self._pipe = pipe
        self.pid = int(pipe.readline())
        self.returncode = None

    def wait(self):
        with self._pipe:
            self.returncode = int(self._pipe.readline())
        return self.returncode

    def kill(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class MypyServer:
    """A replacement for the `subprocess` module in `annocov.checker.executor`."""

    DEVNULL = subprocess.DEVNULL

    def __init__(self):
        self._socket, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with server_socket:
            self._server = subprocess.Popen([sys.executable, "-X", "utf8", __file__], stdin=server_socket)

    def close(self):
        self._socket.close()
        self._server.wait()

    def Popen(self, command, **options):
        argv = command[3:]  # after `python -X utf8`
        if not _can_fork(command[0], argv):
            return subprocess.Popen(command, **options)
        read_descriptor, write_descriptor = os.pipe()
        request = json.dumps([argv, str(options["cwd"]), options["env"]]).encode()
        socket.send_fds(
            self._socket, [request], [options["stdout"].fileno(), options["stderr"].fileno(), write_descriptor]
        )
        os.close(write_descriptor)
        return _ForkedProcess(os.fdopen(read_descriptor))


def _can_fork(python, argv):
    if python != sys.executable or not argv or not argv[0].endswith("launcher.py"):
        return False
    _, plugin_directories, _ = json.loads(argv[1])
    return not plugin_directories and b"--num-workers" not in Path(argv[2].removeprefix("@")).read_bytes()


def _run_launcher(request, stdout, stderr):
    sys.argv, cwd, env = json.loads(request)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as exit_request:
        return exit_request.code
    except Exception:
        traceback.print_exc()
        return 2
    return 0


def _supervise_launcher(request, stdout, stderr, status_pipe):
    if (pid := os.fork()) == 0:
        status = _run_launcher(request, stdout, stderr)
        sys.stdout.flush()
        os._exit(status or 0)
    os.write(status_pipe, b"%d\n" % pid)
    os.write(status_pipe, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def main():
    for module in ("mypy.__main__", "mypy.plugins.default", "mypy.nativeparse", "sqlite3"):
        importlib.import_module(module)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the supervisors
    connection = socket.socket(fileno=0)
    while (message := socket.recv_fds(connection, _MAX_REQUEST_BYTES, 3))[0]:
        request, descriptors, *_ = message
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _supervise_launcher(request, *descriptors)
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    main()
