"""Puts into words why a barrier or fence that has been taken away is not missed."""

from collections import deque

from xdsl.ir import Operation

from ...ir import effects as fx
from .flow import Flow
from .graph import Mode, Node
from .rules import Facts, Verdict

# The reasons are nearly always close by, and a far search for each would not be linear.
_MAX_STEPS = 200


class Reasons:
    """What became of the facts that an act used to hold back."""

    def __init__(self, flow: Flow, held: list[tuple[Node, Facts]]):
        self.had_facts = any(
            fact.access.traits.mode is not Mode.EDGE for _, facts in held for fact in facts
        )
        self.excuses: dict[Verdict, tuple[Operation, Operation]] = {}
        """For each way in which a pair was found harmless, one such pair."""
        self.stand_in: Node | None = None
        """Another barrier or fence that holds them back now."""
        visited: set[Node] = set()
        pending = deque((after, facts) for node, facts in held for after in node.successors)
        while pending and len(visited) < _MAX_STEPS:
            node, facts = pending.popleft()
            if node in visited or not facts:
                continue
            visited.add(node)
            for access in filter(flow.rules.is_sink, node.accesses):
                for fact, source in facts.items():
                    self.excuses.setdefault(flow.rules.verdict(fact, access), (source, node.op))
            act = flow.act(node)
            before, facts = facts, flow.rules.step(act, node, facts)
            if len(facts) < len(before) and isinstance(act, fx.Barrier | fx.Fence):
                self.stand_in = self.stand_in or node
            pending += ((after, facts) for after in node.successors)
