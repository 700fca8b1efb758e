"""Removes the barriers and proxy fences that order nothing, and sinks barriers out of loops.

Every pair of conflicting accesses that was ordered before is ordered afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.parser import Parser
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ..analysis.ordering.barriers import BarrierRules
from ..analysis.ordering.builder import build_graph
from ..analysis.ordering.deadlocks import Stretches
from ..analysis.ordering.fences import FenceRules
from ..analysis.ordering.flow import Flow, OutOfBudget, remove_from_all
from ..analysis.ordering.graph import Graph, Node
from ..analysis.ordering.placement import depth, may_order_cluster
from ..analysis.ordering.reasons import Reasons
from ..analysis.ordering.rules import Conflict, Facts, Rules, Stage
from ..analysis.scalars.activation import LoopKey
from ..ir import effects as fx
from ..ir.program import Program
from ..ir.structure import is_triton
from ..rewriting.ordering.remarks import explain_kept, explain_removed, in_order_of_text
from ..syntax.diagnostics import remark, remarks_wanted

# A change can make another possible, but hardly ever more than once.
_MAX_ROUNDS = 4
_HINT = "llvm.loop_annotation"
_NO_VECTORIZING = "#llvm.loop_annotation<vectorize = <disable = true>>"

_Candidates = dict[Operation, list[Node]]


@dataclass(frozen=True)
class MinimizeSync(ModulePass):
    """Remove needless barriers and proxy fences, and sink barriers out of loops."""

    name = "minimize-sync"

    vectorize: bool = field(
        default=False, metadata={"help": "let LLVM vectorize a loop that lost its barriers"}
    )

    @in_order_of_text()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        programs = Program.for_each_release(op)
        kept: dict[Operation, Conflict | str] = {}
        for _ in range(_MAX_ROUNDS):
            graphs = [build_graph(op, program) for program in programs]
            fences = _decide_fences(graphs)
            barriers = _decide_barriers(graphs)
            moves = _plan_sinking(barriers)
            may_go_on = bool(moves) or _have_freed_each_other(fences, barriers)
            if not self.vectorize:
                for loop in _emptied_loops(barriers):
                    _forbid_vectorizing(ctx, loop)
            _change(fences, barriers, moves)
            kept = fences.kept | barriers.kept
            if not may_go_on:
                break
        for nested in op.walk() if remarks_wanted() else ():
            explain_kept(nested, kept.get(nested), programs[0].effects(nested).sure())


class _Decisions:
    """Which of the barriers, or of the fences, can go."""

    def __init__(self, rules: list[Rules], candidates: Callable[[Graph], _Candidates]):
        """There are rules for each meaning of the module. The first also gives the reasons."""
        self.graph = rules[0].graph
        self.candidates = candidates(self.graph)
        self._candidates_of = candidates
        self.flows = list(map(Flow, rules)) if self.candidates else []
        self.kept: dict[Operation, Conflict | str] = {}
        self.removed: dict[Operation, list[tuple[Node, Facts]]] = {}
        """With the facts that each held back, if anyone will ask why it could go."""

    def remove(
        self, ops: list[Operation], instead: tuple[Operation, fx.Barrier] | None = None
    ) -> Conflict | str | None:
        """Why `ops` must stay, or None. `instead` is a barrier to put in front of an op."""

        def trial(flow: Flow) -> tuple[Flow, list[Node], dict[Node, fx.Barrier]]:
            graph = flow.rules.graph
            added = {} if instead is None else dict.fromkeys(graph.gaps[instead[0]], instead[1])
            return flow, [node for op in ops for node in self._candidates_of(graph)[op]], added

        try:
            return remove_from_all(map(trial, self.flows))
        except OutOfBudget:
            return "the analysis has spent its budget on this module"

    def attempt(self, op: Operation) -> None:
        nodes = self.candidates[op] if remarks_wanted() else []
        held = [(node, self.flows[0].released(node)) for node in nodes]
        if (why := self.remove([op])) is None:
            self.removed[op] = held
        else:
            self.kept[op] = why

    def explain(self, kind: str) -> None:
        if remarks_wanted():
            for op, held in self.removed.items():
                explain_removed(op, kind, Reasons(self.flows[0], held))


class _Move(NamedTuple):
    """The barriers of a loop give way to one of them, `model`, in front of `after_loop`."""

    barriers: list[Operation]
    model: Operation
    after_loop: Operation


def _decide_fences(graphs: list[Graph]) -> _Decisions:
    """Also takes those that can go out of the graphs."""
    decisions = _Decisions([FenceRules(g, cautious=True) for g in graphs], lambda g: g.fences)
    graph = graphs[0]
    # Of two that would do, the earlier stays: it is the more likely to precede a barrier.
    for op, _ in sorted(graph.fences.items(), key=lambda f: (-depth(f[1]), -f[1][0].index)):
        if any(may_order_cluster(each.fences[op]) for each in graphs):
            decisions.kept[op] = "it may order accesses across the cluster"
        else:
            decisions.attempt(op)
    decisions.explain("fence")
    for op in decisions.removed:
        for node in (node for each in graphs for node in each.fences[op]):
            node.act = None
    return decisions


def _decide_barriers(graphs: list[Graph]) -> _Decisions:
    decisions = _Decisions([BarrierRules(g, cautious=True) for g in graphs], lambda g: g.barriers)
    for op, nodes in sorted(decisions.candidates.items(), key=lambda barrier: -depth(barrier[1])):
        if any(node.is_divergent for node in nodes):
            decisions.kept[op] = "threads may disagree on whether to run it"
        else:
            decisions.attempt(op)
    return decisions


def _plan_sinking(barriers: _Decisions) -> list[_Move]:
    """Tries to do with one barrier behind each loop that still has some, outer loops first."""
    loops: dict[LoopKey, list[Operation]] = {}
    for op in barriers.kept:
        for loop in barriers.candidates[op][0].own_loops:
            loops.setdefault(loop, []).append(op)
    if not loops:
        return []
    # A loop with a barrier hidden in one of its ops has conflicts of its own, and keeps the rest.
    hiding = (n for n in barriers.graph.nodes if isinstance(n.act, fx.Barrier) and n.act.hidden)
    synchronised = {loop for node in hiding for loop in node.loops}
    stretches = Stretches(barriers.graph)
    moves: list[_Move] = []
    for loop, ops in loops.items():
        after = None if loop in synchronised else barriers.graph.after_loop.get(loop)
        if after is None or not all(isinstance(barriers.kept.get(op), Conflict) for op in ops):
            continue
        if not all(map(stretches.admit_barrier, barriers.graph.gaps.get(after, ()))):
            continue
        if (move := _try_sinking(barriers, ops, after)) is not None:
            moves.append(move)
            for op in ops:
                del barriers.kept[op]
    return moves


def _try_sinking(barriers: _Decisions, ops: list[Operation], after: Operation) -> _Move | None:
    if after not in barriers.graph.gaps:
        return None
    acts = {op: barriers.candidates[op][0].act for op in ops}
    found = {op: act for op, act in acts.items() if isinstance(act, fx.Barrier)}
    model = max(found, key=lambda op: found[op].orders.value)
    is_needed = barriers.remove(ops, instead=(after, found[model]))
    return None if is_needed else _Move(ops, model, after)


def _have_freed_each_other(fences: _Decisions, barriers: _Decisions) -> bool:
    """Whether something was kept only for its order with something that has gone."""
    late = (Stage.FENCE_OVERDUE, Stage.FENCED_LATE)
    reasons = (why for why in fences.kept.values() if isinstance(why, Conflict))
    if barriers.removed and any(why.fact.stage in late for why in reasons):
        return True
    # Outside Triton a fence may be one thread's, or stand between an arrival and its wait.
    return any(not is_triton(fences.candidates[op][0].frame.function) for op in fences.removed)


def _change(fences: _Decisions, barriers: _Decisions, moves: list[_Move]) -> None:
    barriers.explain("barrier")
    for move in moves:
        for op in move.barriers:
            remark(op, "barrier sunk to after its loop: nothing inside the loop conflicts")
        move.model.detach()
        Rewriter.insert_op(move.model, InsertPoint.before(move.after_loop))
    merged = (op for move in moves for op in move.barriers if op is not move.model)
    for op in (*fences.removed, *barriers.removed, *merged):
        Rewriter.erase_op(op)


def _emptied_loops(barriers: _Decisions) -> list[LoopKey]:
    """The loops that are left with no barrier, not even a hidden one."""
    if not barriers.flows:
        return []
    flow = barriers.flows[-1]
    left = (node for node in flow.rules.graph.nodes if isinstance(flow.act(node), fx.Barrier))
    held = {loop for node in left for _, loop in node.loops}
    gone = (nodes[0] for op, nodes in barriers.candidates.items() if op not in barriers.kept)
    innermost = dict.fromkeys(loop for node in gone for loop in node.own_loops[-1:])
    return [loop for loop in innermost if loop[1] not in held]


def _forbid_vectorizing(ctx: Context, key: LoopKey) -> None:
    """A barrier keeps LLVM from vectorizing its loop, which can more than double the registers."""
    frame, loop = key
    if not is_triton(frame.function):
        return
    marked = [loop] if isinstance(loop, Operation) else []
    if isinstance(loop, Block) and loop.parent is not None:
        blocks = frame.program.cfg(loop.parent)
        latches = (block for block in blocks.predecessors[loop] if blocks.is_back_edge(block, loop))
        marked = [block.last_op for block in latches if block.last_op is not None]
    for op in marked:
        if _HINT not in op.attributes:
            op.attributes[_HINT] = Parser(ctx, _NO_VECTORIZING).parse_attribute()
            remark(op, "loop marked not to be vectorized, as when it had a barrier")
