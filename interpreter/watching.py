"""What a value holds, in a form for a user to read."""

from typing import Any, cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..dialects import ttg
from ..ir.structure import op_of
from ..ir.types import is_ranked_tensor, shape_of
from .elements import Array
from .memory import ADDRESS
from .ops.buffers import read
from .slices import is_address
from .state import Agent, Task
from .values import data_of, full


def shown(agent: Agent, value: SSAValue, held: Any, row: int) -> Array | None:
    """In one program. A buffer is its content, and a pointer text such as `x+12`."""
    if isinstance(value.type, ttg.AsyncTokenType):
        return None
    if isinstance(value.type, ttg.MemDescType):
        held = read(agent, cast(Operation, op_of(value)), value, held)
    data = data_of(held.run() if isinstance(held, Task) else held)
    if not is_address(value):
        return np.array(full(data, shape_of(value.type))[row % len(data)])
    # A descriptor and a block pointer begin with their base.
    data = (
        full(data, shape_of(value.type))
        if is_ranked_tensor(value.type)
        else data.reshape(len(data), -1)[:, 0]
    )

    def text(pointer: int) -> str:
        argument = agent.run.memory.argument(pointer)
        return (
            hex(pointer & ADDRESS)
            if argument is None
            else f"{argument.name}{argument.index(pointer):+}"
        )

    return np.vectorize(text)(data[row % len(data)])
