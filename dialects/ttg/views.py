"""Ops that give another name to memory, or to a part of it."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import operand_def, prop_def, result_def, traits_def
from xdsl.traits import AlwaysSpeculatable

from ...ir import effects as fx
from ...ir.release import Release, rules_of
from ...layouts.linear import NoLayout
from .._definitions.checks import require, require_same_element
from .._definitions.constraints import I32_ARRAY
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_array
from ..encodings import Encoding, PaddedSharedEncodingAttr, views
from ..tt.base import TritonOp
from ..tt.inference import found, permuted, require_shape, resized
from ..tt.types import bitwidth
from .directives import Offsets
from .memory import allocation_size
from .types import MemDescType, memdesc_of


def _type_of(buffer: Value) -> MemDescType:
    return memdesc_of(SSAValue.get(buffer))


def _slot_shape(type: MemDescType) -> tuple[int, ...]:
    """The part of the alloc shape that the view has dimensions for."""
    return type.get_alloc_shape()[-type.get_num_dims() :]


def _indexed(source: MemDescType) -> MemDescType:
    require(source.get_num_dims() > 1, "the result's rank must be one below the source's")
    return source.view(source.get_shape()[1:], alloc_shape=_slot_shape(source)[1:])


def _transposed(source: MemDescType, order: Sequence[int]) -> MemDescType:
    shape, slot = permuted(source.get_shape(), order), _slot_shape(source)
    encoding = found(views.infer_trans(source.encoding, slot, order))
    outer = source.get_alloc_shape()[: -len(slot)]
    return source.view(shape, encoding, (*outer, *permuted(slot, order)))


def _reshaped(source: MemDescType, shape: Sequence[int]) -> MemDescType:
    old = source.get_shape()
    require(_slot_shape(source) == old, "cannot reshape a subslice")
    encoding = found(views.infer_memdesc_reshape(source.encoding, old, resized(old, shape)))
    return source.view(shape, encoding, (*source.get_alloc_shape()[: -len(old)], *shape))


def _require_layout(result: MemDescType, expected: MemDescType) -> None:
    if not views.same_layout(_slot_shape(result), result.encoding, expected.encoding):
        require(False, f"the result's layout must be equivalent to {expected.encoding}")


def _contiguous_bytes(view: MemDescType) -> int:
    """How far a view in shared memory reaches from its first byte without a gap."""
    layout = view.layout
    if isinstance(layout, NoLayout) or not view.is_subslice:
        return allocation_size(view)
    sizes = view.get_shape()[-len(layout.shape) :]
    count = 1
    for step in layout.bases["offset"]:
        if any(coordinate >= size for coordinate, size in zip(step, sizes, strict=True)):
            break
        count *= 2
    return count * bitwidth(view) // 8


class ViewOp(TritonOp):
    """`result` is a view of `src`."""

    result = result_def(MemDescType)

    traits = traits_def(fx.Declared(), AlwaysSpeculatable())

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"

    def verify_same_memory(self) -> tuple[MemDescType, MemDescType]:
        """Gives the types of the source and the result."""
        source, result = memdesc_of(self.operands[0]), memdesc_of(self.result)
        require(source.space is result.space, "source and result must be in the same memory")
        return source, result

    def verify_part(self) -> tuple[MemDescType, MemDescType]:
        """The rules for a view that only leaves elements out."""
        source, result = self.verify_same_memory()
        require_same_element(source, result)
        with rules_of(Release.V3_9, self):
            require(source.encoding == result.encoding, "source and result must have one layout")
        return source, result


@irdl_op_definition
class MemDescIndexOp(ViewOp):
    """One slot of a buffer, along its first dimension."""

    name = "ttg.memdesc_index"

    src = operand_def(MemDescType)
    index = operand_def(i32)

    def __init__(self, src: Value, index: Value, *, result_type: Attribute | None = None):
        super().__init__(
            operands=[src, index], result_types=[result_type or _indexed(_type_of(src))]
        )

    assembly_format = "$src `[` $index `]` attr-dict `:` type($src) `->` type($result)"

    def verify_(self) -> None:
        source, result = self.verify_same_memory()
        require_same_element(source, result)
        rank = source.get_num_dims()
        require(
            result.get_num_dims() == rank - 1, "the result's rank must be one below the source's"
        )
        require_shape(result, source.get_shape()[1:])
        with rules_of(Release.V3_9, self):
            whole = source.get_alloc_shape()
            require(len(whole) == rank, "cannot index a buffer that is itself one slot")
            require(not source.is_subslice, "cannot index a subslice of the slots' elements")
            require(result.get_alloc_shape() == whole[1:], "the result must be one whole slot")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, index=self.index)


@irdl_op_definition
class MemDescSubsliceOp(ViewOp):
    """A box of a buffer, from `offsets` on."""

    name = "ttg.memdesc_subslice"

    src = operand_def(MemDescType)
    offsets = prop_def(I32_ARRAY)

    def __init__(
        self,
        src: Value,
        offsets: Sequence[int],
        shape: Sequence[int],
        *,
        result_type: Attribute | None = None,
    ):
        source = _type_of(src)
        super().__init__(
            operands=[src],
            result_types=[result_type or source.view(shape, alloc_shape=source.get_alloc_shape())],
            properties={"offsets": i32_array(offsets)},
        )

    assembly_format = (
        "$src `[` custom<Offsets>($offsets) `]` attr-dict `:` type($src) `->` type($result)"
    )
    custom_directives = (Offsets,)

    def verify_(self) -> None:
        source, result = self.verify_part()
        offsets, rank = self.offsets.get_values(), source.get_num_dims()
        require(len(offsets) == rank, f"needs one offset for each of the {rank} dimensions")
        require(result.get_num_dims() == rank, "source and result must have the same rank")
        with rules_of(Release.V3_9, self):
            require(
                source.alloc_shape == result.alloc_shape, "the result must keep the alloc shape"
            )
            shapes = source.get_shape(), result.get_shape()
            if (fault := views.check_subslice(source.encoding, *shapes, offsets)) is not None:
                require(False, fault)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, offsets=self.offsets.get_values())


@irdl_op_definition
class MemDescTransOp(ViewOp):
    """A buffer with its dimensions permuted, as by `tt.trans`."""

    name = "ttg.memdesc_trans"

    src = operand_def(MemDescType)
    order = prop_def(I32_ARRAY)

    def __init__(self, src: Value, order: Sequence[int], *, result_type: Attribute | None = None):
        super().__init__(
            operands=[src],
            result_types=[result_type or _transposed(_type_of(src), order)],
            properties={"order": i32_array(order)},
        )

    def verify_(self) -> None:
        source, result = self.verify_same_memory()
        require_same_element(source, result)
        order = self.order.get_values()
        require_shape(result, permuted(source.get_shape(), order))
        if isinstance(source.encoding, Encoding):
            with rules_of(Release.V3_9, self):
                _require_layout(result, _transposed(source, order))

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src, order=self.order.get_values())


@irdl_op_definition
class MemDescReshapeOp(ViewOp):
    """A buffer in another shape, its elements in the same row-major order."""

    name = "ttg.memdesc_reshape"

    src = operand_def(MemDescType)

    def __init__(self, src: Value, shape: Sequence[int], *, result_type: Attribute | None = None):
        super().__init__(
            operands=[src], result_types=[result_type or _reshaped(_type_of(src), shape)]
        )

    def verify_(self) -> None:
        source, result = self.verify_same_memory()
        require_same_element(source, result)
        shape = resized(source.get_shape(), result.get_shape())
        if isinstance(source.encoding, Encoding):
            with rules_of(Release.V3_9, self):
                _require_layout(result, _reshaped(source, shape))

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src)


@irdl_op_definition
class MemDescReinterpretOp(ViewOp):
    """The bytes of a buffer under another shape, element type and layout."""

    name = "ttg.memdesc_reinterpret"

    src = operand_def(MemDescType)

    def __init__(self, src: Value, result_type: MemDescType):
        super().__init__(operands=[src], result_types=[result_type])

    def verify_(self) -> None:
        source, result = self.verify_same_memory()
        with rules_of(Release.V3_9, self):
            require(source.mutable == result.mutable, "cannot change the buffer's mutability")
            require(not result.is_subslice, "the result cannot be a subslice")
            old, new = (isinstance(t.encoding, PaddedSharedEncodingAttr) for t in (source, result))
            require(old == new, "cannot add or drop padding")
            if source.in_tensor_memory:
                unit, owned, needed = "columns", source.columns, result.columns
            else:
                unit, owned, needed = "bytes", _contiguous_bytes(source), allocation_size(result)
            require(
                owned is None or needed is None or needed <= owned,
                f"the result needs {needed} {unit}, but the source has only {owned} without a gap",
            )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.src)
