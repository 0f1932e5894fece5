"""List the references by which a file could name a type, best first."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from annocov.dotted_names import get_root_name
from annocov.draft.writing.fullnames import FullnameResolver, get_qualname
from annocov.draft.writing.models import PRIVATE_TYPING_IMPORT, ImportSpec, TypeReference, UnwritableAnnotationError
from annocov.draft.writing.style import TYPING_ABC_ALIASES, TYPING_GENERIC_ALIASES, AnnotationStyle, StyleOption
from annocov.project import Project
from annocov.runtime.stdlib import load_stdlib_table
from annocov.semantic.module_finder import is_stdlib


def _split_fullname(fullname: str) -> tuple[str, str]:
    """Return the module and qualified name. In an external name, a capitalized part starts the latter."""
    if ":" in fullname:
        module, _, name = fullname.partition(":")
        return module, name
    module, _, name = fullname.rpartition(".")
    while "." in module and get_qualname(module)[0].isupper() and module not in load_stdlib_table().modules:
        module, _, outer_class = module.rpartition(".")
        name = f"{outer_class}.{name}"
    return module, name


class TypeReferenceFinder:
    def __init__(
        self, project: Project, fullnames: FullnameResolver, style: AnnotationStyle, minor_version: int
    ) -> None:
        self._resolver = project.resolver
        self._fullnames = fullnames
        self._style = style
        self._minor_version = minor_version
        self._get_imports = cache(self._list_imports)
        self._get_equivalents = cache(self._list_equivalents)
        self._get_in_scope = cache(self._list_in_scope)
        self._get_fallbacks = cache(self._list_fallbacks)

    def iter_references(self, path: str, name: str, has_arguments: bool) -> Iterator[TypeReference]:
        """Yield references to the normalized type name `name`, without checking for name conflicts."""
        equivalents = self._get_equivalents(path, name, has_arguments)
        in_scope = self._get_in_scope(path, equivalents)
        yield from in_scope
        fallbacks = self._get_fallbacks(path, equivalents[0])
        if not (in_scope or fallbacks):
            raise UnwritableAnnotationError(f"{name.replace(':', '.')} is not imported anywhere in the project")
        yield from fallbacks

    def _list_in_scope(self, path: str, equivalents: tuple[str, ...]) -> list[TypeReference]:
        return [reference for fullname in equivalents for reference in self._iter_bound(path, fullname)]

    def _list_fallbacks(self, path: str, fullname: str) -> list[TypeReference]:
        references = [] if ":" in fullname else list(self._iter_qualified(path, fullname))
        references += self._iter_importable(path, fullname)
        # A star-imported name comes last, since linters report it as undefined.
        _, name = _split_fullname(fullname)
        if self._fullnames.resolve_name(path, name) == fullname:
            references.append(TypeReference(name))
        return list(dict.fromkeys(references))

    def _list_equivalents(self, path: str, name: str, has_arguments: bool) -> tuple[str, ...]:
        """Return the equivalent fullnames of the type `name`. The first is the one to import."""
        fullname = self._fullnames.resolve_type_name(name)
        if fullname is None:
            raise UnwritableAnnotationError(f"{name.replace(':', '.')} cannot be found")
        if (
            fullname in TYPING_GENERIC_ALIASES
            and has_arguments
            and self._style.uses_option(path, StyleOption.TYPING_GENERICS)
        ):
            return (TYPING_GENERIC_ALIASES[fullname],)
        if alias := TYPING_ABC_ALIASES.get(fullname):
            return (alias, fullname) if self._style.uses_option(path, StyleOption.TYPING_ABCS) else (fullname, alias)
        module, member = _split_fullname(fullname)
        backport, since = f"typing_extensions.{member}", load_stdlib_table().versions_by_name.get(fullname)
        if module == "builtins" and since and since.exists > self._minor_version:
            raise UnwritableAnnotationError(f"{member} is new in Python 3.{since.exists}")
        if module != "typing":
            return (fullname,)
        if (since and since.exists > self._minor_version) or self._count_uses(backport) > self._count_uses(fullname):
            return backport, fullname
        return fullname, backport

    def _count_uses(self, fullname: str) -> int:
        return self._style.reference_counts.get(fullname, Counter()).total()

    def _iter_bound(self, path: str, fullname: str) -> Iterator[TypeReference]:
        """Yield the names for `fullname` that the annotations in `path` use, then those bound at module level."""
        counts = self._style.count_annotation_names(path).get(fullname, Counter())
        yield from (TypeReference(text) for text, _ in counts.most_common())
        _, name = _split_fullname(fullname)
        head, dot, rest = name.partition(".")
        aliases = [spec.alias for spec in self._get_imports(path) if spec.member == head and spec.alias]
        for first in (head, *aliases):
            is_explicit = first in self._fullnames.get_symbol_table(path) or fullname.startswith("builtins.")
            if is_explicit and self._fullnames.resolve_name(path, first + dot + rest) == fullname:
                yield TypeReference(first + dot + rest)

    def _list_imports(self, path: str) -> list[ImportSpec]:
        return [
            self._style.build_import_spec(path, binding)
            for name, bindings in self._fullnames.get_symbol_table(path).items()
            for _, binding in bindings
            if binding.kind == "import" and name.isidentifier()
        ]

    def _iter_qualified(self, path: str, fullname: str) -> Iterator[TypeReference]:
        """Yield references such as `np.ndarray`, through modules that `path` already imports."""
        _, name = _split_fullname(fullname)
        texts = (f"{spec.prefix}.{name}" for spec in self._get_imports(path))
        return (TypeReference(text) for text in texts if self._fullnames.resolve_name(path, text) == fullname)

    def _iter_importable(self, path: str, fullname: str) -> Iterator[TypeReference]:
        current_module = self._resolver.modules_by_path[path].name
        counts = self._style.reference_counts.get(fullname, Counter())
        for reference, _ in counts.most_common():
            if reference.required_import and reference.required_import.module != current_module:
                if reference.required_import not in self._get_imports(path):
                    yield reference
                elif self._fullnames.resolve_name(path, reference.dotted_name) == fullname:
                    yield TypeReference(reference.dotted_name)
        yield from self._iter_qualified(path, fullname)
        module, name = _split_fullname(fullname)
        head, dot, rest = name.partition(".")
        for spec in self._iter_import_specs(fullname):
            if (spec.module != current_module or not spec.member) and spec not in self._get_imports(path):
                is_direct = spec.member == head and f"{spec.module}.{head}" != module
                yield TypeReference(spec.prefix + dot + rest if is_direct else f"{spec.prefix}.{name}", spec)

    def _iter_import_specs(self, fullname: str) -> Iterator[ImportSpec]:
        """Yield imports of `fullname` or its module, starting with those that the project already uses."""
        module, name = _split_fullname(fullname)
        head = get_root_name(name)
        counts: Counter[ImportSpec] = Counter()
        for spec, count in self._style.import_counts.get(head, Counter()).items():
            if spec.member and self._is_exporter(spec.module, name, fullname):
                counts[spec._replace(alias="")] += count
        if ":" not in fullname:
            module_counts = self._style.module_import_counts.get(module, Counter())
            yield from (spec or ImportSpec(module, head) for spec, _ in module_counts.most_common(1))
            module_specs = self._style.import_counts.get(module, Counter())
            counts.update({spec: count for spec, count in module_specs.items() if not spec.member})
        yield from (spec for spec, _ in counts.most_common())
        if self._may_import(module, head):
            yield from (ImportSpec(module, head), ImportSpec(module))
            if module == PRIVATE_TYPING_IMPORT.module:
                yield PRIVATE_TYPING_IMPORT

    def _is_exporter(self, module: str, name: str, fullname: str) -> bool:
        """Return whether `module` defines `name`, or is a package that re-exports it."""
        source = self._resolver.modules.get(module)
        is_eligible = module == _split_fullname(fullname)[0] or (source is not None and source.is_package)
        return is_eligible and self._fullnames.resolve_member(module, name) == fullname

    def _may_import(self, module: str, name: str) -> bool:
        if module in self._resolver.modules:
            return self._resolver.modules[module].is_importable
        if is_stdlib(module):
            return f"{module}.{name}" in load_stdlib_table().versions_by_name
        return module == "typing_extensions" or get_root_name(module) in self._style.imported_packages
