"""Each matching pass has a case whose result is correct with that pass, and wrong without it."""

import pytest

from annocov.gate.checks import FindingRecord
from annocov.gate.matching import passes
from annocov.gate.matching.passes import FINDING_PASSES, FUNCTION_PASSES, TIE_BREAKERS, match_findings, match_functions
from annocov.gate.matching.similarity import match_by_similarity
from annocov.gate.symbol_records import SymbolRecord
from annocov.scan.queries.fingerprint import BodyFingerprint

# Function bodies with dissimilar fingerprints.
SUM_BODY = "return sum(each.price * each.count for each in CART)"
LOG_BODY = "logging.getLogger('shop').warning('%s is late', ORDER.number)"
READ_BODY = "with open(FILE) as stream: yield from stream"
WAIT_BODY = "while not QUEUE.empty(): time.sleep(0.5)"


def format_def(signature, body="pass"):
    return f"def {signature}:\n {body}\n"


def format_defs(*functions):
    return "".join(format_def(signature, body) for signature, body in functions)


def format_class(name, *methods):
    return f"class {name}:\n" + "".join(f" def {signature}:\n  {body}\n" for signature, body in methods)


def format_overloads(*signatures):
    return "from typing import overload\n" + "".join(
        f"@overload\ndef f({parameters}): ...\n" for parameters in signatures
    )


# By pass name: the old files (or the text of m.py), the new files, and the expected findings as "path code symbol".
FUNCTION_CASES = {
    "overload annotated": (
        format_overloads("a: list, b", "a: list[str], b: int"),
        format_overloads("a: list, b: int", "a: list[str], b: int"),
        [],
    ),
    "unchanged": (
        {"z.py": format_def("total(a)", SUM_BODY)},
        {"copy.py": format_def("total(a)", SUM_BODY), "z.py": format_def("total(a)", SUM_BODY)},
        ["copy.py new-untyped total"],
    ),
    "moved unchanged": (
        {"api.py": format_def("run(a: int) -> int", SUM_BODY), "next_api.py": format_def("run(a)", LOG_BODY)},
        {"old_api.py": format_def("run(a: int) -> int", SUM_BODY), "api.py": format_def("run(a)", LOG_BODY)},
        [],
    ),
    "signature edited": (  # like the handlers of a singledispatch function
        format_defs(("_(a: int, b)", SUM_BODY), ("_(a, b)", LOG_BODY)),
        format_defs(("_(a: int, b: int) -> int", SUM_BODY), ("_(a, b: int)", LOG_BODY)),
        [],
    ),
    "gap edited": (
        format_def("run(a)", SUM_BODY),
        format_defs(("run(a)", LOG_BODY), ("helper(a)", SUM_BODY)),
        ["m.py new-untyped helper"],
    ),
    "typed function edited": (
        format_defs(("run(a: int) -> int", "return _run(a)"), ("_run(a)", SUM_BODY)),
        format_def("run(a)", SUM_BODY),
        ["m.py annotation-removed run"],
    ),
    "gap behind a wrapper": (
        format_def("run(a)", SUM_BODY),
        format_defs(("run(a: int) -> int", "return _run(a)"), ("_run(a)", SUM_BODY)),
        [],
    ),
    "gap filled": (
        format_def("run(a)", SUM_BODY),
        {"m.py": format_def("run(a: int) -> int", WAIT_BODY), "n.py": format_def("run(a)", LOG_BODY)},
        ["n.py new-untyped run"],
    ),
    "moved, signature edited": (
        format_def("start(a)"),
        {"m.py": format_def("stop(a)"), "n.py": format_def("start(a: int, b: int) -> None")},
        ["m.py new-untyped stop"],
    ),
    "directory renamed": (
        {"jobs/send.py": format_def("main(a)", SUM_BODY)},
        {"tasks/fetch.py": format_def("main(a)", READ_BODY), "tasks/send.py": format_def("main(a)", LOG_BODY)},
        ["tasks/fetch.py new-untyped main"],
    ),
    "renamed": (  # too many identical bodies for the similarity pass
        format_defs(*((f"total{index}(a: int) -> int", SUM_BODY) for index in range(201))),
        format_defs(("cost(a) -> int", SUM_BODY), *((f"cost{index}(a: int) -> int", SUM_BODY) for index in range(200))),
        ["m.py annotation-removed cost"],
    ),
    "moved, body edited": (
        format_def("run(a: int) -> int", SUM_BODY),
        {"n.py": "from typing import Any\n" + format_def("run(a: Any) -> int", LOG_BODY)},
        ["n.py annotation-weakened run"],
    ),
    "renamed and edited": (format_def("total(a)", SUM_BODY), format_def("cost(a)", SUM_BODY + " + TAX"), []),
    "gap moved and rewritten": (
        {"m.py": format_def("run(a)", SUM_BODY), "other.py": format_class("Job", ("run(self)", WAIT_BODY))},
        {"n.py": format_def("run(a, b)", LOG_BODY), "other.py": format_class("Job", ("run(self)", WAIT_BODY))},
        [],
    ),
    "follows its siblings": (
        {
            "m.py": format_class("Cart", ("__init__(self, a)", LOG_BODY), ("total(self)", SUM_BODY)),
            "other.py": format_class("Job", ("__init__(self)", WAIT_BODY)),
        },
        {
            "n.py": format_class("Basket", ("__init__(self, a)", READ_BODY), ("total(self)", SUM_BODY)),
            "other.py": format_class("Job", ("__init__(self)", WAIT_BODY)),
        },
        [],
    ),
    "class replaced": (
        format_class("Cart", ("__init__(self, a)", LOG_BODY)) + format_class("Job", ("__init__(self)", WAIT_BODY)),
        format_class("Basket", ("__init__(self, a)", READ_BODY)) + format_class("Job", ("__init__(self)", WAIT_BODY)),
        [],
    ),
    "rare name": (
        format_def("checkout(a)", SUM_BODY),
        {"n.py": format_class("Cart", ("checkout(self)", LOG_BODY))},
        [],
    ),
    "short gap changes class": (
        {"m.py": format_class("Job", ("close(self)", "pass")), "other.py": format_def("close()", WAIT_BODY)},
        {"n.py": format_class("Base", ("close(self)", "pass")), "other.py": format_def("close()", WAIT_BODY)},
        [],
    ),
    "short gap renamed": (format_def("on_start()"), format_def("started()"), []),
    "short gap moved and renamed": (
        format_def("load(path)", "return read(path)"),
        {"n.py": format_def("fetch(path)", "return read(path)")},
        [],
    ),
}
TIE_BREAKER_CASES = {
    "same typing": (format_overloads("a: int, b", "a, b: str"), format_overloads("x, y: str", "x: int, y"), []),
    "same parameters": (
        format_overloads("a: int, b, c", "a, b"),
        format_overloads("a, b: str", "a: int, b: int, c"),
        [],
    ),
}


