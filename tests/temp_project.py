"""A project in a temporary directory, in which tests run annocov and git."""

import contextlib
import gc
import io
import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest.mock import patch

from annocov.cli import main

REPOSITORY_ROOT = Path(__file__).parents[1]


def encode_content(content):
    return content if isinstance(content, bytes) else textwrap.dedent(content).encode()


def _check_result(result, expected_status):
    assert "Traceback (most recent" not in result.stderr, result.stderr
    expected_statuses = expected_status if isinstance(expected_status, tuple) else (expected_status,)
    assert result.returncode in expected_statuses, result.stdout + result.stderr
    return result


class TempProject:
    command = (str(Path(sys.executable).with_name("annocov")),)

    def __init__(self, root):
        self.root = root

    def write(self, files):
        """Write `files`, a mapping of paths to contents. A content of None deletes the file."""
        for name, content in files.items():
            file = self.root / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if content is None else file.write_bytes(encode_content(content))
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def run(self, arguments, status=0, cwd=".", **env):
        """Run the command line in this process, and assert that it exits with `status`."""
        argv = shlex.split(arguments)
        stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            contextlib.chdir(self.root / cwd),
            patch.dict(os.environ, env),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
        ):
            recursion_limit = sys.getrecursionlimit()
            gc.freeze()  # annocov collects garbage while mypy runs, and should not have to scan the objects of pytest
            try:
                main(argv)
            except SystemExit as exit_request:
                returncode = exit_request.code
            finally:
                gc.unfreeze()
                sys.setrecursionlimit(recursion_limit)
        output = [stream.buffer.getvalue().decode() for stream in (stdout, stderr)]
        return _check_result(subprocess.CompletedProcess(argv, returncode, *output), status)

    def run_subprocess(self, arguments, status=0, cwd=".", **env):
        """Run the installed command, for tests of the process itself: its imports, signals, streams and limits."""
        result = subprocess.run(
            [*self.command, *shlex.split(arguments)],
            cwd=self.root / cwd,
            env=os.environ | env,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        return _check_result(result, status)

    def run_json(self, arguments, status=0, **options):
        return json.loads(self.run(f"{arguments} --format json", status, **options).stdout)

    def run_error(self, arguments, **options):
        """Assert that the command exits with status 2, and return its stderr."""
        return self.run(arguments, 2, **options).stderr

    def run_git(self, arguments, **env):
        command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com", *shlex.split(arguments)]
        result = subprocess.run(command, cwd=self.root, env=os.environ | env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def commit(self, files=None, message="change", options="", **env):
        if not (self.root / ".git").exists():
            self.run_git("init -q -b main")
        self.write(files or {}).run_git("add -A")
        self.run_git(f"commit -q --allow-empty -m {shlex.quote(message)} {options}", **env)
        return self
