"""Test `scan_module`: slots, guards, positions, annotations and syntax errors."""

import pytest

from annocov.scan.scanner import scan_module
from annocov.source.tree import UnreadableFileError

# The source of a module, and the unannotated slots of each function.
UNANNOTATED_SLOT_CASES = {
    "self parameter by position": ("class A:\n def f(me, x) -> None: ...", ["A.f: x"]),
    "static": ("class A:\n @staticmethod\n def f(self) -> int: ...", ["A.f: self"]),
    "parenthesized staticmethod": ("class A:\n @(staticmethod)\n def f(a) -> int: ...", ["A.f: a"]),
    "annotated parameter implies return of __init__": (
        "class A:\n def __init__(s, n: int, m): ...",
        ["A.__init__: m"],
    ),
    "static __new__": ("class A:\n @staticmethod\n def __new__(kind) -> 'A': ...", ["A.__new__:"]),
    "variadic first parameter": ("class A:\n def f(*parts) -> None: ...", ["A.f: *parts"]),
    "keyword-only first parameter": ("class A:\n def f(*, a) -> None: ...", ["A.f: a"]),
    "all parameter kinds": ("def f(cls, /, b: int, *c, d, **e): ...", ["f: cls *c d **e return"]),
    "__init__": (
        "class A:\n def __init__(s, n: int): ...\n def __init_subclass__(c): ...",
        ["A.__init__:", "A.__init_subclass__: return"],
    ),
    "__init__ outside a class": ("def __init__(n: int): ...", ["__init__: return"]),
    "conditional method": ("class A:\n if x:\n  def f(self): ...", ["A.f: return"]),
    "type comment": ("class A:\n def f(self, n):\n  # type: (int) -> bool\n  pass", ["A.f:"]),
    "type comment on def line": ("def f(a, *b):  # type: (Dict[str, int], *int) -> None\n pass", ["f:"]),
    "type comment with self parameter": ("class A:\n def f(self, n):  # type: (A, int) -> bool\n  pass", ["A.f:"]),
    "comments per parameter": (
        "def f(a,  # type: int\n b,\n c=1  # type: str\n):\n # type: (...) -> None\n pass",
        ["f: b"],
    ),
    "type-ignore comment": ("def f(a,  # type: ignore\n):  # type: ignore\n pass", ["f: a return"]),
    "nested": (
        "def f() -> None:\n for _ in x:\n  async def g(x): ...\n class C:\n  def m(s): ...",
        ["f:", "f.<locals>.g: x return", "f.<locals>.C.m: return"],
    ),
    "def in string or comment": ('x = """\ndef fake(a): ...\n"""\n# def no(b): ...\ny = lambda c: c', []),
    "lambda default": ("def f(key=lambda a, b=1: (a, b), n: int = 1) -> None: ...", ["f: key"]),
    "one-liners": (
        "if x: pass\nclass A: x = 1; y = 2\nclass B:\n def f(s): a = 1; return a\ndef g(): ...",
        ["B.f: return", "g: return"],
    ),
    "match": ("match x:\n case {'a': 1}: pass\n case _:\n  def f(a): ...\ncase: int = 1", ["f: a return"]),
    "new syntax": (
        'type G[T] = list[T]\ndef f[T = int](g: G[T], n) -> str:\n return f"{g["#"]}{\n1:>{n}}" + t"{n}"\ndef h(): ...',
        ["f: n", "h: return"],
    ),
    "tabs, form feed and backslash": (
        "\fdef \\\n f(a):\n\tif a:\n\t\tdef g(): ...",
        ["f: a return", "f.<locals>.g: return"],
    ),
    "backslash before a default": ("def f(a: int \\\n = 1, b \\\n = 2) -> \\\n int \\\n: ...", ["f: b"]),
    "parenthesized target": ("(x): int = 1\ndef f(): ...", ["f: return"]),
    "unpacked annotation": ("def f(*a: *tuple[int, ...]) -> None: ...", ["f:"]),
}


def format_unannotated_slots(function):
    slots = [slot for slot, annotation in zip(function.slots, function.annotations, strict=True) if not annotation]
    return " ".join([f"{function.name}:", *slots])


@pytest.mark.parametrize(("code", "expected"), list(UNANNOTATED_SLOT_CASES.values()), ids=list(UNANNOTATED_SLOT_CASES))
def test_scan_module_finds_unannotated_slots(code, expected):
    assert [format_unannotated_slots(function) for function in scan_module(code).functions] == expected


