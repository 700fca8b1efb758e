"""Run a Python script, with passes on each kernel that Triton compiles.

The script needs no change, and what follows its name is its own command line:

    warploom run -p 'insert-proxy-fences{replace=true}' train.py --steps 10
"""

import argparse
import atexit
import os
import runpy
import sys
import traceback
from contextlib import ExitStack

from ..process import CommandError
from ..triton_hook import HookError, rewriting


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-p",
        "--pass-pipeline",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="passes to run on the final TTGIR",
    )
    add(
        "--synced",
        action="append",
        default=[],
        metavar="PIPELINE",
        help="passes to run after Triton has placed its barriers (Triton 3.9)",
    )
    add(
        "--load",
        action="append",
        default=[],
        metavar="FILE_OR_MODULE",
        help="a plug-in with passes or dialects",
    )
    add(
        "--patterns",
        action="append",
        default=[],
        metavar="FILE",
        help="PDL patterns to apply before the pipeline",
    )
    add("--check", action="store_true", help="refuse a kernel in which check-sync finds a fault")
    add("--remarks", action="store_true", help="say why each rewrite fired or did not")
    add("-m", dest="is_module", action="store_true", help="SCRIPT is a module, as in python -m")
    add("command", nargs=argparse.REMAINDER, metavar="SCRIPT ARGS")
    parser.usage = "%(prog)s [OPTIONS] SCRIPT [ARGS...]"


def run(args: argparse.Namespace) -> int:
    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CommandError("name a script to run")
    script, *arguments = command
    if not args.is_module and not os.path.exists(script):
        hint = ": leave out 'python'" if script.startswith("python") and arguments else ""
        raise CommandError(f"cannot run '{script}': no such file{hint}")
    block = ExitStack()
    atexit.register(block.close)  # the script's threads may compile after its last line
    try:
        hook = block.enter_context(
            rewriting(
                ",".join(args.pass_pipeline),
                synced=",".join(args.synced),
                load=args.load,
                patterns=args.patterns,
                check=args.check,
                remarks=args.remarks,
            )
        )
        status = _run_script(script, arguments, args.is_module)
    except HookError as error:
        raise CommandError(error) from None
    if hook.failures and not status:  # the script caught the exception
        raise CommandError(hook.failures[0])
    if (args.check or args.remarks) and not hook.kernels and not status:
        print("warploom run: warning: Triton compiled no kernel in this process", file=sys.stderr)
    return status


def _run_script(script: str, arguments: list[str], is_module: bool) -> int:
    """As `python` would: the same `sys.argv`, `sys.path`, exit status and traceback."""
    sys.argv = [script, *arguments]
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script))
    try:
        if is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except SystemExit as exit:
        if exit.code:
            raise
    except HookError:
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_globals.get("__name__") in (
            __name__,
            "runpy",
        ):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0
