"""Choose a platform and a Python version under which mypy checks code that it otherwise takes for unreachable."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from mypy import reachability
from mypy.errors import Errors
from mypy.nodes import Expression, ExpressionStmt
from mypy.options import Options
from mypy.parse import parse

from annocov.checker.context import MIN_TARGET_VERSION, BuildTarget, MypyContext
from annocov.scan.queries.guarded_blocks import Condition, GuardedBlock
from annocov.source.edits import TextEdit
from annocov.source.text import LineIndex

_CONSTANTS = {"True": True, "1": True, "False": False, "0": False}
_COMMON_PLATFORMS = ("win32", "darwin", "linux")
_PLATFORM_PATTERN = re.compile(r"""["'](\w+)["']""")
_MINOR_VERSION_PATTERN = re.compile(r"\b\d\d\b")


@cache
def _parse_condition(code: str) -> Expression | None:
    options = Options()
    statements = parse(f"({code}\n)", "condition.py", None, Errors(options), options, eager=True).defs
    return statements[0].expr if statements and isinstance(statements[0], ExpressionStmt) else None


class ReachabilityChecker:
    """Evaluates conditions as mypy does. In a `BuildTarget`, None stands for the project's default."""

    def __init__(self, context: MypyContext) -> None:
        self._platform = str(context.settings.options.get("platform", sys.platform))
        self._minor_version = max(int(context.python_version.split(".")[1]), MIN_TARGET_VERSION[1])
        self._options = Options()

    def _infer_value(self, condition: Condition, target: BuildTarget) -> int:
        if condition.code in _CONSTANTS:
            return reachability.ALWAYS_TRUE if _CONSTANTS[condition.code] else reachability.ALWAYS_FALSE
        expression = _parse_condition(condition.code)
        self._options.platform = target.platform or self._platform
        minor_version = int(target.python_version.split(".")[1]) if target.python_version else self._minor_version
        self._options.python_version = 3, minor_version
        if expression is None:
            return reachability.TRUTH_VALUE_UNKNOWN
        return reachability.infer_condition_value(expression, self._options)

    def is_never_checked(self, block: GuardedBlock) -> bool:
        """Return whether no platform or Python version makes mypy check `block`."""
        return block.is_dead or any(map(self._is_runtime_only, block.conditions))

    def needs_other_target(self, block: GuardedBlock) -> bool:
        """Return whether mypy checks `block`, but not under the project's default target."""
        return bool(self.list_failing(block.conditions, BuildTarget())) and not self.is_never_checked(block)

    def _is_runtime_only(self, condition: Condition) -> bool:
        """Return whether `condition` hides code from type checkers on purpose, as `not TYPE_CHECKING` does."""
        value = self._infer_value(condition, BuildTarget())
        return value == (reachability.MYPY_FALSE if condition.expected else reachability.MYPY_TRUE)

    def list_failing(self, conditions: Iterable[Condition], target: BuildTarget) -> list[Condition]:
        """Return the `conditions` that do not hold under `target`."""
        true_values = reachability.ALWAYS_TRUE, reachability.MYPY_TRUE
        return [
            condition
            for condition in conditions
            if (value := self._infer_value(condition, target)) != reachability.TRUTH_VALUE_UNKNOWN
            and (value in true_values) != condition.expected
        ]

    def list_targets(self, conditions: Iterable[Condition]) -> list[BuildTarget]:
        """Return the targets that may satisfy `conditions`, the closest to the default first."""
        code = " ".join(condition.code for condition in conditions)
        platforms = dict.fromkeys([None, *_COMMON_PLATFORMS, *_PLATFORM_PATTERN.findall(code)])
        bounds = {int(minor) + delta for minor in _MINOR_VERSION_PATTERN.findall(code) for delta in (-1, 0, 1)}
        minors = sorted(
            (minor for minor in bounds if minor >= MIN_TARGET_VERSION[1]),
            key=lambda minor: (abs(minor - self._minor_version), minor),
        )
        versions = [None, *(f"3.{minor}" for minor in minors)]
        return [BuildTarget(platform, version) for version, platform in product(versions, platforms)]


def iter_forcing_edits(path: str, source: LineIndex, condition: Condition) -> Iterator[TextEdit]:
    """Yield edits that make `condition` hold for mypy under any target, and move no other code."""
    blank = re.sub(r".", " ", condition.code)
    if "\n" in blank:
        blank = f"({blank[1:-1]})"
    # mypy knows the values of these two names before it resolves any name.
    constant = f"PY{2 + condition.expected}" if "   " in blank else str(int(condition.expected))
    first_line, column = source.get_position(condition.start)
    for line, text in enumerate(blank.replace(" " * len(constant), constant, 1).split("\n"), first_line):
        yield TextEdit(path, line, column, column + len(text), text)
        column = 0
