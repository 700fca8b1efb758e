"""Software-pipelines a loop by a given schedule, and decides nothing itself.

With the load in stage 0 and the rest in stage 1,

    for i in range(n):              x = load(p, mask=0 < n)
        x = load(p + i)     ==>     for i in range(n):
        use(x)                          next = load(p + i + 1, mask=i < n - 1)
                                        use(x); x = next

An op's *lead* is how many trips it runs ahead of the last stage. The new loop makes the same trips
as the old, so it needs no epilogue: an op with a lead runs only if its own trip exists.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from xdsl.ir import Block, Operation, SSAValue

from ..analysis.scalars.trip_counts import trip_count
from ..dialects import scf
from ..ir.refusal import demand
from ..ir.structure import children
from .builder import Builder
from .editing import erase_unused, replace
from .loops import add_carried, predicated, require_unscheduled
from .ordering import keeping_order
from .queries import is_invariant, is_pure, used_values
from .speculation import remove_poison

_MOST_STAGES = 64


def software_pipeline(loop: scf.ForOp, stages: Mapping[Operation, int]) -> scf.ForOp:
    """Replaces `loop`, and gives the new one. `stages` has each op of the body but its terminator,
    in the order in which they are to stand.

    It refuses a schedule that uses a value before it is computed. That the schedule keeps accesses
    to memory in a right order is for the caller to know.
    """
    require_unscheduled(loop)
    demand(set(stages) == set(children(loop)[:-1]), "the schedule must have each op of the body")
    stages = {op: operator.index(stage) for op, stage in stages.items()}
    last = max(stages.values(), default=0)
    demand(last - min(stages.values(), default=0) < _MOST_STAGES, "it has too many stages")
    with keeping_order(loop):
        return _Pipeliner(loop, {op: last - stage for op, stage in stages.items()}).run()


def _early_copy(
    builder: Builder, op: Operation, exists: Callable[[], SSAValue | None]
) -> Sequence[SSAValue]:
    results = predicated(builder, op, exists)
    remove_poison(list(op.walk()))
    return results


class _Pipeliner:
    def __init__(self, loop: scf.ForOp, leads: dict[Operation, int]):
        self._loop, self._leads = loop, leads
        self._carried = {carried.argument: carried for carried in loop.carried()}
        self._outside = Builder.before(loop)
        self._in_prologue: dict[tuple[SSAValue, int], SSAValue] = {}
        """By value and trip."""
        self._in_body: dict[tuple[SSAValue, int], SSAValue] = {}
        """By value and lead."""
        self._queued: list[tuple[SSAValue, int]] = []
        """Those of them that the new loop carries, in its order."""
        self._trips = cache(lambda: self._outside.trip_count(loop))
        self._check()

    def _check(self) -> None:
        done: set[Operation] = set()
        for op, lead in self._leads.items():
            for value in used_values(op):
                wanted = lead
                while value in self._carried and wanted:
                    value, wanted = self._carried[value].yielded, wanted - 1
                if isinstance(source := value.owner, Operation) and source in self._leads:
                    is_ready = self._leads[source] > wanted - (source in done)
                    demand(is_ready, "the schedule puts an op before its operand", op)
            done.add(op)

    def run(self) -> scf.ForOp:
        old, leads = self._loop, self._leads
        made: list[Operation] = []
        self._outside.operation_insertion_handler = [made.append]
        exists = cache(self._exists)
        for start in range(-max(leads.values(), default=0), 0):
            for op, trip in ((op, start + lead) for op, lead in leads.items() if start + lead >= 0):
                mapping = {value: self._early(value, trip) for value in used_values(op)}
                results = _early_copy(self._outside, op.clone(mapping), partial(exists, trip))
                self._in_prologue |= {
                    (r, trip): v for r, v in zip(op.results, results, strict=True)
                }
        body = Block([end := scf.YieldOp()], arg_types=[old.counter.type])
        body.args[0].name_hint = old.counter.name_hint
        self._new = new = self._outside.place(scf.ForOp(old.lb, old.ub, old.step, [], body))
        new.properties, new.attributes = dict(old.properties), dict(old.attributes)
        end.location, self._outside.insertion_point = (
            old.location,
            Builder.before(new).insertion_point,
        )
        self._inside = Builder.before(end)
        for argument in self._carried:
            self._late(argument, 0)
        will_exist = cache(self._will_exist)
        for op, lead in leads.items():
            mapping = {value: self._late(value, lead) for value in used_values(op)}
            emit = _early_copy if lead else predicated
            results = emit(self._inside, op.clone(mapping), partial(will_exist, lead))
            self._in_body |= {(r, lead): v for r, v in zip(op.results, results, strict=True)}
        for position, (value, lead) in enumerate(self._queued):  # It grows on the way.
            later = self._late(value, lead + 1)
            end.operands[position] = later
        replace(old, *new.results[: len(old.results)])
        erase_unused(filter(is_pure, (op for op in made if op is not new)))
        return new

    def _early(self, value: SSAValue, trip: int) -> SSAValue:
        """`value` in one of the first trips."""
        if is_invariant(value, self._loop):
            return value
        if (carried := self._carried.get(value)) is not None:
            return self._early(carried.yielded, trip - 1) if trip else carried.initial
        if value is self._loop.counter and (value, trip) not in self._in_prologue:
            self._in_prologue[value, trip] = self._outside.counter_after(self._loop, trip)
        return self._in_prologue[value, trip]

    def _late(self, value: SSAValue, lead: int) -> SSAValue:
        """`value` that many trips after the one which the last stage is in."""
        if is_invariant(value, self._loop):
            return value
        if value in self._carried and lead:
            return self._late(self._carried[value].yielded, lead - 1)
        if (value, lead) not in self._in_body:
            if value is self._loop.counter:
                found = self._new.counter
                if lead:
                    found = self._inside.add(found, self._outside.mul(self._loop.step, lead))
            else:
                add_carried(self._new, [self._early(value, lead)], lambda arguments: arguments)
                self._queued.append((value, lead))
                found = self._new.body.block.args[-1]
                found.name_hint = value.name_hint
            self._in_body[value, lead] = found
        return self._in_body[value, lead]

    def _exists(self, trip: int) -> SSAValue | None:
        """None if it is sure to."""
        if (trip_count(self._loop) or 0) > trip:
            return None
        return self._outside.compare("ugt", self._trips(), trip)

    def _will_exist(self, lead: int) -> SSAValue | None:
        """By a limit for the counter, since the counter of a later trip may overflow."""
        if not lead:
            return None
        outside, loop = self._outside, self._loop
        trips = outside.sub(outside.max(self._trips(), lead, unsigned=True), lead)
        limit = outside.counter_after(loop, trips)
        return self._inside.compare("ult" if loop.unsigned_cmp else "slt", self._new.counter, limit)
