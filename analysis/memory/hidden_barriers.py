"""The order that barriers which the IR does not show give to global memory.

    store(p + lane); total = sum(x); load(p + 127 - lane)

has no race, since the warps meet inside the reduction. So a rewrite that takes an access past such
an op, or the op past an access, has to keep that order too.
"""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from ...dialects.tt.reductions import CombiningOp
from ...ir import effects as fx
from ...ir.dataflow import alternatives
from ...ir.interfaces import Loop, Mma
from ...ir.refusal import demand
from ...ir.structure import ancestors, enclosing_function, is_kernel, preceding
from ...ir.target import has_layouts
from ...ir.types import shape_of

_QUIET = (*fx.INERT, fx.Allocate, fx.Free, fx.Barrier, fx.Access)


def may_hide_barrier(op: Operation) -> bool:
    """Triton adds some round shared memory. Before there are layouts, ops declare none."""
    effects = fx.of(op)
    is_shared = any(each.space & fx.Space.SHARED for each in effects.sure(fx.Access))
    return is_shared or effects.may(fx.Barrier) or isinstance(op, CombiningOp | Mma)


def may_meet_in(op: Operation) -> bool:
    """Before there are layouts, any tensor may yet be converted."""
    ops = list(op.walk())
    has_tensors = any(shape_of(v.type) for each in ops for v in (*each.operands, *each.results))
    return any(map(may_hide_barrier, ops)) or (has_tensors and not has_layouts(op))


def may_be_converted(values: Iterable[SSAValue]) -> bool:
    """Whether Triton may have to convert a tensor for these, since it cannot compute it again in
    any layout, as it can ranges and splats. That tensor may come from any earlier trip or loop."""
    seen = set(pending := [value for value in values if shape_of(value.type)])
    for value in pending:
        if isinstance(op := value.owner, Operation) and not op.regions:
            if isinstance(op, Mma) or not fx.of(op).only(fx.INERT):
                return True
            sources = op.operands
        elif not (sources := alternatives(value)) and isinstance(op, Operation):
            return True
        pending += (new := {each for each in sources if shape_of(each.type)} - seen)
        seen |= new
    return False


def may_touch_global(op: Operation, kind: type[fx.Access] = fx.Access) -> bool:
    """Or an op in it."""
    effects = fx.within(op)
    return effects.is_opaque or any(each.space & fx.Space.GLOBAL for each in effects.sure(kind))


def may_follow_store(op: Operation) -> bool:
    """Whether the program may have written to global memory when it comes to `op`."""
    if not is_kernel(enclosing_function(op)):
        return True
    for each in (op, *ancestors(op)):
        outer = each.parent_op() or each
        is_repeated = isinstance(outer, Loop) or any(len(r.blocks) > 1 for r in outer.regions)
        earlier = [outer] if is_repeated else preceding(each)
        if any(may_touch_global(other, fx.Write) for other in earlier):
            return True
    return False


def require_nothing_to_order(between: Iterable[Operation]) -> None:
    """Between two ops that are to share their barriers."""
    for op in between:
        demand(not may_touch_global(op), "a barrier may order the global access between them", op)
        is_quiet = fx.within(op).only(_QUIET)
        demand(is_quiet, "a barrier may order the signal or wait between them", op)
