"""Collect the dotted names in a file's code, to estimate how often a function is used."""

import re

from annocov.jobs.runner import Job
lazy from annocov.scan.syntax.lexer import STRING_PATTERN

REFERENCES_JOB = Job("Counting uses", "annocov.scan.queries.references:collect_dotted_names", tuple[str, ...])


def collect_dotted_names(text: str) -> tuple[str, ...]:
    names = re.findall(rf"(?s)#[^\n]*|{STRING_PATTERN}|([^\W\d]\w*+(?:\.\w+){{1,8}})|[\w.]+", text)
    return tuple(sorted({name for name in names if name and not name.startswith("self.")}))
