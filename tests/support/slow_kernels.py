"""Slow kernels and their cured twins, for `warploom report`.

`TWINS` has both of each kind of finding. `COUNTED` are those whose sectors and bank conflicts
`benchmarks/report_counters.py` has Nsight Compute count: they have known trips and no masks.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl
from kernel_sources import early_stages
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import hopper


@triton.jit
def scale(x, y, n, BOUND: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    inside = at < n // BOUND * BOUND
    tl.store(y + at, tl.load(x + at, inside) * 2, inside)


@triton.jit
def rows(x, y, stride):
    at = tl.program_id(0) * stride + tl.arange(0, 1024)
    tl.store(y + tl.program_id(0) * 1024 + tl.arange(0, 1024), tl.load(x + at))


@triton.jit
def ragged(x, y, starts, HINT: tl.constexpr):
    start = tl.load(starts + tl.program_id(0))
    start = tl.multiple_of(start, HINT)
    tl.store(y + tl.arange(0, 1024), tl.load(x + start + tl.arange(0, 1024)))


@triton.jit
def wrapping(x, y, n, HINT: tl.constexpr):
    at = (tl.program_id(0) * 1024 + tl.arange(0, 1024)) % n
    if HINT:
        at = tl.max_contiguous(tl.multiple_of(at, 8), 8)
    tl.store(y + tl.arange(0, 1024), tl.load(x + at))


@triton.jit
def shifted(x, y, SHIFT: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + at, tl.load(x + at + SHIFT))


@triton.jit
def listed(table, y, HINT: tl.constexpr):
    x = tl.load(table).to(tl.pointer_type(tl.float16))
    if HINT > 1:
        x = tl.multiple_of(x, HINT)
    tl.store(y + tl.arange(0, 1024), tl.load(x + tl.arange(0, 1024)))


@triton.jit
def mirrored(x, y, FLIPS: tl.constexpr):
    at = tl.arange(0, 1024)
    tl.store(y + at, tl.flip(tl.load(x + at), 0) if FLIPS else tl.load(x + 1023 - at))


@triton.jit
def column(x, y, stride):
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(y + at, tl.load(x + at * stride))


@triton.jit
def spaced(x, y, LOAD: tl.constexpr, STORE: tl.constexpr):
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(y + at * STORE, tl.load(x + at * LOAD))


@triton.jit
def gather(x, y, indices, WIDTH: tl.constexpr):
    row, at = tl.arange(0, 1024 // WIDTH)[:, None], tl.arange(0, WIDTH)[None, :]
    tl.store(y + row * WIDTH + at, tl.load(x + tl.load(indices + row) * WIDTH + at))


@triton.jit
def strip(x, y, stride, WIDTH: tl.constexpr):
    row, at = tl.arange(0, 1024 // WIDTH)[:, None], tl.arange(0, WIDTH)[None, :]
    tl.store(y + row * WIDTH + at, tl.load(x + row * stride + at))


@triton.jit
def copy_tile(x, y, TRANSPOSES: tl.constexpr):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tile = tl.load(x + i * 64 + j)
    tl.store(y + i * 64 + j, tl.trans(tile) if TRANSPOSES else tile)


@triton.jit
def running_sum(x, y, count, AHEAD: tl.constexpr):
    at, total = tl.arange(0, 512), tl.zeros([512], tl.float32)
    if AHEAD:
        coming = tl.load(x + at, count > 0)
    for row in range(count):
        if AHEAD:
            value = coming
            coming = tl.load(x + (row + 1) * 512 + at, row + 1 < count)
        else:
            value = tl.load(x + row * 512 + at)
        total = total * 0.5 + value
    tl.store(y + at, total)


@triton.jit
def widening_sum(x, y, count, LATE: tl.constexpr):
    at, total = tl.arange(0, 1024), tl.zeros([1024], tl.float32)
    coming = tl.load(x + at).to(tl.float16 if LATE else tl.float32)
    for row in range(count):
        total = total * 0.5 + coming
        coming = tl.load(x + (row + 1) * 1024 + at).to(coming.dtype)
    tl.store(y + at, total)


@triton.jit(noinline=True)
def row_sum(x):
    return tl.sum(tl.load(x + tl.arange(0, 512)))


@triton.jit
def calling(x, y, count, LOOPS: tl.constexpr):
    total = row_sum(x)
    if LOOPS:
        for row in range(count):
            total += row_sum(x + row * 512)
    tl.store(y, total)


@triton.jit
def locked(x, y, lock):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    at = tl.arange(0, 512)
    tl.store(y + at, tl.load(y + at) + tl.load(x + at))
    tl.atomic_xchg(lock, 0)


@triton.jit
def two_passes(x, y, count):
    at, most = tl.arange(0, 512), tl.zeros([512], tl.float32)
    for row in tl.range(count, num_stages=3):
        most = tl.maximum(most, tl.load(x + row * 512 + at))
    for row in range(count):
        tl.store(y + row * 512 + at, tl.load(x + row * 512 + at) / most)


@triton.jit
def many_columns(x, y, stride):
    at, total = tl.arange(0, 128), tl.zeros([128], tl.float32)
    for each in tl.static_range(128):
        total += tl.load(x + at * stride + each)
    tl.store(y + at, total)


@triton.jit
def sum_of_powers(x, y, count, LATE: tl.constexpr):
    value = tl.load(x + tl.arange(0, 512))
    power, totals, total = value, tl.zeros([512], tl.float32), 0.0
    for _ in range(count):
        power *= value
        if LATE:
            totals += power
        else:
            total += tl.sum(power)
    tl.store(y, tl.sum(totals) if LATE else total)


@triton.jit
def matmul(x, w, y, M: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr, FLIP: tl.constexpr):
    i, j, k = tl.arange(0, M)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 64)
    total = tl.zeros([M, 64], tl.float32)
    for first in range(0, K, 64):
        left = tl.load(x + i * K + first + k[None, :])
        right = tl.load(w + (j * K + first + k[:, None] if FLIP else (first + k[:, None]) * 64 + j))
        total = tl.dot(left, right, total, input_precision=PRECISION)
    tl.store(y + i * 64 + j, total)


@triton.jit
def calling_matmul(x, w, y, CALLS: tl.constexpr):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for first in range(0, 4096, 64):
        total = tl.dot(tl.load(x + i * 4096 + first + j), tl.load(w + (first + i) * 64 + j), total)
        if CALLS:
            tl.device_print("first", first)
    tl.store(y + i * 64 + j, total)


@triton.jit
def softmax(x, y):
    at = tl.program_id(0) * 32768 + tl.arange(0, 32768)
    logits = tl.load(x + at)
    weights = tl.exp(logits - tl.max(logits))
    tl.store(y + at, weights / tl.sum(weights))


@gluon.jit
def staged(x, y, WRITE: gl.constexpr, READ: gl.constexpr, SHARED: gl.constexpr):
    i = gl.arange(0, 64, gl.SliceLayout(1, WRITE))[:, None]
    j = gl.arange(0, 64, gl.SliceLayout(0, WRITE))[None, :]
    tile = gl.load(x + i * 64 + j)
    back = gl.allocate_shared_memory(tile.dtype, [64, 64], SHARED, tile).load(READ)
    m = gl.arange(0, 64, gl.SliceLayout(1, READ))[:, None]
    n = gl.arange(0, 64, gl.SliceLayout(0, READ))[None, :]
    gl.store(y + m + n * 64, back)


@gluon.jit
def copy_with(x, y, LAYOUT: gl.constexpr):
    i = gl.arange(0, 64, gl.SliceLayout(1, LAYOUT))[:, None]
    j = gl.arange(0, 64, gl.SliceLayout(0, LAYOUT))[None, :]
    gl.store(y + i * 64 + j, gl.load(x + i * 64 + j))


@gluon.jit
def squaring(x, y, count, PENDING: gl.constexpr):
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    i = gl.arange(0, 64, gl.SliceLayout(1, mma))[:, None]
    j = gl.arange(0, 64, gl.SliceLayout(0, mma))[None, :]
    tile = gl.load(x + i * 64 + j)
    buffer = gl.allocate_shared_memory(tile.dtype, [64, 64], gl.NVMMASharedLayout(128, 16), tile)
    hopper.fence_async_shared()
    total = gl.zeros([64, 64], gl.float32, mma)
    for _ in range(count):
        pending = hopper.warpgroup_mma(buffer, buffer, total, is_async=True)
        total = hopper.warpgroup_mma_wait(PENDING, deps=[pending])
    gl.store(y + i * 64 + j, hopper.warpgroup_mma_wait(0, deps=[total]))


class Case(NamedTuple):
    kernel: Any
    arguments: tuple
    """The element type of each pointer, and each other argument itself."""
    options: dict

    def ttgir(self, arch=90):
        """With the hints that Triton's launcher would give."""
        kinds, constants, aligned = {}, {}, {}
        for index, (name, given) in enumerate(self._named()):
            if name.isupper() or given == 1:
                kinds[name], constants[name] = "constexpr", given
                continue
            kinds[name] = f"*{given}" if isinstance(given, str) else "i32"
            if isinstance(given, str) or given % 16 == 0:
                aligned[(index,)] = [["tt.divisibility", 16]]
        source = GluonASTSource if self.kernel.is_gluon() else ASTSource
        options = {"enable_fp_fusion": True, **self.options}
        stages = early_stages(source(self.kernel, kinds, constants, aligned), arch, options)
        return str(dict(stages)["ttgir"])

    def launch(self, tensor_of):
        given = [
            v if n.isupper() or not isinstance(v, str) else tensor_of(v) for n, v in self._named()
        ]
        return self.kernel[(8,)](*given, **self.options)

    def _named(self):
        return zip(self.kernel.arg_names, self.arguments, strict=True)


