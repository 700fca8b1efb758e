"""A plug-in for the benchmarks and tests, with the passes that make work for ours."""

from dataclasses import dataclass

from xdsl.passes import ModulePass

from warploom.dialects import tt

BARRIERS = ("ttg.barrier", "gpu.barrier")
FENCES = ("ttng.fence_async_shared", "nvvm.fence.proxy")


def named(module, names):
    return [op for op in module.walk() if op.name in names]


def strip(module, names):
    tt.release_of(module)  # It is remembered, and the barriers' spelling is part of the evidence.
    for op in named(module, names):
        op.detach()
        op.erase()


@dataclass(frozen=True)
class StripBarriers(ModulePass):
    """Erase every CTA barrier, needed or not."""

    name = "strip-barriers"

    def apply(self, ctx, op):
        strip(op, BARRIERS)
