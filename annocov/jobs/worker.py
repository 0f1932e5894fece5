"""Run jobs in a subprocess, so that a parser crash fails one file and not the run.

`multiprocessing` is not used: its spawned processes import from the working directory, which holds the
code that annocov must never run.
"""

import faulthandler
import gc
import os
import pkgutil
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, get_type_hints

from msgspec import Struct, msgpack

from annocov.errors import AnnocovError
from annocov.source.text import decode_text
from annocov.source.tree import UnreadableFileError

JOB_TIMEOUT_SECONDS = 120
_SCRIPT = "import sys; sys.path.append(sys.argv[1]); from annocov.jobs.worker import serve_requests; serve_requests()"
_prestarted: list[subprocess.Popen[bytes]] = []


class JobSuccess(Struct, tag=True, array_like=True):
    result: bytes  # as MessagePack


class JobFailure(Struct, tag=True, array_like=True):
    """A failed job. `is_cacheable` means that the same content always fails in the same way."""

    message: str
    line: int = 1
    is_cacheable: bool = False


class _JobImportFailure(Struct, tag=True, array_like=True):
    message: str


JobReply = JobSuccess | JobFailure
_DECODER: msgpack.Decoder[JobReply | _JobImportFailure] = msgpack.Decoder(JobSuccess | JobFailure | _JobImportFailure)


def decode_reply(data: bytes) -> JobReply:
    reply = _DECODER.decode(data)
    if isinstance(reply, _JobImportFailure):
        raise AnnocovError(f"annocov is not installed properly: {reply.message}")
    return reply


def _send_message(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8) + message)
    stream.flush()


def _read_message(stream: IO[bytes]) -> bytes:
    size = int.from_bytes(stream.read(8))
    message = stream.read(size)
    return message if len(message) == size else b""


def _spawn_process(*preload: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-c", _SCRIPT, str(Path(__file__).parents[2]), *preload]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def prestart_worker(module: str) -> Iterator[None]:
    """Start a worker that imports `module` on a spare core. After a small edit, that import is the slowest step."""
    if get_cpu_count() > 1:
        _prestarted.append(_spawn_process(module))
    try:
        yield
    finally:
        while _prestarted:
            with _prestarted.pop() as process:
                process.kill()


class Worker:
    """A handle to a worker process. The process exits when its stdin closes, so it cannot outlive annocov."""

    def __init__(self) -> None:
        self._process = _prestarted.pop() if _prestarted else _spawn_process()
        self._is_stopped = False

    def run_job(self, target: str, data: bytes, argument: object, is_page: bool = False) -> JobReply:
        process = self._process
        assert process.stdin and process.stdout
        reply = b""
        with suppress(OSError):
            _send_message(process.stdin, msgpack.encode((target, data, msgpack.encode(argument), is_page)))
            reply = _read_message(process.stdout)
        if reply:
            return decode_reply(reply)
        self._close_process()
        if not self._is_stopped:
            self._process = _spawn_process()
        if process.returncode == 1:
            return JobFailure(f"the parser was terminated, or took more than {JOB_TIMEOUT_SECONDS} seconds")
        return JobFailure(
            f"crashed the parser (exit status {process.returncode}); is an expression nested very deeply?"
        )

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()
        self._close_process()

    def _close_process(self) -> None:
        with suppress(OSError), self._process:
            pass


@cache
def _load_job(target: str) -> Callable[[str, bytes], object]:
    """Import `target`, a function of a file's text and optionally of one typed `argument`."""
    function: Callable[..., object] = pkgutil.resolve_name(target)
    argument_type: Any = get_type_hints(function).get("argument")
    if argument_type is None:
        return lambda text, argument: function(text)
    decoder = msgpack.Decoder(argument_type)
    return lambda text, argument: function(text, decoder.decode(argument))


def _replace_surrogates(text: str) -> str:
    """Replace lone surrogates in `text`, which MessagePack cannot encode."""
    return text.encode(errors="replace").decode()


def _handle_request(request: bytes) -> JobReply | _JobImportFailure:
    target, data, argument, is_page = msgpack.decode(request)
    try:
        return JobSuccess(msgpack.encode(_load_job(target)(decode_text(data, is_page), argument)))
    except ImportError as error:
        return _JobImportFailure(_replace_surrogates(str(error)))
    except UnreadableFileError as error:
        return JobFailure(_replace_surrogates(str(error)), error.line, is_cacheable=True)
    except RecursionError:
        return JobFailure("an expression is nested too deeply to parse", is_cacheable=True)
    except Exception as error:
        return JobFailure(_replace_surrogates(f"annocov failed on this file: {error!r}"))


def serve_requests() -> None:
    warnings.simplefilter("ignore")
    gc.set_threshold(2_000_000)  # syntax trees hold no cycles, and collecting costs a third of the time
    for module in sys.argv[2:]:
        with suppress(ImportError):  # a job reports it
            pkgutil.resolve_name(module)
    while request := _read_message(sys.stdin.buffer):
        faulthandler.dump_traceback_later(JOB_TIMEOUT_SECONDS, exit=True)
        reply = _handle_request(request)
        faulthandler.cancel_dump_traceback_later()
        _send_message(sys.stdout.buffer, msgpack.encode(reply))
