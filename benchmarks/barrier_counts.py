#!/usr/bin/env python3
"""Counts the barriers and fences that our passes leave in Triton 3.9's dumps, and judges them.

It takes `KERNEL.smNN.ttgir.mlir` files, and has Triton place its own barriers in each. It fails if
an output does not check clean, does not compile, or is one that Triton's own pass adds a fence to.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import _support  # noqa: F401
from barrier_counting import count_barriers, count_fences
from corpus import dumps
from ordering_trials import triton_judge


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*", type=Path, help="default: those of benchmarks/kernels")
    cli.add_argument("--no-cubins", action="store_true", help="skip the slow part")
    args = cli.parse_args()
    columns = ["barriers", "minimized", "rebuilt", "fences", "fences minimized", "fences placed"]
    total = Counter()
    print("| dump |", " | ".join(columns), "| faults |")

    def show(name, counts):
        print(f"| {name} |", " | ".join(str(counts[c]) for c in (*columns, "faults")), "|")

    for path in args.files or dumps("triton-3.9/*.ttgir.mlir"):
        with tempfile.TemporaryDirectory() as folder:
            for stage in ("presync", "synced"):
                staged = Path(folder, f"kernel.{stage}.mlir")
                staged.write_text(triton_judge().advanced(path.read_text(), stage))
            counts = count_barriers(staged, compiles=not args.no_cubins) + count_fences(staged)
        show(path.name.removesuffix(".ttgir.mlir"), counts)
        total += counts
    show("all", total)
    return int(total["faults"] > 0 or not total)


if __name__ == "__main__":
    sys.exit(main())
