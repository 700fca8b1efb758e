"""Run a kernel's IR on the CPU, and show or save what it computes.

    warploom interpret add.ttgir --grid 4 --arg x=x.npy --arg out=zeros:4096 --arg n=4000
    warploom interpret add.ttgir --launch add.launch.json --print %sum --program 3

An argument is a number, a list such as [1,2,3], zeros:SHAPE, range:SHAPE, random:SHAPE or a .npy
file, which is never changed. With no --print or --save, the arrays that it may write are printed.
"""

import argparse
import io
import json
import os
import sys
from math import prod
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

from ...interpreter.faults import NoMeaning, WrongArguments
from ...syntax import chunks
from ...syntax.diagnostics import DiagnosticError
from ...syntax.files import read_source
from ..options import (
    add_interpreter_options,
    add_load,
    add_triton_release,
    assignment,
    number,
    numbers,
)
from ..process import CommandError, write_output
from ..progress import ProgressLine
from ..toolchain import Toolchain

if TYPE_CHECKING:
    from xdsl.ir import Operation

    from ...interpreter.elements import DType

_MOST_ELEMENTS = 1 << 30


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="TTIR or TTGIR at any stage, or - for standard input")
    add("--grid", type=numbers, metavar="X[,Y,Z]", help="by default, one program")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--arg",
        type=assignment,
        metavar="NAME=VALUE",
        help="an argument, by its name in the IR",
        **repeated,
    )
    add(
        "--launch",
        metavar="FILE",
        help="run the first, middle and last programs of a recorded launch",
    )
    add("--kernel", metavar="NAME", help="the tt.func to run, if there are several")
    add(
        "--print",
        metavar="%VALUE",
        help="show this value each time that it is computed; * stands for any text",
        **repeated,
    )
    add("--program", type=numbers, default=(0,), metavar="X[,Y,Z]", help="whose values to show")
    add(
        "--save",
        type=assignment,
        metavar="NAME=FILE",
        help="write an argument as .npy afterwards",
        **repeated,
    )
    add("--schedule", choices=("eager", "lazy"), help="only this one; by default both are compared")
    add("--split-input-file", action="store_true", help="run each part between // ----- lines")
    add_interpreter_options(parser)
    add_load(parser)
    add_triton_release(parser)


def run(args: argparse.Namespace) -> int:
    toolchain, source = Toolchain(args.load), read_source(args.file)
    if args.launch and (args.arg or args.save or args.grid):
        raise CommandError(
            "--launch takes the place of --grid and --arg, and has no data to --save"
        )
    status = 0
    for part in [c.source for c in chunks.split(source)] if args.split_input_file else [source]:
        try:
            with toolchain.plugins.blamed():
                _run(toolchain.parse(part, triton_release=args.triton_release), args)
        except DiagnosticError as error:
            sys.stdout.flush()
            print(error, file=sys.stderr)
            status = 1
        except WrongArguments as error:
            raise CommandError(error) from None
    return status


def _run(module: "Operation", args: argparse.Namespace) -> None:
    import numpy as np

    from ...interpreter.arguments import checked_grid, checked_program, names_of
    from ...interpreter.launch import BUDGET, Kernel
    from ...interpreter.state import program_number
    from ..interpreting import read_launch, watcher

    kernel = Kernel(module, args.kernel)
    values = dict(zip(names_of(kernel.op), kernel.slices.arguments, strict=True))
    given = {name: _argument(name, text, values.get(name)) for name, text in args.arg}
    inputs = {os.path.realpath(path) for path in (args.file, *(text for _, text in args.arg))}
    for name, path in args.save:
        if not isinstance(given.get(name), np.ndarray):
            raise CommandError(f"--save: '{name}' is not an array that an --arg gives")
        if path == "-" or os.path.realpath(path) in inputs:
            raise CommandError(f"--save: '{path}' is no place for an array: it is an input")
    case = read_launch(args.launch, kernel, args.file) if args.launch else None
    grid = case.grid if case else checked_grid(args.grid or 1)
    chosen = checked_program(args.program, grid) if args.print else (0, 0, 0)
    options = watcher(module, args.print, chosen, _show)
    options |= {"checks": not args.no_checks, "schedule": args.schedule, "print": print}
    options["budget"] = BUDGET if args.budget is None else args.budget
    with ProgressLine(f"running '{kernel.op.symbol}'") as progress:
        if case is None:
            kernel.launch(grid, given, progress=progress, **options)
        else:
            own = program_number(chosen, grid)
            programs = sorted({*case.programs, *[own] * bool(args.print)})
            kernel.launch_bound(
                case.grid, programs, case.bind(kernel), progress=progress, **options
            )
            print(f"ran {len(programs)} of {prod(grid)} programs, on made-up data")
    for name, path in args.save:
        np.save(content := io.BytesIO(), given[name])
        write_output(path, content.getvalue())
    for name, array in given.items() if not args.save and not args.print else ():
        if values[name] in kernel.written and isinstance(array, np.ndarray):
            _show(name, array)


