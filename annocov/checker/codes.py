"""mypy's error codes, grouped by how annocov treats them."""

lazy from mypy.errorcodes import error_codes

ASSIGNMENT = "assignment"
IGNORE_WITHOUT_CODE = "ignore-without-code"
METHOD_ASSIGN = "method-assign"
MISC = "misc"
ATTR_DEFINED = "attr-defined"
UNION_ATTR = "union-attr"
IMPORT_NOT_FOUND = "import-not-found"
IMPORT_UNTYPED = "import-untyped"
VAR_ANNOTATED = "var-annotated"
OPERATOR = "operator"
OVERRIDE = "override"
NO_REDEF = "no-redef"
FUNC_RETURNS_VALUE = "func-returns-value"
SYNTAX = "syntax"
NAME_DEFINED = "name-defined"
NO_UNTYPED_CALL = "no-untyped-call"
UNUSED_IGNORE = "unused-ignore"

# An imported module is `Any` to mypy.
IMPORT_CODES = frozenset({IMPORT_NOT_FOUND, IMPORT_UNTYPED, "import"})
# Python itself would raise, whatever the types are.
RUNTIME_FAILURE_CODES = frozenset({SYNTAX, NAME_DEFINED})
# The error is in an ignore comment, not in the code.
IGNORE_COMMENT_CODES = frozenset({UNUSED_IGNORE, IGNORE_WITHOUT_CODE})
# The message may name the function that was called.
CALL_CODES = frozenset(
    {"arg-type", "call-arg", "call-overload", "func-returns-value", "type-var", MISC, NO_UNTYPED_CALL}
)
# Errors in a module, but normal in a REPL.
REPL_ALLOWED_CODES = frozenset(
    {"no-untyped-def", "top-level-await", "unreachable", "untyped-decorator", "used-before-def", NO_REDEF}
)
# Only a module needs to annotate an empty container, to give a typed def a body, or to decode bytes.
MODULE_ONLY_CODES = frozenset({VAR_ANNOTATED, "empty-body", "has-type", "str-bytes-safe"})
# A name is rebound.
REDEFINITION_CODES = frozenset({ASSIGNMENT, NO_REDEF})
# The argument count is wrong.
ARITY_CODES = frozenset({"call-arg", "call-overload"})
# Code that validates its input may raise any exception for these.
VALUE_TYPE_CODES = frozenset({"arg-type", "call-overload", "dict-item", "list-item", "type-var", ASSIGNMENT})
# All names resolve, but the types are incompatible.
TYPE_MISMATCH_CODES = VALUE_TYPE_CODES | {
    *("index", "return-value", "str-format", "type-arg", "valid-type"),
    *(MISC, UNION_ATTR, OPERATOR),
}
# A key or value is incompatible with its container.
CONTAINER_ITEM_CODES = frozenset({"index", "dict-item", "list-item", ASSIGNMENT})
# An item of a list or dict display is incompatible with the expected type.
DISPLAY_ITEM_CODES = frozenset({"dict-item", "list-item", "typeddict-item"})
# The same for a list, set or dict. mypy checks a set display as a call.
COLLECTION_ITEM_CODES = frozenset({"arg-type", "dict-item", "list-item"})
# The codes of the errors that may raise each built-in exception at run time.
CODES_BY_EXCEPTION = {
    "TypeError": VALUE_TYPE_CODES | ARITY_CODES | {"abstract", "index", OPERATOR, MISC},
    "ValueError": VALUE_TYPE_CODES,
    "AttributeError": frozenset({ATTR_DEFINED, UNION_ATTR, MISC}),
    "FrozenInstanceError": frozenset({MISC}),
    "KeyError": frozenset({"index", "typeddict-item"}),
    "IndexError": frozenset({MISC}),
    "NameError": frozenset({NAME_DEFINED}),
    "ImportError": IMPORT_CODES | {ATTR_DEFINED},
    "ModuleNotFoundError": IMPORT_CODES,
}


def list_mypy_codes() -> dict[str, str]:
    """Return what each error code checks, in mypy's words."""
    return {name: code.description.removesuffix(".") for name, code in error_codes.items()}
