"""Tell whether two kernels compute the same, by running both on the same made-up inputs.

    warploom compare before.ttir after.ttgir
    warploom compare before.ttgir after.ttgir --exact --arg n=100 --overlap out=x

The status is 1 if they differ. If it cannot tell, a warning says why. This is testing, not proof.
"""

import argparse
import sys
from dataclasses import replace
from typing import Any

from ...interpreter.faults import WrongArguments
from ...syntax.files import read_source
from ..options import add_load, add_triton_release, assignment, number, numbers
from ..process import CommandError
from ..toolchain import Toolchain


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("before", metavar="BEFORE", help="TTIR or TTGIR at any stage, or - for standard input")
    add("after", metavar="AFTER", help="the same kernel, at that stage or another")
    add("--exact", action="store_true", help="demand equal bits, and allow for no rounding")
    add("--strict", action="store_true", help="give status 1 if it cannot tell")
    add("--launch", metavar="FILE", help="take the grid and the sizes from a recorded launch")
    add("--arg", type=assignment, metavar="NAME=NUMBER", help="fix an argument", **repeated)
    add("--overlap", metavar="A=B[+N]", help="let A point to element N of B's memory", **repeated)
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
    add("--budget", type=float, metavar="SECONDS", help="when to give up: 50")
    add_load(parser)
    add_triton_release(parser)


def run(args: argparse.Namespace) -> int:
    from ..comparing import choices_of, compare, with_command
    from ..interpreting import launch_in

    toolchain, paths = Toolchain(args.load), [args.before, args.after]
    if paths == ["-", "-"]:
        raise CommandError("only one of the two can come from standard input")
    before, after = (
        toolchain.parse(read_source(p), triton_release=args.triton_release) for p in paths
    )
    try:
        fixed = {name: number(text) for name, text in args.arg}
    except ValueError as error:
        raise CommandError(f"--arg takes a number: {error}") from None
    if args.case is not None and not 0 <= args.case < 1 << 20:
        raise CommandError(f"there is no case {args.case}")
    try:
        launch = launch_in(args.launch, args.before) if args.launch else None
        choices = choices_of(launch, fixed, args.overlap)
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
