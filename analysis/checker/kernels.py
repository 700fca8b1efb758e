"""Finds the kernels of a module, the threads that run each, and the stage that it is at."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from ...dialects import effects as fx
from ...dialects import ttg
from ...dialects.function_like import launch_bounds
from ...dialects.tt.context import module_attribute
from .findings import Stage
from .trace import WARP

Functions = dict[tuple[Operation, str], Operation]
"""By symbol table and name."""

_MOST_THREADS = 1024
_USUAL_BLOCK = (128, 1, 1)
_LAUNCH_BLOCK_SIZES = slice(9, 12)


@dataclass
class Kernel:
    name: str
    op: Operation
    body: Region
    block: tuple[int, int, int]
    ctas: int = 1
    is_triton: bool = False
    is_block_known: bool = True
    lanes: int = WARP
    """Of the warps that an `scf.forall` is mapped to."""
    divisors: dict[SSAValue, int] = field(default_factory=lambda: {})
    """What the arguments are promised to be multiples of."""

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    @property
    def constants(self) -> dict[SSAValue, int]:
        if self.op.name != "gpu.launch":
            return {}
        return dict(zip(self.body.blocks[0].args[_LAUNCH_BLOCK_SIZES], self.block, strict=False))


def _name_of(op: Operation) -> str | None:
    name = getattr(op, "sym_name", None) or op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def _is_function(op: Operation) -> bool:
    has_type = "function_type" in op.properties or "function_type" in op.attributes
    return has_type and len(op.regions) == 1 and op.regions[0].first_block is not None


def survey(module: Operation) -> tuple[list[Kernel], Functions]:
    """A kernel is a launch, or a function that holds none and that no other function calls."""
    functions: Functions = {}
    roots: list[tuple[Operation, Operation | None]] = []
    called: set[tuple[Operation, str]] = set()
    launches: list[Operation] = []
    hosts: set[Operation | None] = set()
    pending: list[tuple[Operation, Operation, Operation | None]] = [(module, module, None)]
    while pending:
        op, table, function = pending.pop()
        if op.name in ("gpu.launch", "gpu.launch_func"):
            hosts.add(function)
            launches.append(op)
            roots += [(op, None)] if op.regions else []
        elif _is_function(op):
            function = functions[table, _name_of(op) or ""] = op
            roots.append((op, table))
        elif "callee" in op.properties:
            calls = [e.callee for e in fx.effects_of(op) or () if isinstance(e, fx.Call)]
            called.update((table, c) for c in calls if function is None or c != _name_of(function))
        if op.regions:
            table = op if op.has_trait(SymbolTable) else table
            children = [c for region in op.regions for b in region.blocks for c in b.ops]
            pending += [(child, table, function) for child in reversed(children)]
    kernels = [
        _describe(op, launches)
        for op, table in roots
        if op not in hosts and ((table, _name_of(op)) not in called or _is_marked_as_kernel(op))
    ]
    return kernels, functions


def _is_marked_as_kernel(op: Operation) -> bool:
    visibility = op.properties.get("sym_visibility")
    return getattr(op, "is_kernel", False) or visibility == StringAttr("public")


def _describe(op: Operation, launches: list[Operation]) -> Kernel:
    name, body = _name_of(op) or op.name, op.regions[0]
    warps = ttg.num_warps(op)
    if warps is None and op.name != "tt.func":
        from ...dialects import workers  # Triton's IR never needs it

        lanes = workers.subgroup_size(op) or WARP
        if block := _block(workers.workgroup_size(op) or _launched_block(op, launches)):
            return Kernel(name, op, body, block, lanes=lanes)
        block = _block(_largest_block(op)) or _USUAL_BLOCK
        return Kernel(name, op, body, block, is_block_known=False, lanes=lanes)
    block = (min(max(warps or 4, 1), 64) * WARP, 1, 1)
    ctas = min(max(ttg.num_ctas(op), 1), 16)
    return Kernel(name, op, body, block, ctas, True, divisors=dict(_divisors(op)))


def _block(sizes: Sequence[int] | None) -> tuple[int, int, int] | None:
    x, y, z, *_ = (*(sizes or (0,)), 1, 1)
    return (x, y, z) if min(x, y, z) > 0 and x * y * z <= _MOST_THREADS else None


def _launched_block(function: Operation, launches: list[Operation]) -> tuple[int, ...] | None:
    """The largest with which the module itself launches `function`."""
    blocks = [
        getattr(launch, "block_size", None)
        for launch in launches
        if isinstance(symbol := launch.properties.get("kernel"), SymbolRefAttr)
        and SymbolTable.lookup_symbol(launch, symbol) is function
    ]
    return max(filter(None, blocks), key=math.prod, default=None)


def _largest_block(function: Operation) -> tuple[int, ...] | None:
    """What the kernel's limit, or else the bounds of its thread ids, allow."""
    bounds: dict[fx.Id, int] = {}
    for op in function.walk():
        if isinstance(bound := op.properties.get("upper_bound"), IntegerAttr):
            ids = (e.holds for e in fx.effects_of(op) or () if isinstance(e, fx.Varies))
            bounds.update(dict.fromkeys(ids, bound.value.data))
    sizes = tuple(bounds.get(id, 1) for id in (fx.Id.THREAD_X, fx.Id.THREAD_Y, fx.Id.THREAD_Z))
    return launch_bounds(function, "nvvm.maxntid") or (sizes if fx.Id.THREAD_X in bounds else None)


def _divisors(function: Operation) -> Iterator[tuple[SSAValue, int]]:
    promises: Any = function.properties.get("arg_attrs") or ()
    for argument, entries in zip(function.regions[0].blocks[0].args, promises, strict=False):
        divisor = entries.data.get("tt.divisibility")
        if isinstance(divisor, IntegerAttr) and divisor.value.data > 0:
            yield argument, divisor.value.data


def infer_stage(kernel: Kernel, declared: list[fx.Effect]) -> Stage:
    """Triton adds its barriers right after it allocates memory. Any before are the author's own."""
    if not kernel.is_triton or module_attribute(kernel.op, "ttg.shared") is not None:
        return "synced"
    buffers = (e for e in declared if isinstance(e, fx.Allocate) and e.space is fx.Space.SHARED)
    return "synced" if any(buffer.offset is not None for buffer in buffers) else "ttgir"
