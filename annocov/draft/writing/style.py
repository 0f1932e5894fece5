"""Detect the annotation style of each file and of the whole project."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, cached_property

from annocov.dotted_names import get_root_name
from annocov.draft.writing.fullnames import FullnameResolver
from annocov.draft.writing.models import FUTURE_IMPORT, ImportSpec, TypeReference
from annocov.project import Project
from annocov.scan.facts import Binding, LocatedExpression, ModuleFacts, TypeExpression


class StyleOption(Enum):
    """A binary style choice. It is in use if the code makes it more often than not."""

    TYPING_UNIONS = auto()  # `Optional[X]` and `Union[X, Y]`, not `|`
    NONE_IN_UNION = auto()  # `Union[X, Y, None]`, not `Optional[Union[X, Y]]`
    TYPING_GENERICS = auto()  # `List[X]`, not `list[X]`
    TYPING_ABCS = auto()  # `typing.Sequence`, not `collections.abc.Sequence`
    RUNTIME_ABC_IMPORTS = auto()  # `collections.abc` is imported outside `if TYPE_CHECKING:`
    QUOTED_ANNOTATIONS = auto()  # annotations are quoted, not postponed
    SINGLE_QUOTES = auto()
    RELATIVE_IMPORTS = auto()
    INLINE_ATTRIBUTES = auto()  # `self.size: int = 0`, not `size: int` in the class body
    CLASS_VAR = auto()  # an assignment in a class body is annotated with `ClassVar`


TYPING_GENERIC_ALIASES = {
    "builtins.dict": "typing.Dict",
    "builtins.frozenset": "typing.FrozenSet",
    "builtins.list": "typing.List",
    "builtins.set": "typing.Set",
    "builtins.tuple": "typing.Tuple",
    "builtins.type": "typing.Type",
    "collections.defaultdict": "typing.DefaultDict",
    "collections.deque": "typing.Deque",
    "contextlib.AbstractAsyncContextManager": "typing.AsyncContextManager",
    "contextlib.AbstractContextManager": "typing.ContextManager",
}
_ABC_NAMES = """AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container Coroutine
    Generator Hashable ItemsView Iterable Iterator KeysView Mapping MappingView MutableMapping
    MutableSequence MutableSet Reversible Sequence Sized ValuesView"""
TYPING_ABC_ALIASES = {f"collections.abc.{name}": f"typing.{name}" for name in _ABC_NAMES.split()} | {
    "collections.abc.Set": "typing.AbstractSet"
}

_OptionCounts = Counter[tuple[StyleOption, bool]]


def iter_explicit_annotations(facts: ModuleFacts) -> Iterator[LocatedExpression]:
    """Yield the annotations in `facts` that are neither implied nor type comments."""
    return (annotation for annotation in facts.iter_annotations() if annotation.start < annotation.end)


def get_relative_level(module: str) -> int:
    return len(module) - len(module.lstrip("."))


def _iter_unquoted(expr: TypeExpression) -> Iterator[TypeExpression]:
    if not expr.is_quoted:
        yield expr
        for arg in expr.arguments:
            yield from _iter_unquoted(arg)


def has_evaluated_annotations(path: str, facts: ModuleFacts) -> bool:
    """Return whether Python evaluates the annotations in `path`."""
    is_postponed = any(
        (binding.target, binding.member) == (FUTURE_IMPORT.module, FUTURE_IMPORT.member) for binding in facts.bindings
    )
    return path.endswith(".py") and not is_postponed


def _detect_union_style(expr: TypeExpression) -> Iterator[tuple[StyleOption, bool]]:
    is_named = expr.kind == "subscript" and expr.short_name in ("Optional", "Union")
    if is_named or expr.kind == "union":
        yield StyleOption.TYPING_UNIONS, is_named
    if is_named and len(members := expr.flatten_union()) > 2 and any(member.name == "None" for member in members):
        yield StyleOption.NONE_IN_UNION, expr.short_name == "Union"


def _detect_alias_style(fullname: str | None, expr: TypeExpression) -> Iterator[tuple[StyleOption, bool]]:
    if fullname in TYPING_GENERIC_ALIASES.values():
        yield StyleOption.TYPING_GENERICS, True
    elif fullname in TYPING_GENERIC_ALIASES and expr.kind == "subscript":
        yield StyleOption.TYPING_GENERICS, False
    elif fullname in TYPING_ABC_ALIASES or fullname in TYPING_ABC_ALIASES.values():
        yield StyleOption.TYPING_ABCS, fullname not in TYPING_ABC_ALIASES


def _detect_quote_style(facts: ModuleFacts) -> Iterator[tuple[StyleOption, bool]]:
    """Yield the quote style of each string default, as a sample of the file's strings."""
    for function in facts.functions:
        for slot in facts.get_signature(function).slots:
            if slot.default and slot.default.expression.constant_type == "str":
                yield StyleOption.SINGLE_QUOTES, slot.default.expression.name.endswith("'")


