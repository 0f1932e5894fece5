"""Parsing the informal types in docstrings."""

import pytest

from annocov.draft.docstring_types import DocstringTypeParser, clean_documented_type
from tests.draft.draft_cases import format_type

FULLNAMES = {"Oven": "lib:Oven", "list": "builtins.list", "tuple": "builtins.tuple"}


def parse_documented_type(text):
    parser = DocstringTypeParser(FULLNAMES.get, lambda fullname: fullname.startswith("builtins"))
    return parser.parse_type(clean_documented_type(text))


@pytest.mark.parametrize(
    ("documented_type", "expected"),
    [
        ("int, optional", "int"),
        ("string or None, optional (default: 'x')", "str | None"),
        ("Boolean (default=False)", "bool"),
        ("integer, float or None", "float | None"),
        ("list of strings", "list[str]"),
        ("tuple(int)", "tuple[int, ...]"),
        ("dict of str to float", "dict[str, float]"),
        ("Optional[List[int]]", "list[int] | None"),
        ("Oven|list[Oven]", "lib:Oven | list[lib:Oven]"),
        (":class:`~Oven` instance", "lib:Oven"),
        ("{'a', \"b\"}, default 'a'", 'Literal["a", "b"]'),
    ],
)
def test_parse_type_normalizes_documented_type(documented_type, expected):
    assert format_type(parse_documented_type(documented_type)) == expected


@pytest.mark.parametrize("documented_type", ["list", "Oven|tuple", "array of whatever fits", "int or node", "(((("])
def test_parse_type_returns_none_when_type_is_incomplete_or_unknown(documented_type):
    assert parse_documented_type(documented_type) is None
