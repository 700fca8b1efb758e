"""Barriers with value semantics: they order the workers' use of the values that pass through."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Operation, Region, SSAValue
from xdsl.irdl import (
    AnyAttr,
    RangeOf,
    RangeVarConstraint,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import (
    EffectInstance,
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    Pure,
    ReturnLike,
)

from ...ir import assembly, interfaces
from ...ir import effects as fx
from ...ir.types import is_memref, is_ranked_tensor, is_vector
from .._definitions.checks import require, require_types, terminator_of
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.syntax import YieldLike
from .workers import SubgroupScanOp


class _DistinctResults(MemoryEffect):
    """Each run of the op gives new values: it goes if they are unused, but is never merged.

    Merging a barrier in a loop with an equal one before the loop would hoist it.
    """

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


@irdl_op_definition
class YieldOp(YieldLike):
    name = "iree_gpu.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator(), ReturnLike(), Pure())

    def verify_(self) -> None:
        parent = self.parent_op()
        require(
            parent is None or isinstance(parent, BarrierRegionOp | SubgroupScanOp),
            f"expects parent op '{BarrierRegionOp.name}' or '{SubgroupScanOp.name}'",
        )


@irdl_op_definition
class BarrierRegionOp(Op, interfaces.ValueBarrier, assembly.PartialCustomForm):
    """The workers meet over `inputs`, each runs `body`, and they meet again over its yields.

    It is one op, not two `value_barrier`s, so that the first barrier stays in a loop even if the
    inputs are the same in every iteration.
    """

    name = "iree_gpu.barrier_region"
    inputs = var_operand_def()
    outputs = var_result_def()
    body = region_def("single_block")
    traits = traits_def(fx.Declared(), _DistinctResults())
    assembly_format = (
        "(`ins` `(` $inputs^ `:` type($inputs) `)`)? $body attr-dict (`:` type($outputs)^)?"
    )

    def __init__(self, inputs: Sequence[SSAValue], body: Region):
        """`body` must already end with the `YieldOp` that gives the results their types."""
        result_types = terminator_of(body.block, YieldOp).operand_types
        super().__init__(operands=[inputs], result_types=[result_types], regions=[body])

    @property
    def terminator(self) -> Operation:
        return terminator_of(self.body.block, YieldOp)

    def effects(self) -> Iterator[fx.Effect]:
        # With no values to order, or with buffers, the op is there for the sake of memory.
        values = (*self.inputs, *self.outputs)
        if not self.outputs or any(is_memref(value.type) for value in values):
            yield fx.SideEffect()

    def needs_generic_form(self) -> bool:
        """IREE cannot read back the custom form of an op with no results."""
        return not self.outputs

    def verify_(self) -> None:
        require_types(self.body.block.arg_types, self.operand_types, "the block arguments")
        require_types(self.terminator.operand_types, self.result_types, "the yielded values")


_SAME_TYPES = RangeVarConstraint("T", RangeOf(AnyAttr()))


@irdl_op_definition
class ValueBarrierOp(Op, interfaces.ValueBarrier):
    """Gives back `inputs` once every worker has computed its own."""

    name = "iree_gpu.value_barrier"
    inputs = var_operand_def(_SAME_TYPES)
    outputs = var_result_def(_SAME_TYPES)
    traits = traits_def(fx.Declared(), _DistinctResults())
    assembly_format = "$inputs attr-dict `:` type($inputs)"

    def __init__(self, inputs: Sequence[SSAValue]):
        super().__init__(operands=[inputs], result_types=[[value.type for value in inputs]])

    @property
    def on_tensors(self) -> bool:
        return is_ranked_tensor(self.inputs[0].type)

    def effects(self) -> Iterator[fx.Effect]:
        return iter(())

    def verify_(self) -> None:
        kinds = self.operand_types
        require(kinds, "it needs at least one operand")
        require(
            all(map(is_ranked_tensor, kinds)) or all(map(is_vector, kinds)),
            "its operands must be all ranked tensors or all vectors",
        )
