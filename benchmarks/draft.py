"""Score drafts against the annotations that people wrote.

    python -m benchmarks.draft [--mix 0|30|30b] [--tests] [NAME...]

It runs `annocov draft`, including validation, without a trace and, for a library with tests, with one.
`benchmarks.draft_model` fits the weights, and scores suggestions without writing them.
"""

import argparse
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from benchmarks import corpora
from benchmarks.draft_corpora import (
    ANY_LABEL,
    DATASETS,
    MIXES,
    Dataset,
    Mix,
    NormalizedType,
    SlotKey,
    collect_annotations,
    collect_expected_types,
    ensure_mixed_tree,
    ensure_python,
    run_tests,
)

POOLED_NAMES = ("Click", "Jinja", "Werkzeug", "WTForms")


class Score(NamedTuple):
    slot_count: int
    filled_count: int
    exact_count: int

    def __str__(self) -> str:
        filled, exact = self.filled_count / max(1, self.slot_count), self.exact_count / max(1, self.filled_count)
        return f"{100 * filled:.1f}/{100 * exact:.1f} of {self.slot_count:,} slots"


def pool_scores(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*scores, strict=True)))


def format_narrow_parameters(
    actual: Mapping[SlotKey, NormalizedType | None], labels: Mapping[SlotKey, NormalizedType]
) -> str:
    """Count the drafted parameters that lack a member of their label, which may be an alias or `Any`."""
    drafted = {key: members for key in labels if key[-1] != "return" and (members := actual.get(key))}
    accepted = {key: members | {"int"} if "float" in members else members for key, members in drafted.items()}
    narrow_count = sum(not labels[key] <= members for key, members in accepted.items())
    return f"{narrow_count} of {len(drafted):,} drafted parameters are too narrow."


def score_draft(dataset: Dataset, mix: Mix, uses_trace: bool, runs_tests: bool) -> tuple[Score, str]:
    """Run `annocov draft` on a copy of the mixed tree. Return its score, and a summary to print."""
    with corpora.create_temp_copy(ensure_mixed_tree(dataset, mix)) as root:
        outcomes = run_tests(dataset, root) if runs_tests else {}
        options = ["--scope", dataset.scope, "--python", str(ensure_python(dataset))]
        summary = str(corpora.run_annocov(root, "draft", *options, *([] if uses_trace else ["--no-trace"]))["summary"])
        actual = collect_annotations(root)
        if runs_tests:
            changed_count = len({name for name, _ in outcomes.items() ^ run_tests(dataset, root).items()})
            summary += f" {changed_count} of {len(outcomes):,} tests have another outcome."
    labels = collect_expected_types(dataset, mix)
    summary += f" {format_narrow_parameters(actual, labels)}"
    expected = {key: label for key, label in labels.items() if label != ANY_LABEL}
    filled = [key for key in expected if actual.get(key)]
    return Score(len(expected), len(filled), sum(actual[key] == expected[key] for key in filled)), summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=DATASETS)
    parser.add_argument("--mix", action="append", choices=[mix.name for mix in MIXES])
    parser.add_argument("--tests", action="store_true", help="compare the tests before and after a draft with a trace")
    arguments = parser.parse_args()
    for mix in (mix for mix in MIXES if not arguments.mix or mix.name in arguments.mix):
        for uses_trace in (False, True):
            label, scores = f"mix {mix.name}, {'with' if uses_trace else 'no'} trace", {}
            for name in arguments.names or DATASETS:
                if DATASETS[name].test_options or not uses_trace:
                    scores[name], summary = score_draft(DATASETS[name], mix, uses_trace, arguments.tests and uses_trace)
                    print(f"{name}, {label}: {scores[name]}. {summary}", flush=True)
            if scores.keys() >= set(POOLED_NAMES):
                print(f"{', '.join(POOLED_NAMES)}, {label}: {pool_scores(scores[name] for name in POOLED_NAMES)}.")


if __name__ == "__main__":
    main()
