"""Rename redefinitions, which are normal in a REPL but which mypy rejects in a module.

Each rebinding gets a new name, and each use gets the name that is current at that point.
"""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from annocov.checker import codes
from annocov.examples.generate.rename_table import (
    ComprehensionNode,
    FunctionNode,
    RenameTable,
    get_bound_name,
    iter_bound_names,
)

_PositionedNode = ast.stmt | ast.expr | ast.alias | ast.excepthandler
_UNDOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_TYPE_FACTORY = re.compile(r"(?:TypeVar|Spec|tuple|Type|Dict|Enum|Flag)$", re.IGNORECASE)


class LineRewrite(NamedTuple):
    """A replacement for `length` characters of a line. `line_index` and `column` are 0-based."""

    line_index: int
    column: int
    length: int
    text: str


def _is_overload(node: FunctionNode) -> bool:
    return any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list)


def _get_parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = [parameter for parameter in (arguments.vararg, arguments.kwarg) if parameter]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def _find_name_argument(node: ast.Assign) -> ast.Constant | None:
    """Return the string in `T = TypeVar("T")`, `namedtuple` and similar calls, which must equal the target name."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name), *_], value=ast.Call(args=[ast.Constant() as first, *_]) as call):
            if first.value == name and _TYPE_FACTORY.search(ast.unparse(call.func)):
                return first
    return None


class RedefinitionRenamer(ast.NodeVisitor):
    """Visits statements in execution order and collects the rewrites."""

    def __init__(self, lines: list[str], statements: list[ast.stmt]) -> None:
        self.lines = lines
        self.rename_table = RenameTable("\n".join(lines), statements)
        self.rewrites: list[LineRewrite] = []
        self.defined_names: set[str] = set()

    def _to_column(self, index: int, byte_offset: int) -> int:
        line = self.lines[index]
        return byte_offset if line.isascii() else len(line.encode()[:byte_offset].decode(errors="ignore"))

    def _rename(self, node: _PositionedNode, name: str, new_name: str, keyword: str = "") -> None:
        """Replace the first `name` on the first line of `node`, or the first after `keyword`, with `new_name`."""
        if new_name == name:
            return
        index = node.lineno - 1
        prefix = rf"{keyword}\s+" if keyword else r"(?<!\w)"
        pattern = re.compile(rf"{prefix}({re.escape(name)})(?!\w)")
        if match := pattern.search(self.lines[index], self._to_column(index, node.col_offset)):
            self.rewrites.append(LineRewrite(index, match.start(1), len(name), new_name))

    def _visit_reference(self, node: _PositionedNode, name: str) -> None:
        self._rename(node, name, self.rename_table.resolve_reference(name, node.lineno - 1))

    def _bind_name(self, node: _PositionedNode, name: str, keyword: str = "", *, is_variable: bool = False) -> None:
        new_name = self.rename_table.bind_name(name, node.lineno - 1, is_variable=is_variable)
        self._rename(node, name, new_name, keyword)

    def _visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def _visit_annotation(self, node: ast.expr | None) -> None:
        if node is None:
            return
        with self.rename_table.enter_deferred():
            self.visit(node)
            if "Literal" not in ast.unparse(node):
                self._visit_quoted_names(node)

    def _visit_quoted_names(self, annotation: ast.expr) -> None:
        for node in ast.walk(annotation):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                for name in set(_UNDOTTED_NAME.findall(node.value)):
                    self._visit_reference(node, name)

    def visit_Constant(self, node: ast.Constant) -> None:
        """Do nothing: there is no name to rename, and the inherited method is slow."""

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._bind_name(node, node.id, is_variable=True)
        else:
            self._visit_reference(node, node.id)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all([node.value, *node.targets])
        if isinstance(node.value, ast.Constant) and node.value.value is None:
            self.rename_table.needs_redefinition = True
        if self.rename_table.is_top_level and (string := _find_name_argument(node)):
            name = str(string.value)
            self._rename(string, name, self.rename_table.get_current_name(name))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit_annotation(node.annotation)
        self._visit_all([node.value])
        if not isinstance(node.target, ast.Name):
            self.visit(node.target)
        elif not self.rename_table.is_local(node.target.id):
            self._bind_name(node.target, node.target.id)
            if node.value is None:
                self.rename_table.mark_declared(node.target.id)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.rename_table.needs_redefinition = True
        if isinstance(node.target, ast.Name):
            self._visit_reference(node.target, node.target.id)
        else:
            self.visit(node.target)
        self.visit(node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self._visit_all([node.value, node.target])

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = get_bound_name(alias)
            if alias.asname:
                self._bind_name(alias, name, "as")
            elif not self.rename_table.is_local(name):
                self.rename_table.bind_module(name, alias.lineno - 1)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            name, index = get_bound_name(alias), alias.lineno - 1
            if name == "*":
                self.rename_table.after_star_import = True
                self.rename_table.suppressed_errors += [(index, codes.ASSIGNMENT), (index, codes.NO_REDEF)]
            elif alias.asname:
                self._bind_name(alias, name, "as")
            elif (new_name := self.rename_table.bind_name(name, index)) != name:
                self._rename(alias, name, f"{name} as {new_name}")

    def _visit_signature(self, node: FunctionNode) -> None:
        for parameter in _get_parameters(node.args):
            self._visit_annotation(parameter.annotation)
        self._visit_annotation(node.returns)

    def _visit_body(self, arguments: ast.arguments, body: Iterable[ast.AST], local_names: Iterable[str]) -> None:
        names = [parameter.arg for parameter in _get_parameters(arguments)]
        with self.rename_table.enter_scope([*names, *local_names]), self.rename_table.enter_deferred():
            self._visit_all(body)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._visit_all([*node.args.defaults, *node.args.kw_defaults])
        self._visit_body(node.args, [node.body], local_names=())

    def _visit_function(self, node: FunctionNode) -> None:
        self._visit_all([*node.args.defaults, *node.args.kw_defaults, *node.decorator_list])
        self._visit_signature(node)
        self.defined_names.add(node.name)
        self._bind_name(node, node.name, "def")
        if _is_overload(node) and self.rename_table.is_top_level:
            self.rename_table.mark_declared(node.name)
        self._visit_body(node.args, node.body, iter_bound_names(node.body))

    visit_FunctionDef = visit_AsyncFunctionDef = _visit_function

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        self.defined_names.add(node.name)
        self._bind_name(node, node.name, "class")
        members: set[str] = set()
        for statement in node.body:
            self._visit_member(statement, members)
            members.update(iter_bound_names([statement]))

    def _visit_member(self, statement: ast.stmt, members: set[str]) -> None:
        if isinstance(statement, FunctionNode):
            self._visit_method(statement, members)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            with self.rename_table.enter_scope(members):  # `size = size` reads the outer name
                self._visit_all([statement.value])
                if isinstance(statement, ast.AnnAssign):
                    self._visit_annotation(statement.annotation)
        else:
            with self.rename_table.enter_scope([*members, *iter_bound_names([statement])]):
                self.visit(statement)

    def _visit_method(self, node: FunctionNode, members: set[str]) -> None:
        """Visit a method. Its decorators and defaults see the earlier class `members`; its body does not."""
        self.defined_names.add(node.name)
        with self.rename_table.enter_scope(members):
            self._visit_all([*node.decorator_list, *node.args.defaults, *node.args.kw_defaults])
        self._visit_signature(node)
        self._visit_body(node.args, node.body, iter_bound_names(node.body))

    def _visit_comprehension(self, node: ComprehensionNode) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        with self.rename_table.enter_scope(iter_bound_names(generator.target for generator in node.generators)):
            self._visit_all([*first.ifs, *others, *results])

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension

    def _visit_for(self, node: ast.For | ast.AsyncFor) -> None:
        self._visit_all([node.iter, node.target])
        with self.rename_table.enter_branch(loop_names=iter_bound_names([node])):
            self._visit_all([*node.body, *node.orelse])

    visit_For = visit_AsyncFor = _visit_for

    def visit_While(self, node: ast.While) -> None:
        with self.rename_table.enter_branch(loop_names=iter_bound_names([node])):
            self.generic_visit(node)

    def _visit_branches(self, node: ast.stmt) -> None:
        with self.rename_table.enter_branch(loop_names=()):
            self.generic_visit(node)

    visit_If = visit_Try = visit_TryStar = visit_Match = _visit_branches

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self._visit_all([node.type])
        if node.name:
            self._bind_name(node, node.name, "as")
        self._visit_all(node.body)

    def _visit_capture(self, node: ast.MatchAs | ast.MatchStar) -> None:
        self.generic_visit(node)
        self.rename_table.needs_redefinition = True
        if node.name and not self.rename_table.is_local(node.name):
            self.rename_table.bind_original_name(node.name)

    visit_MatchAs = visit_MatchStar = _visit_capture
