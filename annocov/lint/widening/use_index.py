"""Look up the uses of a parameter, including those of the attribute that stores its argument."""

from collections import defaultdict

from annocov.coverage.models import MeasuredFunction
from annocov.dotted_names import get_parent_name
from annocov.lint.context import LintContext
from annocov.scan.queries.parameter_facts import ParameterUse, UseKind
from annocov.semantic.resolver import Symbol


class UseIndex:
    """The uses in the file `path`. An attribute is followed if one statement assigns it in its class hierarchy."""

    def __init__(self, context: LintContext, path: str, uses: dict[int, dict[str, list[ParameterUse]]]) -> None:
        self._context = context
        self._uses = uses
        self._attribute_uses: dict[tuple[str, str], list[ParameterUse]] = defaultdict(list)  # by class and `.name`
        for function in context.facts_by_path[path].functions:
            for name, name_uses in uses.get(function.offset, {}).items():
                if name.startswith("."):
                    self._attribute_uses[get_parent_name(function.name), name] += name_uses

    def _is_assigned_once(self, function: MeasuredFunction, attribute_name: str) -> bool:
        resolver, owner = self._context.resolver, Symbol("class", function.module, get_parent_name(function.name))
        if owner.name not in resolver.modules[owner.module].classes:
            return False
        assignments = [
            attribute
            for relative in (*resolver.get_mro(owner), *self._context.introspection.get_subclasses(owner))
            if relative.kind == "class"
            for facts in resolver.modules[relative.module].facts_by_path.values()
            for definition in facts.classes
            if definition.name == relative.name
            for attribute in definition.attributes
            if attribute.name == attribute_name
        ]
        return len(assignments) == 1 and not resolver.find_functions(owner, attribute_name)

    def list_uses(self, function: MeasuredFunction, slot_name: str) -> tuple[list[ParameterUse], bool]:
        """Return the uses of `slot_name`, and whether they include those of all attributes that store it."""
        direct_uses = self._uses.get(function.facts.offset, {}).get(slot_name, [])
        stored_names = [use.names[0] for use in direct_uses if use.kind is UseKind.STORED]
        followed_names = [name for name in stored_names if self._is_assigned_once(function, name)]
        class_name = get_parent_name(function.name)
        attribute_uses = [use for name in followed_names for use in self._attribute_uses[class_name, f".{name}"]]
        return direct_uses + attribute_uses, followed_names == stored_names
