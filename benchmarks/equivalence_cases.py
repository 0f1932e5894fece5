"""Changes for `--annotations-only`, each with an expression that probes its behaviour. The tests use them too."""

from typing import NamedTuple


class Case(NamedTuple):
    """A change to `m.py` (`source`) and `other_files`, with each edit marked `«old¦new»`. `probe` is an expression."""

    source: str
    probe: str
    other_files: tuple[tuple[str, str], ...] = ()

    def render_files(self, is_after: bool) -> dict[str, str]:
        """Return the text of each non-empty file by path, before or after the change."""
        texts = {path: _select_version(text, is_after) for path, text in (("m.py", self.source), *self.other_files)}
        return {path: text for path, text in texts.items() if text}


def _select_version(text: str, is_after: bool) -> str:
    """Replace each `«old¦new»` in `text` with `new` if `is_after`, or else with `old`."""
    result, *edits = text.split("«")
    for edit in edits:
        alternatives, suffix = edit.split("»")
        old, new = alternatives.split("¦")
        result += (new if is_after else old) + suffix
    return result


FUTURE_IMPORT = "from __future__ import annotations\n"
TYPE_CHECKING_GUARD = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    "
PYDANTIC_IMPORT = "from pydantic import BaseModel\n"
DATACLASS_IMPORT = "from dataclasses import dataclass\n"
MODEL_FILES = (
    ("core.py", PYDANTIC_IMPORT + "class Model(BaseModel): ...\n"),
    ("api.py", "from core import Model as Base\n"),
)
DOUBLING_FUNCTION = "def f(n«¦: int»):\n    print(n * 2)\n    return n * 2\n"
TOOLS_SOURCE = """import functools, inspect
def converts(f):
    kind = inspect.signature(f).parameters['n'].annotation
    return lambda n: f(int(n) if kind is int else n)
def command(f):
    return converts(f)
def logged(f):
    wrapper = functools.wraps(f)(lambda n: f(n))
    wrapper.__annotations__ = f.__annotations__
    return wrapper
class Meta(type):
    def __new__(cls, name, bases, space):
        made = super().__new__(cls, name, bases, space)
        made.fields = list(getattr(made, '__annotations__'))
        return made
class Record:
    def __init_subclass__(cls):
        cls.fields = dict(cls.__annotations__)
"""
TOOLS_FILES = (("tools.py", TOOLS_SOURCE),)
OVERLOADS = "@overload\ndef f(a: int): ...\n@overload\ndef f(a: str): ...\n"
ENGINE_FILES = (("engine.py", "import os\nMODE = os.environ.get('ENGINE_MODE')\n"),)
SCHEMA_PROBE = "m.A.model_json_schema()"

