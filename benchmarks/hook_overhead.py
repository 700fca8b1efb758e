#!/usr/bin/env python3
"""What the hook, with every rewrite on, adds to the CPU time of compiling kernels to cubins.

Each kernel is compiled stock and through the hook in turn, each time into an empty cache. Importing
warploom counts against the hook; Triton's own start-up is left out. No GPU is needed.
"""

import argparse
import resource
import sys
import tempfile
from contextlib import nullcontext

import launchers
import triton

MOST_OVERHEAD = 0.2
TTGIR_PASSES = "propagate-swizzle0,narrow-tmem-messages,insert-proxy-fences{replace=true}"
SYNCED_PASSES = "minimize-sync"


def cpu_seconds():
    """With that of ptxas."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cold_compile(name, arch, hook):
    with tempfile.TemporaryDirectory() as cache, triton.knobs.cache.scope():
        triton.knobs.cache.dir = cache
        start = cpu_seconds()
        with hook() as hooked:
            launchers.compile_kernel(name, arch)
        seconds = cpu_seconds() - start
    if hooked is not None and not hooked.kernels:
        raise RuntimeError(f"{name} did not pass through warploom")
    return seconds


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("kernels", nargs="*", help="by default, all")
    cli.add_argument("-p", dest="pipeline", default=TTGIR_PASSES)
    cli.add_argument("--synced", default=SYNCED_PASSES)
    args = cli.parse_args()

    def hook():
        from warploom.tools.triton_hook import rewriting

        return rewriting(args.pipeline, synced=args.synced)

    work = [(name, arch) for arch in (90, 100) for name in launchers.names(arch)]
    work = [(name, arch) for name, arch in work if name in args.kernels or not args.kernels]
    if not work:
        cli.error("no such kernel")
    cold_compile(*work[0], nullcontext)
    all_stock = all_hooked = 0.0
    for name, arch in work:
        stock, hooked = cold_compile(name, arch, nullcontext), cold_compile(name, arch, hook)
        print(
            f"{name:28} sm{arch:<4} {stock:6.2f} s {hooked:6.2f} s {hooked / stock - 1:+6.0%}",
            flush=True,
        )
        all_stock += stock
        all_hooked += hooked
    overhead = all_hooked / all_stock - 1
    print(f"{f'all {len(work)}':35} {all_stock:6.2f} s {all_hooked:6.2f} s {overhead:+6.1%}")
    return int(overhead > MOST_OVERHEAD)


if __name__ == "__main__":
    sys.exit(main())
