"""Find the project's test files, and the pytest fixtures that their functions request."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from annocov.coverage.default_excludes import is_test_path
from annocov.dotted_names import get_last_name, get_parent_name
from annocov.project import Project
from annocov.scan.facts import FunctionFacts
from annocov.scan.queries.value_graph_facts import VALUE_GRAPH_JOB, GraphFunction, ValueGraph, ValueNode
from annocov.semantic.resolver import Symbol

_FIXTURE_DECORATORS = ("fixture", "yield_fixture")


class LocatedFunction(NamedTuple):
    """The function whose def is at `offset`."""

    path: str
    offset: int


def get_decorator_name(graph: ValueGraph, index: int) -> str:
    """Return the last name of the decorator at the node `index`, whether or not it is called."""
    node = graph.nodes[index]
    return get_last_name(graph.nodes[node.operands[0]].name if node.kind == "call" else node.name)


def get_argument(call: ValueNode, keyword: str) -> int | None:
    return dict(zip(reversed(call.keywords), reversed(call.operands), strict=False)).get(keyword)


class SuiteIndex:
    """Loads the value graphs of `project` on demand. Get it with `project.get_analyzer`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._resolver = project.resolver
        self._graphs: dict[str, ValueGraph | None] = {}
        self._function_facts: dict[str, dict[int, FunctionFacts]] = {}
        self._fixtures: dict[str, dict[str, LocatedFunction]] = {}

    @cached_property
    def _library_imports(self) -> set[str]:
        facts = self._project.facts
        paths = (path for path in self._project.module_paths if not is_test_path(path))
        return {name for path in paths for name in facts[path].imported_fullnames}

    def is_test(self, path: str) -> bool:
        return is_test_path(path) and self._resolver.modules_by_path[path].name not in self._library_imports

    def is_library_class(self, symbol: Symbol) -> bool:
        return any(not self.is_test(path) for path, _ in self._resolver.get_class_definitions(symbol))

    def load_graphs(self, paths: list[str]) -> None:
        graphs, _ = self._project.runner.run_job(VALUE_GRAPH_JOB, self._project.tree, paths)
        self._graphs |= {path: graphs.get(path) for path in paths}

    def get_graph(self, path: str) -> ValueGraph | None:
        if path not in self._graphs:
            self.load_graphs([path])
        return self._graphs[path]

    def get_function(self, location: LocatedFunction) -> GraphFunction | None:
        graph = self.get_graph(location.path) if location.path.endswith(".py") else None
        return graph.functions.get(location.offset) if graph else None

    def get_function_facts(self, path: str) -> dict[int, FunctionFacts]:
        """Return the functions of `path` by offset."""
        if path not in self._function_facts:
            self._function_facts[path] = {facts.offset: facts for facts in self._project.facts[path].functions}
        return self._function_facts[path]

    def read_text(self, path: str) -> str:
        return self._project.get_line_index(path).text

    def get_enclosing_class(self, path: str, function: GraphFunction) -> Symbol | None:
        module, name = self._resolver.modules_by_path[path], get_parent_name(function.name)
        return Symbol("class", module.name, name) if name in module.classes else None

    def resolve_name(self, path: str, name: str, scope: str = "") -> Symbol | None:
        """Return the only symbol for `name`. pytest lets a test import the modules in its directory by their names."""
        symbols = self._resolver.resolve(self._resolver.modules_by_path[path], name, scope)
        if len(symbols) == 1 and symbols[0].kind == "external" and self.is_test(path):
            root, _, attribute = symbols[0].name.partition(".")
            if sibling := self._resolver.modules_by_path.get(f"{path[: path.rfind('/') + 1]}{root}.py"):
                symbols = (
                    self._resolver.resolve(sibling, attribute) if attribute else (Symbol("module", sibling.name, ""),)
                )
        return symbols[0] if len(symbols) == 1 else None

    def find_fixture_name(self, path: str, function: GraphFunction) -> str | None:
        """Return the name under which `function` is a fixture, if it is one."""
        graph = self.get_graph(path)
        assert graph
        for index in function.decorators:
            name = get_decorator_name(graph, index)
            if name in _FIXTURE_DECORATORS or name.endswith("_fixture"):
                alias = get_argument(graph.nodes[index], "name")
                return self.read_string(path, graph.nodes[alias]) if alias else get_last_name(function.name)
        return None

    def read_string(self, path: str, node: ValueNode) -> str:
        """Return the text between the quotes of the string literal `node`, or an empty string for another node."""
        is_string = node.kind == "literal" and node.name == "str"
        return self.read_text(path)[node.start : node.end].strip("\"'") if is_string else ""

    def _get_own_fixtures(self, path: str) -> dict[str, LocatedFunction]:
        """Return the fixtures that `path` defines, by name. That of a method is qualified by its class."""
        if path not in self._fixtures:
            graph = self.get_graph(path) if path in self._project.facts and path.endswith(".py") else None
            self._fixtures[path] = {
                function.name.removesuffix(get_last_name(function.name)) + name: LocatedFunction(path, offset)
                for offset, function in (graph.functions.items() if graph else ())
                if (name := self.find_fixture_name(path, function))
            }
        return self._fixtures[path]

    def _iter_module_fixtures(self, path: str, name: str) -> Iterator[LocatedFunction | None]:
        """Yield the fixture `name` if `path` defines or imports it."""
        yield self._get_own_fixtures(path).get(name)
        if symbol := self.resolve_name(path, name):
            for source, _ in self._resolver.find_functions(symbol):
                yield self._get_own_fixtures(source).get(name)

    def iter_fixtures(self, path: str, owner: Symbol | None, name: str) -> Iterator[LocatedFunction]:
        """Yield the fixtures called `name` for a test in `path` and the class `owner`, innermost first."""
        for base in self._resolver.get_mro(owner) if owner else ():
            for source, _ in self._resolver.get_class_definitions(base):
                if fixture := self._get_own_fixtures(source).get(f"{base.name}.{name}"):
                    yield fixture
        directories = path.split("/")[:-1]
        candidates = ("/".join([*directories[:depth], "conftest.py"]) for depth in range(len(directories), -1, -1))
        sources = [source for source in (path, *candidates) if source in self._project.facts]
        plugins = [plugin for source in sources if (graph := self.get_graph(source)) for plugin in graph.plugins]
        sources += [self._resolver.modules[name].paths[0] for name in plugins if self._has_source(name)]
        for source in sources:
            yield from filter(None, self._iter_module_fixtures(source, name))

    def _has_source(self, module_name: str) -> bool:
        return module_name in self._resolver.modules and bool(self._resolver.modules[module_name].facts_by_path)
