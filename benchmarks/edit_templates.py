"""The code templates from which `edit_generator` builds packages.

A template's text ends with a line `=> EXPRESSION`, by which another module reads an `int` from the name `$name`.
`$value` is an expression for that `int`, and `$helper` is another unique name. In an edit, `[[OLD|NEW]]` marks text
that differs between the revisions. A line `--- FILE` starts another file of the package.
"""


def _parse_templates(text: str) -> dict[str, str]:
    sections = (section.partition("\n") for section in text.split("\n## ")[1:])
    return {title: body for title, _, body in sections}


# Each passes the type of `$value` on.
CARRIERS = _parse_templates("""
## variable
$name = $value
=> $name
## unpacking
$helper, [$name] = 0, [$value]
=> $name
## partial list
$name = []
$name.append($value)
=> $name[0]
## partial dict
$name = {}
for $helper in range(2):
    $name[$helper] = $value
=> $name[0]
## partial list in a class body
$name = []
class $helper:
    $name.append($value)
=> $name[0]
## partial None
$name = None
if bool():
    $name = $value
=> ($name or 0)
## global statement
$name = None
def $helper() -> None:
    global $name
    $name = $value
=> ($name or 0)
## global statement in a method
$name = None
class $helper:
    def run(self) -> None:
        global $name
        $name = $value
=> ($name or 0)
## narrowing
$helper: int | str = 0
$helper = $value
$name = $helper
=> $name
## narrowed attribute
class $helper:
    item: int | str
$helper.item = $value
$name = $helper.item
=> $name
## walrus
if ($name := $value):
    pass
=> $name
## for
for $name in [$value]:
    pass
=> $name
## with
import contextlib
with contextlib.nullcontext($value) as $name:
    pass
=> $name
## match
match [$value]:
    case [$name]:
        pass
=> $name
## try
try:
    $name = $value
finally:
    pass
=> $name
## lambda
$name = lambda: $value
=> $name()
## class variable
class $name:
    item = $value
=> $name.item
## nested class
class $name:
    class Inner:
        def __init__(this) -> None:
            this.item = $value
=> $name.Inner().item
## attribute from a local
class $name:
    def __init__(self) -> None:
        self.other = 0
    def load(self) -> None:
        local = $value
        self.other, self.item = 1, local
=> $name().item
## attribute in a nested function
class $name:
    def __init__(self) -> None:
        def finish() -> None:
            self.item = $value
        finish()
=> $name().item
## attribute as a loop target
class $name:
    def load(self) -> None:
        for self.item in [$value]:
            pass
=> $name().item
## partial attribute
class $name:
    def __init__(self) -> None:
        self.items = []
        self.items.append($value)
=> $name().items[0]
## None in __init__
class $name:
    def __init__(self) -> None:
        self.item = None
    def load(self) -> None:
        self.item = $value
=> ($name().item or 0)
## class variable completed through cls
class $name:
    item = None
    @classmethod
    def load(cls) -> None:
        cls.item = $value
=> ($name.item or 0)
## class variable completed through self
class $name:
    item = None
    def __init__(self) -> None:
        self.item = None
    def load(self) -> None:
        self.item = $value
=> ($name.item or 0)
## base class
class $helper:
    item = $value
class $name($helper):
    pass
=> $name.item
## forward reference
def $name() -> "$helper":
    return $helper()
class $helper:
    item = $value
=> $name().item
## type comment
class $helper:
    item = $value
def $name():
    # type: () -> $helper
    return $helper()
=> $name().item
## type statement
class $helper:
    item = $value
type $helper_alias = list[$helper]
$name: $helper_alias = []
=> $name[0].item
## decorator
from collections.abc import Callable
def $helper[T](value: T) -> Callable[[object], T]:
    return lambda function: value
@$helper($value)
def $name() -> None:
    print()
=> $name
## enum
import enum
class $name(enum.Enum):
    FIRST = $value
=> $name.FIRST.value
## inline configuration
# mypy: no-local-partial-types
$name = []
def $helper() -> None:
    $name.append($value)
=> $name[0]
""")

