"""Tell whether two kernels compute the same, by running both on the same made-up inputs.

    warploom compare before.ttir after.ttgir
    warploom compare before.ttgir after.ttgir --exact --arg n=100 --overlap out=x

The status is 1 if they differ. If it cannot tell, a warning says why. This is testing, not proof.
"""

import argparse
import sys
from dataclasses import replace

from ...interpreter.faults import WrongArguments
from ...syntax.files import read_source
from ..options import (
    add_comparison_options,
    add_load,
    add_triton_release,
    numbers,
)
from ..process import CommandError
from ..toolchain import Toolchain


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="TTIR or TTGIR at any stage, or - for standard input")
    add("after", metavar="AFTER", help="the same kernel, at that stage or another")
    add_comparison_options(parser)
    add("--grid", type=numbers, metavar="X[,Y,Z]", help="fix the grid")
    add(
        "--programs",
        type=numbers,
        default=(),
        metavar="N,...",
        help="run these, x counting fastest",
    )
    add("--case", type=int, metavar="N", help="try only this one of the made-up inputs")
    add("--kernel", metavar="NAME", help="the tt.func to compare; by default, each kernel")
    add_load(parser)
    add_triton_release(parser)


def run(args: argparse.Namespace) -> int:
    from ..comparing import chosen_by, compare, with_command

    toolchain, paths = Toolchain(args.load), [args.before, args.after]
    if paths == ["-", "-"]:
        raise CommandError("only one of the two can come from standard input")
    before, after = (
        toolchain.parse(read_source(p), triton_release=args.triton_release) for p in paths
    )
    if args.case is not None and not 0 <= args.case < 1 << 20:
        raise CommandError(f"there is no case {args.case}")
    try:
        choices = chosen_by(args, args.before)
        choices = replace(choices, grid=args.grid, programs=args.programs, number=args.case)
        with toolchain.plugins.blamed():
            found = compare(
                before, after, args.kernel, choices, exact=args.exact, budget=args.budget
            )
    except WrongArguments as error:
        raise CommandError(error) from None
    flags = ["--exact"] * args.exact + [f"--load={each}" for each in args.load]
    flags += [f"--launch={args.launch}"] if args.launch else []
    flags += [f"--triton-release={args.triton_release}"] if args.triton_release else []
    if (diagnostic := with_command(found, paths, flags).diagnostic) is not None:
        print(diagnostic, file=sys.stderr)
    for line in found.summary.splitlines() if found.verdict != "different" else ():
        print(f"{'same' if found.verdict == 'same' else 'covered'}: {line}")
    return int(found.verdict == "different" or (args.strict and found.verdict == "unknown"))
