"""Test the facts that the scanner records about classes, defaults and imports."""

from annocov.scan.facts import ClassHeader
from annocov.scan.scanner import scan_module


def test_get_class_header_returns_metaclass_and_type_parameters():
    facts = scan_module("class A(B, metaclass=abc.ABCMeta): ...\nclass C[T]: ...\nclass D(total=False): ...\n")
    assert [facts.get_class_header(definition) for definition in facts.classes] == [
        ClassHeader("abc.ABCMeta"),
        ClassHeader("", ("T",)),
        ClassHeader(),
    ]


def test_get_bases_returns_source_spans():
    text = "class A(One , b.Two[int],\n        Three): ...\n"
    facts = scan_module(text)
    assert [text[base.start : base.end] for base in facts.get_bases(facts.classes[0])] == [
        "One",
        "b.Two[int]",
        "Three",
    ]


def test_get_signature_preserves_starred_argument_in_default():
    facts = scan_module("def f(a=g(*b)): ...\n")
    assert facts.get_signature(facts.functions[0]).slots[0].default.expression.text == "g(*b)"


def test_scan_module_records_imported_names_and_dunder_all():
    facts = scan_module("import a.b\nfrom c import __all__\n")
    assert "a.b" in facts.imported_fullnames
    assert [operation.action for operation in facts.dunder_all_operations] == ["set"]


def test_scan_module_records_indirect_export_at_large_offset():
    code = "class A: ...\ndef f(): ...\nsetattr(A, 'g', f)\n"
    unpadded_exports, padded_exports = (
        scan_module(padding + code).indirect_exports for padding in ("", "# " + "x" * 50_000 + "\n")
    )
    assert len(padded_exports) == len(unpadded_exports) == 1
