"""Runs a user's script inside a block of the hook, as `python` would run it."""

import argparse
import atexit
import builtins
import os
import pkgutil
import runpy
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType

from .process import CommandError
from .triton_hook.hook import Hook, HookError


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
    if not args.is_module:
        script = _located(script, arguments)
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
            self.hook.validate_the_rest()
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


def _located(script: str, arguments: list[str]) -> str:
    """A file, or else a command in Python, such as `torchrun`: this environment's comes first."""
    if os.path.exists(script):
        return script
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if installed := shutil.which(script, path=folders):
        with suppress(OSError), open(installed, "rb") as file:
            if file.read(2) == b"#!" and b"python" in file.readline() + file.readline():
                return installed
    hint = ": leave out 'python'" if script.startswith("python") and arguments else ""
    raise CommandError(f"cannot run '{script}': no such file{hint}")


def _as_python(script: str, arguments: list[str], is_module: bool) -> int:
    """As `python` would: the same `sys.argv`, `sys.path`, exit status and traceback."""
    # It stays when the script has ended, for threads and exit handlers.
    main = sys.modules["__main__"] = ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # under which multiprocessing finds what a worker pickles
        sys.modules["__mp_main__"] = main
    vars(main).update(__builtins__=builtins, __annotations__={})
    run_as_main = vars(runpy)["_run_module_as_main"]  # which is what `python -m` calls
    path = os.path.join(os.getcwd(), script)
    sys.argv = ["-m" if is_module else script, *arguments]
    sys.orig_argv = [sys.executable, *["-m"] * is_module, script, *arguments]
    try:
        if is_module:
            _search_first(os.getcwd())
            run_as_main(script)
        elif pkgutil.get_importer(path) is not None:  # a folder or a zip file
            sys.path[: not sys.flags.safe_path] = [path]
            run_as_main("__main__", alter_argv=False)
        else:
            _search_first(os.path.dirname(os.path.realpath(path)))
            exec(_code_for(main, path), vars(main))
    except SystemExit as exit:
        if exit.code not in (None, 0):
            raise
    except (HookError, CommandError):
        raise
    except BaseException as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        if isinstance(error, RuntimeError) and str(error).startswith("0 active drivers"):
            print(
                "warploom: note: Triton finds no GPU; warploom run --cpu needs none",
                file=sys.stderr,
            )
        if isinstance(error, KeyboardInterrupt):
            raise
        return 1
    return 0


def _search_first(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _code_for(main: ModuleType, path: str) -> CodeType:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise CommandError(f"cannot run '{sys.argv[0]}': {error.strerror}") from None
    is_compiled = content.startswith(MAGIC_NUMBER)
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    code = loader.get_code("__main__") if is_compiled else None
    return code or compile(content, path, "exec", dont_inherit=True)
