"""Tensor descriptors, and the copies between them and registers."""

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    SameVariadicOperandSize,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir.types import element_of, shape_of
from .._definitions.checks import require
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .base import CachedAccessOp, TritonOp
from .constraints import TENSOR, has_width, tensor_kind
from .enums import DescriptorReduceKind, PaddingOption
from .types import PointerType, TensorDescType, bitwidth, descriptor_of

_ROW_INDICES = tensor_kind("a tensor of i16 or i32", has_width(16, 32))


def _verify_element(desc: SSAValue, tile: Attribute) -> None:
    held, moved = descriptor_of(desc).signless_element_type, element_of(tile)
    if held != moved:
        require(False, f"the descriptor's element type is {held}, but the tile's is {moved}")


def verify_tile(desc: SSAValue, tile: Attribute) -> None:
    """A tile may drop or merge dimensions of the descriptor's block."""
    held, moved = descriptor_of(desc).element_count(), prod(shape_of(tile))
    require(held == moved, f"the descriptor's block has {held} elements, but the tile has {moved}")
    _verify_element(desc, tile)


def verify_rows(desc: SSAValue, rows: SSAValue, tile: Attribute) -> None:
    """A gather or scatter moves one row of `tile` for each index in `rows`."""
    block, indices, shape = shape_of(desc.type), shape_of(rows.type), shape_of(tile)
    require(len(block) == 2, "the descriptor's block must have two dimensions")
    require(block[0] == 1, "the descriptor's block must be a single row")
    require(len(indices) == 1, "the row indices must have one dimension")
    require(len(shape) == 2, "the tile must have two dimensions")
    require(shape[1] == block[1], f"the tile must have the block's {block[1]} columns")
    require(shape[0] == indices[0], f"the tile must have a row for each of {indices[0]} indices")
    _verify_element(desc, tile)
    require(shape[0] >= 8, "the tile must have at least 8 rows")
    require(bitwidth(tile) <= 32, "the elements must be at most 32 bits wide")
    require(shape[1] * bitwidth(tile) >= 256, "a row must be at least 32 bytes long")


@irdl_op_definition
class MakeTensorDescOp(TritonOp):
    """Describes a strided tensor in global memory, to be copied a block at a time."""

    name = "tt.make_tensor_descriptor"

    base = operand_def(PointerType)
    shape = var_operand_def(i32)
    strides = var_operand_def(i64)
    padding = opt_prop_def(Case(PaddingOption), PaddingOption.ZERO.attribute)
    result = result_def(TensorDescType)

    irdl_options = (SameVariadicOperandSize(),)
    traits = traits_def(Pure())

    def __init__(
        self,
        base: Value,
        shape: Sequence[Value],
        strides: Sequence[Value],
        result_type: TensorDescType,
        padding: PaddingOption = PaddingOption.ZERO,
    ):
        super().__init__(
            operands=[base, shape, strides],
            result_types=[result_type],
            properties={"padding": padding.attribute},
        )

    assembly_format = (
        "$base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict"
        " `:` custom<BarePointer>(type($base)) `,` custom<BareDescriptor>(type($result))"
    )


@irdl_op_definition
class DescriptorLoadOp(CachedAccessOp):
    """Loads the block that starts at `indices`."""

    name = "tt.descriptor_load"

    desc = operand_def(TensorDescType)
    indices = var_operand_def(i32)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, indices: Sequence[Value], result_type: Attribute):
        super().__init__(operands=[desc, indices], result_types=[result_type])

    assembly_format = (
        "$desc `[` $indices `]` custom<CacheHints>($cache, $evict)"
        " attr-dict `:` type($desc) `->` type($result)"
    )

    def verify_(self) -> None:
        verify_tile(self.desc, self.result.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)


@irdl_op_definition
class DescriptorStoreOp(TritonOp):
    """Stores `src` to the block that starts at `indices`."""

    name = "tt.descriptor_store"

    desc = operand_def(TensorDescType)
    src = operand_def(TENSOR)
    indices = var_operand_def(i32)

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, src: Value, indices: Sequence[Value]):
        super().__init__(operands=[desc, src, indices])

    assembly_format = "$desc `[` $indices `]` `,` $src attr-dict `:` type($desc) `,` type($src)"

    def verify_(self) -> None:
        verify_tile(self.desc, self.src.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(None, fx.Space.GLOBAL)


@irdl_op_definition
class DescriptorReduceOp(TritonOp):
    """Combines `src` atomically with the block that starts at `indices`."""

    name = "tt.descriptor_reduce"

    desc = operand_def(TensorDescType)
    src = operand_def(TENSOR)
    indices = var_operand_def(i32)
    kind = prop_def(Case(DescriptorReduceKind))

    traits = traits_def(fx.Declared())

    def __init__(
        self, kind: DescriptorReduceKind, desc: Value, src: Value, indices: Sequence[Value]
    ):
        super().__init__(operands=[desc, src, indices], properties={"kind": kind.attribute})

    assembly_format = (
        "custom<Enum>($kind) `,` $desc `[` $indices `]` `,` $src"
        " attr-dict `:` type($desc) `,` type($src)"
    )

    def verify_(self) -> None:
        verify_tile(self.desc, self.src.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Update(None, fx.Space.GLOBAL)


@irdl_op_definition
class DescriptorGatherOp(TritonOp):
    """Loads the rows `x_offsets`, from column `y_offset` on."""

    name = "tt.descriptor_gather"

    desc = operand_def(TensorDescType)
    x_offsets = operand_def(_ROW_INDICES)
    y_offset = operand_def(i32)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, x_offsets: Value, y_offset: Value, result_type: Attribute):
        super().__init__(operands=[desc, x_offsets, y_offset], result_types=[result_type])

    assembly_format = (
        "$desc `[` $x_offsets `,` $y_offset `]` attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        verify_rows(self.desc, self.x_offsets, self.result.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)


@irdl_op_definition
class DescriptorScatterOp(TritonOp):
    """Stores `src` to the rows `x_offsets`, from column `y_offset` on."""

    name = "tt.descriptor_scatter"

    desc = operand_def(TensorDescType)
    x_offsets = operand_def(_ROW_INDICES)
    y_offset = operand_def(i32)
    src = operand_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, x_offsets: Value, y_offset: Value, src: Value):
        super().__init__(operands=[desc, x_offsets, y_offset, src])

    assembly_format = "$desc `[` $x_offsets `,` $y_offset `]` `,` $src attr-dict `:` type(operands)"

    def verify_(self) -> None:
        verify_rows(self.desc, self.x_offsets, self.src.type)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(None, fx.Space.GLOBAL)