def _detect_variable_style(facts: ModuleFacts) -> Iterator[tuple[StyleOption, bool]]:
    """Yield the styles of the attribute annotations. A decorated class may have fields, which have no choice."""
    annotations = {(variable.line, variable.name): variable.annotation.expression for variable in facts.variables}
    for cls in facts.classes:
        instance_names = {attribute.name for attribute in cls.attributes if attribute.method_line}
        for attribute in cls.attributes:
            if not attribute.is_annotated or (cls.decorators and not attribute.method_line):
                continue
            if attribute.name in instance_names:
                yield StyleOption.INLINE_ATTRIBUTES, bool(attribute.method_line)
            elif expr := annotations.get((attribute.line, attribute.name)):
                yield StyleOption.CLASS_VAR, expr.short_name == "ClassVar"


class AnnotationStyle:
    def __init__(self, project: Project, fullnames: FullnameResolver) -> None:
        self._project = project
        self._resolver = project.resolver
        self._fullnames = fullnames
        self._get_type_counts = cache(self._count_types)
        self._get_option_counts = cache(self._count_options)
        self.count_annotation_names = cache(self._count_names)
        self.uses_option = cache(self._uses_option)
        self._is_project_style = cache(self._check_project_style)

    def _uses_option(self, path: str, option: StyleOption) -> bool:
        """Return whether `path` mostly uses `option`. On a tie, the project decides."""
        counts = self._get_option_counts(path)
        margin = counts[option, True] - counts[option, False]
        return margin > 0 if margin else self._is_project_style(option)

    def get_max_relative_level(self, path: str) -> int:
        """Return the most dots for a new relative import: unlimited if the project prefers relative imports."""
        if not self.uses_option(path, StyleOption.RELATIVE_IMPORTS):
            return 0
        if self._is_project_style(StyleOption.RELATIVE_IMPORTS):
            return sys.maxsize
        return max(get_relative_level(binding.target) for binding in self._project.facts[path].bindings)

    def _check_project_style(self, option: StyleOption) -> bool:
        file_counts = map(self._get_option_counts, self._project.module_paths)
        return sum(counts[option, True] - counts[option, False] for counts in file_counts) > 0

    def _count_types(self, path: str) -> Counter[TypeExpression]:
        annotations = iter_explicit_annotations(self._project.facts[path])
        return Counter(part for annotation in annotations for part in annotation.expression.iter_types())

    def _count_options(self, path: str) -> _OptionCounts:
        facts = self._project.facts[path]
        counts = Counter(
            [*_detect_quote_style(facts), *_detect_variable_style(facts), *self._detect_import_style(path)]
        )
        for expr, count in self._get_type_counts(path).items():
            fullname = self._fullnames.resolve_name(path, expr.name) if expr.kind in ("name", "subscript") else None
            for usage in (*_detect_union_style(expr), *_detect_alias_style(fullname, expr)):
                counts[usage] += count
        if has_evaluated_annotations(path, facts):
            counts[StyleOption.QUOTED_ANNOTATIONS, True] = int(
                any(expr.is_quoted for expr in self._get_type_counts(path))
            )
        elif path.endswith(".py"):
            counts[StyleOption.QUOTED_ANNOTATIONS, False] = 1
        return counts

    def _detect_import_style(self, path: str) -> Iterator[tuple[StyleOption, bool]]:
        package = self._resolver.modules_by_path[path].name.partition(".")[0]
        for binding in self._project.facts[path].bindings:
            if binding.kind != "import" or not binding.member:
                continue
            if get_root_name(binding.target) in ("", package):
                yield StyleOption.RELATIVE_IMPORTS, binding.target.startswith(".")
            elif binding.target == "collections.abc" and self._is_used_in_annotations(path, binding):
                yield StyleOption.RUNTIME_ABC_IMPORTS, binding.guard != "checking"

    def _is_used_in_annotations(self, path: str, binding: Binding) -> bool:
        return path.endswith(".py") and f"{binding.target}.{binding.member}" in self.count_annotation_names(path)

    def _count_names(self, path: str) -> dict[str, Counter[str]]:
        """Count the dotted names that the annotations in `path` use, by fullname."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for expr, count in self._get_type_counts(path).items():
            if expr.kind in ("name", "subscript") and (fullname := self._fullnames.resolve_name(path, expr.name)):
                counts[fullname][expr.name] += count
        return dict(counts)

    @cached_property
    def evaluated_fullnames(self) -> set[str]:
        """The fullnames in the project's signatures that Python evaluates."""
        facts = self._project.facts
        paths = [path for path in self._project.module_paths if has_evaluated_annotations(path, facts[path])]
        annotations = [(path, located) for path in paths for located in facts[path].iter_signature_annotations()]
        names = {(path, part.name) for path, located in annotations for part in _iter_unquoted(located.expression)}
        return set(filter(None, (self._fullnames.resolve_name(path, name) for path, name in names)))

    def build_import_spec(self, path: str, binding: Binding) -> ImportSpec:
        """Return the import that another file would need to bind the same name as `binding`."""
        source = self._resolver.modules_by_path[path].resolve_import(binding.target)
        if binding.member:
            return ImportSpec(source, binding.member, "" if binding.name == binding.member else binding.name)
        is_renamed = binding.name != binding.target
        return ImportSpec(binding.fullname, alias=binding.name if is_renamed else "")

    @cached_property
    def reference_counts(self) -> dict[str, Counter[TypeReference]]:
        """By fullname, the number of files whose annotations use each imported reference."""
        counts: dict[str, Counter[TypeReference]] = defaultdict(Counter)
        for path in self._project.module_paths:
            for fullname, names in self.count_annotation_names(path).items():
                counts[fullname].update(filter(None, (self._find_reference(path, name) for name in names)))
        return dict(counts)

    def _find_reference(self, path: str, dotted_name: str) -> TypeReference | None:
        for _, binding in self._fullnames.get_symbol_table(path).get(get_root_name(dotted_name), ()):
            if binding.kind == "import":
                spec = self.build_import_spec(path, binding)
                if f"{dotted_name}.".startswith(f"{spec.prefix}."):
                    return TypeReference(dotted_name, spec)
        return None

    @cached_property
    def module_import_counts(self) -> dict[str, Counter[ImportSpec | None]]:
        """By external module, counts of the imports that annotations access it through; None means `from`."""
        counts: dict[str, Counter[ImportSpec | None]] = defaultdict(Counter)
        for fullname, references in self.reference_counts.items():
            module, _, name = fullname.rpartition(".")
            for reference, count in references.items():
                spec = reference.required_import
                is_through_module = spec and reference.dotted_name == f"{spec.prefix}.{name}"
                counts[module][spec if is_through_module else None] += count
        return dict(counts)

    @cached_property
    def import_counts(self) -> dict[str, Counter[ImportSpec]]:
        """Counts of all module-level imports in the project, by member or else by module."""
        counts: dict[str, Counter[ImportSpec]] = defaultdict(Counter)
        for path in self._project.module_paths:
            for binding in self._project.facts[path].bindings:
                if binding.kind == "import" and binding.name.isidentifier():
                    counts[binding.member or binding.fullname][self.build_import_spec(path, binding)] += 1
        return dict(counts)

    @cached_property
    def imported_packages(self) -> set[str]:
        """The top-level packages that the project imports."""
        return {
            get_root_name(binding.target)
            for path in self._project.module_paths
            for binding in self._project.facts[path].bindings
            if binding.kind == "import"
        }
