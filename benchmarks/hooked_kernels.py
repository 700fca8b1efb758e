#!/usr/bin/env python3
"""Compiles kernels through the Triton hook, and compares their results with stock Triton's.

Fails if a result differs in any bit, or if a kernel came from a cache and not through warploom.
With --compile-only it needs no GPU, and stops at the cubin.
"""

import argparse
import os
import sys
import tempfile

import launchers

from warploom.tools.triton_hook import rewriting

FENCE = "ttng.fence_async_shared"


def compare(name, pipeline, arch, runs):
    """What is wrong with this kernel under the hook, or None. With `arch`, it only compiles."""
    case = None if arch else launchers.case(name)
    build = case.launch if case else lambda: launchers.compile_kernel(name, arch)
    stock = build()  # first, so that a hook that shared its caches would be handed this one
    expected = case and case.run()
    with rewriting(pipeline) as hook:
        rewritten = build()
        differing = sum(not case.same(case.run(), expected) for _ in range(runs)) if case else 0
    if [kernel.name for kernel in hook.kernels] != [rewritten.name]:
        return "it came from a cache without passing through warploom"
    if build().hash != stock.hash or stock.hash == rewritten.hash:
        return "the stock and rewritten kernels share a place in the cache"
    if case and not case.is_right(expected):
        return f"stock Triton's result is off by {case.error(expected):.1e}"
    if differing:
        return f"{differing} of {runs} runs differ from stock Triton's"
    fences = " -> ".join(str(kernel.asm["ttgir"].count(FENCE)) for kernel in (stock, rewritten))
    outcome = f"{runs} runs equal to stock Triton's" if case else "not run"
    print(f"{name}: fences {fences}, cubin of {len(rewritten.asm['cubin'])} bytes, {outcome}")
    return None


def main(argv=None):
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument(
        "names", nargs="*", default=["matmul_tma_host", "attention_forward"], metavar="KERNEL"
    )
    cli.add_argument("-p", "--pipeline", default="insert-proxy-fences{replace=true}")
    cli.add_argument("--runs", type=int, default=100)
    cli.add_argument("--compile-only", type=int, metavar="ARCH", help="such as 90")
    cli.add_argument("--cache", metavar="FOLDER", help="Triton's cache (default: a new, empty one)")
    args = cli.parse_args(argv)
    failed = False
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TRITON_CACHE_DIR"] = args.cache or empty
        for name in args.names:
            if problem := compare(name, args.pipeline, args.compile_only, args.runs):
                print(f"{name}: error: {problem}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
