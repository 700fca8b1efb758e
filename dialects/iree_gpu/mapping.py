"""Which workers run the iterations of an `scf.forall`, and how many a function says there are."""

import re
from enum import Enum
from typing import NamedTuple

from xdsl.ir import Attribute, Operation

from ...ir.structure import block_size
from .. import gpu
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
    text = str(function.attributes.get("translation_info", ""))
    lanes = re.search(r"\bsubgroup_size\s*=\s*(\d+)", text)
    return int(lanes[1]) if lanes else None
