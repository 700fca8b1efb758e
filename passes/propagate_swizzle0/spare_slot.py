"""Deepens a ring by one slot, so that a refill does not overwrite the tile that it replaces.

The kernel's own slot numbers, and the mbarriers that go with them, stay as they are, however they
are computed. A table maps each number to the place that now holds that slot. A refill writes to the
spare place and enters that in the table; the place that it pushes out is the next spare. So a tile
survives one more refill than it did.
"""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ...analysis.memory.operand_paths import Refill
from ...analysis.memory.partitions import is_true
from ...analysis.scalars.convergence import Convergence
from ...dialects import arith, scf, ttg
from ...ir.structure import ancestors, following, users
from ...rewriting import Builder
from ...rewriting.editing import append_results, append_yielded, erase_unused
from ...rewriting.loops import add_carried

_ENTRY_BITS = 4
_MOST_SLOTS = 7

_State = Sequence[SSAValue]
"""The table and the spare place. Empty while each slot is still in its first place."""


def can_take_spare_slot(ring: ttg.LocalAllocOp, threads: Convergence) -> bool:
    """Whether the ring is used only slot by slot, in code that `add_spare_slot` can follow."""
    type = ttg.memdesc_of(ring.result)
    if ring.src is not None or type.get_shape()[0] > _MOST_SLOTS:
        return False
    accesses = _accesses(ring)
    return (
        all(isinstance(op, ttg.MemDescIndexOp | ttg.LocalDeallocOp) for op in users(ring.result))
        and bool(accesses)
        and all(isinstance(op, scf.ForOp | scf.IfOp) for op in _enclosing(accesses, ring))
        # Each thread keeps its own table.
        and all(
            threads.agrees_on(op, (op.pred, *slot.operands))
            for slot in users(ring.result)
            for value in slot.results
            for op in users(value)
            if isinstance(op, Refill)
        )
    )


def add_spare_slot(ring: ttg.LocalAllocOp, rewriter: PatternRewriter) -> None:
    """Each use of a slot other than a refill is given the place that holds it at that use."""
    old = ttg.memdesc_of(ring.result)
    depth, *tile = old.get_shape()
    slots = users(ring.result)
    rewriter.replace_value_with_new_type(ring.result, old.view([depth + 1, *tile]))
    _Renaming(ring, depth).run()
    erase_unused((op for op in slots if op.results), rewriter)


def _accesses(ring: ttg.LocalAllocOp) -> dict[Operation, None]:
    slots = (op.result for op in users(ring.result) if isinstance(op, ttg.MemDescIndexOp))
    return {user: None for slot in slots for user in users(slot)}


def _enclosing(ops: Iterable[Operation], ring: Operation) -> set[Operation]:
    return {outer for op in ops for outer in ancestors(op)}.difference(ancestors(ring))


class _Renaming:
    def __init__(self, ring: ttg.LocalAllocOp, depth: int):
        self._ring, self._depth = ring, depth
        self._accesses = _accesses(ring)
        refills = [op for op in self._accesses if isinstance(op, Refill)]
        self._with_refills = _enclosing(refills, ring)
        self._with_reads = _enclosing(
            (op for op in self._accesses if not isinstance(op, Refill)), ring
        )
        self._has_been_read = False
        self._constants: dict[int, SSAValue] = {}

    def run(self) -> None:
        self._rename(following(self._ring), ())

    def _rename(self, ops: Iterable[Operation], state: _State) -> _State:
        for op in ops:
            if not self._accesses:
                break
            if op in self._accesses:
                del self._accesses[op]
                state = self._refill(op, state) if isinstance(op, Refill) else self._read(op, state)
            elif op in self._with_reads or op in self._with_refills:
                state = self._enter(op, state)
        return state

    def _enter(self, op: Operation, state: _State) -> _State:
        self._has_been_read |= op in self._with_reads
        if op not in self._with_refills or not self._has_been_read:
            for region in op.regions:
                self._rename(list(region.ops) if region.blocks else (), state)
            return state
        state = state or self._first_state()
        if isinstance(op, scf.ForOp):
            body = list(op.body.ops)
            return add_carried(op, state, lambda carried: self._rename(body, _named(carried)))
        for region in op.regions:
            if not region.blocks:
                region.add_block(Block([scf.YieldOp()]))
            append_yielded(region.block, self._rename(list(region.ops), state))
        return append_results(op, state)

    def _read(self, op: Operation, state: _State) -> _State:
        self._has_been_read = True
        if state:
            for position, slot in enumerate(op.operands):
                if (
                    isinstance(slot.owner, ttg.MemDescIndexOp)
                    and slot.owner.src is self._ring.result
                ):
                    _, place = self._look_up(op, state[0], slot.owner.index)
                    op.operands[position] = self._slot(op, place, slot)
        return state

    def _refill(self, op: Refill, state: _State) -> _State:
        # Until the first read nothing can be in use, so the first tiles go where they did.
        if not self._has_been_read:
            return state
        table, spare = state or self._first_state()
        slot = op.result
        assert isinstance(slot.owner, ttg.MemDescIndexOp)
        shift, place = self._look_up(op, table, slot.owner.index)
        swap = self._before(op, arith.XOrIOp(place, spare))
        if not is_true(op.pred):
            swap = self._before(op, arith.SelectOp(op.pred, swap, self._constant(0)))
        entry = self._before(op, arith.ShLIOp(swap, shift))
        after = (
            self._before(op, arith.XOrIOp(table, entry)),
            self._before(op, arith.XOrIOp(spare, swap)),
        )
        op.operands[list(op.operands).index(slot)] = self._slot(op, spare, slot)
        return _named(after)

    def _look_up(
        self, op: Operation, table: SSAValue, index: SSAValue
    ) -> tuple[SSAValue, SSAValue]:
        shift = self._before(op, arith.MuliOp(index, self._constant(_ENTRY_BITS)))
        shifted = self._before(op, arith.ShRUIOp(table, shift))
        place = self._before(op, arith.AndIOp(shifted, self._constant(2**_ENTRY_BITS - 1)))
        place.name_hint = "place"
        return shift, place

    def _slot(self, op: Operation, place: SSAValue, old: SSAValue) -> SSAValue:
        slot = self._before(op, ttg.MemDescIndexOp(self._ring.result, place))
        slot.name_hint = old.name_hint
        return slot

    def _first_state(self) -> _State:
        table = sum(slot << slot * _ENTRY_BITS for slot in range(self._depth))
        return self._constant(table), self._constant(self._depth)

    def _constant(self, value: int) -> SSAValue:
        if value not in self._constants:
            constant = arith.ConstantOp.from_int_and_width(value, i32)
            self._constants[value] = self._before(self._ring, constant)
        return self._constants[value]

    def _before(self, op: Operation, new: Operation) -> SSAValue:
        return Builder.before(op).emit(new)


def _named(state: _State) -> _State:
    state[0].name_hint, state[1].name_hint = "places", "spare"
    return state
