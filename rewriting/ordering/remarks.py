"""Puts into words what a barrier or a proxy fence orders, or why it orders nothing."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from math import inf

from xdsl.ir import Operation

from ...analysis.ordering.graph import Access, Mode
from ...analysis.ordering.reasons import Reasons
from ...analysis.ordering.rules import Conflict, Stage, Verdict
from ...ir import effects as fx
from ...ir.structure import name_of
from ...syntax.diagnostics import collect, remark, remarks_wanted, report

_MEMORIES = {fx.Space.SHARED: "", fx.Space.TENSOR: "tensor-memory ", fx.Space.GLOBAL: "global "}
_ORDER = {
    Stage.FENCED: ", and must follow the proxy fence between them",
    Stage.FENCED_LATE: ", and the next fence comes after the barrier between them",
}
_EXCUSES = {
    Verdict.ONE_THREAD: "one thread runs both {} and {}",
    Verdict.APART: "{} and {} use different parts of one buffer",
    Verdict.MBARRIER: "the mbarrier itself orders {} and {}",
    Verdict.READS: "{} and {} only read",
}


@contextmanager
def in_order_of_text() -> Generator[None]:
    """Holds diagnostics back, since passes decide in an order that means nothing to a reader."""
    with collect(remarks=remarks_wanted()) as held:
        yield
    for each in sorted(held, key=lambda each: each.position.line if each.position else inf):
        report(each)


def describe(access: Access, op: Operation) -> str:
    """Such as "the async read of 'ttng.warp_group_dot'"."""
    traits = access.traits
    kernel = traits.group.kernel
    if op is kernel.function:
        return "whatever a caller did before" if kernel.is_open else "the start of the kernel"
    if op.next_op is None and fx.of(op).is_empty:
        return "whatever a caller does next" if kernel.is_open else "the end of the kernel"
    is_access = traits.mode in (Mode.READ, Mode.WRITE, Mode.UPDATE)
    is_async = traits.is_async and traits.space is fx.Space.SHARED
    kind = "async " * is_async + _MEMORIES[traits.space] if is_access else ""
    return f"the {kind}{traits.mode.value} of '{name_of(op)}'"


def pair(conflict: Conflict) -> str:
    earlier = describe(conflict.fact.access, conflict.source)
    return f"{earlier} before {describe(conflict.access, conflict.node.op)}"


def _under(conflict: Conflict) -> str:
    """Names the releases, if the newest that the module may be from has no such conflict."""
    if (releases := conflict.node.frame.program.releases) is None:
        return ""
    from ...ir.release import possible_releases, spelled

    is_newest = max(possible_releases(conflict.node.op)) in releases
    return "" if is_newest else f"under Triton {spelled(releases)} "


def pair_notes(conflict: Conflict) -> list[tuple[Operation, str]]:
    return [
        (conflict.source, "the earlier of the pair"),
        (conflict.node.op, "the later of the pair"),
    ]


def explain_kept(op: Operation, why: Conflict | str | None, effects: Sequence[fx.Effect]) -> None:
    """With no `why`, `op` was never a candidate, and gets a remark only if it looks like one."""
    kind = "fence" if any(isinstance(effect, fx.Fence) for effect in effects) else "barrier"
    if isinstance(why, Conflict):
        order = _ORDER.get(why.fact.stage, "")
        remark(op, f"{kind} kept: {_under(why)}it orders {pair(why)}{order}", pair_notes(why))
    elif why is not None:
        remark(op, f"{kind} kept: {why}")
    elif len(effects) == 1 and isinstance(only := effects[0], fx.Barrier) and not only.hidden:
        if only.scope is fx.Scope.CLUSTER:
            remark(op, "barrier kept: it orders the cluster")
        elif only.scope is fx.Scope.GROUP:
            remark(op, "barrier kept: it is not a plain memory barrier of all threads")
    elif len(effects) == 1 and kind == "fence":
        remark(op, "fence kept: it is not a plain proxy fence for shared memory")


def explain_removed(op: Operation, kind: str, reasons: Reasons) -> None:
    found = [
        text.format(*(f"'{name_of(each)}'" for each in reasons.excuses[verdict]))
        for verdict, text in _EXCUSES.items()
        if verdict in reasons.excuses
    ]
    if (other := reasons.stand_in) is not None:
        which = "the next fence" if isinstance(other.act, fx.Fence) else "the next barrier"
        if other.accesses:
            which = f"'{name_of(other.op)}' has waited for all threads to arrive"
        elif isinstance(other.act, fx.Barrier) and other.act.hidden:
            which = f"the barrier inside '{name_of(other.op)}'"
        found.append(f"nothing conflicts with what precedes it until {which}")
    if kind == "fence":
        nothing_after = "no later async access conflicts with what precedes it"
        nothing_before = "no generic access to shared memory gets here unfenced"
    else:
        nothing_after = "no later access conflicts with what precedes it"
        nothing_before = "no access has completed since the last barrier"
    why = ("; ".join(found) or nothing_after) if reasons.had_facts else nothing_before
    remark(op, f"{kind} removed: {why}")
