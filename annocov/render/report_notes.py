"""Render the notes below a report, which state what its counts omit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from annocov.coverage.default_excludes import is_test_path
from annocov.coverage.report import ReportNotes
from annocov.findings import pluralize

_MAX_NAME_COUNT = 4
_TESTS_LABEL = "tests"


def _join_names(names: Sequence[str], escape: Callable[[str], str]) -> str:
    text = ", ".join(map(escape, names[:_MAX_NAME_COUNT]))
    return f"{text} and {len(names) - _MAX_NAME_COUNT:,} more" if len(names) > _MAX_NAME_COUNT else text


def _sort_by_file_count(excluded: dict[str, int]) -> list[str]:
    """Return the paths in `excluded`, largest first. Test paths, which can be numerous, are merged into one."""
    file_counts: Counter[str] = Counter()
    for path, count in excluded.items():
        file_counts[_TESTS_LABEL if is_test_path(path) or is_test_path(f"{path}/") else path] += count
    return [name for name, _ in file_counts.most_common()]


def iter_report_notes(notes: ReportNotes, escape: Callable[[str], str]) -> Iterator[str]:
    """Yield one line per note. `escape` escapes a name for the output format."""
    if notes.left_out:
        files = pluralize(sum(notes.left_out.values()), "file")
        paths = _join_names(_sort_by_file_count(notes.left_out), escape)
        yield f'Excluded as non-library code: {paths} ({files}). To count them, set `paths = ["."]`.'
    if modules := notes.compiled_without_stub:
        yield f"Not counted: {pluralize(len(modules), 'compiled module')} with no stub: {_join_names(modules, escape)}."
    if packages := notes.without_py_typed:
        yield (
            f"No py.typed in {_join_names(packages, escape)}, so users' type checkers ignore the annotations. "
            "`annocov status` shows whether you can add it."
        )
