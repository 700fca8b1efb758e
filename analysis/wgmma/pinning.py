"""Which operands of a wgmma LLVM would write only after the fence.

A fence keeps its place among instructions with side effects. A plain move has none, and LLVM
emits one right at the wgmma when the operand is a constant, a `select`, or a value that needs a
register of its own because something else still needs the old one.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from xdsl.ir import Operation

from ...dialects import llvm
from .liveness import Liveness, reads_of
from .packing import is_free
from .steps import CONSTANTS, BasicBlock, Mma, Origin, Place, Register, Registers, Use

# Past this many merges the answer is "pin it", which costs nothing but text.
_SEARCH_LIMIT = 200

# How many pure ops may stand between constants and a value that counts as one.
_DEEPEST_FOLD = 3

# In ops. A pin that would be further from its wgmma gets a fence of its own.
_FURTHEST_PIN = 4000


class LateWrites:
    def __init__(self, blocks: Sequence[BasicBlock]):
        mmas = [step for block in blocks for step in block.steps if isinstance(step, Mma)]
        accumulators = {register for mma in mmas for register in mma.accumulator}
        self._liveness = Liveness(blocks, accumulators)
        self._twins = Counter(register.number for register in accumulators)
        self._origins = cache(_origins)
        self._zeroed = sum(any(map(self._may_be_zero, mma.accumulator)) for mma in mmas)
        # LLVM has one register for the zero of all types, and may fill it for another instruction.
        ops = {step.op for block in blocks for step in block.steps if isinstance(step, Use)}
        self._zeroed += any(map(_has_zero_in_register, ops))
        self._zero_readers = Counter(
            block
            for block in blocks
            for registers in reads_of(block)
            if any(register.origin is Origin.ZERO for register in registers)
        )

    def of_accumulator(self, mma: Mma, place: Place) -> str | None:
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
        if any(self._liveness.is_live_after(register, place) for register in registers):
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


def _has_zero_in_register(op: Operation) -> bool:
    """Most ops take a constant as an immediate. Those that become inline PTX do not."""
    is_assembly = isinstance(op, llvm.InlineAsmOp) or op.dialect_name() in ("nvvm", "nvgpu")
    return is_assembly and any(llvm.constant_int(value) == 0 for value in op.operands)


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


def _origins(register: Register, depth: int = 0) -> set[Origin]:
    """What may give the register its value once LLVM has simplified the control flow."""
    found: set[Origin] = set()
    seen, pending = {register}, [register]
    while pending:
        current = pending.pop()
        if current.origin is not Origin.MERGE:
            found.add(current.origin)
            inputs = current.inputs if depth < _DEEPEST_FOLD else ()
            if inputs and all(_origins(each, depth + 1) & set(CONSTANTS) for each in inputs):
                found.add(Origin.CONSTANT)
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
