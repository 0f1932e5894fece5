"""Test the status, scope and reporting of attributes and module variables."""

import re
import textwrap

import pytest

PRELUDE = """\
import collections, enum, sys, threading, typing as t
from pathlib import Path
from third_party import Base
class Mode(enum.Enum):
    _FAST = 1
    _SLOW = 2
def _build(): ...
"""
# A comment `name: status` marks the line of each expected variable.
CASES = {
    "literals": """
        retries = -3  # retries: inferred
        size = 4 << 10  # size: inferred
        ratio = 1e-3  # ratio: inferred
        magic = rb"a"  # magic: inferred
        text = (  # text: inferred
            "a"  # the first part
            'b'
        )
        joined = "a".join([])  # joined: missing
        formatted = "a" f"{size}"  # formatted: missing
        quotient = 1 / 2  # quotient: missing
        nothing = None  # nothing: missing
        pair = 1, 2  # pair: missing
        _private = []
    """,
    "reassignment": """
        same = 1  # same: inferred
        same = 2
        mixed = 1  # mixed: missing
        mixed = True
        added = 0  # added: inferred
        added += 1
        divided = 4  # divided: missing
        divided /= 2
        accumulated = 0  # accumulated: missing
        accumulated += _build()
    """,
    "unpacking": """
        a, (b, c) = 1, ("x", [])  # a: inferred, b: inferred, c: missing
        [d, e] = _build()  # d: missing, e: missing
        f, *g = 1, 2  # f: missing, g: missing
        h, i = "xy"  # h: missing, i: missing
        j = k = 1.5  # j: inferred, k: inferred
    """,
    "other targets": """
        for item in _build(): pass  # item: missing
        with _build() as stream: pass  # stream: missing
        if found := _build(): pass  # found: missing
        print(count := 1)  # count: missing
        match _build():
            case [first, *rest]: pass  # first: missing, rest: missing
        for index in _build(): pass
        del index
        try: pass
        except OSError as error: pass
        print([element for element in _build()])
    """,
    "global": """
        hits = 0  # hits: inferred
        level = 0  # level: missing
        shadowed = 0  # shadowed: inferred
        CURRENT = None  # CURRENT: missing
        def update(value: int, other):
            global hits, level, created, CURRENT
            hits = value
            for level in other: pass
            created = CURRENT = other  # created: missing
            shadowed = other
    """,
    "annotations": """
        plain: list[int] = []  # plain: annotated
        later = None  # later: annotated
        later: int | None
        commented = []  # type: list[int]  # commented: annotated
        for looped in _build():  # type: int  # looped: annotated
            pass
        final: t.Final = 3  # final: annotated
    """,
    "constants": """
        ROOT = Path(".")  # ROOT: inferred
        NAMES = ["a"]  # NAMES: inferred
        TABLE = {}  # TABLE: missing
        SEEN = set()  # SEEN: missing
        GROUPS = collections.defaultdict(list)  # GROUPS: missing
        KEY = lambda row: row  # KEY: missing
        TWICE = 1  # TWICE: missing
        TWICE = _build()
        try:
            HOME = Path.home()  # HOME: inferred
            OPTIONAL = _build()  # OPTIONAL: missing
        except OSError:
            HOME = Path()
            OPTIONAL = None
    """,
    "types": """
        Item = t.TypeVar("Item")  # Item: inferred
        Params = t.ParamSpec("Params")  # Params: inferred
        UserId = t.NewType("UserId", int)  # UserId: inferred
        Point = collections.namedtuple("Point", "x y")  # Point: inferred
        Cell = int | Path | None  # Cell: inferred
        Array = Base.array[float]  # Array: inferred
        row_type = list[int]  # row_type: inferred
        Explicit: t.TypeAlias = "Cell"  # Explicit: inferred
        type Modern = int  # Modern: inferred
        _table = {}
        element = _table["a"]  # element: missing
    """,
    "aliases": """
        OldMode = Mode  # OldMode: inferred
        build = _build  # build: inferred
        range = range  # range: inferred
        default = Mode._FAST  # default: inferred
        _known, _unknown = 1, []
        known, unknown = _known, _unknown  # known: inferred, unknown: missing
        left = right  # left: missing
        right = left  # right: missing
        def wrapped(): ...
        wrapped = _build(wrapped)
        try: import lxml
        except ImportError: lxml = None
    """,
    "branches": """
        if sys.version_info >= (3, 11):
            Versioned = Path  # Versioned: inferred
        else:
            Versioned = Mode
        if _build():
            Chosen = Path  # Chosen: missing
        else:
            Chosen = Mode
        if t.TYPE_CHECKING:
            Checked = Path  # Checked: inferred
        else:
            Checked = _build()
        verbose = False  # verbose: inferred
        if __name__ == "__main__":
            verbose = arguments = _build()
            class Demo:
                rows = []
    """,
    "parameters": """
        class C:
            def __init__(self, size: int, loose, *names: str, path: Path):
                super().__init__(size=size)
                self.size = size  # C.size: inferred
                self.loose = loose  # C.loose: missing
                self.names, self.path = names, (path)  # C.names: inferred, C.path: inferred
                self.parent = path.parent  # C.parent: missing
                self.conflict = size  # C.conflict: missing
                self.itself = self  # C.itself: missing
                Mode = loose
                self.local = Mode  # C.local: missing
                def callback(path):
                    size = None
                    self.inner = path  # C.inner: missing
                    self.outer = names  # C.outer: inferred
            def reset(self, conflict):
                # type: (str) -> None
                self.size = 0
                self.conflict = conflict
                self.commented = conflict  # C.commented: inferred
    """,
    "class members": """
        class C:
            __slots__ = ("only_slot", "mode")
            Path = Path  # C.Path: inferred
            limit = 1  # C.limit: inferred
            copy = limit  # C.copy: inferred
            ORIGIN = _build()  # C.ORIGIN: inferred
            Row = list[int]  # C.Row: inferred
            instance = None  # C.instance: missing
            @property
            def size(self): ...
            @size.setter
            def size(self, value): ...
            length = size  # C.length: inferred
            width = property(_build)
            def run(self):
                self.size = self.width = _build()
                self.mode = Mode._FAST  # C.mode: inferred
                self.state = Mode._FAST  # C.state: missing
                self.state = Mode._SLOW
                self.N = _build()  # C.N: missing
            @classmethod
            def create(cls):
                cls.instance = cls()
                cls.created = True  # C.created: inferred
    """,
    "fields and enums": """
        class Pair(t.NamedTuple):
            left: int  # Pair.left: annotated
        class Planet(enum.Enum):
            earth = (1, 2)  # Planet.earth: inferred
            def __init__(self, mass, radius):
                self.mass = mass  # Planet.mass: missing
    """,
    "bases": """
        class Parent(threading.Thread):
            rows: list[int]  # Parent.rows: annotated
        class Child(Parent):
            def run(self):
                self.rows = []  # Child.rows: annotated
                self.daemon = _build()  # Child.daemon: annotated
                self.result = _build()  # Child.result: missing
        class View(Base):
            methods = []  # View.methods: missing
    """,
}
REBINDING_STATEMENTS = [
    "value = 1",
    "other, (value, _) = pair",
    "value: str = ''",
    "value += 1",
    "del value",
    "print(value := 1)",
    "if a: pass\nelif value := a: pass",
    "for _, value in pairs: pass",
    "async with a as b, c as value: pass",
    "try: pass\nexcept* OSError as value: pass",
    "match a:\n case {'key': value}: pass",
    "match a:\n case [*value]: pass",
    "import json as value",
    "def value(): ...",
    "def update():\n nonlocal value\n value = 1",
]
READING_STATEMENTS = [
    "call(value=value)",
    "table[value] = other.value = 1",
    "value.name = 1",
    "items = [value for value in items]",
    "for item in value: pass",
    "with value as other: pass",
    "match a:\n case Box(value=1): pass",
    "def inner(value=1):\n value = 2",
    "'''" + "\nvalue = 1" * 500 + "'''",
]


