"""Finds the kernels of a module, the threads that run each, and the stage that it is at."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from ...dialects import ttg
from ...dialects._definitions.functions import launch_bounds
from ...ir import effects as fx
from ...ir.interfaces import Function, Launch
from ...ir.program import Program
from ...ir.structure import enclosing_function, upper_bound
from ...ir.target import is_allocated
from .findings import Stage
from .trace import WARP

_MOST_THREADS = 1024
_USUAL_BLOCK = (128, 1, 1)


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
    """Of a warp, which has 64 on some of AMD's GPUs."""
    divisors: dict[SSAValue, int] = field(default_factory=lambda: {})
    """What the arguments are promised to be multiples of."""
    other_launches: Sequence[Kernel] = ()
    """The same code in blocks of other sizes."""

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    @property
    def constants(self) -> dict[SSAValue, int]:
        sizes = self.op.block_size_arguments if isinstance(self.op, Launch) else ()
        return dict(zip(sizes, self.block, strict=False))


def kernels_of(module: Operation, program: Program) -> list[Kernel]:
    """A kernel is a launch, or a function that holds none and that no other function calls."""
    functions: list[Function] = []
    launches: list[Launch] = []
    called: set[Operation | None] = set()
    for op in module.walk():
        if isinstance(op, Launch):
            launches.append(op)
        if isinstance(op, Function) and op.regions[0].first_block:
            functions.append(op)
        elif callees := program.callees(op):
            called |= set(callees) - {enclosing_function(op)}
    hosts = {host_of(launch) for launch in launches}.difference(launches)
    return [
        _describe(op, launches)
        for op in functions
        if op not in hosts and (op not in called or _is_marked_as_kernel(op))
    ]


def host_of(launch: Operation) -> Operation:
    return enclosing_function(launch.parent_op() or launch)


def _is_marked_as_kernel(op: Function) -> bool:
    visibility = op.properties.get("sym_visibility")
    return (op.is_kernel and not op.IS_TRITON) or visibility == StringAttr("public")


def _describe(op: Function, launches: list[Launch]) -> Kernel:
    name, body = op.symbol or op.name, op.regions[0]
    warps = ttg.num_warps(op)
    if warps is None and not op.IS_TRITON:
        from ...dialects.iree_gpu import mapping as workers

        lanes = workers.subgroup_size(op) or (64 if _id_bounds(op).get(fx.Id.LANE) == 64 else WARP)
        stated = workers.workgroup_size(op)
        blocks = {_block(sizes) for sizes in ([stated] if stated else _launched(op, launches))}
        known = sorted(filter(None, blocks), key=lambda b: (math.prod(b), b), reverse=True)
        kernels = [Kernel(name, op, body, block, lanes=lanes) for block in known]
        if None in blocks or not blocks:
            block = _block(_largest_block(op)) or _USUAL_BLOCK
            kernels.append(Kernel(name, op, body, block, is_block_known=False, lanes=lanes))
        return replace(kernels[0], other_launches=kernels[1:])
    block = (min(max(warps or 4, 1), 64) * WARP, 1, 1)
    ctas = min(max(ttg.num_ctas(op), 1), 16)
    return Kernel(name, op, body, block, ctas, True, divisors=dict(_divisors(op)))


def _block(sizes: Sequence[int] | None) -> tuple[int, int, int] | None:
    x, y, z, *_ = (*(sizes or (0,)), 1, 1)
    return (x, y, z) if min(x, y, z) > 0 and x * y * z <= _MOST_THREADS else None


def _launched(function: Operation, launches: list[Launch]) -> list[tuple[int, ...] | None]:
    """The block of each launch of `function` in the module; `None` for one that is computed."""
    return [
        launch.block_size
        for launch in launches
        if isinstance(symbol := launch.properties.get("kernel"), SymbolRefAttr)
        and SymbolTable.lookup_symbol(launch, symbol) is function
    ]


def _id_bounds(function: Operation) -> dict[fx.Id, int]:
    bounds: dict[fx.Id, int] = {}
    for op in function.walk():
        if (bound := upper_bound(op)) is not None:
            bounds |= {varies.holds: bound for varies in fx.of(op).sure(fx.Varies)}
    return bounds


def _largest_block(function: Operation) -> tuple[int, ...] | None:
    """What the kernel's limit, or else the bounds of its thread ids, allow."""
    bounds = _id_bounds(function)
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
    if not kernel.is_triton or is_allocated(kernel.op):
        return "synced"
    buffers = (e for e in declared if isinstance(e, fx.Allocate) and e.space is fx.Space.SHARED)
    return "synced" if any(buffer.offset is not None for buffer in buffers) else "ttgir"
