"""Carries facts along the graph, and finds what gets through when a barrier or fence is gone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from heapq import heappop, heappush

from .graph import Act, Node
from .lifetimes import Lifetimes
from .rules import Conflict, Fact, Facts, Rules

# A node tells this many facts apart. Any more are taken to touch all of their memory, which
# bounds the work for each node, and so keeps the whole linear.
_MAX_FACTS = 128
_FEW_FACTS = 12
# Trials that fail leave nothing behind to build on, so they get this many steps for each node.
_STEPS_PER_NODE = 64


class OutOfBudget(Exception):
    """The trials have cost too much. What has been decided so far stands."""


class Flow:
    """The facts that reach each node, with the acts in `proposed` added to the graph's own."""

    def __init__(self, rules: Rules, proposed: Mapping[Node, Act] | None = None):
        self.rules = rules
        self._nodes = rules.graph.nodes
        self._acts: dict[Node, Act | None] = dict(proposed or {})
        self._original: dict[Node, Facts] = {}
        self._leaked: dict[Node, Facts] = {}
        """Facts that get here only because something was taken away. They conflict with nothing."""
        self._budget = _STEPS_PER_NODE * len(self._nodes)
        self._lifetimes = Lifetimes(rules.graph)
        self._undo: tuple[dict[Node, Act | None], dict[Node, Facts]] = {}, {}
        self._solve()

    def act(self, node: Node) -> Act | None:
        return self._acts.get(node, node.act)

    def facts(self, node: Node) -> Facts:
        return self._original.get(node, {}) | self._leaked.get(node, {})

    def conflicts(self) -> Iterator[Conflict]:
        """One unordered pair for each node that has any, before anything was taken away."""
        for node in self._nodes:
            if node.accesses and (found := self.rules.conflict(node, self._original.get(node, {}))):
                yield found

    def remove(
        self, nodes: Sequence[Node], instead: Mapping[Node, Act] | None = None
    ) -> Conflict | None:
        """Takes away the acts of `nodes` and adds those in `instead`, if all stays ordered.

        Otherwise it changes nothing, and gives a pair that would come unordered.
        """
        if self._budget < 0:
            raise OutOfBudget
        changes: dict[Node, Act | None] = dict.fromkeys(nodes) | dict(instead or {})
        before = {node: self.act(node) for node in changes}
        queue = _Queue()
        for node in nodes:
            queue.send(node, self.released(node))
        self._acts |= changes
        undo: dict[Node, Facts] = {}
        self._undo = before, undo
        for node, facts in queue:
            undo.setdefault(node, self._leaked.get(node, {}))
            if not (new := self._admit(self._leaked, node, facts)):
                continue
            if node.accesses and (conflict := self.rules.conflict(node, new)):
                self.restore()
                return conflict
            queue.send(node, self.rules.step(self.act(node), node, new))
        return None

    def restore(self) -> None:
        """Takes back the last `remove`."""
        acts, leaked = self._undo
        self._budget -= len(leaked)
        self._acts |= acts
        self._leaked |= leaked

    def released(self, node: Node) -> Facts:
        """The facts that the act of `node` holds back."""
        if (act := self.act(node)) is None:
            return {}
        changed = ((self.rules.without(act, fact), op) for fact, op in self.facts(node).items())
        return {fact: op for fact, op in changed if fact is not None}

    def _solve(self) -> None:
        queue = _Queue()
        for node in self._nodes:
            if node.accesses:
                issued = (fact for access in node.accesses for fact in self.rules.issued(access))
                queue.send(node, dict.fromkeys(issued, node.op))
        for node, facts in queue:
            if new := self._admit(self._original, node, facts):
                queue.send(node, self.rules.step(self.act(node), node, new))

    def _admit(self, store: dict[Node, Facts], node: Node, facts: Facts) -> Facts:
        """Records `facts`, and gives those that are news. Nodes share sets, so none is changed."""
        known = store.get(node, {})
        if len(facts) > _FEW_FACTS and node.accesses:
            at = self._lifetimes.at
            facts = {Fact(at(node, f.access), f.stage, f.commits): op for f, op in facts.items()}
        new = {fact: op for fact, op in facts.items() if fact not in known} if known else facts
        if len(known) + len(new) > _MAX_FACTS:
            coarse = ((self.rules.coarse(fact), op) for fact, op in new.items())
            new = {fact: op for fact, op in coarse if fact not in known}
        if new:
            store[node] = known | new if known else new
        return new


def remove_from_all(
    trials: Iterable[tuple[Flow, Sequence[Node], Mapping[Node, Act] | None]],
) -> Conflict | None:
    """`Flow.remove` in each flow, or in none. Each stands for one meaning of the same module."""
    with ExitStack() as undo:
        for flow, nodes, instead in trials:
            if conflict := flow.remove(nodes, instead):
                return conflict
            undo.callback(flow.restore)
        undo.pop_all()
    return None


class _Queue:
    """Facts on their way to nodes, which come out in the order of the program."""

    def __init__(self) -> None:
        self._order: list[int] = []
        self._waiting: dict[int, tuple[Node, Facts]] = {}

    def send(self, source: Node, facts: Facts) -> None:
        for node in source.successors if facts else ():
            if node.index in self._waiting:
                self._waiting[node.index] = node, facts | self._waiting[node.index][1]
            else:
                self._waiting[node.index] = node, facts
                heappush(self._order, node.index)

    def __iter__(self) -> Iterator[tuple[Node, Facts]]:
        while self._order:
            yield self._waiting.pop(heappop(self._order))
