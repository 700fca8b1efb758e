"""Compares two modules, for the API, the commands and `--validate`."""

import re
import shlex
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xdsl.ir import Operation

from ..dialects import tt
from ..interpreter.comparison.cases import Choices
from ..interpreter.comparison.search import BUDGET, Budget, Comparison, Search, cannot_tell
from ..interpreter.faults import NoMeaning, WrongArguments
from ..interpreter.launch import Kernel
from ..ir.structure import is_kernel
from ..syntax.diagnostics import Diagnostic
from .interpreting import launch_in
from .options import as_operand, number

_OVERLAP = re.compile(r"%?([^=\s]+)=%?(.+?)([+-]\d{1,10})?")


def overlap_of(text: str) -> tuple[str, str, int]:
    if (match := _OVERLAP.fullmatch(text)) is None:
        raise WrongArguments(f"an overlap is A=B or A=B+ELEMENTS, not '{text}'")
    return match[1], match[2], int(match[3] or 0)


def _kernels(module: Operation) -> list[str]:
    functions = (op for op in module.walk() if isinstance(op, tt.FuncOp) and op.body.blocks)
    return [function.sym_name.data for function in functions if is_kernel(function)]


def _pairs(before: Operation, after: Operation, name: str | None) -> Iterator[tuple[str, str]]:
    old, new = _kernels(before), _kernels(after)
    if name is None and len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    for each in old if name is None else [name]:
        if each not in new and name is None:
            raise WrongArguments(f"the second module has no kernel '{each}'")
        yield each, each


def compare(
    before: Operation,
    after: Operation,
    kernel: str | None = None,
    choices: Choices = Choices(),  # noqa: B008
    *,
    exact: bool = False,
    budget: float | None = None,
) -> Comparison:
    """Several kernels share the budget. The first that differs gives the verdict."""
    seconds, pairs = BUDGET if budget is None else budget, list(_pairs(before, after, kernel))
    if not seconds > 0:
        raise WrongArguments(f"the budget is a number of seconds above 0, not {seconds}")
    if not pairs:
        return cannot_tell(before, "there is no kernel of Triton's to run")
    found: list[Comparison] = []
    shared = Budget(seconds, time.monotonic() + seconds, 1 / len(pairs))
    for old, new in pairs:
        first, second = Kernel(before, old), Kernel(after, new)
        try:
            each = Search(first, second, choices, exact, shared).result()
        except NoMeaning as error:
            each = cannot_tell(first.op, str(error))
        each = replace(
            each, summary=f"'{old}': {each.summary}", kernel=old if pairs[1:] else kernel
        )
        if each.verdict == "different":
            return each
        found.append(each)
    worst = next((each for each in found if each.verdict == "unknown"), found[0])
    return replace(worst, summary="\n".join(each.summary for each in found))


def flags_to_repeat(comparison: Comparison) -> list[str]:
    """Those of `warploom compare` that pick the input on which the kernels differ."""
    if (choices := comparison.repeat) is None:
        return []
    words = ["--kernel", comparison.kernel] if comparison.kernel else []
    words += ["--case", str(choices.number)]
    words += ["--grid", ",".join(map(str, choices.grid))] if choices.grid else []
    words += ["--programs", ",".join(map(str, choices.programs))]
    for name, value in choices.arguments.items():
        words += ["--arg", f"{name}={str(value).lower()}"]
    for name, other, shift in choices.overlaps:
        words += ["--overlap", f"{name}={other}{f'{shift:+}' if shift else ''}"]
    return words


def with_command(comparison: Comparison, files: Sequence[str], flags: Iterable[str]) -> Comparison:
    """Adds a note on how to see a difference again."""
    if comparison.repeat is None or (diagnostic := comparison.diagnostic) is None:
        return comparison
    words = ["warploom", "compare", *map(as_operand, files), *flags, *flags_to_repeat(comparison)]
    note = Diagnostic("note", f"to repeat it: {shlex.join(words)}")
    return replace(comparison, diagnostic=diagnostic._replace(notes=(*diagnostic.notes, note)))


def choices_of(launch: Any, arguments: Mapping[str, Any] | None, overlap: Iterable[str]) -> Choices:
    texts = [overlap] if isinstance(overlap, str) else overlap
    return Choices(launch, dict(arguments or {}), tuple(map(overlap_of, texts)))


def chosen_by(args: Namespace, ir_path: str) -> Choices:
    """What the options of `add_comparison_options` fix."""
    try:
        fixed = {name: number(text) for name, text in args.arg or ()}
    except ValueError as error:
        raise WrongArguments(f"--arg takes a number: {error}") from None
    launch = launch_in(args.launch, ir_path) if args.launch else None
    return choices_of(launch, fixed, args.overlap or ())
