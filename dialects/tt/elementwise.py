"""Ops that compute each element of the result from the same element of the operands."""

import re
from collections.abc import Iterator, Sequence
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, StringAttr, f32
from xdsl.ir import Attribute
from xdsl.irdl import (
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import element_of, shape_of
from .._definitions.checks import require, require_elementwise, require_same_encoding
from .._definitions.constraints import I32_ATTR
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import i32_attr, is_set
from .base import TritonOp
from .constraints import ADDRESSES, FLOATS, INTEGERS, POINTERS, VALUE, scalar_or_tensor_kind
from .enums import PropagateNan, RoundingMode
from .types import PointerType, as_tensor, bitwidth

_SPECIAL_REGISTER = re.compile(r"%[a-z]|\b(elect|activemask)\b")
_F32S = scalar_or_tensor_kind("f32 or a tensor of f32", lambda type: type == f32)


class ElementwiseOp(TritonOp, interfaces.Elementwise):
    """Each element of a result depends only on the same element of each operand."""


class ConversionOp(ElementwiseOp):
    """One operand, and a result of another type that the caller names."""

    traits = traits_def(Pure())

    def __init__(self, src: Value, result_type: Attribute):
        super().__init__(operands=[src], result_types=[result_type])

    assembly_format = "$src attr-dict `:` type($src) `->` type($result)"


@irdl_op_definition
class IntToPtrOp(ConversionOp):
    """Takes 64-bit integers as addresses."""

    name = "tt.int_to_ptr"

    src = operand_def(ADDRESSES)
    result = result_def(POINTERS)

    def verify_(self) -> None:
        require_elementwise(self)


@irdl_op_definition
class PtrToIntOp(ConversionOp):
    """The addresses that pointers hold."""

    name = "tt.ptr_to_int"

    src = operand_def(POINTERS)
    result = result_def(ADDRESSES)

    def verify_(self) -> None:
        require_elementwise(self)


@irdl_op_definition
class BitcastOp(ConversionOp):
    """The same bits as another type of the same width."""

    name = "tt.bitcast"

    src = operand_def(VALUE)
    result = result_def(VALUE)

    def verify_(self) -> None:
        require_elementwise(self)
        source, result = element_of(self.src.type), element_of(self.result.type)
        if isinstance(source, PointerType) and isinstance(result, PointerType):
            require(
                source.address_space == result.address_space,
                "a bitcast cannot change a pointer's address space",
            )
            return
        require(
            not isinstance(source, PointerType) and not isinstance(result, PointerType),
            "a bitcast cannot go between a pointer and a number",
        )
        require(
            bitwidth(source) == bitwidth(result),
            f"a bitcast cannot turn {bitwidth(source)} bits into {bitwidth(result)}",
        )


@irdl_op_definition
class FpToFpOp(ElementwiseOp):
    """Converts between float types, 8-bit ones included."""

    name = "tt.fp_to_fp"

    src = operand_def(FLOATS)
    rounding = opt_prop_def(Case(RoundingMode))
    result = result_def(FLOATS)

    traits = traits_def(Pure())

    def __init__(self, src: Value, result_type: Attribute, rounding: RoundingMode | None = None):
        super().__init__(
            operands=[src],
            result_types=[result_type],
            properties={"rounding": None if rounding is None else rounding.attribute},
        )

    assembly_format = (
        "$src attr-dict (`,` `rounding` `=` custom<Enum>($rounding)^)?"
        " `:` type($src) `->` type($result)"
    )

    def verify_(self) -> None:
        require_elementwise(self)
        narrows = bitwidth(self.result.type) < bitwidth(self.src.type)
        require(self.rounding is not None or not narrows, "narrowing needs a rounding mode")


@irdl_op_definition
class ClampFOp(ElementwiseOp):
    """Limits `x` to the range from `min` to `max`."""

    name = "tt.clampf"

    T: ClassVar = VarConstraint("T", FLOATS)
    x = operand_def(T)
    min = operand_def(T)
    max = operand_def(T)
    propagate_nan = prop_def(Case(PropagateNan), prop_name="propagateNan")
    result = result_def(T)

    traits = traits_def(Pure())

    def __init__(
        self, x: Value, min: Value, max: Value, propagate_nan: PropagateNan = PropagateNan.NONE
    ):
        super().__init__(
            operands=[x, min, max],
            result_types=[type_of(x)],
            properties={"propagateNan": propagate_nan.attribute},
        )

    assembly_format = (
        "$x `,` $min `,` $max `,` `propagateNan` `=` custom<Enum>($propagateNan)"
        " attr-dict `:` type($result)"
    )


@irdl_op_definition
class PreciseSqrtOp(ElementwiseOp):
    """The square root, rounded to nearest."""

    name = "tt.precise_sqrt"

    T: ClassVar = VarConstraint("T", FLOATS)
    x = operand_def(T)
    result = result_def(T)

    traits = traits_def(Pure())

    def __init__(self, x: Value):
        super().__init__(operands=[x], result_types=[type_of(x)])

    assembly_format = "$x attr-dict `:` type($x)"


class BinaryOp(ElementwiseOp):
    traits = traits_def(Pure())

    def __init__(self, x: Value, y: Value):
        super().__init__(operands=[x, y], result_types=[type_of(x)])

    assembly_format = "$x `,` $y attr-dict `:` type($x)"


@irdl_op_definition
class PreciseDivFOp(BinaryOp):
    """The quotient, rounded to nearest."""

    name = "tt.precise_divf"

    T: ClassVar = VarConstraint("T", FLOATS)
    x = operand_def(T)
    y = operand_def(T)
    result = result_def(T)


@irdl_op_definition
class ApproxDivFOp(BinaryOp):
    """The hardware's fast, approximate quotient."""

    name = "tt.approx_divf"

    T: ClassVar = VarConstraint("T", _F32S)
    x = operand_def(T)
    y = operand_def(T)
    result = result_def(T)


@irdl_op_definition
class MulhiUIOp(BinaryOp):
    """The high half of the unsigned product."""

    name = "tt.mulhiui"

    T: ClassVar = VarConstraint("T", INTEGERS)
    x = operand_def(T)
    y = operand_def(T)
    result = result_def(T)


@irdl_op_definition
class AddPtrOp(ElementwiseOp):
    """Advances pointers by `offset` elements."""

    name = "tt.addptr"

    T: ClassVar = VarConstraint("T", POINTERS)
    ptr = operand_def(T)
    offset = operand_def(INTEGERS)
    result = result_def(T)

    traits = traits_def(Pure())

    def __init__(self, ptr: Value, offset: Value):
        super().__init__(operands=[ptr, offset], result_types=[type_of(ptr)])

    assembly_format = "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)"

    def verify_(self) -> None:
        require_elementwise(self)


class ForeignCodeOp(TritonOp):
    """Runs code that we cannot see. Unless it is marked `pure`, it may do anything."""

    pure = prop_def(BoolAttr)

    traits = traits_def(fx.Declared())

    @property
    def reads_special_registers(self) -> bool:
        code = self.properties.get("asm_string")
        return isinstance(code, StringAttr) and bool(_SPECIAL_REGISTER.search(code.data))

    def effects(self) -> Iterator[fx.Effect]:
        code = self.properties.get("asm_string")
        if not is_set(self.pure):
            from ..llvm.inline_ptx import names_in  # which loads all of that dialect

            is_known = isinstance(code, StringAttr) and names_in(code.data) == {"griddepcontrol"}
            yield fx.SideEffect() if is_known else fx.Unknown()
        if self.reads_special_registers:
            yield from (fx.Varies(value) for value in self.results if as_tensor(value.type) is None)


@irdl_op_definition
class ExternElementwiseOp(ForeignCodeOp, ElementwiseOp):
    """Calls the library function `symbol` on each element."""

    name = "tt.extern_elementwise"

    srcs = var_operand_def(VALUE)
    libname = prop_def(StringAttr)
    libpath = prop_def(StringAttr)
    symbol = prop_def(StringAttr)
    result = result_def(VALUE)

    def __init__(
        self,
        srcs: Sequence[Value],
        result_type: Attribute,
        symbol: str,
        *,
        pure: bool,
        libname: str = "",
        libpath: str = "",
    ):
        super().__init__(
            operands=[srcs],
            result_types=[result_type],
            properties={
                "libname": StringAttr(libname),
                "libpath": StringAttr(libpath),
                "symbol": StringAttr(symbol),
                "pure": BoolAttr.from_bool(pure),
            },
        )

    assembly_format = "$srcs attr-dict `:` functional-type($srcs, $result)"

    def verify_(self) -> None:
        require_same_encoding((*self.operand_types, self.result.type))


@irdl_op_definition
class ElementwiseInlineAsmOp(ForeignCodeOp):
    """Runs inline assembly on `packed_element` elements at a time."""

    name = "tt.elementwise_inline_asm"

    args = var_operand_def()
    asm_string = prop_def(StringAttr)
    constraints = prop_def(StringAttr)
    packed_element = prop_def(I32_ATTR)
    result = var_result_def(VALUE)

    def __init__(
        self,
        asm_string: str,
        constraints: str,
        args: Sequence[Value],
        result_types: Sequence[Attribute],
        *,
        pure: bool,
        packed_element: int = 1,
    ):
        super().__init__(
            operands=[args],
            result_types=[result_types],
            properties={
                "asm_string": StringAttr(asm_string),
                "constraints": StringAttr(constraints),
                "pure": BoolAttr.from_bool(pure),
                "packed_element": i32_attr(packed_element),
            },
        )

    assembly_format = "$asm_string attr-dict ($args^ `:` type($args))? `->` type($result)"

    def verify_(self) -> None:
        pack = self.packed_element.value.data
        require(pack > 0, "packed_element must be positive")
        if self.args and as_tensor(self.args[0].type) is not None:
            count = prod(shape_of(self.args[0].type))
            require(count % pack == 0, f"{count} elements do not divide into packs of {pack}")