# Changes that alter run-time behaviour, which the gate must reject.
RUNTIME_CHANGES = {
    "a field added, with the base re-exported": Case(
        "from api import Base\nclass A(Base):\n    n: int = 0\n«¦    s: str\n»", "m.A()", MODEL_FILES
    ),
    "a field retyped": Case("from core import Model\nclass A(Model):\n    n: «int¦str»\n", SCHEMA_PROBE, MODEL_FILES),
    "a field's import hidden": Case(
        f"{FUTURE_IMPORT}from core import Model\n«¦{TYPE_CHECKING_GUARD}»from decimal import Decimal\n"
        "class A(Model):\n    n: Decimal\n",
        "m.A(n=1)",
        MODEL_FILES,
    ),
    "a field's alias changed in another file": Case(
        PYDANTIC_IMPORT + "from kinds import Age\nclass A(BaseModel):\n    n: Age\n",
        SCHEMA_PROBE,
        (("kinds.py", "Age = int | «None¦str»\n"),),
    ),
    "a mixin of a model": Case(
        PYDANTIC_IMPORT + "from mix import Mixin\nclass A(Mixin, BaseModel): ...\n",
        "m.A()",
        (("mix.py", "class Mixin:\n    «pass¦n: int»\n"),),
    ),
    "a model in a function": Case(
        PYDANTIC_IMPORT + "def f():\n    class A(BaseModel):\n        n: «int¦str»\n    return A(n='1')\n", "m.f()"
    ),
    "a dataclass in a model": Case(
        PYDANTIC_IMPORT + DATACLASS_IMPORT + "@dataclass\nclass P:\n    n: «int¦str»\nclass A(BaseModel):\n    p: P\n",
        SCHEMA_PROBE,
    ),
    "a dataclass field": Case(DATACLASS_IMPORT + "@dataclass\nclass A:\n    n«¦: int» = 1\n", "m.A(2)"),
    "dataclass fields swapped": Case(
        DATACLASS_IMPORT + "@dataclass\nclass A:\n    «a: int; b: int¦b: int; a: int»\n", "m.A(1, 2).a"
    ),
    "a named tuple's field": Case("import typing\nclass A(typing.NamedTuple):\n    n«¦: int» = 1\n", "m.A()"),
    "attrs with auto_attribs": Case("import attr\n@attr.s(auto_attribs=True)\nclass A:\n    n«¦: int» = 1\n", "m.A()"),
    "attrs switched to annotations": Case(
        "import attrs\n@attrs.define\nclass A:\n    a«¦: int» = attrs.field()\n    b: int = 2\n", "m.A(1)"
    ),
    "a struct": Case(
        "import msgspec\nclass A(msgspec.Struct):\n    n: «int¦float»\n", "m.msgspec.convert({'n': 1}, m.A)"
    ),
    "a mapped column": Case(
        "from sqlalchemy.orm import Mapped, declarative_base, mapped_column\nBase = declarative_base()\n"
        "class A(Base):\n    __tablename__ = 'a'\n"
        "    n: Mapped[«int¦str»] = mapped_column(primary_key=True)\n"
        "",
        "m.A.n.type",
    ),
    "the project's base": Case("import tools\nclass A(tools.Record):\n    n«¦: int» = 1\n", "m.A.fields", TOOLS_FILES),
    "the project's metaclass": Case(
        "import tools\nclass B(metaclass=tools.Meta): ...\nclass A(B):\n    n«¦: int» = 1\n",
        "m.A.fields",
        TOOLS_FILES,
    ),
    "postponed under a reader": Case(
        f"«¦{FUTURE_IMPORT}»import tools\nclass A(tools.Record):\n    n: int\n", "m.A.fields", TOOLS_FILES
    ),
    "the project's decorator": Case(
        "from tools import command\n@command\n" + DOUBLING_FUNCTION, "m.f('2')", TOOLS_FILES
    ),
    "a command of an app from another file": Case(
        "from cli import app\n@app.command()\n" + DOUBLING_FUNCTION,
        "m.app(['2'])",
        (("cli.py", "import typer\napp = typer.Typer()\n"),),
    ),
    "a command in a factory": Case(
        "import typer\ndef make():\n    app = typer.Typer()\n    @app.command()\n"
        "    def f(n«¦: int»):\n        print(n * 2)\n    return app\n",
        "m.make()(['2'])",
    ),
    "a command of a subclass": Case(
        "import typer\nclass App(typer.Typer): ...\napp = App()\n@app.command()\n" + DOUBLING_FUNCTION, "m.app(['2'])"
    ),
    "typer.run in another file": Case(
        DOUBLING_FUNCTION,
        "__import__('run')",
        (("run.py", "import sys, typer, m\nsys.argv[1:] = ['2']\ntyper.run(m.f)\n"),),
    ),
    "a route": Case("import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\n" + DOUBLING_FUNCTION, "m.app.openapi()"),
    "validate_call": Case("from pydantic import validate_call as v\n@v\n" + DOUBLING_FUNCTION, "m.f('2')"),
    "a method under beartype": Case(
        "from beartype import beartype\n@beartype\nclass A:\n    def f(self, n«¦: int»):\n        return n\n",
        "m.A().f('2')",
    ),
    "dispatch by annotation": Case(
        "import functools\n@functools.singledispatch\ndef f(a): ...\n@f.register\ndef _(a: «int¦str»):\n    return 1\n",
        "m.f(1)",
    ),
    "overloads after the implementation": Case(
        f"from typing import overload\ndef f(a):\n    return a\n«¦{OVERLOADS}»", "m.f(1)"
    ),
    "a declaration that hides a global": Case("x = 1\ndef f():\n«¦    x: int\n»    return x\n", "m.f()"),
    "spaces in an echoed field": Case("def f(a):\n    return f'{a«=¦ = »}'\n", "m.f(1)"),
    "an import moved across a statement": Case(
        "import os\n«¦import engine\n»os.environ['ENGINE_MODE'] = 'a'\n«import engine\n¦»",
        "m.engine.MODE",
        ENGINE_FILES,
    ),
    "two imports of one name swapped": Case(
        "from «math¦cmath» import sqrt\nfrom «cmath¦math» import sqrt\n", "m.sqrt(4)"
    ),
    "a public alias deleted": Case("«Num = int | float\n¦»def f(a: «Num¦float»): ...\n", "m.Num"),
    "a private alias that another file imports": Case(
        "«_Num = int | float\n¦»x = 1\n", "bool(__import__('user'))", (("user.py", "from m import _Num\n"),)
    ),
    "an alias that another file calls": Case(
        "Num = «int¦float»\ndef f(a: Num): ...\n",
        "__import__('user').x",
        (("user.py", "from m import Num\nx = Num(1)\n"),),
    ),
    "a class attribute named like its value": Case("import math\nclass A:\n    math = math.«pi¦e»\n", "m.A.math"),
    "a typing import that hides a class": Case("class Text: ...\n«¦from typing import Text\n»", "m.Text"),
    "the body of a protocol that is inherited": Case(
        "from typing import Protocol\nclass P(Protocol):\n    def f(self):\n        return «1¦2»\n",
        "__import__('user').A().f()",
        (("user.py", "import m\nclass A(m.P): ...\n"),),
    ),
    "a type argument that raises": Case(
        f"«¦{TYPE_CHECKING_GUARD}from decimal import Decimal\n»class A(list«¦[Decimal]»): ...\n", "1"
    ),
}
# Changes that affect only typing, which the gate must accept.
TYPING_ONLY_CHANGES = {
    "a new module of aliases": Case(
        "«¦from _kinds import Num\n»def f(a«¦: Num»):\n    return a\n",
        "m.f(1)",
        (
            (
                "_kinds.py",
                "«¦from decimal import Decimal\nNum = Decimal | int\nD = Decimal\n__all__ = ['Num', 'D']\n»",
            ),
        ),
    ),
    "a subclass of a TypedDict from another file": Case(
        "«¦from kinds import A\nclass B(A, total=False):\n    y: int\n»def f(a«¦: B»):\n    return a\n",
        "m.f(1)",
        (("kinds.py", "from typing import TypedDict\nclass A(TypedDict):\n    x: int\n"),),
    ),
    "attr.ib": Case("import attr\n@attr.s\nclass A:\n    x«¦: int» = attr.ib()\n    y«¦: int» = 2\n", "m.A(1)"),
    "attrs.field": Case("import attrs\n@attrs.define\nclass A:\n    x«¦: int» = attrs.field()\n", "m.A(1)"),
    "a local import for an annotation": Case(
        "def f(a):\n«¦    from decimal import Decimal\n»    b«¦: Decimal» = a\n    return b\n", "m.f(1)"
    ),
    "a declaration of a local": Case("x = 1\ndef f():\n«¦    x: int\n»    for x in [2]:\n        return x\n", "m.f()"),
    "a dataclass field retyped": Case(
        f"«¦{FUTURE_IMPORT}»{DATACLASS_IMPORT}@dataclass\nclass A:\n    n: «int¦float»\n", "m.A(1)"
    ),
    "a subclass of a dataclass": Case(
        DATACLASS_IMPORT + "@dataclass\nclass B: ...\nclass A(B):\n    n«¦: int» = 1\n", "m.A()"
    ),
    "a class variable of a dataclass": Case(
        f"«¦from typing import ClassVar as C\n»{DATACLASS_IMPORT}@dataclass\nclass A:\n    n«¦: C[int]» = 1\n",
        "m.A()",
    ),
    "a method of a model": Case(
        "from core import Model\nclass A(Model):\n    def f(self, n«¦: int»):\n        return n\n",
        "m.A().f('1')",
        MODEL_FILES,
    ),
    "a decorator that only wraps": Case(
        "from tools import logged\n@logged\n" + DOUBLING_FUNCTION, "m.f('2')", TOOLS_FILES
    ),
    "an unknown decorator": Case(
        "from sqlalchemy import util\n@util.preload_module()\n" + DOUBLING_FUNCTION, "m.f('2')"
    ),
    "dispatch by argument": Case(
        "import functools\n@functools.singledispatch\n"
        "def f(a): ...\n@f.register(int)\ndef _(a«¦: int»):\n    return 1\n",
        "m.f(1)",
    ),
    "overloads before the implementation": Case(
        f"«¦from typing import overload\n{OVERLOADS}»def f(a):\n    return a\n", "m.f(1)"
    ),
    "imports sorted": Case("import «os.path, math¦math, os.path»\nx = math.pi\n", "m.x"),
    "a private alias deleted": Case("«_Num = int | float\n¦»def f(a: «_Num¦float»): ...\n", "m.f(1)"),
    "400 branches": Case(
        "def f(a«¦: int»):\n    if a: pass\n" + "    elif a: pass\n" * 400 + "if f: pass\n" + "elif f: x = 1\n" * 400,
        "m.f(0)",
    ),
}
