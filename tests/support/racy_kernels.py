"""Kernels whose fault depends on a constant, for the tests of the autotuner and of pytest."""

import numpy as np
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.hopper import mbarrier


@triton.jit
def increment(x, STEP: tl.constexpr):
    """With a STEP below 128, programs overlap: only a launch shows that."""
    i = tl.program_id(0) * STEP + tl.arange(0, 128)
    tl.store(x + i, tl.load(x + i) + 1)


@gluon.jit
def waits(MISSING: gl.constexpr):
    """With an arrival MISSING, it hangs: the checker sees that."""
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, 1 + MISSING)
    mbarrier.arrive(done)
    mbarrier.wait(done, 0)


@gluon.jit
def waits_for(n):
    """It hangs unless n is positive, which the checker cannot know."""
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, 1)
    mbarrier.arrive(done, pred=n > 0)
    mbarrier.wait(done, 0)


def incremented(step):
    increment[(2,)](x := np.zeros(256, np.int32), step)
    return x


def tuned(kernel, name, values, **options):
    return triton.autotune([triton.Config({name: v}) for v in values], [], **options)(kernel)
