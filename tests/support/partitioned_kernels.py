"""Kernels that take the paths of Triton's pipeline on which its temporary dialects appear."""

import triton
import triton.language as tl
from triton.backends.nvidia.compiler import CUDAOptions
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

CASES = []
REARRANGES = gl.constexpr(int(triton.__version__.split(".")[1]) >= 8)
TILES = ("tensordesc<fp16[128,64]>", "tensordesc<fp16[128,64]>", "tensordesc<fp32[128,128]>")
HEADS = ("tensordesc<fp16[128,64]>", *["tensordesc<fp16[64,64]>"] * 2, "tensordesc<fp16[128,64]>")


def case(*signature, archs=(100,), **options):
    def register(kernel):
        CASES.append((kernel, signature, archs, {"num_stages": 2} | options))
        return kernel

    return register


@case(*TILES, "i32")
@triton.jit
def product(a, b, out, depth):
    total = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, depth, 64, warp_specialize=True):
        total = tl.dot(a.load([0, k]), b.load([0, k]).T, total)
    out.store([0, 0], total)


@case(*TILES)
@triton.jit
def one_dot(a, b, out):
    out.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0]).T))


@triton.jit
def _tile(a, b, out, tile, depth):
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, depth, 64):
        total = tl.dot(a.load([tile * 128, k]), b.load([0, k]).T, total)
    out.store([tile * 128, 0], total * 2)


@case(*TILES, "i32", "i32", num_stages=3)
@triton.jit
def flattened(a, b, out, tiles, depth):
    for tile in tl.range(tiles, flatten=True, warp_specialize=True):
        _tile(a, b, out, tile, depth)


@case(*TILES, "i32", "i32")
@triton.jit
def nested(a, b, out, tiles, depth):
    for tile in tl.range(tiles, warp_specialize=True):
        _tile(a, b, out, tile, depth)


@case(*HEADS, "i32")
@triton.jit
def attention(q, k, v, out, length):
    queries = q.load([0, 0])
    peak = tl.full((128,), -1e30, tl.float32)
    mass = tl.full((128,), 1, tl.float32)
    mix = tl.zeros((128, 64), tl.float32)
    for start in tl.range(0, length, 64, warp_specialize=True):
        logits = tl.dot(queries, k.load([start, 0]).T) * 0.125
        higher = tl.maximum(peak, tl.max(logits, 1))
        weights, fade = tl.exp2(logits - higher[:, None]), tl.exp2(peak - higher)
        mix = tl.dot(weights.to(tl.float16), v.load([start, 0]), mix * fade[:, None])
        peak, mass = higher, mass * fade + tl.sum(weights, 1)
    out.store([0, 0], (mix / mass[:, None]).to(tl.float16))


@case("tensordesc<fp16[1,64]>", *TILES[1:], "i32")
@triton.jit
def gathered(a, b, out, depth):
    total = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, depth, 64, warp_specialize=True):
        total = tl.dot(a.gather(127 - tl.arange(0, 128), k), b.load([0, k]).T, total)
    out.store([0, 0], total)


@case("*fp16", *TILES[1:], "i32")
@triton.jit
def from_registers(a, b, out, depth):
    """Triton lets the next trip overwrite the left operand while the MMA may still read it."""
    total = tl.zeros((128, 128), tl.float32)
    a += tl.arange(0, 128)[:, None] * 64 + tl.arange(0, 64)[None, :]
    for k in tl.range(0, depth, 64, warp_specialize=True):
        total = tl.dot(tl.load(a + k * 128) * 2, b.load([0, k]).T, total)
    out.store([0, 0], total)


@case(*["tensordesc<fp8e4nv[128,128]>"] * 2, "*u8", TILES[2], "i32")
@triton.jit
def block_scaled(a, b, scales, out, depth):
    total = tl.zeros((128, 128), tl.float32)
    scales += tl.arange(0, 128)[:, None] * 4 + tl.arange(0, 4)[None, :]
    for k in tl.range(0, depth, 128, warp_specialize=True):
        scale = (tl.load(scales + k * 4) & 3) + 126
        left, right = a.load([0, k]), b.load([0, k]).T
        total = tl.dot_scaled(left, scale, "e4m3", right, 253 - scale, "e4m3", total)
    out.store([0, 0], total)


@case("*fp16", "*fp16", "*fp32", "i32", "i32", archs=(90, 100))
@triton.jit
def persistent(x, w, y, tiles, depth):
    a = tl.make_tensor_descriptor(x, [tiles * 128, depth], [1024, 1], [128, 64])
    b = tl.make_tensor_descriptor(w, [128, depth], [1024, 1], [128, 64])
    out = tl.make_tensor_descriptor(y, [tiles * 128, 128], [128, 1], [128, 128])
    for tile in tl.range(tiles, warp_specialize=True):
        _tile(a, b, out, tile, depth)


if hasattr(CUDAOptions, "clc"):

    @case(*TILES, "i32", clc=True)
    @triton.jit
    def stealing(a, b, out, depth):
        total = tl.zeros((128, 128), tl.float32)
        top = tl.program_id(0) * 128
        for k in tl.range(0, depth, 64, warp_specialize=True):
            total = tl.dot(a.load([top, k]), b.load([0, k]).T, total)
        out.store([top, 0], total)


@case(*TILES[:2], "i32")
@triton.jit
def without_a_dot(a, out, depth):
    for k in tl.range(0, depth, 64, warp_specialize=True):
        out.store([0, k], a.load([0, k]) + 1)


if hasattr(gl, "CoalescedLayout"):

    @case("*fp32", "*fp32", "i32", archs=(90,))
    @gluon.jit
    def coalesced(x, out, n):
        layout: gl.constexpr = gl.CoalescedLayout()
        rows, columns = gl.arange(0, 32), gl.arange(0, 64)
        at = gl.set_auto_layout(rows[:, None] * 64 + columns[None, :], layout)
        gl.store(out + at, gl.load(x + at, at < n, 0.0) * 2)


@case("*fp32", "*fp32", "i32", archs=(90,))
@gluon.jit
def inferred(x, out, n):
    layout: gl.constexpr = gl.BlockedLayout([1, 2], [4, 8], [4, 1], [1, 0])
    at = gl.arange(0, 16)[:, None] * 32 + gl.arange(0, 32)[None, :]
    total = gl.zeros([16, 32], gl.float32)
    for trip in range(n):
        total += gl.load(x + at + trip * 512)
    total = total - gl.max(total, 1)[:, None]
    if REARRANGES:
        low, high = gl.split(total.reshape(16, 16, 2))
        total = gl.join(high, low).permute(0, 2, 1).reshape(16, 32)
    gl.store(out + gl.set_auto_layout(at, layout), gl.convert_layout(total, layout))
