"""`warploom`: each subcommand is the module of its name in `tools/commands`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from . import commands
from .process import CommandError, run_calmly, version


def _command_names() -> list[str]:
    files = os.listdir(os.path.dirname(commands.__file__))
    stems = (file.removesuffix(".py") for file in files if file.endswith(".py"))
    return sorted(stem.replace("_", "-") for stem in stems if not stem.startswith("_"))


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warploom",
        description="Tools for GPU kernels' IR. To run passes on a file, use warploom-opt.",
    )
    parser.add_argument("--version", action="store_true", help="show warploom's version")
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
    arguments = sys.argv[1:] if argv is None else argv
    chosen = [name for name in arguments[:1] if name in _command_names()]
    program = " ".join(["warploom", *chosen])
    return run_calmly(program, lambda: _run(program, chosen, arguments))


def _run(program: str, chosen: Sequence[str], arguments: Sequence[str]) -> int:
    # Imported here, so that Ctrl-C during the imports is quiet too.
    from ..rewriting.pipeline import PipelineError
    from ..syntax.diagnostics import DiagnosticError
    from ..syntax.foreign import origins_shown

    if list(arguments) == ["--version"]:
        print(f"warploom {version()}")
        return 0
    args = _parser(chosen or _command_names()).parse_args(arguments or ["--help"])
    try:
        with origins_shown(lambda warning: print(warning, file=sys.stderr)):
            return args.run_command(args)
    except PipelineError as error:
        raise CommandError(error) from None
    except DiagnosticError as error:
        for diagnostic in error.diagnostics:
            print(diagnostic.from_program(program), file=sys.stderr)
        return 1
