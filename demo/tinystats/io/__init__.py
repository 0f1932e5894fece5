"""Read samples from files."""

from tinystats.io.reader import read_column

__all__ = ["read_column"]
