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

from strip_barriers import BARRIERS, FENCES, named, strip
from sync_trials import findings, triton_judge

from warploom.dialects import ttg
from warploom.syntax.text import parse, to_text
from warploom.tools import api

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus" / "triton-3.9"


def rewritten(path, pipeline, without=(), release=None):
    module = parse(path.read_text(), str(path), triton_release=release)
    strip(module, without)
    api.run_pipeline(module, pipeline)
    return module


def count_barriers(synced, compiles=False):
    stock = parse(synced.read_text(), triton_release="3.9")
    minimized = rewritten(synced, "minimize-sync", release="3.9")
    rebuilt = rewritten(synced, "insert-barriers", BARRIERS, "3.9")
    for module in (minimized, rebuilt) if compiles else ():
        judge = triton_judge()
        judge.compile_onward(judge.parse(to_text(module)), "cubin", "synced")
    # The checker has its doubts about a few of Triton's own dumps.
    doubts = {finding.message for finding in findings(stock) if finding.severity == "warning"}
    faults = [
        f for module in (minimized, rebuilt) for f in findings(module) if f.message not in doubts
    ]
    return Counter(
        {
            "barriers": len(named(stock, BARRIERS)),
            "minimized": len(named(minimized, BARRIERS)),
            "rebuilt": len(named(rebuilt, BARRIERS)),
            "fences": len(named(stock, FENCES)),
            "fences minimized": len(named(minimized, FENCES)),
            "faults": len(faults),
        }
    )


def count_fences(synced):
    presync = synced.with_name(synced.name.replace(".synced", ".presync"))
    module = rewritten(presync, "insert-proxy-fences", FENCES, "3.9")
    placed, judge = len(named(module, FENCES)), triton_judge()
    theirs = judge.parse(to_text(module))
    judge.run_passes(theirs, [f"proxy_fence_insertion={ttg.compute_capability(module)}"])
    added = judge.to_text(theirs).count(FENCES[0]) - placed
    return Counter({"fences placed": placed, "faults": added})


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*", type=Path, help="default: the corpus in ../shared")
    cli.add_argument("--no-cubins", action="store_true", help="skip the slow part")
    args = cli.parse_args()
    columns = ["barriers", "minimized", "rebuilt", "fences", "fences minimized", "fences placed"]
    total = Counter()
    print("| dump |", " | ".join(columns), "| faults |")

    def show(name, counts):
        print(f"| {name} |", " | ".join(str(counts[c]) for c in (*columns, "faults")), "|")

    for path in args.files or sorted(CORPUS.glob("*.ttgir.mlir")):
        with tempfile.TemporaryDirectory() as folder:
            for stage in ("presync", "synced"):
                dump = Path(folder, f"kernel.{stage}.mlir")
                dump.write_text(triton_judge().advanced(path.read_text(), stage))
            counts = count_barriers(dump, compiles=not args.no_cubins) + count_fences(dump)
        show(path.name.removesuffix(".ttgir.mlir"), counts)
        total += counts
    show("all", total)
    return int(total["faults"] > 0 or not total)


if __name__ == "__main__":
    sys.exit(main())
