"""What to do for Hopper's loops with arithmetic between their dots, as attention has.

It goes by the IR and by what `ptxas` makes of it, never by the grid. The rules were drawn from
`benchmarks/attention_speed.py` on an H200.
"""

from collections.abc import Sequence
from functools import partial

from xdsl.ir import Operation

from ...analysis.cost.assembly import Assembly
from ...analysis.cost.contraction import Contractions
from ...analysis.cost.tensor_cores import arithmetic_per_cycle, depth_of, rows_of
from ...analysis.memory.row_slices import WGMMA_ROWS
from ...dialects import arith, scf, ttg
from ...dialects.tt.context import num_warps
from ...ir.interfaces import Mma
from ...ir.refusal import demand
from ...ir.structure import contains
from ...ir.target import WARPGROUP_WARPS, compute_capability
from ...rewriting import explained, loops_in, trip_count
from ...rewriting.rounding import sums_with_a_choice
from ...syntax.numbering import line_of
from ..keep_rounding import KeepRounding
from ..overlap_mma import OverlapMma
from ..peel_masks import PeelMasks
from ..scale_maxima import ScaleMaxima
from ..specialize_warps import SpecializeWarps
from .trials import Judge, Trial, Trials

_FEWEST_TRIPS = 8
_MOST_ARITHMETIC = 1.5
"""Beyond it the tensor cores are idle anyway, and two copies of the loop miss the cache."""
_DEEP = 256
"""As with a head size of 128. With less, more warps gain more than a better order does."""
_SPARE_SPILLS = 256
"""In bytes. Two consumers gain more than these cost, most of which the producer has."""
_SERIALIZED = "ptxas would serialise its wgmmas"


def speed_up_dots(trials: Trials) -> None:
    loops = list(filter(_has_dots, loops_in(trials.current.module, innermost=True)))
    if not loops or compute_capability(loops[0]) != 90:
        return
    start = trials.current
    with explained(trials.original(loops[0]), "its dots are left as they are"):
        kept = trials.tried([KeepRounding(assemble=trials.assemble)])
        if sums := sums_with_a_choice(kept.module):
            fused = Contractions(trials.assemble(start.text)).fused_sums
            for op in sums:
                reason = "LLVM might fuse the other product of a sum"
                demand(line_of(op) not in fused, reason, trials.original(op))
        trials.current = kept
        _rewrite(trials, loops)
        if trials.current is kept:
            trials.current = start


def _rewrite(trials: Trials, loops: Sequence[scf.ForOp]) -> None:
    trials.attempt(ScaleMaxima(), partial(_is_no_worse, trials), keeps_sums=True)
    is_split = False
    with explained(trials.original(loops[0]), "not overlapped or specialised"):
        is_long = any((trip_count(each) or _FEWEST_TRIPS) >= _FEWEST_TRIPS for each in loops)
        demand(is_long, f"it makes fewer than {_FEWEST_TRIPS} trips")
        overlapped = trials.tried([OverlapMma()])
        demand(overlapped.passes != trials.chosen, _reason(overlapped))
        busy = arithmetic_per_cycle(trials.assemble(trials.current.text).ptx)
        demand(busy <= _MOST_ARITHMETIC, "its arithmetic takes far longer than its dots")
        is_split = _specialize(trials, loops)
        if not is_split:
            _overlap(trials, loops)
    if (peeled := trials.tried([PeelMasks()])).passes != trials.chosen:
        spare = _SPARE_SPILLS // 2 * is_split
        trials.accept(peeled, partial(_is_no_worse, trials), trips=0, spare_spills=spare)


def _has_dots(loop: Operation) -> bool:
    return sum(isinstance(op, Mma) for op in loop.walk()) > 1


def _reason(trial: Trial) -> str:
    return trial.last_word.partition(": ")[2]


def _specialize(trials: Trials, loops: Sequence[scf.ForOp]) -> bool:
    with explained(trials.original(loops[0]), "not specialised"):
        base = trials.tried([SpecializeWarps()])
        demand(base.passes != trials.chosen, _reason(base))
        split = next(op for op in base.module.walk() if isinstance(op, ttg.WarpSpecializeOp))
        groups = len(split.partition_regions)

        def judge(before: Assembly, after: Assembly) -> None:
            old, new = trials.occupancy(before), trials.occupancy(after)
            fewer = f"a multiprocessor would hold {new} CTAs, not {old}"
            demand(new >= old or (groups * new >= old and _is_deep(loops)), fewer)
            demand(groups * new * WARPGROUP_WARPS >= old * before.warps, fewer)
            _is_sound(trials, before, after)

        spare = _SPARE_SPILLS * (groups > 1)
        return _try_overlap(trials, base, judge, spare)
    return False


def _overlap(trials: Trials, loops: Sequence[scf.ForOp]) -> None:
    """In warps that also copy, it gains little, and only if they have few other things to do."""
    is_tma = not any(contains(each, ttg.AsyncCopyGlobalToLocalOp) for each in loops)
    rows = max(rows_of(each) * WARPGROUP_WARPS // (num_warps(each) or 1) for each in loops)
    demand(rows <= WGMMA_ROWS, f"a warpgroup has {rows} rows, whose dots overlap as it is")
    demand(is_tma or not _is_deep(loops), "its warps would still be busy with their copies")
    waits = (op for each in loops for op in each.walk() if isinstance(op, ttg.AsyncWaitOp))
    demand(all(op.num.value.data for op in waits), "with two stages, its copies would start late")
    _try_overlap(trials, trials.current, partial(_is_no_worse, trials), 0, must_hold=not is_tma)


def _try_overlap(
    trials: Trials, base: Trial, judge: Judge, spare: int, *, must_hold: bool = False
) -> bool:
    """With `hold` first, where that makes a difference."""

    def with_care(before: Assembly, after: Assembly) -> None:
        # Serialised dots are waited for apart, and ptxas may then lose an operand that is held.
        demand(not after.is_serialized, _SERIALIZED)
        judge(before, after)

    held, plain = (trials.tried([OverlapMma(hold=hold)], base) for hold in (True, False))
    if held.text != plain.text and trials.accept(held, with_care, 0, spare_spills=spare):
        return True
    is_worth_it = not must_hold and plain.passes != base.passes
    return is_worth_it and trials.accept(plain, judge, 0, spare_spills=spare)


def _is_deep(loops: Sequence[scf.ForOp]) -> bool:
    return min(map(depth_of, loops)) >= _DEEP


def _is_no_worse(trials: Trials, before: Assembly, after: Assembly) -> None:
    old, new = trials.occupancy(before), trials.occupancy(after)
    demand(new >= old, f"a multiprocessor would hold {new} CTAs, not {old}")
    _is_sound(trials, before, after)


def _is_sound(trials: Trials, before: Assembly, after: Assembly) -> None:
    demand(before.is_serialized or not after.is_serialized, _SERIALIZED)
    # What LLVM has moved may stand under the line of any op.
    sums = (
        op for op in trials.current.module.walk() if isinstance(op, arith.AddfOp | arith.SubfOp)
    )
    changed = Contractions(before).fused_sums ^ Contractions(after).fused_sums
    demand(
        changed.isdisjoint(map(line_of, sums)),
        "LLVM would fuse other products, and change the last bits",
    )
