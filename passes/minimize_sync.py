"""Removes the barriers and proxy fences that order nothing, and sinks barriers out of loops.

Every pair of conflicting accesses that was ordered before is ordered afterwards.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.parser import Parser
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ..analysis.frame import LoopKey
from ..analysis.ordering.barriers import BarrierRules
from ..analysis.ordering.builder import build_graph
from ..analysis.ordering.deadlocks import Stretches
from ..analysis.ordering.fences import FenceRules
from ..analysis.ordering.flow import Flow, OutOfBudget
from ..analysis.ordering.graph import Graph, Node
from ..analysis.ordering.placement import depth, may_order_cluster
from ..analysis.ordering.reasons import Reasons
from ..analysis.ordering.rules import Conflict, Facts, Rules, Stage
from ..analysis.program import Program, is_triton
from ..dialects import effects as fx
from ..syntax.diagnostics import remark, remarks_wanted
from .support.ordering_remarks import explain_kept, explain_removed, in_order_of_text

# A change can make another possible, but hardly ever more than once.
_MAX_ROUNDS = 4
_HINT = "llvm.loop_annotation"
_NO_VECTORIZING = "#llvm.loop_annotation<vectorize = <disable = true>>"


@dataclass(frozen=True)
class MinimizeSync(ModulePass):
    """Remove needless barriers and proxy fences, and sink barriers out of loops."""

    name = "minimize-sync"

    vectorize: bool | None = field(
        default=None,
        metadata={"help": "let LLVM vectorize a loop that lost its barriers (not so in the hook)"},
    )
    in_hook: bool = field(default=False, metadata={"supplied": True})
    """Inside Triton nobody reads the output, so a hint for LLVM costs nothing."""

    @in_order_of_text()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        program = Program()
        may_vectorize = not self.in_hook if self.vectorize is None else self.vectorize
        kept: dict[Operation, Conflict | str] = {}
        for _ in range(_MAX_ROUNDS):
            graph = build_graph(op, program)
            fences = _decide_fences(graph)
            barriers = _decide_barriers(graph)
            moves = _plan_sinking(barriers)
            may_go_on = bool(moves) or _have_freed_each_other(fences, barriers)
            if not may_vectorize:
                for loop in _emptied_loops(barriers):
                    _forbid_vectorizing(ctx, loop)
            _change(fences, barriers, moves)
            kept = fences.kept | barriers.kept
            if not may_go_on:
                break
        for nested in op.walk() if remarks_wanted() else ():
            explain_kept(nested, kept.get(nested), program.effects(nested) or ())


class _Decisions:
    """Which of the barriers, or of the fences, can go."""

    def __init__(self, rules: Rules, candidates: dict[Operation, list[Node]]):
        self.graph = rules.graph
        self.candidates = candidates
        self.flow = Flow(rules) if candidates else None
        self.kept: dict[Operation, Conflict | str] = {}
        self.removed: dict[Operation, list[tuple[Node, Facts]]] = {}
        """With the facts that each held back, if anyone will ask why it could go."""

    def attempt(self, op: Operation) -> None:
        assert self.flow is not None
        nodes = self.candidates[op]
        held = [(node, self.flow.released(node)) for node in nodes] if remarks_wanted() else []
        try:
            conflict = self.flow.remove(nodes)
        except OutOfBudget:
            conflict = "the analysis has spent its budget on this module"
        if conflict is None:
            self.removed[op] = held
        else:
            self.kept[op] = conflict

    def explain(self, kind: str) -> None:
        if self.flow is not None and remarks_wanted():
            for op, held in self.removed.items():
                explain_removed(op, kind, Reasons(self.flow, held))


class _Move(NamedTuple):
    """The barriers of a loop give way to one of them, `model`, in front of `after_loop`."""

    barriers: list[Operation]
    model: Operation
    after_loop: Operation


def _decide_fences(graph: Graph) -> _Decisions:
    """Also takes those that can go out of the graph."""
    decisions = _Decisions(FenceRules(graph, cautious=True), graph.fences)
    # Of two that would do, the earlier stays: it is the more likely to precede a barrier.
    for op, nodes in sorted(graph.fences.items(), key=lambda f: (-depth(f[1]), -f[1][0].index)):
        if may_order_cluster(nodes):
            decisions.kept[op] = "it may order accesses across the cluster"
        else:
            decisions.attempt(op)
    decisions.explain("fence")
    for op in decisions.removed:
        for node in graph.fences[op]:
            node.act = None
    return decisions


def _decide_barriers(graph: Graph) -> _Decisions:
    decisions = _Decisions(BarrierRules(graph, cautious=True), graph.barriers)
    for op, nodes in sorted(graph.barriers.items(), key=lambda barrier: -depth(barrier[1])):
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
    gaps = barriers.graph.gaps.get(after)
    if barriers.flow is None or not gaps:
        return None
    acts = {op: barriers.candidates[op][0].act for op in ops}
    found = {op: act for op, act in acts.items() if isinstance(act, fx.Barrier)}
    model = max(found, key=lambda op: found[op].orders.value)
    nodes = [node for op in ops for node in barriers.candidates[op]]
    try:
        conflict = barriers.flow.remove(nodes, instead=dict.fromkeys(gaps, found[model]))
    except OutOfBudget:
        return None
    return _Move(ops, model, after) if conflict is None else None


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
    if (flow := barriers.flow) is None:
        return []
    left = (node for node in barriers.graph.nodes if isinstance(flow.act(node), fx.Barrier))
    held = {loop for node in left for loop in node.loops}
    gone = (nodes[0] for op, nodes in barriers.candidates.items() if op not in barriers.kept)
    innermost = dict.fromkeys(loop for node in gone for loop in node.own_loops[-1:])
    return [loop for loop in innermost if loop not in held]


def _forbid_vectorizing(ctx: Context, key: LoopKey) -> None:
    """A barrier keeps LLVM from vectorizing its loop, which can more than double the registers."""
    frame, loop = key
    if not is_triton(frame.function):
        return
    marked = [loop] if isinstance(loop, Operation) else []
    if isinstance(loop, Block) and loop.parent is not None:
        blocks = frame.program.blocks(loop.parent)
        latches = (block for block in blocks.predecessors[loop] if blocks.is_back_edge(block, loop))
        marked = [block.last_op for block in latches if block.last_op is not None]
    for op in marked:
        if _HINT not in op.attributes:
            op.attributes[_HINT] = Parser(ctx, _NO_VECTORIZING).parse_attribute()
            remark(op, "loop marked not to be vectorized, as when it had a barrier")
