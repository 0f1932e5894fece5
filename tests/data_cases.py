"""Parse the `.test` files that hold test cases as real code.

    [case default_contradicts_annotation]
    def pad(width: int = None) -> None: ...  # E:16: wrong-annotation

The text after `[case NAME]` is the case's main file. `[file PATH]` starts another file, and `[out]`, `[options]` or `[skipped]`
starts text that the test interprets. `# E:COLUMN: TEXT` expects a finding on its line; the column is optional, and a line
may have several. These comments are removed before annocov reads the code. A line that starts with `-- ` is a comment.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_CASE_HEADER = re.compile(r"(?m)^\[case (\w+)\]\n")
_SECTION_HEADER = re.compile(r"(?m)^\[((?:file|out|options|skipped)(?: \S+)?)\]\n")
_EXPECTATION = re.compile(r" *# E:(?:(\d+):)? (.*?)(?= *# E:|$)")


class ExpectedFinding(NamedTuple):
    path: str  # empty for the main file
    line: int
    column: int | None
    text: str


@dataclass(frozen=True)
class DataCase:
    name: str
    source: str
    files: dict[str, str]
    sections: dict[str, str]
    expected_findings: list[ExpectedFinding]


def _parse_case(name, text):
    main_text, *parts = _SECTION_HEADER.split(text)
    files, sections, expected_findings = {}, {}, []
    for header, body in [("file ", main_text), *zip(parts[::2], parts[1::2], strict=True)]:
        lines = body.rstrip("\n").splitlines()
        if header.startswith("file "):
            path = header.removeprefix("file ")
            expected_findings += [
                ExpectedFinding(path, line_number, int(column) if column else None, expected_text)
                for line_number, line in enumerate(lines, 1)
                for column, expected_text in _EXPECTATION.findall(line)
            ]
            files[path] = "".join(f"{_EXPECTATION.sub('', line)}\n" for line in lines)
        else:
            sections[header] = "".join(f"{line}\n" for line in lines)
    return DataCase(name, files.pop(""), files, sections, expected_findings)


def load_cases(test_file, file_name):
    """Return the cases of `data/file_name` beside `test_file`, by name."""
    text = (Path(test_file).parent / "data" / file_name).read_text("utf-8")
    _, *parts = _CASE_HEADER.split(re.sub(r"(?m)^-- .*\n", "", text))
    names = parts[::2]
    assert len(set(names)) == len(names) > 0, f"{file_name} has no cases, or repeats a name"
    return {name: _parse_case(name, body) for name, body in zip(names, parts[1::2], strict=True)}
