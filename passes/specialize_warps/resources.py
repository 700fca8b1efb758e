"""How a specialised kernel spends its shared memory and its registers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...analysis.cost.occupancy import multiprocessor_of
from ...analysis.cost.register_budget import share_of_register_file
from ...analysis.memory.row_slices import Part
from ...analysis.memory.specialization import Specialization, users_through_views
from ...analysis.memory.streams import Stream
from ...dialects import tt, ttg
from ...dialects.encodings import NVMMASharedEncodingAttr, SwizzledSharedEncodingAttr
from ...ir import effects as fx
from ...ir.refusal import demand
from ...ir.structure import ancestor_in, preceding
from ...ir.types import element_of, is_ranked_tensor, shape_of
from ...layouts.shared import SHARED_LIMIT

FEWEST_REGISTERS, _MOST_REGISTERS = 24, 240
_COPYING = 128 * 72
"""The registers of all the producer's threads, if they hold the addresses of a tile."""
_MOST_SLOTS, _SMALL_BUFFERS = 4, 1024


def buffer_for(part: Part) -> ttg.MemDescType:
    """For a tensor on its way between partitions."""
    shape, bits = shape_of(part.value.type), tt.bitwidth(part.value.type)
    encoding = SwizzledSharedEncodingAttr(
        vec=1, per_phase=1, max_phase=1, order=list(reversed(range(len(shape))))
    )
    if len(shape) == 2 and part.axis != 1 and shape[0] >= 64 and shape[1] * bits >= 256:
        width = min(128, shape[1] * bits // 8)
        encoding = NVMMASharedEncodingAttr(
            swizzling_byte_width=width, transposed=False, element_bit_width=bits
        )
    element = element_of(part.value.type)
    return ttg.MemDescType(shape, element, encoding, ttg.SharedMemorySpaceAttr(), mutable=True)


def dead_operands(plan: Specialization) -> dict[Part, SSAValue]:
    """For some outputs, a buffer whose rows are each read by their own consumer, and then dead."""
    block, consumer = plan.end.parent, plan.consumer
    known = {*plan.scope, *plan.movable, *plan.deferred}
    earlier = set(preceding(plan.stretch[0]))
    cuts: dict[SSAValue, set[int | None]] = {}
    for op in filter(_is_read, consumer.ops):
        for value, axis in (p for a in consumer.axes_of(op) for p in consumer.operands(op, a)):
            cuts.setdefault(value, set()).add(axis)

    def is_free(op: Operation) -> bool:
        if not isinstance(op, ttg.LocalAllocOp) or op.parent is not block:
            return False
        is_own = op in consumer.ops or ttg.memdesc_of(op.result).is_mutable
        return is_own and all(
            ancestor_in(block, user) in (known if _is_read(user) else known | earlier)
            and not fx.of(user).may(fx.View)
            for user in users_through_views(op.result)
        )

    free = [v for v in consumer.axes if isinstance(v.owner, Operation) and is_free(v.owner)]
    found: dict[Part, SSAValue] = {}
    for part in plan.outputs:
        for buffer in free:
            types = buffer.type, part.value.type
            is_alike = len({(shape_of(each), element_of(each)) for each in types}) == 1
            if is_alike and cuts.get(buffer) == {part.axis} and buffer not in found.values():
                found.setdefault(part, buffer)
    return found


def _is_read(op: Operation) -> bool:
    return any(each.space & fx.Space.SHARED for each in fx.of(op).sure(fx.Read))


class Budget(NamedTuple):
    slots: int
    registers: int
    """Of a consumer's thread."""
    at_launch: int | None
    """Of every thread, if that is to be less than one CTA could have."""


def budget(
    plan: Specialization, channels: Sequence[Sequence[Stream]], slots: int | None, registers: int | None, ctas: int | None
) -> Budget:
    groups, warps, own = plan.sharing
    fixed, round_ = _fixed_bytes(plan), sum(ttg.allocation_size(each[0].tile) for each in channels)
    fewest = _fewest_slots(plan)
    demand(slots is None or slots >= fewest, f"its rings need at least {fewest} slots")
    need = fixed + round_ * (slots or fewest)
    demand(need <= SHARED_LIMIT, f"it would need {need} bytes of shared memory")
    # A lone consumer leaves the tensor cores idle during its arithmetic, unless another CTA runs.
    ctas = ctas or 1 + (own + groups * warps <= 8 and need <= _shared_of_each(2))
    room = (_shared_of_each(ctas) - fixed) // round_
    threads = 32 * (own + groups * warps)
    each = share_of_register_file(threads * ctas)
    is_tma = all(stream.is_tma for stream in plan.streams) and not plan.local
    producer = FEWEST_REGISTERS if is_tma else 48 if own > 4 else 56

    def left_by(producer: int) -> int:
        return (each * threads - 32 * own * producer) // (32 * groups * warps) // 8 * 8

    most = min(left_by(FEWEST_REGISTERS), 256)
    demand((registers or 0) <= most, f"a consumer can have at most {most} registers")
    registers = registers or min(left_by(producer), _MOST_REGISTERS)
    demand(registers >= each or each > _MOST_REGISTERS, "too few registers would be left for the consumers")
    return Budget(slots or max(fewest, _MOST_SLOTS if room >= _MOST_SLOTS else 2), registers, each if ctas > 1 else None)


def _shared_of_each(ctas: int) -> int:
    return multiprocessor_of(90).shared // ctas - 1024


def _fewest_slots(plan: Specialization) -> int:
    """A tile is released by the trip after its own, so all of that trip's must have been copied."""
    fewest = 2
    for loop in plan.loops:
        streams = [each for each in plan.streams if each.loop is loop]
        due = {c: tile - s.distance for s in streams for tile, c in enumerate(s.copies[:-1])}
        order = [due[op] for op in plan.stretch if op in due]
        demand(order == sorted(order), "its first tiles are copied out of order")
        distances = [each.distance for each in streams] or [0]
        fewest = max(fewest, 2 + max(distances) - min(distances))
    return fewest


def _fixed_bytes(plan: Specialization) -> int:
    """What the partitions hold beside the rings."""
    consumer, reused = plan.consumer, dead_operands(plan)
    tensors = [part for part in consumer.given if is_ranked_tensor(part.value.type)]
    types = [buffer_for(part) for part in (*plan.outputs, *tensors) if part not in reused]
    given = (part.value for part in (*consumer.given, *plan.producer.given))
    types += (value.type for value in given if isinstance(value.type, ttg.MemDescType))
    total = _SMALL_BUFFERS + sum(map(ttg.allocation_size, types))
    for op in consumer.ops:
        if isinstance(op, ttg.LocalAllocOp):
            for axis in consumer.axes[op.result]:
                shape = plan.sharing.shape(Part(op.result, axis))
                total += plan.sharing.groups * math.prod(shape) * tt.bitwidth(op.result.type) // 8
    return total
