"""Two kernels with many short programs, which `interpreter_speed.py` launches."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x, y, out, n, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def rms_norm_kernel(x, gain, out, width, block: tl.constexpr):
    lanes = tl.arange(0, block)
    at = tl.program_id(0) * width + lanes
    row = tl.load(x + at, lanes < width, 0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / width + 1e-5)
    tl.store(out + at, row * scale * tl.load(gain + lanes, lanes < width), lanes < width)


def vector_add(programs):
    x, y, out = torch.randn(3, programs * 1024 - 16)

    def launch():
        add_kernel[(programs,)](x, y, out, len(x), 1024)

    return launch, lambda: torch.equal(out, x + y), [x, y, out]


def rms_norm(rows, width=1008):
    x, out = torch.randn(2, rows, width).half()
    gain = torch.randn(width)

    def launch():
        rms_norm_kernel[(rows,)](x, gain, out, width, 1024)

    def is_right():
        expected = torch.nn.functional.rms_norm(x.float(), [width], gain, 1e-5)
        return torch.allclose(out.float(), expected, 1e-3, 1e-3)

    return launch, is_right, [x, gain, out]
