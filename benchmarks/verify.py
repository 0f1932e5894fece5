"""Test `verify` on real code: python -m benchmarks.verify planted | sample REQUIREMENT [PACKAGE]..."""

import json
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from annocov import check_gate, open_project, verify_annotations
from annocov.semantic.annotations import AnnotationRef, iter_annotations
from benchmarks import corpora
from benchmarks.corpora import commit_all, create_temp_copy, fetch_corpus, run_annocov

# The number of annotations to mutate in each library. Each passes mypy and has no dependencies.
MUTATION_COUNTS = {"packaging==26.4": 67, "click==8.1.8": 67, "pluggy==1.7.0": 66}
BUILTIN_TYPES = ("int", "str", "bytes", "bool", "float", "None", "list[str]", "dict[str, int]", "tuple[int, int]")


def _collect_mypy_errors(root: Path, package: str) -> set[str]:
    """Return mypy's error lines for `package`, without line numbers."""
    command = [str(corpora.BIN_DIRECTORY / "mypy"), "-p", package, "--no-error-summary"]
    output = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
    return {re.sub(r":\d+:", ":", line) for line in output.splitlines() if ": error:" in line}


def _choose_replacement(annotation: AnnotationRef, file_types: list[str], rng: random.Random) -> str:
    """Return a quoted type: a builtin, one of `file_types`, or a narrowed, wrapped or misspelt `annotation`."""
    expression = annotation.located.expression
    choices = [rng.choice(BUILTIN_TYPES), rng.choice(BUILTIN_TYPES), rng.choice(file_types)]
    if expression.kind == "union" or expression.short_name in ("Optional", "Union"):
        choices += [expression.arguments[0].text] * 2
    elif expression.kind == "name":
        choices.append(rng.choice((f"{expression.text}x", f"list[{expression.text}]", f"{expression.text} | None")))
    return repr(rng.choice(choices))


def _check_package(root: Path, package: str, mutation_count: int, rng: random.Random, counts: Counter[str]) -> None:
    """Mutate annotations one at a time, and record in `counts` which symbols the gate attributes the errors to."""
    with open_project(start=root) as session:
        project = session.project
        print(f"{package}: {len(verify_annotations(session).findings)} findings when untouched", flush=True)
        annotations_by_path = {path: list(iter_annotations(path, project.facts[path])) for path in project.module_paths}
    slot_annotations = [
        annotation
        for annotations in annotations_by_path.values()
        for annotation in annotations
        if annotation.slot and "." not in annotation.slot
    ]
    base_errors = _collect_mypy_errors(root, package)
    for annotation in rng.sample(
        [candidate for candidate in slot_annotations if candidate.located.start < candidate.located.end],
        mutation_count,
    ):
        file, original = root / annotation.path, annotation.located
        text = file.read_text()
        file_types = [other.located.expression.text for other in annotations_by_path[annotation.path] if other.slot]
        while (replacement := _choose_replacement(annotation, file_types, rng)) == repr(original.expression.text):
            pass
        file.write_text(text[: original.start] + replacement + text[original.end :])
        counts["planted"] += 1
        if errors := _collect_mypy_errors(root, package) - base_errors:
            with open_project(start=root) as session:
                reported = {
                    (finding.path, finding.symbol)
                    for finding in check_gate(session, base="main", examples=False).findings
                }
            counts["noticed by mypy"] += 1
            counts["named by the gate"] += (annotation.path, annotation.symbol) in reported
            counts["another def named"] += bool(reported - {(annotation.path, annotation.symbol)})
            if reported != {(annotation.path, annotation.symbol)}:
                print(
                    f"  {annotation.symbol} {annotation.slot}: {original.expression.text} to {replacement}: {reported}"
                )
                print(f"    {min(errors)}")
        file.write_text(text)


def check_mutations(seed: str = "1") -> None:
    """Count how often the gate attributes the errors from a mutated annotation to its function."""
    counts: Counter[str] = Counter()
    for requirement, mutation_count in MUTATION_COUNTS.items():
        with create_temp_copy(fetch_corpus(requirement)) as root:
            (root / ".gitignore").write_text(".mypy_cache\n")
            commit_all(root)
            _check_package(root, requirement.partition("=")[0], mutation_count, random.Random(seed), counts)
    print(dict(counts))


def sample_findings(requirement: str, *dependencies: str) -> None:
    """Print up to 30 random findings in `requirement` for each kind of conflict, for review."""
    with create_temp_copy(fetch_corpus(requirement)) as root:
        if requirement.startswith("paddle"):
            options = corpora.configure_paddle(root)[1:]
        else:
            options = ["--python", str(corpora.ensure_environment(requirement.partition("=")[0], "pip", *dependencies))]
        findings_by_kind = defaultdict(list)
        for finding in run_annocov(root, "verify", *options)["findings"]:
            findings_by_kind[re.split(r", (?=but |which )", finding["message"])[-1]].append(finding)
    for kind, findings in findings_by_kind.items():
        print(f"{len(findings)}: {kind}")
        for finding in random.Random(1).sample(findings, min(30, len(findings))):
            print(" ", json.dumps([f"{finding['path']}:{finding['line']}", finding["message"], finding["hint"]]))


SUBCOMMANDS: dict[str, Callable[..., None]] = {"planted": check_mutations, "sample": sample_findings}

if __name__ == "__main__":
    SUBCOMMANDS[sys.argv[1]](*sys.argv[2:])
