"""Look up the types that docstrings give to attributes and module variables."""

from annocov.docstrings.sections import parse_attribute_fields
from annocov.docstrings.text import get_docstring_indent, read_docstring_lines
from annocov.scan.facts import ModuleFacts
from annocov.source.text import LineIndex


def collect_attribute_types(source: LineIndex, facts: ModuleFacts) -> dict[str, str]:
    """Return each documented type in the class and module docstrings of `source`, by the variable's qualified name."""
    return {
        f"{docstring.symbol}.{field.name}".removeprefix("."): field.type_text
        for docstring in facts.docstrings
        if not docstring.def_line
        for field in parse_attribute_fields(
            read_docstring_lines(source, docstring), get_docstring_indent(source, docstring)
        )
    }
