"""Columns of CSV files."""

import csv
from pathlib import Path


def read_column(path, name: str, delimiter=",") -> list:
    with Path(path).open(newline="") as stream:
        return [_number(row[name]) for row in csv.DictReader(stream, delimiter=delimiter)]


def _number(text: str) -> int:
    return float(text.replace("_", ""))
