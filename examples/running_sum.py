"""A loop that waits for its load in each trip. `warploom run --cpu` runs it with no GPU."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def scan(x, rows, stride):
    column, total = tl.arange(0, 128), tl.zeros([128], tl.float32)
    for row in range(rows):
        total += tl.load(x + row * stride + column)
        tl.store(x + row * stride + column, total)


x = np.ones((40, 128), np.float32)
scan[(1,)](x, 40, 128)
print(x[-1, 0])
