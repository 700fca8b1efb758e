"""Ids, barriers, shared memory and exchanges between the threads of a kernel."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.traits import AlwaysSpeculatable, IsolatedFromAbove

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.release import Clue, Release, Strength, Versioned, until
from .._definitions.attributes import next_is
from .._definitions.checks import require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp, Stripped
from .._definitions.lazy import irdl_op_definition
from .._definitions.spellings import StringSpelling
from ..memref.spaces import DYNAMIC_SHARED_MEMORY
from .attributes import (
    AddressSpaceAttr,
    AllReduceOperationAttr,
    BarrierScopeAttr,
    BroadcastTypeAttr,
    DimensionAttr,
    ShuffleModeAttr,
)

_INDEX = IndexType()
_BOUND = "(`upper_bound` $upper_bound^)? attr-dict"
_WORKGROUP = BarrierScopeAttr("workgroup")
_FENCED = {"workgroup": fx.Space.SHARED, "global": fx.Space.GLOBAL}
_SCOPES = {"subgroup": fx.Scope.WARP, "workgroup": fx.Scope.GROUP, "cluster": fx.Scope.CLUSTER}
THREAD_IDS = (fx.Id.THREAD_X, fx.Id.THREAD_Y, fx.Id.THREAD_Z)


class _IdOp(DeclaringOp, interfaces.LaunchQuery):
    HOLDS: ClassVar[fx.Id | None] = None

    result = result_def(_INDEX)
    upper_bound = opt_prop_def(integer_of(_INDEX))

    traits = traits_def(AlwaysSpeculatable())

    FORMAT = f"{_BOUND} `:` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        if self.HOLDS is not None:
            yield fx.Varies(self.result, self.HOLDS)


class _AxisOp(_IdOp):
    dimension = prop_def(DimensionAttr)

    FORMAT = f"$dimension {_BOUND}"

    @property
    def grid_axis(self) -> int:
        return "xyz".index(self.dimension.data)


@irdl_op_definition
class ThreadIdOp(_AxisOp):
    name = "gpu.thread_id"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Varies(self.result, THREAD_IDS["xyz".index(self.dimension.data)])


@irdl_op_definition
class GlobalIdOp(_AxisOp):
    name = "gpu.global_id"
    HOLDS = fx.Id.OTHER


@irdl_op_definition
class BlockIdOp(_AxisOp):
    name = "gpu.block_id"
    QUANTITY = interfaces.Quantity.PROGRAM_ID


@irdl_op_definition
class BlockDimOp(_AxisOp):
    name = "gpu.block_dim"
    QUANTITY = interfaces.Quantity.BLOCK_SIZE


@irdl_op_definition
class GridDimOp(_AxisOp):
    name = "gpu.grid_dim"
    QUANTITY = interfaces.Quantity.GRID_SIZE


@irdl_op_definition
class ClusterIdOp(_AxisOp):
    name = "gpu.cluster_id"


@irdl_op_definition
class ClusterDimOp(_AxisOp):
    name = "gpu.cluster_dim"


@irdl_op_definition
class ClusterBlockIdOp(_AxisOp):
    name = "gpu.cluster_block_id"


@irdl_op_definition
class ClusterDimBlocksOp(_AxisOp):
    name = "gpu.cluster_dim_blocks"


@irdl_op_definition
class LaneIdOp(_IdOp):
    name = "gpu.lane_id"
    HOLDS = fx.Id.LANE

    FORMAT = _BOUND


@irdl_op_definition
class SubgroupIdOp(_IdOp):
    name = "gpu.subgroup_id"
    HOLDS = fx.Id.WARP


@irdl_op_definition
class NumSubgroupsOp(_IdOp):
    name = "gpu.num_subgroups"
    QUANTITY = interfaces.Quantity.WARP_COUNT


@irdl_op_definition
class SubgroupSizeOp(_IdOp):
    name = "gpu.subgroup_size"
    QUANTITY = interfaces.Quantity.WARP_SIZE


@irdl_op_definition
class BarrierOp(DeclaringOp, Versioned):
    """With no `address_spaces` it orders all memory. MLIR 22 has neither property."""

    name = "gpu.barrier"

    address_spaces = opt_prop_def(ArrayAttr[AddressSpaceAttr])
    scope = opt_prop_def(BarrierScopeAttr, _WORKGROUP)

    INHERENT_24 = "(`memfence` $address_spaces^)? (`scope` $scope^)?"

    def __init__(self, address_spaces: Sequence[AddressSpaceAttr] | None = None):
        fenced = None if address_spaces is None else ArrayAttr(address_spaces)
        super().__init__(properties={"address_spaces": fenced})

    @property
    def release(self) -> int:
        return 24 if self.properties else 22

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        """Triton has had a barrier of its own since 3.7."""
        if strength is Strength.HABIT:
            yield Clue(until(Release.V3_6))

    def effects(self) -> Iterator[fx.Effect]:
        orders = fx.Space.ANY if self.address_spaces is None else fx.Space.NONE
        for space in self.address_spaces or ():
            orders |= _FENCED.get(space.data, fx.Space.NONE)
        yield fx.Barrier(_SCOPES[(self.scope or _WORKGROUP).data], orders)


@irdl_op_definition
class DynamicSharedMemoryOp(DeclaringOp):
    name = "gpu.dynamic_shared_memory"

    result_memref = result_def(MemRefType)

    FORMAT = "attr-dict `:` type($result_memref)"

    def verify_(self) -> None:
        memory = self.result_memref.type
        require(
            (memory.get_shape(), memory.element_type) == ((DYNAMIC_INDEX,), i8)
            and memory.memory_space in (AddressSpaceAttr("workgroup"), IntegerAttr(3, i64)),
            "gives a memref<?xi8, #gpu.address_space<workgroup>>",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(self.result_memref, symbol=DYNAMIC_SHARED_MEMORY)


@irdl_op_definition
class PrintfOp(DeclaringOp):
    name = "gpu.printf"

    args = var_operand_def()
    format = prop_def(StringAttr)

    FORMAT = "$format attr-dict (`,` $args^ `:` type($args))?"
    SPELLINGS: ClassVar = {"format": StringSpelling()}


class _ExchangeOp(DeclaringOp):
    """Threads meet in it, so it may not move; but it need not order their memory accesses."""

    T: ClassVar = VarConstraint("T", AnyAttr())

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from map(fx.Varies, self.results)


@irdl_op_definition
class ShuffleOp(_ExchangeOp):
    name = "gpu.shuffle"

    value = operand_def(_ExchangeOp.T)
    offset = operand_def(i32)
    width = operand_def(i32)
    shuffle_result = result_def(_ExchangeOp.T)
    valid = result_def(i1)
    mode = prop_def(ShuffleModeAttr)

    FORMAT = "$mode $value `,` $offset `,` $width attr-dict `:` type($value)"


@irdl_op_definition
class RotateOp(_ExchangeOp):
    name = "gpu.rotate"

    value = operand_def(_ExchangeOp.T)
    rotate_result = result_def(_ExchangeOp.T)
    valid = result_def(i1)
    offset = prop_def(integer_of(i32))
    width = prop_def(integer_of(i32))

    FORMAT = "$value `,` $offset `,` $width attr-dict `:` type($value)"


@irdl_op_definition
class SubgroupBroadcastOp(_ExchangeOp):
    name = "gpu.subgroup_broadcast"

    src = operand_def(_ExchangeOp.T)
    lane = opt_operand_def(i32)
    result = result_def(_ExchangeOp.T)
    broadcast_type = prop_def(BroadcastTypeAttr)

    FORMAT = "$src `,` $broadcast_type ($lane^)? attr-dict `:` type($result)"

    def verify_(self) -> None:
        require(
            (self.lane is not None) == (self.broadcast_type.data == "specific_lane"),
            "takes a lane if, and only if, it broadcasts a specific lane",
        )


@irdl_op_definition
class SubgroupReduceOp(_ExchangeOp):
    name = "gpu.subgroup_reduce"

    value = operand_def(_ExchangeOp.T)
    result = result_def(_ExchangeOp.T)
    op = prop_def(AllReduceOperationAttr)
    uniform = opt_prop_def(UnitAttr)
    cluster_size = opt_prop_def(integer_of(i32))
    cluster_stride = prop_def(integer_of(i32), IntegerAttr(1, i32))

    FORMAT = (
        "$op $value (`uniform` $uniform^)?"
        " (`cluster` `(` `size` `=` $cluster_size^ (`,` `stride` `=` $cluster_stride^)? `)`)?"
        " attr-dict `:` functional-type(operands, results)"
    )


class _OptionalReduction(Stripped):
    def parse_optional(self, parser: Parser) -> Attribute | None:
        return None if next_is(parser, "%") else super().parse_optional(parser)


@irdl_op_definition
class AllReduceOp(_ExchangeOp):
    name = "gpu.all_reduce"

    value = operand_def(_ExchangeOp.T)
    result = result_def(_ExchangeOp.T)
    op = opt_prop_def(AllReduceOperationAttr)
    uniform = opt_prop_def(UnitAttr)
    body = region_def()

    traits = traits_def(IsolatedFromAbove())

    FORMAT = (
        "($op^)? $value (`uniform` $uniform^)? $body"
        " attr-dict `:` functional-type(operands, results)"
    )
    SPELLINGS: ClassVar = {"op": _OptionalReduction(AllReduceOperationAttr, 22)}

    def verify_(self) -> None:
        require((self.op is None) == bool(self.body.blocks), "takes either a reduction or a body")
