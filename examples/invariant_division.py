"""Turns a division by a loop-invariant into a multiplication. It changes rounding."""

from xdsl.passes import ModulePass

from warploom import rewriting as rw
from warploom.dialects import arith, scf
from warploom.tools.api import remark


def multiply_by_inverse(op):
    loop = op.parent_op()
    if not isinstance(op, arith.DivfOp) or not isinstance(loop, scf.ForOp):
        return False
    divisor = rw.backward_slice(op.rhs, through=lambda each: each.parent_op() is loop)
    rw.demand(divisor or rw.is_invariant(op.rhs, loop), "the divisor changes from trip to trip")
    rw.demand(all(map(rw.is_pure, divisor)), "the divisor depends on memory")
    rw.hoist(loop, divisor)
    inverse = rw.Builder.before(loop).div(1.0, op.rhs)
    remark(op, "now a multiplication by an inverse that is computed once")
    rw.replace(op, rw.Builder.before(op).mul(op.lhs, inverse))
    return True


class InvariantDivision(ModulePass):
    """Divide once ahead of a loop, and multiply in each trip."""

    name = "invariant-division"

    def apply(self, ctx, op):
        rw.apply_patterns(op, [multiply_by_inverse])
