"""Classify each of mypy's messages. A test fails when a release of mypy adds one that these tables lack."""

import re
from collections.abc import Iterator
from functools import cache

lazy from mypy import message_registry

from annocov.checker.diagnostics import ErrorKind

_ACTUAL, _EXPECTED, _NAME = '"(?P<actual>.*?)"', '"(?P<expected>.*)"', '"(?P<name>[^"]*)"'
_ARGUMENT = rf"Argument (?:(?P<position>\d+)|{_NAME})"
_INCOMPATIBLE_TYPE = f"incompatible type {_ACTUAL}; expected (?:type )?{_EXPECTED}"
_EXPRESSION_TYPE = rf"\(expression has type {_ACTUAL}, .* {_EXPECTED}\)"
_NO_ATTRIBUTE = f"has no attribute {_NAME}"
_SUPERTYPE = r'supertype "(?P<owner>[\w.]+)"'

# By error code and kind, the pattern for each method of mypy's `MessageBuilder`, or for another of mypy's modules.
# The patterns of a code are tried in order, at the start of the message.
FORMATS: dict[tuple[str, ErrorKind], dict[str, str]] = {
    ("name-defined", ErrorKind.UNDEFINED_NAME): {"mypy.semanal": f"Name {_NAME}"},
    ("valid-type", ErrorKind.INVALID_TYPE): {"type_parameters_should_be_declared": rf"(?:\w+ {_NAME})?"},
    ("syntax", ErrorKind.INVALID_TYPE): {"mypy.parse": "Syntax error in type|Invalid type"},
    ("type-arg", ErrorKind.INVALID_TYPE): {"mypy.typeanal": f"{_NAME} expects|Bad number"},
    ("type-var", ErrorKind.RELATED_USAGE): {"incompatible_typevar_value": "Value of type variable"},
    ("return-value", ErrorKind.INCOMPATIBLE_RETURN): {
        "try_report_long_tuple_assignment_error": rf".*\(got {_ACTUAL}, expected {_EXPECTED}\)",
        "generate_incompatible_tuple_error": "",
    },
    ("assignment", ErrorKind.INCOMPATIBLE_DEFAULT): {
        "mypy.checker": rf"Incompatible default for \w+ {_NAME}(?: \(default has type {_ACTUAL},)?"
    },
    ("assignment", ErrorKind.OTHER): {"mypy.checker": ".*, base class "},
    ("assignment", ErrorKind.INCOMPATIBLE_VALUE): {"incompatible_argument": f".*{_EXPRESSION_TYPE}"},
    ("arg-type", ErrorKind.INCOMPATIBLE_VALUE): {
        "incompatible_argument": f"(?:{_ARGUMENT} .*?|Argument )has {_INCOMPATIBLE_TYPE}"
    },
    ("arg-type", ErrorKind.INVALID_DOUBLE_STAR): {
        "invalid_keyword_var_arg": rf"Argument after \*\*(?:.*, not {_ACTUAL}$)?"
    },
    ("arg-type", ErrorKind.OTHER): {"first_argument_for_super_must_be_type": 'Argument 1 for "super"'},
    ("list-item", ErrorKind.INCOMPATIBLE_VALUE): {"incompatible_argument": f".*{_INCOMPATIBLE_TYPE}"},
    ("dict-item", ErrorKind.INCOMPATIBLE_VALUE): {"incompatible_argument": f".*{_INCOMPATIBLE_TYPE}"},
    ("typeddict-item", ErrorKind.MISSING_KEY): {"typeddict_key_not_found": f"TypedDict {_ACTUAL} has no key"},
    ("typeddict-item", ErrorKind.INCOMPATIBLE_VALUE): {
        "mypy.checkexpr": f"Incompatible types {_EXPRESSION_TYPE}",
        "incompatible_argument": f"Value of .* {_INCOMPATIBLE_TYPE}",
        "typeddict_setdefault_arguments_inconsistent": f"{_ARGUMENT} .* {_INCOMPATIBLE_TYPE}",
        "unexpected_typeddict_keys": "Missing |Expected ",
    },
    ("typeddict-item", ErrorKind.RELATED_USAGE): {
        "unsupported_target_for_star_typeddict": "Unsupported type",
        "non_required_keys_absent_with_star": "Non-required",
    },
    ("typeddict-unknown-key", ErrorKind.MISSING_KEY): {"typeddict_key_not_found": f"TypedDict {_ACTUAL} has no key"},
    ("typeddict-unknown-key", ErrorKind.INCOMPATIBLE_VALUE): {"unexpected_typeddict_keys": ""},
    ("attr-defined", ErrorKind.MISSING_MODULE_ATTRIBUTE): {
        "has_no_attr": f'Module (?:"(?P<owner>[^"]*)" )?{_NO_ATTRIBUTE}'
    },
    ("attr-defined", ErrorKind.MISSING_ATTRIBUTE): {"has_no_attr": f"{_ACTUAL} {_NO_ATTRIBUTE}"},
    # The receiver's type is invalid or is an overloaded function, or the name is not exported.
    ("attr-defined", ErrorKind.OTHER): {"has_no_attr": f".* {_NO_ATTRIBUTE}|.* explicitly export"},
    ("union-attr", ErrorKind.MISSING_ATTRIBUTE): {
        "has_no_attr": f"Item .*? of (?:the upper bound )?{_ACTUAL} (?:of type .* )?{_NO_ATTRIBUTE}"
    },
    # mypy does not quote an invalid type, such as `Tensor?`, or a module.
    ("union-attr", ErrorKind.OTHER): {"has_no_attr": f"Item .* {_NO_ATTRIBUTE}"},
    ("index", ErrorKind.INCOMPATIBLE_VALUE): {
        "invalid_index_type": f'Invalid index type {_ACTUAL} for "(?P<receiver>.*)"; expected type {_EXPECTED}'
    },
    ("index", ErrorKind.UNSUPPORTED_OPERAND): {"has_no_attr": rf'[^"]*{_ACTUAL}(?: is not indexable|\)$)'},
    ("index", ErrorKind.OTHER): {"has_no_attr": "Value of type .* is not indexable|Unsupported target for indexed"},
    ("operator", ErrorKind.UNSUPPORTED_OPERAND): {
        "unsupported_operand_types": rf".* for (?P<operator>\S+) \({_ACTUAL} and {_EXPECTED}\)$",
        "unsupported_left_operand": rf"Unsupported .*? \({_ACTUAL}\)$",
        "not_callable": f"{_ACTUAL} not callable",
    },
    ("operator", ErrorKind.RELATED_USAGE): {
        "has_no_attr": "Unsupported |Cannot call function of unknown",
        "no_variant_matches_arguments": "No overload variant",
    },
    ("call-arg", ErrorKind.WRONG_ARGUMENTS): {
        "too_few_arguments": "Too few|Missing positional",
        "missing_named_argument": "Missing named",
        "too_many_arguments": "Too many arguments",
        "too_many_positional_arguments": "Too many positional",
        "unexpected_keyword_argument_for_function": "Unexpected keyword",
    },
    ("call-overload", ErrorKind.NO_MATCHING_OVERLOAD): {"no_variant_matches_arguments": "No overload variant"},
    ("call-overload", ErrorKind.OTHER): {"no_variant_matches_arguments": "Unexpected keyword|All overload variants"},
    ("override", ErrorKind.PARAMETER_OVERRIDE): {
        "argument_incompatible_with_supertype": f"{_ARGUMENT} .*?{_SUPERTYPE}.* {_EXPECTED}"
    },
    ("override", ErrorKind.RETURN_OVERRIDE): {
        "return_type_incompatible_with_supertype": f"Return type {_ACTUAL} of .* type {_EXPECTED} in {_SUPERTYPE}"
    },
    ("override", ErrorKind.SIGNATURE_OVERRIDE): {
        "signature_incompatible_with_supertype": f"Signature of .*{_SUPERTYPE}",
        "overload_signature_incompatible_with_supertype": "Signature of ",
        "incompatible_setter_override": "Incompatible override",
    },
    ("str-format", ErrorKind.UNSUPPORTED_VALUE): {
        "mypy.checkstrformat": f".*{_EXPRESSION_TYPE}",
        "requires_int_or_char": '".c" requires int or',
        "requires_int_or_single_byte": '".c" requires an integer',
    },
    ("misc", ErrorKind.INCOMPATIBLE_RETURN): {
        "mypy.checkexpr": rf'.* "yield.*?" \(actual type {_ACTUAL}, expected type {_EXPECTED}\)'
    },
    ("misc", ErrorKind.INCOMPATIBLE_VALUE): {
        "incompatible_argument": r'(?:Generator|.* comprehension) has .*? type (?:"|\w+\[)(?P<actual>.*?)["\]]; '
        r'expected (?:type )?(?:"|\w+\[)(?P<expected>.*)["\]]'
    },
    ("misc", ErrorKind.UNSUPPORTED_OPERAND): {
        "not_callable": f"{_ACTUAL} not callable",
        "mypy.checkexpr": rf'.* "await" \(actual type {_ACTUAL},',
    },
    ("misc", ErrorKind.UNSUPPORTED_VALUE): {
        "type_not_iterable": f"{_ACTUAL} object is not iterable",
        "yield_from_invalid_operand_type": f'"yield from" can.* to {_ACTUAL}$',
        "wrong_number_values_to_unpack": "Need more than|Too many values",
    },
    ("misc", ErrorKind.INVALID_STAR): {"invalid_var_arg": "Expected iterable"},
    ("misc", ErrorKind.INCONSISTENT_OVERLOADS): {
        "overloaded_signatures_typevar_specific": "Overloaded function implementation cannot satisfy",
        "overloaded_signatures_param_specific": "Overloaded function implementation does not",
        "overloaded_signatures_ret_specific": "Overloaded function implementation cannot produce",
    },
    ("misc", ErrorKind.INVALID_TYPE): {
        "incompatible_conditional_function_def": "All conditional function",
        "operator_method_signatures_overlap": "Signatures of .* overlapping",
        "signatures_incompatible": "Signatures of .* incompatible",
        "invalid_signature": "Invalid signature",
        "invalid_signature_for_special_method": "Invalid signature",
        "tvar_without_default_type": ".* cannot appear after",
        "final_without_value": "Final name must",
        "protocol_members_cant_be_final": "Protocol member cannot",
    },
    ("misc", ErrorKind.RELATED_USAGE): {
        "has_no_attr": "Member .* not assignable|The type .* not generic",
        "too_many_arguments_from_typed_dict": "Extra argument",
        "incompatible_operator_assignment": "Result type of",
        "could_not_infer_type_arguments": "Cannot infer (?:value|function)",
        "no_formal_self": "Attribute function",
        "incompatible_self_argument": "Invalid self argument",
        "read_only_property": "Property .* read-only",
        "unsupported_type_type": "Cannot instantiate type",
        "unexpected_typeddict_keys": "Unexpected TypedDict|Expected .* but found",
        "typeddict_key_not_found": ".* not a valid TypedDict key",
        "typeddict_context_ambiguous": "Type of TypedDict",
        "typeddict_key_cannot_be_deleted": ".* cannot be deleted",
    },
    ("misc", ErrorKind.OTHER): {
        "duplicate_argument_value": ".* gets multiple values",
        "deleted_as_rvalue": "Trying to read deleted",
        "deleted_as_lvalue": "Assignment to variable",
        "incompatible_type_application": "Type application",
        "undefined_in_superclass": ".* undefined in superclass",
        "cannot_determine_type_in_base": "Cannot determine type",
        "base_class_definitions_incompatible": "Definition of",
        "cant_assign_to_classvar": "Cannot assign to class variable",
        "cant_assign_to_final": "Cannot assign to final",
        "cant_override_final": "Cannot override final",
        "final_cant_override_writable": "Cannot override writable",
        "no_overridable_method": "Method .* marked as an override",
        "overload_inconsistently_applies_decorator": "Overload does not consistently",
        "forward_operator_not_callable": "Forward operator",
        "type_arguments_not_allowed": "Parameterized generics",
        "disallowed_any_type": 'Expression (?:has type|type contains) "Any"',
        "untyped_decorated_function": "Function is untyped|Type of decorated function",
        "bad_proto_variance": ".* used in protocol",
        "cannot_use_function_with_type": r"Cannot use \w+\(\) with",
        "report_non_method_protocol": "Only protocols that",
    },
}

