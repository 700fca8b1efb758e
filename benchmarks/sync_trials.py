#!/usr/bin/env python3
"""Has `check-sync` judge the passes that place and remove barriers and fences, on seeded kernels.

A kernel that checks clean must still do so after `minimize-sync`. One that checks clean with a
barrier and a fence everywhere must do so with just those that the two insertion passes place. A
pass that runs again at once must change nothing.
"""

import argparse
import sys
from collections import Counter

import _support  # noqa: F401
from ordering_trials import TrialFailure, as_blocks, trial
from sync_programs import FAMILIES


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--family", choices=FAMILIES, action="append", help="default: both")
    cli.add_argument("--first", type=int, default=0, help="the first seed")
    cli.add_argument("--count", type=int, default=200, help="kernels of each family")
    cli.add_argument("--cf", action="store_true", help="lower Triton kernels to cf first")
    args = cli.parse_args()
    failures = 0
    for family in args.family or FAMILIES:
        tally = Counter()
        lowering = (as_blocks,) if args.cf and family == "triton" else ()
        for seed in range(args.first, args.first + args.count):
            try:
                tally += trial(family, seed, *lowering)
            except TrialFailure as failure:
                failures += 1
                print(f"// error: {family} kernel {seed}: {failure}", file=sys.stderr)
        print(family, dict(tally))
    print(f"{failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
