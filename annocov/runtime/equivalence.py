"""Find the changes to run-time behaviour between two revisions, for `--annotations-only`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker.environment import find_environment
from annocov.findings import ANNOTATIONS_GOAL, FileIssue, Finding, build_unreadable_finding
from annocov.project import Project
from annocov.runtime.dependencies import DependencyChecker
from annocov.runtime.introspection import IntrospectionAnalyzer
from annocov.runtime.known_consumers import DEFERRED_ANNOTATIONS_VERSION, AnnotationUsage, select_strongest
from annocov.runtime.liveness import ModuleVersion, is_top_level
from annocov.runtime.target_version import TargetVersionFinder
from annocov.scan.execution.facts import (
    RUNTIME_SUMMARY_JOB,
    RuntimeAnnotation,
    RuntimeStatement,
    RuntimeStatementKind,
    RuntimeSummary,
    StatementRole,
)
from annocov.scan.facts import SCAN_JOB
from annocov.semantic.modules import is_private

_UNORDERED_KINDS = (RuntimeStatementKind.IMPORT, RuntimeStatementKind.UNDEFINED_NAME)


class _RuntimeChange(NamedTuple):
    symbol: str
    message: str
    location: RuntimeStatement | RuntimeAnnotation | None  # in the new file


def _format_subject(statement: RuntimeStatement) -> str:
    if statement.kind in (RuntimeStatementKind.FUNCTION, RuntimeStatementKind.CLASS):
        return f"{statement.kind.value} {statement.symbol}"
    if statement.kind is RuntimeStatementKind.IMPORT:
        return f"the import of {statement.detail}"
    return f"the {statement.kind.value} {statement.detail}".rstrip()


def _make_change(statement: RuntimeStatement, description: str) -> _RuntimeChange:
    return _RuntimeChange(statement.symbol, f"{_format_subject(statement)} {description}", statement)


def _make_removal(statement: RuntimeStatement, neighbour: RuntimeStatement | None = None) -> _RuntimeChange:
    return _RuntimeChange(
        statement.symbol, f"{_format_subject(statement)} was removed (line {statement.line} of the base)", neighbour
    )


def _get_digests(statements: Sequence[RuntimeStatement]) -> list[str]:
    return [statement.digest for statement in statements]


def _select_ordered(version: ModuleVersion, other: ModuleVersion) -> list[RuntimeStatement]:
    """Return the order-sensitive statements of `version` that are live in it or in `other`."""
    live_digests = {*_get_digests(version.live_statements), *_get_digests(other.live_statements)}
    return [
        statement
        for statement in version.statements
        if statement.digest in live_digests and statement.kind not in _UNORDERED_KINDS
    ]


def _diff_statements(old: ModuleVersion, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    before, after = _select_ordered(old, new), _select_ordered(new, old)
    if _get_digests(before) == _get_digests(after):
        return
    old_counts, new_counts = Counter(_get_digests(before)), Counter(_get_digests(after))
    matcher = SequenceMatcher(None, _get_digests(before), _get_digests(after), autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        unmatched = defaultdict(list)
        for statement in before[old_start:old_end]:
            unmatched[statement.symbol, statement.kind].append(statement)
        for statement in after[new_start:new_end]:
            if unmatched[statement.symbol, statement.kind]:
                unmatched[statement.symbol, statement.kind].pop(0)
                yield _make_change(statement, "has changes other than annotations")
            else:
                is_moved = old_counts[statement.digest] >= new_counts[statement.digest]
                yield _make_change(statement, "was moved" if is_moved else "was added")
        neighbour = after[min(new_end, len(after) - 1)] if after else None
        removed = [statement for group in unmatched.values() for statement in group]
        yield from (
            _make_removal(statement, neighbour)
            for statement in removed
            if new_counts[statement.digest] < old_counts[statement.digest]
        )


def _iter_additions(old: ModuleVersion | None, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    """Yield new imports and undefined names, ignoring order and duplicates; all live statements if `old` is None."""
    old_digests = set(_get_digests(old.statements)) if old else set()
    for statement in new.live_statements:
        if statement.digest not in old_digests and (old is None or statement.kind in _UNORDERED_KINDS):
            yield _make_change(statement, "was added")


def _find_importers(version: ModuleVersion, name: str) -> dict[str, str]:
    """Map each file that imports `name` from `version` at run time to the name that it binds."""
    project = version.project
    return {
        path: binding.name
        for path, facts in project.facts.items()
        if path.endswith(".py")
        for binding in facts.bindings
        if binding.member == name
        and binding.guard != "checking"
        and project.resolver.modules_by_path[path].resolve_import(binding.target) == version.module.name
    }


def _find_runtime_user(version: ModuleVersion, name: str) -> str | None:
    """Return a file that imports `name` from `version` and uses it outside types."""
    importers = _find_importers(version, name)
    summaries, _ = version.project.runner.run_job(RUNTIME_SUMMARY_JOB, version.project.tree, importers)
    for path, summary in summaries.items():
        statements = [
            statement for statement in summary.statements if statement.kind is not RuntimeStatementKind.DUNDER_ALL
        ]
        if any(
            statement.role is StatementRole.RUNTIME and importers[path] in statement.used_names
            for statement in statements
        ):
            return path
    return None


def _is_exported(version: ModuleVersion, statement: RuntimeStatement) -> bool:
    """Return whether users may import the name that `statement` binds."""
    if is_private(statement.bound_names[0]) or not version.module.is_public:
        return False
    if statement.kind is not RuntimeStatementKind.IMPORT:
        return True
    symbols = version.project.resolver.resolve(version.module, statement.bound_names[0])
    return version.module.is_package and any(symbol.kind not in ("external", "module") for symbol in symbols)


def _iter_removals(old: ModuleVersion, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    """Yield removed live imports, and removed typing-only names that other modules may import."""
    new_digests, live_digests = set(_get_digests(new.statements)), set(_get_digests(old.live_statements))
    new_names = {name for statement in new.statements if is_top_level(statement) for name in statement.bound_names}
    for statement in old.statements:
        if statement.digest in new_digests:
            continue
        if statement.digest in live_digests:
            if statement.kind is RuntimeStatementKind.IMPORT:
                yield _make_removal(statement)
        elif statement.bound_names and is_top_level(statement) and statement.bound_names[0] not in new_names:
            name = statement.bound_names[0]
            if _is_exported(old, statement) or _find_importers(new, name):
                yield _RuntimeChange(
                    statement.symbol, f"{name} can no longer be imported (line {statement.line} of the base)", None
                )


def _diff_aliases(old: ModuleVersion, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    """Yield changed aliases that are typing-only in `new` but read elsewhere, e.g. as a model's field type."""
    digests = {*_get_digests(old.statements), *_get_digests(new.live_statements)}
    old_names = {name for statement in old.statements for name in statement.bound_names}
    for statement in new.statements:
        if statement.kind is not RuntimeStatementKind.STATEMENT or statement.symbol or statement.digest in digests:
            continue
        name = statement.bound_names[0]
        if name in old_names and (
            consumer := new.introspection.analyze_type(new.path, name).consumer or _find_runtime_user(new, name)
        ):
            yield _RuntimeChange("", f"the alias {name} changed, and {consumer} reads it at run time", statement)


