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
def folded(x, y, rows, stride, width, FORM: tl.constexpr):
    """A thread has two elements, 128 apart, so LLVM knows `cols < 192` of its first."""
    cols, total = tl.arange(0, 256), tl.zeros((256,), tl.float32)
    u, v = tl.load(x + rows + cols), tl.load(y + rows + cols)
    for at in range(0, rows * 200, 256):
        inside = at + cols < rows * 200
        a, b = tl.load(x + at + cols + rows), tl.load(y + at + cols + rows)
        if FORM == "known part":
            total += tl.where(inside & (cols < 192), a * b, 0.0)
        elif FORM == "known inner":
            total += tl.where(inside, tl.where(cols < 192, a * b, 0.0), 0.0)
        elif FORM == "shared inner":
            inner = tl.where(cols < 192, a * b, 0.0)
            total = (total + inner) + tl.where(inside, inner, 0.0)
        elif FORM == "negating":
            total += a * b * tl.where(inside, -1.0, 0.0)
        elif FORM == "integer":
            total += a * b * tl.where(inside, 1, 0)
        elif FORM == "divisor":
            total += a * b / tl.where(inside, 1.0, 3.0)
        elif FORM == "exponent":
            total += a * b * tl.exp(tl.where(inside, 0.0, -float("inf")))
        elif FORM == "two factors":
            total += a * b * (tl.where(inside, 1.0, 0.0) * tl.where(at + cols < rows, 1.0, 0.0))
        elif FORM == "joined":
            even, odd = tl.split(tl.reshape(a * b, (128, 2)))
            total += tl.where(inside, tl.interleave(odd, even), 0.0)
        elif FORM == "hoisted":
            total += tl.where(inside, u, 0.0) * v
        elif FORM == "branch":
            if at > width:  # noqa: SIM108
                product = a * b
            else:
                product = a * 3.3
            total += tl.where(inside, product, 0.0)
    tl.store(y + cols, total * total + total)


@triton.jit
def loaded(x, y, rows, stride, width, FORM: tl.constexpr):
    """Only a load has a mask."""
    cols, end = tl.arange(0, 128), 128 * 300 + 7
    total, other = tl.load(y + cols), tl.load(y + 128 + cols)
    if FORM == "entering":
        total *= other
        for at in range(0, end, 128):
            total += tl.load(x + at + cols, at + cols >= 5, 0.0)
    elif FORM == "outer":
        product = total * other
        for at in range(0, end, 128):
            total += product + tl.load(x + at + cols, at + cols >= 5, 1.0)
    elif FORM == "leaving":
        for at in range(0, end, 128):
            total = (total + other) * tl.load(x + at + cols, at + cols < end, 1.0)
        total += other
    elif FORM == "pipelined":
        for at in tl.range(0, rows * 100, 128, num_stages=3):
            total += tl.load(x + at + cols, at + cols < rows * 100, -1.0) * 1.44
    tl.store(y + cols, total * total + total)


@triton.jit
def copied(x, y, rows, stride, width):
    """Aligned only as long as Triton knows what divides the counter."""
    cols = tl.arange(0, 512)
    for at in range(rows * 16, stride, 512):
        inside = (at + cols < stride) & (at + cols >= width * 16)
        tl.store(y + at + cols, tl.load(x + at + cols, inside, 0.0), inside)
