"""Find annotations, and the imports that they need, that raise when their module is imported (`breaks-import`)."""

from collections import defaultdict
from collections.abc import Iterator

from annocov.checker.environment import PythonEnvironment
from annocov.dotted_names import get_root_name
from annocov.findings import Finding, sort_findings
from annocov.project import Project
from annocov.runtime.evaluation import TypeEvaluation, check_keywords
from annocov.runtime.import_simulator import ImportFailure, ImportSimulator, ImportStep
from annocov.runtime.import_time import load_import_time_facts, select_import_time_paths
from annocov.runtime.import_usage import ImportUsage
from annocov.runtime.modules import LAZY_IMPORT_VERSION, EvaluatedType, LookupContext, RuntimeModule
from annocov.runtime.resolver import RuntimeResolver
from annocov.runtime.signature_evaluation import SignatureEvaluator
from annocov.runtime.target_version import TargetVersion, TargetVersionFinder
from annocov.runtime.values import EvaluationError, get_typing_member
from annocov.scan.queries.facts import TYPE_ARGUMENT_SLICES
from annocov.semantic.annotations import AnnotationRef
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import get_enclosing_scope
from annocov.verify.rules.import_findings import ImportFindingBuilder

_STARRED_TYPE_VERSION = 11  # the minor version that introduced `tuple[*Ts]` and `*args: *Ts`
_PEP695_VERSION = 12  # `def f[T]` and `type X = ...`
_TYPE_PARAMETER_DEFAULT_VERSION = 13  # `def f[T = int]`
_CYCLE_REASON = "it closes a cycle that Python cannot resolve"


