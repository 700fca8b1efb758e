"""Hoists a load of the same addresses out of a loop that stores nothing."""

from xdsl.passes import ModulePass

from warploom import rewriting as rw
from warploom.dialects import scf, tt
from warploom.tools.api import effects_of, remark


def hoist_load(op):
    loop = op.parent_op()
    if not isinstance(op, tt.LoadOp) or not isinstance(loop, scf.ForOp):
        return False
    rw.demand(len(effects_of(op)) == 1, "it is volatile")
    rw.demand(not rw.may_write(loop), "the loop may write memory, or wait for others who do")
    addresses = rw.backward_slice(*op.operands, through=lambda each: each.parent_op() is loop)
    for each in addresses:
        rw.demand(rw.is_pure(each), "its address depends on memory", each)
    # A loop that makes no trip must not load, so all goes under a guard.
    rw.hoist(loop, [*addresses, op], guarded=True)
    remark(op, "hoisted out of its loop")
    return True


class HoistLoads(ModulePass):
    """Load once what a loop loads in every trip."""

    name = "hoist-loads"

    def apply(self, ctx, op):
        rw.apply_patterns(op, [hoist_load])
