"""Generate small packages that mix typing forms of every Python version, some of which raise at import.

The generator does not know which packages are valid: only the interpreters decide that.
"""

from collections.abc import Callable
from random import Random

BUILTIN_TYPES = ["int", "str", "bytes", "float", "bool", "object", "list", "dict"]
STDLIB_TYPES = [
    "decimal:Decimal",
    "pathlib:Path",
    "datetime:date",
    "fractions:Fraction",
    "typing:Any",
    "typing:TextIO",
    "uuid:UUID",
    "typing:NoReturn",
    "typing:Hashable",
    "io:BytesIO",
    "threading:Lock",
    "threading:RLock",
    "threading:Thread",
    "enum:Enum",
    "types:NoneType",
    "argparse:Namespace",
]
VERSIONED_TYPES = [
    "typing:Self",
    "typing:Never",
    "typing:LiteralString",
    "enum:StrEnum",
    "collections.abc:Buffer",
    "tomllib:TOMLDecodeError",
    "annotationlib:Format",
    "string.templatelib:Template",
    "types:CapsuleType",
    "_typeshed:StrPath",
    "builtins:ExceptionGroup",
    "builtins:frozendict",
    "builtins:callable",
    "ast:Str",
    "collections:Mapping",
]
# Each generic, and the numbers of arguments that people give it. A count is repeated to make it likelier.
GENERICS = {
    **dict.fromkeys(
        ["builtins:list", "builtins:set", "builtins:type", "typing:List", "typing:Optional"], "1" * 30 + "2"
    ),
    **dict.fromkeys(["typing:Sequence", "typing:Iterator", "collections.abc:Iterable", "typing:Type"], "1" * 30 + "2"),
    **dict.fromkeys(["builtins:dict", "typing:Dict", "typing:Mapping", "collections:OrderedDict"], "2" * 20 + "13"),
    **dict.fromkeys(["builtins:tuple", "typing:Tuple", "typing:Union"], "223"),
    **dict.fromkeys(["collections:deque", "queue:Queue", "re:Pattern", "os:PathLike", "typing:IO"], "1"),
}
VERSIONED_GENERICS = {
    **dict.fromkeys(["typing:Generator", "collections.abc:Generator", "typing:Coroutine"], "1233"),
    **dict.fromkeys(["typing:AsyncGenerator", "typing:ContextManager", "contextlib:AbstractContextManager"], "12"),
    **dict.fromkeys(["typing:TypeIs", "typing:TypeGuard", "typing:TypeForm", "array:array", "csv:DictReader"], "1"),
    **dict.fromkeys(["builtins:map", "builtins:memoryview", "builtins:slice", "itertools:count"], "1"),
    **dict.fromkeys(["logging:StreamHandler", "logging:LoggerAdapter", "typing:TextIO", "functools:partial"], "1"),
    **dict.fromkeys(["builtins:frozendict", "types:MappingProxyType", "weakref:WeakKeyDictionary"], "2"),
}
BACKPORTED_NAMES = {"Self", "Never", "LiteralString", "TypeIs", "TypeVar", "TypedDict", "override", "Generator"}
FUTURE_IMPORTS = ["from __future__ import annotations", "from __future__ import annotations as _annotations"]
REGISTRY_SOURCE = """import inspect
import typing
def count_parameters(function):
    function.count = len(inspect.signature(function).parameters)
    return function
def resolve_hints(function):
    function.hints = typing.get_type_hints(function)
    return function
def mark_function(function):
    function.is_marked = True
    return function
"""


