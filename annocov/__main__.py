"""Run the command line interface, as `annocov` or `python -m annocov`."""

import gc
import signal
import sys
from contextlib import ExitStack

lazy from annocov.cli import main
lazy from annocov.jobs.worker import prestart_worker


def run() -> None:
    gc.set_threshold(2_000_000)  # facts have no reference cycles, and GC costs a third of a warm run
    signal.signal(signal.SIGTERM, lambda signum, frame: sys.exit(128 + signum))  # unwinding stops mypy
    try:
        with ExitStack() as stack:
            # `trace` would pay for the whole import, since the worker is not stopped until its command ends.
            if sys.argv[1:] and sys.argv[1] != "trace" and {"-h", "--help", "--version"}.isdisjoint(sys.argv):
                stack.enter_context(prestart_worker("annocov.scan.scanner"))
            main(sys.argv[1:])
    except KeyboardInterrupt:  # also covers the lazy imports
        sys.exit(130)
    finally:
        gc.freeze()  # skip the collection at exit


if __name__ == "__main__":
    run()
