"""What lets work on one op stand for another with the same class, types and attributes."""

from collections.abc import Callable, Hashable

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Attribute, Operation

# pyright: reportPrivateUsage=false


def signature_of(op: Operation, key: Callable[[Attribute], int] = id) -> Hashable:
    """It goes by identity, as the parser shares equal attributes, so it holds while `op` does."""
    return (
        type(op),
        *[key(operand._type) for operand in op._operands],
        None,
        *[key(result._type) for result in op.results],
        None,
        *op.properties,
        *map(id, op.properties.values()),
        None,
        *op.attributes,
        *map(id, op.attributes.values()),
    )


OUR_DIALECTS = f"{__name__.partition('.')[0]}.dialects."


def has_plain_syntax(op: Operation) -> bool:
    """Whether its text depends on nothing but its signature and its operands' names.

    warploom's dialects keep to that. A plug-in's need not.
    """
    if op.regions or op._successors:
        return False
    return type(op).__module__.startswith(OUR_DIALECTS) or isinstance(op, UnregisteredOp)
