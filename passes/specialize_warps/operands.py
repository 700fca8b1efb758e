"""Keeps in registers the left operands that a consumer's dots read in every trip.

A wgmma of 64 columns that takes both operands from shared memory needs all of its bandwidth.
"""

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from ...dialects import scf, tt, ttg, ttng
from ...dialects.encodings import DotOperandEncodingAttr
from ...ir.types import element_of, encoding_of, shape_of
from ...rewriting import Builder, backward_slice, is_invariant
from ...rewriting.editing import move


def hold_operands(loop: scf.ForOp) -> None:
    """A consumer's loop writes to no buffer from before it."""
    for dot in [op for op in loop.body.ops if isinstance(op, ttng.WarpGroupDotOp)]:
        if not isinstance(dot.a.type, ttg.MemDescType):
            continue
        views = backward_slice(dot.a, through=lambda op: op.parent_op() is loop and isinstance(op, ttg.MemDescSubsliceOp | ttg.MemDescTransOp))
        if not is_invariant(views[0].operands[0] if views else dot.a, loop):
            continue
        builder = Builder.before(loop)
        move(views, builder)
        layout = DotOperandEncodingAttr(op_idx=0, parent=encoding_of(dot.d.type), k_width=32 // tt.bitwidth(dot.a.type))
        type_ = tt.tensor(shape_of(dot.a.type), element_of(dot.a.type), layout)
        dot.operands[0] = builder.emit(ttg.LocalLoadOp(dot.a, type_))
