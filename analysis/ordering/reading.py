"""What each kind of declared effect becomes in the graph."""

from collections.abc import Sequence

from ...ir import effects as fx
from .accesses import AccessMaker, Scope
from .graph import Access, Acquire, Kernel, Mode, Release


def is_plain_barrier(effect: fx.Effect) -> bool:
    return (
        isinstance(effect, fx.Barrier)
        and effect.scope is fx.Scope.GROUP
        and not effect.hidden
        and effect.name is None
        and _gathers_group(effect)
    )


def is_plain_fence(effect: fx.Effect) -> bool:
    return (
        isinstance(effect, fx.Fence) and _is_proxy_fence(effect) and effect.space is fx.Space.SHARED
    )


def _gathers_group(barrier: fx.Barrier) -> bool:
    return barrier.arrives and barrier.waits and barrier.threads is None and bool(barrier.orders)


def _is_proxy_fence(fence: fx.Fence) -> bool:
    is_certain = fence.by is fx.Threads.EACH and not fence.conditions
    return is_certain and fence.proxy is fx.Proxy.ASYNC and fx.Space.SHARED in fence.space


def _is_meeting(effect: fx.Effect, scope: Scope) -> bool:
    """Whether `effect` synchronises in a way that a barrier of the whole group does not."""
    if not isinstance(effect, fx.Barrier) or effect.scope is fx.Scope.WARP:
        return False
    return scope.is_divergent or not _gathers_group(effect)


def needs_node(effect: fx.Effect, effects: Sequence[fx.Effect], scope: Scope) -> bool:
    """Whether `effect` needs a node of its own."""
    if isinstance(effect, fx.Barrier):
        # Before memory is allocated, an op with scratch may yet be erased, barrier and all.
        may_vanish = any(map(fx.is_unallocated_scratch, effects))
        return not (effect.scope is fx.Scope.WARP or may_vanish or _is_meeting(effect, scope))
    if isinstance(effect, fx.Fence):
        return _is_proxy_fence(effect)
    return isinstance(effect, fx.Commit | fx.Wait | fx.Call | fx.Concurrent)


def accesses_of(effect: fx.Effect, scope: Scope, maker: AccessMaker) -> list[Access]:
    if fx.is_unallocated_scratch(effect):
        return []
    if isinstance(effect, fx.Access):
        return list(maker.of_effect(effect))
    if isinstance(effect, fx.MBarrierAction):
        return list(maker.of_mbarrier_action(effect))
    if isinstance(effect, fx.Barrier) and effect.scope is fx.Scope.CLUSTER:
        scope.group.kernel.spans_ctas = True
    if _is_meeting(effect, scope) or isinstance(effect, fx.MBarrierInitFence):
        return maker.everywhere(Mode.MEET)
    if isinstance(effect, fx.SideEffect):
        # A print, or a signal to the next grid, is seen from outside. A shuffle is not.
        return [maker.anywhere(Mode.WRITE, fx.Space.GLOBAL)] if maker.is_only_seen_outside else []
    if isinstance(effect, fx.Wait) and scope.group.kernel.is_open:
        # It may complete what a caller has started.
        return maker.everywhere(Mode.UNKNOWN)
    if not isinstance(effect, fx.Fence):
        return []
    if not _is_proxy_fence(effect) and fx.Space.GLOBAL is not effect.space:
        return maker.everywhere(Mode.MEET)
    found = [maker.anywhere(Mode.WRITE, fx.Space.GLOBAL)] if fx.Space.GLOBAL in effect.space else []
    if _is_proxy_fence(effect) and scope.is_divergent:
        found.append(maker.anywhere(Mode.LONE_FENCE, fx.Space.SHARED, is_suspected=False))
    return found


def links_of(effect: fx.Effect, scope: Scope) -> list[Release | Acquire]:
    """How `effect` may carry accesses to or from threads that take other paths."""
    if isinstance(effect, fx.MBarrierWait):
        return [Acquire()]
    if isinstance(effect, fx.MBarrierArrive):
        return [Release(effect.by is fx.Threads.EACH, effect.after is fx.Queue.CP_ASYNC)]
    if isinstance(effect, fx.Access) and isinstance(effect.until, fx.Signal):
        return [Release(False, effect.proxy is fx.Proxy.GENERIC)]
    if isinstance(effect, fx.Barrier) and _is_meeting(effect, scope):
        return [Release(True, False)] * effect.arrives + [Acquire()] * effect.waits
    if isinstance(effect, fx.Update) and scope.is_concurrent:
        return [Release(False, False, is_suspected=True), Acquire()]
    return []


def note_in_kernel(effect: fx.Effect, kernel: Kernel) -> None:
    if isinstance(effect, fx.Wait):
        deepest = kernel.deepest_wait.get(effect.queue, 0)
        kernel.deepest_wait[effect.queue] = max(deepest, effect.pending)
    kernel.has_fences |= isinstance(effect, fx.Fence)
