"""Loads and stores through pointers, and the block pointers of 3.6 and 3.7."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, StringAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    SameVariadicOperandSize,
    VarConstraint,
    base,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir.interfaces import Predicable
from ...ir.types import element_of, shape_of
from .._definitions.checks import require
from .._definitions.constraints import I32_ARRAY, Derived
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import FALSE, i32_array, is_set, true_or_absent
from .base import CachedAccessOp, TritonOp
from .constraints import POINTERS
from .context import is_inside
from .directives import BlockPointer
from .enums import AddressSpace, PaddingOption
from .reductions import MapElementwiseOp
from .types import PointerType, mask_of, pointee_of

POINTER = VarConstraint("POINTER", POINTERS)
POINTEE = Derived("POINTER", pointee_of, description="the type that the pointers point to")
MASK = Derived("POINTER", mask_of, description="a mask of the pointers' shape")


def space_of(pointer: SSAValue) -> fx.Space:
    """Before 3.9 a pointer could name any of LLVM's address spaces, shared memory among them."""
    type = element_of(pointer.type)
    known = isinstance(type, PointerType) and type.address_space in tuple(AddressSpace)
    return fx.Space.GLOBAL if known else fx.Space.GLOBAL | fx.Space.SHARED


@irdl_op_definition
class LoadOp(CachedAccessOp, Predicable):
    """Loads through pointers. Where `mask` is false, the result is `other`."""

    name = "tt.load"

    ptr = operand_def(POINTER)
    mask = opt_operand_def(MASK)
    other = opt_operand_def(POINTEE)
    is_volatile = opt_prop_def(BoolAttr, FALSE, prop_name="isVolatile")
    boundary_check = opt_prop_def(I32_ARRAY, i32_array(()), prop_name="boundaryCheck")
    padding = opt_prop_def(Case(PaddingOption))
    result = result_def(POINTEE)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self,
        ptr: Value,
        mask: Value | None = None,
        other: Value | None = None,
        *,
        is_volatile: bool = False,
    ):
        super().__init__(
            operands=[ptr, mask, other],
            result_types=[pointee_of(type_of(ptr))],
            properties={"isVolatile": true_or_absent(is_volatile)},
        )

    assembly_format = (
        "$ptr (`,` $mask^)? (`,` $other^)? custom<CacheHints>($cache, $evict)"
        " attr-dict `:` type($ptr)"
    )

    @property
    def mask_type(self) -> Attribute | None:
        is_block_pointer = shape_of(self.ptr.type) != shape_of(self.result.type)
        return None if is_block_pointer else mask_of(self.ptr.type)

    def set_mask(self, mask: SSAValue, other: SSAValue | None = None) -> None:
        others = [each for each in (other, self.other) if each is not None][:1]
        self.operands = [self.ptr, mask, *others]
        self.properties["operandSegmentSizes"] = i32_array((1, 1, len(others)))

    def verify_(self) -> None:
        require(self.other is None or self.mask is not None, "'other' needs a mask")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, space_of(self.ptr))
        if is_set(self.is_volatile):
            yield fx.SideEffect()


@irdl_op_definition
class StoreOp(CachedAccessOp):
    """Stores through pointers, where `mask` is true."""

    name = "tt.store"

    ptr = operand_def(POINTER)
    value = operand_def(POINTEE)
    mask = opt_operand_def(MASK)
    ignore_cta = opt_prop_def(UnitAttr)
    boundary_check = opt_prop_def(I32_ARRAY, i32_array(()), prop_name="boundaryCheck")

    traits = traits_def(fx.Declared())

    def __init__(self, ptr: Value, value: Value, mask: Value | None = None):
        super().__init__(operands=[ptr, value, mask])

    assembly_format = (
        "$ptr `,` $value (`,` $mask^)? custom<CacheHints>($cache, $evict) attr-dict `:` type($ptr)"
    )

    def verify_(self) -> None:
        require(not is_inside(self, MapElementwiseOp), "cannot be inside a tt.map_elementwise")
        pointer = element_of(self.ptr.type)
        is_constant = isinstance(pointer, PointerType) and pointer.space == StringAttr("constant")
        require(not is_constant, "cannot store to the constant address space")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(None, space_of(self.ptr))


@irdl_op_definition
class MakeTensorPtrOp(TritonOp):
    """A pointer to a block of a strided tensor; until 3.7."""

    name = "tt.make_tensor_ptr"

    base = operand_def(PointerType)
    shape = var_operand_def(i64)
    strides = var_operand_def(i64)
    offsets = var_operand_def(i32)
    order = prop_def(I32_ARRAY)
    result = result_def(PointerType)

    irdl_options = (SameVariadicOperandSize(),)
    traits = traits_def(Pure())

    def __init__(
        self,
        base: Value,
        shape: Sequence[Value],
        strides: Sequence[Value],
        offsets: Sequence[Value],
        block_type: Attribute,
        order: Sequence[int],
    ):
        super().__init__(
            operands=[base, shape, strides, offsets],
            result_types=[PointerType(block_type)],
            properties={"order": i32_array(order)},
        )

    assembly_format = (
        "$base `,` `[` $shape `]` `,` `[` $strides `]` `,` `[` $offsets `]` attr-dict"
        " `:` custom<BlockPointer>(type($result), type($base))"
    )
    custom_directives = (BlockPointer,)

    def verify_(self) -> None:
        require(
            element_of(pointee_of(self.result.type)) == pointee_of(self.base.type),
            "the block must hold what the base points to",
        )


@irdl_op_definition
class AdvanceOp(TritonOp):
    """Moves a block pointer by `offsets` elements; until 3.7."""

    name = "tt.advance"

    T: ClassVar = VarConstraint("T", base(PointerType))
    ptr = operand_def(T)
    offsets = var_operand_def(i32)
    result = result_def(T)

    traits = traits_def(Pure())

    def __init__(self, ptr: Value, offsets: Sequence[Value]):
        super().__init__(operands=[ptr, offsets], result_types=[type_of(ptr)])

    assembly_format = "$ptr `,` `[` $offsets `]` attr-dict `:` custom<BarePointer>(type($result))"
