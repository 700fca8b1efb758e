"""Run a Python script, with passes on each kernel that Triton compiles, or with no GPU.

The script needs no change, and what follows its name is its own command line:

    warploom run -O train.py
    warploom run -p 'insert-proxy-fences{replace=true}' train.py --steps 10
    warploom run --check torchrun --nproc-per-node 8 train.py
"""

import argparse

from ..scripts import add_script, run_script
from ..toolchain import Toolchain
from ..triton_hook.blocks import opened
from ..triton_hook.flags import add_hook_options, block_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_hook_options(parser)
    add_script(parser)


def run(args: argparse.Namespace) -> int:
    options = block_options(args)
    return run_script("warploom run", args, opened(Toolchain(args.load, args.patterns), **options))
