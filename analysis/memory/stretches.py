"""Finds the ops round some pipelined loops that other warps could run instead.

Such a stretch writes nothing to global memory. So if all warps meet at its two ends, only its
streams need ordering.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from xdsl.ir import Operation, SSAValue

from ...dialects import scf, ttg, ttng
from ...dialects.tt.elementwise import ForeignCodeOp
from ...ir import effects as fx
from ...ir.dataflow import root_of, users_through_views
from ...ir.interfaces import Assumption, Loop
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestor_in, contains, following, ops_between, preceding
from .streams import Stream, TmaCopy, streams_of

Dot = ttng.WarpGroupDotOp
DotWait = ttng.WarpGroupDotWaitOp
GROUPING = (ttg.AsyncCommitGroupOp, ttg.AsyncWaitOp)
RETIRING = (ttg.LocalDeallocOp, ttng.InvalBarrierOp)
_ANYWHERE = (Dot, DotWait, *GROUPING, ttng.FenceAsyncSharedOp, ttg.LocalAllocOp, Assumption)


class Stretch:
    """Of `loop` and the loops after it that can join it. Raises Refusal.

    If it `is_short`, the operands that are made before the first copy stay outside.
    """

    def __init__(self, loop: scf.ForOp, is_short: bool = False) -> None:
        self.loops: list[scf.ForOp] = []
        self.streams: list[Stream] = []
        self.irregular: dict[SSAValue, Refusal] = {}
        """The rings that `cp.async` fills, and that hold no stream."""
        self.handshakes: dict[Operation, None] = {}
        """All that touches the mbarriers by which TMA tells of the tiles."""
        self._join(loop, ())
        with suppress(Refusal):
            for later in following(loop):
                if isinstance(later, scf.ForOp) and contains(later, Dot):
                    self._join(later, ops_between(self.loops[-1], later))
        self.ops = self._extent(is_short)

    def _join(self, loop: scf.ForOp, between: Sequence[Operation]) -> None:
        streams, irregular = streams_of(loop)
        if not streams:
            raise next(iter(irregular.values()), Refusal("Triton has not pipelined its loads"))
        before = self.streams, self.irregular, self.handshakes
        handshakes = self.handshakes | _handshakes(streams)
        self.streams, self.irregular = self.streams + streams, self.irregular | irregular
        self.handshakes = handshakes
        if culprit := next(filter(None, map(self._obstacle, (*between, loop))), None):
            self.streams, self.irregular, self.handshakes = before
            raise Refusal("it does more than load and compute", culprit)
        self.loops.append(loop)

    def _obstacle(self, op: Operation) -> Operation | None:
        """An op that no partition can run."""
        if isinstance(op, (*RETIRING, ttng.WaitBarrierOp)):
            return None
        rings = {*self.irregular, *(stream.ring for stream in self.streams)}
        for inner in op.walk():
            is_copy = isinstance(inner, ttg.AsyncCopyGlobalToLocalOp)
            is_own = root_of(inner.result) in rings if is_copy else inner in self.handshakes
            if not (is_own or _is_harmless(inner)):
                return inner
        return None

    def _extent(self, is_short: bool) -> list[Operation]:
        end = self.loops[-1]
        for op in following(end):
            if isinstance(op, (*RETIRING, DotWait, ttg.AsyncWaitOp)):
                end = op
            elif not is_repeatable(op):
                break
        rest = {None, *following(end)}
        copies = [copy for stream in self.streams for copy in stream.copies[:-1]]

        def fits(op: Operation) -> bool:
            is_filled = isinstance(op, ttg.LocalAllocOp) and op.src is not None
            takers = users_through_views(op.results[0]) if is_filled else ()
            is_needed = any(ancestor_in(op.parent, each) in rest for each in takers)
            is_left = is_short and is_filled and set(following(op)).issuperset(copies)
            return self._obstacle(op) is None and not is_needed and not is_left

        ops = [*takewhile(fits, (end, *preceding(end)))][::-1]
        is_whole = all(op in ops for op in (*copies, *self.loops))
        demand(is_whole, "more than loads and arithmetic follows its first copies", ops[0].prev_op)
        return ops


def is_repeatable(op: Operation) -> bool:
    """Whether its results, all that it gives, depend on its operands alone."""
    is_plain = bool(op.results) and fx.within(op).only(fx.View) and not contains(op, Loop)
    return is_plain and all(map(_is_harmless, op.walk()))


def _is_harmless(op: Operation) -> bool:
    """Whether any warps may run it, on their own and more than once."""
    if isinstance(op, ForeignCodeOp) and op.reads_special_registers:
        return False

    def is_own(effect: fx.Effect) -> bool:
        if isinstance(effect, fx.Access):
            is_read = isinstance(effect, fx.Read) and effect.proxy is fx.Proxy.GENERIC
            return isinstance(effect.buffer, fx.Scratch) or (is_read and effect.until is None)
        is_local = isinstance(effect, fx.Barrier) and effect.scope is not fx.Scope.CLUSTER
        return is_local or isinstance(effect, fx.View | fx.Forward)

    return isinstance(op, _ANYWHERE) or all(map(is_own, fx.of(op).worst_case))


def _handshakes(streams: Sequence[Stream]) -> dict[Operation, None]:
    copies = [copy for stream in streams for copy in stream.copies if isinstance(copy, TmaCopy)]
    known = (ttng.InitBarrierOp, ttng.BarrierExpectOp, ttng.WaitBarrierOp, ttg.MemDescIndexOp)
    found: dict[Operation, None] = {}
    for mbarriers in dict.fromkeys(root_of(copy.barrier) for copy in copies):
        demand(isinstance(mbarriers.owner, ttg.LocalAllocOp), "an mbarrier is picked at run time")
        for op in users_through_views(mbarriers):
            is_own = isinstance(op, (*known, *RETIRING)) or op in copies
            demand(is_own, "an mbarrier serves more than its tiles", op)
            found[op] = None
    return found
