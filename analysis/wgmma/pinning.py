"""Which operands of a wgmma LLVM would write only after the fence.

A fence keeps its place among instructions with side effects. A plain move has none, and LLVM
emits one right at the wgmma when the operand is a constant, a `select`, or a value that needs a
register of its own because something else still needs the old one.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from xdsl.ir import Operation

from .packing import is_free
from .steps import CONSTANTS, BasicBlock, Mma, Origin, Register, Registers, registers_read

# Past this many merges or blocks the answer is "pin it", which costs nothing but text.
_SEARCH_LIMIT = 200

# In ops. A pin that would be further from its wgmma gets a fence of its own.
_FURTHEST_PIN = 4000

_Place = tuple[BasicBlock, int]


class LateWrites:
    def __init__(self, blocks: Sequence[BasicBlock]):
        mmas = [step for block in blocks for step in block.steps if isinstance(step, Mma)]
        self._uses: dict[Register, list[_Place]] = {r: [] for mma in mmas for r in mma.accumulator}
        self._twins = Counter(register.number for register in self._uses)
        self._origins = cache(_origins)
        self._zeroed = sum(any(map(self._may_be_zero, mma.accumulator)) for mma in mmas)
        self._zero_readers = Counter[BasicBlock]()
        for block in blocks:
            reads = [*map(registers_read, block.steps), *(edge.sources for edge in block.edges)]
            for index, registers in enumerate(reads):
                self._zero_readers[block] += any(r.origin is Origin.ZERO for r in registers)
                for register in registers:
                    if register in self._uses:
                        self._uses[register].append((block, index))
        self._live_out: dict[tuple[BasicBlock, tuple[_Place, ...]], set[BasicBlock] | None] = {}

    def of_accumulator(self, mma: Mma, place: _Place) -> str | None:
        """Why the accumulator would be written late, if it would."""
        registers = [r for r in mma.accumulator if r.origin is not Origin.NOTHING]
        # ptxas starts one accumulator of a function at zero without any register.
        is_only_zero = self._zeroed == self._zero_readers[place[0]] == 1
        if is_only_zero and all(register.origin is Origin.ZERO for register in registers):
            return None
        if reason := self._of_any(tuple(registers), CONSTANTS):
            return reason
        if any(r.number is not None and self._twins[r.number] > 1 for r in registers):
            return "it repeats a value"
        if any(self._is_live_after(register, place) for register in registers):
            return "its old value is still needed"
        return None

    def of_fragment(self, mma: Mma) -> str | None:
        registers = tuple(r for r in mma.fragment if r.origin is not Origin.NOTHING)
        return self._of_any(registers, (Origin.CONSTANT,))

    def _of_any(self, registers: Registers, constants: tuple[Origin, ...]) -> str | None:
        origins = {origin for register in registers for origin in self._origins(register)}
        if Origin.SELECT in origins:
            return "it is chosen by a select"
        if Origin.RELOAD in origins:
            return "it may be a copy of a value that is in registers already"
        if origins.intersection(constants):
            return "it is a constant"
        distinct = {r if r.number is None else r.number for r in registers}
        return "it repeats a value" if len(distinct) < len(registers) else None

    def _may_be_zero(self, register: Register) -> bool:
        return not self._origins(register).isdisjoint(CONSTANTS)

    def _is_live_after(self, register: Register, place: _Place) -> bool:
        (block, index), uses = place, self._uses[register]
        if len(uses) > _SEARCH_LIMIT or any(at is block and i > index for at, i in uses):
            return True
        key = register.block, tuple(uses)
        if key not in self._live_out:
            self._live_out[key] = _blocks_with_later_use(register.block, uses)
        live_out = self._live_out[key]
        return live_out is None or block in live_out


def packing_since(
    start: Operation, mma: Operation, positions: Sequence[int]
) -> list[Operation] | None:
    """The ops that must move ahead of `start` for these operands of `mma` to be ready there.

    `None` unless they are all constants or only pack registers, and `start` is near in the block.
    """
    needed = {mma.operands[position].owner for position in positions}
    found: list[Operation] = []
    op: Operation | None = mma
    for _ in range(_FURTHEST_PIN):
        if op is start:
            return found[::-1]
        if (op := op.prev_op) is None or (op in needed and not is_free(op)):
            break
        if op in needed:
            found.append(op)
            needed.update(operand.owner for operand in op.operands)
    return None


def _blocks_with_later_use(home: BasicBlock, uses: Sequence[_Place]) -> set[BasicBlock] | None:
    live_out: set[BasicBlock] = set()
    pending = [block for block, _ in uses if block is not home]
    while pending:
        for predecessor in pending.pop().predecessors:
            if predecessor not in live_out:
                live_out.add(predecessor)
                if predecessor is not home:
                    pending.append(predecessor)
        if len(live_out) > _SEARCH_LIMIT:
            return None
    return live_out


def _origins(register: Register) -> set[Origin]:
    """What may give the register its value once LLVM has simplified the control flow."""
    found: set[Origin] = set()
    seen, pending = {register}, [register]
    while pending:
        current = pending.pop()
        if current.origin is not Origin.MERGE:
            found.add(current.origin)
        elif len(seen) > _SEARCH_LIMIT or (_is_speculated(current.block) and _chooses(current)):
            found.add(Origin.SELECT)
        elif not current.block.heads_loop or current.block.may_unroll or not _chooses(current):
            fresh = [source for source in current.sources if source not in seen]
            seen.update(fresh)
            pending += fresh
        elif any(source.origin in CONSTANTS for source in current.sources[1:]):
            # LLVM peels the first trip off a loop whose later trips all start from a constant.
            found.add(Origin.CONSTANT)
    return found


def _is_speculated(merge: BasicBlock) -> bool:
    """Whether LLVM may run all the ways into this block, and select among their results."""
    arms = (block for block in merge.predecessors if len(block.edges) == 1)
    return not merge.heads_loop and not any(arm.has_effects for arm in arms)


def _chooses(merge: Register) -> bool:
    """Whether more than one value can reach the merge."""
    leaves: set[Register | int] = set()
    seen, pending = {merge}, [merge]
    while pending and len(leaves) < 2 and len(seen) <= _SEARCH_LIMIT:
        for source in pending.pop().sources:
            if source.origin is not Origin.MERGE:
                leaves.add(source if source.number is None else source.number)
            elif source not in seen:
                seen.add(source)
                pending.append(source)
    return len(leaves) > 1 or bool(pending)