# By kind, the codes whose remaining messages all have that kind, with the methods that report them.
CODES_BY_KIND: dict[ErrorKind, dict[str, str]] = {
    ErrorKind.INVALID_TYPE: {"nonetype-type": ""},
    ErrorKind.MISSING_RETURN: {"return": ""},
    ErrorKind.INVALID_RETURN_TYPE: {"exit-return": "incorrect__exit__return", "narrowed-type-not-subtype": ""},
    ErrorKind.NONE_RESULT_USED: {"func-returns-value": "does_not_return_value"},
    ErrorKind.UNSUPPORTED_VALUE: {"str-unpack": "unpacking_strings_disallowed"},
    ErrorKind.INCONSISTENT_OVERLOADS: {
        "overload-overlap": "overloaded_signatures_overlap",
        "overload-cannot-match": "overloaded_signature_will_never_match",
    },
    ErrorKind.RELATED_USAGE: {
        "assert-type": "assert_type_fail",
        "comparison-overlap": "dangerous_comparison",
        "literal-required": "typeddict_key_must_be_string_literal",
        "type-abstract": "concrete_only_assign concrete_only_call",
        "typeddict-readonly-mutated": "readonly_keys_mutated",
    },
    ErrorKind.OTHER: {
        "abstract": "cannot_instantiate_abstract_class",
        "exhaustive-match": "match_statement_inexhaustive_match",
        "explicit-any": "explicit_any",
        "explicit-override": "explicit_override_decorator_missing",
        "has-type": "cannot_determine_type",
        "method-assign": "cant_assign_to_method",
        "no-any-return": "incorrectly_returning_any",
        "no-any-unimported": "unimported_type_becomes_any",
        "no-untyped-call": "untyped_function_call",
        "possibly-undefined": "variable_may_be_undefined",
        "redundant-cast": "redundant_cast",
        "redundant-expr": "redundant_expr",
        "safe-super": "unsafe_super",
        "str-format": "too_few_string_formatting_arguments too_many_string_formatting_arguments key_not_in_mapping "
        "unsupported_placeholder string_interpolation_with_star_and_key string_interpolation_mixing_key_and_non_keys",
        "unreachable": "unreachable_statement unreachable_right_operand impossible_intersection "
        "iteration_dependent_errors",
        "untyped-decorator": "typed_function_untyped_decorator",
        "used-before-def": "var_used_before_def",
        "var-annotated": "need_annotation_for_var",
    }
    | dict.fromkeys(
        """
        annotation-unchecked await-not-async deprecated empty-body ignore-without-code import import-not-found
        import-untyped maybe-unrecognized-str-typeform metaclass mutable-override name-match no-overload-impl no-redef
        no-untyped-def performance-limit prop-decorator redundant-self str-bytes-safe syntax top-level-await truthy-bool
        truthy-function truthy-iterable unimported-reveal unused-awaitable unused-coroutine unused-ignore valid-newtype
        """.split(),  # noqa: SIM905 - a table
        "",
    ),
}

