"""The options that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .process import CommandError

if TYPE_CHECKING:
    from argparse import ArgumentParser

RELEASE_HELP = "The Triton that the IR is for, such as 3.8; by default, all that it may be from"


def triton_release(version: str) -> str:
    from ..ir.release import Release

    try:
        return str(Release.named(version))
    except ValueError as error:
        raise CommandError(f"--triton-release: {error}") from None


def add_triton_release(parser: ArgumentParser) -> None:
    text = RELEASE_HELP[0].lower() + RELEASE_HELP[1:]
    parser.add_argument("--triton-release", type=triton_release, metavar="VERSION", help=text)


def add_load(parser: ArgumentParser, help: str = "a plug-in") -> None:
    parser.add_argument("--load", action="append", default=[], metavar="FILE_OR_MODULE", help=help)


def add_pipeline(parser: ArgumentParser, help: str) -> None:
    names = "-p", "--pass-pipeline"
    parser.add_argument(*names, action="append", default=[], metavar="PIPELINE", help=help)


def numbers(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.replace("x", ",").split(","))


def number(text: str) -> int | float:
    if text in ("true", "false"):
        return text == "true"
    try:
        return int(text, 0)
    except ValueError:
        return float(text)


def assignment(text: str) -> tuple[str, str]:
    from argparse import ArgumentTypeError

    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return name.removeprefix("%"), value


def as_operand(path: str) -> str:
    """For a command line that we print, where a name with a dash in front would be a flag."""
    return f"./{path}" if path.startswith("-") and path != "-" else path


def add_comparison_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--exact", action="store_true", help="demand equal bits, and allow for no rounding")
    add("--strict", action="store_true", help="give status 1 if it cannot tell")
    add("--launch", metavar="FILE", help="take the grid and the sizes from a recorded launch")
    add("--arg", type=assignment, metavar="NAME=NUMBER", help="fix an argument", **repeated)
    add("--overlap", metavar="A=B[+N]", help="let A point to element N of B's memory", **repeated)
    add("--budget", type=float, metavar="SECONDS", help="when to give up: 50")


def add_interpreter_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--no-checks", action="store_true", help="look for no races, overflows or undefined values")
    add("--budget", type=int, metavar="OPS", help="what one program may run in loops: 2,000,000")
