#!/usr/bin/env python3
"""Plants one fault at a time in correct kernels, and counts how many check-sync reports.

By default the kernels are Triton 3.9's synced dumps of the corpus. The exit status is 1 if a
mutant survives for which no reason is known.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import _support  # noqa: F401
from corpus import dumps
from sync_mutants import KINDS, mutants

from warploom.analysis.checker import check
from warploom.dialects import effects as fx
from warploom.syntax.source import position_of
from warploom.syntax.text import parse
from warploom.tools import api

CONFIRMED = "minimize-sync, whose analysis shares no reasoning with the checker, removes it too"

# Model-labelled, from the corpus: why each other kind of survivor is harmless there.
_WGMMA = "an earlier or a later wait finishes the wgmma before its result or operands are touched"
_CP_ASYNC = "another wait covers the same copies, or their bytes are never touched again"
REASONS = {
    ("drop a barrier", "ttg.barrier"): (
        "its pairs keep to one warp's lanes, one thread or other slots, "
        "or another barrier or an mbarrier orders them on every path that can run"
    ),
    ("drop a barrier", "ttng.cluster_barrier"): "at exit: no CTA still uses another's memory",
    ("drop a fence", "ttng.fence_async_shared"): "another fence lies between the same accesses",
    ("drop a wait", "ttng.wait_barrier"): (
        "it passes at once, or another wait implies its phase, as when commits complete in order"
    ),
    ("drop a wait", "ttng.tmem_wait"): "the next wait of its kind comes before any conflict",
    ("drop a wait", "ttng.warp_group_dot_wait"): _WGMMA,
    ("raise a wait count", "ttng.warp_group_dot_wait"): _WGMMA,
    ("drop a wait", "ttg.async_wait"): _CP_ASYNC,
    ("raise a wait count", "ttg.async_wait"): _CP_ASYNC,
    ("shrink a ring", "ttg.local_alloc"): "each slot is drained before the next is filled",
}


def severities(module):
    return {finding.severity for report in check(module, "synced") for finding in report.findings}


def lines_that_minimize_sync_removes(text):
    def lines(module):
        ordering = (op for op in module.walk() if _only_orders(op))
        return {position.line for position in map(position_of, ordering) if position}

    module = parse(text)
    before = lines(module)
    api.run_pipeline(module, "minimize-sync")
    return before - lines(module)


def _only_orders(op):
    effects = fx.effects_of(op)
    return effects and all(isinstance(effect, fx.Barrier | fx.Fence) for effect in effects)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="IR with explicit barriers")
    parser.add_argument("--list", action="store_true", help="show where each survivor is")
    args = parser.parse_args()
    paths = args.files or dumps("triton-3.9/*.synced.mlir")
    counts, survivors = Counter(), defaultdict(list)
    for number, path in enumerate(paths, 1):
        print(f"[{number}/{len(paths)}] {path.name}", file=sys.stderr)
        text = path.read_text()
        module = parse(text, str(path))
        if severities(module):
            sys.exit(f"{path} does not check clean as it is")
        removed = lines_that_minimize_sync_removes(text)
        for mutant in mutants(module):
            outcome = min(severities(mutant.apply_to_copy(module)), default="survived")
            counts[mutant.kind, outcome] += 1
            if outcome == "survived":
                line = position_of(mutant.op).line
                reason = (
                    CONFIRMED if line in removed else REASONS.get((mutant.kind, mutant.op.name))
                )
                survivors[mutant.kind, reason].append(f"{path.name}:{line}")

    print("| Mutation | Mutants | Errors | Only warnings | Survivors | Caught as errors |")
    print("|---|---|---|---|---|---|")
    for kind in KINDS:
        row = [counts[kind, outcome] for outcome in ("error", "warning", "survived")]
        if total := sum(row):
            print(f"| {kind} | {total} | {' | '.join(map(str, row))} | {row[0] / total:.0%} |")
    print("\n| Mutation | Survivors | Why they are harmless |\n|---|---|---|")
    for (kind, reason), places in sorted(survivors.items(), key=lambda s: KINDS.index(s[0][0])):
        print(f"| {kind} | {len(places)} | {reason or 'UNEXAMINED'} |")
        if args.list or reason is None:
            print("".join(f"    {place}\n" for place in places), end="")
    return any(reason is None for _, reason in survivors)


if __name__ == "__main__":
    sys.exit(main())
