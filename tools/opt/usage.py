"""The text of `--help`."""

from dataclasses import MISSING, Field
from typing import Any

from ...passes.registry import PassRegistry
from ...rewriting.pass_options import options_of
from .arguments import FLAGS

_INTRODUCTION = """\
usage: warploom-opt [FILE | -] [-o FILE] [--PASS[='option=value ...']]... [options]

Reads MLIR, runs passes on it in the order given, and prints it.
"""


def usage(registry: PassRegistry) -> str:
    options = [
        (f"  {'-' if len(name) == 1 else '--'}{name} {flag.value or ''}", flag.help)
        for name, flag in FLAGS.items()
    ]
    passes: list[tuple[str, str]] = []
    for name in registry.names():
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
    return "\n".join(lines)


def _default(field: Field[Any]) -> str:
    default: object = field.default
    if default is MISSING or default is None or default in ("", ()):
        return "..."
    return str(default).lower() if isinstance(default, bool) else str(default)
