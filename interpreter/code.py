"""A kernel as a flat list of steps, in which control flow is a jump.

An agent is then only a program counter and a list of registers. So it can stop at any step, to wait
or to be forked, and go on later.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from xdsl.ir import Operation, Region, SSAValue

from ..dialects import tt
from ..ir.target import num_ctas
from .state import Agent

Step = Callable[[Agent], None]
Slots = Callable[[SSAValue], int]


class Code(ABC):
    """The steps of a kernel and of all that it calls."""

    def __init__(self, kernel: tt.FuncOp) -> None:
        self.kernel = kernel
        self.ctas = num_ctas(kernel)
        self.steps: list[Step] = []
        self.ops: list[Operation] = []
        """The op that each step is part of."""
        self.labels: dict[object, int] = {}
        self.pending: list[tuple[object, Region]] = [(kernel, kernel.body)]
        """The regions that are entered by a label, such as functions and partitions."""
        arguments = kernel.body.blocks[0].args
        self._slots: dict[SSAValue, int] = {value: value.index for value in arguments}

    def slot(self, value: SSAValue) -> int:
        return self._slots.setdefault(value, len(self._slots))

    def slots(self, values: Iterable[SSAValue]) -> list[int]:
        return [self.slot(value) for value in values]

    def registers(self) -> list[Any]:
        return [None] * len(self._slots)

    def label(self, label: object) -> None:
        self.labels[label] = len(self.steps)

    def emit(self, op: Operation, *steps: Step) -> None:
        self.steps += steps
        self.ops += [op] * len(steps)

    @abstractmethod
    def region(self, region: Region) -> None:
        """Emits the steps of each of its blocks, under the block as a label."""