def get_statuses(project, scope="all"):
    return {variable.name: variable.status for variable in project.measure_coverage(scope).variables}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_measure_variables_assigns_status(build_project, code):
    code = PRELUDE + textwrap.dedent(code)
    expected = {
        (line_number, *match)
        for line_number, line in enumerate(code.splitlines(), 1)
        for match in re.findall(r"([\w.]+): (annotated|inferred|missing)", line)
    }
    variables = build_project({"m.py": code}).measure_coverage("all").variables
    assert {(variable.line, variable.name, variable.status) for variable in variables} == expected


@pytest.mark.parametrize("statement", REBINDING_STATEMENTS + READING_STATEMENTS, ids=lambda code: code[:40])
def test_measure_variables_infers_parameter_unless_rebound(build_project, statement):
    body = textwrap.indent(f"{statement}\nself.value = value", "  ")
    project = build_project({"m.py": f"class C:\n async def set(self, value: int):\n{body}\n"})
    assert get_statuses(project) == {"C.value": "missing" if statement in REBINDING_STATEMENTS else "inferred"}


def test_measure_variables_counts_stub_declaration_once(build_project):
    files = {
        "m.py": "rows = []\nomitted = []\nwrapped = wrap()\nclass C:\n items = []",
        "m.pyi": "rows: list[int]\ndef wrapped() -> None: ...\nclass C:\n items: list[int]",
    }
    variables = build_project(files).measure_coverage("all").variables
    assert [(variable.path, variable.name, variable.status) for variable in variables] == [
        ("m.py", "omitted", "missing"),
        ("m.pyi", "rows", "annotated"),
        ("m.pyi", "C.items", "annotated"),
    ]


