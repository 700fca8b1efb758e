"""An activation of a function, with what is known of its integers and its buffers."""

from xdsl.ir import Block, Operation

from ...ir import effects as fx
from ...ir.program import Program
from ..scalars.activation import Activation
from ..scalars.counters import Counters
from .buffers import Buffers


class Frame(Activation):
    def __init__(
        self,
        program: Program,
        function: Operation,
        caller: "tuple[Frame, Block, fx.Call] | None" = None,
    ):
        super().__init__(program, function, caller)
        self.counters: Counters = Counters(self, caller and caller[0].counters)
        self.buffers: Buffers = Buffers(self, self.counters, caller and caller[0].buffers)