class ModuleGenerator:
    """Generates one module of `package`. Each module defines a class that its `siblings` may import."""

    def __init__(self, random: Random, package: str, name: str, siblings: list[str]) -> None:
        self.random = random
        self.package = package
        self.class_name = name.title()
        self.siblings = siblings
        self.imports: list[str] = []
        self.lazy_modules: list[str] = []
        self.references: dict[str, str] = {}
        self.defined_types: list[str] = []
        self.defined_generics: dict[str, str] = {}
        self.name_count = 0

    def is_chosen(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose_option[T](self, weights: dict[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def create_name(self, prefix: str) -> str:
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def import_name(self, qualified_name: str, is_type: bool = True) -> str:
        """Return a reference to `module:name`, and import it in a random way on its first use."""
        module, name = qualified_name.split(":")
        if module == "builtins":
            return name
        if qualified_name in self.references:
            return self.references[qualified_name]
        if module == "typing" and name in BACKPORTED_NAMES and self.is_chosen(0.2):
            module = "typing_extensions"
        is_sibling = module.startswith(self.package)
        source = module.removeprefix(self.package) if is_sibling and self.is_chosen(0.5) else module
        alias = self.create_name("_Imported")
        statement, reference = self.choose_option(
            {
                (f"from {source} import {name}", alias if name in self.references.values() else name): 6,
                (f"from {source} import {name} as {alias}", alias): 0.5,
                (f"import {module}", f"{module}.{name}"): 1.5,
                (f"import {module} as {alias}", f"{alias}.{name}"): 0.5,
            }
        )
        if reference == alias:
            statement = f"from {source} import {name} as {alias}"
        self.imports.append(self.wrap_import(statement, module, reference, is_type))
        self.references[qualified_name] = reference
        return reference

    def wrap_import(self, statement: str, module: str, reference: str, is_type: bool) -> str:
        is_sibling = module.startswith(self.package)
        fallback = f"{reference} = object" if "." not in reference and not module.startswith("typing") else None
        style = self.choose_option(
            {
                "plain": 10,
                "checking": 4 if is_sibling else 1.2 if is_type else 0.1,
                "lazy": 2 if is_sibling else 0.15,
                "listed": 3 if is_sibling else 0.3,
                "try": 0.4 if fallback and is_type else 0,
                "version": 0.6 if fallback and is_type else 0,
            }
        )
        match style:
            case "checking":
                return f"if TYPE_CHECKING:\n    {statement}"
            case "lazy":
                return f"lazy {statement}"
            case "listed":
                self.lazy_modules.append(module)
            case "try":
                return f"try:\n    {statement}\nexcept ImportError:\n    {fallback}"
            case "version":
                minor = self.random.randrange(10, 16)
                return f"if sys.version_info >= (3, {minor}):\n    {statement}\nelse:\n    {fallback}"
        return statement

    def import_sibling_class(self, modules: list[str]) -> str:
        sibling = self.random.choice(modules)
        return self.import_name(f"{self.package}.{sibling}:{sibling.title()}")

    def build_simple_type(self) -> str:
        choose = self.random.choice
        return self.choose_option(
            {
                lambda: choose(BUILTIN_TYPES): 6,
                lambda: self.import_name(choose(STDLIB_TYPES)): 3,
                lambda: self.import_name(choose(VERSIONED_TYPES)): 0.5,
                lambda: choose(self.defined_types): 3 if self.defined_types else 0,
                lambda: self.class_name: 0.7,  # defined earlier, later, or around the use
                lambda: self.import_sibling_class(self.siblings): 6 if self.siblings else 0,
            }
        )()

    def build_generic_type(self, depth: int) -> str:
        table = self.choose_option({"common": 6, "versioned": 1.5, "defined": 4 if self.defined_generics else 0})
        generics = {"common": GENERICS, "versioned": VERSIONED_GENERICS, "defined": self.defined_generics}[table]
        name = self.random.choice(list(generics))
        arguments = [self.build_type(depth + 1) for _ in range(int(self.random.choice(generics[name])))]
        return f"{name if table == 'defined' else self.import_name(name)}[{', '.join(arguments)}]"

    def build_type(self, depth: int = 0) -> str:
        def build_inner() -> str:
            return self.build_type(depth + 1)

        def import_callable() -> str:
            return self.import_name(self.random.choice(["typing:Callable", "collections.abc:Callable"]))

        scale = [1, 0.3, 0][depth]
        text = self.choose_option(
            {
                self.build_simple_type: 5,
                lambda: self.build_generic_type(depth): 4 * scale,
                lambda: f"{build_inner()} | None": 1.5 * scale,
                lambda: f"{build_inner()} | {build_inner()}": 0.7 * scale,
                lambda: f"{import_callable()}[[{build_inner()}], {build_inner()}]": 0.4 * scale,
                lambda: f"{import_callable()}[..., {build_inner()}]": 0.2 * scale,
                lambda: f"{import_callable()}[{build_inner()}]": 0.03 * scale,
                lambda: f"tuple[{build_inner()}, ...]": 0.3 * scale,
                lambda: "tuple[int, *tuple[str, ...]]": 0.08 * scale,
                lambda: f"{self.import_name('typing:Literal')}['on', 'int']": 0.3 * scale,
                lambda: f"{self.import_name('typing:Annotated')}[{build_inner()}, 'unit']": 0.3 * scale,
            }
        )()
        return f'"{text}"' if '"' not in text and self.is_chosen(0.08) else text

    def build_signature(self, name: str, first_parameter: str = "") -> str:
        parameters = [first_parameter] if first_parameter else []
        if self.is_chosen(0.7):
            parameters.append(f"{self.choose_option({'value': 8, '*values': 1})}: {self.build_type()}")
        result = self.build_type() if self.is_chosen(0.5) else "None"
        return f"def {name}({', '.join(parameters)}) -> {result}: ..."

    def build_function(self) -> str:
        return self.choose_option({"": 9, "async ": 1}) + self.build_signature(self.create_name("run"))

    def build_inspected_function(self) -> str:
        name = self.create_name("hook")
        signature = self.build_signature(name)
        if self.is_chosen(0.3):
            reader = self.random.choice(["typing:get_type_hints", "inspect:signature"])
            return f"{signature}\n{name.upper()} = {self.import_name(reader, is_type=False)}({name})"
        decorator = self.random.choice(["count_parameters", "resolve_hints", "mark_function"])
        return f"@{self.import_name(f'registry:{decorator}', is_type=False)}\n{signature}"

    def build_dispatcher(self) -> str:
        name = self.create_name("show")
        first_type = self.build_type() if self.is_chosen(0.3) else "int"
        return "\n".join(
            [
                f"@{self.import_name('functools:singledispatch', is_type=False)}",
                f"def {name}(item): ...",
                f"@{name}.register{self.choose_option({'': 3, '(int)': 1})}",
                self.build_signature("_", f"item: {first_type}"),
            ]
        )

    def build_class(self, name: str) -> str:
        base_modules = [name for name in self.siblings if name.title() < self.class_name]  # no mutual inheritance
        base = self.choose_option(
            {
                lambda: "": 8,
                lambda: f"({self.random.choice(['list', 'set'])}[{self.build_type(1)}])": 1,
                lambda: f"({self.import_name('collections.abc:Iterable')}[{self.build_type(1)}])": 0.5,
                lambda: f"({self.import_name('logging:StreamHandler')}[{self.build_type(1)}])": 0.2,
                lambda: f"({self.import_sibling_class(base_modules)})": 3 if base_modules else 0,
            }
        )()
        members = [f"size: {self.build_type()}"] if self.is_chosen(0.3) else []
        if self.is_chosen(0.1):
            members.append(f"@{self.import_name('typing:override', is_type=False)}")
        members.append(self.build_signature("read", "self"))
        if self.is_chosen(0.2):
            hiding_method = self.build_signature(self.random.choice(["list", "dict", "set", "type"]), "self")
            members.insert(self.random.choice([0, len(members)]), hiding_method)
        self.defined_types.append(name)
        return "\n    ".join([f"class {name}{base}:", *members])

    def build_record(self) -> str:
        name, field_type = self.create_name("Row"), self.build_type()
        header = self.choose_option(
            {
                lambda: f"@{self.import_name('dataclasses:dataclass', is_type=False)}\nclass {name}:": 4,
                lambda: f"class {name}({self.import_name('typing:NamedTuple', is_type=False)}):": 2,
                lambda: f"class {name}({self.import_name('typing:TypedDict', is_type=False)}, total=False):": 2,
                lambda: f"class {name}({self.import_name('typing:TypedDict', is_type=False)}, closed=True):": 0.5,
            }
        )()
        self.defined_types.append(name)
        return f"{header}\n    key: {field_type}"

    def build_alias(self) -> str:
        name, value = self.create_name("Alias"), self.build_type()
        target = self.choose_option(
            {lambda: name: 5, lambda: f"{name}: {self.import_name('typing:TypeAlias')}": 3, lambda: f"type {name}": 1}
        )()
        self.defined_types.append(name)
        return f"{target} = {value}"

    def build_type_variable(self, name: str) -> str:
        options = self.choose_option(
            {
                lambda: "": 4,
                lambda: f", bound={self.build_type(1)}": 3,
                lambda: f", {self.build_type(1)}, {self.build_type(1)}": 1,
                lambda: f", default={self.build_type(1)}": 1,
                lambda: ", infer_variance=True": 0.3,
                lambda: ", covariant=True": 0.5,
            }
        )()
        return f'{name} = {self.import_name("typing:TypeVar", is_type=False)}("{name}"{options})'

    def build_generic_definition(self) -> str:
        name, variable = self.create_name("Box"), self.create_name("T")
        source = self.choose_option(
            {
                lambda: f"class {name}({self.import_name('typing:Generic', is_type=False)}[{variable}]): ...": 4,
                lambda: f"class {name}({self.import_name('typing:Protocol', is_type=False)}[{variable}]): ...": 1,
                lambda: f"class {name}({self.import_name('typing:List')}[{variable}]): ...": 1,
                lambda: f"{name} = {self.import_name('typing:Dict')}[str, {variable}]": 1,
                lambda: f"class {name}[Item]: ...": 0.7,
                lambda: f"class {name}[Item, Other = int]: ...": 0.4,
                lambda: f"class {name}: ...": 0.3,
            }
        )()
        declaration = self.build_type_variable(variable)
        self.defined_generics[name] = "111112"
        return f"{declaration}\n{source}\n{self.build_function()}"

    def build_typing_call(self) -> str:
        name = self.create_name("Value")

        def import_function(function: str) -> str:
            return self.import_name(f"typing:{function}", is_type=False)

        return self.choose_option(
            {
                lambda: f"{name} = {import_function('cast')}({self.build_type()}, None)": 3,
                lambda: f"{name} = [{import_function('cast')}({self.build_type()}, 1), 2]": 1,
                lambda: f'{name} = {import_function("NewType")}("{name}", {self.build_type(2)})': 2,
                lambda: f'{name} = {import_function("TypedDict")}("{name}", {{"key": {self.build_type()}}})': 1,
                lambda: f'{name} = {import_function("ParamSpec")}("{name}", default=...)': 0.3,
                lambda: f'{name} = {import_function("TypeVarTuple")}("{name}")': 0.3,
            }
        )()

    def build_source(self) -> str:
        builders: dict[Callable[[], str], float] = {
            self.build_function: 4,
            self.build_inspected_function: 2,
            self.build_dispatcher: 1,
            self.build_record: 1.5,
            self.build_alias: 2,
            self.build_generic_definition: 1.5,
            self.build_typing_call: 2,
            lambda: f"{self.create_name('limit')}: {self.build_type()} = None": 1,
        }
        selected = [self.choose_option(builders) for _ in range(self.random.randint(0 if self.siblings else 1, 2))]
        selected.insert(self.random.randint(0, len(selected)), lambda: self.build_class(self.class_name))
        body = [build() for build in selected]
        header = [self.random.choice(FUTURE_IMPORTS)] if self.is_chosen(0.45) else []
        header += ["import sys", "from typing import TYPE_CHECKING"]
        if self.lazy_modules:
            header.append(f"__lazy_modules__ = {self.lazy_modules!r}")
        return "\n".join([*header, *self.imports, *body, ""])


def generate_package(random: Random, package: str) -> dict[str, str]:
    """Return the sources by path of `package`, which has one to three modules."""
    names = ["oven", "tray", "shelf"][: random.choice([1, 1, 1, 1, 2, 2, 3])]
    sources = {
        f"{package}/{name}.py": ModuleGenerator(
            random, package, name, [other for other in names if other != name]
        ).build_source()
        for name in names
    }
    exports = f"from .{names[0]} import {names[0].title()}\n" if random.random() < 0.2 else ""
    return {f"{package}/__init__.py": exports, **sources}
