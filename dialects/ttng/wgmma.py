"""Hopper's matrix product, which a warpgroup issues and waits for."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, UnitAttr, i1, i8
from xdsl.irdl import (
    RangeOf,
    RangeVarConstraint,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)

from ...ir import effects as fx
from ...ir.release import Release, rules_of
from ...ir.target import WARPGROUP_WARPS
from ...ir.types import element_of, encoding_of, is_float, shape_of
from .._definitions.checks import require
from .._definitions.constraints import I32_ATTR, Kind
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import FALSE, i32_attr, is_set, true_or_absent, unit
from ..encodings import (
    DotOperandEncodingAttr,
    NvidiaMmaEncodingAttr,
    NVMMASharedEncodingAttr,
    SharedLinearEncodingAttr,
)
from ..tt.base import TritonOp
from ..tt.constraints import NUMBER_TENSOR, TENSOR
from ..tt.context import num_warps
from ..tt.dots import PrecisionOp, verify_product
from ..tt.enums import InputPrecision
from ..tt.scratch import hidden_barrier
from ..tt.types import bitwidth
from ..ttg.types import MemDescType

_TENSOR_OR_BUFFER = Kind(
    "a tensor or a buffer", lambda type: isinstance(type, MemDescType) or TENSOR.test(type)
)
MMA_SHARED_LAYOUTS = (NVMMASharedEncodingAttr, SharedLinearEncodingAttr)


@irdl_op_definition
class WarpGroupDotOp(PrecisionOp):
    """`a @ b + c`, or `a @ b` if `use_c` is false. If `isAsync`, it must be waited for."""

    name = "ttng.warp_group_dot"

    T: ClassVar = VarConstraint("T", NUMBER_TENSOR)
    a = operand_def(_TENSOR_OR_BUFFER)
    b = operand_def(MemDescType)
    c = operand_def(T)
    use_c = opt_operand_def(i1)
    is_async = opt_prop_def(BoolAttr, FALSE, prop_name="isAsync")
    d = result_def(T)

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        a: Value,
        b: Value,
        c: Value,
        use_c: Value | None = None,
        *,
        input_precision: InputPrecision = InputPrecision.IEEE,
        max_num_imprecise_acc: int = 0,
        is_async: bool = False,
    ):
        super().__init__(
            operands=[a, b, c, use_c],
            result_types=[type_of(c)],
            properties={
                "inputPrecision": input_precision.attribute,
                "maxNumImpreciseAcc": i32_attr(max_num_imprecise_acc),
                "isAsync": true_or_absent(is_async),
            },
        )

    assembly_format = (
        "$a `,` $b `,` $c (`,` $use_c^)? attr-dict `:` type($a) `*` type($b) `->` type($d)"
    )

    def verify_(self) -> None:
        verify_product(shape_of(self.a.type), shape_of(self.b.type), shape_of(self.c.type))
        a, b, c = (encoding_of(operand.type) for operand in (self.a, self.b, self.c))
        if not (isinstance(c, NvidiaMmaEncodingAttr) and c.version_major == 3):
            return require(False, "the accumulator needs an MMA layout of version 3")
        if isinstance(a, DotOperandEncodingAttr):
            width = 32 // bitwidth(self.a.type)
            require(a.op_idx == 0 and a.k_width == width, f"A needs opIdx 0 and kWidth {width}")
        else:
            require(isinstance(a, MMA_SHARED_LAYOUTS), "A needs a layout that an MMA can read")
        require(isinstance(b, MMA_SHARED_LAYOUTS), "B needs a layout that an MMA can read")
        for element in (element_of(self.a.type), element_of(self.b.type)):
            if not (element == i8 or (is_float(element) and bitwidth(element) <= 32)):
                require(False, f"wgmma cannot multiply {element}")
        if is_float(element_of(self.a.type)) and (bitwidth(self.a.type), bitwidth(self.c.type)) == (
            8,
            32,
        ):
            is_whole = self.max_num_imprecise_acc.value.data >= 32
            with rules_of(Release.V3_9, self):
                require(
                    is_whole, "8-bit floats summed in f32 need maxNumImpreciseAcc of 32 or more"
                )
        require((num_warps(self) or 0) % WARPGROUP_WARPS == 0, "needs a multiple of 4 warps")
        tile = c.shape_per_cta(shape_of(self.c.type))
        require(
            len(tile) == 2 and tile[0] % 64 == 0 and tile[1] % 8 == 0,
            "a CTA's part of the result must be a matrix of 64x8 tiles",
        )

    def effects(self) -> Iterator[fx.Effect]:
        for operand in (self.a, self.b):
            if isinstance(operand.type, MemDescType):
                yield fx.Read(operand, proxy=fx.Proxy.ASYNC, until=fx.Queue.WGMMA)
        yield fx.InFlight(self.d, fx.Queue.WGMMA, accumulator=self.c)
        yield fx.Commit(fx.Queue.WGMMA)
        if not is_set(self.is_async):
            yield fx.Wait(fx.Queue.WGMMA)


@irdl_op_definition
class WarpGroupDotWaitOp(TritonOp):
    """Waits until at most `pendings` dots are in flight, and passes its operands through."""

    name = "ttng.warp_group_dot_wait"

    T: ClassVar = RangeVarConstraint("T", RangeOf(_TENSOR_OR_BUFFER))
    inputs = var_operand_def(T)
    pendings = prop_def(I32_ATTR)
    warp_group_local = opt_prop_def(UnitAttr, prop_name="warpGroupLocal")
    outputs = var_result_def(T)

    traits = traits_def(fx.Declared())

    def __init__(self, inputs: Sequence[Value], pendings: int, *, warp_group_local: bool = False):
        super().__init__(
            operands=[inputs],
            result_types=[[type_of(value) for value in inputs]],
            properties={"pendings": i32_attr(pendings), "warpGroupLocal": unit(warp_group_local)},
        )

    assembly_format = "$inputs attr-dict `:` type($inputs)"

    def verify_(self) -> None:
        require(self.inputs, "needs at least one value to wait for")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.WGMMA, self.pendings.value.data)
        if self.warp_group_local is None and (num_warps(self) or 0) > WARPGROUP_WARPS:
            yield from hidden_barrier(self, since=Release.V3_9)
        yield from map(fx.Forward, self.outputs, self.inputs)
