#!/usr/bin/env python3
"""Checks and times `propagate-swizzle0` on a Hopper GPU, through the hook.

`kernels/matmul_core_matrices.py` must match `torch.matmul` in every run and beat stock Triton by
the given factor. Each variant of `tiled_matmuls.py` must be exact, with and without deeper rings,
for short and long loops. With --compile-only, which needs no GPU, they are compiled to cubins.
"""

import argparse
import contextlib
import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor

import _support  # noqa: F401
import launchers
import triton
from tiled_matmuls import VARIANTS

from warploom.tools.triton_hook import rewriting

PIPELINES = {
    "stock": None,
    "waiting": "propagate-swizzle0{deepen=false}",
    "deepened": "propagate-swizzle0",
}


def through(mode):
    return contextlib.nullcontext() if mode == "stock" else rewriting(PIPELINES[mode])


def require_rewritten(kernel, mode):
    has_register_trip = "ttg.local_load" in kernel.asm["ttgir"]
    if has_register_trip != (mode == "stock"):
        raise AssertionError(f"{mode}: the operand's local_load is {has_register_trip=}")


def milliseconds(launch):
    return triton.testing.do_bench(launch, warmup=5, rep=25, return_mode="median")


def compile_variant(job):
    name, arch = job
    with through("deepened"):
        kernel = VARIANTS[name].compile(arch)
    require_rewritten(kernel, "deepened")
    return f"{name} sm_{arch}: {kernel.metadata.shared} bytes of shared memory"


def check_variant(job):
    """The modes in which the variant is wrong."""
    name, size, runs = job
    variant, wrong = VARIANTS[name], {}
    for depth in (*(trips * variant.tile[2] for trips in (2, 3, 4, 5)), variant.tile[2], size):
        launch, out, expected = variant.prepare(size, size, depth)
        for mode in PIPELINES:
            with through(mode):
                for _ in range(runs if depth == size else 2):
                    out.zero_()
                    require_rewritten(launch(), mode)
                    if not out.equal(expected):
                        wrong[mode] = None
    return list(wrong)


def time_variant(name, size):
    launch, _, _ = VARIANTS[name].prepare(size, size, size)
    samples = {mode: [] for mode in PIPELINES}
    for mode in [*PIPELINES] * 3:
        with through(mode):
            samples[mode].append(milliseconds(launch))
    return [min(samples.pop("stock")), *map(statistics.median, samples.values())]


def main_kernel(size, runs, least_speedup):
    import torch

    case = launchers.case("matmul_core_matrices", size)
    with through("deepened"):
        require_rewritten(case.launch(), "deepened")
        errors = [case.error(case.run()) for _ in range(runs)]
    right = sum(error <= case.tolerance for error in errors)
    print(f"matmul_core_matrices: right in {right} of {runs} runs, worst error {max(errors):.1e}")
    a, b = torch.randn(2, size, size, dtype=torch.float16, device="cuda")
    samples = {mode: [] for mode in (*PIPELINES, "cuBLAS")}
    for _ in range(5):  # In turn, so that all see the same clocks.
        for mode in PIPELINES:
            with through(mode):
                samples[mode].append(milliseconds(case.launch))
        samples["cuBLAS"].append(milliseconds(lambda: a @ b.T))
    times = {mode: statistics.median(values) for mode, values in samples.items()}
    best = min(samples["stock"])  # A slow round of the baseline is no gain of ours.
    for mode, time in times.items():
        spread = f"{min(samples[mode]):.3f} to {max(samples[mode]):.3f}"
        print(f"  {mode:9} {time:.3f} ms ({spread})  {best / time:.2f}x")
    return right == runs and best / times["deepened"] >= least_speedup


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="VARIANT", help="default: all")
    cli.add_argument("--size", type=int, default=4096, help="a multiple of 1024")
    cli.add_argument("--runs", type=int, default=100)
    cli.add_argument("--speedup", type=float, default=1.7, help="the least that passes")
    cli.add_argument("--jobs", type=int, default=1, help="processes that compile and check")
    cli.add_argument("--compile-only", action="store_true")
    args = cli.parse_args()
    names = args.names or list(VARIANTS)
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        if args.compile_only:
            jobs = [(name, arch) for name in names for arch in VARIANTS[name].archs]
            for line in pool.map(compile_variant, jobs):
                print(line, flush=True)
            return 0
        names = [name for name in names if 90 in VARIANTS[name].archs]
        checks = [pool.submit(check_variant, (name, args.size, args.runs // 5)) for name in names]
        verdicts = {
            name: [repr(check.exception())[:300]] if check.exception() else check.result()
            for name, check in zip(names, checks, strict=True)
        }
    import torch

    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, {args.size}^3")
    for name, wrong in verdicts.items():
        if wrong:
            print(f"{name}: WRONG: {', '.join(wrong)}")
    passed = main_kernel(args.size, args.runs, args.speedup)
    print(f"{'exact variants, ms':24}" + "".join(f"{mode:>10}" for mode in PIPELINES))
    for name in (name for name in names if not verdicts[name]):
        times = time_variant(name, args.size)
        cells = "".join(f"{time:10.3f}" for time in times)
        print(f"{name:24}{cells}{times[0] / times[-1]:8.2f}x", flush=True)
    return 0 if passed and not any(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
