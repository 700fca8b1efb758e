#!/usr/bin/env python3
"""Counts the bytes that ptxas spills in capped kernels: stock, narrowed, and tuned. Needs no GPU.

Fails if the default makes a kernel worse, needs more shared memory, or does not halve the total,
or if tuning does worse than the default.
"""

import argparse
import random
import sys

import _support  # noqa: F401
from capped_kernels import KERNELS, Capped
from tmem_tiles import compiled

from warploom.tools import api
from warploom.tools.assembling import count_spills

EPILOGUES = sorted({kernel.epilogue for kernel in KERNELS})


def random_kernel(seed: int) -> Capped:
    pick = random.Random(seed).choice
    m, n = pick([(64, 128), (64, 256), (128, 64), (128, 128), (128, 256), (256, 128)])
    cap = pick([56, 64, 80, 96, 112, 128, 152, 168, 200, None])
    output = pick(["fp16", "bf16", "fp32", "fp8e4nv"])
    flags = pick([True, True, False]), pick([True, False, False])
    return Capped(m, n, cap, pick(EPILOGUES), output, pick([4, 4, 8]), *flags)


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--random", type=int, metavar="N", help="N generated kernels instead")
    cli.add_argument("--seed", type=int, default=0, help="that of the first generated kernel")
    cli.add_argument("--no-tune", action="store_true", help="leave out tune=true, which is slow")
    args = cli.parse_args()
    seeds = range(args.seed, args.seed + (args.random or 0))
    pipelines = ["", "narrow-tmem-messages", "narrow-tmem-messages{tune=true}"][: 3 - args.no_tune]
    print(f"{'kernel':<68}", *(f"{n:>8}" for n in ("stock", "default", "tuned")[: len(pipelines)]))
    rows, faults = [], 0
    for kernel in list(map(random_kernel, seeds)) or KERNELS:
        stock = kernel.ttgir()
        texts = [api.rewrite(stock, pipeline) for pipeline in pipelines]
        spills = {text: count_spills(text) for text in dict.fromkeys(texts)}
        rows.append(row := [spills[text] for text in texts])
        shared = [compiled(text)[1] for text in spills] if len(spills) > 1 else [0]
        fault = "WORSE" * (row != sorted(row, reverse=True)) + " SHARED" * (max(shared) > shared[0])
        faults += bool(fault)
        print(f"{kernel!s:<68}", *(f"{n:>8}" for n in row), fault, flush=True)
    totals = list(map(sum, zip(*rows, strict=True)))
    print(f"{'total':<68}", *(f"{n:>8}" for n in totals))
    return int(faults > 0 or 2 * totals[1] > totals[0])


if __name__ == "__main__":
    sys.exit(main())
