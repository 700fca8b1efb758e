"""Matrices that are spread over the threads of a subgroup."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, cast

from xdsl.dialects.builtin import IndexType, MemRefType, UnitAttr
from xdsl.ir import Attribute
from xdsl.irdl import (
    VarConstraint,
    base,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from ...ir import effects as fx
from .. import memref
from .._definitions.checks import require
from .._definitions.constraints import inferred, integer_of
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from .attributes import MMAElementwiseOpAttr, MMAMatrixType

_INDEX = IndexType()


class _TransferOp(DeclaringOp):
    lead_dimension = prop_def(integer_of(_INDEX), prop_name="leadDimension")
    transpose = opt_prop_def(UnitAttr)

    INHERENT_24 = "`leadDimension` $leadDimension (`transpose` $transpose^)?"


@irdl_op_definition
class SubgroupMmaLoadMatrixOp(_TransferOp):
    name = "gpu.subgroup_mma_load_matrix"

    src_memref = operand_def(MemRefType)
    indices = var_operand_def(_INDEX)
    res = result_def(MMAMatrixType)

    FORMAT = "$src_memref `[` $indices `]` attr-dict `:` type($src_memref) `->` type($res)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.src_memref, memref.space_of(self.src_memref.type))


@irdl_op_definition
class SubgroupMmaStoreMatrixOp(_TransferOp):
    name = "gpu.subgroup_mma_store_matrix"

    src = operand_def(MMAMatrixType)
    dst_memref = operand_def(MemRefType)
    indices = var_operand_def(_INDEX)

    FORMAT = "$src `,` $dst_memref `[` $indices `]` attr-dict `:` type($src) `,` type($dst_memref)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.dst_memref, memref.space_of(self.dst_memref.type))


@irdl_op_definition
class SubgroupMmaComputeOp(PureOp):
    name = "gpu.subgroup_mma_compute"
    T: ClassVar = VarConstraint("T", base(MMAMatrixType))

    op_a = operand_def(MMAMatrixType)
    op_b = operand_def(MMAMatrixType)
    op_c = operand_def(T)
    res = result_def(T)
    a_transpose = opt_prop_def(UnitAttr)
    b_transpose = opt_prop_def(UnitAttr)

    FORMAT = "$op_a `,` $op_b `,` $op_c attr-dict `:` type($op_a) `,` type($op_b) `->` type($res)"
    INHERENT_24 = "(`a_transpose` $a_transpose^)? (`b_transpose` $b_transpose^)?"

    def verify_(self) -> None:
        a, b, c = (cast(MMAMatrixType, operand.type).data for operand in self.operands)
        require((a.operand, b.operand, c.operand) == ("AOp", "BOp", "COp"), "takes A, B and C")
        require(
            (a.rows, a.columns, b.columns) == (c.rows, b.rows, c.columns),
            "has shapes that do not make a matrix product",
        )


@irdl_op_definition
class SubgroupMmaConstantMatrixOp(PureOp):
    name = "gpu.subgroup_mma_constant_matrix"

    value = operand_def(inferred)
    res = result_def(MMAMatrixType)

    FORMAT = "$value attr-dict `:` type($res)"

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        if not isinstance(matrix := types["res"], MMAMatrixType):
            raise VerifyException("gives a !gpu.mma_matrix")
        types["value"] = matrix.data.element


@irdl_op_definition
class SubgroupMmaElementwiseOp(PureOp):
    name = "gpu.subgroup_mma_elementwise"

    args = var_operand_def(MMAMatrixType)
    res = result_def(MMAMatrixType)
    op_type = prop_def(MMAElementwiseOpAttr, prop_name="opType")

    FORMAT = "$opType $args attr-dict `:` functional-type($args, $res)"
