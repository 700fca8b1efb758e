"""Where a `wgmma.fence` is missing.

The PTX ISA wants one between any access to a register and a wgmma that uses that register, except
for an accumulator handed from one wgmma to the next of the same shape.

ptxas also wants one ahead of the first wgmma of each group, and ahead of each commit. For those it
counts only a fence in the same basic block, since which no register of any wgmma has been written.
So no fence counts beyond its own block, and one scan of each block decides.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from .pinning import LateWrites, packing_since
from .steps import (
    CONSTANTS,
    BasicBlock,
    Commit,
    Detour,
    Fence,
    Handover,
    Kept,
    Mma,
    Origin,
    Pin,
    Place,
    Register,
    Step,
    Unrolled,
    Use,
    Wait,
)

_QUIET = (Use, Pin, Handover, Kept, Wait)


class MissingFence(NamedTuple):
    op: Operation
    reason: str
    cause: Operation | None = None
    """The op that `reason` speaks of."""
    loop: Operation | None = None
    """An unrolled loop around `op`, ahead of which one fence will do for its first trip."""
    is_inside_op: bool = False
    """The fence belongs between two instructions of one piece of inline PTX."""


class LateWrite(NamedTuple):
    """Operands of `mma` that must be pinned ahead of the fence that covers it."""

    mma: Operation
    operands: Sequence[int]
    reason: str
    fence: Operation
    """That fence, or the op ahead of which it is missing."""


class Covered(NamedTuple):
    mma: Operation


Finding = MissingFence | LateWrite | Covered


class _Access(NamedTuple):
    step: Step
    verb: str
    position: int | None = None
    """Which register of a wgmma's accumulator it is."""


class _Uses:
    """The registers that end up as the accumulator, or as the A, of some wgmma."""

    def __init__(self, blocks: Sequence[BasicBlock]):
        steps = [step for block in blocks for step in block.steps]
        mmas = [step for step in steps if isinstance(step, Mma)]
        pins = [step for step in steps if isinstance(step, Pin)]
        self._pinned = {r: s for pin in pins for r, s in zip(pin.results, pin.sources, strict=True)}
        # What meets a wgmma's result in a merge gets the same register.
        results = {register for mma in mmas for register in mma.results}
        edges = (edge for block in blocks for edge in block.edges)
        met = [
            m
            for _, sources, merges in edges
            for s, m in zip(sources, merges, strict=True)
            if s in results
        ]
        self.accumulators = self._backward_slice([r for mma in mmas for r in mma.accumulator] + met)
        self.fragments = self._backward_slice([r for mma in mmas for r in mma.fragment])

    def _backward_slice(self, pending: list[Register]) -> set[Register]:
        found: set[Register] = set()
        while pending:
            if (register := pending.pop()) not in found:
                found.add(register)
                pending += register.sources or [self._pinned.get(register, register)]
        return found


