"""Time rewrites of each kernel that a Python script launches, and keep the winners in a plan.

It needs an NVIDIA GPU and PyTorch. The script runs once, on Triton's own kernels:

    warploom tune --plan plan.json train.py --steps 2
    warploom run --plan plan.json train.py
"""

import argparse

from ..options import add_load
from ..scripts import add_script, run_script
from ..triton_hook.hook import TIME_LIMIT
from ..tuning import DEFAULT_PLAN, tuning


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--plan",
        default=DEFAULT_PLAN,
        metavar="FILE",
        help=f"the plan to write, or to go on with: {DEFAULT_PLAN}",
    )
    add_load(parser, "a plug-in, whose passes --candidate can name")
    add(
        "--candidate",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="one more to try, on the final TTGIR; or 'ttir: PIPELINE'",
    )
    add(
        "--time-limit",
        type=float,
        default=TIME_LIMIT,
        metavar="SECONDS",
        help="for one candidate to be compiled and checked: %(default)g",
    )
    add_script(parser)


def run(args: argparse.Namespace) -> int:
    block = tuning(args.plan, candidates=args.candidate, load=args.load, time_limit=args.time_limit)
    return run_script("warploom tune", args, block)
