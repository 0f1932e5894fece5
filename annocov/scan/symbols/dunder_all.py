"""Evaluate the statements that build `__all__`."""

from collections.abc import Mapping

import libcst as cst

from annocov.dotted_names import get_last_name
from annocov.scan.facts import DunderAllAction, DunderAllOperation
from annocov.scan.syntax.nodes import get_dotted_name, get_string_value, get_targets, iter_target_names


class DunderAllEvaluator:
    """The names and lists that `__all__` expressions add. `values` holds earlier variables."""

    def __init__(self, values: Mapping[str, cst.BaseExpression]) -> None:
        self.variable_values = dict(values)
        self.names: list[str] = []
        self.referenced_lists: list[str] = []
        self.is_static = True

    def build_operation(self, line: int, action: DunderAllAction, is_conditional: bool) -> DunderAllOperation:
        """Build the operation. A conditional "set" becomes "add", so that all branches of an `if` count."""
        if action == "set" and is_conditional:
            action = "add"
        return DunderAllOperation(line, action, tuple(self.names), tuple(self.referenced_lists), self.is_static)

    def add_name(self, node: cst.BaseExpression) -> None:
        if (text := get_string_value(node)) is not None:
            self.names.append(text)
        elif isinstance(node, cst.Attribute) and node.attr.value == "__name__":
            self.names.append(get_last_name(get_dotted_name(node.value) or ""))
        else:
            self.is_static = False

    def add_list(self, node: cst.BaseExpression) -> None:
        if isinstance(node, cst.List | cst.Tuple | cst.Set):
            for element in node.elements:
                if isinstance(element, cst.StarredElement):
                    self.add_list(element.value)
                else:
                    self.add_name(element.value)
        elif isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add | cst.BitOr):
            self.add_list(node.left)
            self.add_list(node.right)
        elif isinstance(node, cst.Call):
            self._add_call(node)
        elif not (name := get_dotted_name(node)):
            self.is_static = False
        elif name in self.variable_values:
            self.add_list(self.variable_values.pop(name))
        else:
            self.referenced_lists.append(name)

    def _add_call(self, call: cst.Call) -> None:
        callee = call.func
        method = callee.attr.value if isinstance(callee, cst.Attribute) and not call.args else None
        if get_dotted_name(callee) in ("list", "tuple", "sorted", "set") and len(call.args) <= 1:
            for argument in call.args:
                self.add_list(argument.value)
        elif isinstance(callee, cst.Attribute) and method == "copy":
            self.add_list(callee.value)
        elif isinstance(callee, cst.Attribute) and method == "split" and (text := get_string_value(callee.value)):
            self.names += text.split()
        else:
            self.is_static = False


def is_dunder_all_unpacking(node: cst.CSTNode) -> bool:
    return any("__all__" in iter_target_names(target) for target in get_targets(node) if not get_dotted_name(target))


def _evaluate_assignment(node: cst.Assign | cst.AnnAssign, evaluator: DunderAllEvaluator) -> DunderAllAction | None:
    targets = get_targets(node)
    if node.value and "__all__" in map(get_dotted_name, targets):
        evaluator.add_list(node.value)
        return "set"
    if is_dunder_all_unpacking(node):
        evaluator.is_static = False
        return "set"
    if any(isinstance(target, cst.Subscript) and get_dotted_name(target.value) == "__all__" for target in targets):
        evaluator.is_static = False
        return "add"
    return None


def _evaluate_method_call(call: cst.Call, evaluator: DunderAllEvaluator) -> DunderAllAction | None:
    owner, _, method = (get_dotted_name(call.func) or "").partition(".")
    if owner != "__all__" or method in ("sort", "reverse"):
        return None
    if method in ("append", "insert", "remove") and call.args:
        evaluator.add_name(call.args[-1].value)
    elif method == "extend" and call.args:
        evaluator.add_list(call.args[0].value)
    else:
        evaluator.is_static = False
    return "remove" if method == "remove" else "add"


def parse_dunder_all_operation(
    node: cst.CSTNode, line: int, is_conditional: bool, values: Mapping[str, cst.BaseExpression]
) -> DunderAllOperation | None:
    """Return the change that `node` makes to `__all__`, or None if it makes none."""
    evaluator, action = DunderAllEvaluator(values), None
    if isinstance(node, cst.Assign | cst.AnnAssign):
        action = _evaluate_assignment(node, evaluator)
    elif isinstance(node, cst.AugAssign) and get_dotted_name(node.target) == "__all__":
        action = "remove" if isinstance(node.operator, cst.SubtractAssign) else "add"
        evaluator.add_list(node.value)
    elif isinstance(node, cst.Expr) and isinstance(node.value, cst.Call):
        action = _evaluate_method_call(node.value, evaluator)
    return evaluator.build_operation(line, action, is_conditional) if action else None
