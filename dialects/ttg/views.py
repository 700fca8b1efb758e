"""Ops that give another name to memory, or to a part of it."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute
from xdsl.irdl import operand_def, prop_def, result_def, traits_def
from xdsl.traits import AlwaysSpeculatable

from .. import effects as fx
from ..define import irdl_op_definition
from ..tt.base import TritonOp, Value
from ..tt.constraints import I32_ARRAY, i32_array
from .directives import Offsets
from .types import MemDescType


class ViewOp(TritonOp):
    """`result` is a view of `src`."""

    result = result_def(MemDescType)

    traits = traits_def(fx.Declared(), AlwaysSpeculatable())

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"


@irdl_op_definition
class MemDescIndexOp(ViewOp):
    """One slot of a buffer, along its first dimension."""

    name = "ttg.memdesc_index"

    src = operand_def(MemDescType)
    index = operand_def(i32)

    def __init__(self, src: Value, index: Value, result_type: Attribute):
        super().__init__(operands=[src, index], result_types=[result_type])

    assembly_format = "$src `[` $index `]` attr-dict `:` type($src) `->` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, index=self.index)


@irdl_op_definition
class MemDescSubsliceOp(ViewOp):
    """A box of a buffer, from `offsets` on."""

    name = "ttg.memdesc_subslice"

    src = operand_def(MemDescType)
    offsets = prop_def(I32_ARRAY)

    def __init__(self, src: Value, offsets: Sequence[int], result_type: Attribute):
        super().__init__(
            operands=[src], result_types=[result_type], properties={"offsets": i32_array(offsets)}
        )

    assembly_format = (
        "$src `[` custom<Offsets>($offsets) `]` attr-dict `:` type($src) `->` type($result)"
    )
    custom_directives = (Offsets,)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, offsets=self.offsets.get_values())


@irdl_op_definition
class MemDescTransOp(ViewOp):
    """A buffer with its dimensions permuted, as by `tt.trans`."""

    name = "ttg.memdesc_trans"

    src = operand_def(MemDescType)
    order = prop_def(I32_ARRAY)

    def __init__(self, src: Value, order: Sequence[int], result_type: Attribute):
        super().__init__(
            operands=[src], result_types=[result_type], properties={"order": i32_array(order)}
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, order=self.order.get_values())


@irdl_op_definition
class MemDescReshapeOp(ViewOp):
    """A buffer in another shape, its elements in the same row-major order."""

    name = "ttg.memdesc_reshape"

    src = operand_def(MemDescType)

    def __init__(self, src: Value, result_type: Attribute):
        super().__init__(operands=[src], result_types=[result_type])

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src)


@irdl_op_definition
class MemDescReinterpretOp(ViewOp):
    """The bytes of a buffer under another shape, element type and layout."""

    name = "ttg.memdesc_reinterpret"

    src = operand_def(MemDescType)

    def __init__(self, src: Value, result_type: MemDescType):
        super().__init__(operands=[src], result_types=[result_type])

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src)
