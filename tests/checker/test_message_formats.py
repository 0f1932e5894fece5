"""Check that every message and error code of the installed mypy is classified."""

import ast
import re
from itertools import product
from pathlib import Path

import mypy
import pytest
from mypy import errorcodes, message_registry

from annocov.checker.diagnostics import Diagnostic, ErrorKind
from annocov.checker.message_formats import CODES_BY_KIND, FORMATS, REGISTRY_NAMES_BY_KIND
from annocov.checker.messages import parse_mismatch

# What mypy puts into the fields of a message.
FIELD_VALUES = ('"T"', "x", "1", "%", 'supertype "T"', "")


def classify_message(code, message):
    return parse_mismatch(Diagnostic(code, message)).kind


@pytest.fixture(scope="module")
def fail_calls():
    """The calls to `self.fail` in each method of `MessageBuilder`."""
    module = ast.parse(Path(mypy.__file__).with_name("messages.py").read_text("utf-8"))
    builder = next(node for node in module.body if getattr(node, "name", "") == "MessageBuilder")
    return [
        (method.name, node)
        for method in builder.body
        for node in ast.walk(method)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "self.fail"
    ]


def find_template(node):
    """Return the message `node` with `{}` for each field, or None if it is computed elsewhere."""
    match node:
        case ast.Constant(value=text):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=text), attr="format")):
            return re.sub(r"\{\w+\}", "{}", text)
    return None


def test_formats_list_every_builder_method(fail_calls):
    methods = {method for patterns in FORMATS.values() for method in patterns if not method.startswith("mypy.")}
    methods |= {method for codes in CODES_BY_KIND.values() for names in codes.values() for method in names.split()}
    assert methods == {method for method, _ in fail_calls}


def test_formats_match_every_literal_builder_message(fail_calls):
    unmatched = []
    for method, call in fail_calls:
        template = find_template(call.args[0])
        code_text = next(
            (ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == "code"), "codes.MISC"
        )
        if template and code_text.startswith("codes."):
            code = getattr(errorcodes, code_text.removeprefix("codes.")).code
            messages = (template.format(*values) for values in product(FIELD_VALUES, repeat=template.count("{}")))
            if all(classify_message(code, message) is ErrorKind.UNCLASSIFIED for message in messages):
                unmatched.append((method, code, template))
    assert unmatched == []


def test_formats_list_every_registry_constant_once():
    names = [name for names in REGISTRY_NAMES_BY_KIND.values() for name in names.split()]
    assert sorted(names) == sorted(name for name in vars(message_registry) if name.isupper())


def test_parse_mismatch_gives_each_registry_constant_its_kind():
    for kind, names in REGISTRY_NAMES_BY_KIND.items():
        for name in names.split():
            message = getattr(message_registry, name)
            assert classify_message("", getattr(message, "value", message).replace("{}", "x")) is kind, name


def test_formats_list_every_error_code():
    codes = {code for code, _ in FORMATS} | {code for codes in CODES_BY_KIND.values() for code in codes}
    assert codes == set(errorcodes.error_codes)


@pytest.mark.parametrize("code", ["misc", "arg-type", "plugin-code"])
def test_parse_mismatch_leaves_unknown_message_unclassified(code):
    assert classify_message(code, "The model has no such field") is ErrorKind.UNCLASSIFIED


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("index", "Value of type lib.Matrix? is not indexable"),
        ("index", "Unsupported target for indexed assignment (lib.Matrix?)"),
        ("union-attr", 'Item "None" of Module | None has no attribute "name"'),
        ("operator", 'No overload variant of "__add__" of "list" matches argument type "tuple[Any, ...]"'),
    ],
)
def test_parse_mismatch_classifies_message_variant(code, message):
    assert classify_message(code, message) is not ErrorKind.UNCLASSIFIED
