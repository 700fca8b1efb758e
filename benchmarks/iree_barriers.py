#!/usr/bin/env python3
"""Compares warploom's IREE passes with IREE's own, on dumps of many programs and targets.

For each dispatch it checks that every dump round-trips, that each pass leaves as many barriers as
IREE's, that IREE's hoisting turns our fusion into its own, and that bufferization then gives no
more `gpu.barrier`s. It needs iree-base-compiler, and no GPU.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import _support  # noqa: F401
from fingerprints import fingerprint
from iree_programs import PROGRAMS, TARGETS, write_dumps
from judges import IREE_COMPILE, IREE_OPT, iree_opt

from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse, to_text
from warploom.tools import api


def rewritten(text, pipeline):
    module = parse(text)
    api.run_pipeline(module, pipeline)
    return to_text(module)


def barriers(text):
    return text.count("iree_gpu.barrier_region"), text.count("iree_gpu.value_barrier")


def checks(dumps):
    """Yields (what was checked, whether it held) for the dumps of one dispatch."""
    texts = list(dumps.values())
    ours = [to_text(parse(text)) for text in texts]
    yield "round trip", iree_opt.run_each(ours) == iree_opt.run_each(texts)
    if "before-combine" in dumps:
        combined = iree_opt.run(rewritten(dumps["before-combine"], "combine-barrier-regions"))
        yield (
            "combine: equal",
            fingerprint(combined) == fingerprint(iree_opt.run(dumps["after-combine"])),
        )
        yield "combine: barriers", barriers(combined) == barriers(dumps["after-combine"])
    if "before-fuse" in dumps:
        fused = rewritten(dumps["before-fuse"], "fuse-forall")
        yield "fuse: barriers", barriers(iree_opt.run(fused)) == barriers(dumps["after-fuse"])
        pair = iree_opt.run_each(
            [fused, dumps["before-fuse"]], iree_opt.FUSE_AND_HOIST, iree_opt.CLEAN_UP
        )
        yield "fuse: equal after IREE's hoisting", fingerprint(pair[0]) == fingerprint(pair[1])
        if "barrier_region" in fused:
            buffers = iree_opt.run(
                rewritten(fused, "combine-barrier-regions"), iree_opt.VECTORIZE, iree_opt.BUFFERIZE
            )
            most = dumps["after-bufferize"].count("gpu.barrier")
            yield "bufferize: gpu.barriers", 0 < buffers.count("gpu.barrier") <= most


def outcomes(dumps):
    try:
        yield from checks(dumps)
    except (iree_opt.IreeError, DiagnosticError) as error:
        yield f"an error: {str(error).splitlines()[0]}", False


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    cli.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    cli.add_argument("--dumps", type=Path, help="a folder in which to keep and reuse the dumps")
    args = cli.parse_args()
    if IREE_OPT is None:
        cli.error("iree-base-compiler is not installed")
    passed, tried = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.dumps or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, program, target in (
            (f"{p}_{t}", p, t) for p in args.programs for t in args.targets
        ):
            write_dumps(IREE_COMPILE, program, target, folder)
            paths = sorted(folder.glob(f"{name}.*.mlir"))
            if not paths:
                print(f"{name}: IREE gives no dumps")
                continue
            for check, held in outcomes({p.suffixes[0][1:]: p.read_text() for p in paths}):
                tried[check] += 1
                passed[check] += held
                if not held:
                    print(f"{name}: FAILED {check}", flush=True)
    for check, count in tried.items():
        print(f"{check}: {passed[check]} of {count}")
    return 0 if passed == tried else 1


if __name__ == "__main__":
    sys.exit(main())
