"""Check that annocov extracts an example from each Python block in a directory of Markdown and reST files.

    python -m benchmarks.code_blocks DIRECTORY...

Blocks are detected by their opening lines only, independently of annocov's patterns.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from annocov.docstrings.extract import extract_file_examples
from annocov.docstrings.models import ExtractionInput
from annocov.source.text import decode_text

LANGUAGE_PATTERN = r"(?:python3?|py|pycon|ipython3?)\b"
BLOCK_START_PATTERNS = {
    "listing": rf"\.\. +(?:code-block|code|sourcecode) *:: *{LANGUAGE_PATTERN}",
    "ipython": r"\.\. +ipython *::",
    "plot": r"\.\. +plot *:: *$",
    "test": r"\.\. +(?:doctest|testcode|testsetup) *::",
    "fence": rf"(?:```+|~~~+|:::+) *(?:\{{code(?:-block)?\}} *)?{LANGUAGE_PATTERN}",
    "cell": rf"(?:```+|:::+) *\{{code-cell\}} *(?:{LANGUAGE_PATTERN}|$)",
    "prompt": r"(?:>>>|In \[\d+\]:) +\S",
}
NON_CODE_PATTERN = re.compile(r"$|[#:]|@(?:savefig|suppress|verbatim|doctest|okexcept|okwarning)")


def iter_blocks(lines: list[str]) -> Iterator[tuple[str, range]]:
    """Yield the kind of each block, and its line numbers through its first line of code. Each prompt is a block."""
    for index, line in enumerate(lines):
        kind = next((kind for kind, pattern in BLOCK_START_PATTERNS.items() if re.match(pattern, line)), None)
        if kind is None:
            continue
        code_index = index if kind == "prompt" else index + 1
        if lines[code_index : code_index + 1] == ["---"]:
            code_index = lines.index("---", code_index + 1) + 1
        while code_index < len(lines) and NON_CODE_PATTERN.match(lines[code_index]):
            code_index += 1
        yield kind, range(index + 1, code_index + 2)


def check_directory(directory: Path) -> None:
    block_counts: Counter[str] = Counter()
    example_count = missed_count = 0
    for file in sorted(path for path in directory.rglob("*") if path.suffix in (".md", ".rst")):
        text = decode_text(file.read_bytes(), is_page=True)
        examples = [
            example
            for docstring in extract_file_examples(text, ExtractionInput(None))
            for example in docstring.examples
            if not example.is_other_language
        ]
        example_count += len(examples)
        extracted_lines = {line.line for example in examples for line in example.code}
        lines = [line.strip() for line in text.split("\n")]
        for kind, line_numbers in iter_blocks(lines):
            block_counts[kind] += 1
            if extracted_lines.isdisjoint(line_numbers):
                missed_count += 1
                print(f"  {file}:{line_numbers.start}: {kind}")
    print(
        f"{directory}: {block_counts.total()} counted {dict(block_counts)}, {missed_count} not read;"
        f" {example_count} examples"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        check_directory(Path(argument))
