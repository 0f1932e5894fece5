"""`implicit-reexport`: a name that a package's `__init__` imports for users but type checkers treat as private."""

from collections.abc import Iterator

from annocov.dotted_names import get_root_name
from annocov.lint.context import LintContext, Violation
from annocov.scan.facts import Binding
from annocov.scan.queries.facts import IMPORT_POSITIONS_JOB, ImportPosition
from annocov.semantic.modules import Module
from annocov.semantic.resolver import NameResolver
from annocov.source.edits import TextEdit


def _is_hidden(resolver: NameResolver, package: Module, binding: Binding) -> bool:
    if not binding.member or binding.is_reexported or binding.name.startswith("_"):
        return False
    # A `TYPE_CHECKING` import is for the file's own annotations, unless the package loads names lazily.
    if binding.guard == "checking" and "__getattr__" not in package.bindings:
        return False
    source = package.resolve_import(binding.target)
    is_same_library = get_root_name(source) == get_root_name(package.name)
    # Another distribution may share the namespace, and an extension module has no source file.
    is_project_module = source in resolver.modules or source.startswith(f"{package.name}.")
    is_submodule = source == package.name and binding.member == binding.name  # implicitly exported
    return is_same_library and is_project_module and not is_submodule


def _find_hidden(resolver: NameResolver, path: str) -> list[Binding]:
    package = resolver.modules_by_path[path]
    has_all = "__all__" in package.bindings or package.get_dunder_all_operations()[1]
    if not package.is_package or has_all or package.get_overriding_stubs(path):
        return []
    live_names = {name for name, _ in package.iter_top_level_bindings()}
    bindings = package.facts_by_path[path].bindings
    return [binding for binding in bindings if binding.name in live_names and _is_hidden(resolver, package, binding)]


def _build_violation(path: str, binding: Binding, position: ImportPosition, text: str) -> Violation:
    name, end = binding.name, position.column + len(binding.member)
    message = f"{name} is imported but not re-exported, so type checkers treat it as private"
    if name != binding.member:
        return Violation(path, position.line, position.column, f"{message}; give the package an __all__", "")
    violation = Violation(path, position.line, position.column, f"{message}; write {name} as {name}", "")
    if text[position.column : end] != name:  # libcst miscounts columns after a form feed
        return violation
    return violation._replace(edits=(TextEdit(path, position.line, end, end, f" as {name}"),))


def find_violations(context: LintContext) -> Iterator[Violation]:
    project = context.project
    hidden = {path: imports for path in context.facts_by_path if (imports := _find_hidden(context.resolver, path))}
    positions, issues = project.runner.run_job(IMPORT_POSITIONS_JOB, project.tree, hidden)
    context.file_issues |= issues
    for path in positions:
        bindings = {(binding.name, binding.line): binding for binding in hidden[path]}
        for position in positions[path]:
            if binding := bindings.get((position.name, position.statement_line)):
                yield _build_violation(path, binding, position, project.get_line_index(path).get_line(position.line))
