"""Count the findings of `narrow-parameter` by kind on six libraries, and print a seeded sample of each kind to read."""

import random
import sys
from collections import defaultdict

from benchmarks.corpora import JsonObject, fetch_corpus, run_annocov

_LIBRARIES = (
    "cantools==39.4.5",
    "gspread==6.1.2",
    "jira==3.8.0",
    "mistune==3.0.2",
    "pymodbus==3.6.9",
    "python-can==4.3.1",
)
_KINDS_BY_PHRASE = {"only passed": "forwarded", "only read": "read-only", "handles": "body", "allows": "docstring"}
_SAMPLE_SIZE = 20


def main() -> None:
    findings_by_kind: dict[str, list[JsonObject]] = defaultdict(list)
    for requirement in sys.argv[1:] or _LIBRARIES:
        findings = run_annocov(fetch_corpus(requirement), "lint", "--select", "narrow-parameter")["findings"]
        print(f"{requirement}: {len(findings)} findings", flush=True)
        for finding in findings:
            evidence = finding["message"].partition(", but ")[2]
            kind = next((kind for phrase, kind in _KINDS_BY_PHRASE.items() if phrase in evidence), finding["code"])
            findings_by_kind[kind].append(finding)
    for kind, findings in findings_by_kind.items():
        print(f"\n{kind}: {len(findings)} findings")
        for finding in random.Random(0).sample(findings, min(len(findings), _SAMPLE_SIZE)):
            print("{path}:{line} {symbol}: {message}. {hint}".format_map(finding))


if __name__ == "__main__":
    main()
