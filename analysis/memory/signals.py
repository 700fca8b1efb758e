"""Whether an op may tell other threads something, may wait for them, or is sure to meet them.

A rewrite that moves an access, or lets it last longer, has to ask this of every op on the way.
Each question is about the op itself, its regions aside.
"""

from xdsl.ir import Operation

from ...ir import effects as fx


def may_signal(op: Operation) -> bool:
    """Whether another partition or CTA may learn that `op` has run."""
    return any(map(is_signal, fx.of(op).worst_case))


def is_signal(effect: fx.Effect) -> bool:
    match effect:
        case fx.Access(until=fx.Signal()) | fx.Call() | fx.Unknown():
            return True
        case fx.Write():
            # Any word may be a flag that others poll. Nobody can poll an accumulator.
            is_accumulator = effect.space is fx.Space.TENSOR and effect.proxy is fx.Proxy.ASYNC
            return not is_accumulator and not isinstance(effect.buffer, fx.Scratch)
        case fx.Barrier():
            return _reaches_others(effect)
        case _:
            return isinstance(effect, fx.MBarrierAction) and not isinstance(effect, fx.MBarrierWait)


def may_block(op: Operation) -> bool:
    """Whether `op` may wait for another partition or CTA. A loop may be one that polls."""
    effects = fx.of(op)
    return (
        effects.may((fx.MBarrierWait, fx.Update, fx.Concurrent))
        or any(map(_reaches_others, effects.sure(fx.Barrier)))
        or (bool(op.regions) and not fx.within(op).only(fx.INERT))
    )


def surely_meets(op: Operation) -> bool:
    """Whether all warps of the group wait for each other in `op`, whatever Triton makes of it."""
    effects = fx.of(op).sure()
    # Until memory is allocated, an op with scratch may be erased, barrier and all.
    return not any(map(fx.is_unallocated_scratch, effects)) and any(
        isinstance(effect, fx.Barrier)
        and effect.scope is not fx.Scope.WARP
        and effect.arrives
        and effect.waits
        and effect.threads is None
        for effect in effects
    )


def _reaches_others(barrier: fx.Barrier) -> bool:
    return barrier.scope is fx.Scope.CLUSTER or barrier.name is not None
