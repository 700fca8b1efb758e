#!/usr/bin/env python3
"""Times `warploom run --cpu` against `TRITON_INTERPRET=1`, on the same launches.

It needs Triton and a CPU build of PyTorch. Each figure is the CPU time of one launch on one thread,
after a smaller one has compiled the kernel. With --scaling it shows how time and memory grow.
"""

import argparse
import contextlib
import json
import math
import os
import subprocess
import sys
import time
import tracemalloc
from statistics import geometric_mean

SIZES = {
    "matmul_pointer": 1024,
    "matmul_tma_host": 1024,
    "matmul_persistent": 1024,
    "attention_forward": 1024,
    "attention_backward": 1024,
    "softmax": 1024,
    "transpose": 1024,
    "histogram_equalize": 256,
    "vector_add": 2048,
    "rms_norm": 2048,
}
GROWING = ("vector_add", "rms_norm", "histogram_equalize")
"""Their grids and their tensors are in proportion to their size."""
MODES = ("TRITON_INTERPRET=1", "--no-checks", "with checks")


def launch_of(name, size):
    """A function that launches, one that says whether the result is right, and the tensors."""
    import launchers
    import row_kernels

    if hasattr(row_kernels, name):
        return getattr(row_kernels, name)(size)
    case = launchers.case(name, size, "cpu")
    tensors = [each for each in case.arguments if hasattr(each, "nbytes")]
    return case.launch, lambda: case.is_right(case.outputs), tensors


def measure(mode, launches, traces):
    from warploom.tools import triton_hook

    is_ours = mode != MODES[0]
    with triton_hook.on_cpu(checks=mode == MODES[2]) if is_ours else contextlib.nullcontext():
        for name, size in launches:
            launch_of(name, 256)[0]()
            launch, is_right, tensors = launch_of(name, size)
            if traces:
                tracemalloc.start()
            start = time.process_time()
            launch()
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert is_right(), f"{name} is wrong under {mode}"
            print(json.dumps([seconds, peak, sum(each.nbytes for each in tensors)]), flush=True)


def measured(mode, launches, traces=False):
    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    settings["TRITON_INTERPRET"] = str(int(mode == MODES[0]))
    command = [sys.executable, __file__, "--child", json.dumps([mode, launches, traces])]
    done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(names):
    launches = [(name, SIZES[name]) for name in names]
    columns = [[seconds for seconds, *_ in measured(mode, launches)] for mode in MODES]
    print(f"| Kernel | {' | '.join(MODES)} |\n|---|---|---|---|")
    for name, theirs, *ours in zip(names, *columns, strict=True):
        cells = " | ".join(f"{each:.2f} s, {theirs / each:.1f}x" for each in ours)
        print(f"| {name} | {theirs:.2f} s | {cells} |")
    means = [geometric_mean(columns[0]) / geometric_mean(column) for column in columns[1:]]
    print(f"| geometric mean | | {means[0]:.1f}x | {means[1]:.1f}x |")


def scale():
    launches = [(name, SIZES[name] * factor) for name in GROWING for factor in (1, 10)]
    for mode in MODES[1:]:
        times, memory = measured(mode, launches), measured(mode, launches, traces=True)
        for index, name in enumerate(GROWING):
            small, large = 2 * index, 2 * index + 1
            peaks = " and ".join(
                f"{math.ceil(peak / 2**20)} MiB beside tensors of {size / 2**20:.0f}"
                for _, peak, size in (memory[small], memory[large])
            )
            print(f"{name}, {mode}: {times[large][0] / times[small][0]:.1f}x the time; {peaks}")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="KERNEL", help="default: all ten")
    cli.add_argument("--scaling", action="store_true", help="ten times the grid")
    cli.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    args = cli.parse_args()
    if args.child:
        measure(*args.child)
    elif args.scaling:
        scale()
    else:
        compare(args.names or list(SIZES))
