"""Parse Markdown fences, including MyST directives and colon fences."""

import re
from functools import cache

lazy from markdown_it import MarkdownIt
lazy from markdown_it.rules_block import StateBlock, make_fence_rule

from annocov.docstrings.markup.block import CODE_BLOCK, MarkupBlock, extract_group
from annocov.docstrings.models import MappedLine

# A fence without a language does not match: in reStructuredText it underlines a title.
OPENING_FENCE = re.compile(
    r"""\s* (?: > \s* | (?:[-*+]|\d+[.)]) \s+ )*    # quotes and bullets
    (?: ```+ | ~~~+ | :::+ (?=\s*\{) ) \s*
    (?: \{ (?P<directive>[A-Za-z][\w:-]*) \} \s*    # MyST
      | (?: \{ \s* \.? )? (?=[A-Za-z])              # Pandoc's `{.python}`, or a plain language
    )
    (?P<argument>.*)""",
    re.VERBOSE,
)
UNLABELED_FENCE = re.compile(r"\s*(?:```+|~~~+|:::+)\s*$")
_CODE_INDENT = 4
_KERNEL_LANGUAGE = re.compile(r"\s+language:\s*(?P<language>\w+)")


@cache
def _build_parser() -> MarkdownIt:
    # Built on demand: most docstrings have no fence, and so avoid the import.
    fence_rule = make_fence_rule(markers=("`", "~", ":"))

    def parse_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        text = state.src[state.bMarks[start] : state.eMarks[start]]
        if not OPENING_FENCE.match(text):
            return False
        # An opening fence may have any indentation here, so that of a closing fence is relative to it.
        code_indent = state.sCount[start] + _CODE_INDENT + (0 if start else state.env["base_indent"])
        state.is_code_block = lambda line: state.sCount[line] >= code_indent  # type: ignore[method-assign]
        try:
            return fence_rule(state, start, end, silent)
        finally:
            del state.is_code_block

    def skip_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        state.line = start + 1  # a paragraph would consume an indented fence after it
        return True

    # Without rules for indented code or HTML, it also finds fences in docstrings, admonitions and tabs.
    parser = MarkdownIt("zero").enable(["fence", "blockquote", "list"]).disable("inline")
    parser.block.ruler.at("fence", parse_fence, {"alt": ["blockquote", "list"]})
    parser.block.ruler.at("paragraph", skip_line)
    return parser


def parse_fences(lines: list[MappedLine], base_indent: int) -> dict[int, MarkupBlock]:
    """Return the outermost fences by start index. `base_indent` is the implicit indentation of `lines[0]`."""
    blocks = {}
    text = "".join(line.text.replace("\r", " ") + "\n" for line in lines)
    for token in _build_parser().parse(text, {"base_indent": base_indent}):
        if token.type != "fence" or not token.map:
            continue
        start, end = token.map
        opening = lines[start]
        if match := OPENING_FENCE.match(opening.text):
            contents = token.content.split("\n")[:-1]
            body = list(map(_strip_blockquote, lines[start + 1 : end], contents, strict=False))
            argument = extract_group(opening, match, "argument")
            if match["directive"]:
                directive, count = extract_group(opening, match, "directive"), _count_yaml_lines(body)
                blocks[start] = MarkupBlock(directive, argument, body[count:], end, tuple(body[:count]))
            else:
                blocks[start] = MarkupBlock(argument.with_text(CODE_BLOCK), argument, body, end)
    return blocks


def _strip_blockquote(line: MappedLine, content: str) -> MappedLine:
    """Strip the `>` prefix of `line`. The parser expands tabs in `content`, so its indentation is not used."""
    prefix = line.text[: len(line.text) - len(content.lstrip())]
    if ">" not in prefix:
        return line
    end = prefix.rindex(">") + 1
    return line.slice_from(end + 1 if prefix.startswith(" ", end) else end)


def _count_yaml_lines(lines: list[MappedLine]) -> int:
    """Return the line count of a leading `---` block, or 0."""
    if not lines or lines[0].text.strip() != "---":
        return 0
    return next((count for count, line in enumerate(lines[1:], 2) if line.text.strip() == "---"), 0)


def detect_kernel_language(lines: list[MappedLine]) -> str:
    """Return the language of a notebook's cells, from its front matter."""
    for line in lines[: _count_yaml_lines(lines)]:
        if match := _KERNEL_LANGUAGE.match(line.text):
            return match["language"].lower()
    return "python"
