"""Show the current step of a long command as one line on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from threading import Event, Thread

_DISPLAY_DELAY_SECONDS = 0.5
_REFRESH_INTERVAL_SECONDS = 0.1
_DEFAULT_COLUMN_COUNT = 80


@dataclass(eq=False)
class _ProgressStep:
    label: str
    total: int | None
    completed_count: int = 0

    def advance(self) -> None:
        self.completed_count += 1

    def format_status(self) -> str:
        return f"{self.label}: {self.completed_count:,}/{self.total:,}" if self.total else self.label


_active_steps: list[_ProgressStep] = []  # outermost first


def _get_column_count() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or _DEFAULT_COLUMN_COUNT
    except OSError:
        return _DEFAULT_COLUMN_COUNT


def _draw_until_stopped(stop_event: Event) -> None:
    """Redraw the innermost step until `stop_event` is set, and then erase the line.

    This imports no terminal library: an import takes seconds while the main thread competes for the GIL.
    """
    start_time, timeout, line = time.monotonic(), _DISPLAY_DELAY_SECONDS, ""
    with suppress(OSError):  # the terminal was closed
        while not stop_event.wait(timeout):
            status = f"[{time.monotonic() - start_time:.0f} s] {_active_steps[-1].format_status()}"
            line = status.ljust(len(line))[: _get_column_count() - 1]
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            timeout = _REFRESH_INTERVAL_SECONDS
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def _display_steps() -> Iterator[None]:
    stop_event = Event()
    thread = Thread(target=_draw_until_stopped, args=(stop_event,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


@contextmanager
def track_progress(label: str, total: int | None, is_enabled: bool) -> Iterator[Callable[[], None]]:
    """Show `label` on stderr during the block, and yield a function that counts one of `total` items as done.

    A nested block replaces the label until it ends. Nothing is shown unless the outermost block lasts longer than
    `_DISPLAY_DELAY_SECONDS`. The line is erased when that block ends, so print only after it.
    """
    step = _ProgressStep(label, total)
    if not (is_enabled and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"):
        yield step.advance
        return
    _active_steps.append(step)
    try:
        with _display_steps() if _active_steps[0] is step else nullcontext():
            yield step.advance
    finally:
        _active_steps.remove(step)
