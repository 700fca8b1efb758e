"""Ops that combine or look up elements across a tensor."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import BoolAttr, UnitAttr
from xdsl.ir import Attribute, Region
from xdsl.irdl import (
    VarConstraint,
    lazy_traits_def,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import HasParent, IsTerminator, Pure, RecursiveMemoryEffect

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.release import Release
from ...ir.types import element_of, encoding_of, shape_of, with_element
from .._definitions.checks import require, require_same_encoding, require_same_shape
from .._definitions.constraints import I32_ATTR, Derived
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import i32_attr
from .base import TritonOp
from .clues import UsesScratch
from .constraints import INTEGER_TENSOR, TENSOR, VALUE
from .inference import reduced
from .scratch import cta_steps, exchange, exchange_along, exchange_in_cluster, possible_exchange
from .types import mask_of


class RegionReturnOp(TritonOp):
    """Ends a region, and hands its operands to the op that holds it."""

    result = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())

    def __init__(self, *values: Value):
        super().__init__(operands=[values])


class CombiningOp(TritonOp):
    """Folds `srcs` along `axis` with a region that takes two elements of each."""

    srcs = var_operand_def(TENSOR)
    axis = prop_def(I32_ATTR)
    result = var_result_def(VALUE)
    combine_op = region_def("single_block")

    traits = traits_def(fx.Declared())

    def verify_combination(self, terminator: type[RegionReturnOp]) -> None:
        require(self.srcs, "needs at least one operand")
        require(len(self.srcs) == len(self.result), "needs one result for each operand")
        require_same_shape(self.srcs.types, "all operands")
        require_same_encoding(self.srcs.types, "all operands")
        rank = len(shape_of(self.srcs[0].type))
        require(0 <= self.axis.value.data < rank, f"the axis must be below the rank, {rank}")
        elements = tuple(map(element_of, self.srcs.types))
        require(
            elements == tuple(map(element_of, self.result.types)),
            "each result must have the element type of its operand",
        )
        block = self.combine_op.block
        require(block.arg_types == elements * 2, "the region must take each element type twice")
        last = block.last_op
        require(
            isinstance(last, terminator) and last.result.types == elements,
            f"the region must end in a {terminator.name} of the element types",
        )

    def effects(self) -> Iterator[fx.Effect]:
        return exchange_along(self, self.srcs[0].type, self.axis.value.data)


@irdl_op_definition
class ReduceOp(CombiningOp, interfaces.Reduction, UsesScratch):
    """Reduces tensors along `axis`."""

    name = "tt.reduce"

    def __init__(self, srcs: Sequence[Value], axis: int, combine_op: Region):
        super().__init__(
            operands=[srcs],
            result_types=[[reduced(type_of(src), axis) for src in srcs]],
            properties={"axis": i32_attr(axis)},
            regions=[combine_op],
        )

    def verify_(self) -> None:
        self.verify_combination(ReduceReturnOp)
        for src, result in zip(self.srcs, self.result, strict=True):
            expected = reduced(src.type, self.axis.value.data)
            if result.type != expected:
                require(False, f"the result must be {expected}")


@irdl_op_definition
class ReduceReturnOp(RegionReturnOp):
    """Gives the combined elements of a `tt.reduce`."""

    name = "tt.reduce.return"

    traits = lazy_traits_def(lambda: (HasParent(ReduceOp),))

    assembly_format = "$result attr-dict `:` type($result)"


@irdl_op_definition
class ScanOp(CombiningOp, UsesScratch):
    """The running combination of tensors along `axis`."""

    name = "tt.scan"

    reverse = prop_def(BoolAttr)

    def __init__(
        self, srcs: Sequence[Value], axis: int, combine_op: Region, *, reverse: bool = False
    ):
        super().__init__(
            operands=[srcs],
            result_types=[[type_of(src) for src in srcs]],
            properties={"axis": i32_attr(axis), "reverse": BoolAttr.from_bool(reverse)},
            regions=[combine_op],
        )

    def verify_(self) -> None:
        require_same_shape((*self.operand_types, *self.result_types))
        require_same_encoding((*self.operand_types, *self.result_types))
        self.verify_combination(ScanReturnOp)


@irdl_op_definition
class ScanReturnOp(RegionReturnOp):
    """Gives the combined elements of a `tt.scan`."""

    name = "tt.scan.return"

    traits = lazy_traits_def(lambda: (HasParent(ScanOp),))

    assembly_format = "$result attr-dict `:` type($result)"


@irdl_op_definition
class MapElementwiseOp(TritonOp):
    """Runs a region on `pack` elements of each operand at a time."""

    name = "tt.map_elementwise"

    srcs = var_operand_def(TENSOR)
    pack = prop_def(I32_ATTR)
    result = var_result_def(TENSOR)
    scalar_op = region_def()

    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        srcs: Sequence[Value],
        result_types: Sequence[Attribute],
        scalar_op: Region,
        pack: int = 1,
    ):
        super().__init__(
            operands=[srcs],
            result_types=[result_types],
            properties={"pack": i32_attr(pack)},
            regions=[scalar_op],
        )

    def are_packs(self, scalars: Sequence[Attribute], tensors: Sequence[Attribute]) -> bool:
        pack = self.pack.value.data
        return len(scalars) == pack * len(tensors) and all(
            scalar == element_of(tensors[i // pack]) for i, scalar in enumerate(scalars)
        )

    def verify_(self) -> None:
        require(self.srcs, "needs at least one operand")
        require_same_shape((*self.operand_types, *self.result_types))
        require_same_encoding((*self.operand_types, *self.result_types))
        require(self.pack.value.data.bit_count() == 1, "pack must be a power of two")
        entry = self.scalar_op.first_block
        require(
            entry is not None and self.are_packs(entry.arg_types, self.operand_types),
            "the region's arguments must be a pack of elements for each operand",
        )


@irdl_op_definition
class MapElementwiseReturnOp(RegionReturnOp):
    """Gives the elements that a `tt.map_elementwise` computes."""

    name = "tt.map_elementwise.return"

    traits = lazy_traits_def(lambda: (HasParent(MapElementwiseOp),))

    assembly_format = "attr-dict ($result^ `:` type($result))?"

    def verify_(self) -> None:
        owner = self.parent_op()
        require(
            isinstance(owner, MapElementwiseOp)
            and owner.are_packs(self.operand_types, owner.result_types),
            "must return a pack of elements for each result of its tt.map_elementwise",
        )


@irdl_op_definition
class HistogramOp(TritonOp):
    """Counts how often each of 0, 1, 2, ... occurs in `src`."""

    name = "tt.histogram"

    src = operand_def(VarConstraint("T", INTEGER_TENSOR))
    mask = opt_operand_def(Derived("T", mask_of, description="a mask of the source's shape"))
    result = result_def(INTEGER_TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, result_type: Attribute, mask: Value | None = None):
        super().__init__(operands=[src, mask], result_types=[result_type])

    assembly_format = "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        if any(map(any, cta_steps(self.src.type))):
            return exchange_in_cluster(self, since=Release.V3_9)
        return exchange(self, None if encoding_of(self.src.type) is None else fx.Scope.GROUP)


@irdl_op_definition
class GatherOp(TritonOp):
    """Picks elements of `src` by their `indices` along `axis`."""

    name = "tt.gather"

    src = operand_def(TENSOR)
    indices = operand_def(INTEGER_TENSOR)
    axis = prop_def(I32_ATTR)
    efficient_layout = opt_prop_def(UnitAttr)
    result = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value, indices: Value, axis: int):
        super().__init__(
            operands=[src, indices],
            result_types=[with_element(type_of(indices), element_of(type_of(src)))],
            properties={"axis": i32_attr(axis)},
        )

    assembly_format = "$src `[` $indices `]` attr-dict `:` functional-type(operands, results)"

    def verify_(self) -> None:
        verify_lookup(self.src.type, self.indices.type, self.result.type, self.axis.value.data)
        sizes = zip(shape_of(self.src.type), shape_of(self.indices.type), strict=True)
        for axis, (size, count) in enumerate(sizes):
            require(
                axis == self.axis.value.data or size == count,
                f"the indices must have the table's size in dimension {axis}",
            )

    def effects(self) -> Iterator[fx.Effect]:
        return possible_exchange(self)


def verify_lookup(table: Attribute, indices: Attribute, values: Attribute, axis: int) -> None:
    """`values` are read from `table`, or written to it, at `indices` along `axis`."""
    require_same_shape((indices, values), "the indices and the values")
    require(
        encoding_of(indices) == encoding_of(values),
        "the indices and the values must have the same layout",
    )
    require(
        element_of(table) == element_of(values), "the values must have the table's element type"
    )
    sizes, counts = shape_of(table), shape_of(indices)
    require(len(sizes) == len(counts), "the indices must have the rank of the table")
    require(0 <= axis < len(sizes), f"the axis must be below the rank, {len(sizes)}")
