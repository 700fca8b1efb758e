"""The text of `--help`."""

from collections.abc import Iterator
from dataclasses import MISSING, Field
from typing import Any

from ...rewriting.pass_options import options_of
from ...rewriting.pipeline import find_pass
from ..triton_passes.registry import WithTriton, installed
from .arguments import FLAGS

_INTRODUCTION = """\
usage: warploom-opt [FILE | -] [-o FILE] [--PASS[='option=value ...']]... [options]

Reads MLIR, runs passes on it in the order given, and prints it.
"""


def usage(registry: WithTriton) -> str:
    options = [
        (f"  {'-' if len(name) == 1 else '--'}{name} {flag.value or ''}", flag.help)
        for name, flag in FLAGS.items()
    ]
    passes: list[tuple[str, str]] = []
    for name in registry.own_names():
        if (pass_class := registry.find(name)) is not None:
            passes.append((f"  --{name}", (pass_class.__doc__ or "").strip().partition("\n")[0]))
            passes += (
                (f"      {option}={_default(field)}", field.metadata.get("help", ""))
                for option, field in options_of(pass_class).items()
            )
    width = max(len(left) for left, _ in options + passes) + 2
    lines = [_INTRODUCTION]
    for heading, rows in (("Passes, with their options' defaults:", passes), ("Options:", options)):
        lines += [heading, *(f"{left:{width}}{right}".rstrip() for left, right in rows), ""]
    return "\n".join([*lines, *_of_triton(registry), ""])


def _of_triton(registry: WithTriton) -> Iterator[str]:
    if installed().absence:
        yield "Where Triton is installed, its passes can be named too."
        return
    yield f"Passes of Triton {installed().version}, with the options that can be set:"
    for name in registry.triton_names():
        fields = options_of(find_pass(name, registry)).items()
        settable = (
            f"{key}={_default(each)}" for key, each in fields if isinstance(each.type, type)
        )
        yield " ".join([f"  --{name}", *settable])


def _default(field: Field[Any]) -> str:
    default: object = field.default
    if default is MISSING or default is None or default in ("", ()):
        return "..."
    return str(default).lower() if isinstance(default, bool) else str(default)