def test_measure_variables_follows_imports_for_scope(build_project):
    files = {
        "lib/__init__.py": "from ._core import Box, Alias, cache as store\n__all__ = ['Box', 'Alias', 'store']",
        "lib/_core.py": "cache = {}\nhidden = {}\nclass Box:\n size = 1\nclass Inner:\n size = 1\nAlias = Box",
        "lib/extra.py": "def start():\n global pool\n pool = []\noptions = {}",
    }
    project = build_project(files)
    assert get_statuses(project, "exported").keys() == {"cache", "Alias", "Box.size"}
    assert get_statuses(project, "public").keys() == {"cache", "Alias", "Box.size", "options", "pool"}
    import_names = {variable.name: variable.import_name for variable in project.measure_coverage("all").variables}
    assert (import_names["cache"], import_names["Box.size"], import_names["hidden"]) == (
        "lib.store",
        "lib.Box.size",
        None,
    )


def test_counts_keep_attributes_apart_from_variables(build_project):
    code = """
        import threading
        rows = []
        class Worker(threading.Thread):
            Row = list[int]
            daemon = True
        if __name__ == "__main__":
            class Demo:
                size: int
    """
    counts = build_project({"m.py": code}).measure_coverage("all").counts
    assert (counts.attributes, counts.annotated_attributes, counts.variables, counts.missing_variables) == (2, 1, 3, 1)


def test_report_lists_variables_in_each_format(project):
    project.write({"m.py": "__all__ = ['rows']\nrows = []\nclass Box:\n    size = 1\n"})
    rows = {"path": "m.py", "line": 2, "name": "rows", "status": "missing", "public": True, "exported": True}
    size = {"path": "m.py", "line": 4, "name": "Box.size", "status": "inferred", "public": False, "exported": False}
    assert project.run_json("report")["variables"] == [rows | {"task": None}, size | {"task": None}]
    report = project.run_json("report --skip-covered")
    assert ([variable["name"] for variable in report["variables"]], len(report["rows"])) == (["rows"], 1)
    text = project.run("report --show-missing").stdout
    assert text.startswith("m.py:2: m.rows: variable without a type\n\n")
    assert "1 of 2 variables annotated or inferred (50.0%); 1 to annotate." in text
    assert "| `m.py:2` | `m.rows` | `missing` |" in project.run("report --show-missing --format markdown").stdout


def test_report_assigns_variables_to_tasks(project):
    project.write({"m.py": "rows = []\ndef f(): ...\n", "tasks.yaml": "version: 1\ntasks: [{id: A-1, paths: m.py}]"})
    report = project.run_json("report")
    assert (report["variables"][0]["task"], report["rows"][0]["missing_variables"]) == ("A-1", 1)
