"""Buffers in shared memory, and the copies between them and registers."""

from collections.abc import Iterator
from math import prod

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)

from ...ir import effects as fx
from ...ir.release import Release, rules_of
from ...ir.target import integer_attribute
from ...ir.types import element_of, with_element
from ...layouts.linear import LinearLayout, NoLayout
from .._definitions.checks import require, require_same_element, require_same_shape
from .._definitions.constraints import I32_ATTR, Derived
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import i32_attr, optional_i32
from ..encodings import NVMMASharedEncodingAttr, PaddedSharedEncodingAttr
from ..tt.base import TritonOp
from ..tt.constraints import INTEGER_TENSOR, TENSOR
from ..tt.enums import RMWOp
from ..tt.reductions import verify_lookup
from ..tt.scratch import hand_over
from ..tt.types import PointerType, bitwidth, layout_of, mask_of
from .types import TOKEN, MemDescType, memdesc_of


def allocation_size(type: MemDescType) -> int:
    """The bytes that a buffer in shared memory takes up in each CTA, padding included."""
    shape, encoding = type.shape_per_cta, type.encoding
    if isinstance(encoding, PaddedSharedEncodingAttr):
        return encoding.padded_size(shape) * bitwidth(type) // 8
    is_padded = isinstance(encoding, NVMMASharedEncodingAttr) and encoding.fp4_padded
    return prod(shape) * bitwidth(type) // 8 * (2 if is_padded else 1)


def any_peer(buffer: SSAValue) -> int:
    """The `peers` of an access whose indices may name any CTA's part of `buffer`."""
    return -1 if any(map(any, memdesc_of(buffer).cga)) else 0


def crosses_ctas(source: LinearLayout, result: LinearLayout) -> bool:
    """Whether `result` gives some CTA an element of which `source` gives it no copy."""
    if source.in_size("block") == 1 or isinstance(
        moves := result.invert_and_compose(source), NoLayout
    ):
        return False
    column, distinct = list(moves.out_dims).index("block"), ~source.free_masks()["block"]
    return any(
        (step[column] ^ (1 << bit if name == "block" else 0)) & distinct
        for name, steps in moves.bases.items()
        for bit, step in enumerate(steps)
    )


def transfer(kind: type[fx.Access], buffer: SSAValue, tensor: SSAValue) -> fx.Access:
    """Each thread reads or writes its elements of `tensor`, in whichever CTA `buffer` has them."""
    if any_peer(buffer):
        stored, held = memdesc_of(buffer).layout, layout_of(tensor.type)
        if isinstance(stored, NoLayout) or isinstance(held, NoLayout) or crosses_ctas(stored, held):
            return kind(buffer, peers=-1)
    return kind(buffer, elements=tensor)


def require_shared(buffer: SSAValue) -> None:
    require(not memdesc_of(buffer).in_tensor_memory, "the buffer must be in shared memory")


def require_mutable(buffer: SSAValue) -> None:
    require(memdesc_of(buffer).is_mutable, "cannot write to an immutable buffer")


def verify_transfer(tensor: SSAValue, buffer: SSAValue) -> None:
    require_same_element(tensor.type, buffer.type)
    require_same_shape((tensor.type, buffer.type), "the tensor and the buffer")


def verify_allocation(op: Operation, src: SSAValue | None, buffer: SSAValue) -> None:
    type = memdesc_of(buffer)
    require(type.shape == type.alloc_shape, "a new buffer's shape must be its alloc shape")
    if src is None:
        require(type.is_mutable, "a buffer with no initial value must be mutable")
    else:
        verify_transfer(src, buffer)
    if bitwidth(type) % 8:
        with rules_of(Release.V3_9, op):
            require(False, f"an element must be whole bytes, not {bitwidth(type)} bits")


@irdl_op_definition
class LocalAllocOp(TritonOp):
    """A new buffer in shared memory, which holds `src` if that is given."""

    name = "ttg.local_alloc"

    src = opt_operand_def(TENSOR)
    alignment = opt_prop_def(I32_ATTR)
    result = result_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(
        self, result_type: MemDescType, src: Value | None = None, alignment: int | None = None
    ):
        super().__init__(
            operands=[src],
            result_types=[result_type],
            properties={"alignment": optional_i32(alignment)},
        )

    assembly_format = "($src^)? attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        require_shared(self.result)
        verify_allocation(self, self.src, self.result)

    def effects(self) -> Iterator[fx.Effect]:
        size = allocation_size(memdesc_of(self.result))
        yield fx.Allocate(
            self.result, size=size, offset=integer_attribute(self, "allocation.offset")
        )
        if self.src is not None:
            yield transfer(fx.Write, self.result, self.src)


@irdl_op_definition
class LocalDeallocOp(TritonOp):
    """Ends the life of a buffer."""

    name = "ttg.local_dealloc"

    src = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value):
        super().__init__(operands=[src])

    assembly_format = "$src attr-dict `:` type($src)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Free(self.src)


@irdl_op_definition
class LocalLoadOp(TritonOp):
    """Reads a buffer into registers."""

    name = "ttg.local_load"

    src = operand_def(MemDescType)
    token = opt_operand_def(TOKEN)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, result_type: Attribute, token: Value | None = None):
        super().__init__(operands=[src, token], result_types=[result_type])

    assembly_format = "$src (`token` $token^)? attr-dict `:` type($src) `->` type($result)"

    def verify_(self) -> None:
        verify_transfer(self.result, self.src)

    def effects(self) -> Iterator[fx.Effect]:
        yield transfer(fx.Read, self.src, self.result)