@pytest.mark.parametrize(
    ("header", "checked_names"),
    [
        ("if TYPE_CHECKING:", "first"),
        ("if t.TYPE_CHECKING:", "first"),
        ("if CHECKING:", "first"),
        ("if not TYPE_CHECKING:", "second"),
        ("if TYPE_CHECKING or x:", "first"),
        ("if TYPE_CHECKING and x:", "first second"),
        ("if x:", "first second"),
    ],
)
def test_scan_module_marks_runtime_only_branch(header, checked_names):
    code = f"from typing import TYPE_CHECKING as CHECKING\n{header}\n def first(): ...\nelse:\n def second(): ..."
    functions = scan_module(code).functions
    assert [function.name for function in functions if not function.is_runtime_only] == checked_names.split()


def test_scan_module_records_def_line_and_last_statement_line():
    [outer, inner] = scan_module("\n@deco(\n 1)\ndef f(\n):\n def g():\n  return (1,\n   2)\n\n# end\n").functions
    assert (outer.line, outer.last_line, inner.line, outer.decorators) == (4, 8, 6, ("deco()",))


@pytest.mark.parametrize(
    "code", ["print 'hi'", "def f():\n    x = = 1", "def f():\n    return (1", "def f():\n  a\n b"]
)
def test_scan_module_reports_syntax_error_in_pruned_code(code):
    with pytest.raises(UnreadableFileError, match="syntax error"):
        scan_module(code)


def test_scan_module_records_spans_of_slots_and_defaults():
    text = "def f[T](a, # c, d\n *b: 'x,y', k=g(1,\n    2), **c: dict[a, b]\n) -> (int): ..."
    facts = scan_module(text)

    def get_source_text(span):
        return span and text[span.start : span.end]

    slots = facts.get_signature(facts.functions[0]).slots
    assert [
        (get_source_text(slot), get_source_text(slot.annotation), get_source_text(slot.default)) for slot in slots
    ] == [
        ("a", None, None),
        ("*b", "'x,y'", None),
        ("k", None, "g(1,\n    2)"),
        ("**c", "dict[a, b]", None),
        (")", "(int)", None),
    ]


@pytest.mark.parametrize(
    ("annotation", "canonical_text", "leaf_names"),
    [
        ("'a.B' | (None)", "a.B | None", ["a.B", "None"]),
        ("Callable[ ['A'], ... ]", "Callable[[A], ...]", ["A"]),
        ("t.Literal['A', b.C]", "t.Literal['A', b.C]", []),
        ("Annotated['A', 'B', f(x, k=1)]", "Annotated[A, 'B', f(x, k=1)]", ["A"]),
        ("tuple[*Ts, dict[a:b]]", "tuple[*Ts, dict[a:b]]", ["Ts"]),
        ("(list, int)", "(list, int)", ["list", "int"]),
        ("'not a type!'", "'not a type!'", []),
    ],
)
def test_scan_module_normalizes_annotation(annotation, canonical_text, leaf_names):
    [variable] = scan_module(f"x: {annotation}").variables
    assert variable.annotation.expression.text == canonical_text
    assert variable.annotation.expression.collect_leaf_names() == leaf_names


@pytest.mark.parametrize(
    ("method_body", "expected"),
    [
        ("for _, self.step in x: pass", ["step"]),
        ("with a as b, c as self.file: pass", ["file"]),
        ("def inner(): self.seen = 1", ["seen"]),
        ("def inner(self): self.shadowed = 1", []),
        ("other.name = self.deep.name = self.items[0] = 1", []),
    ],
)
def test_scan_module_collects_attributes_assigned_through_self(method_body, expected):
    [definition] = scan_module(f"class A:\n def f(self):\n  {method_body}").classes
    assert [attribute.name for attribute in definition.attributes] == expected


@pytest.mark.parametrize("condition", ['__name__=="__main__"', "('__main__' == __name__)"])
def test_scan_module_treats_main_guard_bindings_as_runtime_only(condition):
    facts = scan_module(f"def api(): ...\nif {condition}:\n def script(): ...\nelse:\n def other(): ...")
    assert ([binding.name for binding in facts.bindings], facts.runtime_only_names) == (
        ["api", "other"],
        ("script",),
    )


def test_scan_module_recognizes_parenthesized_alias():
    [binding] = scan_module("Loose = (\n    Any  # for now\n)").bindings
    assert (binding.kind, binding.target) == ("alias", "Any")


def test_scan_module_prunes_literals_too_long_for_libcst():
    data = " ".join(["'a'"] * 5_000)
    code = f"x = f({data})\nclass A:\n def f(self):\n  self.y = ({data})\n  return {data}"
    assert [function.name for function in scan_module(code).functions] == ["A.f"]
