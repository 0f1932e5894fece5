"""The options that commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from annocov.cli.formats import FindingsFormat
from annocov.cli.output_files import OutputFile, parse_output_file


def _check_percent(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 100:
        raise BadParameter("must be a percentage from 0 to 100")
    return value


Paths = Annotated[list[Path] | None, Argument(metavar="PATH", help="Only these files and directories.", readable=False)]
Scope = Annotated[
    Literal["all", "public", "exported"] | None,
    Option(case_sensitive=False, help="What to count: everything, the public API, or names in an __all__."),
]
Strict = Annotated[bool | None, Option("--strict/--no-strict", help="Count `Any` as missing.", show_default=False)]
FailUnder = Annotated[
    float | None,
    Option(metavar="PERCENT", callback=_check_percent, help="Exit 1 if the percentage of complete functions is lower."),
]
Tasks = Annotated[list[str] | None, Option("--task", metavar="ID", help="Only this task. Can be repeated.")]
NoCache = Annotated[bool, Option("--no-cache", help="Do not read or write the cache.")]
Fix = Annotated[bool, Option("--fix", help="Apply the fixes.")]
Diff = Annotated[bool, Option("--diff", help="Print the fixes as a patch instead of applying them.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the edits instead of applying them.")]
ExitZero = Annotated[bool, Option("--exit-zero", help="Exit 0 even with findings.")]
NoVerify = Annotated[bool, Option("--no-verify", help="Do not verify the annotations.")]
NoExamples = Annotated[bool, Option("--no-examples", help="Do not run mypy on the examples.")]
Tests = Annotated[
    bool | None,
    Option("--tests/--no-tests", help="Use the project's tests as evidence against annotations.", show_default=False),
]
Standalone = Annotated[
    bool | None,
    Option(
        "--standalone/--no-standalone",
        help="Check each example in isolation, with only the preamble.",
        show_default=False,
    ),
]
MypyConfig = Annotated[
    Path | None, Option(metavar="FILE", help="A mypy configuration file to use instead of the project's.")
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="The interpreter or environment that has the project's dependencies.")
]
User = Annotated[
    str | None, Option(metavar="NAME", help="Your name or @login. Default: the user in git's configuration.")
]
Batch = Annotated[str | None, Option(metavar="LETTER", help="Only tasks of this batch.")]
FORMAT_OPTION = Option("--format", case_sensitive=False, help="The output format.")
TextOrJson = Annotated[Literal["text", "json"], FORMAT_OPTION]
Findings = Annotated[FindingsFormat, FORMAT_OPTION]
Also = Annotated[
    list[OutputFile] | None,
    Option(metavar="FORMAT=FILE", parser=parse_output_file, help="Also write this format to a file. Can be repeated."),
]


def build_mypy_overrides(standalone: bool | None, mypy_config: Path | None, python: str | None) -> dict[str, Any]:
    """Return the options as settings, with absolute paths: options are relative to the cwd, settings to the root."""
    return {
        "standalone": standalone,
        "mypy_config": mypy_config and str(mypy_config.absolute()),
        "python": str(Path(python).absolute()) if python and Path(python).exists() else python,
    }
