"""Generate a module in which mypy checks examples with REPL semantics."""

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from annocov.checker import codes
from annocov.checker.comments import is_inline_config
from annocov.docstrings.extract import extract_file_examples
from annocov.docstrings.models import DocstringExamples, Example, ExtractionInput, MappedLine
from annocov.docstrings.statements import get_line_range
from annocov.examples.generate.fragments import find_intentional_fragments
from annocov.examples.generate.parsing import UnparsableRange, parse_example
from annocov.examples.generate.renaming import LineRewrite, RedefinitionRenamer
from annocov.examples.generate.suppressions import (
    ErrorSuppression,
    collect_added_attributes,
    collect_empty_containers,
    collect_misspelled_parameters,
    collect_nodes,
    find_uncalled_body_indexes,
    find_unexecuted_indexes,
    has_list_multiplication,
    has_mixed_items,
    iter_comment_suppressions,
    iter_format_fields,
    iter_node_suppressions,
)
from annocov.examples.models import (
    PREAMBLE_INDEX,
    CheckMode,
    ColumnShift,
    ExampleModule,
    ExampleSyntaxError,
    GeneratedLine,
)
from annocov.scan.syntax.snippets import is_standalone_ignore, iter_string_spans

_TEMPLATE_FIELD = re.compile(
    r"""
      %\(\w+\)s
    | (?<![\w'"]) %s \b
    | (?<=[\w.]) \{\w+\}    # a field at the end of a name
    | \{\w+\} (?=\w)        # or at its start
    """,
    re.VERBOSE,
)
_NEVER_RETURNS = re.compile(
    r"""
      raise \b
    | assert \s+ (?:False|0) \b
    | while \s+ (?:True|1) \b
    | (?:\w+\.)? _? (?:exit|quit|abort) \(
    """,
    re.VERBOSE,
)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_NON_ASCII = re.compile(r"[^\0-\x7f]+")
_GUARD_LINE = "if __doc__:"  # a condition that mypy cannot evaluate statically


@dataclass
class _LineState:
    """The metadata of one line of an example module."""

    origin: MappedLine | None
    example_index: int
    suppressed_codes: set[str] = field(default_factory=set)
    may_fail: bool = False
    precedes_output: bool = False
    unchecked_codes: set[str] = field(default_factory=set)
    format_fields: set[str] = field(default_factory=set)


def _escape_non_ascii(code: str) -> Iterator[LineRewrite]:
    """Yield rewrites that escape non-ASCII text in strings, after which mypy's columns would be wrong."""
    if code.isascii():
        return
    for start, end in iter_string_spans(code):
        for match in _NON_ASCII.finditer(code, start, end):
            prefix = code[start : match.start()]
            is_in_field = prefix[:1] not in "\"'" and prefix.count("{") > prefix.count("}")
            if not (is_in_field or prefix.endswith("\\")):
                index = code.count("\n", 0, match.start())
                column = match.start() - code.rfind("\n", 0, match.start()) - 1
                yield LineRewrite(index, column, len(match[0]), match[0].encode("unicode_escape").decode())


def _apply_rewrites(line: str, rewrites: list[LineRewrite]) -> tuple[str, tuple[ColumnShift, ...]]:
    """Return `line` with `rewrites` applied, and its column shifts. Of two rewrites of one span, the later wins."""
    distinct = sorted({(rewrite.column, rewrite.length): rewrite for rewrite in rewrites}.values())
    for rewrite in reversed(distinct):
        line = line[: rewrite.column] + rewrite.text + line[rewrite.column + rewrite.length :]
    return line, tuple(ColumnShift(rewrite.column, rewrite.length, len(rewrite.text)) for rewrite in distinct)


def _find_output_statements(spans: list[range], output_indexes: Iterable[int]) -> set[int]:
    """Return the line indexes of the statements in `spans` that produce the output at `output_indexes`."""
    spans = sorted(spans, key=lambda span: span.start)
    indexes: set[int] = set()
    for index in output_indexes:
        if position := bisect_right(spans, index, key=lambda span: span.start):
            indexes.update(spans[position - 1])
    return indexes


