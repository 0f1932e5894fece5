"""Run mypy in background threads, so that annocov can do other work until it needs the result."""

import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO


class MypyExecutor:
    """Owns the threads and processes of a `MypyContext`. After `close`, none of them is running."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._thread_state = threading.local()
        self._is_closed = False

    def submit[T](self, function: Callable[[], T]) -> Future[T]:
        """Call `function` in a thread, and return once it has started a process or finished.

        Otherwise the caller's work would compete for the GIL, and delay the start.
        """
        started = threading.Event()

        def run_function() -> T:
            self._thread_state.started = started
            try:
                return function()
            finally:
                started.set()

        future = self._threads.submit(run_function)
        started.wait()
        return future

    def run_process(
        self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str], stdout: IO[bytes], stderr: IO[bytes]
    ) -> int:
        """Run `command`, and return its exit status. Only a submitted function may call this."""
        with self._lock:
            if self._is_closed:
                raise CancelledError
            process = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            self._processes.append(process)
        self._thread_state.started.set()
        return process.wait()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._processes:
                process.kill()
        self._threads.shutdown()
