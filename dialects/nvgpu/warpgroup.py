"""Hopper's warpgroup MMA on whole tiles."""

from collections.abc import Iterator
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, MemRefType, UnitAttr, VectorType, f32, i64
from xdsl.ir import SSAValue
from xdsl.irdl import operand_def, opt_prop_def, result_def

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import is_float, shape_of
from .. import memref
from .._definitions.checks import element_bits, require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from ..llvm.addresses import matrix_behind
from .copies import verify_tensor_map
from .types import TensorMapDescriptorType, WarpgroupAccumulatorType, WarpgroupMatrixDescriptorType

_ROWS = 64
_COLUMNS = range(8, 257, 8)


def _verify_tile(accumulator: SSAValue) -> VectorType:
    tile = cast(WarpgroupAccumulatorType, accumulator.type).data
    shape = tile.get_shape()
    require(
        len(shape) == 2 and shape[0] > 0 and shape[0] % _ROWS == 0 and shape[1] in _COLUMNS,
        f"needs an accumulator of a multiple of {_ROWS} rows, and 8, 16, ... or 256 columns",
    )
    return tile


@irdl_op_definition
class WarpgroupGenerateDescriptorOp(DeclaringOp, interfaces.AddressOf):
    name = "nvgpu.warpgroup.generate.descriptor"

    tensor = operand_def(MemRefType)
    tensor_map = operand_def(TensorMapDescriptorType)
    descriptor = result_def(WarpgroupMatrixDescriptorType)

    FORMAT = (
        "$tensor `,` $tensor_map attr-dict `:` type($tensor) `,` type($tensor_map)"
        " `->` type($descriptor)"
    )

    def verify_(self) -> None:
        verify_tensor_map(self.tensor_map)
        swizzle = cast(TensorMapDescriptorType, self.tensor_map.type).data.swizzle
        require(swizzle == "swizzle_128b", f"supports only swizzle_128b, not {swizzle}")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.descriptor, self.tensor)


@irdl_op_definition
class WarpgroupMmaInitAccumulatorOp(PureOp):
    name = "nvgpu.warpgroup.mma.init.accumulator"

    matrix_c = result_def(WarpgroupAccumulatorType)

    FORMAT = "attr-dict `->` type($matrix_c)"

    def verify_(self) -> None:
        _verify_tile(self.matrix_c)


@irdl_op_definition
class WarpgroupMmaOp(DeclaringOp):
    """It lowers to a fence, the wgmmas, a commit and a wait that leaves `wait_group` pending."""

    name = "nvgpu.warpgroup.mma"

    descriptor_a = operand_def(WarpgroupMatrixDescriptorType)
    descriptor_b = operand_def(WarpgroupMatrixDescriptorType)
    matrix_c = operand_def(WarpgroupAccumulatorType)
    matrix_d = result_def(WarpgroupAccumulatorType)
    wait_group = opt_prop_def(integer_of(i64), IntegerAttr(1, i64), prop_name="waitGroup")
    transpose_a = opt_prop_def(UnitAttr, prop_name="transposeA")
    transpose_b = opt_prop_def(UnitAttr, prop_name="transposeB")

    FORMAT = (
        "$descriptor_a `,` $descriptor_b `,` $matrix_c attr-dict `:` type($descriptor_a) `,`"
        " type($descriptor_b) `,` type($matrix_c) `->` type($matrix_d)"
    )
    INHERENT_24 = (
        "(`waitGroup` `=` $waitGroup^)? (`transposeA` $transposeA^)? (`transposeB` $transposeB^)?"
    )

    @property
    def pending(self) -> int:
        return self.wait_group.value.data if "waitGroup" in self.properties else 1

    def verify_(self) -> None:
        require(self.pending >= 0, "cannot leave a negative number of groups pending")
        require(
            self.matrix_c.type == self.matrix_d.type, "gives an accumulator of the type it takes"
        )
        require(self.transpose_b or not self.transpose_a, "transposes A only together with B")
        c = _verify_tile(self.matrix_c)
        a, b = (cast(WarpgroupMatrixDescriptorType, d.type).data for d in self.operands[:2])
        require(len(a.shape) == len(b.shape) == 2, "multiplies matrices of two dimensions")
        (m, k), (depth, n) = a.get_shape(), b.get_shape()
        require(k == depth, f"has {k} columns in A but {depth} rows in B")
        require(c.get_shape() == (m, n), f"needs an accumulator of {m}x{n}")
        require(
            is_float(a.element_type) == is_float(b.element_type) == is_float(c.element_type)
            and element_bits(a) == element_bits(b) <= element_bits(c),
            f"has no form {c.element_type} += {a.element_type} * {b.element_type}",
        )

    def effects(self) -> Iterator[fx.Effect]:
        queue = fx.Queue.WGMMA
        for descriptor in (self.descriptor_a, self.descriptor_b):
            yield fx.Read(
                matrix_behind(descriptor) or descriptor, proxy=fx.Proxy.ASYNC, until=queue
            )
        yield fx.InFlight(self.matrix_d, queue, self.matrix_c)
        yield fx.Commit(queue)
        yield fx.Wait(queue, self.pending)


@irdl_op_definition
class WarpgroupMmaStoreOp(DeclaringOp):
    name = "nvgpu.warpgroup.mma.store"

    matrix_d = operand_def(WarpgroupAccumulatorType)
    dst_memref = operand_def(MemRefType)

    FORMAT = "$matrix_d `,` $dst_memref attr-dict `:` type($matrix_d) `to` type($dst_memref)"

    def verify_(self) -> None:
        tile = cast(WarpgroupAccumulatorType, self.matrix_d.type).data
        require(tile.element_type == f32, "stores only f32 accumulators")
        require(
            shape_of(self.dst_memref.type) == tile.get_shape(),
            "needs a memref of its accumulator's shape",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.dst_memref, memref.space_of(self.dst_memref.type))
