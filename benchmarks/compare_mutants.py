#!/usr/bin/env python3
"""Plants one slip at a time in real kernels, and lists those that `warploom compare` lets pass.

It takes Triton 3.9's TTIR and TTGIR of the corpus, and of the libraries where they are present.
A survivor has to be read: some slips change no value.
"""

import argparse
import os
from collections import Counter

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import _support  # noqa: F401
from corpus import OUTSIDE, dumps
from value_mutants import sample

from warploom.tools import api


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("places", nargs="*", metavar="FILE:LINE", help="only these, as it lists them")
    cli.add_argument("--each", type=int, default=2, help="mutants of each dump")
    cli.add_argument("--seed", type=int, default=0)
    args = cli.parse_args()
    patterns = ["triton-3.9/*.tt*ir.mlir"] + ["libraries/*/*.tt*ir.mlir"] * OUTSIDE.is_dir()
    counts = Counter()
    for path in (path for pattern in patterns for path in dumps(pattern)):
        if args.places and not any(each.startswith(f"{path.name}:") for each in args.places):
            continue
        original = api.parse(text := path.read_text())
        for mutant, module in sample(text, args.each, f"{args.seed} {path.name}"):
            if args.places and f"{path.name}:{mutant.line}" not in args.places:
                continue
            verdict = api.compare(original, module).verdict
            counts[mutant.kind, verdict] += 1
            if verdict != "different":
                old = text.splitlines()[mutant.line - 1].strip()
                print(f"{path.name}:{mutant.line}: {verdict}: {mutant.kind}: {old}", flush=True)
    print("| Slip | Different | Same | Cannot tell |\n|---|---|---|---|")
    for kind in sorted({kind for kind, _ in counts}):
        cells = (str(counts[kind, verdict]) for verdict in ("different", "same", "unknown"))
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
