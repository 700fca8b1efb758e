"""Where a `wgmma.fence` is missing.

The PTX ISA wants one between any access to a register and a wgmma that uses that register, except
for an accumulator handed from one wgmma to the next of the same shape. ptxas also wants one in the
basic block of each wgmma and each commit, ahead of it. So no fence counts beyond its own block, and
one scan of each block decides.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from .pinning import LateWrites
from .steps import BasicBlock, Commit, Detour, Fence, Mma, Origin, Pin, Register, Step, Touch

# In ops. A pin that would be further from its wgmma gets a fence of its own.
_FURTHEST_PIN = 2000


class MissingFence(NamedTuple):
    before: Operation
    reason: str
    cause: Operation | None = None
    """The op that `reason` speaks of."""


class LateWrite(NamedTuple):
    """Operands of `mma` that must be pinned ahead of the fence that covers it."""

    mma: Operation
    operands: Sequence[int]
    reason: str
    fence: Operation
    """That fence, or the op ahead of which it is missing."""


class Covered(NamedTuple):
    mma: Operation
    fence: Operation


Finding = MissingFence | LateWrite | Covered


class _Access(NamedTuple):
    step: Step
    verb: str
    position: int | None = None
    """Which register of a wgmma's accumulator it is."""


class _Scan:
    """What has happened in a block since its last fence."""

    def __init__(self, block: BasicBlock, is_entry: bool):
        self.fence: Operation | None = None
        self.unfenced = (
            ("no fence precedes it", None)
            if is_entry
            else ("ptxas counts no fence from before this control flow", block.opener)
        )
        self.accesses: dict[Register, _Access] = {}
        self.committed = False

    def set_fence(self, op: Operation) -> None:
        self.fence, self.committed = op, False
        self.accesses.clear()

    def are_ready_at_fence(self, mma: Operation, operands: Sequence[SSAValue]) -> bool:
        """Whether these operands of `mma` could be pinned just ahead of the fence."""
        if not operands:
            return True
        owners = {operand.owner for operand in operands}
        op = mma.prev_op
        for _ in range(_FURTHEST_PIN):
            if op is None or op in owners or op is self.fence:
                break
            op = op.prev_op
        return op is self.fence and op not in owners

    def record(self, step: Step) -> None:
        accesses = self.accesses
        match step:
            case Fence():
                self.set_fence(step.op)
            case Commit():
                self.committed = True
            case Detour():
                self.fence = None
                self.unfenced = "ptxas counts no fence from before this call or branch", step.op
            case Touch():
                accesses.update(dict.fromkeys(step.reads, _Access(step, "read")))
                accesses.update(dict.fromkeys(step.writes, _Access(step, "written")))
            case Pin():
                for source, result in zip(step.sources, step.results, strict=True):
                    if source in accesses:
                        accesses[result] = accesses[source]
                    elif source.origin in (Origin.ZERO, Origin.CONSTANT, Origin.SELECT):
                        accesses[result] = _Access(step, "written")
            case Mma():
                self.committed = False
                for position, result in enumerate(step.results):
                    accesses[result] = _Access(step, "written by another wgmma", position)
            case _:
                pass

    def conflict(self, mma: Mma) -> tuple[str, Operation] | None:
        for position, register in enumerate(mma.accumulator):
            if (access := self.accesses.get(register)) is None:
                continue
            if not isinstance(access.step, Mma):
                return f"its accumulator is {access.verb} since the last fence", access.step.op
            if access.step.shape != mma.shape or access.position != position:
                return "its accumulator comes from a wgmma of another shape", access.step.op
        for register in mma.fragment:
            if (access := self.accesses.get(register)) is not None:
                return f"its A fragment is {access.verb} since the last fence", access.step.op
        return None


def find_missing_fences(blocks: Sequence[BasicBlock], *, each_sequence: bool) -> Iterator[Finding]:
    """In order, and taking each missing fence as supplied once it is reported."""
    late = LateWrites(blocks)
    for block in blocks:
        scan = _Scan(block, block is blocks[0])
        for index, step in enumerate(block.steps):
            if isinstance(step, Mma):
                pins = _pins(step, late, (block, index))
                missing = _missing_for(step, scan, each_sequence, [p for p, _ in pins])
                if missing is not None:
                    yield missing
                    scan.set_fence(step.op)
                fence = scan.fence or step.op
                if missing is None:
                    yield Covered(step.op, fence)
                # A fence inside the op's own assembly comes after all moves into its operands.
                if missing is not None or fence is not step.op:
                    yield from (LateWrite(step.op, where, why, fence) for where, why in pins)
            elif isinstance(step, Commit) and scan.fence is None:
                yield MissingFence(step.op, *scan.unfenced)
                scan.set_fence(step.op)
            scan.record(step)


def _pins(
    mma: Mma, late: LateWrites, place: tuple[BasicBlock, int]
) -> list[tuple[Sequence[int], str]]:
    found = (
        (mma.accumulator_operands, mma.accumulator_operands and late.of_accumulator(mma, place)),
        (mma.fragment_operands, mma.fragment_operands and late.of_fragment(mma)),
    )
    return [(operands, reason) for operands, reason in found if isinstance(reason, str)]


def _missing_for(
    mma: Mma, scan: _Scan, each_sequence: bool, pinned: Sequence[Sequence[int]]
) -> MissingFence | None:
    if scan.fence is None:
        return MissingFence(mma.op, *scan.unfenced)
    if (conflict := scan.conflict(mma)) is not None:
        return MissingFence(mma.op, *conflict)
    if each_sequence and scan.committed:
        return MissingFence(mma.op, "it starts a sequence")
    operands = [mma.op.operands[position] for positions in pinned for position in positions]
    if scan.fence is not mma.op and not scan.are_ready_at_fence(mma.op, operands):
        return MissingFence(mma.op, "LLVM would write its registers after the last fence")
    return None
