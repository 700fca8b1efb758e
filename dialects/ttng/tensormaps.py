"""Tensor maps that a kernel makes for itself."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import i32, i64
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr
from ..tt.base import TritonOp
from ..tt.scratch import scratch_of
from ..tt.types import PointerType, TensorDescType
from .directives import Signature
from .mbarriers import LEADER


@irdl_op_definition
class TensormapCreateOp(TritonOp):
    """Builds a tensor map in shared scratch, and publishes it at `desc_ptr`."""

    name = "ttng.tensormap_create"

    desc_ptr = operand_def(PointerType)
    global_address = operand_def(PointerType)
    box_dim = var_operand_def(i32)
    global_dim = var_operand_def(i32)
    global_stride = var_operand_def(i64)
    element_stride = var_operand_def(i32)
    elem_type = prop_def(I32_ATTR)
    interleave_layout = prop_def(I32_ATTR)
    swizzle_mode = prop_def(I32_ATTR)
    fill_mode = prop_def(I32_ATTR)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self,
        desc_ptr: Value,
        global_address: Value,
        box_dim: Sequence[Value],
        global_dim: Sequence[Value],
        global_stride: Sequence[Value],
        element_stride: Sequence[Value],
        *,
        elem_type: int,
        swizzle_mode: int,
        interleave_layout: int = 0,
        fill_mode: int = 0,
    ):
        super().__init__(
            operands=[desc_ptr, global_address, box_dim, global_dim, global_stride, element_stride],
            properties={
                "elem_type": i32_attr(elem_type),
                "interleave_layout": i32_attr(interleave_layout),
                "swizzle_mode": i32_attr(swizzle_mode),
                "fill_mode": i32_attr(fill_mode),
            },
        )

    assembly_format = (
        "$desc_ptr `,` $global_address `,` `[` $box_dim `]` `,` `[` $global_dim `]` `,`"
        " `[` $global_stride `]` `,` `[` $element_stride `]`"
        " attr-dict `:` custom<Signature>(type($desc_ptr), type($global_address))"
    )
    custom_directives = (Signature,)

    def verify_(self) -> None:
        limits = {"elem_type": 15, "interleave_layout": 2, "swizzle_mode": 3, "fill_mode": 1}
        for name, limit in limits.items():
            require(0 <= getattr(self, name).value.data <= limit, f"{name} must be 0 to {limit}")
        rank = len(self.box_dim)
        require(
            len(self.global_dim) == len(self.element_stride) == rank,
            f"needs a size and an element stride for each of the box's {rank} dimensions",
        )
        require(len(self.global_stride) == rank - 1, "needs a stride for all dimensions but one")

    def effects(self) -> Iterator[fx.Effect]:
        if (scratch := scratch_of(self)) is not None:
            yield fx.Write(scratch, by=LEADER)
            yield fx.Read(scratch, by=LEADER)
        yield fx.Write(self.desc_ptr, fx.Space.GLOBAL, by=LEADER)


@irdl_op_definition
class TensormapFenceproxyAcquireOp(TritonOp):
    """Makes the tensor map at `desc_ptr` visible to TMA. It ends in a barrier."""

    name = "ttng.tensormap_fenceproxy_acquire"

    desc_ptr = operand_def(PointerType)

    traits = traits_def(fx.Declared())

    def __init__(self, desc_ptr: Value):
        super().__init__(operands=[desc_ptr])

    assembly_format = "$desc_ptr attr-dict `:` type($desc_ptr)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Fence(fx.Proxy.TENSORMAP, space=fx.Space.GLOBAL, buffer=self.desc_ptr, by=LEADER)
        yield fx.Barrier(hidden=True)


@irdl_op_definition
class ReinterpretTensorDescOp(TritonOp):
    """Takes a pointer to a tensor map as a descriptor."""

    name = "ttng.reinterpret_tensor_descriptor"

    raw_desc = operand_def(PointerType)
    result = result_def(TensorDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, raw_desc: Value, result_type: TensorDescType):
        super().__init__(operands=[raw_desc], result_types=[result_type])

    assembly_format = "$raw_desc attr-dict `:` type($raw_desc) `to` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.raw_desc)
