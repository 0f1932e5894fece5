"""The statements that store a value in a variable, or in the container that it holds."""

from typing import Literal

from annocov.jobs.runner import Job
from annocov.scan.facts import CachedStruct

# `bind` is unpacking, `for` or `with`. `append` adds one item to a container, and `extend` adds those of an iterable.
StoreOperation = Literal["assign", "bind", "augment", "append", "extend"]


class StatementStart(CachedStruct, frozen=True):
    """The offset of a statement. `separator` would end another statement that is inserted there."""

    offset: int
    separator: str


class VariableStore(CachedStruct, frozen=True):
    """A store in `receiver.name`, or in `receiver.name[key]...` for each of `keys`. A bare name has no `receiver`.

    `value` is the code of the stored value, and is empty if unknown. For `bind`, it is a variable that `setup` binds.
    `literal_type` is `None` or a built-in class, if the value is a literal.
    `functions` has the offsets of the enclosing functions, innermost first. `class_name` is set in a class body.
    `annotation_offset` is where the statement can take an annotation, or 0.
    """

    statement: StatementStart
    receiver: str
    name: str
    keys: tuple[str, ...]
    operation: StoreOperation
    value: str
    literal_type: str
    setup: str
    functions: tuple[int, ...]
    class_name: str
    annotation_offset: int


class StoreFunction(CachedStruct, frozen=True):
    """The first statement of a function after its docstring, and the local names that its statements assign."""

    entry: StatementStart
    assigned_names: frozenset[str]


class ClassPrologue(CachedStruct, frozen=True):
    """The docstring and attribute declarations at the start of a class body. They end at the offset `end`."""

    end: int
    ends_in_docstring: bool
    indent: str


class FileStores(CachedStruct, frozen=True):
    """The stores in names without a leading underscore. Keys are offsets; a class on one line has no prologue."""

    stores: list[VariableStore]
    function_scopes: dict[int, StoreFunction]
    class_prologues: dict[int, ClassPrologue]


STORES_JOB = Job("Reading assignments", "annocov.scan.queries.stores:collect_stores", FileStores, decode_lazily=True)
