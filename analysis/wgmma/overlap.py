"""Finds the dots that a loop could run beside the arithmetic of its next trip.

Triton leaves the last dots of a trip in flight, until the first wait of the next:

    s = dot(q, k); wait 0; p = softmax(s); o = dot(p, v, o * fade)

Hardware may run a dot at any time until its wait, so it may as well be issued just before that,
behind the next trip's first dots. Then one wait can pass when those are done, and a second be put
off for as long as nothing needs the results, writes, or signals:

    s = dot(q, k); o = dot(p, v, o); wait 1; p' = softmax(s); wait 0; o *= fade
"""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, TypeGuard

from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import arith, scf, tt, ttg, ttng
from ...dialects.encodings import DotOperandEncodingAttr
from ...ir import effects as fx
from ...ir.dataflow import root_of
from ...ir.interfaces import Loop
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestor_in, children, contains, op_of, ops_between, users
from ...ir.types import element_of, encoding_of, is_ranked_tensor, shape_of
from ..memory.alias import Aliases
from ..memory.partitions import partition_of, specialization_of

Dot = ttng.WarpGroupDotOp
Wait = ttng.WarpGroupDotWaitOp
_PLAIN_VIEWS = (ttg.MemDescSubsliceOp, ttg.MemDescTransOp)
_NARROWING = (
    arith.TruncFOp,
    tt.FpToFpOp,
    ttg.ConvertLayoutOp,
    tt.ReshapeOp,
    tt.TransOp,
    tt.SplitOp,
)
_RELEASING = (fx.MBarrierArrive, fx.Barrier, fx.Fence)


class Overlap(NamedTuple):
    wait: Wait
    """The first of a trip."""
    delayed: list[Operation]
    """The last dots of a trip, and the views that only they use."""
    beside: list[Operation]
    """What may run while they are in flight, in its order."""
    fence: Operation | None
    """One that only the delayed dots need, and for which the next trip's stands in."""
    holders: list[Dot]
    """The first dots whose left operand may stay in registers throughout the loop."""


class Chain(NamedTuple):
    """A trip's first two waits, of which the first only holds back a dot that adds to a result."""

    first: Wait
    second: Wait
    sums: Sequence[SSAValue]
    """The results of the first that are added to."""
    releases: list[Operation]
    """Those in between, which rely on the first."""


def chain_in(loop: scf.ForOp) -> Chain | None:
    """Wgmmas that add to the same registers need no wait between them."""
    waits = [op for op in children(loop) if isinstance(op, Wait)][:2]
    if len(waits) < 2 or any(wait.pendings.value.data for wait in waits):
        return None
    first, second = waits
    between = ops_between(first, second)
    dots = [op for op in between if isinstance(op, Dot) and not fx.of(op).may(fx.Wait)]
    sums = [
        new
        for old, new in zip(first.inputs, first.outputs, strict=True)
        if new.has_one_use() and any(new is dot.c and _is_alike(old.owner, dot) for dot in dots)
    ]
    releases: list[Operation] = []
    for op in between:
        taken = (v for each in op.walk() for v in each.operands if v.owner is first)
        if any(is_ranked_tensor(value.type) and value not in sums for value in taken):
            return None
        if isinstance(op, ttng.ArriveBarrierOp):
            releases.append(op)
        elif isinstance(op, ttng.WaitBarrierOp):
            if releases:  # What it waits for may need one of them.
                return None
        elif not (op in dots or fx.within(op).only((*fx.INERT, fx.Fence))):
            return None
    return Chain(first, second, sums, releases) if sums else None


def _is_alike(op: object, dot: Dot) -> bool:
    """Their wgmmas have one shape, and all adding is left to them, as it is not with fp8."""
    return isinstance(op, Dot) and tt.bitwidth(op.a.type) == tt.bitwidth(dot.a.type) == 16


def overlap_of(loop: scf.ForOp) -> Overlap:
    """Raises Refusal if there is none."""
    body = children(loop)
    queued = [op for op in loop.walk() if isinstance(op, Dot | Wait)]
    demand(queued, "its dots are not Hopper's wgmmas")
    for op in queued:
        demand(op.parent_op() is loop, "a dot does not run once in every trip", op)
    demand(not fx.within(loop).is_opaque, "it holds a call or an op of unknown effects")
    waits = [op for op in queued if fx.of(op).may(fx.Wait)]
    demand(waits and not isinstance(queued[0], Wait), "no arithmetic waits for one of its dots")
    first, dots = waits[0], queued[queued.index(waits[-1]) + 1 :]
    if not isinstance(first, Wait) or first.pendings.value.data:
        raise Refusal("its first wait is not for all dots in flight", first)
    demand(dots, "its last dot is waited for in the same trip", waits[-1])
    views = set(_views(loop, dots))
    delayed = [op for op in body if op in dots or op in views]
    results = {value for op in dots for value in op.results}
    for user in (user for value in results for user in users(value)):
        demand(user in dots or user is body[-1], "a dot's result is used before its wait", user)
    arriving = {row.argument for row in loop.carried() if row.yielded in results}
    for user in (user for value in arriving for user in users(value)):
        is_later = body.index(ancestor_in(loop.body.block, user) or user) >= body.index(first)
        demand(is_later and user is not body[-1], "the next trip needs the last dot at once", user)
    fence = _spare_fence(body, first, dots)
    beside = _beside(loop, first, arriving, {*dots, *_packing(body, dots), fence})
    uses_result = any(value.owner is first for op in beside for value in op.operands)
    demand(uses_result, "all arithmetic on its first dot needs the last of the trip before")
    # If two groups of dots that are waited for apart take registers of one shape, ptxas 12.9 and
    # 13.0 put both operands in the same registers, even if one is needed again.
    holders = _holders(loop, queued[: queued.index(first)]) if len(waits) == 1 else ()
    return Overlap(first, delayed, beside, fence, list(holders))


