"""Finds the values of a module by the names that its text gives them."""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ..ir.structure import op_of
from ..syntax.names import Names
from ..syntax.source import position_of


def named_values(
    module: Operation, wanted: str | None = None
) -> Iterator[tuple[str, int, SSAValue]]:
    """Each with its name and the line of its op. Different regions may use one name."""
    for value, name in Names(module).values.items():
        if wanted in (None, name, name.removesuffix("#0")):
            position = None if (op := op_of(value)) is None else position_of(op)
            yield name, 0 if position is None else position.line, value