def case(kernel, *arguments, **options):
    return Case(kernel, arguments, options)


HALVES, FLOATS = ("fp16", "fp16"), ("fp32", "fp32")
PLAIN = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
BY_COLUMN = gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1])


def by_row(elements):
    lanes = min(64 // elements, 32)
    return gl.BlockedLayout([1, elements], [32 // lanes, lanes], [4, 1], [1, 0])


def down(elements):
    """Each lane takes a piece of another row."""
    return gl.BlockedLayout([1, elements], [32, 1], [1, 4], [0, 1])


def product(kind="fp16", rows=64, precision="tf32", flip=False, depth=4096, **options):
    return case(matmul, kind, kind, "fp32", rows, depth, precision, flip, **options)


SWIZZLED = gl.SwizzledSharedLayout(1, 1, 32, [1, 0])
TWINS = {
    # The kind of finding, and words of its message or its cure.
    ("narrow-access", "its mask lacks the hint that 'n' is a multiple of 16"): (
        case(scale, *HALVES, 8200, 1),
        case(scale, *HALVES, 8208, 1),
    ),
    ("narrow-access", "write n // 8 * 8"): (
        case(scale, *HALVES, 8200, 1),
        case(scale, *HALVES, 8200, 8),
    ),
    ("narrow-access", "its address lacks the hint that 'stride'"): (
        case(rows, *HALVES, 4099),
        case(rows, *HALVES, 4112),
    ),
    ("narrow-access", "tl.multiple_of(..., 8) on 'start'"): (
        case(ragged, *HALVES, "i32", 1),
        case(ragged, *HALVES, "i32", 8),
    ),
    ("narrow-access", "tl.multiple_of(..., 16)"): (
        case(listed, "i64", "fp16", 1),
        case(listed, "i64", "fp16", 16),
    ),
    ("narrow-access", "so that K is contiguous"): (product("fp32"), product("fp32", flip=True)),
    ("uncoalesced-access", "tl.flip"): (
        case(mirrored, *HALVES, False),
        case(mirrored, *HALVES, True),
    ),
    ("exposed-load", "cast it there"): (
        case(widening_sum, "fp16", "fp32", 100, False),
        case(widening_sum, "fp16", "fp32", 100, True),
    ),
    ("barrier-in-loop", "1 reduction"): (
        case(calling, *FLOATS, 100, True),
        case(calling, *FLOATS, 100, False),
    ),
    ("narrow-access", "tl.max_contiguous"): (
        case(wrapping, *HALVES, 8200, False),
        case(wrapping, *HALVES, 8200, True),
    ),
    ("narrow-access", "leaves it aligned to 2 bytes"): (
        case(shifted, *HALVES, 3),
        case(shifted, *HALVES, 8),
    ),
    ("narrow-access", "size_per_thread of 8"): (
        case(copy_with, *HALVES, by_row(1)),
        case(copy_with, *HALVES, by_row(8)),
    ),
    ("uncoalesced-access", "are 'stride' apart"): (
        case(column, *FLOATS, 64),
        case(column, *FLOATS, 1),
    ),
    ("uncoalesced-access", "8 sectors a request where 4 would do"): (
        case(spaced, *FLOATS, 1, 2),
        case(spaced, *FLOATS, 1, 1),
    ),
    ("uncoalesced-access", "come from loaded indices"): (
        case(gather, *FLOATS, "i32", 1),
        case(gather, *FLOATS, "i32", 64),
    ),
    ("uncoalesced-access", "only 8 bytes from each row"): (
        case(strip, *FLOATS, 256, 2),
        case(strip, *FLOATS, 256, 32),
    ),
    ("uncoalesced-access", "memory runs along axis 1"): (
        case(copy_with, *FLOATS, BY_COLUMN),
        case(copy_with, *FLOATS, by_row(4)),
    ),
    ("bank-conflict", "32-way"): (
        case(staged, *FLOATS, by_row(1), BY_COLUMN, PLAIN),
        case(staged, *FLOATS, by_row(1), BY_COLUMN, SWIZZLED),
    ),
    ("layout-conversion", "one memory order"): (
        case(copy_tile, *FLOATS, True),
        case(copy_tile, *FLOATS, False),
    ),
    ("exposed-load", "the load from 'x' has nothing in flight"): (
        case(running_sum, *FLOATS, 100, False),
        case(running_sum, *FLOATS, 100, True),
    ),
    ("exposed-load", "num_stages of 2 or more"): (product(num_stages=1), product(num_stages=3)),
    ("wgmma-wait", "num_stages of 2 or more"): (product(num_stages=1), product(num_stages=3)),
    ("wgmma-wait", "one wgmma pending"): (
        case(squaring, "fp16", "fp32", 100, 0),
        case(squaring, "fp16", "fp32", 100, 1),
    ),
    ("wgmma-serialized", "more registers"): (product(rows=256, maxnreg=128), product(rows=256)),
    ("wgmma-serialized", "print or assert"): (
        case(calling_matmul, *HALVES, "fp32", True),
        case(calling_matmul, *HALVES, "fp32", False),
    ),
    ("no-tensor-cores", "input_precision='tf32'"): (
        product("fp32", precision="ieee", flip=True),
        product("fp32", flip=True),
    ),
    ("no-tensor-cores", "it has 2 warps"): (product(num_warps=2), product(num_warps=4)),
    ("barrier-in-loop", "reduce once after the loop"): (
        case(sum_of_powers, *FLOATS, 100, False),
        case(sum_of_powers, *FLOATS, 100, True),
    ),
    ("spill", "launch with 8 warps"): (
        case(softmax, *FLOATS, num_warps=4),
        case(softmax, *FLOATS, num_warps=8),
    ),
}

PADDED = gl.PaddedSharedLayout.with_identity_for([[64, 1]], [64, 64], [1, 0])
COUNTED = {
    "aligned rows, f16": case(rows, *HALVES, 4112),
    "rows with an odd stride, f16": case(rows, *HALVES, 4099),
    "shifted by three, f32": case(shifted, *FLOATS, 3),
    "a column": case(column, *FLOATS, 64),
    "every second and fourth": case(spaced, *FLOATS, 2, 4),
    "gathered elements": case(gather, *FLOATS, "i32", 1),
    "gathered rows": case(gather, *FLOATS, "i32", 64),
    "a strip two wide": case(strip, *FLOATS, 256, 2),
    "lanes across rows": case(copy_with, *FLOATS, BY_COLUMN),
    "32 bytes a thread": case(copy_with, *FLOATS, by_row(8)),
    "Triton's transposition": case(copy_tile, *FLOATS, True),
    "transposed, plain buffer": case(staged, *FLOATS, by_row(4), BY_COLUMN, PLAIN),
    "transposed, swizzled": case(staged, *FLOATS, by_row(1), BY_COLUMN, SWIZZLED),
    "transposed, padded": case(staged, *FLOATS, by_row(1), BY_COLUMN, PADDED),
    "transposed, f16": case(staged, *HALVES, by_row(8), BY_COLUMN, PLAIN),
    "8-byte reads down rows": case(staged, *FLOATS, by_row(2), down(2), PLAIN),
    "16-byte writes down rows": case(staged, *HALVES, down(8), by_row(8), PLAIN),
    "16-byte reads, half swizzled": case(
        staged, *HALVES, by_row(8), down(8), gl.SwizzledSharedLayout(8, 1, 4, [1, 0])
    ),
    "wgmma, f16": product(depth=512, num_stages=1),
    "wgmma, tf32, operand transposed": product("fp32", depth=512, num_stages=1),
    "mma.sync, f16": product(rows=32, depth=512, num_stages=1),
    "mma.sync, tf32": product("fp32", rows=32, depth=512, num_stages=1),
    "FMA dot": product("fp32", precision="ieee", depth=512, num_stages=1),
    "FMA dot, operand transposed": product(
        "fp32", precision="ieee", flip=True, depth=512, num_stages=1
    ),
    "cp.async, f16": product(depth=4096, num_stages=3),
    "cp.async, tf32, operand transposed": product("fp32", depth=4096, num_stages=3),
}