class _Scan:
    """What has happened in a block since its last fence."""

    def __init__(self, uses: _Uses):
        self.uses = uses
        self.fence: Operation | None = None
        self.unfenced: tuple[str, Operation | None] = "no fence precedes it", None
        self.first_of_group: Operation | None = None
        self.has_waited = False
        self.in_loop: list[Step] = []
        """The steps from the start of an unrolled loop, as long as they only touch registers."""
        self.accesses: dict[Register, _Access] = {}
        self.foreign_write: Operation | None = None
        self.last: type[Fence | Mma | Commit] = Fence

    def set_fence(self, op: Operation) -> None:
        self.fence, self.foreign_write, self.last = op, None, Fence
        self.has_waited = False
        self.accesses.clear()

    def missing_for_group(self, op: Operation) -> MissingFence | None:
        """What ptxas wants at either end of a group."""
        if self.fence is None:
            return MissingFence(op, *self.unfenced)
        if self.foreign_write is not None:
            reason = "ptxas counts no fence from before a write to the registers of any wgmma"
            return MissingFence(op, reason, self.foreign_write)
        return None

    def with_fence_ahead_of_loop(self, mma: Mma) -> "_Scan | None":
        """The scan as it would be with a fence ahead of the outermost loop that allows one."""
        for start, loop in enumerate(self.in_loop):
            if isinstance(loop, Unrolled):
                scan = _Scan(self.uses)
                scan.set_fence(loop.op)
                for step in self.in_loop[start:]:
                    scan.record(step)
                if scan.conflict(mma) is None and scan.foreign_write is None:
                    return scan
        return None

    def fence_to_pin_at(self, mma: Operation, positions: Sequence[int]) -> Operation | None:
        """The group's first fence if possible: ptxas waits for a move in the middle of a group."""
        for fence in (self.first_of_group, None if self.has_waited else self.fence):
            if fence is not None and packing_since(fence, mma, positions) is not None:
                return fence
        return None

    def record(self, step: Step) -> None:
        if isinstance(step, Unrolled) or (self.in_loop and isinstance(step, _QUIET)):
            self.in_loop.append(step)
        else:
            self.in_loop.clear()
        accesses = self.accesses
        match step:
            case Fence():
                self.set_fence(step.op)
            case Commit():
                self.last, self.first_of_group = Commit, None
            case Wait():
                # Ahead of a wait, the registers that a pin copies may still be in flight.
                self.first_of_group, self.has_waited = None, True
            case Detour():
                self.fence = self.first_of_group = None
                self.unfenced = "ptxas counts no fence from before this call or branch", step.op
            case Use():
                accesses.update(dict.fromkeys(step.reads, _Access(step, "read")))
                accesses.update(dict.fromkeys(step.writes, _Access(step, "written")))
                if any(map(self._spoils_fence, step.writes)):
                    self.foreign_write = self.foreign_write or step.op
            case Pin():
                for source, result in zip(step.sources, step.results, strict=True):
                    if source in accesses:
                        accesses[result] = accesses[source]
                    elif source.origin in (*CONSTANTS, Origin.SELECT):
                        accesses[result] = _Access(step, "written")
            case Mma():
                self.last = Mma
                if self.first_of_group is None and not self.has_waited:
                    self.first_of_group = self.fence
                for position, result in enumerate(step.results):
                    accesses[result] = _Access(step, "written by another wgmma", position)
            case _:
                pass

    def _spoils_fence(self, written: Register) -> bool:
        if written.origin not in (Origin.INSTRUCTION, Origin.RELOAD):
            return False
        is_fragment = written in self.uses.fragments and self.last is not Fence
        return is_fragment or written in self.uses.accumulators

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
    late, uses = LateWrites(blocks), _Uses(blocks)
    for block in blocks:
        scan = _Scan(uses)
        if block is not blocks[0]:
            scan.unfenced = "ptxas counts no fence from before this control flow", block.opener
        for index, step in enumerate(block.steps):
            if isinstance(step, Commit) and (missing := scan.missing_for_group(step.op)):
                is_inside = missing.cause is step.op and _continues_op(block, index)
                yield missing._replace(is_inside_op=is_inside)
                scan.set_fence(step.op)
            elif isinstance(step, Mma):
                pins = _pins(step, late, (block, index))
                missing = _missing_for(step, scan, each_sequence, [where for where, _ in pins])
                if missing is None:
                    yield Covered(step.op)
                elif missing.cause is step.op and _continues_op(block, index):
                    yield missing._replace(is_inside_op=True)
                elif not pins and (hoisted := scan.with_fence_ahead_of_loop(step)):
                    scan = hoisted
                    yield missing._replace(loop=scan.fence)
                else:
                    yield missing
                    scan.set_fence(step.op)
                # A fence inside the op's own assembly comes after all moves into its operands.
                if missing or scan.fence is not step.op:
                    for where, why in pins:
                        fence = scan.fence_to_pin_at(step.op, where) or step.op
                        yield LateWrite(step.op, where, why, fence)
            scan.record(step)


def _continues_op(block: BasicBlock, index: int) -> bool:
    return index > 0 and block.steps[index - 1].op is block.steps[index].op


def _pins(mma: Mma, late: LateWrites, place: Place) -> list[tuple[Sequence[int], str]]:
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
    if scan.last is not Mma and (missing := scan.missing_for_group(mma.op)):
        return missing
    if each_sequence and scan.last is Commit:
        return MissingFence(mma.op, "it starts a sequence")
    if not all(scan.fence_to_pin_at(mma.op, positions) for positions in pinned):
        return MissingFence(mma.op, "LLVM would write its registers after the last fence")
    return None
