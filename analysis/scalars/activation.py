"""One activation of a function: who called it, with what, and in which loops."""

from functools import cached_property

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ...ir import effects as fx
from ...ir.cfg import AnyLoop
from ...ir.program import Program
from ...ir.structure import is_kernel, is_triton
from .uniformity import Uniformity

LoopKey = tuple["Activation", AnyLoop]


class Activation:
    def __init__(
        self,
        program: Program,
        function: Operation,
        caller: "tuple[Activation, Block, fx.Call] | None" = None,
    ):
        self.program = program
        self.function = function
        self.entry = function.regions[0].first_block if function.regions else None
        self.caller = caller[0] if caller else None
        self._arguments = caller[2].arguments if caller else ()
        self._outer_loops = caller[0].loops(caller[1]) if caller else ()
        self._loops: dict[Block, tuple[LoopKey, ...]] = {}
        self.base: int | None = 0
        """Where the function's shared-memory offsets count from, if that is known."""
        if caller:
            base, frame = caller[0].base, caller[2].frame
            self.base = None if base is None or frame is None else base + frame

    @cached_property
    def uniformity(self) -> Uniformity:
        arguments = self.entry.args if self.entry is not None else ()
        if self.caller is not None:
            pairs = zip(arguments, self._arguments, strict=False)
            varying = [own for own, given in pairs if self.caller.uniformity.varies(given)]
        else:
            varying = () if is_triton(self.function) or is_kernel(self.function) else arguments
        return Uniformity(self.program, self.function, varying)

    def argument(self, value: SSAValue) -> SSAValue | None:
        """The caller's value that `value` stands for, if it is an argument."""
        if self.caller is None or not isinstance(value, BlockArgument):
            return None
        if value.block is not self.entry or value.index >= len(self._arguments):
            return None
        return self._arguments[value.index]

    def loops(self, block: Block) -> tuple[LoopKey, ...]:
        """Keys for the loops around `block`, those around the call included, outermost first."""
        if block not in self._loops:
            own = ((self, loop) for loop in self.program.loops(block))
            self._loops[block] = (*self._outer_loops, *own)
        return self._loops[block]
