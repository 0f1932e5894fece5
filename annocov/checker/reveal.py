"""Ask mypy for the types of expressions, by wrapping them in `reveal_type` in its copy of the project."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple, override

from annocov.checker.build import MypyBuild
from annocov.checker.context import BuildTarget, MypyContext
from annocov.checker.instrumented_source import DIRECTIVE_PATTERN
from annocov.checker.printed_types import find_revealed_type, parse_printed_type
from annocov.checker.process import MypyOutput
from annocov.checker.stripped_source import strip_docstrings
from annocov.checker.workspace import LazyFile, MypyWorkspace
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.normalized_types import make_union
from annocov.source.tree import compute_blob_id

# With redefinition, a variable has the types of all its assignments, and not only that of the first.
_FORCED_OPTIONS = ("check_untyped_defs", "allow_redefinition", "local_partial_types", "strict_optional")
_DROPPED_OPTIONS = (
    *_FORCED_OPTIONS,
    *(f"no_{name}" for name in _FORCED_OPTIONS),
    *("allow_redefinition_new", "allow_redefinition_old", "disallow_redefinition", "disable_error_code"),
)


class Probe(NamedTuple):
    """The offsets of an expression. Probes may nest.

    An empty probe inserts a new statement between `separator` and `suffix`, which reveals `expression`. Without one,
    it asks whether its offset is reachable.
    """

    start: int
    end: int
    separator: str = ""
    expression: str = "0"
    suffix: str = ""


class ProbeEdit(NamedTuple):
    """`text` replaces the offsets `start` to `end` in mypy's copy, and with them any probes and replacements inside."""

    start: int
    end: int
    text: str


type RevealedTypes = dict[str, dict[Probe, TypeExpression]]  # by path
_CLOSE, _APPEND, _REPLACE, _OPEN = range(4)  # the order of edits at one offset


class _Edit(NamedTuple):
    """An edit of the copy. The fields up to `rank` are its sort key."""

    start: int
    phase: int
    is_removal: bool
    rank: int
    end: int
    text: str
    probe: Probe | None = None


def _instrument_source(
    text: str, probes: Iterable[Probe], replacements: Iterable[ProbeEdit]
) -> tuple[str, dict[int, Probe]]:
    """Return the copy of `text`, and the probe on each line of it. mypy merges equal notes on one line."""
    edits = [_Edit(start, _REPLACE, end > start, -end, end, new_text) for start, end, new_text in replacements]
    for probe in set(probes):
        start, end, separator, expression, suffix = probe
        if start == end:  # the innermost block has the longest separator
            statement = f"{separator}reveal_type(\n({expression})){suffix}"
            edits.append(_Edit(start, _APPEND, False, -len(separator), end, statement, probe))
        else:
            edits.append(_Edit(start, _OPEN, False, -end, start, "(reveal_type(\n(", probe))
            edits.append(_Edit(end, _CLOSE, False, 0, end, ")))", probe))
    parts: list[str] = []
    lines_by_probe: dict[Probe, range] = {}
    offset, line = 0, 1
    for edit in sorted(edits):
        if edit.start < offset or (edit.phase == _CLOSE and edit.probe not in lines_by_probe):
            continue
        parts += text[offset : edit.start], edit.text
        line += text.count("\n", offset, edit.start) + edit.text.count("\n")
        offset = edit.end
        if edit.probe and edit.probe not in lines_by_probe:
            last_line = line - edit.probe.suffix.count("\n")
            lines_by_probe[edit.probe] = range(last_line - edit.probe.expression.count("\n"), last_line + 1)
    copy = strip_docstrings("".join([*parts, text[offset:]]), ())
    probes_by_line = {line: probe for probe, lines in lines_by_probe.items() for line in lines}
    return DIRECTIVE_PATTERN.sub("#.", copy), probes_by_line


class _RevealingBuild(MypyBuild):
    """A build of instrumented files, which collects the revealed types."""

    def __init__(
        self,
        context: MypyContext,
        project: Project,
        probes: Mapping[str, Collection[Probe]],
        replacements: Mapping[str, Collection[ProbeEdit]],
    ) -> None:
        super().__init__(context, project, [path for path in probes if probes[path]])
        self.types: RevealedTypes = {}
        self._probes_by_line: dict[str, dict[int, Probe]] = {}
        shadow_tree = self._shadow_tree
        for shadow_path, path in shadow_tree.source_paths.items():
            if path in shadow_tree.stripped_sources and (probes.get(path) or replacements.get(path)):
                docstrings = [ProbeEdit(*span, " ") for span in shadow_tree.stripped_sources[path].docstring_spans]
                text, self._probes_by_line[path] = _instrument_source(
                    project.read_text(path), probes.get(path, ()), [*docstrings, *replacements.get(path, ())]
                )
                data = text.encode(errors="replace")
                shadow_tree.files[shadow_path] = LazyFile(compute_blob_id(data), data.__bytes__)

    @override
    def _run_once(self, names: list[str], target: BuildTarget | None) -> MypyOutput:
        output = super()._run_once(names, target)
        parse_type = cache(parse_printed_type)
        for file, notes in output.notes.items():
            path = self._get_source_path(file) or ""
            types: dict[Probe, list[TypeExpression]] = defaultdict(list)  # a loop or an overload gives several notes
            for line, message in notes:
                if (probe := self._probes_by_line.get(path, {}).get(line)) and (text := find_revealed_type(message)):
                    types[probe].append(parse_type(text))
            self.types[path] = {probe: make_union(exprs) for probe, exprs in types.items() if exprs}
        return output


def reveal_types(
    context: MypyContext,
    project: Project,
    probes: Mapping[str, Collection[Probe]],
    replacements: Mapping[str, Collection[ProbeEdit]] | None = None,
) -> RevealedTypes:
    """Return the type of each of `probes`, as `parse_printed_type` gives it. The keys of both mappings are paths.

    mypy runs once, and also checks unannotated functions. A probe has no result if mypy finds it unreachable, or
    does not check its file. The run has its own workspace, so it may overlap with other builds of `context`.
    """
    directory = context.workspace.directory / "reveal"
    directory.mkdir(exist_ok=True)
    settings = context.settings.drop_options(*_DROPPED_OPTIONS).with_options(**dict.fromkeys(_FORCED_OPTIONS, True))
    context = replace(context, settings=settings, workspace=MypyWorkspace(directory))
    build = _RevealingBuild(context, project, probes, replacements or {})
    build.wait_for(build.start())
    return build.types
