"""Removes the barriers and proxy fences that order nothing, and sinks barriers out of loops.

Every pair of conflicting accesses that was ordered before is ordered afterwards.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ..analysis.ordering.barriers import BarrierRules
from ..analysis.ordering.builder import build_graph
from ..analysis.ordering.fences import FenceRules
from ..analysis.ordering.flow import Flow, OutOfBudget
from ..analysis.ordering.graph import Graph, Node
from ..analysis.ordering.placement import depth, is_cluster_fence
from ..analysis.ordering.reasons import Reasons
from ..analysis.ordering.rules import Conflict, Facts, Stage, Verdict
from ..analysis.program import Program
from ..dialects import effects as fx
from ..syntax.diagnostics import remark, remarks_wanted
from .support.ordering_ops import name_of, pair, pair_notes

# A change can make another possible, but hardly ever more than once.
_MAX_ROUNDS = 4
_LATE = (Stage.FENCE_OVERDUE, Stage.FENCED_LATE)

Kept = dict[Operation, Conflict | str]
"""What stays, with the pair that needs it or some other reason."""


@dataclass(frozen=True)
class MinimizeSync(ModulePass):
    """Remove needless barriers and proxy fences, and sink barriers out of loops."""

    name = "minimize-sync"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        program = Program()
        kept: Kept = {}
        for _ in range(_MAX_ROUNDS):
            graph = build_graph(op, program)
            fences = _decide_fences(graph)
            kept = fences.kept if fences else {}
            depends_on_barriers = any(
                isinstance(why, Conflict) and why.fact.stage in _LATE for why in kept.values()
            )
            barriers = _Barriers(graph)
            kept = kept | barriers.kept
            if fences:
                fences.erase()
            if not barriers.has_sunk and not (barriers.has_removed and depends_on_barriers):
                break
        if remarks_wanted():
            for nested in op.walk():
                _explain_kept(nested, kept.get(nested), program)


class _Removal:
    """Tries to take away ops of one kind, and explains those that went once all is decided."""

    def __init__(self, flow: Flow, kind: str):
        self.flow = flow
        self.kept: Kept = {}
        self._kind = kind
        self._removed: dict[Operation, list[tuple[Node, Facts]]] = {}

    def attempt(self, op: Operation, nodes: list[Node]) -> None:
        held = [(node, self.flow.released(node)) for node in nodes] if remarks_wanted() else []
        try:
            conflict = self.flow.remove(nodes)
        except OutOfBudget:
            self.kept[op] = "the analysis has spent its budget on this module"
            return
        if conflict is None:
            self._removed[op] = held
        else:
            self.kept[op] = conflict

    def explain(self) -> None:
        for op, held in self._removed.items() if remarks_wanted() else ():
            remark(op, f"{self._kind} removed: {self._why(Reasons(self.flow, held))}")

    def erase(self) -> bool:
        for op in self._removed:
            Rewriter.erase_op(op)
        return bool(self._removed)

    def _why(self, reasons: Reasons) -> str:
        is_fence = self._kind == "fence"
        if not reasons.had_facts:
            if is_fence:
                return "no generic access to shared memory gets here unfenced"
            return "no access has completed since the last barrier"
        found = [
            text.format(*(f"'{name_of(op)}'" for op in reasons.excuses[verdict]))
            for verdict, text in _EXCUSES.items()
            if verdict in reasons.excuses
        ]
        if (other := reasons.stand_in) is not None:
            kind = "fence" if isinstance(other.act, fx.Fence) else "barrier"
            is_hidden = isinstance(other.act, fx.Barrier) and other.act.hidden
            which = f"the barrier inside '{name_of(other.op)}'" if is_hidden else f"the next {kind}"
            found.append(f"nothing conflicts with what precedes it until {which}")
        nothing = f"no later {'async ' * is_fence}access conflicts with what precedes it"
        return "; ".join(found) or nothing


_EXCUSES = {
    Verdict.ONE_THREAD: "one thread runs both {} and {}",
    Verdict.APART: "{} and {} use different slots of one buffer",
    Verdict.MBARRIER: "the mbarrier itself orders {} and {}",
    Verdict.READS: "{} and {} only read",
}


def _decide_fences(graph: Graph) -> _Removal | None:
    """Takes the needless fences out of the graph, but not yet out of the IR."""
    if not graph.fences:
        return None
    removal = _Removal(Flow(FenceRules(graph, cautious=True)), "fence")
    # Of two that would do, the earlier stays: it is the more likely to precede a barrier.
    for op, nodes in sorted(graph.fences.items(), key=lambda f: (-depth(f[1]), -f[1][0].index)):
        if is_cluster_fence(nodes[0]):
            removal.kept[op] = "it orders accesses across the cluster"
        else:
            removal.attempt(op, nodes)
    removal.explain()
    for op, nodes in graph.fences.items():
        for node in nodes if op not in removal.kept else ():
            node.act = None
    return removal


class _Barriers:
    """One round over the barriers, innermost first."""

    def __init__(self, graph: Graph):
        self._graph = graph
        self.kept: Kept = {}
        self.has_sunk = self.has_removed = False
        if not graph.barriers:
            return
        removal = _Removal(Flow(BarrierRules(graph, cautious=True)), "barrier")
        self.kept = removal.kept
        for op, nodes in sorted(graph.barriers.items(), key=lambda item: -depth(item[1])):
            if any(node.is_divergent for node in nodes):
                self.kept[op] = "threads may disagree on whether to run it"
            else:
                removal.attempt(op, nodes)
        moves = self._plan_sinking(removal.flow)
        for _, strongest, after in moves:
            Rewriter.insert_op(strongest.clone(), InsertPoint.before(after))
        for op in (op for ops, _, _ in moves for op in ops):
            remark(op, "barrier sunk to after its loop: nothing inside the loop conflicts")
            Rewriter.erase_op(op)
        self.has_sunk = bool(moves)
        removal.explain()
        self.has_removed = removal.erase()

    def _plan_sinking(self, flow: Flow) -> list[tuple[list[Operation], Operation, Operation]]:
        """The barriers of a loop, the one of them that will do behind it, and the op there."""
        loops: dict[Hashable, list[Operation]] = {}
        for op in self.kept:
            for loop in self._graph.barriers[op][0].own_loops:  # Outer loops come first.
                loops.setdefault(loop, []).append(op)
        moves: list[tuple[list[Operation], Operation, Operation]] = []
        for loop, ops in loops.items():
            after = self._graph.after_loop.get(loop)
            if after is None or not all(isinstance(self.kept.get(op), Conflict) for op in ops):
                continue
            if (strongest := self._try_sink(flow, ops, after)) is not None:
                moves.append((ops, strongest, after))
                for op in ops:
                    del self.kept[op]
        return moves

    def _try_sink(self, flow: Flow, ops: list[Operation], after: Operation) -> Operation | None:
        """The one of `ops` that will do for all of them in front of `after`, if there is one."""
        acts = {op: self._graph.barriers[op][0].act for op in ops}
        barriers = {op: act for op, act in acts.items() if isinstance(act, fx.Barrier)}
        strongest = max(barriers, key=lambda op: barriers[op].orders.value)
        gaps = self._graph.gaps.get(after, [])
        if not gaps or any(gap.is_divergent for gap in gaps):
            return None
        nodes = [node for op in ops for node in self._graph.barriers[op]]
        try:
            conflict = flow.remove(nodes, dict.fromkeys(gaps, barriers[strongest]))
        except OutOfBudget:
            return None
        return strongest if conflict is None else None


def _explain_kept(op: Operation, why: Conflict | str | None, program: Program) -> None:
    effects = program.effects(op) or ()
    kind = "fence" if any(isinstance(effect, fx.Fence) for effect in effects) else "barrier"
    if isinstance(why, Conflict):
        remark(
            op,
            f"{kind} kept: it orders {pair(why)}{_ORDER.get(why.fact.stage, '')}",
            pair_notes(why),
        )
    elif why is not None:
        remark(op, f"{kind} kept: {why}")
    elif len(effects) == 1 and isinstance(barrier := effects[0], fx.Barrier) and not barrier.hidden:
        if barrier.scope is fx.Scope.CLUSTER:
            remark(op, "barrier kept: it orders the cluster")
        elif barrier.scope is fx.Scope.GROUP:
            remark(op, "barrier kept: it is not a plain memory barrier of all threads")


_ORDER = {
    Stage.FENCED: ", and must follow the proxy fence between them",
    Stage.FENCED_LATE: ", and the next fence comes after the barrier between them",
}
