"""A low recursion limit, so that a short input shows whether an algorithm recurses. The command line raises it to 10,000."""

import sys
from contextlib import contextmanager

RECURSION_LIMIT = 400


@contextmanager
def set_low_recursion_limit():
    previous_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        yield
    finally:
        sys.setrecursionlimit(previous_limit)
