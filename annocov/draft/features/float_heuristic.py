"""Detect integer literals that probably stand for a `float`, as in `radius=1` or `return 0`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from annocov.draft.features.defaults import infer_literal_type
from annocov.draft.slot_context import SlotContext
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import make_builtin, remove_optional

_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FLOAT_WORDS = frozenset(
    {"timeout", "delay", "interval", "time", "duration", "seconds", "dt", "period", "rate", "frequency"}
    | {"ratio", "factor", "scale", "weight", "opacity", "probability", "density", "amplitude", "speed"}
    | {"angle", "rotation", "radius", "distance", "margin", "spacing", "thickness", "x", "y", "z"}
    | {"dx", "dy", "dz", "alpha", "beta", "gamma", "sigma", "tolerance", "tol", "threshold"}
)
_INT_WORDS = frozenset(
    {"n", "i", "k", "num", "number", "count", "index", "idx", "size", "length", "len", "depth", "level"}
    | {"limit", "port", "code", "status", "flags", "mode", "version", "id", "bits", "bytes", "digits"}
    | {"decimals", "places", "precision", "order", "degree", "axis", "dim", "seed", "start", "stop", "pos"}
    | {"offset", "indent", "retries", "tries", "attempts", "steps", "iter", "iterations", "samples"}
    | {"times", "lines", "rows", "cols", "columns"}
)
_WEAK_FEATURES = frozenset(
    {"default: int, undocumented", "body: some instances", "calls: takes int", "trace: takes int", "trace: returns int"}
)
# A project uses floats if at least this count and ratio of its numeric defaults are floats.
_MIN_FLOAT_COUNT, _MIN_FLOAT_RATIO = 5, 0.1


def _split_name(context: SlotContext) -> list[str]:
    return [
        word.lower() for word in _WORD_PATTERN.findall(context.function_name if context.is_return else context.slot)
    ] or [""]


def is_unstated_int_measurement(context: SlotContext, expr: TypeExpression, features: Collection[str]) -> bool:
    """Return whether `expr` is `int` for a parameter such as `timeout`, and no docstring or convention says so."""
    is_int_parameter = not context.is_return and remove_optional(expr) == make_builtin("int")
    if not is_int_parameter or context.documented_type or _split_name(context)[-1] not in _FLOAT_WORDS:
        return False
    return not any(name.startswith("conventions: name") for name in features)


class FloatHeuristic:
    def __init__(self, contexts: Sequence[SlotContext]) -> None:
        counts = Counter(infer_literal_type(context.default) for context in contexts)
        float_count, numeric_count = counts["float"], counts["float"] + counts["int"]
        self._uses_floats = float_count >= max(_MIN_FLOAT_COUNT, numeric_count * _MIN_FLOAT_RATIO)
        self._float_words = _FLOAT_WORDS | {
            _split_name(context)[-1] for context in contexts if infer_literal_type(context.default) == "float"
        }

    def _may_be_float(self, context: SlotContext) -> bool:
        """Return whether the name's last word suggests a float, or else the project's use of floats does."""
        words = _split_name(context)
        return words[-1] in self._float_words or (self._uses_floats and _INT_WORDS.isdisjoint(words))

    def get_negative_features(
        self, context: SlotContext, expr: TypeExpression, features: Collection[str]
    ) -> dict[str, float]:
        is_weak_int = remove_optional(expr) == make_builtin("int") and not _WEAK_FEATURES.isdisjoint(features)
        return {"doubt: may be a fraction": 1.0} if is_weak_int and self._may_be_float(context) else {}
