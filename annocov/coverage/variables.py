"""Give each attribute and module variable its status: annotated, inferred or missing."""

from collections.abc import Iterator, Sequence
from typing import Literal

from annocov.coverage.models import MeasuredVariable, VariableStatus
from annocov.coverage.stdlib_attributes import has_stdlib_attribute
from annocov.dotted_names import get_last_name, get_parent_name, get_root_name
from annocov.scan.facts import AttributeFacts
from annocov.semantic.modules import Module
from annocov.semantic.public_api import PublicApi
from annocov.semantic.resolver import NameResolver, Symbol
from annocov.semantic.symbol_table import RecursiveLookupCache

# How a class declares a name: as an annotated attribute, or as a method, class, property or type.
_Declaration = Literal["annotated", "member"]
# The assignments of each name in a class or module, by the file that has them.
_AssignmentTable = dict[str, dict[str, list[AttributeFacts]]]

_TYPE_MODULES = ("builtins", "typing", "typing_extensions", "collections")
_CLASS_FACTORIES = ("namedtuple", "NamedTuple", "TypedDict", "Enum", "IntEnum", "StrEnum", "Flag", "IntFlag")


def _is_type_case(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()


def _has_single_type(assignments: Sequence[AttributeFacts]) -> bool:
    """Return whether all `assignments` are literals or annotated parameters of one type. `None` is a placeholder."""
    types = {store.value.text if store.value.kind in ("literal", "parameter") else "None" for store in assignments}
    return len(types) == 1 and "None" not in types


def _is_constant(assignments: Sequence[AttributeFacts]) -> bool:
    """Return whether `assignments` define a constant: an upper-case name, assigned once or in alternative branches."""
    values = [assignment.value for assignment in assignments]
    if not assignments[0].name.isupper() or any(assignment.method_line for assignment in assignments):
        return False
    if any(value.kind == "untyped" for value in values):
        return False
    literal_types = {value.text for value in values if value.kind == "literal"}
    are_compatible = len(literal_types) < 2 and "None" not in literal_types
    return len(values) == 1 or (are_compatible and all(assignment.is_conditional for assignment in assignments))


class VariableAnalyzer:
    """Measures variables. An owner is the symbol of a class, or of a module."""

    def __init__(self, resolver: NameResolver, public_api: PublicApi) -> None:
        self._resolver = resolver
        self._public_api = public_api
        self._tables: dict[Symbol, _AssignmentTable] = {}
        self._declarations: dict[Symbol, dict[str, _Declaration]] = {}
        self._typed_cache: RecursiveLookupCache[tuple[Symbol, str], bool] = RecursiveLookupCache()

    def _get_table(self, owner: Symbol) -> _AssignmentTable:
        if owner not in self._tables:
            sources: list[tuple[str, Sequence[AttributeFacts]]]
            if owner.kind == "module":
                files = self._resolver.modules[owner.module].facts_by_path
                sources = [(path, facts.attributes) for path, facts in files.items()]
            else:
                sources = [(path, facts.attributes) for path, facts in self._resolver.get_class_definitions(owner)]
            table = self._tables[owner] = {}
            for path, assignments in sources:
                for assignment in assignments:
                    table.setdefault(assignment.name, {}).setdefault(path, []).append(assignment)
        return self._tables[owner]

    def _get_assignments(self, owner: Symbol, name: str) -> list[AttributeFacts]:
        """Return the assignments of `name` that a type checker reads: those of a stub replace those of the source."""
        return next(reversed(self._get_table(owner).get(name, {}).values()), [])

    def _get_declarations(self, owner: Symbol) -> dict[str, _Declaration]:
        if owner not in self._declarations:
            names: dict[str, _Declaration] = {}
            for definition in self._resolver.get_class_definitions(owner):
                names |= {attr.name: "annotated" for attr in definition.facts.attributes if attr.is_annotated}
                names |= {attr.name: "member" for attr in definition.facts.attributes if attr.is_non_variable}
            if owner.kind == "class":
                members = self._resolver.modules[owner.module].class_members.get(owner.name, ())
                names |= dict.fromkeys(members, "member")
            self._declarations[owner] = names
        return self._declarations[owner]

    def _find_declaration(self, owner: Symbol, name: str) -> _Declaration | None:
        if owner.kind == "module":
            return self._find_module_declaration(owner, name)
        for base in self._resolver.get_mro(owner):
            if declaration := self._get_declarations(base).get(name):
                return declaration
        return None

    def _find_module_declaration(self, owner: Symbol, name: str) -> _Declaration | None:
        module, paths = self._resolver.modules[owner.module], self._get_table(owner).get(name, {})
        if annotated := [store for stores in paths.values() for store in stores if store.is_annotated]:
            return "member" if annotated[-1].is_non_variable else "annotated"
        # A definition or an import gives the name its type, also if a fallback or a wrapper is assigned to it.
        kinds = {binding.kind for _, binding in module.bindings.get(name, ())}
        return None if kinds.isdisjoint(("def", "class", "import")) else "member"

    def _has_stdlib_declaration(self, owner: Symbol, name: str) -> bool:
        return owner.kind == "class" and any(has_stdlib_attribute(base, name) for base in self._resolver.get_mro(owner))

    def _is_enum(self, symbol: Symbol) -> bool:
        bases = self._resolver.get_mro(symbol)[1:]
        return any(base.name.startswith("enum.") or base.module == "enum" for base in bases)

    def _resolve(self, owner: Symbol, name: str, in_body: bool = True) -> tuple[Symbol, ...]:
        """Resolve `name` in the body of `owner` or, without `in_body`, in one of its functions."""
        scope = f"{owner.name}." if in_body and owner.kind == "class" else ""
        return self._resolver.resolve(self._resolver.modules[owner.module], name, scope)

    def _is_type(self, symbol: Symbol) -> bool:
        """Return whether `symbol` is a type. If external, only its case separates `Path | None` from `re.I | re.M`."""
        if symbol.kind != "external":
            is_alias = self._resolver.get_alias_value(symbol) is not None and not symbol.name.isupper()
            return is_alias or symbol.kind == "class"
        package, _, name = symbol.name.rpartition(".")
        return package in _TYPE_MODULES or _is_type_case(name)

    def _is_type_alias(self, owner: Symbol, assignment: AttributeFacts) -> bool:
        names = assignment.alias_type_names
        if len(names) == 1 and any(map(self._is_enum, self._resolve(owner, names[0], in_body=False))):
            return False  # an enum member, as in `Color["RED"]`
        return bool(names) and all(self._is_type_name(owner, name) for name in names)

    def _find_class_variable(self, owner: Symbol, name: str) -> AttributeFacts | None:
        """Return the first assignment of `name` in the body of the class `owner`, where it shadows a global."""
        paths = self._get_table(owner).get(name, {}) if owner.kind == "class" else {}
        return next((store for stores in paths.values() for store in stores if store.method_line is None), None)

    def _is_type_name(self, owner: Symbol, name: str) -> bool:
        if variable := self._find_class_variable(owner, name):
            return variable.is_non_variable or bool(variable.alias_type_names and not name.isupper())
        return any(map(self._is_type, self._resolve(owner, name)))

    def _is_method_alias(self, owner: Symbol, assignment: AttributeFacts) -> bool:
        if assignment.method_line is not None or assignment.value_name is None:
            return False
        return self._get_declarations(owner).get(assignment.value_name) == "member"

    def _is_non_attribute(self, owner: Symbol, assignments: Sequence[AttributeFacts]) -> bool:
        """Return whether `assignments` define an enum member, a type alias or an alias of a method."""
        if all(assignment.method_line is None for assignment in assignments) and self._is_enum(owner):
            return True
        is_alias = all(self._is_type_alias(owner, assignment) for assignment in assignments)
        return is_alias or self._is_method_alias(owner, assignments[0])

    def _is_typed(self, owner: Symbol, name: str) -> bool:
        """Return whether the variable `name` of `owner` is declared, or all checkers infer the same type for it."""
        return self._typed_cache.get_or_compute((owner, name), lambda: self._compute_is_typed(owner, name), False)

    def _compute_is_typed(self, owner: Symbol, name: str) -> bool:
        if self._find_declaration(owner, name) or self._has_stdlib_declaration(owner, name):
            return True
        assignments = self._get_assignments(owner, name)
        if not assignments:
            return False
        if _has_single_type(assignments) or _is_constant(assignments) or self._is_non_attribute(owner, assignments):
            return True
        # A checker reads only one branch of a version check.
        is_read_once = len(assignments) == 1 or all(assignment.guard == "version" for assignment in assignments)
        return is_read_once and all(self._has_typed_value(owner, assignment) for assignment in assignments)

    def _has_typed_value(self, owner: Symbol, assignment: AttributeFacts) -> bool:
        value = assignment.value
        if value.kind == "name":
            return self._is_typed_name(owner, assignment)
        if value.kind == "call":
            return assignment.method_line is None and get_last_name(value.text) in _CLASS_FACTORIES
        may_be_alias = bool(assignment.alias_type_names) and _is_type_case(assignment.name)
        return value.kind == "type" or may_be_alias or _has_single_type([assignment])

    def _is_typed_name(self, owner: Symbol, assignment: AttributeFacts) -> bool:
        """Return whether the value of `assignment` names a definition, an import, or a typed variable."""
        name, in_body = assignment.value.text, assignment.method_line is None
        shadowing = self._find_class_variable(owner, get_root_name(name)) if in_body else None
        if shadowing and shadowing.line < assignment.line:
            return self._is_typed(owner, name)
        if in_body and owner.kind == "module" and name == assignment.name:  # a builtin, as in `range = range`
            return True
        if symbols := self._resolve(owner, name, in_body):
            return all(map(self._is_typed_symbol, symbols))
        classes = self._resolve(owner, get_parent_name(name), in_body) if "." in name else ()
        return len(classes) == 1 and classes[0].kind == "class" and self._is_typed(classes[0], get_last_name(name))

    def _is_typed_symbol(self, symbol: Symbol) -> bool:
        return symbol.kind not in ("call", "value") or self._is_typed(Symbol("module", symbol.module, ""), symbol.name)

    def _iter_owner_variables(self, module: Module, owner: Symbol, path: str) -> Iterator[MeasuredVariable]:
        for name, paths in self._get_table(owner).items():
            if name.startswith("_") or next(reversed(paths)) != path:  # a name that is also in a stub counts there
                continue
            assignments, declaration = paths[path], self._find_declaration(owner, name)
            first = assignments[0]
            is_type = first.value.kind == "type"
            if owner.kind == "module":
                if module.is_deleted(name):
                    continue
                first = min(assignments, key=lambda assignment: bool(assignment.method_line))
            if declaration == "member" and not is_type:
                continue
            is_attribute = owner.kind == "class" and not (
                declaration == "member" or self._is_non_attribute(owner, assignments)
            )
            is_annotated = declaration == "annotated"
            status: VariableStatus = "annotated"
            if not (is_annotated or self._has_stdlib_declaration(owner, name)):
                status = "inferred" if self._is_typed(owner, name) else "missing"
            qualified_name = f"{owner.name}.{name}" if owner.name else name
            yield MeasuredVariable(
                path=path,
                line=first.line,
                name=qualified_name,
                module=module.name,
                public_api=self._public_api,
                status=status,
                is_annotated=is_annotated,
                is_attribute=is_attribute,
                assignments=tuple(assignments),
            )

    def measure_all(self, path: str) -> list[MeasuredVariable]:
        """Return the variables of the file `path`, with the attributes of the classes under its `__main__` guard."""
        module = self._resolver.modules_by_path[path]
        class_names = dict.fromkeys(facts.name for facts in module.facts_by_path[path].classes if facts.attributes)
        owners = [Symbol("module", module.name, ""), *(Symbol("class", module.name, name) for name in class_names)]
        return [variable for owner in owners for variable in self._iter_owner_variables(module, owner, path)]
