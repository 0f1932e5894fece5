"""Scan one file: check its syntax, prune it, parse it and collect its facts."""

import re

from msgspec import msgpack

from annocov.scan.facts import ModuleDetails, ModuleFacts
from annocov.scan.symbols.collector import SymbolCollector
from annocov.scan.syntax.parser import ParsedModule, parse_pruned, parse_unpruned
from annocov.scan.syntax.snippets import may_contain_examples
from annocov.scan.syntax.validation import find_syntax_error
from annocov.source.tree import UnreadableFileError

_GLOBALS_ACCESS_MARKERS = ("globals()", "modules[__name__]")
_EXAMPLE_IMPORT_PATTERN = re.compile(r">>> (?:from|import) (\w[\w.]*)")


def build_module_facts(parsed: ParsedModule) -> ModuleFacts:
    collector, text = SymbolCollector(parsed), parsed.lines.text
    collector.collect_facts()
    details = ModuleDetails(
        signatures=collector.signatures,
        bases=collector.bases,
        variables=tuple(collector.variables),
        docstrings=tuple(collector.docstrings),
        aliases=tuple(collector.aliases),
        class_headers=collector.class_headers,
        guards=collector.guards,
    )
    return ModuleFacts(
        functions=tuple(collector.functions),
        classes=tuple(collector.classes),
        attributes=tuple(collector.module_scope.attributes),
        bindings=tuple(collector.bindings),
        dunder_all_operations=tuple(collector.dunder_all_operations),
        decorated_exports=tuple(collector.decorated_exports),
        indirect_exports=tuple(collector.indirect_exports),
        imported_fullnames=tuple(sorted(collector.imported_fullnames.union(_EXAMPLE_IMPORT_PATTERN.findall(text)))),
        runtime_only_names=tuple(sorted(collector.runtime_only_names)),
        has_examples=bool(collector.docstrings) and may_contain_examples(text),
        may_write_globals=any(marker in text for marker in _GLOBALS_ACCESS_MARKERS),
        encoded_details=msgpack.encode(details),
    )


def scan_module(text: str) -> ModuleFacts:
    error = find_syntax_error(text)
    if error is None:
        return build_module_facts(parse_pruned(text))
    try:
        return build_module_facts(parse_unpruned(text))  # accept the file if libcst can parse it
    except UnreadableFileError:
        raise error from None
