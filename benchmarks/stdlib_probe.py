"""Print, as JSON, which annotation operations this interpreter supports for each public standard library type.

Standard input maps each module to extra names to try, since `dir` omits deprecated ones.
This runs on every Python from 3.7, so it must keep to the syntax of 3.7.
"""

from __future__ import annotations

import importlib
import inspect
import json
import sys
import typing
import warnings
from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any

# These tuples are named because the formatter would remove their parentheses in `except`, which needs Python 3.14.
EVALUATION_ERRORS = (TypeError, SyntaxError)
PLATFORM_ERRORS = (AttributeError, ValueError)  # such as from importing `ctypes.wintypes` outside Windows
TYPE_VARIABLES = tuple(vars(typing)["TypeVar"](name) for name in "ABCDEF")  # the last stands for any larger count
CHECKING_CLASSES = ("Annotated", "Callable")  # these count their arguments in `__class_getitem__`
# Valid positional arguments for each of typing's factories, and a valid value for each keyword of any of them.
FACTORY_ARGUMENTS: dict[str, tuple[object, ...]] = {
    "TypeVar": ("T",),
    "ParamSpec": ("P",),
    "TypeVarTuple": ("Ts",),
    "TypeAliasType": ("Alias", int),
    "TypedDict": ("Row", {"key": int}),
}
KEYWORD_VALUES = {
    **dict.fromkeys(("bound", "default", "extra_items"), int),
    **dict.fromkeys(("covariant", "contravariant", "infer_variance", "total", "closed"), True),
    "type_params": (),
}


def can_evaluate(operation: Callable[[], object]) -> bool:
    try:
        operation()
    except EVALUATION_ERRORS:
        return False
    return True


def list_supported_operations(value: Any) -> list[str]:
    has_subscript = hasattr(type(value), "__getitem__") or hasattr(value, "__class_getitem__")
    support = {
        "exists": True,
        "subscript": has_subscript or (value is type and can_evaluate(lambda: value[int])),
        "union": can_evaluate(lambda: value | None),
        "union_with_string": can_evaluate(lambda: value | "Name"),
    }
    return [name for name, is_supported in support.items() if is_supported]


def can_take_argument_count(value: Any, count: int) -> bool:
    """Return whether `value[...]` takes `count` arguments, as types or in the form of `Callable` or `Concatenate`."""
    first, *others = arguments = TYPE_VARIABLES[:count]
    forms = [arguments, ([first], *others)]
    if hasattr(typing, "ParamSpec"):
        forms.append((*arguments[:-1], vars(typing)["ParamSpec"]("P")))
    return any(can_evaluate(partial(getitem, value, form if count > 1 else form[0])) for form in forms)


def list_argument_counts(name: str, value: object) -> list[int] | None:
    """Return the numbers of type arguments that `value` takes, or None if it is not a type that checks them."""
    if type(value).__module__ != "typing" and not hasattr(value, "__parameters__") and name not in CHECKING_CLASSES:
        return None
    return [count for count in range(1, len(TYPE_VARIABLES) + 1) if can_take_argument_count(value, count)]


def list_factory_keywords() -> dict[str, dict[str, bool]]:
    """Return whether each of typing's factories takes each of `KEYWORD_VALUES`."""
    return {
        f"typing.{name}": {
            keyword: can_evaluate(partial(getattr(typing, name), *arguments, **{keyword: value}))
            for keyword, value in KEYWORD_VALUES.items()
        }
        for name, arguments in FACTORY_ARGUMENTS.items()
        if hasattr(typing, name)
    }


def is_type_like(module_name: str, name: str, value: object) -> bool:
    """Return whether `value` is a public type, or is often mistaken for one, like `threading.Lock` or `callable`."""
    if name.startswith("_") or inspect.ismodule(value):
        return False
    if inspect.isclass(value) or type(value).__module__ == "typing":
        return True
    return inspect.isroutine(value) and (name[0].isupper() or module_name in ("builtins", "typing"))


def main() -> None:
    warnings.simplefilter("ignore")
    operations_by_name: dict[str, list[str]] = {}
    unbuilt_modules = []
    argument_counts = {}
    for module_name, extra_names in json.load(sys.stdin).items():
        try:
            module = importlib.import_module(module_name)
        except ImportError as error:
            if not f"{module_name}.".startswith(f"{error.name}."):
                unbuilt_modules.append(module_name)
            continue
        except PLATFORM_ERRORS:
            unbuilt_modules.append(module_name)
            continue
        operations_by_name[module_name] = ["exists"]
        for name in {*dir(module), *getattr(module, "__all__", ()), *extra_names}:
            value = getattr(module, name, None)
            if is_type_like(module_name, name, value):
                operations_by_name[f"{module_name}:{name}"] = list_supported_operations(value)
                counts = list_argument_counts(name, value)
                if counts is not None and "subscript" in operations_by_name[f"{module_name}:{name}"]:
                    argument_counts[f"{module_name}.{name}"] = counts
            elif hasattr(module, name):
                operations_by_name[f"{module_name}:{name}"] = []
    result = {
        "minor": sys.version_info[1],
        "operations": operations_by_name,
        "unbuilt_modules": unbuilt_modules,
        "argument_counts": argument_counts,
        "keywords": list_factory_keywords(),
    }
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
