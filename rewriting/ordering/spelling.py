"""Builds barriers and proxy fences as a module spells them."""

from functools import cached_property

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.release import has_triton_ops
from ...ir.structure import enclosing_function, is_triton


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
        return has_triton_ops(self._module)

    @cached_property
    def _is_llvm24(self) -> bool:
        from ...dialects._definitions.formats import is_llvm24

        return is_llvm24(self._module)
