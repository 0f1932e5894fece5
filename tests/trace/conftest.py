"""Fixtures that run a script under `annocov trace`."""

import shlex
import subprocess
import sys

import pytest

from annocov.api.session import open_project
from annocov.trace.reader import load_trace


class TracedProject:
    """A project with the library `lib/__init__.py` and the script `main.py`."""

    def __init__(self, project, python=sys.executable):
        self.project = project.write({"pyproject.toml": '[tool.annocov]\npaths = ["lib"]\n'})
        self.python = python

    def run_script(self, library, script, options="", status=0, **env):
        self.project.write({"lib/__init__.py": library, "main.py": script})
        return self.project.run(f"trace {options} -- {shlex.quote(self.python)} main.py", status, **env)

    def load_trace(self):
        with open_project(start=self.project.root) as session:
            return load_trace(session.project)

    def format_slots(self):
        """Return the formatted observations by `function.slot` and by `Class.attribute`."""
        trace = self.load_trace()
        slots = {
            f"{record.name}.{slot}": observations
            for record in trace.functions.values()
            for slot, observations in record.slots.items()
        }
        slots |= {record.name: record.observations for record in trace.attributes.values()}
        return {name: trace.format_observations(observations) for name, observations in slots.items()}


@pytest.fixture(scope="session")
def find_interpreter():
    """A function that returns the interpreter of a version such as "3.12", or skips the test."""

    def find(version):
        try:
            command = [f"python{version}", "-c", "import sys; print(sys.executable)"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        except OSError, subprocess.CalledProcessError:
            pytest.skip(f"python{version} is not on PATH")

    return find


@pytest.fixture
def traced(project):
    return TracedProject(project)


@pytest.fixture(params=["3.12", "3.13", "3.14", "current"])
def traced_by_version(request, project, find_interpreter):
    return TracedProject(project, sys.executable if request.param == "current" else find_interpreter(request.param))
