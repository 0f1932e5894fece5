"""Determine which annotations are read at run time. One is inert only if all code that can get it is known."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.runtime.flow.classes import ClassTracer
from annocov.runtime.flow.import_time import ImportTimeSearch
from annocov.runtime.flow.program import Program, find_source_path
from annocov.runtime.flow.references import ReferenceFinder
from annocov.runtime.flow.states import Form, Node, State
from annocov.runtime.flow.tracer import Effects, ObjectTracer
from annocov.runtime.flow.values import Value, ValueResolver
from annocov.runtime.known_consumers import (
    DEFERRED_ANNOTATIONS_VERSION,
    FIELD_INTROSPECTION,
    NOT_INTROSPECTED,
    AnnotationEvaluator,
    AnnotationUsage,
    IntrospectedPart,
    build_unknown_introspection,
    select_strongest,
)
from annocov.runtime.module_consumers import ModuleConsumerFinder
from annocov.runtime.unidentified_readers import UnidentifiedReader, UnidentifiedReaderFinder
from annocov.scan.facts import ModuleFacts, TypeExpression
from annocov.semantic.modules import Module, get_enclosing_scope
from annocov.semantic.resolver import Symbol

_CONSTRUCTORS = ("__init__", "__new__", "__call__")  # `inspect.signature` takes one for a class or an instance


def _collect_type_references(facts: ModuleFacts) -> set[str]:
    """Return the annotation texts in `facts`, and every name that the file may bind under an alias."""
    references = {text for function in facts.functions for text in function.annotations if text}
    references.update(variable.annotation.expression.text for variable in facts.variables)
    references.update(name for binding in facts.bindings for name in (binding.target, binding.member))
    return references


def _list_member_usages(effects: Effects, is_constructor: bool) -> list[AnnotationUsage]:
    """Return the usages in `effects`, those of a class or module, that apply to a function in it."""
    return [
        usage
        for usage, state in effects.observations
        if state.form is not Form.FIELDS
        if state.is_member or (is_constructor if state.form is Form.SIGNATURE else usage.includes_methods)
    ]


class IntrospectionAnalyzer:
    """An index of run-time annotation reads, in the project and in the installed packages that it uses."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._resolver = project.resolver
        self._program = program = Program(project)
        values = ValueResolver(program)
        self._references = ReferenceFinder(program, values)
        self._tracer = ObjectTracer(program, values, self._references)
        self._class_tracer = ClassTracer(program, values, self._tracer)
        self._import_time = ImportTimeSearch(program, values)
        self._reader_finder = UnidentifiedReaderFinder(program, values, self._references, self._tracer)
        self._get_module_usage = cache(ModuleConsumerFinder(program, values).analyze_module)
        self._get_module_effects = cache(self._trace_module)
        self._get_method_usages = cache(self._collect_method_usages)
        self._get_annotation_symbols = cache(self._resolve_annotation_symbols)
        self._results: dict[Symbol, AnnotationUsage] = {}
        self._exposed: set[Symbol] = set()  # it escapes, so that an unidentified reader may get it
        self._signature_reads: set[Symbol] = set()

    def analyze_definition(self, path: str, name: str) -> AnnotationUsage:
        """Return how the annotations in the signature or class body with the qualified `name` are read."""
        return NOT_INTROSPECTED if path.endswith(".pyi") else self._analyze_symbol(self._get_symbol(path, name))

    def find_consumer(self, path: str, name: str) -> str | None:
        """Return code that may read the annotations of the definition `name`, or None if they are known to be inert."""
        usage = self.analyze_definition(path, name)
        if not usage.is_unused:
            return usage.consumer
        symbol = self._get_symbol(path, name)
        if symbol not in self._exposed:
            return None
        return next((reader.consumer for reader in self._list_readers(path) if reader.reads_functions), None)

    def find_module_consumer(self, path: str) -> str | None:
        """Return code that may read the annotations of the module variables in `path`, or None if they are inert."""
        observations = self._get_module_effects(self._resolver.modules_by_path[path]).observations
        usages = [self._get_module_usage(path), *(usage for usage, state in observations if not state.is_member)]
        return select_strongest(usages).consumer or None

    def is_first_annotation_observable(self, path: str) -> bool:
        """Return whether unknown code gets each member of the module `path`, which has no annotated variable yet.

        The first one adds `__annotations__` to the module, or from Python 3.14 the function `__annotate__`.
        """
        if any(not variable.scope for variable in self._project.facts[path].variables):
            return False
        effects = self._get_module_effects(self._resolver.modules_by_path[path])
        return any(state.is_member for state in effects.escaped_states)

    def find_unidentified_reader(self, path: str) -> str | None:
        """Return code that may evaluate the annotations of any function in `path`, which must therefore resolve."""
        module_name = self._resolver.modules_by_path[path].name
        readers = (reader for reader in self._list_readers(path) if reader.reads_functions)
        return next(
            (reader.consumer for reader in readers if reader.is_global or reader.module_name == module_name), None
        )

    def is_postponement_observable(self, path: str) -> bool:
        """Return whether any code may notice that the annotations in `path` have become strings."""
        owners = {owner for owner, _ in self._iter_annotations(path)}
        has_globals = any(not variable.scope for variable in self._project.facts[path].variables)
        if self.find_unidentified_reader(path) or ((owners or has_globals) and self._list_readers(path)):
            return True
        if has_globals and self._get_module_effects(self._resolver.modules_by_path[path]).observations:
            return True
        return any(not self.analyze_definition(path, owner).is_unused for owner in sorted(owners))

    def may_read_signature(self, path: str, name: str) -> bool:
        """Return whether the signature of function `name` may be read, which evaluates deferred annotations."""
        symbol = self._get_symbol(path, name)
        return (
            not self.analyze_definition(path, name).is_unused
            or symbol in self._signature_reads
            or symbol in self._exposed
        )

    def analyze_type(self, path: str, name: str) -> AnnotationUsage:
        """Return how annotations that refer to the alias or class `name` are read, anywhere in the project."""
        symbols = set(self._resolver.resolve(self._resolver.modules_by_path[path], name))
        short_name = get_last_name(name)
        usages = [
            self.analyze_definition(other_path, owner)
            for other_path, references in self._type_references.items()
            if short_name in references
            for owner, referenced in self._get_annotation_symbols(other_path).items()
            if not symbols.isdisjoint(referenced)
        ]
        return select_strongest([usage for usage in usages if usage.reads_types])

    def find_import_time_evaluator(self, path: str, name: str, minor_version: int) -> AnnotationEvaluator | None:
        """Return the consumer that is certain to evaluate the annotations of function `name` while `path` is imported.

        A consumer without `evaluates_strings` evaluates only deferred annotations, so it needs `minor_version` >= 14.
        """
        if path.endswith(".pyi") or "<locals>" in name:
            return None
        evaluators = self._import_time.iter_evaluators(self._resolver.modules_by_path[path], name)
        is_deferred = minor_version >= DEFERRED_ANNOTATIONS_VERSION
        applicable = [evaluator for evaluator in evaluators if evaluator.evaluates_strings or is_deferred]
        return max(applicable, key=lambda evaluator: evaluator.evaluates_strings, default=None)

    def get_subclasses(self, symbol: Symbol) -> list[Symbol]:
        """Return the direct and indirect subclasses of `symbol` in the project."""
        return self._subclasses.get(symbol, [])

    def _list_readers(self, path: str) -> list[UnidentifiedReader]:
        """Return the unidentified readers that may get the definitions in `path`."""
        if path.endswith(".pyi"):
            return []
        package = get_root_name(self._resolver.modules_by_path[path].name)
        return [
            reader for reader in self._reader_finder.readers if reader.packages is None or package in reader.packages
        ]

    def _get_symbol(self, path: str, name: str) -> Symbol:
        module = self._resolver.modules_by_path[path]
        return Symbol("class" if name in module.classes else "def", module.name, name)

    def _analyze_symbol(self, symbol: Symbol) -> AnnotationUsage:
        if symbol not in self._results:
            self._results[symbol] = NOT_INTROSPECTED  # ends the recursion for a self-referential model
            module = self._resolver.modules[symbol.module]
            analyze = self._analyze_class if symbol.kind == "class" else self._analyze_function
            usages = analyze(module, symbol)
            if path := find_source_path(module):
                usages.append(self._get_module_usage(path))
            self._results[symbol] = select_strongest(usages)
        return self._results[symbol]

    def _analyze_function(self, module: Module, symbol: Symbol) -> list[AnnotationUsage]:
        function = self._program.get_index(module).flow.functions.get(symbol.name)
        if function is None:
            return [build_unknown_introspection("code that cannot be parsed")]
        owner = Symbol("class", module.name, get_parent_name(symbol.name))
        is_method = owner.name in module.classes
        is_constructor = is_method and get_last_name(symbol.name) in _CONSTRUCTORS
        effects = self._tracer.trace([Node(module, symbol.name)])
        if is_method and function.kind != "property":
            relatives = [*self._resolver.get_mro(owner), *self.get_subclasses(owner)]
            effects.update(
                self._tracer.trace(occurrences=self._references.iter_method_uses(module, symbol.name, relatives))
            )
        usages = [usage for usage, state in effects.observations if not (state.is_member or state.form is Form.FIELDS)]
        owner_effects = Effects()
        if is_method:
            owner_effects = self._trace_class(owner)
            usages += self._get_method_usages(owner, is_constructor)
        elif not owner.name:
            owner_effects = self._get_module_effects(module)
            usages += _list_member_usages(owner_effects, is_constructor=False)
        if any(not state.is_member for state in effects.escaped_states) or any(
            state.is_member or is_constructor for state in owner_effects.escaped_states
        ):
            self._exposed.add(symbol)
        if effects.has_signature_read or owner_effects.has_signature_read:
            self._signature_reads.add(symbol)
        # A consumer that reads only field names ignores signatures.
        return [usage for usage in usages if usage.reads_types or not usage.is_introspected]

    def _trace_module(self, module: Module) -> Effects:
        """Return the effects on the module object, through which code can enumerate its functions."""
        calls = self._program.get_index(module).iter_direct_calls("globals")
        nodes = [Node(module, call.result, State(Form.NAMESPACE)) for call in calls]
        return self._tracer.trace(nodes, self._references.iter_global_uses(module, ""))

    def _trace_class(self, symbol: Symbol) -> Effects:
        return self._class_tracer.get_effects(Value("class", self._resolver.modules[symbol.module], symbol.name))

    def _trace_subclasses(self, symbol: Symbol) -> list[Effects]:
        subclasses = self.get_subclasses(symbol)
        self._program.prefetch_modules(self._resolver.modules[subclass.module] for subclass in subclasses)
        return [self._trace_class(subclass) for subclass in subclasses]

    def _collect_method_usages(self, owner: Symbol, is_constructor: bool) -> list[AnnotationUsage]:
        """Return the usages of all methods of `owner`. The unknown base of a subclass does not count for a mixin."""
        inherited = (
            usage for effects in self._trace_subclasses(owner) for usage in _list_member_usages(effects, is_constructor)
        )
        own = _list_member_usages(self._trace_class(owner), is_constructor)
        return list(dict.fromkeys([*own, *(usage for usage in inherited if usage.is_introspected)]))

    def _analyze_class(self, module: Module, symbol: Symbol) -> list[AnnotationUsage]:
        effects = self._trace_class(symbol)
        self._exposed.add(symbol)  # through its instances
        observations = list(effects.observations)
        for subclass_effects in self._trace_subclasses(symbol):
            observations += [
                observation for observation in subclass_effects.observations if observation.usage.includes_bases
            ]
        own = [(usage, state) for usage, state in observations if not state.is_member]
        usages = [
            usage
            for usage, state in own
            if state.form is not Form.SIGNATURE and usage.part is not IntrospectedPart.FIRST_PARAMETER_TYPE
        ]
        class_flow = self._program.get_index(module).flow.classes.get(symbol.name)
        if class_flow and class_flow.auto_attribs is not None:
            usages = [usage for usage in usages if usage.part is not IntrospectedPart.AUTO_ATTRIBS]
            usages += [FIELD_INTROSPECTION._replace(consumer="attrs")] * class_flow.auto_attribs
        strongest, path = select_strongest(usages), find_source_path(module)
        if strongest.is_introspected and not strongest.reads_types and path:
            # The signature of a dataclass has the types of its fields, and models validate nested dataclasses.
            usages += [usage for usage, state in own if state.form is Form.SIGNATURE]
            usages.append(self.analyze_type(path, symbol.name))
        return usages

    @cached_property
    def _type_references(self) -> dict[str, str]:
        facts_by_path = {path: facts for path, facts in self._project.facts.items() if path.endswith(".py")}
        return {path: " ".join(_collect_type_references(facts)) for path, facts in facts_by_path.items()}

    @cached_property
    def _subclasses(self) -> dict[Symbol, list[Symbol]]:
        subclasses = defaultdict(list)
        for module in self._resolver.modules.values():
            for name in module.classes:
                subclass = Symbol("class", module.name, name)
                for base in self._resolver.get_mro(subclass)[1:]:
                    subclasses[base].append(subclass)
        return subclasses

    def _iter_annotations(self, path: str) -> Iterator[tuple[str, TypeExpression]]:
        facts = self._project.facts[path]
        for variable in facts.variables:
            if (owner := variable.scope.removesuffix(".")) in self._resolver.modules_by_path[path].classes:
                yield owner, variable.annotation.expression
        for function in facts.functions:
            for located in facts.get_signature(function).annotations_by_slot.values():
                yield function.name, located.expression

    def _resolve_annotation_symbols(self, path: str) -> dict[str, set[Symbol]]:
        """Return the symbols that the annotations in `path` refer to, by their class or function."""
        module, symbols = self._resolver.modules_by_path[path], defaultdict[str, set[Symbol]](set)
        for owner, expression in self._iter_annotations(path):
            for name in expression.collect_names():
                symbols[owner].update(self._resolver.resolve(module, name, get_enclosing_scope(owner)))
        return symbols
