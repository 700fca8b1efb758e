"""The ops of MLIR's `amdgpu` dialect that IREE's dispatches contain."""

from collections.abc import Iterator
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import (
    BoolAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    UnitAttr,
    VectorType,
    i1,
)
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from ..ir import effects as fx
from ..ir.types import INDEX, shape_of
from ._definitions.checks import require_rank
from ._definitions.dialect import dialect_of
from ._definitions.keywords import KeywordAttr
from ._definitions.lazy import irdl_attr_definition, irdl_op_definition
from ._definitions.op import Op
from ._definitions.text_ops import DeclaringTextOp, LaneExchange, SchedulingHint


@irdl_attr_definition
class AddressSpaceAttr(KeywordAttr):
    name = "amdgpu.address_space"
    KEYWORDS = "fat_raw_buffer buffer_rsrc fat_structured_buffer"


@irdl_op_definition
class FatRawBufferCastOp(Op):
    """`source`, to be accessed with buffer instructions."""

    name = "amdgpu.fat_raw_buffer_cast"
    source = operand_def(MemRefType)
    valid_bytes = opt_operand_def(IntegerType(64))
    cache_swizzle_stride = opt_operand_def(IntegerType(14))
    result = result_def(MemRefType)
    bounds_check = prop_def(
        IntegerAttr.constr(i1), default_value=BoolAttr.from_bool(True), prop_name="boundsCheck"
    )
    reset_offset = opt_prop_def(UnitAttr, prop_name="resetOffset")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())
    assembly_format = (
        "$source (`validBytes` `(` $valid_bytes^ `)`)?"
        " (`cacheSwizzleStride` `(` $cache_swizzle_stride^ `)`)?"
        " (`boundsCheck` `(` $boundsCheck^ `)`)? (`resetOffset` $resetOffset^)? attr-dict"
        " `:` type($source) `to` type($result)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.source)


@irdl_op_definition
class LDSBarrierOp(Op):
    name = "amdgpu.lds_barrier"
    traits = traits_def(fx.Declared())
    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(orders=fx.Space.SHARED)


@irdl_op_definition
class TransposeLoadOp(Op):
    """Each lane reads a row of a tile in shared memory, and gets a column."""

    name = "amdgpu.transpose_load"
    src = operand_def(MemRefType)
    src_indices = var_operand_def(INDEX)
    result = result_def(VectorType)
    traits = traits_def(fx.Declared())
    assembly_format = "$src `[` $src_indices `]` attr-dict `:` type($src) `->` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        count = prod(shape_of(self.result.type))
        yield fx.Read(self.src, indices=self.src_indices, count=count)
        yield fx.SideEffect()
        yield fx.Varies(self.result)

    def verify_(self) -> None:
        require_rank(self.src.type, len(self.src_indices), "indices")


class _Exchange(LaneExchange):
    MNEMONICS: ClassVar = (
        *(f"{kind}{unit}" for kind in ("", "scaled_", "sparse_") for unit in ("mfma", "wmma")),
        *("dpp", "permlane_", "swizzle_bitmode"),
    )


class _Arithmetic(DeclaringTextOp):
    MNEMONICS: ClassVar = ("dot", "ext_packed_", "packed_", "scaled_ext_packed")


class _Hint(SchedulingHint):
    MNEMONICS: ClassVar = ("sched_barrier",)


TEXT_OPS = (_Exchange, _Arithmetic, _Hint)
DIALECT = dialect_of("amdgpu", globals())