def _locate_imports(version: ModuleVersion, anchors: set[str]) -> dict[str, tuple[int, RuntimeStatement]]:
    """Map the digest of each import to the count of `anchors` that run before it, and its statement."""
    positions: dict[str, tuple[int, RuntimeStatement]] = {}
    anchor_count = 0
    for statement in version.statements:
        if statement.digest in anchors:
            anchor_count += 1
        elif statement.kind is RuntimeStatementKind.IMPORT:
            positions.setdefault(statement.digest, (anchor_count, statement))
    return positions


def _find_last_imports(version: ModuleVersion, digests: set[str]) -> dict[tuple[str, str], RuntimeStatement]:
    """Map each scope and name to its last import in `digests`. `import a.b` does not shadow `import a.c`."""
    imports = [statement for statement in version.statements if statement.digest in digests]
    return {
        (statement.symbol, statement.bound_names[0]): statement
        for statement in imports
        if not statement.detail.startswith(f"{statement.bound_names[0]}.")
    }


def _diff_imports(old: ModuleVersion, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    old_counts, new_counts = (
        Counter(_get_digests(_select_ordered(old, new))),
        Counter(_get_digests(_select_ordered(new, old))),
    )
    anchors = {digest for digest, count in old_counts.items() if new_counts[digest] == count}
    before, after = _locate_imports(old, anchors), _locate_imports(new, anchors)
    for digest, (position, statement) in after.items():
        old_position, _ = before.get(digest, (position, statement))
        is_harmless = statement.role is StatementRole.TYPING and position < old_position
        if position != old_position and not is_harmless:
            yield _make_change(statement, "was moved across other code")
    common_digests = before.keys() & after.keys()
    old_imports = _find_last_imports(old, common_digests)
    for key, statement in _find_last_imports(new, common_digests).items():
        if old_imports[key].digest != statement.digest:
            yield _make_change(statement, f"now overrides that of {old_imports[key].detail}")


def _get_diff_key(version: ModuleVersion, annotation: RuntimeAnnotation | None, usage: AnnotationUsage) -> object:
    """Return the parts of `annotation` that the consumer in `usage` can observe."""
    if annotation is None:
        return None
    if usage.reads_types:
        return annotation.name, annotation.expression, annotation.is_postponed, annotation.local_imports
    return annotation.name, version.resolve_field_qualifier(annotation.expression)


def _describe_change(
    old: RuntimeAnnotation | None, new: RuntimeAnnotation | None, old_names: list[str], new_names: list[str]
) -> str:
    if new and (old is None or new.name not in old_names):
        return f"the annotation of {new.name or 'a base'} was added"
    assert old is not None
    subject = f"the annotation of {old.name or 'a base'}"
    if new is None or old.name not in new_names:
        return f"{subject} was removed"
    if old.name != new.name:
        return f"{subject} was moved"
    return f"{subject} was postponed" if new.is_postponed and not old.is_postponed else f"{subject} changed"


def _list_observable_parts(version: ModuleVersion, owner: str) -> list[object]:
    """Return all that any consumer can observe of the annotations of `owner`, by definition."""
    return [
        [(replace(item, line=0, column=0), version.resolve_field_qualifier(item.expression)) for item in annotations]
        for _, annotations in groupby(version.summary.annotations.get(owner, ()), lambda annotation: annotation.line)
    ]


def _diff_annotations(old: ModuleVersion, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    """Yield the first difference in each function or class whose annotations are read at run time."""
    for owner in sorted(
        {*old.summary.annotations, *new.summary.annotations} & old.definition_names & new.definition_names
    ):
        if _list_observable_parts(old, owner) == _list_observable_parts(new, owner):
            continue
        usage = select_strongest(
            [
                new.introspection.analyze_definition(new.path, owner),
                old.introspection.analyze_definition(old.path, owner),
            ]
        )
        if not usage.is_introspected or (not usage.reads_types and new.is_typing_only(owner)):
            continue
        before, after = (old.get_introspected_annotations(owner, usage), new.get_introspected_annotations(owner, usage))
        for old_annotation, new_annotation in zip_longest(before, after):
            if _get_diff_key(old, old_annotation, usage) != _get_diff_key(new, new_annotation, usage):
                description = _describe_change(
                    old_annotation,
                    new_annotation,
                    [annotation.name for annotation in before],
                    [annotation.name for annotation in after],
                )
                location = new_annotation or next(
                    (statement for statement in new.statements if statement.symbol == owner), None
                )
                yield _RuntimeChange(owner, f"{description}, and {usage.consumer} reads it at run time", location)
                break


def _iter_changes(old: ModuleVersion | None, new: ModuleVersion) -> Iterator[_RuntimeChange]:
    if old is None:
        yield from _iter_additions(old, new)
        return
    # Liveness needs a flow analysis, and matters only if a statement differs.
    if _get_digests(old.statements) != _get_digests(new.statements):
        for diff in (_iter_additions, _iter_removals, _diff_statements, _diff_imports, _diff_aliases):
            yield from diff(old, new)
    yield from _diff_annotations(old, new)


def _is_deferred(change: _RuntimeChange, path: str, versions: TargetVersionFinder) -> bool:
    """Return whether `change` is an undefined name in an annotation, which the target version does not evaluate."""
    match change.location:
        case RuntimeStatement(kind=RuntimeStatementKind.UNDEFINED_NAME, role=StatementRole.TYPING):
            return versions.find_version(path).minor >= DEFERRED_ANNOTATIONS_VERSION
    return False


def _build_finding(head: Project, path: str, change: _RuntimeChange) -> Finding:
    line, column = (change.location.line, change.location.column + 1) if change.location else (1, 1)
    source = head.get_line_index(path).get_line(line)
    symbol = change.symbol or None
    return Finding(path, line, column, "runtime-change", change.message, symbol, source=source, goal=ANNOTATIONS_GOAL)


def _build_dependency_finding(head: Project, path: str, package: str, line: int) -> Finding:
    message = f"{package} is now imported at run time, and the project does not depend on it"
    hint = "Move the import under `if TYPE_CHECKING:`, or declare the dependency."
    source = head.get_line_index(path).get_line(line)
    return Finding(path, line, 1, "runtime-change", message, source=source, hint=hint, goal=ANNOTATIONS_GOAL)


def _load_summary(project: Project, path: str) -> RuntimeSummary | FileIssue | None:
    if path not in project.tree.blob_ids:
        return None
    summaries, errors = project.runner.run_job(RUNTIME_SUMMARY_JOB, project.tree, [path])
    return errors.get(path) or summaries[path]


def iter_runtime_changes(
    base: Project,
    head: Project,
    only: Collection[str] | None = None,
    versions: TargetVersionFinder | None = None,
    is_draft: bool = False,
) -> Iterator[Finding]:
    """Yield a finding for each run-time change from `base` to `head`. Stubs never run, so they are skipped.

    With `is_draft`, `head` has the definitions and calls of `base`, so the same code reads their annotations.
    """
    changed_paths = [
        path
        for path in sorted({*base.included_paths, *head.included_paths} if only is None else only)
        if path.endswith(".py")
        and head.is_selected(path)
        and base.tree.blob_ids.get(path) != head.tree.blob_ids.get(path)
    ]
    head.runner.prefetch_results([RUNTIME_SUMMARY_JOB, SCAN_JOB], (base.tree, head.tree), changed_paths)
    reported_paths = {error.path for error in head.errors}  # the gate already reports these as unreadable
    base_errors = {error.path: error for error in base.errors}
    dependencies = DependencyChecker(base, head)
    versions = versions or TargetVersionFinder(head.config.root, lambda: find_environment(head.config).version)
    base_introspection = base.get_analyzer(IntrospectionAnalyzer)
    head_introspection = base_introspection if is_draft else head.get_analyzer(IntrospectionAnalyzer)
    for path in changed_paths:
        if path in reported_paths:
            continue
        new, old = _load_summary(head, path), base_errors.get(path) or _load_summary(base, path)
        if isinstance(new, FileIssue):
            yield build_unreadable_finding(new)
        elif isinstance(old, FileIssue):
            yield build_unreadable_finding(old)
        elif new is None:
            yield Finding(path, 1, 1, "runtime-change", "the file was removed", goal=ANNOTATIONS_GOAL)
        else:
            before = ModuleVersion(base, path, old, False, base_introspection) if old else None
            after = ModuleVersion(head, path, new, before is None, head_introspection)
            changes = (change for change in _iter_changes(before, after) if not _is_deferred(change, path, versions))
            findings = [_build_finding(head, path, change) for change in changes]
            yield from findings
            reported_lines = {finding.line for finding in findings}
            for package, binding in dependencies.iter_undeclared_imports(path):
                if binding.line not in reported_lines:
                    yield _build_dependency_finding(head, path, package, binding.line)
