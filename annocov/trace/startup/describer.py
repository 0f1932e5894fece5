"""Describe the type of a value without running its code, changing it or keeping a reference to it.

This module runs in the project's interpreter. Classes are compared by identity, since a metaclass may override
`__hash__` and `__eq__`, and their attributes are read through the descriptors of `type`.
"""

from __future__ import annotations

import sys
from _collections import OrderedDict, defaultdict, deque  # type: ignore[import-not-found]
from _weakref import ref
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType
    from typing import Any

    # The fields of `ObservedType`, with a frozenset for each type argument.
    type RawType = tuple[str, str, tuple[frozenset[RawType], ...], int]

_ITEM_LIMITS = (12, 3, 2)  # how many items of a container are read, by nesting depth
_MAX_TUPLE_LENGTH = 8  # a longer tuple is described like a list
_IMMUTABLE_TYPE_FLAG = 1 << 8  # only classes that are written in C have it
_VARARGS_FLAG = 0x04
_MOCK_MODULES = ("unittest.mock", "mock.mock")
_MISSING = object()

_get_mro = vars(type)["__mro__"].__get__
_get_flags = vars(type)["__flags__"].__get__
_get_namespace = vars(type)["__dict__"].__get__
_get_qualname = vars(type)["__qualname__"].__get__
_ModuleType = type(sys)
_get_module_namespace = vars(_ModuleType)["__dict__"].__get__
_FunctionType = type(lambda: None)
_MemberDescriptorType = type(vars(_FunctionType)["__globals__"])
_modules = sys.modules
_STDLIB_MODULES = sys.stdlib_module_names
# The attribute that holds the code object, by the name of the builtin class, which is also the kind of type.
_GENERATOR_KINDS = {"generator": "gi_code", "coroutine": "cr_code", "async_generator": "ag_code"}
_BUILTIN_CALLABLES = ("builtin_function_or_method", "method_descriptor", "wrapper_descriptor", "method-wrapper")


def _get_module_name(cls: type) -> str:
    try:
        name = vars(type)["__module__"].__get__(cls)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def _get_globals(module_name: str) -> dict[str, Any]:
    module = _modules.get(module_name)
    namespace = _get_module_namespace(module) if issubclass(type(module), _ModuleType) else None
    return namespace if type(namespace) is dict else {}


def _find_bound_class(module_name: str, qualname: str) -> type | None:
    """Return the class that `qualname` refers to in the module `module_name`, or None."""
    namespace, value = _get_globals(module_name), None
    for name in qualname.split("."):
        value = namespace.get(name)
        if not issubclass(type(value), type):
            return None
        namespace = _get_namespace(value)
    return value


def _find_class_attribute(cls: type, name: str) -> object:
    for base in _get_mro(cls):
        if (value := _get_namespace(base).get(name, _MISSING)) is not _MISSING:
            return value
    return _MISSING


