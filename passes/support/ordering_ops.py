"""Builds barriers and proxy fences as a module spells them, and puts conflicts into words."""

from functools import cached_property

from xdsl.ir import Operation

from ...analysis.ordering.graph import Mode, Touch
from ...analysis.ordering.rules import Conflict
from ...analysis.program import enclosing_function, is_triton
from ...dialects import effects as fx

_MEMORIES = {fx.Space.SHARED: "", fx.Space.TENSOR: "tensor-memory ", fx.Space.GLOBAL: "global "}


class Speller:
    """Each family of dialects is imported only if the module needs its ops."""

    def __init__(self, module: Operation):
        self._module = module

    def barrier(self, before: Operation) -> Operation:
        if self._is_triton(before):
            from ...dialects import ttg

            return ttg.barrier(before)
        from ...dialects import gpu

        return gpu.BarrierOp()

    def fence(self, before: Operation, scope: fx.Scope) -> Operation:
        is_cluster = scope is fx.Scope.CLUSTER
        if self._is_triton(before):
            from ...dialects import ttng

            return ttng.FenceAsyncSharedOp(is_cluster)
        from ...dialects import nvvm

        return nvvm.FenceProxyOp.async_shared(cluster=is_cluster, llvm24=self._is_llvm24)

    def _is_triton(self, op: Operation) -> bool:
        return is_triton(enclosing_function(op)) or self._has_triton_ops

    @cached_property
    def _has_triton_ops(self) -> bool:
        return any(op.name.startswith(("ttg.", "ttng.")) for op in self._module.walk())

    @cached_property
    def _is_llvm24(self) -> bool:
        from ...dialects.ods.formats import is_llvm24

        return is_llvm24(self._module)


def name_of(op: Operation) -> str:
    """The name in the text, also of an op that no dialect defines."""
    written = getattr(op, "op_name", None)
    return op.name if written is None else written.data


def describe(touch: Touch, op: Operation) -> str:
    """Such as "the async read of 'ttng.warp_group_dot'"."""
    traits = touch.traits
    if op is traits.group.kernel.function or (
        op.next_op is None and not fx.effects_of(op) and fx.effects_of(op) is not None
    ):
        is_start = op is traits.group.kernel.function
        if traits.group.kernel.is_open:
            return f"whatever a caller {'did before' if is_start else 'does afterwards'}"
        return f"the {'start' if is_start else 'end'} of the kernel"
    is_access = traits.mode in (Mode.READ, Mode.WRITE, Mode.UPDATE)
    is_async = traits.is_async and traits.space is fx.Space.SHARED
    kind = "async " * is_async + _MEMORIES[traits.space] if is_access else ""
    return f"the {kind}{traits.mode.value} of '{name_of(op)}'"


def pair(conflict: Conflict) -> str:
    earlier = describe(conflict.fact.touch, conflict.source)
    return f"{earlier} before {describe(conflict.touch, conflict.node.op)}"


def pair_notes(conflict: Conflict) -> list[tuple[Operation, str]]:
    return [
        (conflict.source, "the earlier of the pair"),
        (conflict.node.op, "the later of the pair"),
    ]
