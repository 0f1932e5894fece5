"""Extract features from the docstrings of a slot and of parameters with the same name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from annocov.draft.docstring_types import DocstringTypeParser
from annocov.draft.features.bodies import may_return_none
from annocov.draft.features.models import Feature, classify_type
from annocov.draft.normalizer import TypeNormalizer
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.facts import ReturnKind, ReturnValue
from annocov.semantic.modules import Module
from annocov.semantic.normalized_types import NONE_TYPE, make_union, remove_optional

_DESCRIBED_TYPE_PATTERN = re.compile(r"(?i:an?|the|new|\s)*`[~.]?([\w.]+)`|(`*True`*) if\b")


class DocstringFeatureExtractor:
    def __init__(self, normalizer: TypeNormalizer, contexts: Iterable[SlotContext]) -> None:
        self._normalizer = normalizer
        self._parse = cache(self._parse_type)
        # An unparsable type is counted as None, which lowers the ratios of the others.
        self._counts_by_name: dict[str, Counter[TypeExpression | None]] = defaultdict(Counter)
        for context in contexts:
            if context.documented_type and not context.is_return:
                self._counts_by_name[context.slot][self.parse_documented_type(context)] += 1

    def _parse_type(self, module: Module, text: str) -> TypeExpression | None:
        return DocstringTypeParser(
            partial(self._normalizer.resolve_documented_name, module), self._normalizer.needs_type_arguments
        ).parse_type(text)

    def parse_documented_type(self, context: SlotContext) -> TypeExpression | None:
        expr = self._parse(context.module, context.documented_type)
        return remove_optional(expr) if expr and context.has_none_default else expr

    def iter_features(self, context: SlotContext) -> Iterator[Feature]:
        if documented := self.parse_documented_type(context):
            yield Feature(
                documented, f"docstring: {'returns ' if context.is_return else ''}{classify_type(documented)}"
            )
            if context.is_return and context.summary and ReturnValue(ReturnKind.NONE) in context.summary.return_values:
                yield Feature(make_union([documented, NONE_TYPE]), "docstring: returns, or None")
        elif context.is_return:
            yield from self._iter_description_features(context)
        if not context.is_return:
            yield from self._iter_same_name_features(context, documented)

    def _iter_description_features(self, context: SlotContext) -> Iterator[Feature]:
        """Yield the return type implied by text such as ":return: a new `.Channel`" or "True if it fits"."""
        match = _DESCRIBED_TYPE_PATTERN.match(context.doc.description)
        described = (
            self._parse(context.module, "bool" if match[2] or match[1] == "True" else match[1]) if match else None
        )
        if described and context.summary:
            expr = make_union([described, NONE_TYPE]) if may_return_none(context.summary) else described
            yield Feature(expr, "docstring: description")

    def _iter_same_name_features(self, context: SlotContext, documented: TypeExpression | None) -> Iterator[Feature]:
        counts = self._counts_by_name.get(context.slot, Counter())
        if context.documented_type:
            counts = counts - Counter([documented])
        feature_name = "docstring: of namesakes too" if context.documented_type else "docstring: of namesakes"
        for expr, count in counts.most_common(2):
            if expr:
                yield Feature(expr, feature_name, count / (counts.total() + 1))