@irdl_op_definition
class LocalStoreOp(TritonOp):
    """Writes a tensor to a buffer."""

    name = "ttg.local_store"

    src = operand_def(TENSOR)
    dst = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, dst: Value):
        super().__init__(operands=[src, dst])

    assembly_format = "$src `,` $dst attr-dict `:` type($src) `->` type($dst)"

    def verify_(self) -> None:
        require_mutable(self.dst)
        verify_transfer(self.src, self.dst)

    def effects(self) -> Iterator[fx.Effect]:
        yield transfer(fx.Write, self.dst, self.src)


@irdl_op_definition
class LocalGatherOp(TritonOp):
    """Reads the elements of a buffer at `indices` along `axis`."""

    name = "ttg.local_gather"

    src = operand_def(MemDescType)
    indices = operand_def(INTEGER_TENSOR)
    token = opt_operand_def(TOKEN)
    axis = prop_def(I32_ATTR)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, indices: Value, axis: int, token: Value | None = None):
        super().__init__(
            operands=[src, indices, token],
            result_types=[with_element(type_of(indices), element_of(type_of(src)))],
            properties={"axis": i32_attr(axis)},
        )

    assembly_format = (
        "$src `[` $indices `]` (`token` $token^)?"
        " attr-dict `:` type($src) `,` type($indices) `->` type($result)"
    )

    def verify_(self) -> None:
        require_shared(self.src)
        verify_lookup(self.src.type, self.indices.type, self.result.type, self.axis.value.data)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.src, peers=any_peer(self.src))


@irdl_op_definition
class LocalScatterOp(TritonOp):
    """Writes `values` to a buffer at `indices` along `axis`."""

    name = "ttg.local_scatter"

    dst = operand_def(MemDescType)
    values = operand_def(TENSOR)
    indices = operand_def(INTEGER_TENSOR)
    token = opt_operand_def(TOKEN)
    axis = prop_def(I32_ATTR)

    traits = traits_def(fx.Declared())

    def __init__(
        self, dst: Value, values: Value, indices: Value, axis: int, token: Value | None = None
    ):
        super().__init__(
            operands=[dst, values, indices, token], properties={"axis": i32_attr(axis)}
        )

    assembly_format = (
        "$dst `[` $indices `]` `,` $values (`token` $token^)?"
        " attr-dict `:` type($dst) `,` type($indices) `,` type($values)"
    )

    def verify_(self) -> None:
        require_shared(self.dst)
        require_mutable(self.dst)
        verify_lookup(self.dst.type, self.indices.type, self.values.type, self.axis.value.data)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.dst, peers=any_peer(self.dst))


_VALUES = VarConstraint("VALUES", TENSOR)


@irdl_op_definition
class LocalAtomicScatterRMWOp(TritonOp):
    """Combines `values` atomically with a buffer at `indices`, and gives the old elements."""

    name = "ttg.local_atomic_scatter_rmw"

    dst = operand_def(MemDescType)
    values = operand_def(_VALUES)
    indices = operand_def(INTEGER_TENSOR)
    mask = opt_operand_def(Derived("VALUES", mask_of, description="a mask of the values' shape"))
    atomic_rmw_op = prop_def(Case(RMWOp))
    axis = prop_def(I32_ATTR)
    result = result_def(_VALUES)

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        kind: RMWOp,
        dst: Value,
        values: Value,
        indices: Value,
        axis: int,
        mask: Value | None = None,
    ):
        super().__init__(
            operands=[dst, values, indices, mask],
            result_types=[type_of(values)],
            properties={"atomic_rmw_op": kind.attribute, "axis": i32_attr(axis)},
        )

    assembly_format = (
        "custom<Enum>($atomic_rmw_op) `,` $dst `[` $indices `]` `,` $values (`,` $mask^)?"
        " attr-dict `:` functional-type(operands, results)"
    )

    def verify_(self) -> None:
        require_shared(self.dst)
        require_mutable(self.dst)
        verify_lookup(self.dst.type, self.indices.type, self.values.type, self.axis.value.data)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Update(self.dst, peers=any_peer(self.dst))
        if self.result.first_use is not None:
            yield from hand_over(self, self.result.type)


@irdl_op_definition
class GlobalScratchAllocOp(TritonOp):
    """Global memory that belongs to this program. Only 3.7 has `backend`."""

    name = "ttg.global_scratch_alloc"

    nbytes = prop_def(I32_ATTR)
    alignment = prop_def(I32_ATTR)
    third_party_allocation = opt_prop_def(UnitAttr)
    shared_cluster_state = opt_prop_def(UnitAttr)
    backend = opt_prop_def(StringAttr)
    result = result_def(PointerType)

    traits = traits_def(fx.Declared())

    def __init__(self, result_type: PointerType, nbytes: int, alignment: int):
        super().__init__(
            result_types=[result_type],
            properties={"nbytes": i32_attr(nbytes), "alignment": i32_attr(alignment)},
        )

    assembly_format = "attr-dict `:` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(self.result, fx.Space.GLOBAL, size=self.nbytes.value.data)
