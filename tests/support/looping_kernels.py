"""Triton kernels whose loops load with nothing in flight, one of each kind."""

import functools

import triton
import triton.language as tl
from kernel_sources import early_stages
from triton.compiler import ASTSource


@triton.jit
def normalise(x, y, rows, stride, width):
    column = tl.arange(0, 256)
    for row in range(rows):
        value = tl.load(x + row * stride + column, column < width, 0.0)
        mean, power = tl.sum(value) / width, tl.sum(value * value) / width
        tl.store(y + row * stride + column, (value - mean) * power, column < width)


@triton.jit
def gated(x, y, rows, stride, width):
    at, state = tl.arange(0, 64), tl.zeros([64, 64], tl.float32)
    gate, key, value, out = x + at, x + 64 + at, x + 128 + at, y + at
    for _ in range(rows):
        state = state * tl.exp(tl.load(gate)[:, None]) + tl.load(key)[:, None] * tl.load(value)
        tl.store(out, tl.sum(state, 0))
        gate, key, value, out = gate + stride, key + stride, value + stride, out + stride


@triton.jit
def fading(x, y, rows, stride, width):
    """Unrolled, each sum could take in the product of the trip before."""
    column, state = tl.arange(0, 128), tl.zeros([128], tl.float32)
    for row in range(rows):
        value = tl.load(x + row * stride + column)
        state = (state + value) * value
    tl.store(y + column, state)


@triton.jit
def columns(x, y, rows, stride, width):
    """In place, on tiles that lie side by side."""
    at = x + tl.arange(0, 4)[:, None] * 4096 + tl.arange(0, 128)[None, :]
    for start in range(0, 4096, 128):
        tl.store(at + start, tl.load(at + start) + 1)


@triton.jit
def paged(x, y, rows, stride, width, table):
    column, row = tl.arange(0, 128), 0
    while row < rows:
        page = tl.load(table + row)
        if page >= 0:
            tl.store(y + row * stride + column, tl.load(x + page * stride + column))
        row += 1


@triton.jit
def packed(x, y, rows, stride, width):
    """Four row numbers in one integer."""
    column = tl.arange(0, 128)
    for row in range(8):
        if row < 4:
            tl.store(y + row * 128 + column, tl.load(x + (rows >> 8 * row) * 128 + column))


@triton.jit
def described(x, y, rows, stride, width):
    source = tl.make_tensor_descriptor(x, [rows, width], [stride, 1], [4, 64])
    target = tl.make_tensor_descriptor(y, [rows, width], [stride, 1], [4, 64])
    for row in range(0, rows, 4):
        target.store([row, 0], source.load([row, 0]) * 2)


@triton.jit
def handing_over(x, y, rows, stride, width, table, KIND: tl.constexpr):
    """Only the conversion of the indices lies between the store and the mirrored load."""
    at, column = tl.arange(0, 128), tl.arange(0, 16)
    total, gathered = tl.zeros([128], tl.float32), tl.zeros([128, 16], tl.float32)
    first = tl.load(table + at)
    previous = first
    for row in range(rows):
        tl.store(y + row * 128 + at, at + row)
        if KIND == "carried":
            source = x + previous[:, None] * 16 + column
            total += tl.load(y + row * 128 + 127 - at)
            previous = tl.load(table + row * 128 + 128 + at)
            gathered += tl.load(source, previous[:, None] >= 0, 0.0)
        else:
            if KIND == "before the loop":
                index = first + row
            elif KIND == "selected":
                index = tl.where(tl.load(table + row * 128 + at) > 3, at, 127 - at)
            else:
                index = tl.load(table + row * 128 + at)
            source = x + index[:, None] * 16 + column
            if KIND != "in a branch" or width > 2:
                gathered += tl.load(source)
            total += tl.load(y + row * 128 + 127 - at)
    end = y + rows * 128
    tl.store(end + at, total)
    tl.store(end + 128 + at[:, None] * 16 + column, gathered)


KERNELS = {
    each.__name__: each for each in (normalise, gated, fading, columns, paged, packed, described)
}


@functools.cache
def stages_of(name):
    """The text of its TTIR and of its final TTGIR."""
    return stages_with(KERNELS[name])


def stages_with(kernel, **constants):
    kinds = dict.fromkeys(kernel.arg_names, "i32") | {"x": "*fp32", "y": "*fp32"}
    kinds |= {"table": "*i32"} if "table" in kinds else {}
    kinds |= dict.fromkeys(constants, "constexpr")
    aligned = {(index,): [["tt.divisibility", 16]] for index in (0, 1, 3)}
    stages = early_stages(
        ASTSource(kernel, kinds, constants, aligned), 90, {"enable_fp_fusion": True}
    )
    return {stage: str(module) for stage, module in stages}
