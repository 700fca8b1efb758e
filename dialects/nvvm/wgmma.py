"""Hopper's warpgroup MMA: the instruction, its fence, its commit and its wait."""

from collections.abc import Iterator
from typing import cast

from xdsl.dialects.builtin import i64
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from ..llvm.ptx_effects import matrix_read
from ..llvm.types import StructType
from .attributes import (
    MMAIntOverflowAttr,
    MMALayoutAttr,
    MMAShapeAttr,
    WGMMAScaleInAttr,
    WGMMAScaleOutAttr,
    WGMMATypesAttr,
)

# For each type of A: the K of one instruction, the types of B and the types of the accumulator.
_OPERANDS = {
    "f16": (16, "f16", "f16 f32"),
    "bf16": (16, "bf16", "f16 f32"),
    "tf32": (8, "tf32", "f32"),
    "e4m3": (32, "e4m3 e5m2", "f16 f32"),
    "e5m2": (32, "e4m3 e5m2", "f16 f32"),
    "s8": (32, "s8 u8", "s32"),
    "u8": (32, "s8 u8", "s32"),
    "b1": (256, "b1", "s32"),
}


@irdl_op_definition
class WgmmaFenceAlignedOp(DeclaringOp):
    """Orders register accesses before later wgmmas. It orders no memory."""

    name = "nvvm.wgmma.fence.aligned"


@irdl_op_definition
class WgmmaGroupSyncAlignedOp(DeclaringOp):
    name = "nvvm.wgmma.commit.group.sync.aligned"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Commit(fx.Queue.WGMMA)


@irdl_op_definition
class WgmmaWaitGroupSyncOp(DeclaringOp):
    name = "nvvm.wgmma.wait.group.sync.aligned"

    group = prop_def(integer_of(i64))

    FORMAT = "attr-dict $group"

    def verify_(self) -> None:
        require(self.group.value.data >= 0, "cannot leave a negative number of groups pending")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.WGMMA, self.group.value.data)


@irdl_op_definition
class WgmmaMmaAsyncOp(DeclaringOp):
    name = "nvvm.wgmma.mma_async"

    inouts = operand_def(StructType)
    descriptor_a = operand_def(i64)
    descriptor_b = operand_def(i64)
    res = result_def(StructType)
    shape = prop_def(MMAShapeAttr)
    type_a = prop_def(WGMMATypesAttr, prop_name="typeA")
    type_b = prop_def(WGMMATypesAttr, prop_name="typeB")
    type_d = prop_def(WGMMATypesAttr, prop_name="typeD")
    scale_d = prop_def(WGMMAScaleOutAttr, prop_name="scaleD")
    scale_a = prop_def(WGMMAScaleInAttr, prop_name="scaleA")
    scale_b = prop_def(WGMMAScaleInAttr, prop_name="scaleB")
    layout_a = prop_def(MMALayoutAttr, prop_name="layoutA")
    layout_b = prop_def(MMALayoutAttr, prop_name="layoutB")
    satfinite = opt_prop_def(MMAIntOverflowAttr)

    FORMAT = (
        "$descriptor_a `,` $descriptor_b `,` $inouts `,` $shape `,`"
        " `D` `[` $typeD `,` $scaleD (`,` $satfinite^)? `]` `,`"
        " `A` `[` $typeA `,` $scaleA `,` $layoutA `]` `,`"
        " `B` `[` $typeB `,` $scaleB `,` $layoutB `]` attr-dict `:` type($inouts) `->` type($res)"
    )

    def verify_(self) -> None:
        (m, n, k), a, b, d = self.shape.data, self.type_a.data, self.type_b.data, self.type_d.data
        depth, types_b, types_d = _OPERANDS.get(a, (0, "", ""))
        require(b in types_b.split() and d in types_d.split(), f"has no form {d} += {a} * {b}")
        require(m == 64, f"needs m = 64, got {m}")
        require(k == depth, f"needs k = {depth} for {a}, got {k}")
        step = 16 if d == "s32" and n > 24 else 8
        require(8 <= n <= 256 and n % step == 0, f"has no form with n = {n} for {a}")
        require(
            a in ("f16", "bf16") or (self.layout_a.data, self.layout_b.data) == ("row", "col"),
            "can only transpose f16 and bf16 operands",
        )
        require(
            d == "s32" or self.satfinite is None or self.satfinite.data != "satfinite",
            "can only saturate an s32 accumulator",
        )
        registers = n // 4 if d == "f16" else n // 2
        for fields in (self.res.type.fields, cast(StructType, self.inouts.type).fields):
            require(
                len(fields) == registers and fields.count(fields[0]) == registers,
                f"needs an accumulator of {registers} registers of one type, got {len(fields)}",
            )

    def effects(self) -> Iterator[fx.Effect]:
        yield matrix_read(self.descriptor_a, fx.Queue.WGMMA)
        yield matrix_read(self.descriptor_b, fx.Queue.WGMMA)
        yield fx.InFlight(self.res, fx.Queue.WGMMA, self.inouts)
