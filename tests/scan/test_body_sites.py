"""Locating arguments and returned values with the lexer."""

import ast
import inspect
import typing

import pytest

from annocov.checker.reveal import Probe, _instrument_source
from annocov.scan.queries.body_sites import collect_body_sites
from annocov.scan.queries.site_facts import MODULE_OFFSET


def format_calls(text):
    def format_site(site):
        return site.literal_type or text[site.start : site.end].strip()

    return [
        (
            call.callee,
            *map(format_site, call.arguments),
            *(f"{key}={format_site(site)}" for key, site in call.keywords.items()),
        )
        for call in collect_body_sites(text)[MODULE_OFFSET].calls
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f(1, -2.5, b'x', f'{a}', None, k=True)", [("f", "int", "float", "bytes", "str", "None", "k=bool")]),
        ("a.b.c(x == 1, 'a' % b)", [("a.b.c", "x == 1", "'a' % b")]),
        ("f(g(1), 2)[0].h(3)", [("f", "g(1)", "int"), (".h", "int"), ("g", "int")]),
        ("super().save(a)", [("super().save", "a")]),
        ("f(a, *rest, b, k=c, **more)", [("f", "a", "k=c")]),
        ("f(lambda a, b=1: a, c)", [("f", "lambda a, b=1: a", "c")]),
        ("f(a for a, b in c)", [("f", "a for a, b in c")]),
        ("f(  # g(1)\n  1,  # one\n  'h(2)',\n)", [("f", "int", "str")]),
        ("if (a) and not (b): pass", []),
        ("''.join(a)", []),
        ("match (a):\n    case Point(x): pass", []),
        ("with self.assertRaises(TypeError):\n    if a:\n        f(1)", [("self.assertRaises", "TypeError")]),
    ],
)
def test_collect_body_sites_finds_calls(text, expected):
    assert format_calls(text) == expected


@pytest.mark.parametrize("module", [inspect, typing, ast])
def test_probing_every_site_keeps_source_valid(module):
    text, probes = inspect.getsource(module), []
    for body in collect_body_sites(text).values():
        sites = [*body.returned, *body.yielded, body.final_site]
        sites += [site for call in body.calls for site in (call.receiver, *call.arguments, *call.keywords.values())]
        probes += [Probe(site.start, site.end) for site in sites if site and site.end]
        probes += [Probe(body.end, body.end, body.separator)] if body.final_site else []
    copy, probes_by_line = _instrument_source(text, probes, ())
    calls = [node for node in ast.walk(ast.parse(copy)) if isinstance(node, ast.Call)]
    lines = {call.lineno + 1 for call in calls if getattr(call.func, "id", "") == "reveal_type"}
    assert len(probes_by_line) == len(set(probes)) > 100
    assert lines == probes_by_line.keys()
