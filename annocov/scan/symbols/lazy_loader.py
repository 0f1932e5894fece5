"""Parse a call to `lazy_loader.attach` or `attach_stub`, which creates a package's `__getattr__`."""

from collections.abc import Mapping
from typing import NamedTuple

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.facts import STUB_IMPORTS_MARKER
from annocov.scan.symbols.dunder_all import DunderAllEvaluator
from annocov.scan.syntax.nodes import get_dotted_name, get_string_value, get_targets, iter_target_names

_ATTACH_PARAMETERS = ("package_name", "submodules", "submod_attrs")


class LazyLoaderCall(NamedTuple):
    """The relative module that each lazy name comes from, and the resulting `__all__`."""

    modules_by_name: dict[str, str]
    dunder_all: DunderAllEvaluator


def _map_arguments(call: cst.Call) -> dict[str, cst.BaseExpression]:
    arguments = {name: arg.value for name, arg in zip(_ATTACH_PARAMETERS, call.args, strict=False) if not arg.keyword}
    arguments |= {arg.keyword.value: arg.value for arg in call.args if arg.keyword}
    return {name: value for name, value in arguments.items() if get_dotted_name(value) != "None"}


def _add_names(call: LazyLoaderCall, names: cst.BaseExpression, module: str) -> None:
    start_index = len(call.dunder_all.names)
    call.dunder_all.add_list(names)
    call.modules_by_name.update(dict.fromkeys(call.dunder_all.names[start_index:], module))


def _add_submodule_attributes(call: LazyLoaderCall, mapping: cst.BaseExpression) -> None:
    mapping = call.dunder_all.variable_values.get(get_dotted_name(mapping) or "", mapping)
    if not isinstance(mapping, cst.Dict):
        call.dunder_all.is_static = False
        return
    for element in mapping.elements:
        if isinstance(element, cst.DictElement) and (module := get_string_value(element.key)):
            _add_names(call, element.value, f".{module}")
        else:
            call.dunder_all.is_static = False


def parse_lazy_loader_call(node: cst.CSTNode, values: Mapping[str, cst.BaseExpression]) -> LazyLoaderCall | None:
    """Parse `node`, or return None for other statements. `values` holds earlier variables."""
    if type(node) is not cst.Assign or type(node.value) is not cst.Call:
        return None
    callee = get_last_name(get_dotted_name(node.value.func) or "")
    if callee not in ("attach", "attach_stub") or "__getattr__" not in iter_target_names(get_targets(node)[0]):
        return None
    call = LazyLoaderCall({}, DunderAllEvaluator(values))
    if callee == "attach_stub":
        call.dunder_all.referenced_lists.append(STUB_IMPORTS_MARKER)
        return call
    arguments = _map_arguments(node.value)
    call.dunder_all.is_static = not any(arg.star for arg in node.value.args)
    if "submodules" in arguments:
        _add_names(call, arguments["submodules"], ".")
    if "submod_attrs" in arguments:
        _add_submodule_attributes(call, arguments["submod_attrs"])
    return call
