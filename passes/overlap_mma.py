"""Runs the arithmetic between two dependent dots while a wgmma is in flight.

`analysis.wgmma.overlap` shows the schedule, and why it is legal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..analysis.scalars.convergence import Convergence
from ..analysis.wgmma.overlap import Dot, Overlap, Wait, chain_in, held_type, overlap_of
from ..dialects import scf, ttg
from ..ir import effects as fx
from ..ir.interfaces import Mma
from ..ir.refusal import demand
from ..ir.release import Release, is_since
from ..ir.structure import contains, enclosing_function
from ..ir.target import require_final_ttgir
from ..ir.types import is_ranked_tensor
from ..rewriting import Builder, backward_slice, explained, loops_in, trip_count
from ..rewriting.editing import move
from ..rewriting.loops import require_unscheduled
from ..rewriting.ordering import keeping_order
from ..rewriting.rotation import rotate
from ..rewriting.rounding import require_no_folded_product, round_entering_products
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class OverlapMma(ModulePass):
    """Delay a trip's last wgmma, so that it runs beside the next trip's arithmetic."""

    name = "overlap-mma"

    hold: bool = field(
        default=False, metadata={"help": "keep in registers a left operand that all trips share"}
    )

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in [each for each in loops_in(op, innermost=True) if contains(each, Mma)]:
            with explained(loop, "not overlapped"):
                require_final_ttgir(loop)
                require_unscheduled(loop)
                demand(trip_count(loop) not in (0, 1), "it makes fewer than two trips")
                _require_overlap(loop)
                require_no_folded_product(loop)
                round_entering_products(loop)
                with keeping_order(loop):
                    _merge_first_waits(loop)
                    new = _overlap(loop, overlap := overlap_of(loop))
                    for dot in overlap.holders if self.hold else ():
                        _hold(new, dot)
                remark(new, f"overlapped: {len(overlap.beside)} ops run beside a dot in flight")


def _require_overlap(loop: scf.ForOp) -> None:
    """Waits are merged on a copy, since a loop that is declined must stay as it is."""
    trial = Builder.after(loop).insert(loop.clone()) if chain_in(loop) else loop
    try:
        _merge_first_waits(trial)
        Convergence(enclosing_function(loop)).require([overlap_of(trial).wait])
    finally:
        if trial is not loop:
            Rewriter.erase_op(trial)


def _merge_first_waits(loop: scf.ForOp) -> None:
    while chain := chain_in(loop):
        first, second, sums, releases = chain
        passed = dict[SSAValue, SSAValue](zip(first.outputs, first.inputs, strict=True))
        inputs = [passed.get(value, value) for value in second.inputs]
        inputs += [old for new, old in passed.items() if new not in sums and old not in inputs]
        both = (builder := Builder.before(second)).place(Wait(inputs, 0))
        move(releases, builder)
        Rewriter.replace_op(second, [], both.outputs[: len(second.outputs)])
        for new, old in passed.items():
            is_late = is_ranked_tensor(old.type) and new not in sums
            new.replace_all_uses_with(both.outputs[inputs.index(old)] if is_late else old)
        Rewriter.erase_op(first)


def _overlap(loop: scf.ForOp, overlap: Overlap) -> scf.ForOp:
    old = overlap.wait
    new, inside, after = rotate(loop, overlap.delayed, old)
    if overlap.fence is not None:
        move([overlap.fence], Builder.before(after[0]))
    dots = [op for op in inside if isinstance(op, Dot)]
    builder, early = Builder.before(old), [value for value in old.inputs if value.owner not in dots]
    beside = [op for op in overlap.beside if op.parent is not None]
    # What follows writes nothing, but a read may rely on the barrier of the wait.
    is_local = is_since(Release.V3_9, old) and not any(fx.within(op).may(fx.Read) for op in beside)
    first = builder.place(Wait(early, len(dots), warp_group_local=is_local))
    passed = dict[SSAValue, SSAValue](zip(early, first.outputs, strict=True))
    for value, output in zip(old.inputs, old.outputs, strict=True):
        output.replace_all_uses_with(passed.get(value, value))
    # ptxas would hoist the second wait above the arithmetic, but stops at the loop of an mbarrier.
    acting = [op for op in reversed(beside) if not fx.within(op).only(fx.INERT)]
    blocking = list(takewhile(lambda op: fx.of(op).may(fx.MBarrierWait), acting))
    move(sorted(beside, key=blocking.__contains__), builder)
    _wait_for(builder, dots)
    Rewriter.erase_op(old)
    _wait_for(Builder.after(after[-1]), [op for op in after if isinstance(op, Dot)])
    return new


def _wait_for(builder: Builder, dots: Sequence[Dot]) -> None:
    """It keeps their buffers alive, and all other users of their results come behind it."""
    results = [dot.d for dot in dots if dot.d not in [each.c for each in dots]]
    operands = (value for dot in dots for value in (dot.a, dot.b))
    buffers = dict.fromkeys(each for each in operands if isinstance(each.type, ttg.MemDescType))
    wait: Operation = builder.place(Wait([*results, *buffers], 0))
    for result, output in zip(results, wait.results, strict=False):
        result.replace_uses_with_if(output, lambda use: use.operation is not wait)


def _hold(loop: scf.ForOp, dot: Dot) -> None:
    builder = Builder.before(loop)
    move(backward_slice(dot.a, through=loop.is_ancestor), builder)
    dot.operands[0] = builder.emit(ttg.LocalLoadOp(dot.a, held_type(dot)))
