import io
import sys
from threading import Condition
from typing import override

import pytest

from annocov.jobs import progress
from annocov.jobs.progress import track_progress


class TerminalStream(io.StringIO):
    def __init__(self):
        super().__init__()
        self.write_condition = Condition()

    @override
    def isatty(self):
        return True

    @override
    def write(self, text):
        with self.write_condition:
            self.write_condition.notify_all()
            return super().write(text)

    def wait_until_shown(self, text):
        with self.write_condition:
            assert self.write_condition.wait_for(lambda: text in self.getvalue().rpartition("\r")[2], timeout=60)


def attach_terminal(monkeypatch, delay_seconds, terminal_type="xterm"):
    stream = TerminalStream()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", delay_seconds)
    monkeypatch.setenv("TERM", terminal_type)
    return stream


def test_progress_shows_innermost_step_and_erases_line(monkeypatch):
    terminal = attach_terminal(monkeypatch, 0)
    with track_progress("Analyzing", None, True):
        terminal.wait_until_shown(" s] Analyzing")
        with track_progress("Reading files", 1200, True) as advance:
            advance()
            terminal.wait_until_shown(" s] Reading files: 1/1,200")
        terminal.wait_until_shown(" s] Analyzing   ")
    *_, last_line, blank_line, remainder = terminal.getvalue().split("\r")
    assert (blank_line, remainder) == (" " * len(last_line), "")


def test_progress_is_silent_before_delay(monkeypatch):
    terminal = attach_terminal(monkeypatch, 3600)
    with track_progress("Analyzing", 1, True) as advance:
        advance()
    assert terminal.getvalue() == ""


@pytest.mark.parametrize(
    ("is_enabled", "is_terminal", "terminal_type"),
    [(False, True, "xterm"), (True, False, "xterm"), (True, True, "dumb")],
)
def test_progress_starts_no_thread_when_hidden(monkeypatch, is_enabled, is_terminal, terminal_type):
    terminal = attach_terminal(monkeypatch, 0, terminal_type)
    monkeypatch.setattr(terminal, "isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "Thread", None)
    with track_progress("Analyzing", 1, is_enabled) as advance:
        advance()
    assert terminal.getvalue() == ""
