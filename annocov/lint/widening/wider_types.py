"""Choose the wider type of a parameter from its uses and from what its callees expect."""

import re
from functools import cached_property
from typing import NamedTuple

from annocov.checker.messages import extract_type_names
from annocov.dotted_names import get_last_name
from annocov.lint.widening.candidates import CONTAINER_NAMES, SCALAR_NAMES, ParameterCandidate
from annocov.lint.widening.probes import CalleeExpectation, ProbeResult
from annocov.project import Project
from annocov.scan.facts import TypeExpression
from annocov.semantic.modules import get_enclosing_scope, is_private
from annocov.semantic.normalized_types import (
    CALLABLE_FULLNAME,
    ELLIPSIS,
    NONE_TYPE,
    get_short_name,
    get_union_members,
    is_any_or_object,
    make_builtin,
    make_generic,
    make_union,
    remove_optional,
    retain_type,
)
from annocov.semantic.resolver import Symbol
from annocov.verify.corrections.names import TypeNameResolver

_ABSTRACT_TYPES = {
    "dict": "collections.abc.Mapping",
    "list": "collections.abc.Sequence",
    "set": "collections.abc.Set",
}
_PATH_TYPE = TypeExpression("subscript", "os.PathLike", (make_builtin("str"),))
_FLOAT_NAMES = frozenset({"float", "SupportsFloat"})
_TEXT_TYPES = frozenset(map(make_builtin, ("bytearray", "bytes", "str")))  # what a parser such as `json.loads` accepts
_TYPE_ARGUMENTS_PATTERN = re.compile(r"\[[^\[\]]*\]")


class Widening(NamedTuple):
    """A normalized type that accepts more than an annotation, and the evidence for it."""

    type: TypeExpression
    evidence: str


def _split_union(type_text: str) -> list[str]:
    """Return the members of mypy's `type_text`. A generic member ends in `<>` in place of its arguments."""
    while (stripped := _TYPE_ARGUMENTS_PATTERN.sub("<>", type_text)) != type_text:
        type_text = stripped
    return type_text.split(" | ")


def _list_values(candidate: ParameterCandidate) -> list[TypeExpression]:
    """Return the members of the annotation of `candidate`, except None."""
    return [member for member in candidate.annotation.located.expression.flatten_union() if member.name != "None"]


def _format_callees(expectations: list[CalleeExpectation]) -> str:
    return " and ".join(dict.fromkeys(expectation.callee_name or "a function" for expectation in expectations))


