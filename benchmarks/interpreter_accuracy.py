#!/usr/bin/env python3
"""Holds the interpreter to a real GPU, on `benchmarks/kernels` and on a sweep of single ops.

`record` needs Triton, PyTorch and a GPU, and not warploom. `compare` needs only warploom, and
fails if a result is outside its bound. `excerpt` makes the small recording that the tests read.
"""

import argparse
import os
import re
import sys

import _support  # noqa: F401
import recordings


def record(args):
    import gpu_recording as gpu

    arch = args.compile_only or gpu.launchers.device_arch()
    names = [name for name in gpu.names(arch) if re.search(args.only, name)]
    function, launches = gpu.compile_only if args.compile_only else gpu.launch, []
    for name, found in gpu.each_in_a_worker(function, names, arch, args.jobs, args.seconds):
        if isinstance(found, str):
            print(f"error: {name}: {found[:300]}", flush=True)
        else:
            launches.append(found)
    if not args.compile_only:
        recordings.save(args.file, launches, **gpu.origin())
    print(f"{len(launches)} of {len(names)} {'compiled' if args.compile_only else 'recorded'}")
    return int(len(launches) < len(names))


def compare(args):
    from agreement import EXACT, agreement

    launches, origin = recordings.load(args.file)
    print(", ".join(f"{key} {value}" for key, value in origin.items()))
    found = []
    for launch in (each for each in launches if re.search(args.only, each.name)):
        found.append(last := agreement(launch))
        if last.problem:
            print(f"error: {launch.name}: {last.problem}", flush=True)
        elif last.bound != EXACT:
            print(f"{launch.name}: {last.used:.0%} of its bound", flush=True)
    agreeing = [each for each in found if not each.problem]
    exact = sum(each.bound == EXACT for each in agreeing)
    print(f"{len(agreeing)} of {len(found)} agree, {exact} of them held to every bit")
    return int(not found or len(agreeing) < len(found))


def excerpt(args):
    """Of a single op the first program, which has the most telling edge values."""
    launches, origin = recordings.load(args.file)
    chosen = (each for each in launches if re.search(args.only, each.name))
    cut = (each if each.is_kernel else each.first_programs(1) for each in chosen)
    small = [each for each in cut if sum(x.nbytes for x in each.arrays()) <= args.most]
    recordings.save(args.output, small, **origin)
    return 0


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    commands = cli.add_subparsers(required=True)
    parsers = {}
    for run in (record, compare, excerpt):
        parser = parsers[run] = commands.add_parser(run.__name__)
        parser.set_defaults(run=run)
        parser.add_argument("file", metavar="RECORDING", help="an .npz file")
        parser.add_argument("--only", default="", metavar="REGEX", help="of the launches' names")
    option = parsers[record].add_argument
    option("--compile-only", type=int, metavar="ARCH", help="stop at the cubins, with no GPU")
    option("--jobs", type=int, default=os.cpu_count())
    option("--seconds", type=int, default=600, help="after which it keeps what it has")
    option = parsers[excerpt].add_argument
    option("output", metavar="EXCERPT")
    option("--most", type=int, default=140_000, metavar="BYTES", help="in a launch's arrays")
    args = cli.parse_args()
    return args.run(args)


if __name__ == "__main__":
    sys.exit(main())
