"""Reads, prints and runs all that a release of Triton prints between its passes.

    between_passes.py FOLDER [--release 3.8] [--kernels PATTERN...] [--only PATTERN] [--no-values]

The dumps are kept in FOLDER. Each is compared with the front end's output on one made-up input.
It prints each dump that is not read or not the same, and then the counts.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

import _support
import pass_verdicts
from judges import triton_python


def main():
    cli = argparse.ArgumentParser(usage=__doc__)
    cli.add_argument("folder", type=Path)
    cli.add_argument("--release", default="3.9")
    cli.add_argument("--kernels", nargs="+", default=["*"])
    cli.add_argument("--only", default="*", help="of a kernel's dumps, those with such a name")
    cli.add_argument("--no-values", action="store_true")
    args = cli.parse_args()
    folder, python = args.folder / args.release, triton_python(args.release)
    if lacking := [pattern for pattern in args.kernels if not any(folder.glob(pattern))]:
        subprocess.run([python, _support.FOLDER / "pass_dumps.py", *lacking, folder], check=True)
    counts = Counter()
    for kernel in sorted({path for pattern in args.kernels for path in folder.glob(pattern)}):
        dumps = sorted({*kernel.glob("00.*"), *kernel.glob(args.only)})
        for path, verdict, why in pass_verdicts.of(dumps, python, values=not args.no_values):
            counts[verdict] += 1
            if why:
                print(f"{kernel.name}/{path.name}: {verdict}: {why}", flush=True)
    print(f"Triton {args.release}:", *(f"{n} {verdict}," for verdict, n in counts.items()), end=" ")
    print(f"of {counts.total()} dumps")
    return bool(counts["unread"] or counts["different"])


if __name__ == "__main__":
    sys.exit(main())
