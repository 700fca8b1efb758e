"""Makes one candidate: rewrites the kernel's IR, checks the result, and compiles it."""

import hashlib
import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ...analysis.cost.occupancy import most_registers
from ...analysis.cost.register_pressure import RegisterPressure
from ...analysis.cost.trips import trip_of
from ...analysis.memory.dependences import loops_that_load
from ...ir.refusal import Refusal, demand
from ...ir.target import integer_attribute
from ...syntax.diagnostics import DiagnosticError
from ...syntax.files import read_source
from ...syntax.source import Source
from ...syntax.text import to_text
from ..comparing import choices_of, compare
from ..plans import Recipe
from ..toolchain import Toolchain
from ..triton_hook.following import hashable
from ..triton_hook.hook import for_hook
from ..triton_hook.stages import inside_triton
from ..triton_passes.bindings import new_context, read_module
from ..triton_passes.steps import to_ttgir
from .candidates import MENDING, OWN

UNFINISHED = "unfinished: "
"""In front of an outcome that another run may not have."""
_MOST_INSTRUCTIONS = 4000
_HOPELESS = 1.5
"""Times the registers that there are. ptxas takes minutes to spill that much."""


class Order(NamedTuple):
    """All that is needed to build the candidates of one kernel in another process."""

    recipes: list[str]
    folder: str
    """Holds the kernel's IR, as `kernel.ttir` and `kernel.ttgir`."""
    arch: int
    options: dict[str, Any]
    launch: Any
    limit: float
    load: list[str]
    search_path: list[str]
    cpu: Sequence[Any] | None


class Built(NamedTuple):
    passes: str
    """The recipe, less those of warploom's passes that have changed nothing."""
    files: dict[str, str]
    key: str
    descriptors: Any
    """How the launcher is to encode them."""


def too_slow(limit: float) -> str:
    return f"{UNFINISHED}it takes more than {limit:g} s to compile"


def build(toolchain: Toolchain, order: Order, text: str) -> Built:
    """Raises Refusal."""
    recipe, is_own, options = (
        Recipe.parse(text),
        text.removeprefix(MENDING) in OWN,
        hashable(order.options),
    )
    with inside_triton(options):
        stock = _read(toolchain, order, "ttgir")
        module, kept = stock.clone(), Recipe()
        if recipe.ttir:
            first = _read(toolchain, order, "ttir")
            if pipeline := _apply(toolchain, recipe.ttir, first, one_by_one=False):
                lowered = Source("candidate.ttgir", to_ttgir(to_text(first), order.arch, options))
                module, kept = toolchain.parse(lowered, verify=False), Recipe(pipeline)
        kept = kept._replace(ttgir=_apply(toolchain, recipe.ttgir, module, one_by_one=is_own))
        demand(str(kept), "it changes nothing")
        path = _claim(order.folder, to_text(module))
        _check(toolchain, order, stock, module, is_own)
    triton = import_module("triton")
    target = triton.backends.compiler.GPUTarget("cuda", order.arch, 32)
    compiled = triton.compile(path, target, options)
    descriptors = read_module(path, new_context()).get_tensordesc_metadata()
    return Built(str(kept), compiled.metadata_group, compiled.hash, descriptors)


def _read(toolchain: Toolchain, order: Order, stage: str) -> ModuleOp:
    path = os.path.join(order.folder, f"kernel.{stage}")
    demand(os.path.exists(path), f"the kernel has no {stage.upper()}")
    return toolchain.parse(read_source(path), verify=False)


def _apply(toolchain: Toolchain, pipeline: str, module: ModuleOp, *, one_by_one: bool) -> str:
    """Gives the part of the pipeline that has changed the module."""
    kept, text = list[str](), to_text(module)
    for part in filter(None, pipeline.split(",") if one_by_one else [pipeline]):
        toolchain.run(for_hook(toolchain.passes(part)), module, verify_own=False)
        if text != (text := to_text(module)):
            kept.append(part)
    return ",".join(kept)


def _claim(folder: str, text: str) -> str:
    """The path of a new file with this text."""
    content = text.encode(errors="surrogateescape")
    try:
        with open(
            os.path.join(folder, f"{hashlib.sha256(content).hexdigest()}.ttgir"), "xb"
        ) as file:
            file.write(content)
    except FileExistsError:
        raise Refusal("it is the same as another candidate") from None
    return file.name


def _pressure(module: ModuleOp) -> int:
    return max(map(RegisterPressure(module).after, module.walk()))


def _longest_trip(module: ModuleOp) -> int:
    pressure = RegisterPressure(module)
    return max(
        (trip_of(loop.walk(), 1, pressure).instructions for loop in loops_that_load(module)),
        default=0,
    )


def _check(toolchain: Toolchain, order: Order, stock: ModuleOp, module: ModuleOp, is_own: bool):
    most = most_registers(integer_attribute(module, "ttg.num-warps") or 1)
    is_hopeless = (needed := _pressure(module)) > _HOPELESS * max(most, _pressure(stock))
    demand(not is_hopeless, f"it would need {needed} registers, of {most}")
    is_long = (length := _longest_trip(module)) > max(
        _MOST_INSTRUCTIONS, _HOPELESS * _longest_trip(stock)
    )
    demand(not is_long, f"a loop of about {length} instructions would not stay in the cache")
    try:
        toolchain.run(toolchain.passes("check-sync{stage=ttgir}"), module, verify_own=False)
    except DiagnosticError as error:
        raise Refusal(f"the checker rejects it: {error.diagnostics[0].message}") from None
    if not is_own:  # A stray access on the GPU would end the script too.
        choices = choices_of(order.launch, None, ())
        found = compare(stock, module, choices=choices, budget=order.limit / 4)
        if found.verdict == "different" and found.diagnostic:
            raise Refusal(f"it computes something else: {found.diagnostic.message}")
