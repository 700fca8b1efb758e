"""Converts a layout after a narrowing cast, so that fewer bytes pass through shared memory."""

from xdsl.passes import ModulePass

from warploom import rewriting as rw
from warploom.dialects import arith, tt, ttg
from warploom.tools.api import remark


def sink_conversion(op):
    if not isinstance(op, arith.TruncFOp | arith.TruncIOp | tt.FpToFpOp):
        return False
    conversion, result = op.operands[0].owner, op.results[0]
    if not isinstance(conversion, ttg.ConvertLayoutOp):
        return False
    wide = conversion.src
    rw.demand(rw.bit_width(result.type) < rw.bit_width(wide.type), "the cast does not narrow")
    rw.demand(conversion.result.has_one_use(), "the wide tensor is needed in the new layout too")
    rw.demand("allocation.offset" not in conversion.attributes, "its scratch is already allocated")
    builder = rw.Builder.before(op)
    narrow_type = rw.with_element(wide.type, rw.element_of(result.type))
    narrow = builder.emit(rw.clone_with(op, [wide], [narrow_type]))
    remark(op, "now ahead of the conversion")
    rw.replace(op, builder.emit(rw.clone_with(conversion, [narrow], [result.type])))
    rw.erase_unused([conversion])
    return True


class SinkConversion(ModulePass):
    """Move each layout conversion below the narrowing cast that follows it."""

    name = "sink-conversion"

    def apply(self, ctx, op):
        rw.apply_patterns(op, [sink_conversion])
