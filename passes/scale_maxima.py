"""Takes the maximum of `x * c` as that of `x`, times `c`.

Rounding keeps the order of numbers, so for a constant above 0 the two are equal to the bit. In a
softmax, the products are then needed only by `x * c - max`, which is one instruction.
"""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.cost.selects import computed_by
from ..dialects import arith, scf, tt
from ..dialects.arith.constant import constant_number
from ..ir.interfaces import Loop, Select
from ..ir.refusal import demand
from ..ir.structure import children, ops_between, users
from ..ir.target import compute_capability, require_final_ttgir
from ..ir.types import element_of
from ..rewriting import Builder, erase_unused, explained
from ..rewriting.rounding import round_for
from ..syntax.diagnostics import remark

_BRANCHING = (Loop, scf.IfOp)
_EXTREMA = (arith.MaxnumfOp, arith.MaximumfOp, arith.MinnumfOp, arith.MinimumfOp)


@dataclass(frozen=True)
class ScaleMaxima(ModulePass):
    """Scale a maximum or a minimum, and not each of the numbers that it is taken of."""

    name = "scale-maxima"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for reduction in [each for each in op.walk() if _is_extremum(each)]:
            if isinstance(product := reduction.operands[0].owner, arith.MulfOp):
                with explained(reduction, "not scaled afterwards"):
                    _scale_afterwards(reduction, product)
                    remark(reduction, "scaled afterwards")


def _is_extremum(op: Operation) -> bool:
    if not isinstance(op, tt.ReduceOp) or len(op.srcs) != 1 or len(children(op)) != 2:
        return False
    step, end = children(op)
    is_whole = set(step.operands) == set(op.combine_op.block.args) and end.operands[0].owner is step
    return isinstance(step, _EXTREMA) and is_whole and element_of(op.srcs[0].type) == f32


def _scale_afterwards(reduction: Operation, product: arith.MulfOp) -> None:
    require_final_ttgir(reduction)
    demand(compute_capability(reduction), "it is not for an NVIDIA GPU")
    numbers, factor = sorted(product.operands, key=lambda each: constant_number(each) is not None)
    scale = constant_number(factor) or 0
    demand(0 < scale < math.inf, "the factor is not known to be above 0", product)
    others = [op for op in users(product.result) if op is not reduction]
    for op in others:
        demand(isinstance(op, arith.AddfOp | arith.SubfOp), "the products are needed anyway", op)
        has_branch = any(isinstance(each, _BRANCHING) for each in ops_between(product, op))
        # LLVM goes by the number of uses when it picks one of two, and when it scales a select.
        is_sole = sum(isinstance(computed_by(each), arith.MulfOp) for each in op.operands) == 1
        is_sure = op.parent is product.parent and not has_branch and is_sole
        is_picked = isinstance(computed_by(numbers), Select)
        demand(is_sure and not is_picked, "LLVM might fuse otherwise", op)
    old, builder = reduction.results[0], Builder.after(reduction)
    uses = list(old.uses)
    reduction.operands[0], scaled = numbers, builder.mul(old, scale)
    for use in uses:
        use.operation.operands[use.index] = scaled
    if uses:
        round_for(uses)
    erase_unused([product])
