"""An estimate of the registers that a thread's tensors take up at each op of a Triton function.

It guides choices that are legal either way. It follows the order of the IR, which ptxas is free to
improve on, and counts nothing for what LLVM recomputes from a few scalars.
"""

from itertools import accumulate

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from ...dialects import arith, tt
from ...dialects.tt.types import bitwidth
from ...ir.interfaces import Loop
from ...ir.structure import is_elementwise, spans
from ...ir.types import element_of
from ...layouts import LinearLayout, NoLayout
from ..memory.value_layouts import layout_of

SPARE_REGISTERS = 24
"""For addresses, scalars and what is being computed."""


def elements_held(layout: LinearLayout) -> int:
    """By one thread, not counting copies."""
    return 1 << sum(map(any, layout.bases.get("register", ())))


def registers_of(type: Attribute) -> int:
    """The 32-bit registers in which one thread holds its share of a tensor."""
    if not isinstance(type, TensorType) or isinstance(layout := layout_of(type), NoLayout):  # pyright: ignore[reportUnknownArgumentType]
        return 0
    elements = elements_held(layout)
    element = element_of(type)  # pyright: ignore[reportUnknownArgumentType]
    if isinstance(element, tt.PointerType):
        return elements // 4  # two registers serve a whole vector of consecutive addresses
    return -(-elements * bitwidth(element) // 32)


class RegisterPressure:
    """Holds for the ops that `function` has now; it answers 0 for ops that are made later."""

    def __init__(self, function: Operation) -> None:
        self._weights: dict[SSAValue, int] = {}
        self._lives: list[tuple[SSAValue, int, int]] = []
        ops = list(function.walk())
        self._first, self._last = spans(ops)
        changes = [0] * (len(ops) + 1)
        for op in ops:
            arguments = [a for region in op.regions for block in region.blocks for a in block.args]
            for value in (*arguments, *op.results):
                if weight := self._weigh(value):
                    start, end = self._lifetime(value)
                    self._lives.append((value, start, end))
                    changes[start] += weight
                    changes[max(start, end)] -= weight
        self._live_after = list(accumulate(changes))

    def weight(self, value: SSAValue) -> int:
        """The registers that `value` needs while it is live."""
        weight = self._weights.get(value)
        return registers_of(value.type) if weight is None else weight

    def before(self, op: Operation) -> int:
        return self._live_after[self._first[op] - 1] if op in self._first else 0

    def after(self, op: Operation) -> int:
        return self._live_after[self._last[op]] if op in self._last else 0

    def live_after(self, op: Operation) -> list[SSAValue]:
        """Those that need registers, the largest first."""
        at = self._last.get(op, -1)
        live = (value for value, start, end in self._lives if start <= at < end)
        return sorted(live, key=self.weight, reverse=True)

    def _weigh(self, value: SSAValue) -> int:
        weight, op = registers_of(value.type), value.owner
        if weight and isinstance(op, Operation):
            inputs = [self.weight(operand) for operand in op.operands]
            if isinstance(op, arith.ConstantOp | tt.SplatOp | tt.MakeRangeOp):
                weight = 0
            elif isinstance(op, tt.BroadcastOp | tt.ExpandDimsOp):
                weight = inputs[0]
            elif is_elementwise(op) and sum(inputs) * 4 <= weight:
                weight = sum(inputs)
        self._weights[value] = weight
        return weight

    def _lifetime(self, value: SSAValue) -> tuple[int, int]:
        """The positions of the definition and of the op after which `value` is dead."""
        if isinstance(value, OpResult):
            home, start = value.op.parent_block(), self._last[value.op]
        else:
            assert isinstance(value.owner, Block)
            home = value.owner
            start = self._first[home.first_op] - 1 if home.first_op else 0
        return start, max((self._use_end(use.operation, home) for use in value.uses), default=start)

    def _use_end(self, user: Operation, home: Block | None) -> int:
        """A use in a loop keeps a value from outside alive until the loop ends."""
        end = self._first.get(user, 0)
        while user.parent_block() is not home and (parent := user.parent_op()) in self._last:
            assert parent is not None
            if home is not None and user.parent_region() is home.parent:
                return self._last[parent]  # another block, which a branch may come back to
            if isinstance(parent, Loop):
                end = self._last[parent]
            user = parent
        return end
