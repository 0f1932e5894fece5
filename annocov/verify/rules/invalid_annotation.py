"""Find annotations that are not valid types or that refer to undefined names."""

from collections.abc import Collection, Iterator
from functools import cache, cached_property

from annocov.checker import codes
from annocov.checker.diagnostics import ErrorKind
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.project import Project
from annocov.runtime.extension_modules import iter_runtime_imports
from annocov.scan.facts import AliasFacts, Binding, LocatedExpression
from annocov.semantic.annotations import AnnotationRef, iter_annotations
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.modules import get_enclosing_scope
from annocov.semantic.resolver import Symbol
from annocov.semantic.type_definitions import TypeAliasDefinition
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.models import AnnotationCandidate, Attribution, ClassifiedError, Confidence, ConflictKind

_NAME_ERROR_KINDS = (ErrorKind.UNDEFINED_NAME, ErrorKind.MISSING_MODULE_ATTRIBUTE, ErrorKind.MISSING_ATTRIBUTE)


def _make_alias_candidate(path: str, alias: AliasFacts) -> AnnotationCandidate:
    return AnnotationCandidate(
        AnnotationRef(path, alias.scope + alias.name, "", alias.value), ConflictKind.INVALID_ALIAS
    )


class InvalidAnnotationChecker:
    """The invalid-annotation rule. `any_modules` are those whose contents mypy treats as `Any`."""

    def __init__(self, project: Project, finder: AnnotationFinder, any_modules: Collection[str]) -> None:
        self.project = project
        self.resolver = project.resolver
        self.finder = finder
        self.any_modules = any_modules
        self._get_annotations = cache(lambda path: list(iter_annotations(path, project.facts[path])))

    def attribute_error(self, error: ClassifiedError, offset: int) -> Attribution | None:
        """Attribute `error` to the annotation at `offset`. Return None if it is not about an annotation itself."""
        if error.diagnostic.missing_module or error.mismatch.owner:
            return self._attribute_import_error(error)
        # mypy's type analyzer has many messages of its own with the code `misc`.
        may_be_invalid = error.mismatch.kind is ErrorKind.UNCLASSIFIED and error.diagnostic.code == codes.MISC
        if not may_be_invalid and error.mismatch.kind not in (ErrorKind.INVALID_TYPE, *_NAME_ERROR_KINDS):
            return None
        annotation = self._find_annotation(error, offset)
        if annotation is None:
            return self._attribute_alias_value(error, offset)
        is_name_error = error.mismatch.kind in _NAME_ERROR_KINDS
        if self._is_false_positive(annotation, error):
            return Attribution()
        is_missing = is_name_error and not self._is_member_of_variable(error)
        use = AnnotationCandidate(annotation, ConflictKind.UNDEFINED_NAME if is_missing else ConflictKind.INVALID_TYPE)
        return Attribution([use] if is_name_error else [*self._find_named_alias(error), use], Confidence.HIGH)

    def _is_false_positive(self, annotation: AnnotationRef, error: ClassifiedError) -> bool:
        is_excused = self._may_exist if error.mismatch.kind in _NAME_ERROR_KINDS else self._is_unresolved_alias
        return self._uses_any_module(annotation) or is_excused(annotation, error)

    def _find_named_alias(self, error: ClassifiedError) -> list[AnnotationCandidate]:
        """Return the alias that `error` names, if its value is the reason that mypy takes it for a variable."""
        module_name, _, name = error.mismatch.name.rpartition(".")
        module = self.resolver.modules.get(module_name)
        if module is None or len(module.bindings.get(name) or ()) != 1:
            return []
        return [
            _make_alias_candidate(path, alias)
            for path, facts in module.facts_by_path.items()
            for alias in facts.aliases
            if (alias.scope, alias.name) == ("", name) and self.project.is_included(path)
        ]

    def _iter_type_statements(self, error: ClassifiedError) -> Iterator[AliasFacts]:
        """Yield the `type` statement on the line of `error`. The facts lack its value's span, so it gets the line's."""
        line = error.diagnostic.span.line
        for variable in self.project.facts[error.path].variables:
            if variable.line == line and variable.annotation.start == variable.offset:
                definition = self.finder.find_type_definition(error.path, variable.name, variable.scope)
                if isinstance(definition, TypeAliasDefinition):
                    end = self.project.get_line_index(error.path).get_offset(line + 1)
                    value = LocatedExpression(definition.value, variable.offset, end)
                    yield AliasFacts(variable.name, variable.scope, line, variable.offset, value, is_explicit=True)

    def _attribute_alias_value(self, error: ClassifiedError, offset: int) -> Attribution | None:
        """Attribute an `error` in the value of an alias. Its uses are then `Any`, and have no errors of their own."""
        for alias in (*self.project.facts[error.path].aliases, *self._iter_type_statements(error)):
            # Other errors in an implicit alias may be about an ordinary subscript or `|`.
            is_type_error = alias.is_explicit or error.mismatch.kind is ErrorKind.INVALID_TYPE
            if is_type_error and alias.value.start <= offset < alias.value.end:
                candidate = _make_alias_candidate(error.path, alias)
                symbols = self.resolver.resolve(self.resolver.modules_by_path[error.path], alias.name, alias.scope)
                may_be_unresolved = any(self._has_third_party_member(symbol, set()) for symbol in symbols)
                if may_be_unresolved or self._is_false_positive(candidate.annotation, error):
                    return Attribution()
                return Attribution([*self._find_named_alias(error), candidate], Confidence.HIGH)
        return None

    def _is_member_of_variable(self, error: ClassifiedError) -> bool:
        """Return whether `error` names an attribute of a variable, e.g. a lazy module. It may exist but is no type."""
        owner = get_parent_name(error.mismatch.name)
        symbols = self.resolver.resolve(self.resolver.modules_by_path[error.path], owner) if owner else ()
        return any(symbol.kind in ("call", "value") for symbol in symbols)

    def _find_quoted_annotations(self, error: ClassifiedError, at_offset: list[AnnotationRef]) -> list[AnnotationRef]:
        """Find annotations by the dotted name in `error`, whose column older mypy versions count from the quote."""
        name, line = error.mismatch.name, error.diagnostic.span.line
        if "." not in name or any(name in annotation.located.expression.collect_names() for annotation in at_offset):
            return []
        lines = self.project.get_line_index(error.path)
        on_line = (
            annotation
            for annotation in self._get_annotations(error.path)
            if lines.get_position(annotation.located.start)[0] == line
        )
        return [
            annotation
            for annotation in on_line
            if any(node.name == name for node in annotation.located.expression.iter_types())
        ]

    def _find_annotation(self, error: ClassifiedError, offset: int) -> AnnotationRef | None:
        annotations = self._get_annotations(error.path)
        at_offset = [
            annotation for annotation in annotations if annotation.located.start <= offset < annotation.located.end
        ]
        if matches := self._find_quoted_annotations(error, at_offset) or at_offset:
            return matches[0]
        # A type comment has no span, and some errors have no column.
        lines, line = self.project.get_line_index(error.path), error.diagnostic.span.line
        has_no_column = error.diagnostic.span.column < 0
        for annotation in annotations:
            is_comment = annotation.located.start == annotation.located.end and annotation.symbol == error.symbol
            if is_comment or (has_no_column and lines.get_position(annotation.located.start)[0] == line):
                expression = annotation.located.expression
                if error.mismatch.name in expression.collect_names() or any(
                    node.kind == "other" for node in expression.iter_types()
                ):
                    return annotation
        return None

    def _uses_any_module(self, annotation: AnnotationRef) -> bool:
        """Return whether `annotation`, or the class that contains it, depends on one of `any_modules`."""
        module, scope = self.resolver.modules_by_path[annotation.path], get_enclosing_scope(annotation.symbol)
        symbols = [
            symbol
            for name in annotation.located.expression.collect_names()
            for symbol in self.resolver.resolve(module, name, scope)
        ]
        if not annotation.slot:
            symbols += [
                base for symbol in self.resolver.resolve(module, scope[:-1]) for base in self.resolver.get_mro(symbol)
            ]
        return any(symbol.module in self.any_modules for symbol in symbols)

    def _is_unresolved_alias(self, annotation: AnnotationRef, error: ClassifiedError) -> bool:
        """Return whether mypy treats an alias as a variable because it is bound twice or has an unresolved target."""
        module_name, _, short_name = error.mismatch.name.rpartition(".")
        bindings = (
            self.resolver.modules[module_name].bindings.get(short_name)
            if module_name in self.resolver.modules
            else None
        )
        if bindings and len(bindings) > 1 and any(ordered.binding.kind == "import" for ordered in bindings):
            return True  # a fallback for a failed import
        if bindings and bindings[-1].binding.kind == "alias":
            symbols = self.resolver.resolve_fullname(error.mismatch.name)
            if not any(symbol.module or is_stdlib(symbol.name) for symbol in symbols):
                return True
        module = self.resolver.modules_by_path[annotation.path]
        for name in annotation.located.expression.collect_names():
            for symbol in self.resolver.resolve(module, name) if get_last_name(name) == short_name else ():
                if self._has_third_party_member(symbol, set()):
                    return True
        return False

    def _has_third_party_member(self, alias: Symbol, visited: set[Symbol]) -> bool:
        value = self.resolver.get_alias_value(alias)
        if value is None or alias in visited:
            return False
        visited.add(alias)
        module = self.resolver.modules[alias.module]
        return any(
            (symbol.kind == "external" and not is_stdlib(symbol.name)) or self._has_third_party_member(symbol, visited)
            for name in value.collect_names()
            for symbol in self.resolver.resolve(module, name)
        )

    def _may_exist(self, annotation: AnnotationRef, error: ClassifiedError) -> bool:
        missing, module = error.mismatch.name, self.resolver.modules_by_path[annotation.path]
        names = [
            name
            for name in annotation.located.expression.collect_names()
            if get_last_name(name) == get_last_name(missing)
        ]
        for name in names:
            owner, _, short_name = name.rpartition(".")
            if not owner:
                if self._may_define_name(module.name, short_name):
                    return True
                continue
            for symbol in self.resolver.resolve(module, owner):
                is_in_project = get_root_name(symbol.name) in self.resolver.modules
                if (symbol.kind == "module" and self._may_define_name(symbol.module, short_name)) or (
                    not symbol.module and is_in_project
                ):
                    return True
        return False

    def _may_define_name(self, module_name: str, name: str) -> bool:
        """Return whether `module_name` may define `name` in a way that mypy cannot see."""
        module = self.resolver.modules[module_name]
        if name in module.runtime_names or self.resolver.has_name(module, name):
            return True
        return any(self._may_hide_name(provider, name) for provider in (module_name, *module.bindings.star_sources))

    def _may_hide_name(self, module_name: str, name: str) -> bool:
        module = self.resolver.modules.get(module_name)
        if module is None or module_name in self.any_modules:
            return True
        is_stub_only = bool(module.facts_by_path) and all(path.endswith(".pyi") for path in module.facts_by_path)
        # Stubs often omit private names.
        return (is_stub_only and name.startswith("_")) or module.may_write_globals

    @cached_property
    def _runtime_imports(self) -> set[str]:
        """The names imported at run time. Those without source are extension modules."""
        imports = iter_runtime_imports(self.resolver, self.project.facts)
        return {
            name for imported in imports for name in (imported.module_name, f"{imported.module_name}.{imported.member}")
        }

    def _is_missing_import(self, error: ClassifiedError, binding: Binding) -> bool:
        module_name = self.resolver.modules_by_path[error.path].resolve_import(binding.target)
        if missing := error.diagnostic.missing_module:
            is_in_project = get_root_name(missing) in self.resolver.modules
            return is_in_project and missing not in self.resolver.modules and missing not in self._runtime_imports
        if binding.member != error.mismatch.name or binding.guard in ("try", "version"):
            return False
        if module_name not in self.resolver.modules:
            return True
        is_compiled = f"{module_name}.{binding.member}" in self._runtime_imports
        return not (is_compiled or self._may_define_name(module_name, binding.member))

    def _attribute_import_error(self, error: ClassifiedError) -> Attribution | None:
        """Attribute an import `error` to each annotation that uses the name, which mypy then treats as `Any`."""
        line = error.diagnostic.span.line
        imports = [
            binding
            for binding in self.project.facts[error.path].bindings
            if binding.kind == "import" and binding.line == line
        ]
        if not imports:
            return None
        names = {get_last_name(binding.name) for binding in imports if self._is_missing_import(error, binding)}
        annotations = [
            annotation
            for annotation in self._get_annotations(error.path)
            if names & annotation.located.expression.collect_root_names()
        ]
        return Attribution(
            [AnnotationCandidate(annotation, ConflictKind.UNDEFINED_NAME) for annotation in annotations],
            Confidence.HIGH,
            applies_to_all=True,
        )
