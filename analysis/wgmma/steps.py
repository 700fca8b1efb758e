"""A function as wgmmas see it: basic blocks of steps on single registers."""

from collections.abc import Hashable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation


class Origin(Enum):
    """What gives a register its value."""

    INSTRUCTION = auto()
    NOTHING = auto()
    ZERO = auto()
    CONSTANT = auto()
    """Or a kernel's parameter: LLVM writes either into a register just where it is used."""
    SELECT = auto()
    RELOAD = auto()
    """A load from an address that was accessed before: LLVM may reuse the value that it has."""
    MERGE = auto()
    """It is one of its `sources`, by the way that control came."""


CONSTANTS = (Origin.ZERO, Origin.CONSTANT)


class Register:
    """One scalar of an SSA value. Packing it into a struct or a vector makes no new register."""

    __slots__ = ("block", "inputs", "number", "origin", "sources", "writer")

    def __init__(self, block: "BasicBlock", origin: Origin, writer: Operation | None = None):
        self.block = block
        self.origin = origin
        self.writer = writer
        self.number: int | None = None
        """Registers with the same number hold the same value, so LLVM may make them one."""
        self.inputs: Registers = ()
        """What a pure op computes it from."""
        self.sources: list[Register] = []


Registers = tuple[Register, ...]


class Mma(NamedTuple):
    op: Operation
    shape: Hashable
    accumulator: Registers
    fragment: Registers
    """The registers of A, unless it comes from shared memory."""
    results: Registers
    accumulator_operands: Sequence[int] = ()
    """Where the accumulator is among the op's operands, if they may be replaced."""
    fragment_operands: Sequence[int] = ()


class Use(NamedTuple):
    """Any other instruction that reads or writes registers."""

    op: Operation
    reads: Registers
    writes: Registers


class Pin(NamedTuple):
    """Empty inline assembly. It is no instruction, but LLVM must have the values ready by then."""

    op: Operation
    sources: Registers
    results: Registers


class Handover(NamedTuple):
    """Control flow, a call or a stack slot takes this operand of `op` as it is."""

    op: Operation
    operand: int
    registers: Registers


class Kept(NamedTuple):
    """A store to, or a load from, a stack slot that LLVM makes registers of."""

    op: Operation
    sources: Registers
    results: Registers


class Fence(NamedTuple):
    op: Operation


class Commit(NamedTuple):
    op: Operation
    is_certain: bool = True


class Wait(NamedTuple):
    op: Operation
    pending: int | None
    """`None` if the count is not known, or the wait may be skipped."""


class Detour(NamedTuple):
    """An op that hides a call or a branch, and so ends ptxas's basic block."""

    op: Operation


class Unrolled(NamedTuple):
    """The start of a loop whose trips follow one after the other, as LLVM will lay them out."""

    op: Operation


Step = Mma | Use | Pin | Handover | Kept | Fence | Commit | Wait | Detour | Unrolled


class Edge(NamedTuple):
    target: "BasicBlock"
    sources: Registers
    merges: Registers
    """The target's registers, which take the values of `sources`."""


class BasicBlock:
    def __init__(self, opener: Operation):
        self.opener = opener
        """The op whose control flow starts the block."""
        self.steps: list[Step] = []
        self.edges: list[Edge] = []
        self.predecessors: list[BasicBlock] = []
        self.has_effects = False
        self.heads_loop = False
        self.may_unroll = False

    def link(self, target: "BasicBlock", sources: Registers = (), merges: Registers = ()) -> None:
        if len(sources) != len(merges):
            sources = merges = ()
        self.edges.append(Edge(target, sources, merges))
        target.predecessors.append(self)
        for source, merge in zip(sources, merges, strict=True):
            merge.sources.append(source)


Place = tuple[BasicBlock, int]
"""A step, by its index in its block. The block's edges follow its steps."""


def registers_read(step: Step) -> Registers:
    match step:
        case Mma():
            return step.accumulator + step.fragment
        case Use():
            return step.reads
        case Pin():
            return step.sources
        case _:
            return ()
