"""Track the generated name of each variable as an example rebinds it."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from annocov.checker import codes
from annocov.dotted_names import get_root_name

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
ComprehensionNode = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_SUFFIX = "__annocov"
_GENERATED_NAME = re.compile(rf"{_SUFFIX}\d+|_annocov_u(?P<hex>[0-9a-f]+)_")
_IMPORT_WITHOUT_AS = re.compile(r"(?m)^\s*import\s+(\w+)[\w.]*+(?!\s+as\b)")
_RENAMED_BINDING = re.compile(
    rf"""
      \b (?:def|class|as) \s+ \w+{_SUFFIX}\d
    | \b for \s [\w\s,()]* {_SUFFIX}\d+ [\w\s,()]* \s in \b
    | ^ [\w\s,*]* {_SUFFIX}\d+ [\w\s,*]* (?: =(?!=) | :[^=]+= )
    """,
    re.VERBOSE,
)
_GLOBAL_STATEMENT = re.compile(r"(?m)^\s*global\s(.*)")


def restore_original_names(text: str) -> str:
    """Replace the generated names in `text` with the original names."""
    return _GENERATED_NAME.sub(lambda match: bytes.fromhex(match["hex"] or "").decode(), text)


def has_renamed_binding(line: str) -> bool:
    """Return whether the generated `line` binds a renamed variable."""
    return bool(_RENAMED_BINDING.search(line))


def get_bound_name(alias: ast.alias) -> str:
    return alias.asname or get_root_name(alias.name)


def iter_bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the names that `nodes` bind in their own scope."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                yield node.id
        elif isinstance(node, FunctionNode | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield get_bound_name(node)
        elif not isinstance(node, ast.Lambda | ComprehensionNode):
            if isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
                yield node.name
            pending += ast.iter_child_nodes(node)


class RenameTable:
    """Maps names to generated names, given each use and binding in execution order. Line indexes are 0-based."""

    def __init__(self, code: str, statements: list[ast.stmt]) -> None:
        self.free_names: dict[str, int] = {}  # used but not bound, with the line index of the first use
        self.any_names = {"_"}  # may be free without an error
        self.suppressed_errors: list[tuple[int, str]] = []  # line index, error code
        self.may_fail_indexes: set[int] = set()
        self.needs_redefinition = False  # a variable may change type without being renamed
        self.after_star_import = False
        self._statements = statements
        self._current: dict[str, str] = {}
        self._versions: Counter[str] = Counter()
        self._variables: dict[str, int] = {}  # assigned without an annotation, so mypy can widen them in a branch
        self._declared: set[str] = set()
        self._deferred_uses: dict[str, list[int]] = {}  # the line indexes at which functions read each variable
        self._scopes: list[set[str]] = []
        self._is_deferred = False
        self._in_branch = False
        self._loop_names: set[str] = set()
        # Never renamed: `import a.b` cannot bind another name, and `global` statements would need rewriting.
        self._modules = set(_IMPORT_WITHOUT_AS.findall(code))
        self._globals = set(re.findall(r"\w+", " ".join(_GLOBAL_STATEMENT.findall(code))))

    @cached_property
    def _all_bound_names(self) -> set[str]:
        return set(iter_bound_names(self._statements))

    @property
    def is_top_level(self) -> bool:
        return not self._scopes

    def is_local(self, name: str) -> bool:
        return any(name in names for names in self._scopes)

    def get_current_name(self, name: str) -> str:
        return self._current[name]

    @contextmanager
    def enter_scope(self, names: Iterable[str]) -> Iterator[None]:
        """Treat `names` as local, and so not renamed, within the block."""
        self._scopes.append(set(names) - self._globals)
        yield
        self._scopes.pop()

    @contextmanager
    def enter_deferred(self) -> Iterator[None]:
        """Treat the code in the block as running later, so that it may use names that are not yet bound."""
        saved, self._is_deferred = self._is_deferred, True
        yield
        self._is_deferred = saved

    @contextmanager
    def enter_branch(self, loop_names: Iterable[str]) -> Iterator[None]:
        """Treat the code in the block as conditional. An earlier iteration may have bound `loop_names`."""
        saved = self._in_branch, self._loop_names
        self._in_branch, self._loop_names = True, self._loop_names.union(loop_names)
        yield
        self._in_branch, self._loop_names = saved

    def resolve_reference(self, name: str, index: int) -> str:
        """Return the generated name for a use of `name`."""
        if self.is_local(name):
            return name
        if self._is_deferred and self._scopes and name in self._variables:
            self._deferred_uses.setdefault(name, []).append(index)
        if name not in self._current:
            if self._is_deferred and name in self._all_bound_names:
                return self._generate_name(name)
            if name in self._loop_names:
                self.any_names.add(name)
            self.free_names[name] = index
            self._current[name] = name
        return self._current[name]

    def bind_name(self, name: str, index: int, *, is_variable: bool = False) -> str:
        """Return the generated name for a binding of `name`, and make it the current one."""
        if self.is_local(name):
            return name
        if name in self._declared:
            self._declared.remove(name)
        elif is_variable and self._in_branch and name in self._variables:
            self.needs_redefinition = True
        else:
            self._replace_binding(name, index)
            if is_variable:
                self._variables[name] = index
        return self._current[name]

    def mark_declared(self, name: str) -> None:
        """Mark `name` as a declaration or overload, so that its next binding is not renamed."""
        self._declared.add(name)

    def bind_original_name(self, name: str) -> None:
        """Record a binding of `name` that cannot be renamed."""
        self._current[name] = name

    def bind_module(self, name: str, index: int) -> None:
        self.bind_original_name(name)
        self._variables.pop(name, None)
        self.suppressed_errors.append((index, codes.NO_REDEF))

    def _replace_binding(self, name: str, index: int) -> None:
        if name in self._variables:  # an empty list needs no annotation when it is replaced
            self.suppressed_errors += [(line, codes.VAR_ANNOTATED) for line in (self._variables.pop(name), index)]
        # A function reads `name` when it is called, which may be after this rebinding.
        self.may_fail_indexes.update(self._deferred_uses.pop(name, ()))
        self._current[name] = self._generate_name(name)
        self._versions[name] += 1

    def _generate_name(self, name: str) -> str:
        if name in self._globals:
            return name
        # mypy's columns are wrong after a non-ASCII character.
        ascii_name = name if name.isascii() else f"_annocov_u{name.encode().hex()}_"
        is_taken = name in self._current or name in self._modules or self.after_star_import
        return f"{ascii_name}{_SUFFIX}{self._versions[name] + 1}" if is_taken else ascii_name
