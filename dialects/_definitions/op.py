"""The base of every op, which gives it a constructor if it has none of its own."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

Value = SSAValue | Operation
"""What a constructor takes for an operand: a value, or an op that has one result."""


def type_of(value: Value) -> Attribute:
    return SSAValue.get(value).type


class Parameter(NamedTuple):
    """A keyword of the derived constructor."""

    group: str
    """The argument of xDSL's constructor that it goes into."""
    key: str | None
    """Its name in the IR, for a property or an attribute."""
    default: Any


REQUIRED: Any = object()
_LISTS = ("operands", "result_types", "regions", "successors")


class Op(IRDLOperation):
    def __init__(self, **arguments: Any):
        """Takes each field by its name, and the type of a result `x` as `x_type`.

        It also takes what xDSL's constructor does, which is how a subclass's own calls it.
        """
        if arguments.keys() <= _XDSL_KEYWORDS and not _lacks_lists(type(self), arguments):
            super().__init__(**arguments)
        else:
            super().__init__(**_grouped(type(self), arguments))


_XDSL_KEYWORDS = frozenset((*_LISTS, "properties", "attributes"))


def _lacks_lists(cls: type[Op], arguments: dict[str, Any]) -> bool:
    """Whether xDSL would miss a list, as in a call that leaves every field to its default."""
    if not arguments.keys() <= {"attributes"}:
        return False
    return any(parameter.group in _LISTS for parameter in parameters_of(cls).values())


def _parameters(cls: type[Op]) -> Iterator[tuple[str, Parameter]]:
    definition = cls.get_irdl_definition()
    lists = definition.operands, definition.results, definition.regions, definition.successors
    for group, fields in zip(_LISTS, lists, strict=True):
        for name, field in fields:
            is_optional = isinstance(field, OptionalDef)
            is_list = isinstance(field, VariadicDef) and not is_optional
            if group == "result_types":
                name = f"{name.rstrip('_')}_type{'s' * is_list}"
            yield name, Parameter(group, None, () if is_list else None if is_optional else REQUIRED)
    for name, (key, kind) in definition.accessor_names.items():
        group = "properties" if kind == "property" else "attributes"
        entry = (definition.properties if kind == "property" else definition.attributes)[key]
        is_optional = isinstance(entry, OptionalDef) or entry.default_value is not None
        yield name, Parameter(group, key, None if is_optional else REQUIRED)


@cache
def parameters_of(cls: type[Op]) -> dict[str, Parameter]:
    return dict(_parameters(cls))


def _grouped(cls: type[Op], arguments: dict[str, Any]) -> dict[str, Any]:
    parameters = parameters_of(cls)
    if unknown := arguments.keys() - parameters.keys() - {"attributes"}:
        raise TypeError(f"{cls.__name__}() takes {', '.join(parameters)}, not '{min(unknown)}'")
    groups: dict[str, Any] = {group: [] for group in _LISTS}
    groups |= {"properties": {}, "attributes": dict(arguments.get("attributes") or {})}
    for name, (group, key, default) in parameters.items():
        if (value := arguments.get(name, default)) is REQUIRED:
            raise TypeError(f"{cls.__name__}() needs '{name}'")
        if key is None:
            groups[group].append(value)
        elif isinstance(value, Attribute):
            groups[group][key] = value
        elif value is not None:
            raise TypeError(f"{cls.__name__}() takes an attribute for '{name}', not {value!r}")
    return groups