def _show(name: str, value: Any) -> None:
    """On one line, with the fewest digits that tell a float from its neighbours."""
    import numpy as np

    def spelled(x: object) -> str:
        return str(x).lower() if type(x) is np.bool_ else str(x)

    formats: Any = {"all": spelled}
    text = (
        "(a token)"
        if value is None
        else np.array2string(value, sys.maxsize, separator=", ", formatter=formats, threshold=4096)
    )
    print(f"{name} = {' '.join(text.split())}")


def _argument(name: str, text: str, value: Any) -> Any:
    import numpy as np

    from ...interpreter.arguments import element_dtype
    from ...interpreter.slices import is_address

    kind, _, shape = text.partition(":")
    try:
        if value is None or not is_address(value):
            return number(text)
        if kind in ("zeros", "range", "random"):
            return _filled(kind, numbers(shape), element_dtype(value), seed=name)
        if text.startswith("["):
            return _listed(text, element_dtype(value))
        with open(text, "rb") as file:
            return np.lib.format.read_array(file)
    except NoMeaning as error:
        raise CommandError(f"--arg {name}: {error}") from None
    except OSError as error:
        raise CommandError(f"--arg {name}: cannot read '{text}': {error.strerror}") from None
    except (ValueError, TypeError, TokenError, OverflowError, RecursionError) as error:
        if value is None:
            return text  # the launch says which names there are
        reason = "it is no .npy file of numbers" if os.path.exists(text) else error
        raise CommandError(
            f"--arg {name}: '{text}' is no value for a {value.type}: {reason}"
        ) from None


def _filled(kind: str, shape: tuple[int, ...], dtype: "DType", seed: str) -> Any:
    import numpy as np

    if min(shape) < 0 or prod(shape) > _MOST_ELEMENTS:
        raise ValueError(f"it may have up to {_MOST_ELEMENTS:,} elements, and no negative size")
    if kind == "zeros":
        return np.zeros(shape, dtype)
    chance = np.random.default_rng(list(seed.encode(errors="replace")))
    with np.errstate(over="ignore"):
        if kind == "range":
            return np.arange(prod(shape), dtype=np.int64).astype(dtype).reshape(shape)
        if dtype.kind in "ib":
            return chance.integers(2 if dtype.kind == "b" else 100, size=shape, dtype=dtype)
        return chance.standard_normal(shape).astype(dtype)


def _listed(text: str, dtype: "DType") -> Any:
    """Floats are rounded. Integers are signless, and must fit."""
    import numpy as np

    listed = np.array(json.loads(text.replace("nan", "NaN").replace("inf", "Infinity")), object)
    if not all(isinstance(each, int | float) for each in listed.flat):
        raise ValueError("it is no list of numbers, or of such lists of one length")
    if dtype.kind not in "ib":
        with np.errstate(over="ignore"):
            return listed.astype(float).astype(dtype)
    count = 2 if dtype.kind == "b" else 256**dtype.itemsize
    for each in listed.flat:
        if isinstance(each, float) or not -count // 2 <= each < count:
            raise ValueError(f"an element cannot hold {each}")
    return (listed % count).astype(np.uint64).astype(dtype)
