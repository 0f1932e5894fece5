"""Find the assertions that compare a result with a literal that its return annotation excludes."""

from collections import defaultdict
from collections.abc import Iterator

from annocov.checker import codes
from annocov.checker.diagnostics import Diagnostic, DiagnosticSpan, ErrorKind, TypeMismatch
from annocov.checker.printed_types import find_revealed_type, parse_printed_type
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.scan.facts import TypeExpression
from annocov.scan.queries.value_graph_facts import ValueNode
from annocov.semantic.annotations import FunctionRef
from annocov.semantic.normalized_types import make_union
from annocov.semantic.resolver import Symbol
from annocov.verify.annotation_finder import AnnotationFinder
from annocov.verify.error_context import make_candidates
from annocov.verify.models import Attribution, ClassifiedError, Confidence, ConflictKind
from annocov.verify.rules.client_usage import find_type_variables
from annocov.verify.suite.instrumentation import Assertion, SuiteFile

_NUMBERS = frozenset({"bool", "int", "float", "complex"})
_SEQUENCES = frozenset({"list", "tuple", "str", "bytes"})
_COLLECTIONS = _SEQUENCES | {"set", "dict"}
# The literals that a value of each standard class can equal. Any other class may define `__eq__`.
_LITERALS_BY_CLASS = {
    **dict.fromkeys(_NUMBERS, _NUMBERS),
    **{name: frozenset({name}) for name in _COLLECTIONS},
    **dict.fromkeys(("frozenset", "AbstractSet", "MutableSet"), frozenset({"set"})),
    **dict.fromkeys(("Mapping", "MutableMapping"), frozenset({"dict"})),
    **dict.fromkeys(("Iterable", "Collection"), _COLLECTIONS),
    **dict.fromkeys(("Iterator", "Generator"), frozenset()),
    "Sequence": _SEQUENCES,
}
_STANDARD_MODULES = ("builtins", "typing", "collections.abc")
_AWAITABLES = ("typing.Awaitable", "typing.Coroutine")
# Another decorator may change the result.
_TRANSPARENT_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "abstractmethod", "override", "final", "cache", "lru_cache", "lru_cache()"}
)


class AssertionChecker:
    """Checks the assertions of `file` against the types in mypy's `notes`."""

    def __init__(self, finder: AnnotationFinder, file: SuiteFile, notes: list[tuple[int, str]]) -> None:
        self._finder, self._file, self._nodes = finder, file, file.graph.nodes
        self._lines = finder.project.get_line_index(file.path)
        self._revealed: dict[tuple[int, int], list[str]] = defaultdict(list)  # a loop gives several notes
        for line, message in notes:
            wrapper = file.source.wrappers_by_line.get(line)
            if wrapper and (text := find_revealed_type(message)):
                self._revealed[wrapper.start, wrapper.end].append(text)

    def _get_type(self, offsets: tuple[int, int]) -> TypeExpression | None:
        texts = self._revealed.get(offsets)
        return make_union(list(map(parse_printed_type, texts))) if texts else None

    def _find_class(self, expr: TypeExpression) -> Symbol | None:
        symbols = self._finder.resolver.resolve_fullname(expr.name) if expr.kind in ("name", "subscript") else ()
        return symbols[0] if len(symbols) == 1 and symbols[0].kind == "class" else None

    def _find_callee(self, assertion: Assertion) -> FunctionRef | None:
        if assertion.callee:
            path, offset = assertion.callee
            facts = next(facts for facts in self._finder.project.facts[path].functions if facts.offset == offset)
            return self._finder.make_function_ref(path, facts)
        receiver = self._get_type(self._file.get_receiver_range(assertion.call))
        owner = self._find_class(receiver) if receiver else None
        methods = self._finder.find_functions(owner, self._nodes[assertion.call.operands[0]].name) if owner else []
        return methods[0] if len(methods) == 1 else None

    def _may_equal(self, expr: TypeExpression, literal: ValueNode) -> bool:
        return literal.kind != "literal" or any(self._may_member_equal(item, literal) for item in expr.flatten_union())

    def _may_member_equal(self, member: TypeExpression, literal: ValueNode) -> bool:
        if member.name == "None":
            return literal.name == "None"
        if member.name in _AWAITABLES:
            return False
        if get_parent_name(member.name) not in _STANDARD_MODULES or member.short_name not in _LITERALS_BY_CLASS:
            cls = self._find_class(member) if literal.name == "None" else None
            return not cls or any(base.is_typing_name("Protocol") for base in self._finder.resolver.get_mro(cls))
        if literal.name not in _LITERALS_BY_CLASS[member.short_name]:
            return False
        if literal.name == "float" and member.short_name in ("int", "bool"):
            return float(self._lines.text[literal.start : literal.end]).is_integer()
        return self._may_items_equal(member, literal)

    def _may_items_equal(self, member: TypeExpression, literal: ValueNode) -> bool:
        items, types = [self._nodes[index] for index in literal.operands], list(member.arguments)
        if member.short_name == "tuple" and types and types[-1].text != "...":
            is_variadic = any(expr.name in ("typing.Any", "typing.Never") for expr in types)  # or unparsed, or empty
            return all(map(self._may_equal, types, items, strict=True)) if len(types) == len(items) else is_variadic
        if literal.name == "dict":  # the keys are the items of an iterable
            return all(self._may_equal(expr, item) for start, expr in enumerate(types[:2]) for item in items[start::2])
        return not types or all(self._may_equal(types[0], item) for item in items)

    def _is_contradiction(self, assertion: Assertion) -> bool:
        result = self._get_type((assertion.call.start, assertion.call.end))
        if result is None:
            return False
        awaited = [member.arguments[-1] for member in result.flatten_union() if member.name in _AWAITABLES]
        if assertion.is_awaited:
            return bool(awaited) and not self._may_equal(make_union(awaited), assertion.literal)
        return not self._may_equal(result, assertion.literal)

    def iter_errors(self) -> Iterator[ClassifiedError]:
        for assertion in filter(self._is_contradiction, self._file.assertions):
            callee = self._find_callee(assertion)
            annotation = callee.return_annotation if callee else None
            if not (callee and annotation) or find_type_variables(self._finder, annotation):
                continue
            if not _TRANSPARENT_DECORATORS.issuperset(map(get_last_name, callee.definition.decorators)):
                continue
            call, path = assertion.call, self._file.path
            span = DiagnosticSpan(*self._lines.get_position(assertion.offset))
            revealed = self._revealed[call.start, call.end][-1]
            functions = self._finder.find_enclosing_functions(path, span.line)
            yield ClassifiedError(
                path,
                functions[0].name if functions else "",
                Diagnostic(codes.MISC, f'Revealed type is "{revealed}"', span=span),
                TypeMismatch(ErrorKind.OTHER, actual=assertion.literal.name, expected=revealed),
                Attribution(make_candidates([annotation], ConflictKind.ASSERTION), Confidence.HIGH),
            )
