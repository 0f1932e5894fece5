"""Build an `Example` from the body of a markup block."""

import re
from itertools import takewhile

from annocov.docstrings.markup import ipython, mkdocs, prompts
from annocov.docstrings.models import Example, MappedLine
from annocov.scan.syntax.snippets import is_standalone_ignore

_MAYBE_NON_PYTHON = re.compile(r"[%!?]|8<|\{\*|<TAB>")  # much faster than each format's patterns


def build_example(
    body: list[MappedLine], dialect: prompts.PromptDialect | None, language: MappedLine | None
) -> Example:
    session = prompts.parse_session(body, dialect) if dialect else prompts.ReplSession(_strip_blank_lines(body), [], [])
    code = _strip_common_indent(session.code)
    replacements = _find_replacements(code, session.output_indexes)
    for entry in replacements:
        code[entry.line_index] = entry.line
    has_fixtures = dialect is prompts.PYTHON and any("getfixture" in line.text for line in code)
    return Example(
        tuple(code),
        has_prompts=dialect is prompts.PYTHON,
        language_marker=language,
        in_examples_section=False,
        output_indexes=tuple(session.output_indexes),
        traceback_indexes=tuple(session.traceback_indexes),
        opt_out_index=next((index for index, line in enumerate(code) if is_standalone_ignore(line.text)), None),
        is_other_language=False,
        injected_names=("getfixture",) if has_fixtures else (),
        replaced_indexes=tuple(entry.line_index for entry in replacements),
        has_hidden_code=any(entry.has_hidden_code for entry in replacements),
    )


def _find_replacements(code: list[MappedLine], output_indexes: list[int]) -> list[ipython.ReplacementLine]:
    if not _MAYBE_NON_PYTHON.search("\n".join(line.text for line in code)):
        return []
    entries = {}
    # A cell magic applies only up to the cell's output.
    ends = [*(index + 1 for index in output_indexes), len(code)]
    for start, end in zip([0, *ends], ends, strict=False):
        for entry in ipython.iter_replacement_lines(code[start:end]):
            entries[start + entry.line_index] = entry._replace(line_index=start + entry.line_index)
    for index in mkdocs.iter_include_indexes(code):
        entries[index] = ipython.ReplacementLine(
            index, code[index].with_text(f"{_get_indent(code[index].text)}pass"), True
        )
    return [entries[index] for index in sorted(entries)]


def _get_indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _strip_blank_lines(body: list[MappedLine]) -> list[MappedLine]:
    nonblank = [index for index, line in enumerate(body) if line.text.strip()]
    return body[nonblank[0] : nonblank[-1] + 1] if nonblank else []


def _strip_common_indent(code: list[MappedLine]) -> list[MappedLine]:
    texts = [line.text for line in code if line.text.strip() and not line.text.lstrip().startswith("#")]
    columns = zip(*map(_get_indent, texts), strict=False)
    common_indent = "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    if not common_indent:
        return code
    return [line.slice_from(min(len(common_indent), len(_get_indent(line.text)))) for line in code]
