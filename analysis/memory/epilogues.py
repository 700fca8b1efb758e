"""Finds the ops that can go along with a tensor-memory access, piece by piece.

An *epilogue* is a load, the elementwise ops and layout conversions that follow from it, and the
stores that they end in. Its pieces are all emitted where its last op stands, so each op only ever
moves down, and the legality of that is decided here.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg, ttng
from ...ir import effects as fx
from ...ir.dataflow import origin, root_of
from ...ir.structure import enclosing_function, following, is_elementwise, is_kernel
from ...ir.types import shape_of, space_of
from .partitions import specialization_of
from .pieces import can_become_mutable
from .signals import is_signal, may_block

REACH = 200
"""How many ops an epilogue may span. The bound keeps the pass linear."""
_LONGEST = 64
"""How many ops it may hold. Its plan is worked out by recursion."""

_STORES = (ttg.LocalStoreOp, ttg.LocalAllocOp, tt.StoreOp, ttng.TMEMStoreOp, ttng.TMEMAllocOp)


@dataclass
class Epilogue:
    ops: list[Operation]
    """In the order of their block."""
    releases: list[Operation]
    """The mbarrier arrivals among them. They hand the buffer on, so they move below the pieces."""

    @property
    def stores(self) -> list[Operation]:
        return [op for op in self.ops if isinstance(op, _STORES)]

    def escaping(self) -> list[SSAValue]:
        """The tensors that other ops use, and that must be joined again."""
        members = set(self.ops)
        tensors = (op.results[0] for op in self.ops if not isinstance(op, _STORES))
        return [v for v in tensors if any(use.operation not in members for use in v.uses)]

    def can_take(self, load: Operation) -> bool:
        """Whether another load, of global or tensor memory, can move into the pieces."""
        passed = self._between(load)
        space = fx.Space.TENSOR if isinstance(load, ttng.TMEMLoadOp) else fx.Space.GLOBAL
        return passed is not None and all(
            _piecewise_apart(load, op) if op in self.ops else _read_can_pass(op, space)
            for op in (*passed, self.ops[-1])
            if op not in self.releases
        )

    def can_take_scratch(self, op: Operation) -> bool:
        """Whether `op`'s scratch can move into the pieces and meet no buffer that it did not."""
        passed = self._between(op)
        return passed is not None and not any(
            isinstance(other, ttg.LocalAllocOp) for other in (*passed, *self.stores)
        )

    def _between(self, op: Operation) -> list[Operation] | None:
        passed: list[Operation] = []
        for other in islice(following(op), REACH):
            if op is self.ops[-1] or other is self.ops[-1]:
                return passed
            passed.append(other)
        return None


def epilogues_of(load: ttng.TMEMLoadOp) -> Iterator[Epilogue]:
    """The longest epilogue of `load`, then those that stop short of a store or a conversion."""
    longest = Epilogue([load], [])
    shorter = [Epilogue([load], [])]
    waiting = _users_in_block(load)
    stores_moved = False
    releases: list[Operation] = []
    for op in islice(following(load), REACH):
        if not waiting:
            break
        if op in waiting:
            if len(longest.ops) == _LONGEST or not _can_join(op, longest):
                break
            if isinstance(op, (*_STORES, ttg.ConvertLayoutOp)) and len(longest.ops) > 1:
                shorter.append(longest)
            longest = Epilogue([*longest.ops, op], list(releases))
            waiting = waiting - {op} | _users_in_block(op)
            stores_moved |= isinstance(op, _STORES)
        elif stores_moved:
            if not _is_inert(op):
                break
        elif _is_release(op):
            releases.append(op)
        elif not _read_can_pass(op, fx.Space.TENSOR) or (releases and _delays_arrival(op)):
            break
    if len(longest.ops) > 1:
        yield longest
    yield from reversed(shorter)


def _users_in_block(op: Operation) -> set[Operation]:
    """The ops of `op`'s block that use its results, themselves or in their regions."""
    block = op.parent_block()
    assert block is not None
    users = (block.find_ancestor_op_in_block(u.operation) for r in op.results for u in r.uses)
    return {user for user in users if user is not None}