class _ExampleModuleBuilder:
    """Accumulates examples. Line indexes are 0-based and span the preamble and all examples."""

    def __init__(self, preamble: str, standalone: bool) -> None:
        self.standalone = standalone
        self.elided_examples: set[int] = set()
        self.lines = preamble.splitlines()
        self.line_states = [_LineState(None, PREAMBLE_INDEX) for _ in self.lines]
        self.statements = ast.parse("\n".join(self.lines)).body
        self.nodes: list[ast.AST] = []  # all nodes of the examples; empty if `standalone`
        self.check_modes: list[CheckMode] = []
        self.syntax_errors: list[ExampleSyntaxError] = []
        self.guarded_ranges: list[range] = []
        self.any_names: set[str] = set()
        self.unparsed_names: dict[str, int] = {}  # the names in statements that only mypy can parse
        self.after_hidden_code = False
        self.run_line_count = 0  # the lines up to the last output or `assert`

    def add_example(self, example: Example) -> None:
        start = len(self.lines)
        for line in example.code:
            is_mypy_comment = is_standalone_ignore(line.text) or is_inline_config(line.text)
            self.lines.append("" if is_mypy_comment else line.text.replace("\r", " "))
            self.line_states.append(_LineState(line, len(self.check_modes)))
        outputs = {start + index for index in example.output_indexes}
        statements, invalid = parse_example(self.lines, start, len(self.lines), outputs)
        self.statements += statements
        self._assign_check_mode(example, start, invalid)
        self._suppress_markup_errors(example, start)

        assertions = (get_line_range(node)[-1] for node in statements if isinstance(node, ast.Assert))
        self.run_line_count = max([self.run_line_count - 1, *outputs, *assertions]) + 1
        spans = list(map(get_line_range, statements))
        invalid_spans = [range(part.start, part.end) for part in invalid]
        failing = _find_output_statements(
            [*spans, *invalid_spans], [start + index for index in example.traceback_indexes]
        )
        for index in failing:
            self.line_states[index].may_fail = True
        self._add_guards(spans, failing)
        if any(part.code and part.start not in failing for part in invalid):
            # Text that does not parse is often pseudo-code, whose names are not meant to exist.
            for state in self.line_states[start:]:
                state.suppressed_codes.add(codes.NAME_DEFINED)
        if not self.standalone:
            unexecuted = find_unexecuted_indexes(example, start, [*spans, *invalid_spans])
            self._apply_suppressions(collect_nodes(statements), spans, unexecuted)
            for state in self.line_states[: max(outputs, default=-1) + 1]:
                state.precedes_output = True
            for part in find_intentional_fragments(example, self.lines, invalid):
                self.line_states[part.line_index].may_fail = True
                self.elided_examples.add(self.line_states[part.line_index].example_index)
        for part in invalid:
            self._handle_unparsable(part)

    def _apply_suppressions(self, nodes: list[ast.AST], spans: list[range], unexecuted: set[int]) -> None:
        self.nodes += nodes
        undefined_names = ErrorSuppression(unexecuted, frozenset({codes.NAME_DEFINED}), marks_incomplete=True)
        for suppression in (
            undefined_names,
            *iter_node_suppressions(nodes),
            *iter_comment_suppressions(self.lines, spans),
        ):
            for index in suppression.line_indexes:
                state = self.line_states[index]
                code_set = state.unchecked_codes if suppression.marks_incomplete else state.suppressed_codes
                code_set.update(suppression.codes)
        for index, name in iter_format_fields(nodes):
            self.line_states[index].format_fields.add(name)

    def _assign_check_mode(self, example: Example, start: int, unparsable: list[UnparsableRange]) -> None:
        """Record the `CheckMode` of `example`, and suppress the errors on its unchecked lines."""
        if example.is_other_language:
            mode, checked_count = CheckMode.NOT_PYTHON, 0
        elif any(part.code and _TEMPLATE_FIELD.search(self.lines[part.line_index]) for part in unparsable):
            mode, checked_count = CheckMode.TEMPLATE, 0
        elif example.opt_out_index is not None:
            mode, checked_count = CheckMode.OPTED_OUT, example.opt_out_index
        elif example.has_hidden_code:
            mode, checked_count = CheckMode.INCOMPLETE, len(example.code)
        else:
            mode, checked_count = CheckMode.CHECKED, len(example.code)
        self.check_modes.append(mode)
        for state in self.line_states[start + checked_count :]:
            state.may_fail = True
            state.suppressed_codes.add(codes.UNUSED_IGNORE)

    def _suppress_markup_errors(self, example: Example, start: int) -> None:
        """Suppress the errors on replaced magics and includes, so that `--fix` never edits those lines."""
        self.any_names.update(example.injected_names)
        for index in example.replaced_indexes:
            self.line_states[start + index].may_fail = True
            self.line_states[start + index].suppressed_codes.add(codes.UNUSED_IGNORE)
        self.after_hidden_code |= example.has_hidden_code
        if self.after_hidden_code:
            for state in self.line_states[start:]:
                state.suppressed_codes.add(codes.NAME_DEFINED)

    def _add_guards(self, spans: list[range], failing: set[int]) -> None:
        """Mark the `spans` that raise or never return for an `if` guard, or mypy would skip the code after them."""
        for span in spans:
            is_new = not self.guarded_ranges or span.start >= self.guarded_ranges[-1].stop
            if is_new and (span.start in failing or _NEVER_RETURNS.match(self.lines[span.start])):
                self.guarded_ranges.append(span)

    def _handle_unparsable(self, part: UnparsableRange) -> None:
        names = _IDENTIFIER.findall(" ".join(self.lines[part.start : part.end]))
        if part.code is None:  # syntax newer than the running Python: mypy gets it unchanged
            self.unparsed_names |= dict.fromkeys(names, part.start)
            return
        self.any_names.update(names)  # it may have bound any of them
        self.lines[part.start : part.end] = [""] * (part.end - part.start)
        state = self.line_states[part.line_index]
        if state.origin and not state.may_fail:
            line, column = state.origin.get_position(min(part.column, len(state.origin.text)))
            self.syntax_errors.append(ExampleSyntaxError(state.example_index, line, column, part.code, part.message))

    def _rename_redefinitions(self) -> RedefinitionRenamer:
        renamer = RedefinitionRenamer(self.lines, self.statements)
        for statement in self.statements:
            renamer.visit(statement)
        for index, code in renamer.rename_table.suppressed_errors:
            self.line_states[index].suppressed_codes.add(code)
        for index in renamer.rename_table.may_fail_indexes:
            self.line_states[index].may_fail = True
        return renamer

    def build_module(self, docstring: DocstringExamples) -> ExampleModule:
        if not self.standalone:
            for index in find_uncalled_body_indexes(self.statements, self.nodes):
                self.line_states[index].unchecked_codes.add(codes.NAME_DEFINED)
        renamer = self._rename_redefinitions()
        indents = [LineRewrite(index, 0, 0, " ") for span in self.guarded_ranges for index in span]
        rewrites = defaultdict(list)
        for rewrite in (*_escape_non_ascii("\n".join(self.lines)), *renamer.rewrites, *indents):
            rewrites[rewrite.line_index].append(rewrite)
        guards = {span.start for span in self.guarded_ranges}

        texts: list[str] = []
        lines: list[GeneratedLine] = []
        final_indexes = []  # the index of each line after the guards are inserted
        for index, state in enumerate(self.line_states):
            if index in guards:
                texts.append(_GUARD_LINE)
                lines.append(GeneratedLine(None, state.example_index, may_fail=True))
            final_indexes.append(len(lines))
            text, shifts = _apply_rewrites(self.lines[index], rewrites[index])
            texts.append(text)
            lines.append(
                GeneratedLine(
                    state.origin,
                    state.example_index,
                    shifts,
                    suppressed_codes=tuple(sorted(state.suppressed_codes)),
                    may_fail=state.may_fail,
                    precedes_output=state.precedes_output,
                    is_shown_to_run=index < self.run_line_count,
                    unchecked_codes=tuple(sorted(state.unchecked_codes)),
                    format_fields=tuple(sorted(state.format_fields)),
                )
            )

        table = renamer.rename_table
        free_names = self.unparsed_names | table.free_names
        return ExampleModule(
            symbol=docstring.symbol,
            def_line=docstring.def_line,
            code="\n".join(texts),
            lines=tuple(lines),
            check_modes=tuple(self.check_modes),
            syntax_errors=tuple(self.syntax_errors),
            free_names=tuple((name, final_indexes[index]) for name, index in sorted(free_names.items())),
            any_names=tuple(sorted((self.any_names | table.any_names) & table.free_names.keys())),
            defined_names=tuple(sorted(renamer.defined_names)),
            elided_examples=tuple(sorted(self.elided_examples)),
            needs_redefinition=table.needs_redefinition or bool(self.unparsed_names),
            added_attributes=collect_added_attributes(self.nodes),
            empty_containers=collect_empty_containers(self.nodes),
            misspelled_parameters=collect_misspelled_parameters(self.nodes),
            has_mixed_items=has_mixed_items(self.nodes),
            has_list_multiplication=has_list_multiplication(self.nodes),
        )


def build_example_module(
    docstring: DocstringExamples, examples: Sequence[Example], preamble: str, standalone: bool
) -> ExampleModule:
    builder = _ExampleModuleBuilder(preamble, standalone)
    for example in examples:
        builder.add_example(example)
    return builder.build_module(docstring)


def build_example_modules(text: str, argument: ExtractionInput) -> tuple[ExampleModule, ...]:
    modules: list[ExampleModule] = []
    for docstring in extract_file_examples(text, argument):
        groups = [(example,) for example in docstring.examples] if argument.standalone else [docstring.examples]
        for group in groups:
            if not all(example.is_other_language for example in group):
                modules.append(build_example_module(docstring, group, argument.preamble, argument.standalone))
    return tuple(modules)
