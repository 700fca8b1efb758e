"""Print the variables that hook each Python that is started with them, as warploom run would.

It is for a program that cannot be wrapped, such as a server:

    variables=$(warploom env -O) && eval "$variables" && python server.py

The output can be stored. `unset WARPLOOM_HOOK` ends its effect.
"""

import argparse
import shlex
import sys
from contextlib import redirect_stdout

from .. import children
from ..process import CommandError, write_output
from ..toolchain import Toolchain
from ..triton_hook.blocks import new_hook
from ..triton_hook.flags import add_hook_options, block_options
from ..triton_hook.hook import HookError
from ..triton_hook.stored import to_text


def configure(parser: argparse.ArgumentParser) -> None:
    add_hook_options(parser)


def run(args: argparse.Namespace) -> int:
    children.adopt("")  # the variables that are to be replaced may no longer work
    with redirect_stdout(sys.stderr):  # a shell must not run what a plug-in prints
        toolchain = Toolchain(args.load, args.patterns)
        try:
            new_hook(toolchain, **block_options(args))  # to fail now, and not in the server
        except HookError as error:
            raise CommandError(error) from None
    write_output(
        "-",
        f"export {children.VARIABLE}={shlex.quote(to_text(args, toolchain))}\n"
        f'export PYTHONPATH={shlex.quote(children.STARTUP)}"${{PYTHONPATH:+:$PYTHONPATH}}"\n',
    )
    return 0
