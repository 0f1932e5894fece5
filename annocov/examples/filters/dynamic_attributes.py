"""Determine whether a class or module may have an attribute at run time that mypy does not see."""

import re
from collections import Counter
from functools import cache, cached_property

from annocov.dotted_names import get_last_name
from annocov.examples.filters.typedness import has_annotated_members, has_typed_methods, has_untyped_decorator
from annocov.examples.filters.typos import is_misspelling
from annocov.project import Project
from annocov.runtime.extension_modules import find_extension_modules
from annocov.semantic.resolver import Symbol

_DYNAMIC_ATTRIBUTES = re.compile(r"\bsetattr\(|\.__dict__\b|\bdef __new__\(")
_DYNAMIC_SETATTR = re.compile(r"\bsetattr\((?:self|cls)\b[^,\n]*, \w")
_QUOTED_WORD = re.compile(r"""["'](\w+)["']""")
_WORD_PATTERN = re.compile(r"\w+")


class DynamicAttributeAnalyzer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._resolver = project.resolver
        self.has_untyped_decorator = cache(self._has_untyped_decorator)
        self.is_module_patched = cache(self._is_module_patched)
        self._get_quoted_words = cache(self._find_quoted_words)
        self._is_misspelled = cache(lambda name: any(is_misspelling(name, other) for other in self._defined_names))

    @cached_property
    def _defined_names(self) -> set[str]:
        """The unqualified name of every function, class and attribute in the project."""
        names: set[str] = set()
        for facts in self._project.facts.values():
            names.update(get_last_name(function.name) for function in facts.functions)
            for cls in facts.classes:
                names.update([cls.name, *(attribute.name for attribute in cls.attributes)])
        return names

    @cached_property
    def extension_modules(self) -> set[str]:
        """The project's compiled modules that mypy cannot find because they have no stub."""
        return {name for name, _ in find_extension_modules(self._project)}

    def _get_classes(self, name: str) -> list[Symbol]:
        return self._resolver.classes_by_name.get(name, [])

    def _find_dynamic_sources(self, class_name: str) -> list[str]:
        """Return the source of each file that creates attributes dynamically for `class_name` or its bases."""
        sources: list[str] = []
        for cls in self._get_classes(class_name):
            # A typed class is assumed to declare its attributes, unless it calls `setattr` with a variable name.
            pattern = _DYNAMIC_SETATTR if has_typed_methods(self._resolver, cls) else _DYNAMIC_ATTRIBUTES
            mro = self._resolver.get_mro(cls)
            paths = {path for base in mro for path, _ in self._resolver.get_class_definitions(base)}
            sources += filter(pattern.search, (self._project.get_line_index(path).text for path in paths))
        patchers = [source for source in self._sources if f"setattr({class_name}," in source]
        return sources + patchers

    @cached_property
    def _sources(self) -> list[str]:
        return [self._project.get_line_index(path).text for path in self._project.facts]

    def may_have_attribute(self, class_name: str, attribute: str, code: str) -> bool:
        """Return whether `class_name` gets attributes dynamically, and `attribute` is not a typo."""
        quoted = self._get_quoted_words(class_name)
        is_dynamic = (
            quoted is not None or self.has_untyped_decorator(class_name) or self._is_assigned(class_name, attribute)
        )
        return is_dynamic and not self.is_attribute_typo(attribute, f"{code} {quoted or ''}")

    def _is_assigned(self, class_name: str, attribute: str) -> bool:
        """Return whether `class_name` is untyped and other code assigns `attribute`, as in `model.error = ...`."""
        classes = self._get_classes(class_name)
        is_untyped = bool(classes) and not any(has_annotated_members(self._resolver, cls) for cls in classes)
        return is_untyped and self.is_attribute_assigned(attribute, "")

    def _find_quoted_words(self, class_name: str) -> str | None:
        """Return the quoted words in the code that creates attributes for `class_name`, or None if there is none."""
        sources = self._find_dynamic_sources(class_name)
        return " ".join(_QUOTED_WORD.findall("".join(sources))) if sources else None

    def _has_untyped_decorator(self, class_name: str) -> bool:
        """Return whether `class_name` has an untyped decorator, which mypy assumes to have no effect."""
        return any(has_untyped_decorator(self._resolver, cls) for cls in self._get_classes(class_name))

    def is_attribute_typo(self, attribute: str, text: str) -> bool:
        """Return whether `attribute` misspells a project name, or a word that is at least as frequent in `text`."""
        if attribute in self._defined_names:
            return False
        counts = Counter(_WORD_PATTERN.findall(text))
        candidates = (word for word in counts if word != attribute and counts[word] >= counts[attribute])
        return any(is_misspelling(attribute, word) for word in candidates) or self._is_misspelled(attribute)

    def is_attribute_assigned(self, attribute: str, code: str) -> bool:
        """Return whether `code`, or project code outside docstrings, assigns `attribute` as in `f.pattern = ...`."""
        assignment = re.compile(rf"(?<!\bself)\.{attribute} ?=[^=]")
        if assignment.search(code):
            return True
        for facts, source in zip(self._project.facts.values(), self._sources, strict=True):
            if f".{attribute}" not in source:
                continue
            for match in assignment.finditer(source):
                if not any(span.start <= match.start() < span.end for span in facts.docstrings):
                    return True
        return False

    def can_instantiate(self, class_name: str, method: str) -> bool:
        """Return whether the abstract `method` is in a class without `ABCMeta`. Only mypy enforces it then."""
        mro = [base for cls in self._get_classes(class_name) for base in self._resolver.get_mro(cls)]
        definers = [cls for cls in mro if cls.kind == "class" and self._has_member(cls, method)]
        return bool(definers) and all(
            self._is_plain_class(base) for cls in definers for base in self._resolver.get_mro(cls)
        )

    def _has_member(self, cls: Symbol, method: str) -> bool:
        return method in self._resolver.modules[cls.module].class_members.get(cls.name, ())

    def _is_plain_class(self, cls: Symbol) -> bool:
        """Return whether `cls` is known to declare no metaclass."""
        if cls.kind != "class":
            return cls.name == "builtins.object"
        path, facts = self._resolver.get_class_definitions(cls)[-1]
        return not (self._project.facts[path].get_class_header(facts).metaclass or facts.decorators)

    def has_setter(self, name: str) -> bool:
        """Return whether property `name` has a setter. mypy misses one that does not directly follow its getter."""
        functions = (function for facts in self._project.facts.values() for function in facts.functions)
        return any(f"{name}.setter" in function.decorators for function in functions)

    def _is_module_patched(self, module_name: str) -> bool:
        """Return whether any file imports `module_name` and passes it to `setattr`."""
        name = get_last_name(module_name)
        return any(
            f"setattr({name}," in self._project.get_line_index(path).text
            for path, facts in self._project.facts.items()
            if any(binding.kind == "import" and get_last_name(binding.name) == name for binding in facts.bindings)
        )

    def has_star_imported_submodule(self, module_name: str, name: str) -> bool:
        """Return whether `module_name` star-imports submodule `name` from a package without `__all__`."""
        return any(
            f"{package}.{name}" in self._resolver.modules
            and not self._resolver.modules[package].get_dunder_all_operations()[1]
            for package in self._resolver.modules[module_name].bindings.star_sources
        )
