"""Collect the facts that require unpruned function bodies."""

import libcst as cst

from annocov.scan.queries.facts import BodyFacts
from annocov.scan.syntax.bindings import iter_local_names
from annocov.scan.syntax.parser import parse_unpruned


def collect_body_facts(text: str) -> BodyFacts:
    spans = parse_unpruned(text).spans.items()
    return BodyFacts(
        {span.start: frozenset(iter_local_names(node)) for node, span in spans if type(node) is cst.FunctionDef}
    )