def list_findings_by_comparison(comparisons):
    return [
        [f"{finding.path} {finding.code} {finding.symbol}" for finding in comparison.findings]
        for comparison in comparisons
    ]


def disable_pass(monkeypatch, table_name, pass_name):
    """Replace the table, since `monkeypatch.delitem` would restore the pass at the end of it."""
    remaining_passes = {name: value for name, value in getattr(passes, table_name).items() if name != pass_name}
    monkeypatch.setattr(passes, table_name, remaining_passes)


@pytest.mark.parametrize("pass_name", [*FUNCTION_PASSES, *TIE_BREAKERS])
def test_match_functions_requires_pass(compare_revisions, monkeypatch, pass_name):
    old_files, new_files, expected = (FUNCTION_CASES | TIE_BREAKER_CASES)[pass_name]
    assert list_findings_by_comparison(compare_revisions(old_files, new_files)) == [expected, expected]
    disable_pass(monkeypatch, "FUNCTION_PASSES" if pass_name in FUNCTION_PASSES else "TIE_BREAKERS", pass_name)
    assert list_findings_by_comparison(compare_revisions(old_files, new_files)) != [expected, expected]


def build_finding(path="m.py", symbol="area", code="arg-type", source=">>> area('a', 'b')", message="Argument 2"):
    return FindingRecord(path, symbol, code, source, message)


def build_default_finding(name, type_name):
    message = f'Incompatible default for parameter "{name}" (default has type "None", parameter has type "{type_name}")'
    return build_finding(source=f"{name}: {type_name} = None,", message=message)


