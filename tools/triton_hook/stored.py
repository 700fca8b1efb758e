"""What `warploom env` prints: a block with no parent, which each process opens for itself.

    {"version": 1, "run": ["--load=/home/me/mine.py", "--pass-pipeline=mine"], "path": ["/home/me"]}

Users store this. So it holds only the options of `warploom run`, which every release keeps, and
the folders that plug-ins import from. It holds no digest, and nothing that is temporary.
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from typing import Any, NoReturn

from ..process import CommandError
from ..toolchain import Toolchain
from .flags import add_hook_options, block_options
from .user_code import is_library

VERSION = 1


class _Parser(ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        add_hook_options(self)

    def error(self, message: str) -> NoReturn:
        raise CommandError(message)


def to_text(args: Namespace, toolchain: Toolchain) -> str:
    for path in args.patterns:
        if not os.path.isfile(path):
            raise CommandError(f"'{path}' is not a file that another process could read")
    values: dict[str, Any] = vars(args) | {"load": list(toolchain.plugins.named)}
    values["patterns"] = list(map(os.path.abspath, args.patterns))
    for name in ("plan", "dump", "baseline"):
        values[name] = values[name] and os.path.abspath(values[name])
    words: list[str] = []
    for name, default in vars(_Parser().parse_args([])).items():
        if (value := values[name]) != default:
            words += _words(f"--{name.replace('_', '-')}", value)
    whole = {"version": VERSION, "run": words}
    if args.load:
        folders = map(os.path.abspath, sys.path[not sys.flags.safe_path :])
        whole["path"] = [
            f for f in dict.fromkeys(folders) if os.path.isdir(f) and not is_library(f)
        ]
    return json.dumps(whole)


def _words(flag: str, value: Any) -> list[str]:
    match value:
        case True:
            return [flag]
        case [[_, _], *_]:
            return [word for pair in value for word in (flag, *pair)]
        case [*each]:
            return [f"{flag}={one}" for one in each]
        case _:
            return [f"{flag}={value}"]


def from_json(whole: dict[str, Any]) -> tuple[Toolchain, dict[str, Any]]:
    """Loads the plug-ins as they are now. Also gives the options for `blocks.opened`."""
    if whole.get("version") != VERSION:
        raise CommandError(f"its version is {whole.get('version')}, and warploom reads {VERSION}")
    words, path = whole["run"], whole.get("path", [])
    if not all(type(each) is list and set(map(type, each)) <= {str} for each in (words, path)):
        raise CommandError("'run' and 'path' are lists of strings")
    args = _Parser().parse_args(words)
    sys.path += [folder for folder in path if folder not in sys.path]
    return Toolchain(args.load, args.patterns), block_options(args)