def _can_join(op: Operation, epilogue: Epilogue) -> bool:
    load = epilogue.ops[0]
    if isinstance(op, ttg.ConvertLayoutOp) or (is_elementwise(op) and is_pure(op)):
        return True
    # A new buffer in tensor memory may have been given the columns of the one that is loaded.
    if not isinstance(op, _STORES) or isinstance(op, ttng.TMEMAllocOp):
        return False
    value = op.value if isinstance(op, tt.StoreOp) else op.src
    if value is None or shape_of(value.type) != shape_of(load.results[0].type):
        return False
    if any(operand.owner in epilogue.stores for operand in op.operands):
        return False
    if isinstance(op, ttg.LocalAllocOp):
        return can_become_mutable(op.result)
    if isinstance(op, tt.StoreOp) and not shape_of(op.ptr.type):
        return False  # a block pointer
    return all(_piecewise_apart(earlier, op) for earlier in epilogue.ops)


def is_pure(op: Operation) -> bool:
    return fx.of(op).is_empty and not op.regions


def _piecewise_apart(first: Operation, second: Operation) -> bool:
    """Whether a piece of one op can overtake the other op's other pieces."""
    if isinstance(first, ttg.LocalAllocOp) or isinstance(second, ttg.LocalAllocOp):
        return not isinstance(second, ttg.LocalStoreOp)
    return not any(
        _conflict(ours, theirs) for ours in _accesses(first) for theirs in _accesses(second)
    )


def _accesses(op: Operation) -> list[fx.Access]:
    accesses = (e for e in _nested_effects(op) if isinstance(e, fx.Access))
    return [access for access in accesses if not isinstance(access.buffer, fx.Scratch)]


def _conflict(first: fx.Access, second: fx.Access) -> bool:
    writes = isinstance(first, fx.Write) or isinstance(second, fx.Write)
    if not writes or not first.space & second.space:
        return False
    if not isinstance(first.buffer, SSAValue) or not isinstance(second.buffer, SSAValue):
        return True
    if first.buffer is second.buffer:
        return False  # different pieces are different columns
    ours, theirs = _allocation(first.buffer), _allocation(second.buffer)
    return ours is None or theirs is None or ours is theirs


def _allocation(buffer: SSAValue) -> SSAValue | None:
    made = origin(root_of(buffer))
    return made.result if isinstance(made, fx.Allocate) and made.offset is None else None


def _nested_effects(op: Operation) -> Sequence[fx.Effect]:
    is_long = next(islice(op.walk(), REACH + 1, None), None) is not None
    return (fx.UNKNOWN if is_long else fx.within(op)).worst_case


def _is_inert(op: Operation) -> bool:
    return all(isinstance(e, fx.INERT) for e in _nested_effects(op))


def _is_release(op: Operation) -> bool:
    """A plain arrival. Putting it off orders more, and blocks nobody for long."""
    effects = _without_hidden_barriers(_nested_effects(op))
    return (
        bool(effects)
        and not (op.results or op.regions)
        and all(
            isinstance(e, fx.MBarrierArrive) and e.after is None and e.expect == 0 for e in effects
        )
    )


def _delays_arrival(op: Operation) -> bool:
    """Whether an arrival must stay above `op`: it may wait for the answer, or end the mbarrier."""
    ends = (isinstance(e, fx.MBarrierAction | fx.Free) for e in _nested_effects(op))
    return may_block(op) or any(ends)


def _without_hidden_barriers(effects: Iterable[fx.Effect]) -> list[fx.Effect]:
    return [e for e in effects if not (isinstance(e, fx.Barrier) and e.hidden)]


def _read_can_pass(op: Operation, space: fx.Space) -> bool:
    """Whether a read of `space` sees the same below `op`, which must let no writer loose either."""
    effects = _without_hidden_barriers(_nested_effects(op))
    if any(map(is_signal, effects)) and _has_neighbours(op):
        return False
    return all(_is_harmless(effect, space) for effect in effects)


def _has_neighbours(op: Operation) -> bool:
    """Whether other partitions or CTAs that can reach our memory may run beside `op`."""
    is_alone = is_kernel(enclosing_function(op)) and not specialization_of(op)
    return not is_alone or tt.num_ctas(op) > 1


def _is_harmless(effect: fx.Effect, space: fx.Space) -> bool:
    match effect:
        case fx.Update() | fx.Access(until=fx.Signal()):
            return False
        case fx.Read():
            return True
        case fx.Write() | fx.Allocate():
            return not effect.space & space
        case fx.Free():
            return space_of(effect.buffer.type) is fx.Space.SHARED
        case fx.Wait():
            return effect.queue in (fx.Queue.TMA_STORE, fx.Queue.CP_ASYNC)
        case fx.View() | fx.Forward() | fx.Varies() | fx.Fence() | fx.Commit():
            return True
        case _:
            return isinstance(effect, fx.MBarrierWait | fx.MBarrierInit | fx.MBarrierInval)
