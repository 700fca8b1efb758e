"""The buffers in which tensors pass between the consumers and the rest of the kernel."""

from xdsl.ir import Operation, SSAValue

from ...analysis.memory.row_slices import WGMMA_ROWS, Part
from ...analysis.memory.specialization import Specialization
from ...dialects import tt, ttg
from ...dialects.encodings import NVMMASharedEncodingAttr, SwizzledSharedEncodingAttr
from ...ir import effects as fx
from ...ir.dataflow import users_through_views
from ...ir.structure import ancestor_in, preceding
from ...ir.types import element_of, shape_of


def buffer_for(part: Part) -> ttg.MemDescType:
    shape, bits = shape_of(part.value.type), tt.bitwidth(part.value.type)
    order = list(reversed(range(len(shape))))
    encoding = SwizzledSharedEncodingAttr(vec=1, per_phase=1, max_phase=1, order=order)
    if len(shape) == 2 and part.axis != 1 and shape[0] >= WGMMA_ROWS and shape[1] * bits >= 256:
        encoding = NVMMASharedEncodingAttr(
            swizzling_byte_width=min(128, shape[1] * bits // 8),
            transposed=False,
            element_bit_width=bits,
        )
    element = element_of(part.value.type)
    return ttg.MemDescType(shape, element, encoding, ttg.SharedMemorySpaceAttr(), mutable=True)


def dead_operands(plan: Specialization) -> dict[Part, SSAValue]:
    """For some outputs, a buffer whose rows are each read by their own consumer, and then dead."""
    block, consumer = plan.end.parent, plan.consumer
    inside = {*plan.scope, *plan.deferred}
    earlier = set(preceding(plan.stretch.ops[0]))
    cuts: dict[SSAValue, set[int | None]] = {}
    for op in filter(_is_read, consumer.ops):
        for value, axis in (p for a in consumer.axes_of(op) for p in consumer.operands(op, a)):
            cuts.setdefault(value, set()).add(axis)

    def is_free(op: object) -> bool:
        if not isinstance(op, ttg.LocalAllocOp) or op.parent is not block:
            return False
        return (op in consumer.ops or ttg.memdesc_of(op.result).is_mutable) and all(
            ancestor_in(block, user) in (inside if _is_read(user) else inside | earlier)
            and not fx.of(user).may(fx.View)
            for user in users_through_views(op.result)
        )

    free = [value for value in consumer.axes if is_free(value.owner)]
    found: dict[Part, SSAValue] = {}
    for part in plan.outputs:
        for buffer in free:
            is_alike = len({(shape_of(v.type), element_of(v.type)) for v in (buffer, part.value)})
            if is_alike == 1 and cuts.get(buffer) == {part.axis} and buffer not in found.values():
                found.setdefault(part, buffer)
    return found


def _is_read(op: Operation) -> bool:
    return any(each.space & fx.Space.SHARED for each in fx.of(op).sure(fx.Read))