# By kind, the constants of `mypy.message_registry`, whose texts serve as patterns for all other messages.
REGISTRY_NAMES_BY_KIND = {
    ErrorKind.INCOMPATIBLE_RETURN: """
        INCOMPATIBLE_RETURN_VALUE_TYPE INCOMPATIBLE_TYPES_IN_YIELD INCOMPATIBLE_TYPES_IN_YIELD_FROM NO_RETURN_EXPECTED
        NO_RETURN_VALUE_EXPECTED RETURN_VALUE_EXPECTED YIELD_VALUE_EXPECTED""",
    ErrorKind.MISSING_RETURN: "MISSING_RETURN_STATEMENT",
    ErrorKind.UNEXPECTED_IMPLICIT_RETURN: "INVALID_IMPLICIT_RETURN",
    ErrorKind.INVALID_RETURN_TYPE: """
        INVALID_RETURN_TYPE_FOR_ASYNC_GENERATOR INVALID_RETURN_TYPE_FOR_GENERATOR MUST_HAVE_NONE_RETURN_TYPE
        NARROWED_TYPE_NOT_SUBTYPE""",
    ErrorKind.INCOMPATIBLE_VALUE: "INCOMPATIBLE_TYPES INCOMPATIBLE_TYPES_IN_ASSIGNMENT",
    ErrorKind.UNSUPPORTED_OPERAND: "INCOMPATIBLE_TYPES_IN_AWAIT NOT_CALLABLE TUPLE_INDEX_OUT_OF_RANGE",
    ErrorKind.UNSUPPORTED_VALUE: """
        FORMAT_REQUIRES_MAPPING INCOMPATIBLE_TYPES_IN_STR_INTERPOLATION INVALID_EXCEPTION INVALID_EXCEPTION_TYPE
        ITERABLE_TYPE_EXPECTED""",
    ErrorKind.RELATED_USAGE: """
        AMBIGUOUS_SLICE_OF_VARIADIC_TUPLE CLASS_PATTERN_TYPE_REQUIRED CONTIGUOUS_ITERABLE_EXPECTED
        INCOMPATIBLE_TYPES_IN_ASYNC_FOR INCOMPATIBLE_TYPES_IN_ASYNC_WITH_AENTER INCOMPATIBLE_TYPES_IN_ASYNC_WITH_AEXIT
        INCOMPATIBLE_TYPES_IN_CAPTURE INCOMPATIBLE_TYPEVAR_VALUE INVALID_EXCEPTION_GROUP
        KEYWORD_ARGUMENT_REQUIRES_STR_KEY_TYPE SUPER_ARG_2_NOT_INSTANCE_OF_ARG_1 TOO_MANY_TARGETS_FOR_VARIADIC_UNPACK
        TYPEDDICT_KEY_MUST_BE_STRING_LITERAL UNSUPPORTED_ARG_1_FOR_SUPER UNSUPPORTED_ARG_2_FOR_SUPER""",
    ErrorKind.INVALID_TYPE: """
        CANNOT_DECLARE_TYPE_OF_SPECIAL_FORM CLASS_VAR_OUTSIDE_OF_CLASS CLASS_VAR_WITH_GENERIC_SELF
        DEPENDENT_FINAL_IN_CLASS_BODY ERASED_SELF_TYPE_NOT_SUPERTYPE FUNCTION_PARAMETER_CANNOT_BE_COVARIANT
        INCOMPATIBLE_REDEFINITION INVALID_NEW_TYPE INVALID_PARAM_SPEC_LOCATION INVALID_PARAM_SPEC_LOCATION_NOTE
        INVALID_TYPEVAR_ARG_BOUND INVALID_TYPEVAR_ARG_VALUE INVALID_TYPEVAR_AS_TYPEARG INVALID_TYPE_RAW_ENUM_VALUE
        INVALID_UNPACK INVALID_UNPACK_POSITION MISSING_OR_INVALID_SELF_TYPE NON_INSTANCE_NEW_TYPE
        RETURN_TYPE_CANNOT_BE_CONTRAVARIANT TYPE_COMMENT_SYNTAX_ERROR_VALUE TYPE_PARAMETERS_SHOULD_BE_DECLARED
        TYPE_VAR_REDECLARED_IN_NESTED_CLASS""",
    ErrorKind.OTHER: """
        ALL_MUST_BE_SEQ_STR ARG_CONSTRUCTOR_NAME_EXPECTED ARG_CONSTRUCTOR_TOO_MANY_ARGS
        ARG_CONSTRUCTOR_UNEXPECTED_ARG ARG_NAME_EXPECTED_STRING_LITERAL ASYNC_FOR_OUTSIDE_COROUTINE
        ASYNC_WITH_OUTSIDE_COROUTINE BAD_CONSTRUCTOR_TYPE BARE_GENERIC CANNOT_ACCESS_FINAL_INSTANCE_ATTR
        CANNOT_ACCESS_INIT CANNOT_ACCESS_INSTANCE_ONLY_ATTR CANNOT_ASSIGN_TO_METHOD CANNOT_ASSIGN_TO_TYPE
        CANNOT_INFER_LAMBDA_TYPE CANNOT_INHERIT_FROM_FINAL CANNOT_INSTANTIATE_PROTOCOL CANNOT_MAKE_DELETABLE_FINAL
        CANNOT_MODIFY_MATCH_ARGS CANNOT_OVERRIDE_CLASS_VAR CANNOT_OVERRIDE_INSTANCE_VAR
        CLASS_PATTERN_CLASS_OR_STATIC_METHOD CLASS_PATTERN_DUPLICATE_KEYWORD_PATTERN
        CLASS_PATTERN_GENERIC_TYPE_ALIAS CLASS_PATTERN_KEYWORD_MATCHES_POSITIONAL
        CLASS_PATTERN_TOO_MANY_POSITIONAL_ARGS CLASS_PATTERN_UNKNOWN_KEYWORD CLASS_VAR_CONFLICTS_SLOTS
        COVARIANT_OVERRIDE_OF_MUTABLE_ATTRIBUTE DATACLASS_FIELD_ALIAS_MUST_BE_LITERAL
        DATACLASS_POST_INIT_MUST_BE_A_FUNCTION DESCRIPTOR_GET_NOT_CALLABLE DESCRIPTOR_SET_NOT_CALLABLE
        DUPLICATE_TYPE_SIGNATURES ELLIPSIS_WITH_OTHER_TYPEPARAMS EMPTY_BODY_ABSTRACT
        ENUM_MEMBERS_ATTR_WILL_BE_OVERRIDDEN FAILED_TO_MERGE_OVERLOADS FUNCTION_ALWAYS_TRUE FUNCTION_TYPE_EXPECTED
        GENERIC_CLASS_VAR_ACCESS GENERIC_INSTANCE_VAR_CLASS_ACCESS IMPLICIT_GENERIC_ANY_BUILTIN
        INCOMPATIBLE_DISJOINT_BASES INCOMPATIBLE_IMPORT_OF INCONSISTENT_ABSTRACT_OVERLOAD INVALID_TYPEDDICT_ARGS
        INVALID_TYPE_FOR_SLOTS INVALID_TYPE_IGNORE ITERABLE_ALWAYS_TRUE MALFORMED_ASSERT MISSING_MATCH_ARGS
        MODULE_LEVEL_GETATTRIBUTE MULTIPLE_ASSIGNMENTS_IN_PATTERN MULTIPLE_OVERLOADS_REQUIRED
        MULTIPLE_VALUES_FOR_NAME_KWARG MULTIPLE_VALUES_FOR_TYPE_KWARG NAME_NOT_IN_SLOTS NO_CYCLIC_DEFAULT
        NO_DEFAULT_AFTER_TYPEVAR_TUPLE NO_PREFIX_IN_MYPY_IGNORE ONLY_CLASS_APPLICATION OR_PATTERN_ALTERNATIVE_NAMES
        PARAM_TYPE_EXPECTED READ_ONLY_PROPERTY_OVERRIDES_READ_WRITE RETURN_IN_ASYNC_GENERATOR RETURN_TYPE_EXPECTED
        RUNTIME_PROTOCOL_EXPECTED SUPER_ENCLOSING_POSITIONAL_ARGS_REQUIRED SUPER_OUTSIDE_OF_METHOD_NOT_SUPPORTED
        SUPER_POSITIONAL_ARGS_REQUIRED SUPER_VARARGS_NOT_SUPPORTED SUPER_WITH_SINGLE_ARG_NOT_SUPPORTED
        TARGET_CLASS_HAS_NO_BASE_CLASS TOO_MANY_ARGS_FOR_SUPER TOO_MANY_OVERLOADS TOO_MANY_UNION_COMBINATIONS
        TYPEDDICT_OVERRIDE_MERGE TYPEVAR_ARG_MUST_BE_TYPE TYPEVAR_UNEXPECTED_ARGUMENT TYPEVAR_VARIANCE_DEF
        TYPE_ALIAS_WITH_AWAIT_EXPRESSION TYPE_ALIAS_WITH_NAMED_EXPRESSION TYPE_ALIAS_WITH_YIELD_EXPRESSION
        TYPE_ALWAYS_TRUE TYPE_ALWAYS_TRUE_UNIONTYPE TYPE_GUARD_POS_ARG_REQUIRED TYPE_IGNORE_WITH_ERRCODE_ON_MODULE
        TYPE_MUST_BE_USED TYPE_SIGNATURE_TOO_FEW_PARAMS TYPE_SIGNATURE_TOO_MANY_PARAMS
        TYPE_VAR_AWAIT_EXPRESSION_IN_BOUND TYPE_VAR_GENERIC_CONSTRAINT_TYPE TYPE_VAR_NAMED_EXPRESSION_IN_BOUND
        TYPE_VAR_TOO_FEW_CONSTRAINED_TYPES TYPE_VAR_YIELD_EXPRESSION_IN_BOUND
        UNBOUND_TYPEVAR""",
}


@cache
def _list_registry_formats() -> list[tuple[ErrorKind, str]]:
    """Return a pattern for each constant in mypy's registry, longest first, since one may start with another."""
    formats = []
    for kind, names in REGISTRY_NAMES_BY_KIND.items():
        for name in names.split():
            if message := getattr(message_registry, name, None):  # a later release may remove it
                template = getattr(message, "value", message)
                formats.append((kind, ".*".join(map(re.escape, template.split("{}")))))
    return sorted(formats, key=lambda entry: -len(entry[1]))


def iter_formats(code: str) -> Iterator[tuple[ErrorKind, str]]:
    """Yield the kinds and patterns to try, in order, on a message with `code`."""
    for (format_code, kind), patterns in FORMATS.items():
        if format_code == code:
            yield from ((kind, pattern) for pattern in patterns.values())
    yield from ((kind, "") for kind, codes in CODES_BY_KIND.items() if code in codes)
    yield from _list_registry_formats()
