"""Convert the command-line values that need no validation. For those, typer would spend 0.2 s on importing pydantic."""

from collections.abc import Callable
from enum import EnumType
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints


def _get_choices(value_type: Any) -> dict[str, Any]:
    if isinstance(value_type, EnumType):
        return dict(value_type.__members__)
    return {choice: choice for choice in get_args(value_type)} if get_origin(value_type) is Literal else {}


def _build_processor(parameter: Any, annotation: Any) -> Callable[[Any, Any], Any]:
    """Return a replacement for `parameter.process_value`, which calls the original if a value may be invalid."""
    value_type = get_args(annotation)[0] if type(None) in get_args(annotation) else annotation
    validate, choices = partial(type(parameter).process_value, parameter), _get_choices(value_type)

    def process_value(context: Any, value: Any) -> Any:
        if value in (None, ()):
            return validate(context, value) if parameter.required else None
        if parameter.callback:
            return validate(context, value)
        if type(value) is value_type:  # a default, a flag or a string
            return value
        if value_type in (list[str], list[Path]):
            return list(map(get_args(value_type)[0], value))
        return choices[value] if choices and value in choices else validate(context, value)

    return process_value


def add_fast_conversion(context: Any) -> None:
    """Make the parameters of the command of `context` skip validation where it cannot fail."""
    command = context.command
    annotations = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(context):
        parameter.process_value = _build_processor(parameter, annotations.get(parameter.name))
