"""Kernels that use what the corpus lacks. Run it with any release of Triton to dump their IR.

python tests/support/unusual_kernels.py FOLDER [ARCH...]
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from kernel_sources import early_stages
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

RELEASE = int(triton.__version__.split(".")[1])
CASES = []


def case(*signature, archs=(80, 90, 100, 120), releases=(6, 7, 8, 9), **options):
    def register(kernel):
        if RELEASE in releases:
            CASES.append((kernel, signature, archs, options))
        return kernel

    return register


@case("*i32", "*fp32")
@triton.jit
def atomics(counts, sums):
    i = tl.arange(0, 64)
    ticket = tl.atomic_add(counts, 1)
    seen = tl.atomic_max(counts + 1, ticket, sem="relaxed", scope="cta")
    while tl.atomic_cas(counts + 2, 0, 1, sem="acquire") == 1:
        pass
    old = tl.atomic_add(sums + i, i.to(tl.float32), mask=i < seen, sem="acquire")
    tl.atomic_xchg(counts + 2, 0, sem="release", scope="sys")
    wide = tl.arange(0, 512)
    tl.store(counts + wide, tl.atomic_or(counts + wide, 1, sem="acq_rel"))
    tl.store(sums + i, old + tl.atomic_add(sums + i + 64, old, sem="relaxed"))


@case("*i32", releases=(9,))
@triton.jit
def flags(flag):
    tl.atomic_store(flag, tl.atomic_load(flag + 1, sem="acquire"), sem="release")
    tl.store(flag + 3, tl.atomic_poll(flag + 2, 1).to(tl.int32))
    tl.extra.cuda.gdc_wait()
    tl.extra.cuda.gdc_launch_dependents()


@triton.jit
def _affine(a, b, c, d):
    return a * c, b * c + d


@triton.jit
def _divmod(a, b):
    if b == 0:
        return a, b
    return a // b, a % b


@case("*fp32", "*i32", debug=True)
@triton.jit
def scans(x, n):
    rows, cols = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tile = tl.load(x + rows * 64 + cols, cache_modifier=".cg", volatile=True)
    tl.device_assert(tile == tile, 'a "NaN" \\ é')
    _, run = tl.associative_scan((tile, tile + 1), 1, _affine, reverse=True)
    run += tl.cumsum(tile, 0) + tl.sort(tile)
    picks = tl.load(n + rows * 64 + cols)
    q, r = tl.map_elementwise(_divmod, picks, picks + 1)
    run += tl.gather(tile, (q + r) % 32, 0)
    tl.store(x + rows * 64 + cols, run, eviction_policy="evict_last")
    tl.store(n + tl.arange(0, 32), tl.argmax(run, 1))
    tl.store(n + tl.arange(0, 64), tl.histogram(tl.ravel(picks), 64, mask=tl.ravel(picks) > 0))
    tl.device_print("row ", rows, hex=True)
    tl.debug_barrier()
    tl.device_print("done")


@case("*fp32", "*i64", "*i1")
@triton.jit
def elementwise(x, addresses, bits):
    i = tl.arange(0, 256)
    far = tl.load(addresses + i).to(tl.pointer_type(tl.float32))
    v = tl.clamp(tl.load(far), -1.0, 1.0, propagate_nan=tl.PropagateNan.ALL)
    v = tl.div_rn(tl.sqrt_rn(v), tl.extra.libdevice.tanh(v)) + tl.rand(7, i)
    low, high = tl.inline_asm_elementwise(
        "mov.b32 $0, $2; mov.b32 $1, $2;", "=r,=r,r", [v], (tl.float32, tl.int32), True, 1
    )
    even, odd = tl.split(tl.reshape(low, (128, 2)))
    v = tl.interleave(odd, even) + tl.cat(even, odd, can_reorder=True)
    small = v.to(tl.float8e5).to(tl.float32) + v.to(tl.float16, fp_downcast_rounding="rtz")
    tl.store(x + i, tl.where(tl.load(bits + i), small, v), mask=high > tl.num_programs(2))
    tl.store(addresses + i, far.to(tl.int64) + tl.load(addresses + tl.arange(0, 1)).item())


@case("*fp32", "*i8", "*fp64", "i32")
@triton.jit
def products(x, q, wide, depth):
    r = tl.arange(0, 64)
    at = r[:, None] * 64 + r[None, :]
    total = tl.zeros((64, 64), tl.float32)
    counts = tl.zeros((64, 64), tl.int32)
    for step in range(depth):
        tile, codes = tl.load(x + at + step * 4096), tl.load(q + at + step * 4096)
        total = tl.dot(tile, tile.T, total, input_precision="tf32x3")
        counts = tl.dot(codes, codes, counts, out_dtype=tl.int32)
    tl.store(x + at, tl.dot(total, counts.to(tl.float32), input_precision="ieee"))
    batch = tl.reshape(total.to(tl.float16), (4, 32, 32))
    tl.store(wide + at, tl.reshape(tl.dot(batch, batch.permute(0, 2, 1)), (64, 64)))


@case("*u8", "*fp32", "i32", archs=(120, 90, 100) if RELEASE > 6 else (120, 90))
@triton.jit
def scaled(x, out, depth):
    r, k, s = tl.arange(0, 128), tl.arange(0, 64), tl.arange(0, 4)
    total = tl.zeros((128, 128), tl.float32)
    for step in range(depth):
        a = tl.load(x + r[:, None] * 64 + k[None, :] + step * 8192)
        b = tl.load(x + r[None, :] * 64 + k[:, None] + step * 16384)
        scale = tl.load(x + r[:, None] * 4 + s[None, :] + step * 512)
        total = tl.dot_scaled(a, scale, "e2m1", b, scale, "e2m1", total)
    tl.store(out + r[:, None] * 128 + r[None, :], total)


@case("*fp16", "i32", releases=(6, 7))
@triton.jit
def block_pointers(x, n):
    block = tl.make_block_ptr(x, (n, n), (n, 1), (0, 0), (32, 32), (1, 0))
    for _ in range(n):
        tile = tl.load(block, boundary_check=(0, 1), padding_option="nan")
        block = tl.advance(block, (32, 0))
        tl.store(block, tile, boundary_check=(1,))


@case("*i32", "*i32", "i32", archs=(90, 100, 120))
@triton.jit
def descriptors(x, y, n):
    stack = tl.make_tensor_descriptor(x, (n, n, 64), (n * 64, 64, 1), (1, 32, 64))
    flat = tl.make_tensor_descriptor(y, (n, 64), (64, 1), (32, 64))
    for step in range(n):
        flat.atomic_max([step, 0], stack.load([step, 0, 0]).reshape(32, 64))


@case("*bf16", "*i32", "i32", archs=(100,))
@triton.jit
def row_copies(x, index, n):
    rows = tl.make_tensor_descriptor(x, (n, 64), (64, 1), (1, 64), padding_option="nan")
    for step in range(n):
        picks = tl.load(index + step * 32 + tl.arange(0, 32))
        rows.scatter(rows.gather(picks, 0) * 2, picks + 1, 0)


@case("*fp32", archs=(90, 100), num_ctas=4)
@triton.jit
def cluster_sums(x):
    at = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    tile = tl.load(x + at)
    tl.store(x + at, tile.T - tl.sum(tile, 0)[None, :] + tl.atomic_add(x, 1.0))


ROWS = gl.constexpr(gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0]))
COLUMNS = gl.constexpr(gl.BlockedLayout([4, 1], [4, 8], [4, 1], [0, 1]))
CP_ASYNC = async_copy.async_load if RELEASE >= 9 else async_copy.async_copy_global_to_shared
PLAIN = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))


@gluon.jit
def _places(layout: gl.constexpr):
    rows = gl.arange(0, 128, gl.SliceLayout(1, layout))
    return rows[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, layout))[None, :]


@case("*fp32", archs=(80, 90))
@gluon.jit
def buffers(x):
    at = _places(ROWS)
    ring = gl.allocate_shared_memory(gl.float32, [2, 128, 64], PLAIN)
    landed = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(landed, 128)
    CP_ASYNC(ring.index(1), x + at, at > 0, cache_modifier=".ca")
    async_copy.mbarrier_arrive(landed, increment_count=False)
    mbarrier.wait(landed, 0)
    mbarrier.arrive(landed)
    padding: gl.constexpr = gl.PaddedSharedLayout.with_identity_for([[64, 4]], [128, 64], [1, 0])
    padded = gl.allocate_shared_memory(gl.float32, [128, 64], padding, ring.index(1).load(ROWS))
    ring.index(0).reshape([64, 128]).permute([1, 0]).store(padded.load(ROWS))
    gl.store(x + at, gl.convert_layout(ring.index(0).load(COLUMNS), ROWS))
    mbarrier.invalidate(landed)


@case("*i32", archs=(90,), releases=(8, 9))
@gluon.jit
def lookups(x):
    at = _places(ROWS)
    picks = gl.load(x + at)
    table = gl.allocate_shared_memory(gl.int32, [128, 64], PLAIN, picks)
    table.scatter(table.gather(picks, 0), picks, 1)
    gl.store(x + at, table.atomic_scatter_add(at, picks, 0, mask=picks > 0))


@case("*fp16", archs=(90,), num_warps=8)
@gluon.jit
def two_warpgroups(x):
    tiled: gl.constexpr = gl.NVMMASharedLayout(128, 16)
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [8, 1], [16, 64, 16])
    a = gl.allocate_shared_memory(gl.float16, [128, 64], tiled)
    b = gl.allocate_shared_memory(gl.float16, [64, 64], tiled)
    total = hopper.warpgroup_mma(a, b, gl.zeros([128, 64], gl.float32, mma), is_async=True)
    gl.store(x + _places(mma), hopper.warpgroup_mma_wait(0, deps=[total]))


@case("*fp32", archs=(100,))
@gluon.jit
def tensor_memory(x):
    held: gl.constexpr = gl.BlockedLayout([1, 64], [32, 1], [4, 1], [0, 1])
    tiled: gl.constexpr = gl.NVMMASharedLayout(128, 32)
    a = gl.allocate_shared_memory(gl.float32, [128, 64], tiled, gl.load(x + _places(held)))
    layout: gl.constexpr = blackwell.TensorMemoryLayout([128, 128], 1)
    total = blackwell.allocate_tensor_memory(gl.float32, [2, 128, 128], layout).index(1)
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, 2)
    blackwell.tcgen05_copy(a, total.slice(0, 64))
    blackwell.tcgen05_commit(done)
    blackwell.tcgen05_mma(a, a.permute([1, 0]), total, mbarriers=[done])
    mbarrier.wait(done, 0)
    mbarrier.expect(done, 16)
    gl.store(x + _places(held), total.slice(64, 64).load(held))


@case("*fp32", archs=(100,), releases=(8, 9))
@gluon.jit
def stolen_work(x):
    response = gl.allocate_shared_memory(gl.int64, [2], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    came = mbarrier.allocate_mbarrier()
    mbarrier.init(came, 1)
    mbarrier.expect(came, 16)
    blackwell.clc.try_cancel(response, came)
    mbarrier.wait(came, 0)
    answer = blackwell.clc.load_result(response)
    gl.store(x + answer.program_id(1), answer.is_canceled())


def dumps(kernel, signature, arch, options):
    """Yields the stage's name and the IR's text, up to the final TTGIR."""
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
    kinds = dict(zip(kernel.arg_names, signature, strict=True))
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, kinds, {}, aligned)
    for stage, module in early_stages(source, arch, options):
        yield stage, str(module)


if __name__ == "__main__":
    folder, wanted = Path(sys.argv[1]), [int(arch) for arch in sys.argv[2:]]
    for kernel, signature, archs, options in CASES:
        for arch in [arch for arch in archs if arch in wanted] or archs[:1]:
            for stage, text in dumps(kernel, signature, arch, options):
                (folder / f"{kernel.__name__}.sm{arch}.{stage}.mlir").write_text(text)
