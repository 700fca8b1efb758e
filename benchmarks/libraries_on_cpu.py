#!/usr/bin/env python3
"""Runs operators of liger-kernel and fla-core on the CPU, forward and backward, with all checks on.

Fails on a false or a missed report, or if a result is further from plain PyTorch's in float64 than
the bound for its type. It needs `scripts/setup torch`.
"""

import argparse
import sys
import time

import _support  # noqa: F401
import torch
from library_operators import BOUNDS, FLA, LIGER, error_of

from warploom.tools.triton_hook import LaunchError, on_cpu

RACY = {"fused_linear_score_centering"}
"""Every warp loads the sampled token's logit, and one overwrites it with no barrier between."""


def outcome_of(name, operator, dtype, width, arch):
    """Whether it is as it should be, and a word on it."""
    try:
        error = error_of(operator, dtype, width)
    except LaunchError as fault:
        if name not in RACY or fault.kind != "race":
            raise
        with on_cpu(arch, checks=False):
            error = error_of(operator, dtype, width)
        return error <= BOUNDS[dtype], f"its race is reported; error {error:.1e} with no checks"
    if name in RACY:
        return False, "its race is missed"
    return error <= BOUNDS[dtype], f"error {error:.1e}"


def cases():
    """A row of 64 is narrower than a CTA, so that threads hold copies. One of 1000 needs a mask."""
    for name, operator in LIGER.items():
        yield name, operator, torch.float32, 64
        yield name, operator, torch.bfloat16, 1000
    for name, operator in FLA.items():
        yield name, operator, torch.bfloat16, 64


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the operators; by default all")
    parser.add_argument("--arch", type=int, default=90)
    args = parser.parse_args()
    if unknown := set(args.names) - LIGER.keys() - FLA.keys():
        parser.error(f"there is no {', '.join(sorted(unknown))}")
    outcomes = []
    with on_cpu(args.arch) as hook:
        for name, operator, dtype, width in cases():
            if args.names and name not in args.names:
                continue
            start = time.process_time()
            try:
                is_right, outcome = outcome_of(name, operator, dtype, width, args.arch)
            except Exception as failure:
                is_right, outcome = False, f"{type(failure).__name__}: {failure}"
            outcomes.append(is_right)
            case = f"{name:30} {dtype!s:15} {width:4} {time.process_time() - start:5.1f} s"
            print(f"{'ok' if is_right else 'FAILED':6} {case}  {outcome}", flush=True)
        print(f"{sum(outcomes)} of {len(outcomes)} match; {len(hook.kernels)} kernels compiled")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
