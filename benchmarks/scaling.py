#!/usr/bin/env python3
"""Checks that ten times the input takes each pass at most 12 times the CPU time and memory.

Real kernels are grown into more functions, and into one longer function. `text` stands for parsing,
verifying and printing. Only the pass itself is measured, so start-up flatters no ratio.
"""

import argparse
import contextlib
import gc
import signal
import sys
import time
import tracemalloc
from fnmatch import fnmatch
from pathlib import Path

import _support  # noqa: F401
from corpus import dump
from large_modules import count_ops, longer_function, more_functions

from warploom.dialects.registry import new_context
from warploom.passes.registry import PassRegistry
from warploom.rewriting.pipeline import parse_pipeline
from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text

LIMIT = 12
PATIENCE_SECONDS = 60
TTGIR = ["triton-3.9/attention_forward.sm100.ttgir", "triton-3.9/matmul_tma_host.sm90.ttgir"]
SPECIALIZED = "triton-3.9/matmul_warp_specialized.sm100"
# For each pass, kernels on which it has work to do. The first pattern that matches counts.
INPUTS = {
    "insert-proxy-fences*": [*TTGIR, "triton-3.9/attention_forward.sm90.presync"],
    "insert-barriers*": ["triton-3.9/attention_forward.sm90.presync", f"{SPECIALIZED}.presync"],
    "*-sync*": ["triton-3.9/attention_forward.sm90.synced", f"{SPECIALIZED}.synced"],
    "*wgmma*": ["nvgpu/gemm_pipelined", "nvgpu/loop_back_edge"],
    "*swizzle0*": ["triton-3.9/matmul_core_matrices.sm90.ttgir"],
    "*tmem*": [TTGIR[0], "triton-3.9/matmul_register_capped.sm100.ttgir"],
    "*fuse*": ["iree/matmul_f16_gfx942.before-fuse"],
    "*combine*": ["iree/matmul_f16_gfx942.before-combine"],
    "lower-value*": ["iree/matmul_f16_gfx942.after-lower"],
    "*lower*": ["iree/matmul_f16_gfx942.before-lower"],
    "*bufferize*": ["iree/matmul_f16_gfx942.before-bufferize"],
    "*": [
        TTGIR[0],
        "triton-3.9/attention_forward.sm90.synced",
        "iree/matmul_f16_gfx942.before-fuse",
    ],
}
OPTIONS = {"insert-proxy-fences": "{replace=true}"}


def prepare(pipeline, text):
    """The work to measure."""
    if pipeline == "text":
        return lambda: to_text(parse(text))
    module, context = parse(text, verify=False), new_context()
    (module_pass,) = parse_pipeline(pipeline, PassRegistry())

    def work():
        with collect(remarks=False):
            module_pass.apply(context, module)

    return work


def seconds(pipeline, text, copies=1):
    """For one of `copies` modules. Ten small ones fill the processor's caches as one large does."""
    works = [prepare(pipeline, text) for _ in range(copies)]
    gc.collect()
    start = time.thread_time()  # While a timer runs, the process's clock moves only in ticks.
    signal.setitimer(signal.ITIMER_PROF, PATIENCE_SECONDS)
    with contextlib.suppress(TimeoutError):
        for work in works:
            work()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return (time.thread_time() - start) / copies


def peak_bytes(pipeline, text):
    """Of the module and what the pass allocates."""
    gc.collect()
    tracemalloc.start()
    prepare(pipeline, text)()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def check(pipeline, path, grow, args):
    text = path.read_text()
    times = max(round(args.ops / count_ops(parse(text))), 1)
    small, large = (to_text(grow(text, n)) for n in (times, 10 * times))
    seconds(pipeline, small)  # imports and definitions
    best_small = best_large = float("inf")
    for _ in range(args.tries):
        best_small = min(best_small, seconds(pipeline, small, 10))
        best_large = min(best_large, seconds(pipeline, large))
        if best_large <= LIMIT * best_small or best_large > PATIENCE_SECONDS / 6:
            break
    time_ratio = best_large / best_small
    is_hopeless = time_ratio > 2 * LIMIT
    memory_ratio = 0 if is_hopeless else peak_bytes(pipeline, large) / peak_bytes(pipeline, small)
    missed = max(time_ratio, memory_ratio) > LIMIT
    print(
        f"{pipeline:34} {path.stem:38} {grow.__name__:16} {best_small:6.3f} s {best_large:6.2f} s  "
        f"time x{time_ratio:<5.1f} memory x{memory_ratio:<5.1f}{' MISSED' if missed else ''}",
        flush=True,
    )
    return missed


def _give_up(*_):
    raise TimeoutError


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("passes", nargs="*", help="as in a pipeline; by default `text` and every pass")
    cli.add_argument("--input", type=Path, action="append", help="grow this file instead")
    cli.add_argument("--ops", type=int, default=500, help="in the smaller module")
    cli.add_argument("--tries", type=int, default=4, help="keep the best of up to this many runs")
    args = cli.parse_args()
    signal.signal(signal.SIGPROF, _give_up)
    gc.disable()  # as good as off in warploom-opt
    missed = False
    everything = ["text", *(name + OPTIONS.get(name, "") for name in PassRegistry().names())]
    for pipeline in args.passes or everything:
        names = next(names for pattern, names in INPUTS.items() if fnmatch(pipeline, pattern))
        for path in args.input or [dump(f"{name}.mlir") for name in names]:
            for grow in (more_functions, longer_function):
                missed |= check(pipeline, path, grow, args)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
