"""Ops that make tensors, or give the same elements another shape."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i32
from xdsl.ir import Attribute
from xdsl.irdl import (
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from ...ir.release import Release, rules_of
from ...ir.types import element_of, encoding_of, shape_of
from ...layouts.linear import NoLayout
from .._definitions.checks import require, require_same_element
from .._definitions.constraints import I32_ARRAY, I32_ATTR, Derived
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import i32_array, i32_attr, unit
from . import inference
from .base import TritonOp
from .constraints import INTEGER_TENSOR, TENSOR, VALUE
from .inference import require_shape, verify_layout
from .types import layout_of, tensor

_UNARY = "$src attr-dict `:` type($src) `->` type($result)"
_BINARY = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"


@irdl_op_definition
class MakeRangeOp(TritonOp):
    """The integers from `start` up to, but without, `end`."""

    name = "tt.make_range"

    start = prop_def(I32_ATTR)
    end = prop_def(I32_ATTR)
    result = result_def(INTEGER_TENSOR)

    traits = traits_def(Pure())

    def __init__(self, start: int, end: int, encoding: Attribute | None = None):
        super().__init__(
            result_types=[tensor([end - start], i32, encoding)],
            properties={"start": i32_attr(start), "end": i32_attr(end)},
        )

    assembly_format = "attr-dict `:` type($result)"

    def verify_(self) -> None:
        count = self.end.value.data - self.start.value.data
        require(count > 0, "the range must start below its end")
        require(element_of(self.result.type) == i32, "the result must hold i32 elements")
        require(
            shape_of(self.result.type) == (count,),
            f"the result must have one dimension, with the range's {count} elements",
        )


@irdl_op_definition
class SplatOp(TritonOp):
    """A tensor that holds `src` everywhere."""

    name = "tt.splat"

    src = operand_def(VALUE)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, src: Value, shape: Sequence[int], encoding: Attribute | None = None):
        super().__init__(operands=[src], result_types=[tensor(shape, type_of(src), encoding)])

    assembly_format = _UNARY

    def verify_(self) -> None:
        require_same_element(self.src.type, self.result.type)


@irdl_op_definition
class UnsplatOp(TritonOp):
    """The only element of a tensor."""

    name = "tt.unsplat"

    src = operand_def(VarConstraint("T", TENSOR))
    result = result_def(Derived("T", element_of, description="the source's element type"))

    traits = traits_def(Pure())

    def __init__(self, src: Value):
        super().__init__(operands=[src], result_types=[element_of(type_of(src))])

    assembly_format = "$src attr-dict `:` type($src)"

    def verify_(self) -> None:
        require(prod(shape_of(self.src.type)) == 1, "the source must have exactly one element")


@irdl_op_definition
class ExpandDimsOp(TritonOp):
    """Adds a dimension of size 1 at `axis`."""

    name = "tt.expand_dims"

    src = operand_def(TENSOR)
    axis = prop_def(I32_ATTR)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, src: Value, axis: int):
        super().__init__(
            operands=[src],
            result_types=[inference.expanded(type_of(src), axis)],
            properties={"axis": i32_attr(axis)},
        )

    assembly_format = _UNARY

    def verify_(self) -> None:
        source, result, axis = self.src.type, self.result.type, self.axis.value.data
        require_same_element(source, result)
        require_shape(result, inference.with_unit_axis(shape_of(source), axis))
        verify_layout(self, source, result, lambda: inference.expanded(source, axis))


@irdl_op_definition
class ReshapeOp(TritonOp):
    """The same elements in another shape: in row-major order, or in any with `allow_reorder`."""

    name = "tt.reshape"

    src = operand_def(TENSOR)
    allow_reorder = opt_prop_def(UnitAttr)
    efficient_layout = opt_prop_def(UnitAttr)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(
        self,
        src: Value,
        shape: Sequence[int],
        *,
        allow_reorder: bool = False,
        result_type: Attribute | None = None,
    ):
        super().__init__(
            operands=[src],
            result_types=[result_type or inference.reshaped(type_of(src), shape)],
            properties={"allow_reorder": unit(allow_reorder)},
        )

    assembly_format = (
        "$src (`allow_reorder` $allow_reorder^)? (`efficient_layout` $efficient_layout^)?"
        " attr-dict `:` type($src) `->` type($result)"
    )

    def verify_(self) -> None:
        source, result = self.src.type, self.result.type
        require_same_element(source, result)
        shape = inference.resized(shape_of(source), shape_of(result))
        if self.allow_reorder is None:
            verify_layout(self, source, result, lambda: inference.reshaped(source, shape))
        else:
            verify_layout(self, source, result, lambda: result)


@irdl_op_definition
class TransOp(TritonOp):
    """Permutes dimensions: dimension `i` of the result is dimension `order[i]` of the source."""

    name = "tt.trans"

    src = operand_def(TENSOR)
    order = prop_def(I32_ARRAY)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, src: Value, order: Sequence[int], *, result_type: Attribute | None = None):
        super().__init__(
            operands=[src],
            result_types=[result_type or inference.transposed(type_of(src), order)],
            properties={"order": i32_array(order)},
        )

    assembly_format = _UNARY

    def verify_(self) -> None:
        source, result, order = self.src.type, self.result.type, self.order.get_values()
        require_same_element(source, result)
        require_shape(result, inference.permuted(shape_of(source), order))
        verify_layout(self, source, result, lambda: inference.transposed(source, order))


@irdl_op_definition
class BroadcastOp(TritonOp):
    """Repeats a tensor along its dimensions of size 1."""

    name = "tt.broadcast"

    src = operand_def(TENSOR)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, src: Value, shape: Sequence[int]):
        source = type_of(src)
        result = tensor(shape, element_of(source), encoding_of(source))
        super().__init__(operands=[src], result_types=[result])

    assembly_format = _UNARY

    def verify_(self) -> None:
        require_same_element(self.src.type, self.result.type)
        source, result = shape_of(self.src.type), shape_of(self.result.type)
        require(len(source) == len(result), "source and result must have the same rank")
        for axis, (old, new) in enumerate(zip(source, result, strict=True)):
            require(old in (1, new), f"dimension {axis} can only grow if its size is 1")


@irdl_op_definition
class CatOp(TritonOp):
    """The elements of both operands, in any order."""

    name = "tt.cat"

    T: ClassVar = VarConstraint("T", TENSOR)
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, lhs: Value, rhs: Value, result_type: Attribute):
        super().__init__(operands=[lhs, rhs], result_types=[result_type])

    assembly_format = _BINARY

    def verify_(self) -> None:
        require_same_element(self.lhs.type, self.result.type)
        counts = prod(shape_of(self.lhs.type)), prod(shape_of(self.result.type))
        require(2 * counts[0] == counts[1], "the result must have the elements of both operands")
        half, whole = layout_of(self.lhs.type), layout_of(self.result.type)
        if not (isinstance(half, NoLayout) or isinstance(whole, NoLayout)):
            given, needed = (
                layout.without_broadcast("register").in_size("register") for layout in (half, whole)
            )
            with rules_of(Release.V3_9, self):
                require(
                    2 * given == needed,
                    f"a thread needs {needed} registers for the result, but has {2 * given}",
                )


@irdl_op_definition
class JoinOp(TritonOp):
    """Pairs two tensors along a new last dimension."""

    name = "tt.join"

    T: ClassVar = VarConstraint("T", TENSOR)
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(TENSOR)

    traits = traits_def(Pure())

    def __init__(self, lhs: Value, rhs: Value, *, result_type: Attribute | None = None):
        super().__init__(
            operands=[lhs, rhs], result_types=[result_type or inference.joined(type_of(lhs))]
        )

    assembly_format = _BINARY

    def verify_(self) -> None:
        half, whole = self.lhs.type, self.result.type
        require_same_element(half, whole)
        require_shape(whole, (*shape_of(half), 2))
        # Any of a thread's registers may tell the two apart, so it is the halves that must agree.
        verify_layout(self, whole, half, lambda: inference.split(whole))


@irdl_op_definition
class SplitOp(TritonOp):
    """Takes a tensor apart along its last dimension, which has size 2."""

    name = "tt.split"

    T: ClassVar = VarConstraint("T", TENSOR)
    src = operand_def(TENSOR)
    out_lhs = result_def(T)
    out_rhs = result_def(T)

    traits = traits_def(Pure())

    def __init__(self, src: Value, *, result_type: Attribute | None = None):
        half = result_type or inference.split(type_of(src))
        super().__init__(operands=[src], result_types=[half, half])

    assembly_format = "$src attr-dict `:` type($src) `->` type($out_lhs)"

    def verify_(self) -> None:
        whole, half = self.src.type, self.out_lhs.type
        require_shape(half, inference.without_pairs(shape_of(whole)))
        require_same_element(whole, half)
        verify_layout(self, whole, half, lambda: inference.split(whole))
