"""List the findings of `examples` on real libraries, and count the injected typos that it detects.

    python -m benchmarks.false_positives [EXECUTABLE | untried]

EXECUTABLE is the `annocov` to measure, by default that of this environment.
`untried` lists the findings for `HELD_OUT_LIBRARIES` instead.
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpora
from benchmarks.corpora import JsonObject
from benchmarks.examples import collect_examples

# The number of typos to inject into each library. python-docx has too few examples for more.
TYPO_COUNTS = {
    corpora.NETWORKX: 32,
    "scikit-image==0.26.0": 30,
    "python-docx==1.2.0": 1,
    "chemicals==1.5.2": 13,
    "colour==0.1.5": 13,
    "pvlib==0.16.1": 13,
}
# No rule was written for these, or for the last three above.
HELD_OUT_LIBRARIES = ("obspy==1.5.2", "verde==1.9.0", "bordado==0.5.0", "splot==1.1.7", "spopt==0.7.0")
DEFAULT_EXECUTABLE = str(corpora.BIN_DIRECTORY / "annocov")
# The packages that the examples import, with stubs for the untyped ones.
DEPENDENCIES = ("numpy", "matplotlib", "scipy-stubs", "pandas-stubs", "sympy", "imageio", "pytest", "fluids")
# Most typos transpose the second and third letters of a name.
_NAME_PATTERN = r"(\w)(\w)(?!\2)(\w)(\w+)"
_TRANSPOSED_NAME = r"\1\3\2\4"
TYPO_SUBSTITUTIONS = {
    "attribute": (rf"(?<=[a-zA-Z)]\.){_NAME_PATTERN}", _TRANSPOSED_NAME),
    "function": (rf"(?<![\w.])(?<!def )(?<!class ){_NAME_PATTERN}(?=\()", _TRANSPOSED_NAME),
    "keyword": (rf"(?<=, ){_NAME_PATTERN}(?==[^=])", _TRANSPOSED_NAME),
    "import": (rf"(?<=import ){_NAME_PATTERN}", _TRANSPOSED_NAME),
    "variable": (r"(?<=\w\()([a-zA-Z]\w*)(?=[,)])", r"\1_"),
    "no arguments": (r"(?<=\w)\([\w, ]+\)$", "()"),
}


class Typo(NamedTuple):
    """An edit to one line of an example. `kind` is a key of `TYPO_SUBSTITUTIONS`."""

    path: str
    line: int
    kind: str
    before: str
    after: str


def _collect_candidate_typos(root: Path) -> dict[str, list[tuple[str, Typo]]]:
    """Return the possible typos by kind, each with the symbol whose docstring it edits."""
    candidates_by_kind = defaultdict(list)
    for path, symbol, example in collect_examples(root):
        for line in example.code:
            code = line.text.partition("#")[0].rstrip()
            if line.source_map or '"' in code or "'" in code:
                continue
            for kind, (pattern, replacement) in TYPO_SUBSTITUTIONS.items():
                edited_code = re.sub(pattern, replacement, code, count=1)
                if edited_code != code:
                    candidates_by_kind[kind].append((symbol, Typo(path, line.line, kind, code, edited_code)))
    return candidates_by_kind


def choose_typos(root: Path, count: int) -> list[Typo]:
    """Choose `count` typos, round-robin by kind. A docstring gets at most one, so that no typo masks another."""
    rng, candidates_by_kind = random.Random(1), _collect_candidate_typos(root)
    typos_by_docstring: dict[tuple[str, str], Typo] = {}
    for candidates in candidates_by_kind.values():
        rng.shuffle(candidates)
    while len(typos_by_docstring) < count and any(candidates_by_kind.values()):
        for candidates in filter(None, candidates_by_kind.values()):
            symbol, typo = candidates.pop()
            typos_by_docstring.setdefault((typo.path, symbol), typo)
    return list(typos_by_docstring.values())[:count]


def apply_typo(root: Path, typo: Typo) -> None:
    lines = (root / typo.path).read_text().split("\n")
    lines[typo.line - 1] = lines[typo.line - 1].replace(typo.before, typo.after, 1)
    (root / typo.path).write_text("\n".join(lines))


def _check_examples(executable: str, root: Path) -> list[JsonObject]:
    """Run `annocov examples` in `root`, and return its findings."""
    python = corpora.ensure_environment("noise", *DEPENDENCIES)
    command = [executable, "examples", "--python", str(python), "--format", "json", "--exit-zero"]
    output = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output)["findings"]


def collect_findings(executable: str, root: Path) -> set[tuple[str, int, str]]:
    """Return the path, line and message of each finding of `annocov examples` in `root`."""
    return {(finding["path"], finding["line"], finding["message"]) for finding in _check_examples(executable, root)}


def print_held_out_findings() -> None:
    """Print the findings for `HELD_OUT_LIBRARIES`, except those caused by a package missing from the environment."""
    for requirement in HELD_OUT_LIBRARIES:
        findings = _check_examples(DEFAULT_EXECUTABLE, corpora.fetch_corpus(requirement))
        findings = [finding for finding in findings if "cannot be fully checked" not in (finding.get("hint") or "")]
        print(f"{requirement}: {len(findings)} findings")
        for finding in findings:
            print(f"  {finding['path']}:{finding['line']}: {finding['message']}\n    {finding['source'].strip()}")


def main(executable: str) -> None:
    injected_counts, detected_counts = Counter[str](), Counter[str]()
    for requirement, count in TYPO_COUNTS.items():
        with corpora.create_temp_copy(corpora.fetch_corpus(requirement)) as root:
            findings = collect_findings(executable, root)
            print(f"{requirement}: {len(findings)} findings")
            for path, line, message in sorted(findings):
                print(f"  {path}:{line}: {message}")
            typos = choose_typos(root, count)
            for typo in typos:
                apply_typo(root, typo)
            new_locations = {(path, line) for path, line, _ in collect_findings(executable, root) - findings}
            for typo in typos:
                injected_counts[typo.kind] += 1
                if (typo.path, typo.line) in new_locations:
                    detected_counts[typo.kind] += 1
                else:
                    print(f"  missed {typo.path}:{typo.line} ({typo.kind}): {typo.after.strip()}")
    print(f"Found {detected_counts.total()} of {injected_counts.total()} slips:")
    for kind in TYPO_SUBSTITUTIONS:
        print(f"  {kind}: {detected_counts[kind]} of {injected_counts[kind]}")


if __name__ == "__main__":
    if sys.argv[1:] == ["untried"]:
        print_held_out_findings()
    else:
        main(sys.argv[1] if sys.argv[1:] else DEFAULT_EXECUTABLE)
