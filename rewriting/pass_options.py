"""A pass's options: from the text `max-registers=128 replace` to an instance of the pass."""

import dataclasses
import re
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.passes import ModulePass


class PipelineError(ValueError):
    """The text of a pipeline is malformed, or names a pass or an option that does not exist."""


# Options are separated by spaces, as in MLIR, or by a comma that another `name=` follows.
_OPTION = re.compile(
    r"""[\s,]*(?P<name>[\w-]+)
        (?:=(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|\{(?P<braced>[^}]*)\}
            |(?P<bare>(?:(?!,[\w-]+=)\S)*)))?[\s,]*""",
    re.VERBOSE,
)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def options_of(pass_class: type[ModulePass]) -> dict[str, dataclasses.Field[Any]]:
    """By the names that users write. A field marked "supplied" is for a tool to fill, not them."""
    fields = (f for f in dataclasses.fields(pass_class) if "supplied" not in f.metadata)
    return {f.name.replace("_", "-"): f for f in fields if f.init and f.name != "name"}


def instantiate(pass_class: type[ModulePass], text: str) -> ModulePass:
    options = options_of(pass_class)
    values: dict[str, object] = {}
    position = 0
    text = text.strip()
    while position < len(text):
        if (match := _OPTION.match(text, position)) is None:
            raise PipelineError(f"'{pass_class.name}': expected name=value at '{text[position:]}'")
        position = match.end()
        name = match["name"].replace("_", "-")
        if name not in options:
            known = f"its options are {', '.join(options)}" if options else "it has none"
            raise PipelineError(f"'{pass_class.name}' has no option '{name}': {known}")
        given = next((value for value in match.groups()[1:] if value is not None), None)
        field = options[name].name
        try:
            values[field] = _convert(given, get_type_hints(pass_class)[field])
        except ValueError as expected:
            found = "" if given is None else f", not '{given}'"
            message = f"option '{name}' of '{pass_class.name}' takes {expected}{found}"
            raise PipelineError(message) from None
    for name, option in options.items():
        required = option.default is option.default_factory is dataclasses.MISSING
        if required and option.name not in values:
            raise PipelineError(f"'{pass_class.name}' needs the option '{name}'")
    try:
        return pass_class(**values)
    except ValueError as error:
        raise PipelineError(f"'{pass_class.name}': {error}") from None


def _convert(text: str | None, kind: Any) -> object:
    """Raises ValueError with a description of what `kind` takes."""
    arguments = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        expected: list[str] = []
        for alternative in arguments:
            try:
                if alternative is not NoneType:
                    return _convert(text, alternative)
            except ValueError as error:
                expected.append(str(error))
        raise ValueError(" or ".join(expected))
    if kind is bool:
        if text is not None and text.lower() not in _BOOLEANS:
            raise ValueError("true or false")
        return text is None or _BOOLEANS[text.lower()]
    if get_origin(kind) is Literal:
        choices = {str(choice): choice for choice in arguments}
        if text not in choices:
            raise ValueError(f"{'one of' if len(choices) > 1 else 'only'} {', '.join(choices)}")
        return choices[text]
    if text is None:
        raise ValueError("a value")
    if get_origin(kind) is tuple:
        return tuple(_convert(item.strip(), arguments[0]) for item in text.split(",") if item)
    try:
        return kind(text)
    except (ValueError, TypeError):
        raise ValueError(
            {int: "an integer", float: "a number"}.get(kind, "another value")
        ) from None
