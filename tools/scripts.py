"""Runs a user's script inside a block of the hook, as `python` would run it."""

import argparse
import atexit
import os
import runpy
import sys
import traceback
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress

from .process import CommandError
from .triton_hook.hook import Hook, HookError
from .triton_hook.validating import validate_the_rest


def add_script(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", dest="is_module", action="store_true", help="SCRIPT is a module, as in python -m")
    add("command", nargs=argparse.REMAINDER, metavar="SCRIPT ARGS")
    parser.usage = "%(prog)s [OPTIONS] SCRIPT [ARGS...]"


def run_script(program: str, args: argparse.Namespace, block: AbstractContextManager[Hook]) -> int:
    """`block` stays open until Python exits. Gives the exit status."""
    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CommandError("name a script to run")
    script, *arguments = command
    if not args.is_module and not os.path.exists(script):
        hint = ": leave out 'python'" if script.startswith("python") and arguments else ""
        raise CommandError(f"cannot run '{script}': no such file{hint}")
    this_run = _Run(program)
    atexit.register(this_run.end)
    try:
        this_run.hook = this_run.block.enter_context(block)
        this_run.status = _as_python(script, arguments, args.is_module)
    except HookError as error:
        this_run.show([str(error)])
    return this_run.report_failures()


class _Run:
    """Lasts until Python exits: threads and children may compile after the script's last line."""

    def __init__(self, program: str) -> None:
        self._program = program
        self.block = ExitStack()
        self.hook: Hook | None = None
        self.status = 1
        self._shown: set[str] = set()
        self._process = os.getpid()

    def show(self, failures: Iterable[str]) -> None:
        for failure in failures:
            if failure not in self._shown:
                self._shown.add(failure)
                print(f"{self._program}: error: {failure}", file=sys.stderr)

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
        options = self.hook.options
        if (
            (options.check or options.remarks or options.reports)
            and not self.hook.kernels
            and not self.status
        ):
            print(f"{self._program}: warning: Triton compiled no kernel", file=sys.stderr)
        self.block.close()
        if self.status != returned:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(self.status)  # the only way left to change it


def _as_python(script: str, arguments: list[str], is_module: bool) -> int:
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
