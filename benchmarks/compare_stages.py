#!/usr/bin/env python3
"""Compares each kernel's TTIR with its final TTGIR, with no launch, and times that.

It takes Triton 3.9's dumps of the corpus, and those of the libraries where they are present. With
--compile it also times Triton, from that TTIR to the cubin. Times are CPU seconds.
"""

import argparse
import os
import resource
import tempfile
import time
from collections import Counter
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import _support  # noqa: F401
from corpus import OUTSIDE, dumps

from warploom.tools import api


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def compile_seconds(path, ttgir):
    import triton
    from triton.backends.compiler import GPUTarget

    warps, ctas = (ttgir.attributes[f"ttg.num-{name}"].value.data for name in ("warps", "ctas"))
    target = GPUTarget("cuda", int(path.name.split(".")[1].removeprefix("sm")), 32)
    with tempfile.TemporaryDirectory() as folder:
        triton.knobs.cache.dir, source = folder, os.path.join(folder, "kernel.ttir")
        with open(source, "w") as file:
            file.write(path.read_text())
        start = cpu_seconds()
        triton.compile(source, target, {"num_warps": warps, "num_ctas": ctas})
        return cpu_seconds() - start


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument(
        "names", nargs="*", metavar="TEXT", help="only the files that have it in their path"
    )
    cli.add_argument("--compile", action="store_true", help="time Triton too")
    args = cli.parse_args()
    patterns = ["triton-3.9/*.ttir.mlir"] + ["libraries/*/*.ttir.mlir"] * OUTSIDE.is_dir()
    verdicts, times, ratios = Counter(), [], []
    for path in (path for pattern in patterns for path in dumps(pattern)):
        if args.names and not any(name in str(path) for name in args.names):
            continue
        files = path, path.with_name(path.name.replace(".ttir.", ".ttgir."))
        before, after = (api.parse(file.read_text(), name=file.name) for file in files)
        start = cpu_seconds()
        found = api.compare(before, after)
        times.append(cpu_seconds() - start)
        verdicts[found.verdict] += 1
        print(f"{path.name}: {found.verdict} in {times[-1]:.1f} s; {found.summary}", flush=True)
        if found.diagnostic is not None:
            print(found.diagnostic, flush=True)
        if args.compile:
            ratios.append(times[-1] / compile_seconds(path, after))
    print(f"{dict(verdicts)}; median {median(times):.1f} s, longest {max(times):.1f} s")
    if ratios:
        print(f"against Triton's compile: median {median(ratios):.1f}x, worst {max(ratios):.1f}x")


if __name__ == "__main__":
    main()
