"""Loops whose masks stand between products and sums in each way that LLVM treats differently."""

import triton
import triton.language as tl


@triton.jit
def summed(x, y, rows, stride, width, FORM: tl.constexpr):
    cols, total = tl.arange(0, 128), tl.zeros((128,), tl.float32)
    for at in range(0, rows * 100, 128):
        inside = at + cols < rows * 100
        a, b = tl.load(x + at + cols), tl.load(y + at + cols)
        if FORM == "before":
            total += tl.where(inside, a * b, 0.0)
        elif FORM == "shared":
            total = (a * b + total) + tl.where(inside, a * b, 0.0)
        elif FORM == "after":
            total += tl.where(inside, a, -1.0) * 1.44
        elif FORM == "both sides":
            total += tl.where(inside, a, 0.0) * tl.where(inside, b, 0.0)
        elif FORM == "vanishing":
            total += a * b * tl.where(inside, 1.0, 0.0)
        elif FORM == "additive":
            total += a * b + tl.where(inside, 0.0, -100.0)
        elif FORM == "constant sum":
            total += tl.where(inside, a * b, 0.0) + 1.5
        elif FORM == "squared":
            a = tl.where(inside, a, 0.0)
            total += a * a
        elif FORM == "accumulated":
            total = tl.where(inside, total + a * b, total)
    tl.store(y + cols, total * total + total)


@triton.jit
def copied(x, y, rows, stride, width):
    """Aligned only as long as Triton knows what divides the counter."""
    cols = tl.arange(0, 512)
    for at in range(rows * 16, stride, 512):
        inside = (at + cols < stride) & (at + cols >= width * 16)
        tl.store(y + at + cols, tl.load(x + at + cols, inside, 0.0), inside)