EDITS = _parse_templates("""
## return type
def $name() -> [[int|str]]:
    raise ValueError
=> $name()
## parameter type
def $name(first: [[int|str]]) -> int:
    return 1
=> $name(1)
## parameter default
def $name(first: int[[ = 0|]]) -> int:
    return 1
=> $name()
## renamed
def $name[[|_old]]() -> int:
    return 1
=> $name()
## type comment
$name = []  # type: list[ [[int|str]] ]
=> $name[0]
## type comment moved
def $name(
    first,[[  # type: str|]]
    second,[[|  # type: str]]
):
    # type: (...) -> int
    return 1
=> $name("a", 1)
## async generator
from typing import Any
async def $name() -> Any:
    print()
    [[yield|print()]]
=> $name().size
## trivial protocol method
from typing import Protocol
class $helper(Protocol):
    def run(self) -> int:
        [[return 1|...]]
class $name($helper):
    pass
=> $name().run()
## protocol attribute assigned
from typing import Protocol
class $helper(Protocol):
    item: int
    def load(self) -> None:
        print()
        [[self.item = 1|print()]]
class $name($helper):
    pass
=> $name().item
## abstract method
import abc
class $name(abc.ABC):
    [[|@abc.abstractmethod]]
    def run(self) -> int:
        return 1
=> $name().run()
## structural match
class $name:
    def [[__len__|size]](self) -> int:
        return 1
=> len($name())
## module as a protocol
from typing import Protocol
from . import backend
class $helper(Protocol):
    def run(self) -> int: ...
def $helper_pick[T](value: T) -> T:
    return value
$name = $helper_pick(backend)
=> $name.$helper_run()
--- backend.py
def $helper_run() -> [[int|str]]:
    raise ValueError
## module passed as a protocol
from typing import Protocol, overload
from . import backend
class $helper(Protocol):
    size: int
@overload
def $helper_pick(value: $helper) -> int: ...
@overload
def $helper_pick(value: object) -> object: ...
def $helper_pick(value: object) -> object:
    return value
$name = $helper_pick(backend)
=> $name
--- backend.py
[[size|length]] = 1
## overloads separated
from typing import overload
@overload
def $name(value: str) -> str: ...
[[|$helper = 1]]
@overload
def $name(value: int) -> int: ...
def $name(value: object) -> object:
    return value
=> $name(1)
## multi-line condition
import sys
if (
    sys.version_info [[>=|<]] (3, 9)
):
    from .first import $name
else:
    from .second import $name
=> $name
--- first.py
$name = 1
--- second.py
$name = "a"
## nested condition
import sys
if sys.version_info >= (3, 9):
    if sys.platform == "none":
        pass
    elif sys.platform [[!=|==]] "other":
        $name = 1
=> $name
## assertion of a platform
import sys
assert sys.platform [[!=|==]] "none"
def $name() -> int:
    return 1
=> $name()
## assertion that narrows
$helper: object = None
assert isinstance($helper, [[int|str]])
$name = $helper
=> $name
## call that never returns
from typing import NoReturn
def $helper() -> [[None|NoReturn]]:
    raise ValueError
$helper()
$name = len("")
=> $name
## exit added
import sys
[[|sys.exit()]]
$name = len("")
=> $name
## statements swapped
$helper: int | str = len("")
[[$name = $helper|$helper = str()]]
[[$helper = str()|$name = $helper]]
=> $name
## __all__
from .first import *
=> $name
--- first.py
__all__ = ["$helper"[[, "$name"|]] ]
$name = $helper = 1
## __all__ extended
from .first import *
=> $name
--- first.py
__all__ = ["$helper"]
__all__.[[append|count]]("$name")
$name = $helper = 1
## star import replaced
from .[[first|second]] import *
=> $name
--- first.py
$name = 1
--- second.py
$name = "a"
## imports swapped
from .[[first|second]] import $name
from .[[second|first]] import $name  # type: ignore
=> $name
--- first.py
$name = 1
--- second.py
$name = "a"
## module __getattr__
def __getattr__(name: str) -> [[int|str]]:
    raise AttributeError
=> $name
## file-level ignore
from .first import $name
=> $name
--- first.py
[[|# type: ignore]]
$name = 1
## inline configuration
from .first import $name
=> $name
--- first.py
[[|# mypy: no-implicit-reexport]]
from .second import $name
--- second.py
$name = 1
## always-true flag
from .first import $name
=> $name
--- first.py
# mypy: always-[[true|false]]=FLAG
FLAG = bool()
if FLAG:
    $name = 1
else:
    $name = "a"
## stub edited
from .first import $name
=> $name
--- first.py
$name = 1
--- first.pyi
$name: [[int|str]]
## stub added
from .first import $name
=> $name
--- first.py
$name = 1
--- [[|first.pyi]]
$name: str
## re-export removed from a stub
from .first import $name
=> $name
--- first.pyi
from .second import $name[[ as $name|]]
--- second.py
$name = 1
## module added
from .first import $name  # type: ignore
=> $name
--- [[|first.py]]
$name = "a"
## module renamed
from . import first as $name
=> $name.$helper
--- [[first.py|second.py]]
$helper = 1
## package shadows a module
from .first import $name
=> $name
--- first.py
$name = 1
--- [[|first/__init__.py]]
$name = "a"
## submodule no longer imported
from . import inner, loader
$name = inner.leaf.$helper
=> $name
--- loader.py
[[import $package.inner.leaf|]]
--- inner/__init__.py
--- inner/leaf.py
$helper = 1
## package alias
import $package.inner.leaf
$name = $package.inner
=> $name.leaf.$helper
--- inner/__init__.py
--- inner/leaf.py
$helper = [[1|"a"]]
## import in a class
class $name:
    from . import first
=> $name.first.$helper
--- first.py
$helper = [[1|"a"]]
## import cycle reordered
from .second import $helper_size as $name
=> $name
--- first.py
import $package.second
$helper_count = len("")
$helper_other = 0
--- second.py
import $package.first
[[|from .first import $helper_other]]
$helper_size = $package.first.$helper_count
## import cycle reordered for a reader
from .first import $helper_size as $name
=> $name
--- first.py
import $package.second
$helper_other = 0
$helper_size = $package.second.$helper_count
--- second.py
import $package.first
[[|from .first import $helper_other]]
$helper_count = len("")
## TYPE_CHECKING import within a cycle
from .second import $helper_size as $name
=> $name
--- first.py
import $package.second
$helper_count = len("")
$helper_other = 0
--- second.py
import typing
import $package.first
if typing.TYPE_CHECKING:
    [[pass|from .first import $helper_other]]
$helper_size = $package.first.$helper_count
## import cycle
from . import first
$helper = len("")
$name = first.$helper_size
=> $name
--- first.py
from . import second
$helper_size = second.$helper_count
--- second.py
[[|from . import first]]
$helper_count = len("")
""")

