#!/usr/bin/env python3
"""Plants one race in each of some large dumps, and has `warploom reduce --check` shrink them.

By default the dumps are those of 400 ops or more: Triton 3.9's of the corpus, and the libraries'
where they are present. The exit status is 1 if a result has 40 ops or more, or has lost its race.
"""

import argparse
import contextlib
import io
import random
import shlex
import sys
import tempfile
import time
from pathlib import Path

import _support  # noqa: F401
from corpus import OUTSIDE, dumps
from sync_mutants import KINDS, mutants

from warploom.analysis.checker import check
from warploom.tools import api
from warploom.tools.cli import main as warploom
from warploom.tools.process import collect_garbage_rarely

LARGE, TARGET = 400, 40


def op_count(module):
    return sum(1 for _ in module.walk()) - 1


def findings(module):
    return [finding for report in check(module) for finding in report.findings]


def with_a_race(module, turn):
    """The kinds of mutation take turns, so that each is seen."""
    every = list(mutants(module))
    random.Random(turn).shuffle(every)
    every.sort(key=lambda mutant: (KINDS.index(mutant.kind) - turn) % len(KINDS))
    for mutant in every:
        racy = mutant.apply_to_copy(module)
        if errors := [finding for finding in findings(racy) if finding.is_certain]:
            return mutant.kind, errors[0].kind, racy
    return None


def quietly(arguments):
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        return warploom(arguments), said.getvalue()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="IR that checks clean, of any size")
    parser.add_argument("--races", type=int, default=1, help="how many to try in each, one by one")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the files there")
    args = parser.parse_args()
    collect_garbage_rarely()
    paths = args.files or dumps("triton-3.9/attention_*.sm100.*.mlir")
    if not args.files and (OUTSIDE / "libraries").is_dir():
        paths += dumps("libraries/*/*.ttgir.mlir")
    print("| Dump | Mutation | Finding | Ops before | Ops after | CPU seconds |")
    print("|---|---|---|---|---|---|")
    turn, has_failed = 0, False
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for path in paths:
            module = api.parse(path.read_text(), name=str(path))
            if (op_count(module) < LARGE and not args.files) or findings(module):
                continue
            for _ in range(args.races):
                if (planted := with_a_race(module, turn := turn + 1)) is None:
                    break
                mutation, kind, racy = planted
                before, after = (
                    folder / f"{turn}.{path.stem}.{end}" for end in ("mlir", "reduced.mlir")
                )
                before.write_text(api.to_text(racy))
                start = time.process_time()
                status, said = quietly(["reduce", str(before), "--check", "-o", str(after)])
                seconds = time.process_time() - start
                if status:
                    sys.exit(said)
                _, report = quietly(
                    [*shlex.split(said.rpartition("to see it: warploom")[2]), "--json"]
                )
                left = op_count(api.parse(after.read_text()))
                has_failed |= left >= TARGET or f'"{kind}"' not in report
                row = path.stem, mutation, kind, op_count(racy), left, f"{seconds:.0f}"
                print(f"| {' | '.join(map(str, row))} |", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
