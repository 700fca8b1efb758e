"""Which workers run the iterations of an `scf.forall`, and how many a function says there are."""

import re
from enum import Enum
from math import prod
from typing import NamedTuple

from xdsl.ir import Attribute, Operation

from ...ir import effects as fx
from ...ir.structure import ancestors, block_size, enclosing_function
from .. import gpu
from .._definitions.text_ops import FORM, SUBJECT
from ..scf import ForallOp
from .workers import LaneIdAttr

_ACROSS_WORKGROUPS = (
    "#gpu.block<",
    "#iree_codegen.workgroup_mapping<",
    "#iree_linalg_ext.split_reduction_mapping<",
)


class Worker(Enum):
    WORKGROUP = "workgroups"
    WARPGROUP = "warpgroups"
    WARP = "warps"
    THREAD = "threads"
    LANE = "lanes"


class Position(NamedTuple):
    """What one dimension is mapped to. Axis 0 varies fastest."""

    worker: Worker | None
    axis: int = 0
    is_linear: bool = True
    """Otherwise the axis stands for x, y or z."""


def _position(mapping: Attribute) -> Position:
    kinds: dict[type, Worker] = {
        gpu.ThreadMappingAttr: Worker.THREAD,
        gpu.WarpMappingAttr: Worker.WARP,
        gpu.WarpgroupMappingAttr: Worker.WARPGROUP,
        gpu.LaneMappingAttr: Worker.LANE,
    }
    if isinstance(mapping, gpu.MappingAttr) and type(mapping) in kinds:
        return Position(kinds[type(mapping)], mapping.relative_index, mapping.is_linear)
    if isinstance(mapping, LaneIdAttr):
        return Position(Worker.LANE, mapping.data)
    return Position(Worker.WORKGROUP if str(mapping).startswith(_ACROSS_WORKGROUPS) else None)


def positions_of(loop: ForallOp) -> list[Position]:
    return [_position(mapping) for mapping in loop.mapping or ()]


def worker_of(op: Operation) -> Worker | None:
    """The one kind of worker onto which `op` is mapped, if it is such an `scf.forall`."""
    if not isinstance(op, ForallOp):
        return None
    kinds = {position.worker for position in positions_of(op)}
    return kinds.pop() if len(kinds) == 1 else None


def workgroup_size(function: Operation) -> tuple[int, ...] | None:
    """IREE states it in an attribute of its own."""
    text = str(function.attributes.get("translation_info", ""))
    shape = re.search(r"\bworkgroup_size\s*=\s*\[([\d,\s]*)\]", text)
    sizes = tuple(int(size) for size in re.findall(r"\d+", shape[1])) if shape else ()
    return sizes or block_size(function)


def subgroup_size(function: Operation) -> int | None:
    """Late in IREE's pipeline it moves from the function to the op that follows."""
    text = str(function.attributes.get("translation_info", ""))
    if (config := function.next_op) and config.name == "iree_codegen.dispatch_config":
        is_its_own = config.properties.get(SUBJECT) == function.properties.get("sym_name")
        text += str(config.properties.get(FORM)) * is_its_own
    lanes = re.search(r"\bsubgroup_size\s*=\s*(\d+)", text)
    return int(lanes[1]) if lanes else None


def barrier_around(op: Operation) -> fx.Barrier | None:
    """The one on each side of a loop over threads or warps, once IREE has distributed it.

    Of its pipelines only `TileAndFuse` adds any.
    """
    if not isinstance(op, ForallOp) or worker_of(op) not in (Worker.THREAD, Worker.WARP):
        return None
    is_outermost = all(worker_of(outer) in (None, Worker.WORKGROUP) for outer in ancestors(op))
    info = str(enclosing_function(op).attributes.get("translation_info", ""))
    if is_outermost and workers_in(op) and "TileAndFuse" in info.partition("{")[0]:
        return fx.Barrier(orders=fx.Space.SHARED, hidden=True)
    return None


def workers_in(loop: ForallOp) -> int | None:
    """Among how many threads, warps or lanes a loop with a linear mapping is shared out."""
    function, worker = enclosing_function(loop), worker_of(loop)
    if worker is None or not all(position.is_linear for position in positions_of(loop)):
        return None
    threads, lanes = prod(workgroup_size(function) or (0,)), subgroup_size(function) or 0
    warps = threads // lanes if lanes and not threads % lanes else 0
    counts = {Worker.THREAD: threads, Worker.WARP: warps, Worker.LANE: warps and lanes}
    return counts.get(worker) or None


def turns_of(op: Operation) -> int | None:
    """How often each thread runs the body of a parallel loop, if all do so equally often."""
    if not isinstance(op, ForallOp) or not op.is_normalized or not (workers := workers_in(op)):
        return None
    sizes = [size for size in op.upper_bounds if isinstance(size, int)]
    turns, rest = divmod(prod(sizes), workers)
    return turns if len(sizes) == op.rank and not rest else None
