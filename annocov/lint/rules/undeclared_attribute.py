"""`undeclared-attribute`: a public instance attribute whose type is neither annotated nor inferred."""

from collections.abc import Iterator

from annocov.dotted_names import get_parent_name
from annocov.lint.context import LintContext, Violation
from annocov.scan.facts import FunctionFacts
from annocov.semantic.module_finder import is_stdlib
from annocov.semantic.resolver import Symbol


def _is_unknown_base(base: Symbol) -> bool:
    return base.kind != "class" and not (base.kind == "external" and is_stdlib(base.name.replace("_extensions", "")))


def _collect_typed_classes(context: LintContext, path: str) -> set[str]:
    """Return the classes in the module of `path` that have an annotation. The report covers the others."""
    files = context.resolver.modules_by_path[path].facts_by_path.values()
    functions = (function for facts in files for function in facts.functions)
    names = {get_parent_name(function.name) for function in functions if any(function.annotations)}
    classes = (cls for facts in files for cls in facts.classes)
    return names | {cls.name for cls in classes if any(attribute.is_annotated for attribute in cls.attributes)}


def find_violations(context: LintContext) -> Iterator[Violation]:
    for path, facts in context.facts_by_path.items():
        methods = {function.line: function for function in facts.functions}
        typed_classes = _collect_typed_classes(context, path)
        for attribute in context.project.calculator.measure_variables(path):
            if not (attribute.is_missing and attribute.class_name and attribute.class_name in typed_classes):
                continue
            stores = [
                store
                for store in attribute.assignments
                if store.method_line and _is_instance_method(methods[store.method_line])
            ]
            owner = Symbol("class", attribute.module, attribute.class_name)
            bases = context.resolver.get_mro(owner)[1:]
            # A third-party base may declare an attribute that a method other than `__init__` only reassigns.
            if any(map(_is_unknown_base, bases)):
                stores = [store for store in stores if methods[store.method_line or 0].name.endswith(".__init__")]
            if stores:
                message = f"{stores[0].name} is set on the instance, but {owner.name} does not declare it"
                yield Violation(path, stores[0].line, stores[0].column, message, attribute.name)


def _is_instance_method(method: FunctionFacts) -> bool:
    return "classmethod" not in method.decorators and not method.name.endswith((".__new__", ".__init_subclass__"))
