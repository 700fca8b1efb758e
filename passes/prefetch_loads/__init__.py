"""Issues the loads of a loop some trips early, so that their latency is hidden.

`choice` proves each load apart from the stores that it would pass, or finds the test for that:

    if the strides and addresses allow it:      `rewriting.guards`
        the loop, with its loads ahead          `rewriting.ahead`, or Triton's pipeliner
    else:
        the loop as it was
"""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...analysis.memory.dependences import is_load
from ...dialects import scf
from ...ir.interfaces import Loop, Mma
from ...ir.refusal import demand
from ...ir.structure import ancestors, contains
from ...ir.target import integer_attribute, module_attribute
from ...rewriting import explained, trip_count, unroll, version
from ...rewriting.ahead import lift_all, run_ahead
from ...rewriting.guards import emit_guard
from ...rewriting.loops import STAGES, require_unscheduled, set_stages
from ...rewriting.while_loops import as_counted
from ...syntax.diagnostics import remark
from .choice import choose

MOST_DEPTH = 16
_MOST_OPS = 5000
_RESHAPING = ("tt.flatten", "tt.warp_specialize")


def loops_that_load(root: Operation) -> list[scf.ForOp | scf.WhileOp]:
    """The innermost ones, in the order of the text."""
    loops = [op for op in root.walk() if isinstance(op, scf.ForOp | scf.WhileOp)]
    outer = {each for op in root.walk() if isinstance(op, Loop) for each in ancestors(op)}
    return [loop for loop in loops if loop not in outer and any(map(is_load, loop.walk()))]


@dataclass(frozen=True)
class PrefetchLoads(ModulePass):
    """Issue the loads of each innermost loop some trips early, where no store is in the way."""

    name = "prefetch-loads"

    depth: int = field(default=2, metadata={"help": "how many trips early"})
    through: Literal["registers", "shared"] = field(
        default="registers", metadata={"help": "where the loaded values wait"}
    )
    loops: tuple[int, ...] = field(
        default=(), metadata={"help": "only these of the loops that load, counted from 1"}
    )
    place: str = "top"
    factor: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.depth <= MOST_DEPTH:
            raise ValueError(f"depth must be from 1 to {MOST_DEPTH}")
        if min(self.loops, default=1) < 1:
            raise ValueError("loops are counted from 1")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for number, loop in enumerate(loops_that_load(op), 1):
            if number in self.loops or not self.loops:
                with explained(loop, "not prefetched"):
                    self._require_free(loop)
                    with as_counted(loop) as counted:
                        self._prefetch(counted, loop)

    def _require_free(self, loop: Operation) -> None:
        """Of what Triton is still to do, or has done."""
        demand(sum(1 for _ in loop.walk()) <= _MOST_OPS, f"it has more than {_MOST_OPS} ops")
        if module_attribute(loop, "ttg.num-warps") is not None:
            return demand(self.through == "registers", "only TTIR can go to Triton's pipeliner")
        for op in (loop, *ancestors(loop)):
            for name in _RESHAPING:
                demand(name not in op.attributes, f"'{name}' lets Triton move its accesses", op)
        if isinstance(loop, scf.ForOp):
            stages = integer_attribute(loop, STAGES)
            is_pipelined = contains(loop, Mma) if stages is None else stages > 1
            demand(not is_pipelined, "Triton pipelines it already")

    def _prefetch(self, loop: scf.ForOp, original: Operation) -> None:
        require_unscheduled(loop)
        trips, is_shared = trip_count(loop), self.through == "shared"
        demand(trips is None or trips > 1, "it makes at most one trip")
        depth = min(self.depth, trips - 1) if trips else self.depth
        leads, guard, left = choose(loop, depth, by_triton=is_shared)
        if left and (is_shared or not leads):  # Triton would take the others along.
            load, refusal = next(iter(left.items()))
            demand(False, str(refusal), refusal.culprit or load)
        for load, refusal in left.items():
            with explained(load, "this load is not prefetched"):
                raise refusal
        count = f"{len(leads)} load{'s' * (len(leads) > 1)}"
        how = "with no need of a guard" if guard is True else "under a guard"
        remark(original, f"prefetched {count} at depth {depth} through {self.through}, {how}")
        if guard is not True:
            version(loop, emit_guard(loop, guard))
        if is_shared:
            lift_all(loop, leads)
            return set_stages(loop, depth + 1)
        if STAGES in loop.attributes or contains(loop, Mma):
            set_stages(loop, 1)
        loop = run_ahead(loop, leads, self.place)
        # A queue that moves from register to register would wait for each load in it.
        factor = self.factor or depth
        if factor > 1 and (trips is None or trips >= 2 * factor):
            with explained(loop, "not unrolled"):
                unroll(loop, factor)
