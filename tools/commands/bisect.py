"""Find the pass of the installed Triton that changes what a kernel computes.

    warploom bisect kernel.ttir --arch 90 --num-warps 4 --num-stages 3
    warploom bisect train.py --steps 1

If there is one, the last line is its name, the IR before and after it is kept, and the status is 1.
A script's kernels are compared on their real launches, and what follows its name is its own.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...interpreter.faults import WrongArguments
from ...syntax.chunks import only_module
from ...syntax.files import read_source
from ...syntax.source import Source
from ..options import add_comparison_options
from ..process import CommandError, write_output
from ..triton_hook.cpu.gpus import GPUS
from ..triton_hook.hook import HookError
from ..triton_passes.registry import installed
from ..triton_passes.steps import FROM_GLUON, TO_TTIR

if TYPE_CHECKING:
    from ...interpreter.comparison.search import Verdict
    from ..bisection.report import Settings

_FOR_FILES = ("num_warps", "num_stages", "num_ctas", "launch", "arg", "overlap")
_MODULE_ATTRIBUTE = r'(?m)^\s*module\b.*\bttg\.{}"? = "?(?:cuda:)?(\d{{1,4}})'


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--arch", type=int, choices=GPUS, help="the GPU to compile for; by default 90")
    add("--num-warps", type=int, choices=[1, 2, 4, 8, 16, 32], help="by default 4")
    add("--num-stages", type=int, choices=range(33), metavar="N", help="by default 3")
    add("--num-ctas", type=int, choices=[1, 2, 4, 8, 16], help="by default 1")
    add("--cpu", action="store_true", help="run a script in the interpreter even if there is a GPU")
    add("--keep", metavar="DIR", help="keep the IR in a new folder there, not in a temporary one")
    add_comparison_options(parser)
    add("-m", dest="is_module", action="store_true", help="SCRIPT is a module, as in python -m")
    add("command", nargs=argparse.REMAINDER, metavar="FILE | SCRIPT ARGS")
    parser.usage = "%(prog)s FILE.ttir [OPTIONS]\n       %(prog)s [OPTIONS] SCRIPT.py [ARGS...]"
    parser.set_defaults(parser=parser)


def run(args: argparse.Namespace) -> int:
    from ..bisection.report import Settings

    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CommandError("name a file of TTIR, or a script")
    is_script = args.is_module or command[0].endswith(".py")
    if not is_script and args.parser.parse_args(command[1:], args).command:
        raise CommandError(f"expected one file or a script, but got '{command[0]}' and more")
    if args.budget is not None and not args.budget > 0:
        raise CommandError(f"the budget is a number of seconds above 0, not {args.budget}")
    if args.keep is not None and os.path.lexists(args.keep) and not os.path.isdir(args.keep):
        raise CommandError(f"cannot keep the IR in '{args.keep}': it is no folder")
    settings, is_sure = Settings(args.exact, args.budget, args.keep), True
    try:
        for verdict in (_of_script if is_script else _of_file)(command, args, settings):
            if verdict == "different":
                return 1
            is_sure &= verdict == "same"
    except (WrongArguments, HookError) as error:
        raise CommandError(error) from None
    write_output("-", f"no pass {'changes' if is_sure else 'was seen to change'} the values\n")
    return int(args.strict and not is_sure)


def _of_file(command: list[str], args: argparse.Namespace, settings: Settings) -> Iterator[Verdict]:
    from ..bisection.history import history_of
    from ..bisection.report import Bisection
    from ..comparing import chosen_by

    source, choices = only_module(read_source(command[0])), chosen_by(args, command[0])
    installed().require("bisecting")
    if re.search(r"\.ttgir(\.mlir)?$", source.name):
        raise CommandError(
            f"'{source.name}' has been through the passes: give its .source or .ttir"
        )
    # Only Gluon's front end gives a module its warps and its GPU.
    warps, arch = (_attribute(source, name) for name in ("num-warps", "target"))
    if warps and not source.name.endswith((".source", ".glir")):
        message = "the module has warps, so it is taken for Gluon's: of others, give the TTIR"
        print(f"warploom bisect: note: {message}", file=sys.stderr)
    given = {name: getattr(args, name) for name in ("num_warps", "num_stages", "num_ctas")}
    options = {name: value for name, value in given.items() if value is not None}
    # Triton counts lines from the start of what it is given.
    source = source.part("\n" * (source.first_line - 1) + source.text, 1)
    history = history_of(source, args.arch or arch or 90, options, FROM_GLUON if warps else TO_TTIR)
    name = re.search(r"tt\.func public @([\w.$]+)", history.versions[0].text)
    bisection = Bisection(name[1] if name else "kernel", history, settings)
    if args.launch or args.arg or args.overlap:
        bisection.check(choices := bisection.renamed(choices, source))
    yield bisection.verdict([choices])


def _attribute(source: Source, name: str) -> int | None:
    match = re.search(_MODULE_ATTRIBUTE.format(name), source.text)
    return match and int(match[1])


def _of_script(
    command: list[str], args: argparse.Namespace, settings: Settings
) -> Iterator[Verdict]:
    from ...interpreter.comparison.cases import Choices
    from ..bisection.history import history_of
    from ..bisection.report import Bisection
    from ..bisection.scripts import record
    from ..triton_passes.child import ask

    if fixed := next((name for name in _FOR_FILES if getattr(args, name) not in (None, [])), None):
        raise CommandError(f"--{fixed.replace('_', '-')} is for a file: a script has its own")
    if not args.is_module and not os.path.isfile(command[0]):
        raise CommandError(f"cannot run '{command[0]}': no such file")
    installed().require("bisecting")
    on_cpu = args.cpu or args.arch or ask("has_gpu").items != [True]
    python = ["-m" if args.is_module else "--", *command]
    status, kernels = record(python, (args.arch or 90) if on_cpu else None)
    if not kernels:
        ending = f", and ended with status {status}" if status else ""
        raise CommandError(f"the script compiled no kernel{ending}")
    if status:
        message = f"the script ended with status {status}: these are its kernels up to then"
        print(f"warploom bisect: note: {message}", file=sys.stderr)
    for kernel, launches in kernels:
        source = Source(f"{kernel.name} (source)", kernel.text)
        history = history_of(source, kernel.arch, kernel.options, kernel.first)
        choices = [Choices(launch) for launch in launches] or [Choices()]
        yield Bisection(kernel.name, history, settings).verdict(choices)
