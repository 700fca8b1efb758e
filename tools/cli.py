"""`warploom`: each subcommand is the module of its name in `tools/commands`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..passes.pipeline import PipelineError
from ..syntax.diagnostics import DiagnosticError
from . import commands


def _command_names() -> list[str]:
    files = os.listdir(os.path.dirname(commands.__file__))
    stems = (file.removesuffix(".py") for file in files if file.endswith(".py"))
    return sorted(stem.replace("_", "-") for stem in stems if not stem.startswith("_"))


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warploom",
        description="Tools for GPU kernels' IR. To run passes on a file, use warploom-opt.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        command = import_module(f"{commands.__name__}.{name.replace('-', '_')}")
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.configure(subparser)
        subparser.set_defaults(run_command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    names = _command_names()
    args = _parser(argv[:1] if argv and argv[0] in names else names).parse_args(argv)
    try:
        return args.run_command(args)
    except DiagnosticError as error:
        print(error, file=sys.stderr)
    except (commands.CommandError, PipelineError) as error:
        print(f"warploom {argv[0]}: error: {error}", file=sys.stderr)
    return 1