class TypeDescriber:
    """A converter from values to `RawType`s. `new_classes` has the records of the classes that were not yet written."""

    def __init__(self, find_function_name: Callable[[CodeType], str]) -> None:
        self.new_classes: set[tuple[object, ...]] = set()
        # Only these names are recorded: the name of a class that a call creates may be a value of the program.
        self.class_statement_names: set[str] = set()
        self.global_names = {name for module_name in list(_modules) for name in _get_globals(module_name)}
        self._find_function_name = find_function_name
        self._classes: dict[int, tuple[Callable[[], object], RawType, Any]] = {}

    def describe_value(self, value: Any, depth: int = 0) -> RawType:
        cls = type(value)
        entry = self._classes.get(id(cls))
        if entry is None or entry[0]() is not cls:
            entry = self._register_class(cls)
        _, plain_type, describe = entry
        return plain_type if describe is None else describe(value, plain_type[1], depth)

    def describe_attribute(self, instance: object, name: str) -> RawType | None:
        """Return the type of `instance.name`, or None if it is unset or only a descriptor can read it."""
        descriptor_class = type(_find_class_attribute(type(instance), name))
        is_slot = descriptor_class is _MemberDescriptorType
        if not is_slot and _find_class_attribute(descriptor_class, "__get__") is not _MISSING:
            return None
        try:
            return self.describe_value(object.__getattribute__(instance, name))
        except AttributeError:
            return None

    def describe_instance(self, cls: type) -> RawType:
        """Return the type of an instance of `cls`, without type arguments."""
        entry = self._classes.get(id(cls))
        return (entry if entry and entry[0]() is cls else self._register_class(cls))[1]

    def _is_name_in_source(self, cls: type, module_name: str, qualname: str, file: str) -> bool:
        """Return whether the name of `cls` comes from source code, and identifies no other class."""
        if _get_flags(cls) & _IMMUTABLE_TYPE_FLAG:
            return True
        bound_class = _find_bound_class(module_name, qualname)
        if bound_class is not cls:
            return bound_class is None and qualname in self.class_statement_names and module_name in _modules
        is_compiled = file.endswith((".so", ".pyd")) or module_name.partition(".")[0] in _STDLIB_MODULES
        return is_compiled or qualname in self.class_statement_names or qualname in self.global_names

    def _register_class(self, cls: type) -> tuple[Callable[[], object], RawType, Any]:
        module_name, qualname = _get_module_name(cls), str.__str__(_get_qualname(cls))
        file = _get_globals(module_name).get("__file__")
        file = file if type(file) is str else ""
        bases = [base for base in _get_mro(cls) if base is not cls and base is not object]
        base_keys = tuple(self.describe_instance(base)[1] for base in bases)
        is_mock = any(_get_module_name(base) in _MOCK_MODULES for base in (cls, *bases))
        is_module_valid = all(part.replace("-", "_").isidentifier() for part in module_name.split("."))
        if is_module_valid and self._is_name_in_source(cls, module_name, qualname, file):
            key = f"{module_name}:{qualname}"
        else:
            named_base = next((key for key in base_keys if not key.startswith("<")), "builtins:object")
            key, module_name, qualname, file = f"<dynamic {named_base}>", "", "", ""
        self.new_classes.add((key, module_name, qualname, file, base_keys, is_mock))
        entry = self._classes[id(cls)] = ref(cls), ("instance", key, (), -1), self._select_describer(cls, qualname)
        return entry

    def _select_describer(self, cls: type, qualname: str) -> Callable[[Any, str, int], RawType] | None:
        """Return the method that describes the structure of an instance of `cls`, or None if it has none."""
        if issubclass(cls, type):
            return self._describe_class
        if cls is tuple:
            return self._describe_tuple
        if cls is dict or cls is defaultdict or cls is OrderedDict:
            return self._describe_mapping
        if cls is deque:
            return self._describe_collection
        if not _get_flags(cls) & _IMMUTABLE_TYPE_FLAG or _get_module_name(cls) != "builtins":
            return None
        if qualname in ("list", "set", "frozenset", "dict_keys", "dict_values"):
            return self._describe_collection
        if qualname in ("function", "method", *_BUILTIN_CALLABLES):
            return self._describe_callable
        return self._describe_generator if qualname in _GENERATOR_KINDS else None

    def describe_items(self, items: Iterable[object], size: int, depth: int) -> frozenset[RawType]:
        """Return the types in a sample of `items`, which is a builtin container of length `size`."""
        limit = _ITEM_LIMITS[depth]
        if size > limit and (type(items) is list or type(items) is tuple):
            sample = [*items[: -1 : -(-size // (limit - 1))], *items[-1:]]  # evenly spaced, and the last
        else:
            sample = list(islice(items, limit))
        return frozenset([self.describe_value(item, depth + 1) for item in sample])

    def _describe_class(self, value: type, key: str, depth: int) -> RawType:
        return "class", self.describe_instance(value)[1], (), -1

    def _describe_collection(self, value: Any, key: str, depth: int) -> RawType:
        if depth == len(_ITEM_LIMITS):
            return "instance", key, (), -1
        return "instance", key, (self.describe_items(value, len(value), depth),), -1

    def _describe_tuple(self, value: tuple[object, ...], key: str, depth: int) -> RawType:
        if depth == len(_ITEM_LIMITS) or len(value) > _MAX_TUPLE_LENGTH:
            return self._describe_collection(value, key, depth)
        return "tuple", key, tuple([frozenset((self.describe_value(item, depth + 1),)) for item in value]), -1

    def _describe_mapping(self, value: dict[object, object], key: str, depth: int) -> RawType:
        if depth == len(_ITEM_LIMITS):
            return "instance", key, (), -1
        keys, values = dict.keys(value), dict.values(value)  # the iterators of an OrderedDict would hash its keys
        size = len(value)
        return "instance", key, (self.describe_items(keys, size, depth), self.describe_items(values, size, depth)), -1

    def _describe_callable(self, value: Any, key: str, depth: int) -> RawType:
        is_bound = key == "builtins:method"
        function = value.__func__ if is_bound else value
        if type(function) is not _FunctionType:
            return "callable", "", (), -1
        code = function.__code__
        parameter_count = -1 if code.co_flags & _VARARGS_FLAG else max(code.co_argcount - is_bound, 0)
        return "callable", self._find_function_name(code), (), parameter_count

    def _describe_generator(self, value: object, key: str, depth: int) -> RawType:
        kind = key.removeprefix("builtins:")
        return kind, self._find_function_name(getattr(value, _GENERATOR_KINDS[kind])), (), -1