class _ImportErrorFinder:
    """Finds the errors from importing the modules in `paths`, which share the `target` version."""

    def __init__(self, project: Project, target: TargetVersion, paths: set[str]) -> None:
        self.project = project
        self.minor_version = target.minor
        import_time_facts = load_import_time_facts(project, select_import_time_paths(project), target.minor)
        self.runtime_resolver = RuntimeResolver(project.resolver, target.minor, import_time_facts)
        self.import_usage = ImportUsage(project, self.runtime_resolver.runtime_modules)
        self.builder = ImportFindingBuilder(project, target)
        self.measured_modules = [
            module for module in self.runtime_resolver.runtime_modules.values() if module.path in paths
        ]
        self.type_steps: dict[str, list[ImportStep]] = {}

    def iter_findings(self) -> Iterator[Finding]:
        for module in self.measured_modules:
            yield from self._check_syntax(module)
            yield from self._check_types(module)
            signatures = SignatureEvaluator(self.project, self.runtime_resolver, module)
            yield from (self.builder.report_signature(*error) for error in signatures.iter_errors())
            yield from self._check_imports(module)  # needs the `consumer_reads` of the signatures
            yield from self._check_keywords(module)
            yield from self._check_name_reads(module)
        simulator = ImportSimulator(self.runtime_resolver, self.type_steps)
        failures = simulator.find_failures([module.module.name for module in self.measured_modules])
        self.import_usage.load_used_names({frame.runtime_module for failure in failures for frame in failure.stack})
        for failure in failures:
            yield from self._report_failure(failure)

    def _check_imports(self, module: RuntimeModule) -> Iterator[Finding]:
        for binding in module.imports:
            if binding.is_conditional or binding.guard != "none" or binding.member == "*":
                continue
            if binding.is_lazy and not module.is_read_at_import(binding.name):
                continue
            error = self.runtime_resolver.evaluate_binding(module, binding, binding.name).error
            if error:
                # Tools that infer annotations also add imports that they then leave unused.
                if self.import_usage.is_used_in_types(module, binding) or not self.import_usage.is_used_in_code(
                    module, binding
                ):
                    yield self.builder.report_import(module, binding, error)
            elif (
                stub := self.import_usage.find_stub_only_module(module, binding)
            ) and self.import_usage.is_used_in_types(module, binding):
                yield self.builder.report_import(module, binding, EvaluationError(f"{stub} exists only as a stub"))

    def _iter_call_types(self, module: RuntimeModule) -> Iterator[EvaluatedType]:
        """Yield the types that `module` passes to typing's functions, such as a `TypeVar`'s bound."""
        for call in module.import_time.calls:
            context, callee = LookupContext(call.scope, call.line), call.callee.expression.name
            value = self.runtime_resolver.resolve_dotted_name(module, callee, context)[-1]
            if get_typing_member(value) in TYPE_ARGUMENT_SLICES:
                for located in call.types:
                    annotation = AnnotationRef(module.path, call.target and call.scope + call.target, callee, located)
                    yield EvaluatedType("argument", annotation, context)

    def _check_types(self, importer: RuntimeModule) -> Iterator[Finding]:
        steps = self.type_steps[importer.module.name] = []
        for evaluated in (*importer.iter_evaluated_types(), *self._iter_call_types(importer)):
            evaluation = TypeEvaluation(self.runtime_resolver, importer, evaluated)
            if evaluation.errors:
                yield self.builder.report_type(evaluated, evaluation.errors[0])
            elif not evaluated.lookup_context.is_in_function:
                steps += [
                    ImportStep(evaluated.lookup_context.line, (), access, evaluated_type=evaluated)
                    for access in evaluation.accesses
                ]

    def _check_keywords(self, module: RuntimeModule) -> Iterator[Finding]:
        """Check the keywords of typing's functions, and those of classes that derive from one, like `TypedDict`."""
        uses = [
            (call.callee, call.keywords, LookupContext(call.scope, call.line), call.target and call.scope + call.target)
            for call in module.import_time.calls
        ]
        for definition in module.facts.classes:
            if keywords := module.import_time.class_keywords.get(definition.line):
                context = LookupContext(get_enclosing_scope(definition.name), definition.line)
                uses += [(base, keywords, context, definition.name) for base in module.facts.get_bases(definition)]
        for callee, keywords, context, symbol in uses:
            value = self.runtime_resolver.resolve_dotted_name(module, callee.expression.name, context)[-1]
            if error := check_keywords(value, keywords, self.minor_version):
                yield self.builder.report_name(module, callee.expression.name, callee.start, symbol, error)

    def _check_name_reads(self, module: RuntimeModule) -> Iterator[Finding]:
        """Check the reads, outside types, of classes and of names under `TYPE_CHECKING`."""
        for read in module.name_reads:
            root_name = get_root_name(read.name)
            is_type_name = root_name in module.type_checking_names or root_name in module.module.classes
            if not is_type_name and "." not in read.name:
                continue
            *owners, value = self.runtime_resolver.resolve_dotted_name(
                module, read.name, LookupContext(read.scope, read.line)
            )
            if value.error and (is_stdlib(owners[-1].name) if owners else is_type_name):
                yield self.builder.report_read(module, read, value.error)

    def _check_syntax(self, module: RuntimeModule) -> Iterator[Finding]:
        """Check for typing syntax that is too new. No guard or future import hides a syntax error."""
        if self.minor_version < LAZY_IMPORT_VERSION:
            for binding in module.facts.bindings:
                if binding.is_lazy:
                    reason = f"lazy imports are new in Python 3.{LAZY_IMPORT_VERSION}"
                    hint = "List the module in `__lazy_modules__`, which older versions ignore."
                    yield self.builder.report_import(module, binding, EvaluationError(reason, hint))
        if self.minor_version < _TYPE_PARAMETER_DEFAULT_VERSION:
            for symbol, offset, line in module.facts.iter_pep695_definitions():
                parameters = module.import_time.type_parameters.get(line, ())
                has_default = any(parameter.has_default for parameter in parameters)
                version = _TYPE_PARAMETER_DEFAULT_VERSION if has_default else _PEP695_VERSION
                if self.minor_version < version:
                    hint = "Write it with TypeVar, Generic or TypeAlias."
                    yield self.builder.report_syntax(module, symbol, offset, version, hint)
        if self.minor_version < _STARRED_TYPE_VERSION:
            for symbol, offset in module.iter_starred_types():
                yield self.builder.report_syntax(module, symbol, offset, _STARRED_TYPE_VERSION, "Write it with Unpack.")

    def _report_failure(self, failure: ImportFailure) -> Iterator[Finding]:
        (module_name, name), evaluated = failure.access, failure.stack[-1].step.evaluated_type
        if evaluated and not failure.is_cycle:
            yield self.builder.report_type(
                evaluated, EvaluationError(f"nothing has imported {module_name}.{name}", "Import that module.")
            )
            return
        import_chain = " -> ".join(f"{frame.runtime_module.path}:{frame.step.line}" for frame in failure.stack)
        detail = f"{import_chain} reads {module_name}.{name} before it is defined."
        if evaluated:
            yield self.builder.report_type(
                evaluated, EvaluationError(f"{module_name} is still being imported, and has no {name} yet"), detail
            )
            return
        for module, step in self.import_usage.find_causing_imports(failure.stack, self.minor_version):
            if step.binding and self.project.is_included(module.path):
                if step.binding.is_lazy:
                    error = EvaluationError(f"it is read at import, so {_CYCLE_REASON}", "Read the name later.")
                else:
                    hint = "Make the import lazy." if self.minor_version >= LAZY_IMPORT_VERSION else ""
                    error = EvaluationError(_CYCLE_REASON, hint)
                yield self.builder.report_import(module, step.binding, error, detail)


def find_import_errors(project: Project, environment: PythonEnvironment) -> list[Finding]:
    versions = TargetVersionFinder(project.config.root, lambda: environment.version)
    paths_by_target: dict[TargetVersion, set[str]] = defaultdict(set)
    for path in project.module_paths:
        paths_by_target[versions.find_version(path)].add(path)
    findings_by_position: dict[tuple[str, int, int], Finding] = {}
    for target, paths in paths_by_target.items():
        for finding in _ImportErrorFinder(project, target, paths).iter_findings():
            findings_by_position.setdefault((finding.path, finding.line, finding.column), finding)
    return sort_findings(list(findings_by_position.values()))