def _views(loop: scf.ForOp, dots: Sequence[Operation]) -> Iterator[Operation]:
    """A buffer is not carried to the next trip, but what picks it."""
    for buffer in (v for dot in dots for v in dot.operands if isinstance(v.type, ttg.MemDescType)):
        owner = op_of(root_of(buffer))
        is_outer = owner is None or not loop.is_ancestor(owner)
        demand(is_outer, "the buffer of its last dot does not outlive a trip", owner)
        while (view := op_of(buffer)) is not None and view.parent_op() is loop:
            yield view
            buffer = view.operands[0]


def _packing(body: Sequence[Operation], dots: Sequence[Operation]) -> list[Operation]:
    """What only makes their operands in registers, which are not free while they are in flight."""
    found: list[Operation] = []
    for op in reversed(body):
        takers = (user for value in op.results for user in users(value))
        if isinstance(op, _NARROWING) and all(each in found or each in dots for each in takers):
            found.append(op)
    return found


def _holders(loop: scf.ForOp, dots: Sequence[Operation]) -> Iterator[Dot]:
    aliases, own = Aliases(loop), partition_of(loop)
    beside = (op for op in (specialization_of(loop) or loop).walk() if partition_of(op) is not own)
    writes = [each for op in (*loop.walk(), *beside) for each in fx.of(op).sure(fx.Write)]
    for dot in (op for op in dots if isinstance(op, Dot)):
        buffer = dot.a
        while isinstance(op := op_of(buffer), _PLAIN_VIEWS) and op.parent_op() is loop:
            buffer = op.src
        if isinstance(buffer.type, ttg.MemDescType) and tt.bitwidth(buffer.type) == 16:
            is_fixed = op is None or not loop.is_ancestor(op)
            if is_fixed and not any(aliases.may_reach(each, dot.a) for each in writes):
                yield dot


def held_type(dot: Dot) -> Attribute:
    """That of its left operand, in registers."""
    layout = DotOperandEncodingAttr(op_idx=0, parent=encoding_of(dot.d.type), k_width=2)
    return tt.tensor(shape_of(dot.a.type), element_of(dot.a.type), layout)


def _spare_fence(
    body: Sequence[Operation], wait: Operation, dots: Sequence[Operation]
) -> Operation | None:
    fences = [op for op in body if isinstance(op, ttng.FenceAsyncSharedOp)]
    if len(fences) < 2 or any(op.properties != fences[0].properties for op in fences):
        return None
    first, last = body.index(fences[0]), body.index(fences[-1])
    if not first < body.index(wait) < last:
        return None
    for op in (op for op in (*body[last + 1 :], *body[:first]) if op not in dots):
        effects = fx.within(op)
        is_async = any(each.proxy is not fx.Proxy.GENERIC for each in effects.sure(fx.Access))
        if is_async or effects.may((fx.MBarrierArrive, fx.Update)):
            return None
    return fences[-1]


def _beside(
    loop: scf.ForOp, wait: Wait, arriving: set[SSAValue], leaving: Container[Operation | None]
) -> list[Operation]:
    body, aliases = children(loop), Aliases(loop)
    pairs = zip(wait.inputs, wait.outputs, strict=True)
    late = arriving | {new for old, new in pairs if old in arriving}
    writes = fx.within(loop).sure(fx.Write)
    passed: list[fx.Effect] = []
    """What the ops do that stay behind the second wait."""

    def can_pass(effect: fx.Effect) -> bool:
        """A wait keeps its place among all that is done. A read may pass a release."""
        if not _is_plain_read(effect):
            is_wait = isinstance(effect, fx.MBarrierWait)
            return isinstance(effect, fx.INERT) or (is_wait and not passed)
        if isinstance(buffer := effect.buffer, SSAValue):
            is_written = any(aliases.may_reach(write, buffer) for write in writes)
        else:
            is_written = any(write.space & effect.space for write in writes)
        return not passed or (not is_written and all(isinstance(e, _RELEASING) for e in passed))

    found: list[Operation] = []
    for op in (op for op in body[body.index(wait) + 1 : -1] if op not in leaving):
        effects = fx.within(op).worst_case
        is_ready = not any(value in late for inner in op.walk() for value in inner.operands)
        is_safe = not contains(op, Loop) and not any(isinstance(e, fx.SideEffect) for e in passed)
        if is_ready and is_safe and all(map(can_pass, effects)):
            found.append(op)
        else:
            late.update(op.results)
            passed += (e for e in effects if not isinstance(e, fx.INERT) and not _is_plain_read(e))
    return found


def _is_plain_read(effect: fx.Effect) -> TypeGuard[fx.Read]:
    return isinstance(effect, fx.Read) and effect.until is None
