"""Which workers run the iterations of an `scf.forall`."""

import re
from enum import Enum
from math import prod
from typing import NamedTuple, cast

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.ir import Attribute, Operation

from ...dialects import gpu, iree_gpu
from ...dialects.scf import ForallOp
from ...dialects.upstream.index_lists import Index, IndexArray
from ..support.refusal import Refusal


class Worker(Enum):
    WORKGROUP = "workgroups"
    WARP = "warps"
    THREAD = "threads"
    LANE = "lanes"


def _position(mapping: Attribute) -> tuple[Worker | None, int]:
    match mapping:
        case gpu.ThreadMappingAttr():
            return Worker.THREAD, mapping.relative_index
        case gpu.WarpMappingAttr():
            return Worker.WARP, mapping.relative_index
        case gpu.LaneMappingAttr():
            return Worker.LANE, mapping.relative_index
        case iree_gpu.LaneIdAttr():
            return Worker.LANE, mapping.data
        case _:
            across = (
                "#gpu.block<",
                "#iree_codegen.workgroup_mapping<",
                "#iree_linalg_ext.split_reduction_mapping<",
            )
            return Worker.WORKGROUP if str(mapping).startswith(across) else None, 0


def worker_of(op: Operation) -> Worker | None:
    """The one kind of worker onto which `op` is mapped, if it is such an `scf.forall`."""
    if not isinstance(op, ForallOp) or op.mapping is None:
        return None
    kinds = {_position(mapping)[0] for mapping in op.mapping}
    return kinds.pop() if len(kinds) == 1 else None


class Grid(NamedTuple):
    """One loop, or a loop over warps and the loop over lanes inside it."""

    loops: tuple[ForallOp, ...]

    @property
    def worker(self) -> Worker | None:
        return Worker.THREAD if len(self.loops) == 2 else worker_of(self.loops[0])

    @property
    def sizes(self) -> list[Index]:
        return [size for loop in self.loops for size in loop.upper_bounds]

    @property
    def volume(self) -> int | None:
        static = [size for size in self.sizes if isinstance(size, int)]
        return prod(static) if len(static) == len(self.sizes) else None

    @property
    def lanes(self) -> int | None:
        return Grid(self.loops[1:]).volume if self.loops[1:] else None

    def require_row_major(self, role: str) -> None:
        """Numbering the iterations in order must number the workers in order."""
        for loop in self.loops:
            if not loop.is_normalized:
                raise Refusal(f"the {role} does not count from 0 in steps of 1", loop)
            positions = [_position(mapping)[1] for mapping in loop.mapping or ()]
            if positions != list(reversed(range(loop.rank))):
                raise Refusal(f"the {role}'s mapping is not in descending order", loop)
            if any(isinstance(size, int) and size <= 0 for size in loop.upper_bounds):
                raise Refusal(f"the {role} has no iterations", loop)
        if prod(size for size in self.sizes if isinstance(size, int)) >= 2**63:
            raise Refusal(f"the {role} has more iterations than an index can count", self.loops[0])


class Launch(NamedTuple):
    """What a function says of the workgroups that run it."""

    threads: int | None
    lanes: int | None


def launch_of(function: Operation) -> Launch:
    text = str(function.attributes.get("translation_info", ""))
    shape = re.search(r"\bworkgroup_size\s*=\s*\[([\d,\s]*)\]", text)
    lanes = re.search(r"\bsubgroup_size\s*=\s*(\d+)", text)
    sizes = [int(size) for size in re.findall(r"\d+", shape[1])] if shape else []
    for name in ("gpu.known_block_size", "known_block_size"):
        if not sizes and isinstance(known := function.get_attr_or_prop(name), DenseArrayBase):
            sizes = list(cast(IndexArray, known).get_values())
    return Launch(prod(sizes) if sizes else None, int(lanes[1]) if lanes else None)
