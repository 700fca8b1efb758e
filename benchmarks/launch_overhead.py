#!/usr/bin/env python3
"""The host's time for a launch with a plan and a warm cache, against stock Triton's. Needs a GPU.

The plan has one winner for the kernel, or else two, between which each launch has to pick.
"""

import statistics
import tempfile
import time
from contextlib import nullcontext

import torch
import triton
import triton.language as tl

from warploom.tools import triton_hook
from warploom.tools.plans import add_to_plan, read_plan
from warploom.tools.tuning import tuning

ROUNDS, LAUNCHES, WIDTH = 40, 500, 256


@triton.jit
def running_sum(x, y, rows, stride, WIDTH: tl.constexpr):
    column, total = tl.arange(0, WIDTH), tl.zeros([WIDTH], tl.float32)
    for row in range(rows):
        total += tl.load(x + row * stride + column)
        tl.store(y + row * stride + column, total)


def microseconds(x, y):
    running_sum[(1,)](x, y, 2, WIDTH, WIDTH)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        running_sum[(1,)](x, y, 2, WIDTH, WIDTH)
    return (time.perf_counter() - start) / LAUNCHES * 1e6


def main():
    x, y = torch.rand(2, 1000, WIDTH, device="cuda")
    with tempfile.TemporaryDirectory() as folder:
        one, two = f"{folder}/one.json", f"{folder}/two.json"
        with tuning(one):
            running_sum[(1,)](x, y, len(x), WIDTH, WIDTH)
        (entry,) = read_plan(one)
        add_to_plan(
            two, entry, entry._replace(sizes=[1, 2, WIDTH], passes="prefetch-loads{depth=3}")
        )
        blocks = {
            "stock": nullcontext,
            "one winner": lambda: triton_hook.rewriting(plan=one),
            "two winners": lambda: triton_hook.rewriting(plan=two),
        }
        times = {name: [] for name in blocks}
        for _ in range(ROUNDS):
            for name, block in blocks.items():
                with block():
                    times[name] += [microseconds(x, y) for _ in range(3)]
    print(f"Triton {triton.__version__}")
    for name, each in times.items():
        ratio = statistics.median(each) / statistics.median(times["stock"])
        print(f"{name:12}{statistics.median(each):6.2f} us {ratio - 1:+6.1%}")


if __name__ == "__main__":
    main()
