"""Issues the loads of a loop some trips early, so that their latency is hidden.

`choice` proves each load apart from the stores that it would pass, or finds the test for that:

    if the strides and addresses allow it:      `rewriting.guards`
        the loop, with its loads ahead          `rewriting.ahead`, or Triton's pipeliner
    else:
        the loop as it was
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...analysis.memory.dependences import is_load, loops_that_load, stores_in
from ...analysis.memory.hidden_barriers import (
    may_be_converted,
    may_follow_store,
    may_hide_barrier,
    may_meet_in,
    may_touch_global,
)
from ...analysis.scalars.convergence import Convergence
from ...analysis.scalars.terms import measured_in, values_in
from ...dialects import scf, ttg
from ...dialects.arith.constant import constant_int
from ...ir.interfaces import Mma
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestors, children, contains, enclosing_function
from ...ir.target import has_layouts, integer_attribute
from ...ir.types import bit_width, shape_of
from ...rewriting import Builder, backward_slice, explained, is_pure, trip_count, unroll, version
from ...rewriting.ahead import inputs_of, lift_all, prerequisites, run_ahead
from ...rewriting.guards import emit_guard, guard_inputs
from ...rewriting.loops import STAGES, require_unscheduled, set_stages
from ...rewriting.speculation import remove_poison
from ...rewriting.while_loops import as_counted
from ...syntax.diagnostics import remark
from ...syntax.words import counted
from .choice import choose

MOST_DEPTH = 16
_MOST_OPS = 5000
_RESHAPING = ("tt.flatten", "tt.warp_specialize")


def _barrier_places(
    loop: scf.ForOp, loads: Collection[Operation], addresses: Sequence[SSAValue]
) -> list[Operation]:
    """The ops in front of which the addresses of `loads` are converted, or on TTIR may yet be."""
    found = list(filter(may_hide_barrier, prerequisites(loop, addresses)))
    if not has_layouts(loop) and may_be_converted(addresses):
        staying = (op for op in loop.walk() if not op.regions and op not in loads)
        found += filter(may_touch_global, staying) if stores_in(loop) else ()
        found.append(children(loop)[-1])
    return list(dict.fromkeys(found))


def _put_barrier_before(op: Operation) -> None:
    Builder.before(op).place(ttg.barrier(op, ttg.AddrSpace.ALL))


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
    batch: int = field(
        default=1, metadata={"help": "load for so many trips at a time; depth then counts batches"}
    )

    @property
    def hands_over(self) -> bool:
        """Then the rewrite can be validated only on the final TTGIR."""
        return self.through == "shared"

    def __post_init__(self) -> None:
        if not 1 <= self.depth <= MOST_DEPTH:
            raise ValueError(f"depth must be from 1 to {MOST_DEPTH}")
        if self.batch < 1 or self.depth * self.batch > MOST_DEPTH:
            raise ValueError(
                f"batch must be at least 1, and depth times batch at most {MOST_DEPTH}"
            )
        if self.batch > 1 and self.hands_over:
            raise ValueError("Triton's pipeliner takes no batches")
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
        if has_layouts(loop):
            return demand(self.through == "registers", "only TTIR can go to Triton's pipeliner")
        for op in (loop, *ancestors(loop)):
            for name in _RESHAPING:
                demand(name not in op.attributes, f"'{name}' lets Triton move its accesses", op)
        is_unrolled = (
            self.hands_over and (integer_attribute(loop, "tt.loop_unroll_factor") or 1) > 1
        )
        demand(not is_unrolled, "Triton has yet to unroll it, and would then load further ahead")
        if isinstance(loop, scf.ForOp):
            stages = integer_attribute(loop, STAGES)
            is_pipelined = contains(loop, Mma) if stages is None else stages > 1
            demand(not is_pipelined, "Triton pipelines it already")

    def _prefetch(self, loop: scf.ForOp, original: Operation) -> None:
        require_unscheduled(loop)
        trips, is_shared, batch = trip_count(loop), self.hands_over, self.batch
        demand(trips is None or trips > 1, "it makes at most one trip")
        demand(trips is None or trips >= 2 * batch, "it makes fewer than two batches of trips")
        depth = min(self.depth, trips // batch - 1) if trips else self.depth
        step = constant_int(loop.step) or 1
        demand(
            0 < step * depth * batch < 1 << bit_width(loop.step.type) - 1, "its step is too large"
        )
        leads, guard, left = choose(loop, depth, batch, by_triton=is_shared)
        if left and (is_shared or not leads):  # Triton would take the others along.
            load, refusal = next(iter(left.items()))
            raise Refusal(str(refusal), refusal.culprit or load)
        for load, refusal in left.items():
            with explained(load, "this load is not prefetched"):
                raise refusal
        addresses = [value for load in leads for value in inputs_of(loop, load)]
        # The first loads pass the first trips' barriers, and an early conversion drops its own.
        follows_store = may_meet_in(loop) and may_follow_store(loop)
        places = [] if is_shared else _barrier_places(loop, leads, addresses)
        is_reduced = any(shape_of(value.type) for value in measured_in(guard))
        threads = Convergence(enclosing_function(loop))
        threads.require([loop] * follows_store + (list(leads) if is_shared else places))
        if guard is not True and (is_shared or is_reduced or may_meet_in(loop)):
            threads.require([loop], guard_inputs(loop, guard))
        count = counted(len(leads), "load")
        how = "with no need of a guard" if guard is True else "under a guard"
        where = f"at depth {depth}" + f" in batches of {batch}" * (batch > 1)
        remark(original, f"prefetched {count} {where} through {self.through}, {how}")
        early = [*values_in(guard), *addresses]
        inside = prerequisites(loop, early)
        outside = [value for op in inside for value in op.operands]
        remove_poison([*inside, *backward_slice(*early, *outside, through=is_pure)])
        if follows_store:
            _put_barrier_before(loop)
        if guard is not True:
            version(loop, emit_guard(loop, guard, least_trips=max(batch, 2)))
        for op in places:
            _put_barrier_before(op)
        if is_shared:
            lift_all(loop, leads)
            return set_stages(loop, depth + 1)
        if STAGES in loop.attributes or contains(loop, Mma):
            set_stages(loop, 1)
        if batch > 1:
            in_order = [leads.get(op) for op in loop.walk() if is_load(op)] * batch
            loop = unroll(loop, batch)
            pairs = zip(filter(is_load, loop.walk()), in_order, strict=True)
            leads = {load: lead for load, lead in pairs if lead}
        loop = run_ahead(loop, leads)
        # A queue that moves from register to register would wait for each load in it.
        if depth > 1 and (trips is None or trips >= 2 * depth * batch):
            with explained(loop, "not unrolled"):
                unroll(loop, depth)
