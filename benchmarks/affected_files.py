"""Compare the gate's change impact analysis with full mypy runs on mutated files.

python -m benchmarks.affected_files [REQUIREMENT [COUNT]]
"""

import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from annocov import open_project
from annocov.checker.context import open_mypy_context
from annocov.gate.impact.analysis import find_affected_files
from annocov.project import Project
from annocov.semantic.annotations import iter_annotations
from annocov.source.edits import FileChange
from benchmarks import corpora
from benchmarks.corpora import create_temp_copy, fetch_corpus


def _count_mypy_errors(root: Path, package: str) -> Counter[tuple[str, str]]:
    """Count the errors in `package` by path and message, ignoring line numbers and "maybe" suggestions."""
    command = [str(corpora.BIN_DIRECTORY / "mypy"), "-p", package, "--check-untyped-defs", "--no-error-summary"]
    output = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout
    errors = re.findall(r"^(.*?):\d+: error: (.*?)(?:; maybe .*)?$", output, re.MULTILINE)
    return Counter((path, re.sub(r"line \d+", "", message)) for path, message in errors)


def _generate_mutant(project: Project, path: str, rng: random.Random) -> str:
    """Return the text of `path` with one annotation replaced, or with one function or class renamed."""
    text, facts = project.read_text(path), project.facts[path]
    spans = [
        annotation.located
        for annotation in iter_annotations(path, facts)
        if annotation.located.start < annotation.located.end
    ]
    if spans and rng.random() < 0.6:
        span = rng.choice(spans)
        return text[: span.start] + rng.choice(("complex", "None", "'list[bytes]'")) + text[span.end :]
    offset = rng.choice([function.offset for function in facts.functions] + [cls.offset for cls in facts.classes])
    return text[:offset] + re.sub(r"(def|class) ", r"\1 other_", text[offset:], count=1)


def main(requirement: str = "scrapy==2.11.2", count: str = "60") -> None:
    rng, package, counts = random.Random(1), requirement.partition("=")[0], Counter[str]()
    with create_temp_copy(fetch_corpus(requirement)) as root, open_project(start=root) as session:
        base, base_errors = session.project, _count_mypy_errors(root, package)
        paths = [path for path in base.module_paths if base.facts[path].functions]
        for path in rng.choices(paths, k=int(count)):
            before, after = base.tree.read_bytes(path), _generate_mutant(base, path, rng).encode()
            with open_mypy_context(base) as context:
                affected = find_affected_files(
                    base, base.with_changes({path: FileChange(before, after)}), context, [path]
                )
            (root / path).write_bytes(after)
            errors = _count_mypy_errors(root, package)
            (root / path).write_bytes(before)
            expected_paths = {file for file, _ in (errors - base_errors) + (base_errors - errors)}
            counts["changes"] += 1
            counts["with other errors in other files"] += bool(expected_paths - {path})
            counts["checked whole"] += affected is None
            counts["files checked"] += len(affected.code_paths) if affected else len(base.module_paths)
            if affected and expected_paths - affected.code_paths:
                counts["missed"] += 1
                print(f"  {path} does not reach {sorted(expected_paths - affected.code_paths)}", flush=True)
        print(f"{len(base.module_paths)} files: {dict(counts)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
