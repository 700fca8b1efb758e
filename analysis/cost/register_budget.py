"""How many registers a thread of a Triton kernel may use at an op."""

from collections.abc import Sequence

from xdsl.ir import Operation

from ...dialects import ttg
from ...dialects.tt.context import num_warps
from ...ir.target import module_attribute
from ...layouts.tmem_messages import UNCAPPED_BUDGET

REGISTERS_OF_AN_SM = 65536
_IDLE_WARP = 24
"""What the partitions' warps keep while they wait for work."""
_PADDING_WARP = 16


def share_of_register_file(threads: int) -> int:
    """The registers that each of a CTA's threads can have. They come in eights."""
    return REGISTERS_OF_AN_SM // max(threads, 1) // 8 * 8


class RegisterBudgets:
    """For one module. Triton shares registers out while it lowers; this foresees the outcome."""

    def __init__(self, module: Operation) -> None:
        splits = [op for op in module.walk() if isinstance(op, ttg.WarpSpecializeOp)]
        most = max((sum(op.partition_num_warps.get_values()) for op in splits), default=0)
        self._own_warps = num_warps(module) or 4
        self.extra_warps = -(-most // 4) * 4
        cap = module_attribute(module, "ttg.maxnreg")
        share = share_of_register_file(32 * (self._own_warps + self.extra_warps))
        self.at_launch = min(cap or share, share)
        self._shares = {op: self._shares_of(op, cap or share) for op in splits}
        self._reallocates = any(self._shares.values())
        self._cap = cap or (share if self._reallocates else UNCAPPED_BUDGET)

    def for_messages(self, op: Operation) -> int:
        """The budget from which Triton derives the width of `op`'s tensor-memory messages."""
        return min(UNCAPPED_BUDGET, self._cap, self._of_region(op) or UNCAPPED_BUDGET)

    def available(self, op: Operation) -> int:
        """The registers that ptxas has at `op`."""
        outside = self.at_launch
        if self._reallocates:
            lent = (outside - _IDLE_WARP) * self.extra_warps // self._own_warps
            outside += lent // 8 * 8
        return min(UNCAPPED_BUDGET - 1, self._of_region(op) or outside)

    def _of_region(self, op: Operation) -> int | None:
        while (parent := op.parent_op()) is not None:
            owner, index = parent, 0
            if isinstance(parent, ttg.WarpSpecializePartitionsOp):
                owner = parent.parent_op()
                index = 1 + next(i for i, r in enumerate(parent.regions) if r is op.parent_region())
            if isinstance(owner, ttg.WarpSpecializeOp):
                shares = self._shares.get(owner) or (None, *_requests(owner))
                return shares[index] if index < len(shares) else None
            op = parent
        return None

    def _shares_of(self, op: ttg.WarpSpecializeOp, cap: int) -> Sequence[int]:
        """The registers of the default region and of each partition, if they are reallocated."""
        if op.actual_registers is not None:
            return op.actual_registers.get_values()
        sizes, requests = op.partition_num_warps.get_values(), _requests(op)
        if not requests or len(requests) != len(sizes) or min(sizes) < 1:
            return ()
        # The largest partitions come first, and the four warps of a warpgroup share one limit.
        limits = [_PADDING_WARP] * (self.extra_warps // 4)
        group_of: dict[int, int] = {}
        first_warp = 0
        for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
            group_of[index] = first_warp // 4
            for group in range(first_warp // 4, (first_warp + sizes[index] + 3) // 4):
                limits[group] = max(limits[group], -(-requests[index] // 8) * 8)
            first_warp += sizes[index]
        spare = sum(4 * (cap - limit) for limit in limits)
        default = (cap + spare // self._own_warps) // 8 * 8
        if default < _IDLE_WARP:
            return ()
        return (default, *(limits[group_of[index]] for index in range(len(sizes))))


def _requests(op: ttg.WarpSpecializeOp) -> Sequence[int]:
    return () if op.requested_registers is None else op.requested_registers.get_values()
