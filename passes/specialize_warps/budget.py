"""How a specialised kernel spends its shared memory and its registers."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ...analysis.cost.occupancy import multiprocessor_of
from ...analysis.cost.register_budget import share_of_register_file
from ...analysis.memory.row_slices import Part
from ...analysis.memory.specialization import Specialization
from ...dialects import tt, ttg, ttng
from ...ir.dataflow import root_of, users_through_views
from ...ir.refusal import demand
from ...ir.structure import ancestors, following, preceding
from ...ir.types import is_ranked_tensor, shape_of
from .buffers import buffer_for, dead_operands
from .channels import Batch, routes

FEWEST_REGISTERS, _MOST_REGISTERS = 24, 240
_BESIDE_A_WGMMA = 26
_SMALL_BUFFERS = 1024
"""The mbarriers, the captures, and padding."""


class Budget(NamedTuple):
    routes: Sequence[Sequence[Batch]]
    slots: int
    registers: int
    """Of a consumer's thread."""
    at_launch: int | None
    """Of every thread, if that is to be less than one CTA could have."""


def budget(plan: Specialization, slots: int | None, registers: int | None) -> Budget:
    groups, warps, own, _ = plan.sharing
    fixed, fewest = _fixed_bytes(plan), plan.fewest_slots()
    demand((slots or fewest) >= fewest, f"its rings need at least {fewest} slots")

    def ways(count: int) -> list[list[Batch]]:
        """A batch saves instructions, but is needed sooner and released later."""
        return routes(plan.streams, is_batched=count >= fewest + 2)

    def size(count: int) -> int:
        tiles = (stream.tile for route in ways(count) for stream in route[0])
        return fixed + count * sum(map(ttg.allocation_size, tiles))

    need = size(slots or fewest)
    demand(need <= _shared_of_each(1), f"it would need {need} bytes of shared memory")
    # A lone consumer leaves the tensor cores idle during its arithmetic, unless another CTA runs.
    dots = (op for op in plan.consumer.ops if isinstance(op, ttng.WarpGroupDotOp))
    is_narrow = all(shape_of(dot.d.type)[1] <= most_columns(16) for dot in dots)
    is_small = own + groups * warps <= 8 and is_narrow
    ctas = 2 if is_small and need <= _shared_of_each(2) else 1
    is_tma = all(stream.is_tma for stream in plan.streams) and not plan.local
    # For `cp.async`, a remainder by 3 costs more instructions than the slot is worth.
    counts = (n for n in (4, 3) if n > fewest and (is_tma or n != 3))
    slots = slots or next((n for n in counts if size(n) <= _shared_of_each(ctas)), fewest)
    each = share_of_register_file(32 * (own + groups * warps) * ctas)

    def left_by(producer: int) -> int:
        return (each + (each - producer) * own // (groups * warps)) // 8 * 8

    most = left_by(FEWEST_REGISTERS)
    demand((registers or 0) <= most, f"a consumer can have at most {most} registers")
    producer = FEWEST_REGISTERS if is_tma else _copying_registers(plan)
    registers = registers or min(left_by(producer), _MOST_REGISTERS)
    return Budget(ways(slots), slots, registers, each if ctas > 1 else None)


def most_columns(warps: int) -> int:
    """ptxas wants room for a wgmma's results among the registers that a thread is launched with."""
    room = share_of_register_file(32 * warps) - _BESIDE_A_WGMMA
    return next(columns for columns in (256, 128, 64) if columns // 2 <= room)


def _copying_registers(plan: Specialization) -> int:
    """Each 16 bytes that a thread copies of a tile have an address in shared memory."""
    largest = max(ttg.allocation_size(each.tile) for each in plan.streams)
    return 32 + max(8, min(2 * largest // (16 * 32 * plan.sharing.before), 40))


def _shared_of_each(ctas: int) -> int:
    return multiprocessor_of(90).shared // ctas - 1024


def _outliving(plan: Specialization) -> Iterator[SSAValue]:
    """The buffers that are made before the partitions, and used after them."""
    around = (plan.end, *ancestors(plan.end))
    later = {inner for op in around for each in following(op) for inner in each.walk()}
    for op in (each for inner in around for each in preceding(inner)):
        takers = users_through_views(op.result) if isinstance(op, ttg.LocalAllocOp) else ()
        if any(each in later for each in takers):
            yield op.results[0]


def _fixed_bytes(plan: Specialization) -> int:
    """What the partitions hold beside the rings."""
    consumer, reused = plan.consumer, dead_operands(plan)
    tensors = [part for part in consumer.given if is_ranked_tensor(part.value.type)]
    types = [buffer_for(part) for part in (*plan.outputs, *tensors) if part not in reused]
    given = (part.value for part in (*consumer.given, *plan.producer.given))
    kept = {*(root_of(v) for v in given if isinstance(v.type, ttg.MemDescType)), *_outliving(plan)}
    types += map(ttg.memdesc_of, kept)
    total = _SMALL_BUFFERS + sum(map(ttg.allocation_size, types))
    for op in consumer.ops:
        if isinstance(op, ttg.LocalAllocOp):
            for axis in consumer.axes[op.result]:
                shape = plan.sharing.shape(Part(op.result, axis))
                total += plan.sharing.groups * math.prod(shape) * tt.bitwidth(op.result.type) // 8
    return total
