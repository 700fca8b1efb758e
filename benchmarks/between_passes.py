"""Reads, prints and runs all that a release of Triton prints between its passes.

    between_passes.py FOLDER [--release 3.8] [--kernels GLOB...] [--only GLOB...] [--no-values]

The dumps are kept in FOLDER. Each is compared with the front end's output on one made-up input.
It prints the counts for each kernel, and the reason for each dump that is not the same.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import _support
import pass_verdicts
from judges import triton_python

MISCOMPILED = ["from_registers.sm100"]
"""By Triton, in each release: `warploom check` finds the race too."""


def _spelled(counts):
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def main():
    cli = argparse.ArgumentParser(usage=__doc__)
    cli.add_argument("folder", type=Path)
    cli.add_argument("--release", default="3.9")
    cli.add_argument("--kernels", nargs="+", default=["*"])
    cli.add_argument("--only", nargs="+", default=["*"], help="which of a kernel's dumps")
    cli.add_argument("--no-values", action="store_true")
    args = cli.parse_args()
    folder, python = args.folder / args.release, triton_python(args.release)
    if lacking := [pattern for pattern in args.kernels if not any(folder.glob(pattern))]:
        subprocess.run([python, _support.FOLDER / "pass_dumps.py", *lacking, folder], check=True)
    counts, has_failed = Counter(), False
    for kernel in sorted({path for pattern in args.kernels for path in folder.glob(pattern)}):
        dumps = sorted({path for pattern in ("00.*", *args.only) for path in kernel.glob(pattern)})
        found = list(pass_verdicts.of(dumps, python, values=not args.no_values))
        counts += (own := Counter(verdict for _, verdict, _ in found))
        has_failed |= bool(own["unread"] or (own["different"] and kernel.name not in MISCOMPILED))
        reasons = (f"  {path.name}: {verdict}: {why}" for path, verdict, why in found if why)
        print(f"{kernel.name}: {_spelled(own)}", *reasons, sep="\n", flush=True)
    print(f"Triton {args.release}, {counts.total()} dumps: {_spelled(counts)}")
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
