"""Lets reductions across warps share one exchange through shared memory, and its barriers.

    a = sum(x); b = a * c; d = sum(y)    ==>    a, d = sum(x, y); b = a * c

Each still combines its own elements in the order that it did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from ..analysis.memory.hidden_barriers import require_nothing_to_order
from ..dialects import arith, tt
from ..ir import effects as fx
from ..ir.interfaces import ControlFlow
from ..ir.refusal import demand
from ..ir.structure import preceding
from ..ir.target import compute_capability, require_final_ttgir
from ..ir.types import bit_width, element_of, encoding_of, shape_of
from ..rewriting import Builder, clone_slice, explained, replace
from ..rewriting.ahead import only_computes
from ..rewriting.editing import move
from ..rewriting.ordering import keeping_order
from ..rewriting.queries import used_values
from ..syntax.diagnostics import remark

_MOST_OPERANDS, _FARTHEST = 8, 200


@dataclass(frozen=True)
class MergeReductions(ModulePass):
    """Make one tt.reduce of those that cross warps alike and do not depend on each other."""

    name = "merge-reductions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for second in [each for each in op.walk() if isinstance(each, tt.ReduceOp)]:
            if (first := _partner(second)) is not None:
                with explained(second, "not merged with the reduction before it"):
                    _merge(first, second)


def _kind(op: tt.ReduceOp) -> object:
    return shape_of(op.srcs[0].type), encoding_of(op.srcs[0].type), op.axis


def _partner(op: tt.ReduceOp) -> tt.ReduceOp | None:
    for other, _ in zip(preceding(op), range(_FARTHEST), strict=False):
        if isinstance(other, tt.ReduceOp) and _kind(other) == _kind(op):
            return other
        if isinstance(other, ControlFlow):
            break
    return None


def _merge(first: tt.ReduceOp, second: tt.ReduceOp) -> None:
    require_final_ttgir(first)
    demand(fx.of(first).sure(fx.Barrier), "each warp reduces on its own")
    demand(len(first.srcs) + len(second.srcs) <= _MOST_OPERANDS, "that one is large enough")
    for op in (first, second):
        demand(
            not _is_packed(op), "alone, Triton may add its elements in pairs, in another order", op
        )
    between = list(takewhile(lambda op: op is not first, preceding(second)))[::-1]
    require_nothing_to_order(between)
    waiting, results = list[Operation](), set[SSAValue](first.results)
    for op in between:
        if not results.isdisjoint(used_values(op)):
            demand(_can_wait(op), "an op between them needs the first result where it stands", op)
            waiting.append(op)
            results.update(op.results)
    demand(results.isdisjoint(used_values(second)), "it needs that one's result")
    demand(_can_wait(first) and _can_wait(second), "one of them does more than combine")
    remark(second, "merged with the reduction before it")
    with keeping_order(first, second):
        builder = Builder.before(second)
        sources = [*first.srcs, *second.srcs]
        combine = _side_by_side(builder, [first, second])
        merged = builder.place(tt.ReduceOp(sources, first.axis.value.data, combine))
        move(waiting, builder)
        replace(second, *merged.results[len(first.results) :])
        replace(first, *merged.results[: len(first.results)])


def _is_packed(op: tt.ReduceOp) -> bool:
    """Whether the GPU has an instruction for two of its additions at once."""
    narrowest = 64 if (compute_capability(op) or 0) >= 100 else 32
    steps = (each for each in op.walk() if isinstance(each, arith.AddfOp | arith.MulfOp))
    return any(bit_width(each.result.type) < narrowest for each in steps)


def _can_wait(op: Operation) -> bool:
    if isinstance(op, tt.ReduceOp):
        return all(map(only_computes, list(op.combine_op.block.ops)[:-1]))
    return only_computes(op)


def _side_by_side(builder: Builder, ops: Sequence[tt.ReduceOp]) -> Region:
    elements = [element_of(each.type) for op in ops for each in op.srcs]
    inner = builder.at_end(block := Block(arg_types=elements * 2))
    combined: list[SSAValue] = []
    for op in ops:
        *body, end = op.combine_op.block.ops
        own = [*(range(len(combined), len(combined) + len(op.srcs)))]
        arguments = [block.args[side + n] for side in (0, len(elements)) for n in own]
        mapping = dict[SSAValue, SSAValue](zip(op.combine_op.block.args, arguments, strict=True))
        mapping = clone_slice(inner, body, mapping)
        combined += (mapping.get(each, each) for each in end.operands)
    inner.place(tt.ReduceReturnOp(*combined))
    return Region(block)
