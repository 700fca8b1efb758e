"""The order that barriers which the IR does not show give to global memory.

    store(p + lane); total = sum(x); load(p + 127 - lane)

has no race, since the warps meet inside the reduction. So a rewrite that takes an access past such
an op, or the op past an access, has to keep that order too.
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation

from ...dialects.tt.reductions import CombiningOp
from ...ir import effects as fx
from ...ir.interfaces import Function, Loop, Mma
from ...ir.program import Program
from ...ir.refusal import demand
from ...ir.structure import ancestors, children, enclosing_function, is_kernel, preceding
from ...ir.target import has_layouts
from ...ir.types import shape_of
from ..scalars.uniformity import Uniformity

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


def require_all_threads(ops: Sequence[Operation]) -> None:
    """So that a barrier can stand beside each of these ops of one function."""
    if not ops:
        return
    program, function = Program(), enclosing_function(ops[0])
    if not is_kernel(function):
        for other in children(function.parent_op() or function):
            if isinstance(other, Function) and other is not function:
                is_split = Uniformity(program, other).tells_threads_apart
                demand(not is_split, "it needs a barrier, and only some threads may call it", other)
    threads = Uniformity(program, function)
    for op in ops:
        is_split = any(each.parent and threads.splits(each.parent) for each in (op, *ancestors(op)))
        demand(not is_split, "it needs a barrier, which only some threads may come by", op)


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
