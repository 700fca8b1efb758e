"""Runs in which a condition is given an outcome that no inputs were found for.

Such a run keeps the inputs of another, so whatever else follows from them may belie the outcome:

    producer: if 2 < trips: load tile 2      forced, while trips is 2
    consumer: for each of the trips: ...     never takes that tile
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ...ir import effects as fx
from .agents import Agent
from .explain import Fault
from .findings import Kind
from .trace import Join, Step
from .values import Term, is_same, parts_of

_OWN_QUEUES = (fx.Queue.WGMMA, fx.Queue.TMA_STORE, fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE)
"""No mbarrier can tell of their work."""


class Forcing:
    """`condition` has the other outcome wherever it is asked. Its `guards` keep theirs."""

    def __init__(self, condition: Term, guards: Sequence[Term]) -> None:
        self._condition, self._guards = condition, guards
        operands = [each for each in condition.arguments if isinstance(each, Term)] or [condition]
        self._numbers = [*operands, *(part for part in parts_of(condition) if part.function)]
        """A bare input counts only if it is what is tested: most of a kernel goes by its sizes."""
        self._partitions: set[Hashable] = set()
        self._may_be_belied = False

    def apply(self, term: Term, partition: Hashable) -> bool:
        """To a term that `partition` acts on. Gives whether it is the condition."""
        if is_same(term, self._condition):
            term.value = int(not self._condition.value)
            self._partitions.add(partition)
            return True
        is_news = not self._may_be_belied or partition not in self._partitions
        if is_news and self._is_related(term):
            self._partitions.add(partition)
            self._may_be_belied = True
        return False

    def _is_related(self, term: Term) -> bool:
        if not term.inputs & self._condition.inputs or any(is_same(term, g) for g in self._guards):
            return False
        return any(is_same(part, number) for part in parts_of(term) for number in self._numbers)

    @property
    def is_in_step(self) -> bool:
        """If not, a mismatch between the partitions may be of the checker's own making."""
        return not self._may_be_belied or len(self._partitions) < 2


def is_local(fault: Fault, log: Sequence[tuple[Agent, Step]]) -> bool:
    """Whether nothing that another partition does could mend it."""
    if not fault.is_race:
        return fault.kind is Kind.OUT_OF_RANGE
    start, end = sorted((fault.other_time, fault.time))
    partition = log[start - 1][0].group.key
    if log[end - 1][0].group.key is not partition:
        return False
    if fault.kind is Kind.MISSING_FENCE or (fault.work and fault.work.queue in _OWN_QUEUES):
        return True
    return start < end and not any(
        agent.group.key is partition and isinstance(step.effect, fx.MBarrierWait | Join)
        for agent, step in log[start:end]
    )
