#!/usr/bin/env python3
"""CPU time of check-sync on kernels with some branches, and with ten times as many.

The exit status is 1 if that takes more than 15 times as long, or if a safe kernel draws a report.
"""

import argparse
import gc
import sys
import time
from itertools import product

import _support  # noqa: F401
from branchy_kernels import BODIES, CONDITIONS, SHAPES, branchy

from warploom.analysis.checker import check
from warploom.syntax.text import parse

LIMIT = 15


def seconds(text, stage, repeats):
    module, best = parse(text), float("inf")
    for _ in range(repeats):
        gc.collect()
        start = time.process_time()
        (report,) = check(module, stage)
        best = min(best, time.process_time() - start)
    return best, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--branches", type=int, default=30, help="in the smaller kernel")
    parser.add_argument("--stage", choices=("synced", "ttgir"), default="synced")
    parser.add_argument("--racy", action="store_true", help="drop a barrier in the middle branch")
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    gc.disable()
    kinds = [*product(CONDITIONS, SHAPES, ["store"])]
    kinds += product(["thresholds"], ["scf", "cf", "loop"], list(BODIES)[1:])
    missed = False
    for kind in kinds:
        (small, _), (large, report) = (
            seconds(branchy(count, *kind, [count // 2] * args.racy), args.stage, args.repeats)
            for count in (args.branches, 10 * args.branches)
        )
        is_bad = large > LIMIT * small or (bool(report.findings) and not args.racy)
        missed |= is_bad
        print(
            f"{', '.join(kind):30} {small:6.3f} s {large:6.2f} s  x{large / small:<5.1f}"
            f"{report.runs:4} runs {len(report.findings):3} findings{' MISSED' * is_bad}",
            flush=True,
        )
    return missed


if __name__ == "__main__":
    sys.exit(main())
