"""Buffers in Blackwell's tensor memory."""

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.dialects.builtin import BoolAttr, i1
from xdsl.ir import Attribute
from xdsl.irdl import (
    AttrSizedResultSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
)

from ...layouts.linear import NoLayout
from .. import effects as fx
from ..define import irdl_op_definition
from ..tt.base import TritonOp, Value
from ..tt.constraints import I32_ATTR, TENSOR, Case, i32_attr
from ..tt.context import integer_attribute
from ..tt.types import bitwidth
from ..ttg.types import TOKEN, MemDescType, memdesc_of
from ..ttg.views import ViewOp
from .attributes import TMEMLoadReduceModifierAttr, TMEMWaitKind
from .directives import Token
from .tcgen05 import commit, issue, pair_bit

_TENSOR = fx.Space.TENSOR


def columns(type: MemDescType) -> int | None:
    """The 32-bit columns that a buffer takes up."""
    layout = type.layout
    if isinstance(layout, NoLayout):
        return None
    slots = prod(type.get_shape()[:-2])
    return slots * -(-layout.in_size("col") * bitwidth(type) // 32)


@irdl_op_definition
class TMEMAllocOp(TritonOp):
    """A new buffer in tensor memory, which holds `src` if that is given."""

    name = "ttng.tmem_alloc"

    src = opt_operand_def(TENSOR)
    result = result_def(MemDescType)
    token = opt_result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, result_type: MemDescType, src: Value | None = None, *, token: bool = False):
        super().__init__(operands=[src], result_types=[result_type, TOKEN if token else None])

    assembly_format = "($src^)? attr-dict `:` functional-type(operands, results)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(
            self.result,
            _TENSOR,
            size=columns(memdesc_of(self.result)),
            offset=integer_attribute(self, "tensor_memory_col_offset"),
            first_lane=integer_attribute(self, "tensor_memory_row_offset") or 0,
        )
        if self.src is not None:
            yield fx.Write(self.result, _TENSOR, until=fx.Queue.TMEM_STORE, elements=self.src)


@irdl_op_definition
class TMEMLoadOp(TritonOp):
    """Reads a buffer into registers. With `redOp`, `red` is the least or greatest of each row."""

    name = "ttng.tmem_load"

    src = operand_def(MemDescType)
    dep = opt_operand_def(TOKEN)
    red_op = opt_prop_def(TMEMLoadReduceModifierAttr, prop_name="redOp")
    abs = opt_prop_def(BoolAttr)
    nan = opt_prop_def(BoolAttr, prop_name="NaN")
    result = result_def(TENSOR)
    token = opt_result_def(TOKEN)
    red = opt_result_def(TENSOR)

    irdl_options = (AttrSizedResultSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, result_type: Attribute, dep: Value | None = None):
        token = None if dep is None else TOKEN
        super().__init__(operands=[src, dep], result_types=[result_type, token, None])

    def implied_segments(self) -> dict[str, Sequence[int]]:
        return {"resultSegmentSizes": (1, len(self.results) - 1, 0)}

    assembly_format = (
        "$src custom<Token>($dep, type($token))"
        " attr-dict `:` type($src) `->` type($result) (`,` type($red)^)?"
    )
    custom_directives = (Token,)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.src, _TENSOR, until=fx.Queue.TMEM_LOAD, elements=self.result)


@irdl_op_definition
class TMEMStoreOp(TritonOp):
    """Writes a tensor to a buffer, if `pred` is true."""

    name = "ttng.tmem_store"

    dst = operand_def(MemDescType)
    dep = opt_operand_def(TOKEN)
    src = operand_def(TENSOR)
    pred = operand_def(i1)
    token = opt_result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value, pred: Value, dep: Value | None = None):
        token = None if dep is None else TOKEN
        super().__init__(operands=[dst, dep, src, pred], result_types=[token])

    assembly_format = (
        "$src `,` $dst custom<Token>($dep, type($token)) `,` $pred"
        " attr-dict `:` type($src) `->` type($dst)"
    )
    custom_directives = (Token,)

    def effects(self) -> Iterator[fx.Effect]:
        queue = fx.Queue.TMEM_STORE
        yield fx.Write(self.dst, _TENSOR, until=queue, elements=self.src, when=self.pred)


@irdl_op_definition
class TMEMWaitOp(TritonOp):
    """Waits for the thread's own loads from tensor memory, or for its stores; since 3.9."""

    name = "ttng.tmem_wait"

    kind = prop_def(Case(TMEMWaitKind))

    traits = traits_def(fx.Declared())

    def __init__(self, kind: TMEMWaitKind):
        super().__init__(properties={"kind": kind.attribute})

    assembly_format = "custom<Enum>($kind) attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        is_load = TMEMWaitKind.of(self.kind) is TMEMWaitKind.LOAD
        yield fx.Wait(fx.Queue.TMEM_LOAD if is_load else fx.Queue.TMEM_STORE)


@irdl_op_definition
class TMEMSubSliceOp(ViewOp):
    """A part of a buffer, from `offset` along `dim`. Until 3.8: from column `N`."""

    name = "ttng.tmem_subslice"

    src = operand_def(MemDescType)
    offset = opt_prop_def(I32_ATTR)
    dim = opt_prop_def(I32_ATTR, i32_attr(1))
    n = opt_prop_def(I32_ATTR, prop_name="N")

    def __init__(self, src: Value, offset: int, result_type: Attribute, dim: int = 1):
        super().__init__(
            operands=[src],
            result_types=[result_type],
            properties={"offset": i32_attr(offset), "dim": i32_attr(dim)},
        )

    @property
    def axis(self) -> int:
        return self.dim.value.data if self.n is None else memdesc_of(self.src).get_num_dims() - 1

    @property
    def start(self) -> int:
        start = self.offset if self.n is None else self.n
        return 0 if start is None else start.value.data

    def effects(self) -> Iterator[fx.Effect]:
        axes = range(memdesc_of(self.src).get_num_dims())
        offsets = [self.start if axis == self.axis else 0 for axis in axes]
        yield fx.View(self.result, self.src, offsets=offsets)


@irdl_op_definition
class TMEMCopyOp(TritonOp):
    """Starts to copy from shared to tensor memory. Until 3.7 it may arrive on `barrier`."""

    name = "ttng.tmem_copy"

    src = operand_def(MemDescType)
    dst = operand_def(MemDescType)
    barrier = opt_operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value):
        super().__init__(operands=[src, dst, None])

    assembly_format = "$src `,` $dst (`,` $barrier^)? attr-dict `:` type(operands)"

    def effects(self) -> Iterator[fx.Effect]:
        pair = pair_bit(self)
        yield issue(fx.Read, self.src, pair)
        yield issue(fx.Write, self.dst, pair)
        if self.barrier is not None:
            yield commit(self.barrier, pair, ())