class WiderTypeFinder:
    def __init__(self, project: Project, probes: ProbeResult) -> None:
        self._project = project
        self._resolver = project.resolver
        self._probes = probes
        self._names = TypeNameResolver(project)

    def find_widening(self, candidate: ParameterCandidate) -> Widening | None:
        widening = self._widen_value(candidate) or self._add_handled_classes(candidate)
        if "None" not in self._probes.rejected_classes[candidate.annotation]:
            return widening
        source = candidate.class_evidence["None"]
        if widening is None:
            return Widening(self._add_members(candidate, [NONE_TYPE]), f"{source} None")
        suffix = " and None" if widening.evidence.startswith(source) else f", and {source} None"
        return Widening(make_union([widening.type, NONE_TYPE]), widening.evidence + suffix)

    def _add_members(self, candidate: ParameterCandidate, added: list[TypeExpression]) -> TypeExpression:
        """Return the annotation of `candidate` with the members `added`, of which a `float` replaces `int`."""
        members = [
            make_builtin("float")
            if make_builtin("float") in added and self._resolve_name(candidate, member) == "int"
            else retain_type(member)
            for member in candidate.annotation.located.expression.flatten_union()
        ]
        return make_union([*members, *added])

    def _add_handled_classes(self, candidate: ParameterCandidate) -> Widening | None:
        """Add the classes that the body or the docstring names. A container must be one of the annotated type."""
        added = {}
        for name in self._probes.rejected_classes[candidate.annotation]:
            if name in SCALAR_NAMES:
                added[name] = make_builtin(name)
            elif name in CONTAINER_NAMES and (item := self._find_item_type(candidate)):
                added[name] = make_generic(f"builtins.{name}", [item, *[ELLIPSIS] * (name == "tuple")])
        if not added:
            return None
        evidence = f"{candidate.class_evidence[next(iter(added))]} {' and '.join(added)}"
        return Widening(self._add_members(candidate, list(added.values())), evidence)

    def _find_item_type(self, candidate: ParameterCandidate) -> TypeExpression | None:
        match _list_values(candidate):
            case [value] if value.arguments and self._resolve_name(candidate, value) in ("list", "set"):
                return retain_type(value.arguments[0])
            case [value] if self._resolve_name(candidate, value) in SCALAR_NAMES:
                return retain_type(value)
        return None

    def _widen_value(self, candidate: ParameterCandidate) -> Widening | None:
        """Return the widening of a parameter that is only read or passed on."""
        values, expectations = _list_values(candidate), self._probes.expectations.get(candidate.annotation)
        if expectations is None:
            return None
        names = [self._resolve_name(candidate, value) for value in values]
        if len(values) == 1 and names[0] in _ABSTRACT_TYPES:
            new_type = self._widen_collection(candidate, names[0], values[0], expectations)
            if new_type and values != candidate.annotation.located.expression.flatten_union():
                new_type = make_union([new_type, NONE_TYPE])
        elif candidate.is_read:
            return None
        else:
            first, *others = (self._list_accepted_types(names, expectation) for expectation in expectations)
            added = [member for member in first if all(member in accepted for accepted in others)]
            new_type = self._add_members(candidate, added) if added else None
        evidence = "it is only read" if candidate.is_read else f"it is only passed to {_format_callees(expectations)}"
        return Widening(new_type, evidence) if new_type else None

    def _resolve_name(self, candidate: ParameterCandidate, expr: TypeExpression) -> str:
        """Return the name of the built-in class that `expr` refers to, or the last name of any other type."""
        function = candidate.function
        module = self._resolver.modules_by_path[function.path]
        symbols = self._resolver.resolve(module, expr.name, get_enclosing_scope(function.name))
        if len(symbols) == 1 and symbols[0].is_typing_name("Dict", "List", "Set"):
            return get_last_name(symbols[0].name).lower()
        is_builtin = all(symbol.name == f"builtins.{expr.name}" for symbol in symbols)
        return expr.name if is_builtin else f"<{expr.short_name}>"

    def _widen_collection(
        self, candidate: ParameterCandidate, name: str, old: TypeExpression, expectations: list[CalleeExpectation]
    ) -> TypeExpression | None:
        # Such a callee may be widened in the same run, which would confirm a type that it does not accept yet.
        needs_class = any(f"{name}<>" in _split_union(expectation.type_text) for expectation in expectations)
        # Users may mutate a public attribute.
        if needs_class or not old.arguments or not all(map(is_private, candidate.attribute_names)):
            return None
        arguments = tuple(map(retain_type, old.arguments))
        if name == "list" and any(
            self._resolve_name(candidate, item) == "str" for item in old.arguments[0].flatten_union()
        ):
            # `Sequence[str]` would also accept a single string, which the body would split into characters.
            return make_union([retain_type(old), TypeExpression("subscript", "builtins.tuple", (*arguments, ELLIPSIS))])
        return TypeExpression("subscript", _ABSTRACT_TYPES[name], arguments)

    def _list_accepted_types(self, names: list[str], expectation: CalleeExpectation) -> list[TypeExpression]:
        """Return the types beside `names` that are worth adding. The standard library's are mostly too general."""
        if names == ["str"] and "PathLike" in extract_type_names(expectation.type_text):
            return [_PATH_TYPE]
        if expectation.is_overloaded:
            return []
        expected = remove_optional(self._names.parse_message_type(expectation.type_text))
        members, short_names = get_union_members(expected), {name.strip("<>") for name in names}
        is_public = expectation.callee_name in self._public_callee_names or set(members) == _TEXT_TYPES
        if not (is_public and short_names <= {get_short_name(member.name) for member in members}):
            accepts_float = not _FLOAT_NAMES.isdisjoint(_split_union(expectation.type_text))
            return [make_builtin("float")] if names == ["int"] and accepts_float else []
        added = [member for member in members if get_short_name(member.name) not in short_names]
        is_exact = "Literal" not in expectation.type_text  # the parsed type has the class of each value
        return added if is_exact and all(map(self._is_usable, added)) else []

    def _is_usable(self, member: TypeExpression) -> bool:
        """Return whether `member` is a public class. A generic or a sentinel usually selects another mode."""
        if member.arguments or is_any_or_object(member) or member.name == CALLABLE_FULLNAME:
            return False
        module, colon, name = member.name.partition(":")
        return not (colon and (is_private(name) or self._is_sentinel_class(Symbol("class", module, name))))

    def _is_sentinel_class(self, symbol: Symbol) -> bool:
        """Return whether `symbol` has no public method, like the class of a marker such as `UNSET`."""
        modules, classes = self._resolver.modules, self._resolver.get_mro(symbol)
        members = (modules[base.module].class_members[base.name] for base in classes if base.kind == "class")
        return all(name.startswith("_") for names in members for name in names)

    @cached_property
    def _public_callee_names(self) -> set[str]:
        return {
            get_last_name(function.name.removesuffix(".__init__"))
            for function in self._project.functions
            if function.is_in_scope("public")
        }