# Each reads `$name` from the module `$module` of `$package`. `$name` in the last line is replaced too.
IMPORTS = _parse_templates("""
## from import
from $package.$module import $name
=> $name
## relative import with an alias
from .$module import $name as $helper
=> $helper
## star import
from .$module import *
=> $name
## qualified name
import $package.$module
=> $package.$module.$name
## module alias
import $package.$module as $helper
=> $helper.$name
## assigned module
from . import $module
$helper = $module
=> $helper.$name
## line break before the attribute
from . import $module
=> ($module \\
        .$name)
## conditional import
try:
    from .$module import $name
except ImportError:
    raise
=> $name
## re-exported by a star import
from .$helper import $name
=> $name
--- $helper.py
from .$module import *
## re-exported module
from .$helper import $helper_alias
=> $helper_alias.$name
--- $helper.py
from . import $module as $helper_alias
## module in an attribute
from .$helper import $helper_holder
=> $helper_holder().module.$name
--- $helper.py
from . import $module
class $helper_holder:
    def __init__(self) -> None:
        self.module = $module
""")

# Each has an error unless `$value` is an `int`.
CONSUMERS = _parse_templates("""
## return
def $name() -> int:
    return $value
## argument
def $helper(count: int) -> None: ...
class $name:
    def run(self) -> None:
        $helper($value)
## variable
$name: int = $value
## f-string
def $helper(count: int) -> None: ...
def $name() -> str:
    return f"{$helper($value)} items"
""")

# Unrelated statements.
FILLERS = (
    "",
    "$helper = 0",
    "def $helper(count: int) -> int:\n    return count",
    "class $helper:\n    size = 0",
    "print()",
    "import os",
)
