"""Find what decides the type of each global name of a file, for change impact analysis.

Every statement counts in full unless a rule here shows that part of it is invisible to other files. A statement that
is not a plain declaration also counts for the inferred types after it: it may narrow a type, or never complete.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from typing import Any, NamedTuple

import libcst as cst

from annocov.dotted_names import get_root_name
from annocov.scan.queries.code_summary import CodeSummary, flatten_sequences, is_type_factory_call
from annocov.scan.queries.impact_facts import ALIAS_SUFFIX, ALL_NAMES, CHECK_ORDER, TYPE_SUFFIX, ModuleInterface
from annocov.scan.queries.name_index import compute_digest, find_dotted_names
from annocov.scan.syntax.bindings import get_bound_names
from annocov.scan.syntax.conditions import TYPE_CHECKING_FLAGS, infer_condition_value
from annocov.scan.syntax.imports import IMPORT_NODE_TYPES, ImportNode, parse_import
from annocov.scan.syntax.nodes import (
    flatten_block,
    get_body,
    get_children,
    get_clauses,
    get_dotted_name,
    get_parameters,
    get_string_value,
    get_targets,
    is_str_literal,
    render_node,
    walk_scope,
)
from annocov.scan.syntax.parser import ParsedModule, parse_unpruned
from annocov.scan.syntax.statements import split_statements, walk_statements
from annocov.scan.syntax.type_comments import TYPE_COMMENT_PATTERN, has_type_comments

_ASSIGNMENT_TYPES = (cst.Assign, cst.AnnAssign, cst.TypeAlias)
# The types of these values are never partial, unlike that of `[]`, which a later `append` completes.
_COMPLETE_VALUE_TYPES = (cst.BaseNumber, cst.BaseString, cst.Tuple, cst.Lambda)


class _Fragment(NamedTuple):
    """A digest of some code, and the dotted names that it refers to."""

    digest: str = ""
    references: Set[str] = frozenset()


def _join_fragments(*fragments: _Fragment) -> _Fragment:
    references = set[str]().union(*(fragment.references for fragment in fragments))
    return _Fragment(compute_digest(*(fragment.digest for fragment in fragments)), references)


def _list_statements(clause: cst.CSTNode) -> list[cst.CSTNode]:
    """Return the statements in the body of `clause`, except docstrings."""
    statements = flatten_block(get_body(clause))
    return [node for node in statements if not (type(node) is cst.Expr and is_str_literal(node.value))]


def _render_decorators(node: cst.CSTNode) -> str:
    return "".join(f"@{render_node(decorator.decorator)}\n" for decorator in getattr(node, "decorators", ()))


def _collect_bound_names(node: cst.CSTNode) -> set[str]:
    """Return the names that `node` and its descendants in the same scope bind."""
    return {name for inner in (node, *walk_scope(node)) for name in get_bound_names(inner) if "." not in name}


def _find_exported_names(node: cst.CSTNode) -> list[str] | None:
    """Return the names if `node` assigns or adds a list of string literals to `__all__`."""
    value = getattr(node, "value", None)
    if list(map(get_dotted_name, get_targets(node))) != ["__all__"] or not isinstance(value, cst.List | cst.Tuple):
        return None
    names = [get_string_value(element.value) or "" for element in value.elements]
    return names if all(map(str.isidentifier, names)) else None


def _has_complete_type(node: cst.CSTNode) -> bool:
    """Return whether the statement `node` is known to give its targets their final types."""
    if type(node) is cst.Assign and all(type(target) is cst.Name for target in get_targets(node)):
        return isinstance(node.value, _COMPLETE_VALUE_TYPES) or is_type_factory_call(node.value)
    return type(node) is cst.AnnAssign or type(node) is cst.TypeAlias


def _may_be_trivial(statements: Sequence[cst.CSTNode]) -> bool:
    """Return whether a body of `statements` may make a method abstract, or unsafe to call through `super()`."""
    return all(
        type(node) in (cst.Pass, cst.Raise) or (type(node) is cst.Expr and type(node.value) is cst.Ellipsis)
        for node in statements
    )


class _ClassScope(NamedTuple):
    """The attributes whose types a method may complete, and those that an earlier method has certainly defined."""

    inferred_names: set[str]
    defined_names: set[str]

    def may_define_attribute(self, method: cst.FunctionDef, body: CodeSummary) -> bool:
        receivers = {"self", *(parameter.name.value for parameter in get_parameters(method)[:1])}
        return body.declares_attribute or any(
            name in self.inferred_names or (receiver in receivers and name not in self.defined_names)
            for receiver, name in body.attribute_targets
        )

    def add_defined_attributes(self, method: cst.FunctionDef) -> None:
        receivers = [parameter.name.value for parameter in get_parameters(method)[:1] if not method.decorators]
        for node in _list_statements(method):
            for target in get_targets(node) if type(node) in _ASSIGNMENT_TYPES else ():
                if type(target) is cst.Attribute and get_dotted_name(target.value) in receivers:
                    self.defined_names.add(target.attr.value)


class _InterfaceBuilder:
    def __init__(self, parsed: ParsedModule) -> None:
        self._parsed = parsed
        self._has_type_comments = has_type_comments(parsed.lines.text)
        self._digests: dict[str, list[str]] = defaultdict(list)
        self._dependencies: dict[str, set[str]] = defaultdict(set)
        self._references: set[str] = set()
        self._defined_names: set[str] = set()
        self._module_names: set[str] = set()  # first bound to a module, which mypy keeps whatever is assigned later
        self._partial_names: set[str] = set()  # the variables whose types a later statement may complete
        self._flow = _Fragment()  # the statements so far that may never complete
        self._narrowings: dict[str, _Fragment] = defaultdict(_Fragment)  # the same for those that may narrow a name
        self._constructors: dict[str, _Fragment] = {}  # all that may make a call of each class never return
        self._conditions = _Fragment()
        self._assertions = ""
        self._previous_names: Collection[str] = ()

    def build(self) -> ModuleInterface:
        self._add_block(self._parsed.module.body)
        return ModuleInterface(
            {name: compute_digest(digests) for name, digests in self._digests.items()},
            {name: frozenset(references) for name, references in self._dependencies.items() if references},
            frozenset(self._references),
            frozenset(self._defined_names),
        )

    def _summarize(self, nodes: Iterable[cst.CSTNode], parameters: Sequence[cst.Param] = ()) -> CodeSummary:
        """Summarize `nodes`, in which `parameters` hide the globals of the same names, and record the references."""
        summary = CodeSummary()
        summary.add_nodes(nodes)
        if hidden := {parameter.name.value for parameter in parameters} - summary.global_names:
            summary.references = {name for name in summary.references if get_root_name(name) not in hidden}
        self._references |= summary.references
        return summary

    def _get_source(self, node: cst.CSTNode) -> str:
        """Return the source of the statement `node` with all its clauses, without a comment on its last line."""
        spans = self._parsed.spans
        source = self._parsed.lines.text[spans[node].start : spans[get_clauses(node)[-1]].end]
        return _render_decorators(node) + source

    def _read_type_comments(self, node: cst.CSTNode) -> _Fragment:
        """Return all lines of `node` if any has a type comment, since a comment's position decides its meaning."""
        if not self._has_type_comments:
            return _Fragment()
        text, source = self._parsed.lines.text, self._get_source(node)
        end = self._parsed.spans[get_clauses(node)[-1]].end
        line_end = text.find("\n", end)
        source += text[end : line_end if line_end >= 0 else None]
        if not (comments := TYPE_COMMENT_PATTERN.findall(source)):
            return _Fragment()
        references = set(find_dotted_names("\n".join(comments)))
        self._references |= references
        return _Fragment(source, references)

    def _read_statement(self, node: cst.CSTNode, summary: CodeSummary) -> _Fragment:
        return _join_fragments(_Fragment(self._get_source(node), summary.references), self._read_type_comments(node))

    def _add_declaration(self, names: Iterable[str], fragment: _Fragment, is_inferred: bool) -> None:
        """Record that `fragment`, at the current position in the file, is part of the definition of `names`."""
        # Moving a statement above or below a binding of a name that it uses may change its meaning.
        roots = sorted({ALL_NAMES, *map(get_root_name, fragment.references)})
        position = _Fragment(compute_digest(self._assertions, [len(self._digests.get(root, ())) for root in roots]))
        earlier = [self._flow, *(self._narrowings[root] for root in roots if root in self._narrowings)]
        earlier.append(_Fragment(references={CHECK_ORDER}))
        joined = _join_fragments(fragment, position, self._conditions, *(earlier if is_inferred else ()))
        for name in names:
            self._constructors.pop(name, None)
            if self._digests[name][-1:] != [joined.digest]:
                self._digests[name].append(joined.digest)
            if name not in self._module_names:
                self._dependencies[name] |= joined.references

    def _extend_chain(self, chain: _Fragment, fragment: _Fragment) -> _Fragment:
        """Return `chain` followed by `fragment`, as one intermediate result, so that dependencies stay linear."""
        joined = _join_fragments(chain, self._conditions, fragment)
        name = f"<{joined.digest}>"
        self._dependencies[name] |= joined.references
        return _Fragment(joined.digest, {name})

    def _add_flow(self, fragment: _Fragment, summary: CodeSummary) -> None:
        """Record that mypy may take the code after `fragment` for unreachable. For a call, its callee decides."""
        if summary.has_exit:
            self._flow = self._extend_chain(self._flow, fragment)
        elif summary.callees:
            callees = [
                self._constructors.get(name) or _Fragment(name, {name})
                for name in sorted(self._summarize(summary.callees).references)
            ]
            self._flow = self._extend_chain(self._flow, _join_fragments(_Fragment(fragment.digest), *callees))

    def _add_execution(self, fragment: _Fragment, reads: CodeSummary) -> None:
        """Record the effects of running `fragment` on the variables that it `reads`, and on `global` ones."""
        roots = {get_root_name(name) for name in reads.references if not name.endswith(TYPE_SUFFIX)}
        if names := (roots & self._partial_names) | reads.global_names:
            self._add_declaration(names, fragment, is_inferred=True)

    def _add_block(self, block: Sequence[cst.CSTNode]) -> None:
        for node in flatten_block(block):
            names: Collection[str] = ()
            if isinstance(node, IMPORT_NODE_TYPES):
                self._add_import(node)
            elif type(node) is cst.If or type(node) is cst.Try:
                self._add_branches(node)
                continue
            elif type(node) is cst.FunctionDef or type(node) is cst.ClassDef:
                names = self._add_definition(node)
            elif (exported := _find_exported_names(node)) is not None:
                self._add_exports(node, exported)
            elif not (type(node) is cst.Pass or (type(node) is cst.Expr and is_str_literal(node.value))):
                names = self._add_statement(node)
            self._defined_names.update(names)
            self._previous_names = names

    def _add_import(self, node: ImportNode) -> None:
        for name, module, member, is_reexported, _ in parse_import(node):
            fragment = _Fragment(compute_digest(module, member, is_reexported))
            if (not member or module == ".") and name not in self._digests and not self._conditions.digest:
                self._module_names.add(name)
            self._add_declaration([ALL_NAMES if name == "__all__" else name], fragment, is_inferred=False)

    def _add_exports(self, node: Any, names: list[str]) -> None:
        """Add a literal `__all__`. Its presence affects every name, and each element affects only itself."""
        annotation = [node.annotation] if type(node) is cst.AnnAssign else []
        form = compute_digest(
            type(node).__name__, type(node.value).__name__, bool(names), *map(render_node, annotation)
        )
        self._add_declaration([ALL_NAMES], _Fragment(form, self._summarize(annotation).references), is_inferred=False)
        self._add_declaration(names, _Fragment("__all__"), is_inferred=False)

    def _add_branches(self, node: cst.CSTNode) -> None:
        """Add the statements of each clause, under the conditions of that clause and of those before it.

        mypy never reads a clause that `TYPE_CHECKING` excludes.
        """
        outer_conditions = self._conditions
        for clause in get_clauses(node):
            header = [child for field in ("test", "type", "name") if (child := getattr(clause, field, None))]
            summary = self._summarize(header)
            fragment = _Fragment(self._parsed.spans[clause].code, summary.references)
            self._add_execution(fragment, summary)
            self._add_flow(fragment, summary)
            self._conditions = _join_fragments(self._conditions, fragment)
            if names := set(get_bound_names(clause)).union(*map(_collect_bound_names, header)):
                self._add_declaration(names, fragment, is_inferred=True)
            value = infer_condition_value(clause.test, TYPE_CHECKING_FLAGS) if type(clause) is cst.If else None
            if value is not False:
                self._add_block(get_body(clause))
            if value:
                break
        self._conditions = outer_conditions

    def _add_statement(self, node: Any) -> set[str]:
        summary = self._summarize([node])
        fragment, names = self._read_statement(node, summary), _collect_bound_names(node)
        self._add_execution(fragment, self._get_reads(node, summary))
        if "__all__" in map(get_root_name, summary.references):
            self._add_declaration([ALL_NAMES], _Fragment(fragment.digest), is_inferred=False)
        self._add_declaration(names, fragment, is_inferred=True)
        if not _has_complete_type(node):
            self._partial_names |= names
        targets = flatten_sequences(get_targets(node))
        if type(node) not in (*_ASSIGNMENT_TYPES, cst.Expr) or any(type(target) is not cst.Name for target in targets):
            for root in set(map(get_root_name, summary.references)):
                self._narrowings[root] = self._extend_chain(self._narrowings[root], fragment)
        self._add_flow(fragment, summary)
        if type(node) is cst.Assert:  # mypy drops all that follows an assertion of another platform or version
            self._assertions = compute_digest(self._assertions, self._conditions.digest, fragment.digest)
        return names

    def _add_definition(self, node: cst.FunctionDef | cst.ClassDef) -> list[str]:
        fragment = self._read_definition(node, None)
        name = node.name.value
        adjacency = _Fragment(str(name in self._previous_names))  # overloads must be consecutive
        is_inferred = type(node) is cst.ClassDef or bool(node.decorators)
        is_first_binding = name not in self._digests
        self._add_declaration([name], _join_fragments(fragment, adjacency), is_inferred)
        if type(node) is cst.ClassDef and is_first_binding and "__new__" not in _collect_bound_names(node.body):
            header = self._summarize([*node.decorators, *node.bases, *node.keywords])
            self._constructors[name] = _Fragment(self._parsed.spans[node].code, header.references)
        self._add_flow(_Fragment(_render_decorators(node)), self._summarize(node.decorators))
        return [name]

    def _read_definition(self, node: cst.FunctionDef | cst.ClassDef, owner: _ClassScope | None) -> _Fragment:
        """Return the visible part of `node`, which is a member of the class `owner` unless that is None."""
        summary = self._summarize(child for child in get_children(node) if child not in (node.name, node.body))
        decorators = _render_decorators(node)
        header = _Fragment(compute_digest(decorators, self._parsed.spans[node].code), summary.references)
        defaults = [parameter.default for parameter in get_parameters(node)] if type(node) is cst.FunctionDef else []
        if self._partial_names:
            reads = self._summarize(filter(None, [*node.decorators, *defaults]))
            self._add_execution(_Fragment(decorators, reads.references), reads)
        if isinstance(node, cst.ClassDef):
            return _join_fragments(header, *self._read_class_body(node))
        return _join_fragments(header, self._read_type_comments(node), self._read_function_body(node, header, owner))

    def _read_class_body(self, node: cst.ClassDef) -> list[_Fragment]:
        statements = _list_statements(node)
        inferring = [inner for inner in statements if type(inner) not in (cst.FunctionDef, cst.ClassDef, cst.AnnAssign)]
        scope = _ClassScope(set[str]().union(*map(_collect_bound_names, inferring)), set())
        fragments = []
        for inner in statements:
            if type(inner) is cst.FunctionDef or type(inner) is cst.ClassDef:
                fragments.append(self._read_definition(inner, scope))
            else:
                summary = self._summarize([inner])
                if type(inner) not in _ASSIGNMENT_TYPES:  # it may be an import, or contain one
                    summary.references.update(name + ALIAS_SUFFIX for name in _collect_bound_names(inner))
                fragments.append(self._read_statement(inner, summary))
                self._add_execution(fragments[-1], self._get_reads(inner, summary))
        return fragments

    def _get_reads(self, node: cst.CSTNode, summary: CodeSummary) -> CodeSummary:
        """Return `summary` without the annotation of `node`, which cannot complete a partial type."""
        return self._summarize(filter(None, [node.target, node.value])) if type(node) is cst.AnnAssign else summary

    def _read_function_body(self, node: cst.FunctionDef, header: _Fragment, owner: _ClassScope | None) -> _Fragment:
        statements = _list_statements(node)
        summary = self._summarize(statements, get_parameters(node))
        # `yield` changes the type of a coroutine, unless it is under a condition that mypy evaluates.
        is_digest_visible = (node.asynchronous and summary.has_yield) or (owner and _may_be_trivial(statements))
        defines_attribute = owner is not None and owner.may_define_attribute(node, summary)
        if not (is_digest_visible or defines_attribute or summary.global_names):
            return _Fragment()
        body = _Fragment(compute_digest(*map(self._get_source, statements)), summary.references)
        if summary.global_names:
            whole = _join_fragments(header, self._read_type_comments(node), body)
            self._add_declaration(summary.global_names, whole, is_inferred=True)
        if owner and defines_attribute:
            owner.add_defined_attributes(node)
            return body
        return _Fragment(body.digest if is_digest_visible else "")


def build_interface(text: str) -> ModuleInterface:
    return _InterfaceBuilder(parse_unpruned(text)).build()


def build_declarations(text: str) -> ModuleInterface:
    """Return the interface of `text` with incomplete `references`, by skipping the bodies of top-level functions."""
    parts: list[str] = []
    offset = 0
    for statement in () if has_type_comments(text) else split_statements(text):
        if statement.body and statement.code.startswith("def "):
            inner_statements = walk_statements(statement.body)
            if not any(inner.code.startswith("global") for inner in inner_statements):
                parts += text[offset : statement.body[0].start], "pass"
                offset = statement.end
    return build_interface("".join([*parts, text[offset:]]))
