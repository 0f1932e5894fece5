"""Find the submodules that a file imports with `from`, since mypy's cache misses that one was added or deleted."""

import re
from collections.abc import Collection

from annocov.jobs.runner import Job
from annocov.semantic.modules import Module

FromImports = list[tuple[str, list[str]]]  # each module, with its leading dots, and the words after `import`

FROM_IMPORTS_JOB = Job("Reading imports", "annocov.checker.from_imports:find_from_imports", FromImports)
# The lookahead keeps a match in a string or a comment from consuming a real statement.
_FROM_IMPORT_PATTERN = re.compile(
    r"from(?=((?:[\w. \t\f]|\\\r?\n){1,999}?)\bimport\b(?:[ \t\f]|\\\r?\n)*(\((?:#.*|[\w\s,\\])*|(?:\\\r?\n|.)*))"
)


def find_from_imports(text: str) -> FromImports:
    """Return a superset of the `from` imports in all scopes of `text`, without parsing it."""
    return [
        (re.sub(r"[\s\\]", "", module), re.findall(r"\w+", members))
        for module, members in _FROM_IMPORT_PATTERN.findall(text)
    ]


def format_submodule_comment(importer: Module, imports: FromImports, modules: Collection[str]) -> bytes:
    """Return a comment line that lists the `modules` among the members of `imports`, or nothing if there are none."""
    sources = ((importer.resolve_import(module), members) for module, members in imports)
    submodules = {
        name for source, members in sources for member in members if (name := f"{source}.{member}") in modules
    }
    return f"\n# submodules: {sorted(submodules)!a}\n".encode() if submodules else b""
