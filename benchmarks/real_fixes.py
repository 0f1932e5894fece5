"""Check whether annocov names the annotations that real commits corrected, at the parent of each commit.

    python -m benchmarks.real_fixes TABLE CLONES

TABLE is tab-separated, with the columns `repository`, `commit`, `path`, `function` and `slot`. CLONES has a clone of
each repository, under its name without the owner. Read each finding to tell whether its evidence is the right one.
"""

import argparse
import csv
import re
import tempfile
from pathlib import Path

from benchmarks.corpora import JsonObject, run_annocov, run_git

_COMMANDS = ("verify", "lint --select narrow-parameter")


def _find_finding(root: Path, row: dict[str, str]) -> JsonObject | None:
    slot = "the return" if row["slot"] == "return" else rf"\**{re.escape(row['slot'].lstrip('*'))}"
    pattern = re.compile(rf"{slot} (?:of \S+ )?is ")
    for command in _COMMANDS[: 1 if row["slot"] == "return" else None]:
        for finding in run_annocov(root, *command.split(), row["path"])["findings"]:
            if (finding["path"], finding["symbol"]) == (row["path"], row["function"]) and pattern.match(
                finding["message"]
            ):
                return dict(finding)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("clones", type=Path)
    arguments = parser.parse_args()
    rows = list(csv.DictReader(arguments.table.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
    named_count = 0
    with tempfile.TemporaryDirectory() as directory:
        for row in rows:
            # One checkout for each repository keeps the caches warm, and leaves the clone as it is.
            root = Path(directory, row["repository"].rpartition("/")[2])
            if not root.exists():
                run_git(arguments.clones, "clone", "--quiet", "--shared", "--no-checkout", root.name, str(root))
            run_git(root, "checkout", "--quiet", "--force", "--detach", f"{row['commit']}^")
            try:
                finding = _find_finding(root, row)
                result = "{code} {message}\n{hint}".format_map(finding) if finding else "no finding"
            except SystemExit as error:
                finding, result = None, f"annocov failed: {error}"
            named_count += finding is not None
            details = result.replace("\n", "\n    ")
            print(f"{root.name} {row['commit'][:7]} {row['function']} {row['slot']}: {details}", flush=True)
    print(f"Named {named_count} of {len(rows)}.")


if __name__ == "__main__":
    main()
