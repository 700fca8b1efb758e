"""Copies into the slot of an aref. They have no mbarrier: the aref's exit waits for them."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import i32
from xdsl.irdl import operand_def, prop_def, traits_def, var_operand_def

from ...ir import effects as fx
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr
from ..tt.base import CachedAccessOp, TritonOp
from ..tt.constraints import has_width, tensor_kind
from ..tt.descriptors import verify_rows, verify_tile
from ..tt.types import TensorDescType
from ..ttg.types import MemDescType


@irdl_op_definition
class DescriptorLoadOp(CachedAccessOp):
    """Copies the block that starts at `indices`, of `txCount` bytes, into the buffer `result`."""

    name = "nvws.descriptor_load"

    desc = operand_def(TensorDescType)
    indices = var_operand_def(i32)
    result = operand_def(MemDescType)
    tx_count = prop_def(I32_ATTR, prop_name="txCount")

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, indices: Sequence[Value], tx_count: int, result: Value):
        super().__init__(
            operands=[desc, indices, result], properties={"txCount": i32_attr(tx_count)}
        )

    assembly_format = (
        "$desc `[` $indices `]` $txCount $result custom<CacheHints>($cache, $evict)"
        " attr-dict `:` type(operands)"
    )

    def verify_(self) -> None:
        verify_tile(self.desc, self.result.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)
        yield fx.Write(self.result)


@irdl_op_definition
class DescriptorGatherOp(TritonOp):
    """Copies the rows `x_offsets`, from column `y_offset` on, into the buffer `result`."""

    name = "nvws.descriptor_gather"

    desc = operand_def(TensorDescType)
    x_offsets = operand_def(tensor_kind("a tensor of i32", has_width(32)))
    y_offset = operand_def(i32)
    result = operand_def(MemDescType)
    tx_count = prop_def(I32_ATTR, prop_name="txCount")

    traits = traits_def(fx.Declared())

    def __init__(
        self, desc: Value, x_offsets: Value, y_offset: Value, tx_count: int, result: Value
    ):
        super().__init__(
            operands=[desc, x_offsets, y_offset, result], properties={"txCount": i32_attr(tx_count)}
        )

    assembly_format = (
        "$desc `[` $x_offsets `,` $y_offset `]` $txCount $result attr-dict `:` type(operands)"
    )

    def verify_(self) -> None:
        verify_rows(self.desc, self.x_offsets, self.result.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)
        yield fx.Write(self.result)


@irdl_op_definition
class CLCTryCancelOp(TritonOp):
    """Asks to cancel a pending cluster, with the buffer `result` for the response."""

    name = "nvws.clc_try_cancel"

    result = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, result: Value):
        super().__init__(operands=[result])

    assembly_format = "$result attr-dict `:` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield fx.Write(self.result)
