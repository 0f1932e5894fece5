"""Split dotted names, such as `package.module.Class`."""

from itertools import accumulate


def get_parent_name(name: str) -> str:
    """Return `a.b` for `a.b.c`, and an empty string for `a`."""
    return name.rpartition(".")[0]


def get_last_name(name: str) -> str:
    """Return `c` for `a.b.c`."""
    return name.rpartition(".")[2]


def get_root_name(name: str) -> str:
    """Return `a` for `a.b.c`."""
    return name.partition(".")[0]


def list_prefixes(name: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`."""
    return list(accumulate(name.split("."), "{}.{}".format))
