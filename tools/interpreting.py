"""Runs a module on NumPy arrays, for the API and the commands."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, cast

from xdsl.ir import Operation, SSAValue

from ..interpreter.arguments import checked_grid, checked_program
from ..interpreter.faults import Program, WrongArguments
from ..interpreter.inputs import Case
from ..interpreter.launch import BUDGET, Kernel
from ..interpreter.launches import case_of
from ..syntax.files import json_in, read_source
from .value_names import named_values


def watcher(
    module: Operation,
    names: Sequence[str],
    program: Program,
    show: Callable[[str, Any], None],
) -> dict[str, Any]:
    """The options of a launch that `show` these values of one program. `*` is any text."""
    found: dict[SSAValue, str] = {}
    named = [(name, value) for name, _, value in named_values(module)] if names else []
    for wanted in names:
        pattern = f"%{wanted.removeprefix('%')}"
        matches = {
            value: name if "*" in wanted else wanted
            for name, value in named
            if fnmatchcase(name, pattern) or name == f"{pattern}#0"
        }
        if not matches:
            raise WrongArguments(f"no value is named {wanted}")
        found |= matches

    def tell(value: SSAValue, where: Program, held: Callable[[], Any]) -> None:
        if where == program:
            show(found[value], held())

    return {"watched": found, "watcher": tell} if found else {}


def interpret(
    module: Operation,
    grid: int | Sequence[int],
    arguments: Sequence[Any] | Mapping[str, Any],
    kernel: str | None,
    values: Iterable[str],
    program: Sequence[int],
    budget: int | None,
    **options: Any,
) -> dict[str, list[Any]]:
    names = [values] if isinstance(values, str) else list(values)
    seen: dict[str, list[Any]] = {name: [] for name in names if "*" not in name}
    chosen = checked_program(program, checked_grid(grid)) if names else (0, 0, 0)
    options |= watcher(module, names, chosen, lambda n, held: seen.setdefault(n, []).append(held))
    budget = BUDGET if budget is None else budget
    Kernel(module, kernel).launch(grid, arguments, budget=budget, print=print, **options)
    return seen


def launch_in(path: str, ir_path: str) -> Any:
    """A file has one launch, or several under the names of their IR files, less the stages."""
    launch = json_in(read_source(path))
    if isinstance(launch, dict) and "grid" not in launch:
        name, several = os.path.basename(ir_path), cast(dict[str, Any], launch)
        stems = [stem for stem in several if name.startswith(f"{stem}.")]
        launch = several[max(stems, key=len)] if stems else several
    return cast(Any, launch)


def read_launch(path: str, kernel: Kernel, ir_path: str) -> Case:
    try:
        case = case_of(kernel, launch_in(path, ir_path))
        case.bind(kernel)
    except WrongArguments as error:
        raise WrongArguments(f"{path}: {error}") from None
    return case
