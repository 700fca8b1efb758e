"""The grids of workers that `scf.forall` loops span."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects._definitions.functions import FunctionLike
from ...dialects._definitions.index_lists import Index
from ...dialects.iree_gpu.mapping import (
    Worker,
    positions_of,
    subgroup_size,
    worker_of,
    workgroup_size,
)
from ...dialects.scf import ForallOp
from ...ir.refusal import Refusal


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
            positions = [position.axis for position in positions_of(loop)]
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
    caller: Operation | None
    """An op that calls the function or takes its address."""


def launch_of(function: FunctionLike, users: Mapping[str, list[Operation]]) -> Launch:
    sizes = workgroup_size(function)
    caller = next(iter(users.get(function.sym_name.data, ())), None)
    return Launch(prod(sizes) if sizes else None, subgroup_size(function), caller)
