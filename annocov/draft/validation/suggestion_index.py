"""Look up a draft's suggestions by position in the drafted files, and by the names whose types they determine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from annocov.dotted_names import get_last_name, get_parent_name
from annocov.draft.models import SlotKey, Suggestion
from annocov.draft.variables.models import Declaration, make_variable_key
from annocov.draft.writing.writer import DraftItem, get_item_path
from annocov.project import Project
from annocov.runtime.modules import LOCALS_SEPARATOR
from annocov.scan.facts import VariableFacts
from annocov.semantic.annotations import AnnotationRef, FunctionRef
from annocov.verify.annotation_finder import AnnotationFinder


class _MemberSuggestions(NamedTuple):
    """The suggestions that determine a return type or an attribute's type. `class_name` may be empty."""

    path: str
    class_name: str
    slot_keys: list[SlotKey]


def get_variable_name(variable: VariableFacts) -> str:
    """Return the qualified name of `variable`, which is `Job.size` also for `self.size` in a method."""
    if "." not in variable.name:
        return variable.scope + variable.name
    return f"{get_parent_name(variable.scope.partition(LOCALS_SEPARATOR)[0])}.{get_last_name(variable.name)}"


class SuggestionIndex:
    """An index of `items`. `drafted` is `project` with them applied, as written in `texts`."""

    def __init__(
        self, project: Project, drafted: Project, items: Sequence[DraftItem], texts: Mapping[SlotKey, str]
    ) -> None:
        suggestions = [item for item in items if isinstance(item, Suggestion)]
        self.drafted_project = drafted
        self.annotation_finder = AnnotationFinder(drafted)
        self.annotation_texts = {key: text.strip("'\"") for key, text in texts.items()}  # without enclosing quotes
        self.slot_refs = {suggestion.slot_ref.key: suggestion.slot_ref for suggestion in suggestions}
        self.replaced_keys = {suggestion.slot_ref.key for suggestion in suggestions if suggestion.is_replacement}
        self.keys_by_path: dict[str, list[SlotKey]] = defaultdict(list)
        for item in items:
            self.keys_by_path[get_item_path(item)].append(item.slot_ref.key)
        self._declared_keys = {item.slot_ref.key for item in items if isinstance(item, Declaration)}
        self._by_def: dict[tuple[str, int], dict[str, SlotKey]] = defaultdict(dict)
        self._by_line: dict[tuple[str, int], dict[int, SlotKey]] = defaultdict(dict)  # then by column
        self._members: dict[str, list[_MemberSuggestions]] = defaultdict(list)
        self._parameters: dict[str, list[SlotKey]] = defaultdict(list)  # by callee name
        for path in sorted(self.keys_by_path.keys() & drafted.facts.keys()):
            self._add_defs(project, path)
            self._add_attributes(path)
            self._add_declarations(path)

    def _add_defs(self, project: Project, path: str) -> None:
        """Index the suggestions in `path`. Defs are matched by order, since a draft only shifts lines."""
        lines = self.drafted_project.get_line_index(path)
        for old, new in zip(project.facts[path].functions, self.drafted_project.facts[path].functions, strict=True):
            keys = {slot: (path, old.line, slot) for slot in old.slots if (path, old.line, slot) in self.slot_refs}
            if not keys:
                continue
            self._by_def[path, new.line] = keys
            for annotation in self.annotation_finder.make_function_ref(path, new).list_annotations():
                if annotation.slot in keys:
                    line, column = lines.get_position(annotation.located.start)
                    self._by_line[path, line][column] = keys[annotation.slot]
            scope, _, name = new.name.rpartition(".")
            class_name = get_last_name(scope)
            self._parameters[class_name if name == "__init__" else name] += [
                keys[slot] for slot in keys if slot != "return"
            ]
            if class_name and name.startswith("__") and name.endswith("__"):
                if name != "__init__":  # code that uses a special method names only its class
                    self._members[class_name].append(_MemberSuggestions(path, class_name, list(keys.values())))
            elif "return" in keys:
                self._members[name].append(_MemberSuggestions(path, class_name, [keys["return"]]))

    def _add_attributes(self, path: str) -> None:
        """Index attributes. mypy infers each from its first assignment, once that method has any annotation."""
        for cls in self.drafted_project.facts[path].classes:
            for attribute in {attribute.name: attribute for attribute in reversed(cls.attributes)}.values():
                keys = self._by_def.get((path, attribute.method_line or 0))
                if keys and not attribute.is_annotated:
                    sources = [keys[attribute.value_name]] if attribute.value_name in keys else list(keys.values())
                    self._members[attribute.name].append(_MemberSuggestions(path, get_last_name(cls.name), sources))

    def _add_declarations(self, path: str) -> None:
        lines = self.drafted_project.get_line_index(path)
        for variable in self.drafted_project.facts[path].variables:
            if (key := make_variable_key(path, name := get_variable_name(variable))) in self._declared_keys:
                line, column = lines.get_position(variable.annotation.start)
                self._by_line[path, line][column] = key
                class_name = get_last_name(get_parent_name(name))
                self._members[get_last_name(name)].append(_MemberSuggestions(path, class_name, [key]))

    def get_keys_on_line(self, path: str, line: int) -> dict[int, SlotKey]:
        """Return the suggestions on `line` by 0-based column."""
        return self._by_line.get((path, line), {})

    def find_annotation_key(self, annotation: AnnotationRef) -> SlotKey | None:
        line, column = self.drafted_project.get_line_index(annotation.path).get_position(annotation.located.start)
        return self.get_keys_on_line(annotation.path, line).get(column)

    def get_function_keys(self, functions: Iterable[FunctionRef]) -> list[SlotKey]:
        return [key for ref in functions for key in self._by_def.get((ref.path, ref.definition.line), {}).values()]

    def get_parameter_keys(self, dotted_name: str) -> list[SlotKey]:
        """Return the suggestions for the parameters of every def that `dotted_name` may call."""
        return self._parameters.get(get_last_name(dotted_name), [])

    def iter_keys_for_name(self, path: str, dotted_name: str, classes: set[str]) -> Iterator[SlotKey]:
        """Yield the suggestions that may determine the type of `dotted_name` in `path`, preferring `classes`."""
        resolver = self.drafted_project.resolver
        head, *attributes = dotted_name.split(".")
        if head:
            module = resolver.modules_by_path.get(path)
            symbols = [
                *(resolver.resolve(module, dotted_name) if module else ()),
                *resolver.resolve_fullname(dotted_name),
            ]
            if callees := [ref for symbol in symbols for ref in self.annotation_finder.find_functions(symbol)]:
                yield from (key for key in self.get_function_keys(callees) if self.slot_refs[key].slot == "return")
                return
        # An unqualified name may be imported by an example, but cannot be a method.
        yield from (
            key for member in self._members.get(head, ()) if member.class_name in ("", head) for key in member.slot_keys
        )
        for name in attributes:
            members = self._members.get(name, [])
            nearby = [member for member in members if member.path == path or member.class_name in classes]
            yield from (key for member in nearby or members for key in member.slot_keys)
