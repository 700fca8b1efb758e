#!/usr/bin/env python3
"""Reads, prints, checks and mends each distinct dump in IREE's logs of many programs and targets.

Each must mean the same to `iree-opt` once printed, draw no error from the checker, and get no
barrier from `insert-barriers`. From a sample, each barrier is taken out in turn: where the checker
then finds a race, `insert-barriers` must mend it. It needs iree-base-compiler, and no GPU.
"""

import argparse
import re
import sys
from collections import Counter

import _support  # noqa: F401
import iree_logs as logs
from judges import IREE_COMPILE

from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse, to_text


def sweep(dumps, every, counts):
    """Yields each dump that is at fault, with what is wrong."""
    read, printed = [], []
    for dump in dumps:
        counts["dumps"] += 1
        try:
            module = parse(dump.text)
        except DiagnosticError as error:
            yield dump, f"not read: {str(error)[:400]}"
            continue
        read.append(dump)
        printed.append(to_text(module))
        found = logs.findings(module)
        warnings = (re.sub(r"\d+", "N", f.message) for f in found if not f.is_certain)
        counts.update({f"with the warning: {message}" for message in warnings})
        if wrong := [finding for finding in found if finding.is_certain]:
            yield dump, f"error: {wrong[0].message}"
        if logs.BARRIER.search(dump.text):
            counts["with barriers"] += 1
            if counts["with barriers"] % every == 0:
                yield from ((dump, problem) for problem in mend(dump.text, counts))
    changed, accepted = logs.changed_in_round_trip(read, printed)
    counts["that iree-opt reads"] += accepted
    yield from ((dump, "changed by printing") for dump in changed)


def mend(text, counts):
    counts["sampled"] += 1
    counts["sampled, given a barrier"] += (
        logs.barriers_added(text, logs.with_barriers_inserted(text)) > 0
    )
    for index in range(len(logs.BARRIER.findall(text))):
        counts["barriers taken out"] += 1
        if logs.errors(parse(racy := logs.without_barrier(text, index))):
            counts["races found"] += 1
            if logs.errors(logs.with_barriers_inserted(racy)):
                yield f"not mended without barrier {index}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=logs.PROGRAMS, default=list(logs.PROGRAMS))
    parser.add_argument("--targets", nargs="+", choices=logs.TARGETS, default=["gfx942", "sm_80"])
    parser.add_argument("--module-scope", action="store_true", help="print whole modules")
    parser.add_argument("--flag", action="append", default=[], help="another for iree-compile")
    parser.add_argument("--every", type=int, default=16, help="sample one dump in so many")
    options = parser.parse_args()
    if IREE_COMPILE is None:
        sys.exit("iree-base-compiler is not installed")
    flags = options.flag + [logs.MODULE_SCOPE] * options.module_scope
    counts = Counter(faults=0)
    for program in options.programs:
        for target in options.targets:
            if (log := logs.log_of(program, target, *flags)) is None:
                print(f"{program} {target}: IREE does not compile it", flush=True)
                continue
            counts["logs"] += 1
            for dump, problem in sweep(logs.distinct_dumps(log), options.every, counts):
                counts["faults"] += 1
                print(f"{program} {target} after {dump.after}: {problem}", flush=True)
    for name, count in counts.items():
        print(f"{count:8} {name}")
    sys.exit(bool(counts["faults"]))


if __name__ == "__main__":
    main()
