#!/usr/bin/env python3
"""Runs the passes on generated and mutated kernels, and compares the values before and after.

    fuzz_values.py --seconds 600 --seed 0        that much CPU time, from that seed on
    fuzz_values.py --family generated --seed 7 --trials 1     one trial again
    fuzz_values.py --report                      the sum of all runs so far

Each trial adds a line to FOLDER/log.jsonl. A finding gets a folder, with the kernel after each step
and the command that repeats it. The exit status is 1 if there is one.
"""

import argparse
import gc
import itertools
import json
import os
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import _support  # noqa: F401
from value_fuzzing import FAMILIES, PASSES, SHARES, name_of, trial

FINDINGS = ("different", "race", "crash")
VERDICTS = ("same", "partly", "unknown", *FINDINGS)
LOG_VERSION = 1


def keep(found, family, seed, args):
    folder = args.out / f"{family}-{seed}"
    folder.mkdir(exist_ok=True)
    for number, text in enumerate(found.texts):
        (folder / f"{number}.mlir").write_text(text)
    repeat = f"--family {family} --seed {seed} --trials 1 --budget {args.budget:g}"
    lines = [
        f"{found.verdict}: {found.detail}",
        f"kernel: {found.subject.origin}",
        f"steps: {' '.join(found.steps)}",
        f"overlap: {' '.join(found.subject.overlap)}",
        f"to repeat it: benchmarks/fuzz_values.py {repeat}",
    ]
    (folder / "finding.txt").write_text("\n".join(lines) + "\n")
    print(f"{folder}: {found.verdict} after {' '.join(found.steps)}", flush=True)


def fuzz(args, log):
    """The family that is farthest from its share of the time is next."""
    seeds = {family: itertools.count(args.seed) for family in args.family}
    spent, clock = Counter(dict.fromkeys(seeds, 0)), 0
    for _ in range(args.trials):
        family = min(spent, key=spent.get)
        found = trial(family, seed := next(seeds[family]), args.budget)
        if found.is_finding:
            keep(found, family, seed, args)
        seconds, clock = time.process_time() - clock, time.process_time()
        spent[family] += seconds / SHARES[family]
        entry = {"version": LOG_VERSION, "family": family, "seed": seed, "seconds": seconds}
        entry |= {"kernel": found.subject.origin, "steps": found.steps, "verdict": found.verdict}
        print(json.dumps(entry | {"detail": found.detail}), file=log, flush=True)
        yield entry
        if clock >= args.seconds:
            return


def report(entries):
    """A pass shares the verdict on a sequence; a finding counts for the last pass only."""
    rows = defaultdict(Counter, {name: Counter() for name in PASSES})
    for entry in entries:
        names, verdict = [name_of(step) for step in entry["steps"]], entry["verdict"]
        for name in (*names, f"all {entry['family']}") if names else ():
            is_judged = verdict not in FINDINGS or name not in names[:-1]
            rows[name].update(fired=1, alone=len(names) == 1, **{verdict: is_judged})
    columns = ("fired", "alone", *VERDICTS)
    print(f"{'':22}", *(f"{column:>9}" for column in columns))
    for name, row in rows.items():
        print(f"{name:22}", *(f"{row[column]:9}" for column in columns))
    verdicts = Counter(entry["verdict"] for entry in entries)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    seconds = sum(entry["seconds"] for entry in entries)
    print(f"{len(entries)} trials in {seconds:.0f} s of CPU: {counts}")
    return int(any(verdicts[verdict] for verdict in FINDINGS))


def main():
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    cli.add_argument("--seconds", type=float, default=60, help="of CPU time")
    cli.add_argument("--trials", type=int, default=sys.maxsize, help="at most")
    cli.add_argument("--seed", type=int, default=0, help="the first of each family")
    cli.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    cli.add_argument("--budget", type=float, default=5, help="of each comparison, in seconds")
    default = Path(__file__).resolve().parents[1] / "build" / "fuzz-values"
    cli.add_argument("--out", type=Path, default=default, metavar="FOLDER")
    cli.add_argument("--report", action="store_true")
    args = cli.parse_args()
    os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # Triton warns where it is unset
    gc.set_threshold(100_000)  # IR is full of cycles
    args.out.mkdir(parents=True, exist_ok=True)
    with (args.out / "log.jsonl").open("a+") as log:
        log.seek(0)
        return report(list(map(json.loads, log) if args.report else fuzz(args, log)))


if __name__ == "__main__":
    sys.exit(main())
