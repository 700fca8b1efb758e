#!/usr/bin/env python3
"""Checks that no cache of torch.compile gives a stock run a rewritten kernel, or the reverse.

The pass turns 3.0 into 6.0. Each case is a few processes, one after another, that share their
caches. With no GPU, the cases that need one are left out, and the others stop at the launch.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import _support  # noqa: F401
from torch_compile_cases import CASES, GPU_CASES, faults


def main(argv=None):
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES | GPU_CASES))
    cli.add_argument("-j", "--jobs", type=int, default=1, help="cases to run side by side")
    args = cli.parse_args(argv)

    def passes(case):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            found = list(faults(case, sys.executable, folder))
        print(f"{case}: " + ("\n".join(found) or "ok"), flush=True)
        return not found

    cases = args.cases or [*CASES, *(GPU_CASES if shutil.which("nvidia-smi") else ())]
    with ThreadPoolExecutor(args.jobs) as pool:
        return int(not all(list(pool.map(passes, cases))))


if __name__ == "__main__":
    sys.exit(main())
