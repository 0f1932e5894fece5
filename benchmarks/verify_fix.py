"""Measure what `verify --fix` corrects: python -m benchmarks.verify_fix [REQUIREMENT]..."""

import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpora
from benchmarks.corpora import JsonObject, create_temp_copy, fetch_corpus, run_annocov

REQUIREMENTS = (corpora.PADDLE_AFTER, "jira==3.8.0", "supervision==0.34.5")
SAMPLE_SIZE = 30


class FixResult(NamedTuple):
    finding_count: int
    corrected: list[JsonObject]
    introduced: list[JsonObject]


def _get_slot_key(finding: JsonObject) -> tuple[str, str]:
    """Return the path and the slot of `finding`, which other corrections do not change."""
    return finding["path"], finding["message"].partition(" is annotated ")[0]


def _subtract_findings(findings: list[JsonObject], others: list[JsonObject]) -> list[JsonObject]:
    """Return those of `findings` that have no counterpart in `others`. Overloads share their slot keys."""
    counts, difference = Counter(map(_get_slot_key, others)), []
    for finding in sorted(findings, key=lambda finding: finding["correction"] is not None):
        counts[_get_slot_key(finding)] -= 1
        if counts[_get_slot_key(finding)] < 0:
            difference.append(finding)
    return difference


def measure_fixes(root: Path, *options: str) -> FixResult:
    """Run `verify` and then `verify --fix` in `root`, and print the counts."""
    before = run_annocov(root, "verify", *options)["findings"]
    after = run_annocov(root, "verify", "--fix", *options)["findings"]
    result = FixResult(len(before), _subtract_findings(before, after), _subtract_findings(after, before))
    correction_count = sum(finding["correction"] is not None for finding in before)
    print(
        f"{root.name}: {len(before)} findings, {correction_count} with a correction, "
        f"{len(result.corrected)} corrected, {len(result.introduced)} new",
        flush=True,
    )
    return result


def print_pooled_results(results: list[FixResult]) -> None:
    corrected = [finding for result in results for finding in result.corrected]
    print(f"Pooled: {len(corrected)} of {sum(result.finding_count for result in results)} corrected")
    for finding in (finding for result in results for finding in result.introduced):
        print(f"New: {finding['path']}:{finding['line']}: {finding['message']}")
    for finding in random.Random(1).sample(corrected, min(SAMPLE_SIZE, len(corrected))):
        print(f"{finding['path']}:{finding['line']}: {finding['message']}\n    {finding['correction']}")


def main(requirements: list[str]) -> None:
    results = []
    for requirement in requirements or REQUIREMENTS:
        with create_temp_copy(fetch_corpus(requirement)) as root:
            options = corpora.configure_paddle(root)[1:] if requirement.startswith("paddle") else []
            results.append(measure_fixes(root, *options))
    print_pooled_results(results)


if __name__ == "__main__":
    main(sys.argv[1:])
