"""Replaces each barrier region by its body between two value barriers.

A `value_barrier` takes only tensors or only vectors. Two of them side by side would not order the
values of one against those of the other, so all the values of a side go through a single one:
scalars and vectors are wrapped to suit it, and unwrapped after it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, ModuleOp, TensorType, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ..analysis.memory.footprints import Footprints, Timeline
from ..dialects import gpu, tensor, ub, vector
from ..dialects.iree_gpu import BarrierRegionOp, ValueBarrierOp
from ..ir import types
from ..ir.structure import enclosing_function, symbol_users
from ..rewriting import Builder, replace
from ..rewriting.editing import take_body
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class LowerBarrierRegionPass(ModulePass):
    """Replace each barrier region by its body between two value barriers."""

    name = "lower-barrier-region"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        regions = [inner for inner in op.walk() if isinstance(inner, BarrierRegionOp)]
        for_memory = set(_ordering_memory(regions, op) if regions else ())
        for region in regions:
            remark(region, "lowered to its body between two barriers")
            side = _Side(region, orders_memory=region in for_memory)
            Builder.before(region).insert(
                take_body(region.body.block, side.synchronize(region.inputs))
            )
            replace(region, *side.synchronize(region.terminator.operands))


def _ordering_memory(regions: Sequence[Operation], module: ModuleOp) -> Iterator[Operation]:
    """Those that write memory, or read what another worker may write, earlier or later."""
    footprints, called = Footprints(), symbol_users(module)
    writes: dict[Operation, Timeline] = {}
    for region in regions:
        if (function := enclosing_function(region)) not in writes:
            writes[function] = Timeline()
            writes[function].record(footprints.writes_around(function, called), 0)
        footprint = footprints.of(region)
        conflicts = writes[function].latest_conflict(footprint.accesses) is not None
        if footprint.writes or footprint.uses_shared_memory or conflicts:
            yield region


def _is_number(type_: Attribute) -> bool:
    return types.is_float(type_) or isinstance(type_, IntegerType) or type_ == types.INDEX


def _is_fixed_vector(type_: Attribute) -> bool:
    return isinstance(type_, VectorType) and not any(type_.get_scalable_dims())


class _Side:
    """Puts barriers in front of a region."""

    def __init__(self, region: BarrierRegionOp, orders_memory: bool) -> None:
        self._builder = Builder.before(region)
        self._emit = self._builder.emit
        self._orders_memory = orders_memory

    def synchronize(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        """`values`, as they are once every worker has its own."""
        as_tensors = any(types.is_ranked_tensor(value.type) for value in values)
        wrapped = [self._wrap(value, as_tensors) for value in values]
        carried = [value for value in wrapped if value is not None]
        # Memory, and values that no `value_barrier` takes, need a barrier that stays where it is.
        if self._orders_memory or not carried or len(carried) < len(values):
            self._builder.place(gpu.BarrierOp())
        synchronized = iter(self._builder.place(ValueBarrierOp(carried)).results if carried else ())
        return [
            value if carrier is None else self._unwrap(next(synchronized), value.type)
            for value, carrier in zip(values, wrapped, strict=True)
        ]

    def _wrap(self, value: SSAValue, as_tensor: bool) -> SSAValue | None:
        type_ = value.type
        if types.is_ranked_tensor(type_) or (types.is_vector(type_) and not as_tensor):
            return value
        if _is_number(type_):
            kind, carrier = (
                (tensor.FromElementsOp, TensorType(type_, ()))
                if as_tensor
                else (vector.BroadcastOp, VectorType(type_, (1,)))
            )
            return self._emit(kind.create(operands=[value], result_types=[carrier]))
        if not _is_fixed_vector(type_):
            return None
        carrier = TensorType(types.element_of(type_), types.shape_of(type_))
        empty = self._emit(tensor.EmptyOp((), carrier))
        return self._emit(vector.TransferWriteOp(value, empty, self._origin(type_)))

    def _unwrap(self, carrier: SSAValue, type_: Attribute) -> SSAValue:
        if carrier.type == type_:
            return carrier
        if types.is_vector(carrier.type):
            return self._emit(vector.ExtractOp(carrier, [0], type_))
        if _is_number(type_):
            return self._emit(tensor.ExtractOp.create(operands=[carrier], result_types=[type_]))
        padding = self._emit(ub.PoisonOp(types.element_of(type_)))
        return self._emit(vector.TransferReadOp(carrier, self._origin(type_), padding, type_))

    def _origin(self, type_: Attribute) -> list[SSAValue]:
        rank = len(types.shape_of(type_))
        return [self._builder.constant(0, types.INDEX)] * rank if rank else []
