"""A cheap key for work that depends only on an op's class, types and attributes."""

from collections.abc import Hashable

from xdsl.ir import Operation

# pyright: reportPrivateUsage=false


def signature_of(op: Operation) -> Hashable:
    """It goes by identity, as the parser shares equal attributes, so it holds while `op` does."""
    return (
        type(op),
        *[id(operand._type) for operand in op._operands],
        None,
        *[id(result._type) for result in op.results],
        None,
        *op.properties,
        *map(id, op.properties.values()),
        None,
        *op.attributes,
        *map(id, op.attributes.values()),
    )
