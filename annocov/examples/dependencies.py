"""Collect the packages that examples need and mypy cannot analyze, with a hint for each."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from annocov.checker import codes
from annocov.checker.diagnostics import Diagnostic
from annocov.checker.messages import UNTYPED_PACKAGE_HINT
from annocov.checker.stripped_source import BUNDLED_PACKAGES
from annocov.dotted_names import get_parent_name, get_root_name
from annocov.examples.resolver import ExampleResolver
from annocov.examples.units import CheckUnit
from annocov.findings import FileIssue, Finding, pluralize, sort_findings
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.resolver import Symbol


class _DependencyUse(NamedTuple):
    finding: Finding
    diagnostic: Diagnostic


class MissingDependencies:
    """Reports an uninstalled package as a finding, and an installed but untyped one as a warning."""

    def __init__(self, resolver: ExampleResolver, standalone: bool) -> None:
        self._resolver = resolver
        self._name_resolver = resolver.name_resolver
        self._environment = resolver.environment
        self._references: dict[Symbol, set[Symbol]] = {}
        self._standalone = standalone
        self._missing: dict[str, list[_DependencyUse]] = defaultdict(list)
        self._untyped: dict[str, list[_DependencyUse]] = defaultdict(list)
        self._example_counts: Counter[str] = Counter()

    def get_package(self, diagnostic: Diagnostic) -> str | None:
        """Return the dependency that `diagnostic` is about, or None, as for a wrong import from the project."""
        if diagnostic.missing_module is None:
            return None
        package, _, submodule = diagnostic.missing_module.partition(".")
        if package in self._name_resolver.modules:
            return None
        is_wrong_submodule = submodule and diagnostic.code == codes.IMPORT_NOT_FOUND
        if is_wrong_submodule and package in self._environment.top_level_modules:
            return None
        return package

    def is_installed_untyped(self, diagnostic: Diagnostic) -> bool:
        """Return whether the package is installed but untyped. A missing one with published stubs has the same code."""
        is_installed = self.get_package(diagnostic) in self._environment.top_level_modules
        return diagnostic.code == codes.IMPORT_UNTYPED and is_installed and not self._standalone

    def add_use(self, package: str, finding: Finding, diagnostic: Diagnostic) -> None:
        uses = self._untyped if self.is_installed_untyped(diagnostic) else self._missing
        uses[package].append(_DependencyUse(finding, diagnostic))

    def count_example(self, packages: set[str]) -> None:
        self._example_counts.update(packages)

    def _format_hint(self, package: str, uses: list[_DependencyUse]) -> str:
        for use in uses:
            if use.diagnostic.stub_package:
                return f"Install its stubs (pip install {use.diagnostic.stub_package})"
        if uses[0].diagnostic.code == codes.IMPORT_UNTYPED:
            return UNTYPED_PACKAGE_HINT
        python = self._environment.executable
        if python == sys.executable:  # as after `pipx install`
            return f"Install {package}, and activate that environment or specify it with --python"
        return f"Install {package} for {python}, or specify another environment with --python"

    def _format_impact(self, package: str) -> str:
        return f"{pluralize(self._example_counts[package], 'example')} cannot be fully checked"

    def build_missing_findings(self) -> list[list[Finding]]:
        """Return the sorted uses of each missing package, with an installation hint."""
        findings = []
        for package, uses in self._missing.items():
            hint = f"{self._format_hint(package, uses)}. {self._format_impact(package)}."
            findings.append([replace(finding, hint=hint) for finding in sort_findings([use.finding for use in uses])])
        return findings

    def build_untyped_warnings(self) -> list[FileIssue]:
        """Return one warning per untyped package, at its first use."""
        warnings = []
        for package, uses in sorted(self._untyped.items()):
            first_use = sort_findings([use.finding for use in uses])[0]
            message = f"{package} has no types, so {self._format_impact(package)}"
            if any(use.diagnostic.stub_package for use in uses):
                message += f". {self._format_hint(package, uses)}"
            warnings.append(FileIssue(first_use.path, message, first_use.line))
        return warnings

    def find_uninstalled_packages(self, unit: CheckUnit) -> list[str]:
        """Return the uninstalled packages that `unit`, or the signatures reachable from it, depend on."""
        reachable = list(dict.fromkeys(self._resolver.resolve_references(unit)))
        seen = set(reachable)
        for symbol in reachable:
            if symbol not in self._references:
                self._references[symbol] = set(self._iter_references(symbol))
            reachable += self._references[symbol] - seen
            seen |= self._references[symbol]
        packages = {get_root_name(symbol.name) for symbol in reachable if symbol.kind == "external"}
        available = {"", *self._environment.top_level_modules, *self._name_resolver.modules, *BUNDLED_PACKAGES}
        return sorted(name for name in packages - available if not is_stdlib(name))

    def _iter_references(self, symbol: Symbol) -> Iterator[Symbol]:
        """Yield the symbols that the signature, member declarations or binding of `symbol` refer to."""
        module = self._name_resolver.modules.get(symbol.module)
        if module is None or symbol.kind == "module":
            return

        def is_member(name: str) -> bool:
            return name == symbol.name or get_parent_name(name) == symbol.name

        names = {ordered.binding.target for ordered in module.bindings.get(symbol.name, ())}
        for facts in module.facts_by_path.values():
            annotations = [var.annotation for var in facts.variables if is_member(var.scope + var.name)]
            annotations += [base for cls in facts.classes if is_member(cls.name) for base in facts.get_bases(cls)]
            for definition in (function for function in facts.functions if is_member(function.name)):
                annotations += facts.get_signature(definition).annotations_by_slot.values()
                names.update(decorator.removesuffix("()") for decorator in definition.decorators)
            types = (node for annotation in annotations for node in annotation.expression.iter_types())
            names.update(node.name for node in types if node.kind in ("name", "subscript", "call"))
        for name in names:
            if name.replace(".", "_").isidentifier() and not name.startswith("."):
                yield from self._name_resolver.resolve(module, name)
