"""Pair each example module with the module that it documents, and map mypy's diagnostics back to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annocov.checker import codes
from annocov.checker.comments import find_type_ignore
from annocov.checker.diagnostics import Diagnostic
from annocov.checker.messages import rewrite_diagnostic, with_unused_codes
from annocov.examples.def_use import extract_dotted_names, get_root_names
from annocov.examples.generate.header import HeaderLine, build_header
from annocov.examples.generate.rename_table import has_renamed_binding, restore_original_names
from annocov.examples.models import ExampleModule
from annocov.scan.queries.facts import InjectedGlobal
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver


class ExampleDiagnostic(NamedTuple):
    """A diagnostic on a 0-based line of an example module. `column`, if known, is in the generated line."""

    line_index: int
    column: int | None
    diagnostic: Diagnostic

    @property
    def code(self) -> str:
        return self.diagnostic.code


@dataclass(frozen=True, eq=False)
class CheckUnit:
    """An example module as mypy sees it: preceded by a header that binds its free names."""

    path: str
    example_module: ExampleModule
    module: Module | None
    header: tuple[HeaderLine, ...]
    injected_names: frozenset[str]  # free names that annocov supplies, and that plain mypy would report

    def render_source(self, code: str | None = None) -> str:
        """Return the header followed by `code`, which defaults to the example module's code."""
        body = self.example_module.code if code is None else code
        return "\n".join([*(line.text for line in self.header), body, ""])

    def map_diagnostics(self, diagnostics: list[Diagnostic]) -> list[ExampleDiagnostic]:
        """Map `diagnostics` to example lines, dropping REPL idioms and errors that only the header causes."""
        errors = list(self._locate_diagnostics(diagnostics))
        if any(map(self._is_failed_star_import, errors)):  # it may have bound any name
            errors = [error for error in errors if error.code != codes.NAME_DEFINED]
        errors = [error for error in errors if not self._is_repl_idiom(error)]
        return [filtered for error in errors if (filtered := self._filter_unused_ignore(error))]

    def _filter_unused_ignore(self, error: ExampleDiagnostic) -> ExampleDiagnostic | None:
        """Remove from an unused-ignore `error` the codes that annocov's own rewrites prevented; None if none remain."""
        if error.code != codes.UNUSED_IGNORE or error.diagnostic.narrower_codes:
            return error
        text = self.example_module.get_code_line(error.line_index)
        ignore, prevented = find_type_ignore(text, 0), self._get_prevented_codes(text)
        if not (ignore and prevented):
            return error
        unused = error.diagnostic.unused_codes or ignore.codes
        if unused <= prevented:
            return None
        if unused.isdisjoint(prevented):
            return error
        return error._replace(diagnostic=with_unused_codes(error.diagnostic, unused - prevented))

    def _get_prevented_codes(self, text: str) -> set[str]:
        prevented: set[str] = set()
        if has_renamed_binding(text):
            prevented |= codes.REDEFINITION_CODES
        if not self.injected_names.isdisjoint(re.findall(r"(?<![\w.])\w+", text.partition("#")[0])):
            prevented.add(codes.NAME_DEFINED)
        return prevented

    def _locate_diagnostics(self, diagnostics: list[Diagnostic]) -> Iterator[ExampleDiagnostic]:
        for original in diagnostics:
            diagnostic, span = rewrite_diagnostic(original, restore_original_names), original.span
            index = max(span.line, 1) - 1
            if index >= len(self.header):
                line_index = min(index - len(self.header), len(self.example_module.lines) - 1)
                yield ExampleDiagnostic(line_index, span.column if span.column >= 0 else None, diagnostic)
            elif diagnostic.code == codes.IMPORT_NOT_FOUND:
                use_index = self.header[index].use_line_index
                if use_index is not None:
                    yield ExampleDiagnostic(use_index, None, diagnostic)

    def _is_failed_star_import(self, error: ExampleDiagnostic) -> bool:
        if error.code not in codes.IMPORT_CODES:
            return False
        return self.example_module.get_code_line(error.line_index).rstrip().endswith("*")

    def _is_repl_idiom(self, error: ExampleDiagnostic) -> bool:
        line, diagnostic = self.example_module.lines[error.line_index], error.diagnostic
        if error.code in line.suppressed_codes or (line.may_fail and error.code != codes.UNUSED_IGNORE):
            return True
        if error.code == codes.NO_UNTYPED_CALL and diagnostic.callee:
            return diagnostic.callee.name in self.example_module.defined_names
        return error.code in codes.REPL_ALLOWED_CODES or diagnostic.is_outside_async_function


def _is_used_in_executed_code(example: ExampleModule, name: str, use_index: int) -> bool:
    """Return whether a line that runs uses `name`: the line at `use_index`, or else another."""
    if codes.NAME_DEFINED not in example.lines[use_index].unchecked_codes:
        return True
    return any(
        codes.NAME_DEFINED not in line.unchecked_codes and name in get_root_names(extract_dotted_names(text))
        for line, text in zip(example.lines, example.code.split("\n"), strict=True)
    )


def build_check_unit(
    resolver: NameResolver,
    path: str,
    example: ExampleModule,
    standalone: bool,
    injected: Sequence[InjectedGlobal],
    assumed: Sequence[InjectedGlobal],
) -> CheckUnit:
    """Build the unit for `example`. `injected` names shadow the module's, which shadow `assumed` ones."""
    module = resolver.modules_by_path.get(path)
    # In unexecuted code, any name but a project module's may be a placeholder.
    required = [
        name
        for name, index in example.free_names
        if assumed and (name in resolver.modules or _is_used_in_executed_code(example, name, index))
    ]
    missing = {name for name in required if not (module and resolver.has_name(module, name))}
    injected = [*(entry for entry in assumed if entry.name in missing), *injected]
    header = build_header(resolver, None if standalone else module, example, injected)
    injected_names = frozenset([*example.any_names, *(entry.name for entry in injected)])
    return CheckUnit(path, example, module, header, injected_names)
