"""The options of `warploom run` and `warploom env`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from ..options import add_interpreter_options, add_load, add_pipeline
from ..process import CommandError
from .cpu.gpus import GPUS
from .hook import Cpu


def add_hook_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    repeated = partial(add, action="append", default=[])
    add("-O", "--optimize", action="store_true", help="apply the rewrites that should be faster")
    add("--plan", metavar="FILE", help="apply the rewrites that warploom tune has found faster")
    add_pipeline(parser, "passes to run on the final TTGIR")
    repeated(
        "--synced",
        metavar="PIPELINE",
        help="passes to run after Triton has placed its barriers (Triton 3.9)",
    )
    repeated(
        "--at",
        nargs=2,
        metavar=("STAGE", "PIPELINE"),
        help="passes to run at a stage: ttir, ttgir or synced",
    )
    repeated(
        "--after",
        nargs=2,
        metavar=("TRITON_PASS", "PIPELINE"),
        help="passes to run after the last pass of Triton's with that name, or after NAME#2",
    )
    add_load(parser, "a plug-in with passes or dialects")
    repeated("--patterns", metavar="FILE", help="PDL patterns to apply before the pipeline")
    add("--check", action="store_true", help="refuse a kernel in which check-sync finds a fault")
    repeated(
        "--assume",
        metavar="[KERNEL:]FACT",
        help="for --check: a fact about integer arguments, such as 'matmul: K %% 64 == 0'",
    )
    add("--baseline", metavar="FILE", help="for --check: silence the reports that this file lists")
    add("--validate", action="store_true", help="refuse a kernel whose values a pass has changed")
    add("--report", action="store_true", help="say why each kernel is slow, as warploom report")
    add("--remarks", action="store_true", help="say why each rewrite fired or did not")
    add("--cpu", action="store_true", help="use no GPU: run each kernel in the interpreter")
    add("--arch", type=int, choices=GPUS, help="the GPU that --cpu stands in for; by default 90")
    add_interpreter_options(parser)
    add(
        "--configs",
        type=int,
        metavar="N",
        help="the good configurations of an autotuner that --cpu tries: 1, or 8 with --check",
    )
    add("--dump", metavar="DIR", help="keep each kernel's final .ttgir and its launch there")


def block_options(args: Namespace) -> dict[str, Any]:
    """As `blocks.opened` takes them."""
    if not args.cpu and (args.arch or args.no_checks or args.budget is not None):
        raise CommandError("--arch, --no-checks and --budget need --cpu")
    if not args.cpu and args.configs is not None:
        raise CommandError("--configs needs --cpu")
    if not args.check and (args.assume or args.baseline is not None):
        raise CommandError("--assume and --baseline need --check")
    return {
        "pipeline": ",".join(args.pass_pipeline),
        "synced": ",".join(args.synced),
        "check": args.check,
        "assume": args.assume,
        "baseline": args.baseline,
        "remarks": args.remarks,
        "cpu": Cpu(args.arch or 90, not args.no_checks, args.budget, args.configs)
        if args.cpu
        else None,
        "dump": args.dump,
        "at": args.at,
        "after": args.after,
        "validates": args.validate,
        "optimizes": args.optimize,
        "plan": args.plan,
        "reports": args.report,
    }
