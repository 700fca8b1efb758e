"""Run a Python script, with passes on each kernel that Triton compiles, or with no GPU.

The script needs no change, and what follows its name is its own command line:

    warploom run -p 'insert-proxy-fences{replace=true}' train.py --steps 10
    warploom run --cpu -m pytest tests/
"""

import argparse
import atexit
import os
import runpy
import sys
import traceback
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from ..options import add_interpreter_options, add_load
from ..process import CommandError
from ..toolchain import Toolchain
from ..triton_hook.blocks import opened
from ..triton_hook.cpu.gpus import GPUS
from ..triton_hook.hook import Cpu, Hook, HookError
from ..triton_hook.validating import validate_the_rest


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
        "--at",
        action="append",
        default=[],
        nargs=2,
        metavar=("STAGE", "PIPELINE"),
        help="passes to run at a stage: ttir, ttgir or synced",
    )
    add(
        "--after",
        action="append",
        default=[],
        nargs=2,
        metavar=("TRITON_PASS", "PIPELINE"),
        help="passes to run after the last pass of Triton's with that name, or after NAME#2",
    )
    add_load(parser, "a plug-in with passes or dialects")
    add(
        "--patterns",
        action="append",
        default=[],
        metavar="FILE",
        help="PDL patterns to apply before the pipeline",
    )
    add("--check", action="store_true", help="refuse a kernel in which check-sync finds a fault")
    add("--validate", action="store_true", help="refuse a kernel whose values a pass has changed")
    add("--remarks", action="store_true", help="say why each rewrite fired or did not")
    add("--cpu", action="store_true", help="use no GPU: run each kernel in the interpreter")
    add("--arch", type=int, choices=GPUS, help="the GPU that --cpu stands in for; by default 90")
    add_interpreter_options(parser)
    add("--dump", metavar="DIR", help="keep each kernel's final .ttgir and its launch there")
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
    if not args.cpu and (args.arch or args.no_checks or args.budget is not None):
        raise CommandError("--arch, --no-checks and --budget need --cpu")
    this_run = _Run()
    atexit.register(this_run.end)
    try:
        this_run.hook = this_run.block.enter_context(
            opened(
                Toolchain(args.load, args.patterns),
                ",".join(args.pass_pipeline),
                ",".join(args.synced),
                check=args.check,
                remarks=args.remarks,
                cpu=Cpu(args.arch or 90, not args.no_checks, args.budget) if args.cpu else None,
                dump=args.dump,
                at=args.at,
                after=args.after,
                validate=args.validate,
            )
        )
        this_run.status = _run_script(script, arguments, args.is_module)
    except HookError as error:
        this_run.show([str(error)])
    return this_run.report_failures()


class _Run:
    """Lasts until Python exits: threads and children may compile after the script's last line."""

    def __init__(self) -> None:
        self.block = ExitStack()
        self.hook: Hook | None = None
        self.status = 1
        self._shown: set[str] = set()
        self._process = os.getpid()

    def show(self, failures: Iterable[str]) -> None:
        for failure in failures:
            if failure not in self._shown:
                self._shown.add(failure)
                print(f"warploom run: error: {failure}", file=sys.stderr)

    def report_failures(self) -> int:
        """Also those that the script caught, or that a child kept to itself. Gives the status."""
        if self.hook is not None:
            self.show([*self.hook.take_child_failures(), *self.hook.failures])
            if self._shown:
                self.status = self.status or 1
        return self.status

    def end(self) -> None:
        if self.hook is None or self._process != os.getpid():
            return
        returned = self.status
        with suppress(HookError):  # it is among the failures
            validate_the_rest(self.hook)
        self.report_failures()
        if (self.hook.check or self.hook.remarks) and not self.hook.kernels and not self.status:
            print("warploom run: warning: Triton compiled no kernel", file=sys.stderr)
        self.block.close()
        if self.status != returned:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(self.status)  # the only way left to change it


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
