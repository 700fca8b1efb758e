"""Gluon kernels whose MMAs have no mbarrier of their own. Each needs every one of its waits.

Run it with any release of Triton to dump their IR:

    python tests/support/tcgen05_kernels.py FOLDER
"""

import sys
from pathlib import Path

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier
from unusual_kernels import dumps

HELD = gl.constexpr(gl.BlockedLayout([1, 64], [32, 1], [4, 1], [0, 1]))
TILED = gl.constexpr(gl.NVMMASharedLayout(128, 16))
SUMS = gl.constexpr(blackwell.TensorMemoryLayout([128, 64], 1))


@gluon.jit
def _tile(x, ROWS: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, HELD))
    return x + rows[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, HELD))[None, :]


@gluon.jit
def _mbarrier():
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, 1)
    return done


@gluon.jit
def one_step_at_a_time(x, steps):
    a = gl.allocate_shared_memory(gl.float16, [128, 64], TILED)
    b = gl.allocate_shared_memory(gl.float16, [64, 64], TILED)
    total = blackwell.allocate_tensor_memory(gl.float32, [128, 64], SUMS)
    done = _mbarrier()
    for step in range(steps):
        a.store(gl.load(_tile(x + step, 128)))
        b.store(gl.load(_tile(x - step, 64)))
        blackwell.fence_async_shared()
        blackwell.tcgen05_mma(a, b, total, use_acc=step > 0)
        blackwell.tcgen05_commit(done)
        mbarrier.wait(done, step & 1)
    mbarrier.invalidate(done)
    gl.store(_tile(x, 128), total.load(HELD).to(gl.float16))


@gluon.jit
def two_slots(x, steps):
    a = gl.allocate_shared_memory(gl.float16, [128, 64], TILED, gl.load(_tile(x, 128)))
    ring = gl.allocate_shared_memory(gl.float16, [2, 64, 64], TILED)
    total = blackwell.allocate_tensor_memory(gl.float32, [128, 64], SUMS)
    free = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    mbarrier.init(free.index(0), 1)
    mbarrier.init(free.index(1), 1)
    done = _mbarrier()
    for step in range(steps):
        mbarrier.wait(free.index(step % 2), (step // 2 & 1) ^ 1)
        ring.index(step % 2).store(gl.load(_tile(x + step, 64)))
        blackwell.fence_async_shared()
        blackwell.tcgen05_mma(a, ring.index(step % 2), total, use_acc=step > 0)
        blackwell.tcgen05_commit(free.index(step % 2))
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, 0)
    gl.store(_tile(x, 128), total.load(HELD).to(gl.float16))


@gluon.jit
def chained_products(x, steps):
    """As in attention: one product, reduced and put back in tensor memory, feeds another."""
    a = gl.allocate_shared_memory(gl.float16, [128, 64], TILED, gl.load(_tile(x, 128)))
    b = gl.allocate_shared_memory(gl.float16, [64, 64], TILED, gl.load(_tile(x, 64)))
    logits = blackwell.allocate_tensor_memory(gl.float32, [128, 64], SUMS)
    weights = blackwell.allocate_tensor_memory(gl.float16, [128, 64], SUMS)
    total = blackwell.allocate_tensor_memory(gl.float32, [128, 64], SUMS)
    done = _mbarrier()
    blackwell.fence_async_shared()
    for step in range(steps):
        blackwell.tcgen05_mma(a, b, logits, use_acc=False)
        blackwell.tcgen05_commit(done)
        mbarrier.wait(done, step & 1)
        values = logits.load(HELD)
        weights.store((values - gl.max(values, 0)[None, :]).to(gl.float16))
        blackwell.tcgen05_mma(weights, b, total, use_acc=step > 0)
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, gl.maximum(steps, 0) & 1)
    mbarrier.invalidate(done)
    gl.store(_tile(x, 128), total.load(HELD).to(gl.float16))


if __name__ == "__main__":
    for kernel in (one_step_at_a_time, two_slots, chained_products):
        text = dict(dumps(kernel, ("*fp16", "i32"), 100, {}))["ttgir"]
        (Path(sys.argv[1]) / f"{kernel.__name__}.ttgir").write_text(text)