OLD_FINDINGS = {"slot with None retyped": build_default_finding("a", "int")}  # otherwise `build_finding()`
# By pass name: the findings of the head. The last is the counterpart of the old finding, and the others are new.
FINDING_CASES = {
    "unchanged": [build_finding(path="copy.py"), build_finding()],
    "moved or renamed": [
        build_finding(path="n.py", symbol="surface", source='>>> surface("a","b")', message="Argument 1"),
        build_finding(path="n.py", symbol="surface", source='>>> surface("a","b")'),
    ],
    "message changed": [build_finding(message="Parameter 2")],
    "line edited": [build_finding(source=">>> area('c', 'd')")],
    "slot with None retyped": [build_default_finding("b", "float"), build_default_finding("a", "float")],
    "under another symbol": [build_finding(symbol="Shape")],
}


def build_symbol(name, features="", path="m.py", slots=("return",), is_typed=False):
    """Return a function's record. Each letter of `features` is one feature of its body."""
    minhash = "".join(letter * 2 for letter in features)
    return SymbolRecord(path, name, slots, () if is_typed else slots, (), BodyFingerprint("1", minhash))


def list_unmatched_findings(old_finding, new_findings):
    """Return the unmatched `new_findings` of a change that renames `area` to `surface`."""
    function_matching = match_functions([build_symbol("area")], [build_symbol("surface")])
    return match_findings([old_finding], new_findings, function_matching).unmatched_new


@pytest.mark.parametrize("pass_name", list(FINDING_PASSES))
def test_match_findings_requires_pass(monkeypatch, pass_name):
    old_finding, new_findings = OLD_FINDINGS.get(pass_name, build_finding()), FINDING_CASES[pass_name]
    assert list_unmatched_findings(old_finding, new_findings) == new_findings[:-1]
    disable_pass(monkeypatch, "FINDING_PASSES", pass_name)
    assert list_unmatched_findings(old_finding, new_findings) != new_findings[:-1]


@pytest.mark.parametrize(
    ("old_fields", "new_fields"),
    [
        pytest.param({}, {"code": "call-arg"}, id="code"),
        pytest.param({}, {"source": ">>> area(1)", "message": "Argument 1"}, id="source and message"),
        pytest.param({"source": ""}, {"source": "", "message": "Argument 1"}, id="message without source"),
        pytest.param({"source": ""}, {"source": "", "symbol": "Shape"}, id="symbol without source"),
    ],
)
def test_match_findings_leaves_finding_unmatched_when_fields_differ(old_fields, new_fields):
    new_finding = build_finding(**new_fields)
    assert list_unmatched_findings(build_finding(**old_fields), [new_finding]) == [new_finding]


FEATURES = "abcdefghijklmnopqrst"  # each shared feature adds 0.05 to the similarity
SLOTS = ("a", "return")


@pytest.mark.parametrize(
    ("old_fields", "new_fields", "min_feature_count"),
    [
        pytest.param({}, {}, 12, id="gap threshold is 0.6"),
        pytest.param({"is_typed": True}, {}, 18, id="typed function threshold is 0.9"),
        pytest.param({}, {"path": "m.py"}, 10, id="same path adds 0.1"),
        pytest.param({"slots": SLOTS}, {"slots": SLOTS}, 10, id="same parameters add 0.1"),
        pytest.param({"slots": ("b", "return")}, {"slots": SLOTS}, 12, id="different parameters add 0"),
        pytest.param({}, {"name": "Cart.get_cost"}, 10, id="a third of the name adds 0.1"),
        pytest.param({}, {"name": "Total_Get"}, 6, id="all words of the name add 0.3"),
    ],
)
def test_match_by_similarity_applies_threshold(old_fields, new_fields, min_feature_count):
    old_symbol = build_symbol("get_total", FEATURES, **old_fields)
    fields = {"name": "cost", "path": "n.py"} | new_fields
    at_threshold = build_symbol(features=FEATURES[:min_feature_count], **fields)
    below_threshold = build_symbol(features=FEATURES[: min_feature_count - 1], **fields)
    assert match_by_similarity([old_symbol], [at_threshold]) == [(old_symbol, at_threshold)]
    assert match_by_similarity([old_symbol], [below_threshold]) == []


def test_match_by_similarity_pairs_only_most_similar():
    original = build_symbol("a", FEATURES)
    less_similar, more_similar = build_symbol("b", FEATURES[:15]), build_symbol("c", FEATURES[:19])
    assert match_by_similarity([original], [less_similar, more_similar]) == [(original, more_similar)]
    assert match_by_similarity([less_similar, more_similar], [original]) == [(more_similar, original)]
