"""Print a sample of the findings of `examples` for each cause, for labelling.

python -m benchmarks.example_causes [REQUIREMENT]...
"""

import random
import sys
from collections import defaultdict

from benchmarks import corpora

# No rule was written for these.
LIBRARIES = ("boltons==26.2.0", "chess==2.1.1", "glom==25.12.0", "kwarray==0.7.2", "petl==1.8.3", "returns==0.30.0")
DEPENDENCIES = (
    "numpy",
    "pydantic",
    "pyparsing",
    "pytest",
    "python-dateutil",
    "pytz",
    "types-python-dateutil",
    "types-pytz",
    "typing_extensions",
)
SAMPLE_SIZE = 20


def print_sample(requirement: str) -> None:
    """Print up to `SAMPLE_SIZE` findings of each cause, except those for a package that the environment lacks."""
    python = corpora.ensure_environment("example-causes", *DEPENDENCIES)
    result = corpora.run_annocov(corpora.fetch_corpus(requirement), "examples", "--python", str(python))
    findings_by_cause = defaultdict(list)
    for finding in result["findings"]:
        if finding["cause"] and "cannot be fully checked" not in (finding["hint"] or ""):
            findings_by_cause[finding["cause"]].append(finding)
    print(f"{requirement}: {result['summary']['examples']} examples")
    for cause, findings in sorted(findings_by_cause.items()):
        print(f"  {cause}: {len(findings)} findings")
        indexes = random.Random(1).sample(range(len(findings)), min(SAMPLE_SIZE, len(findings)))
        for finding in (findings[index] for index in sorted(indexes)):
            print(f"    {finding['path']}:{finding['line']}: {finding['message']}\n      {finding['source'].strip()}")


if __name__ == "__main__":
    for library in sys.argv[1:] or LIBRARIES:
        print_sample(library)
