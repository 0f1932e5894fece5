"""The state of a project that the gate compares, built from source files or read from a baseline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from annocov.config import SCOPES, Scope
from annocov.findings import UNREADABLE_FILE_CODE, FileIssue
from annocov.gate.checks import CheckOutput, FindingRecord
from annocov.gate.symbol_records import MeasurementScope, SymbolRecord, build_function_records, iter_variable_records
from annocov.project import Project
from annocov.verify.verifier import VerificationResult

SNAPSHOT_VERSION = 3


@dataclass(frozen=True)
class Snapshot:
    """The symbols and findings of one revision.

    `checks` lists what was run: `verify`, `examples` and lint rules. `typed_packages` have a `py.typed`.
    """

    scope: Scope
    checks: tuple[str, ...]
    functions: list[SymbolRecord]
    finding_records: list[FindingRecord]
    variables: list[SymbolRecord] = field(default_factory=list)
    typed_packages: Sequence[str] = ()
    stub_only_modules: Sequence[str] = ()
    warnings: Sequence[FileIssue] = ()
    verification: VerificationResult | None = None
    version: int = SNAPSHOT_VERSION  # lower for an older baseline
    checked_file_count: int | None = None  # None if mypy checked every file

    @property
    def has_type_data(self) -> bool:
        return self.version >= 2

    @property
    def has_expanded_aliases(self) -> bool:
        """Whether the records come from `ExpandingAnyAnalyzer`, and have `top_types` and `is_inherited`."""
        return self.version >= 3

    @property
    def has_all_variables(self) -> bool:
        """Whether `variables` includes module variables and missing ones, and not only annotated attributes."""
        return self.version >= 3

    @property
    def unreadable_paths(self) -> set[str]:
        return {record.path for record in self.finding_records if record.code == UNREADABLE_FILE_CODE}


def get_widest_scope(measurements: Sequence[MeasurementScope]) -> Scope:
    return min((measurement.scope for measurement in measurements), key=SCOPES.index)


def collect_scopes(project: Project, measurements: Sequence[MeasurementScope], path: str) -> set[Scope]:
    """Return the scopes of the `measurements` that include the file `path`."""
    return {
        measurement.scope
        for measurement in measurements
        if measurement.includes_path(path) or measurement.includes_path(project.get_source_path(path))
    }


def build_snapshot(
    project: Project,
    measurements: Sequence[MeasurementScope],
    checks: tuple[str, ...],
    output: CheckOutput,
    fingerprint_paths: Collection[str],
    unaffected_paths: Collection[str] = (),
    head: Snapshot | None = None,
) -> Snapshot:
    """Return a snapshot of the functions and variables that any of `measurements` includes.

    The records of `unaffected_paths` are the same on both sides of the change. Their types are therefore not analyzed,
    and the snapshot of the base takes them from `head`.
    """

    def select_shared(records: list[SymbolRecord]) -> list[SymbolRecord]:
        return [record for record in records if record.symbol and record.symbol.path in unaffected_paths]

    functions, variables = [], select_shared(head.variables) if head else []
    for path in project.module_paths:
        if head and path in unaffected_paths:
            continue
        scopes = collect_scopes(project, measurements, path)
        functions += [
            symbol for symbol in project.calculator.measure_functions(path) if any(map(symbol.is_in_scope, scopes))
        ]
        variables += [
            record
            for record in iter_variable_records(project, path, with_types=path not in unaffected_paths)
            if record.symbol and any(map(record.symbol.is_in_scope, scopes))
        ]
    function_records = build_function_records(project, functions, fingerprint_paths, unaffected_paths)
    modules = dict.fromkeys(project.resolver.modules_by_path[path] for path in project.module_paths)
    return Snapshot(
        scope=measurements[0].scope,
        checks=checks,
        functions=function_records + (select_shared(head.functions) if head else []),
        finding_records=output.finding_records,
        variables=variables,
        typed_packages=sorted(module.name for module in modules if project.has_py_typed(module)),
        stub_only_modules=sorted(
            module.name for module in modules if all(path.endswith(".pyi") for path in module.facts_by_path)
        ),
        warnings=output.warnings,
        verification=output.verification,
    )
