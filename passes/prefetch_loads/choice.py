"""Which loads of a loop can run ahead, how far, and under what guard."""

from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...analysis.memory.dependences import Dependences, is_load, stores_in
from ...analysis.memory.hidden_barriers import may_hide_barrier
from ...analysis.scalars import terms
from ...analysis.scalars.terms import Expr
from ...analysis.scalars.trip_counts import trip_count
from ...dialects import arith, scf
from ...ir import effects as fx
from ...ir.refusal import Refusal, demand
from ...ir.structure import children, spans
from ...rewriting.ahead import inputs_of, only_computes, ops_around, prerequisites
from ...rewriting.queries import backward_slice, is_invariant

MOST_LEVELS = 3
"""Of loads that give each other's addresses."""
_MOST_PAIRS, _MOST_TERMS = 1024, 3000


class Choice(NamedTuple):
    leads: dict[Operation, int]
    """By how many batches of trips each load runs ahead."""
    guard: Expr
    left: dict[Operation, Refusal]


def choose(loop: scf.ForOp, depth: int, batch: int, *, by_triton: bool) -> Choice:
    """`by_triton`: all run at most `depth` trips ahead, and may read as late as their first use."""
    chooser = _Chooser(loop, by_triton)
    left: dict[Operation, Refusal] = {}
    while True:  # Leaving one load behind shortens the leads of those that it needs.
        leads, guards, count = dict[Operation, int](), list[Expr](), len(left)
        chosen = [load for load in chooser.loads if load not in left]
        for load in chosen:
            try:
                for other in chooser.feeding(load):
                    demand(other not in left, "it needs a load that stays where it is", other)
                leads[load] = depth if by_triton else depth * chooser.level(load, chosen)
                # One trip more than it passes, whose hidden barriers then order all earlier stores.
                guards.append(chooser.guard(load, (leads[load] + 1) * batch))
            except Refusal as refusal:
                left[load] = refusal
        if len(left) == count:
            guard = terms.all_of(guards)
            demand(len(terms.terms_in(guard)) <= _MOST_TERMS, "its guard would be too long")
            return Choice(leads, guard, left)


def _require_steady_barriers(loop: scf.ForOp) -> None:
    """One that only some trips come by may be all that orders a store of long ago."""
    staying = (op for op in children(loop) if not only_computes(op))
    own = (each for op in staying for each in fx.of(op).sure(fx.Barrier))
    if all(each.scope is fx.Scope.WARP for each in own):
        for op in filter(may_hide_barrier, loop.walk()):
            around = ops_around(op, loop)
            is_steady = all(isinstance(e, scf.IfOp) and is_invariant(e.cond, loop) for e in around)
            demand(is_steady, "only some trips come by the barrier that an op may hide", op)


class _Chooser:
    def __init__(self, loop: scf.ForOp, by_triton: bool) -> None:
        self._loop, self._by_triton = loop, by_triton
        self._stores = stores_in(loop)
        self.loads = [op for op in loop.walk() if is_load(op)]
        pairs = len(self.loads) * max(len(self._stores), len(self.loads) // 16)
        demand(pairs <= _MOST_PAIRS, "it has too many loads and stores")
        self._position, _ = spans(list(loop.walk()))
        self._apart = cache(Dependences(loop, trip_count(loop)).apart)
        self.feeding = cache(self._feeding)
        if self._stores:
            _require_steady_barriers(loop)

    def _loads_behind(self, *values: SSAValue) -> list[Operation]:
        ops = prerequisites(self._loop, values)
        for op in ops:
            is_inner = op.next_op is None or isinstance(op, scf.IfOp)
            can_run = is_load(op) or is_inner or (only_computes(op) and not op.regions)
            can_run &= not isinstance(op, arith.FPToSIOp | arith.FPToUIOp)  # which may give poison
            demand(can_run, f"its address or mask depends on '{op.name}', which stays", op)
            is_hiding = op.regions and any(map(may_hide_barrier, op.walk()))
            demand(not is_hiding, "its address comes from a branch that may hide a barrier", op)
        return list(filter(is_load, ops))

    def _feeding(self, load: Operation) -> list[Operation]:
        found = self._loads_behind(*inputs_of(self._loop, load))
        demand(load not in found, "its address or mask depends on what it has loaded before")
        return found

    def level(self, load: Operation, chosen: list[Operation]) -> int:
        """1 for a load that no other needs."""
        level, front = 0, {load}
        while front:
            demand((level := level + 1) <= MOST_LEVELS, "too long a chain of loads needs it")
            front = {each for each in chosen if self._needs_any(each, front)}
        return level

    def _needs_any(self, load: Operation, others: set[Operation]) -> bool:
        try:
            return not others.isdisjoint(self.feeding(load))
        except Refusal:
            return False

    def guard(self, load: Operation, lead: int) -> Expr:
        found = terms.all_of(
            self._separate(load, store, range(0 if self._may_pass(load, store) else 1, lead + 1))
            for store in self._stores
        )
        # A guard that reads indices from memory must see what the loop will see.
        tables = self._loads_behind(*terms.measured_in(found))
        for table in tables:
            demand(not self.feeding(table), "no guard can follow two tables in a row", table)
        steady = terms.all_of(self._separate(t, s, None) for t in tables for s in self._stores)
        unseen = set(self._loads_behind(*terms.measured_in(steady))) - set(tables)
        demand(not unseen, "a store's address is loaded from memory that may change")
        return terms.all_of([found, steady])

    def _may_pass(self, load: Operation, store: Operation) -> bool:
        """Whether the two may change places within one trip."""
        if self._by_triton:
            return load not in backward_slice(*store.operands[1:2], through=self._loop.is_ancestor)
        return self._position[store] < self._position[load]

    def _separate(self, load: Operation, store: Operation, later: range | None) -> Expr:
        found = self._apart(load, store, later)
        demand(found is not False, "a store of the loop may write what it reads later", store)
        return found
