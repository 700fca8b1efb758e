"""Shares a load out among the lanes of a warp that would each load the very same elements.

Triton gives a vector the layout of the tile that it is broadcast into. For a state of 64 x 64, each
thread may then load 32 gates and take 32 exponentials, the same in every lane:

    g = exp(load(p))            32 registers    ==>    g = exp(load(p))     1 register
                                                       convert_layout g

A thread reads only elements that it read before, so no access to memory needs ordering anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.passes import ModulePass

from ..analysis.cost.selects import REARRANGING
from ..analysis.memory.dependences import is_load
from ..analysis.memory.value_layouts import layout_of
from ..analysis.scalars.convergence import Convergence
from ..dialects import arith, encodings, scf, tt, ttg
from ..dialects.arith.constant import constant_number
from ..ir.refusal import demand, existing
from ..ir.structure import enclosing_function, is_elementwise, users
from ..ir.target import require_final_ttgir
from ..ir.types import element_of, encoding_of, shape_of, with_element, with_encoding
from ..rewriting import (
    Builder,
    add_carried,
    clone_with,
    erase_unused,
    explained,
    is_invariant,
    loops_in,
)
from ..rewriting.ahead import only_computes
from ..rewriting.loops import require_unscheduled
from ..rewriting.ordering import keeping_order
from ..rewriting.queries import is_pure
from ..rewriting.recurrences import carried_among, drop_unused, recurrence
from ..rewriting.rounding import is_product
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class SpreadLoads(ModulePass):
    """Share out each load in a loop that the lanes of a warp all repeat, and what follows it."""

    name = "spread-loads"

    least: int = field(
        default=16, metadata={"help": "leave a load alone if a thread has fewer elements of it"}
    )

    def __post_init__(self) -> None:
        if self.least < 2:
            raise ValueError("least must be at least 2")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convergence = cache(Convergence)
        for loop in loops_in(op, innermost=True):
            threads, is_changed = convergence(enclosing_function(loop)), False
            for load in [each for each in loop.body.block.ops if isinstance(each, tt.LoadOp)]:
                if is_load(load) and shape_of(load.result.type):
                    with explained(load, "not spread"):
                        _spread(loop, load, self._encoding_for(load), threads)
                        is_changed = True
            if is_changed:
                with keeping_order(loop):
                    drop_unused(loop, only_computes)

    def _encoding_for(self, load: tt.LoadOp) -> Attribute:
        require_final_ttgir(load)
        layout = existing(layout_of(load.result), "its layout is not known")
        registers = list(filter(any, layout.bases["register"]))
        demand(layout.is_permutation(), "its layout is swizzled")
        idle = sum(not any(lane) for lane in layout.bases["lane"])
        demand(idle, "its lanes load different elements")
        demand(1 << len(registers) >= self.least, f"a thread has fewer than {self.least} elements")
        demand(idle > 1, "only pairs of lanes repeat it")
        kept, moved = registers[:-idle], registers[-idle:]
        lanes = [e if any(e) or not moved else moved.pop(0) for e in layout.bases["lane"]]
        return encodings.LinearEncodingAttr(**layout.with_bases(register=kept, lane=lanes).bases)


def _spread(loop: scf.ForOp, load: tt.LoadOp, encoding: Attribute, threads: Convergence) -> None:
    require_unscheduled(loop)
    threads.require([load])
    chain = [load, *_following(load)]
    ops = recurrence(loop, *load.operands, through=_is_tensor)
    for op in ops:
        is_simple = isinstance(op, tt.SplatOp | tt.MakeRangeOp | arith.ConstantOp)
        is_simple |= is_elementwise(op) and is_pure(op)
        demand(is_simple, f"its address or mask comes from '{op.name}'", op)
    used = [value for op in (*ops, load) for value in op.operands if shape_of(value.type)]
    carried = carried_among(loop, used)
    remark(load, f"spread over the lanes, with the {len(chain) - 1} ops that follow it")
    outside, mapping = Builder.before(loop), dict[SSAValue, SSAValue]()

    def new(value: SSAValue) -> SSAValue:
        if value not in mapping and shape_of(value.type) and is_invariant(value, loop):
            mapping[value] = _converted(outside, value, encoding)
        return mapping.get(value, value)

    def advance(arguments: Sequence[SSAValue]) -> list[SSAValue]:
        mapping.update(zip((each.argument for each in carried), arguments, strict=True))
        for op in [each for each in loop.body.block.ops if each in ops or each is load]:
            types = [with_encoding(op.results[0].type, encoding)]
            copy = clone_with(op, list(map(new, op.operands)), types)
            mapping[op.results[0]] = Builder.before(op).insert(copy).results[0]
        return [new(each.yielded) for each in carried]

    add_carried(loop, [new(each.initial) for each in carried], advance)
    old, value = load.result, mapping[load.result]
    for op in chain[1:]:
        if not isinstance(op, tt.ExpandDimsOp):
            builder = Builder.before(op)
            operands = [
                value if v is old else _uniform(builder, v, value.type) for v in op.operands
            ]
            result = with_element(value.type, element_of(op.results[0].type))
            value = builder.insert(clone_with(op, operands, [result])).results[0]
        old = op.results[0]
    builder = Builder.before(chain[-1])
    value = builder.emit(ttg.ConvertLayoutOp(value, encoding_of(load.result.type) or encoding))
    for op in chain:
        if isinstance(op, tt.ExpandDimsOp):
            value = builder.emit(tt.ExpandDimsOp(value, op.axis.value.data))
    old.replace_all_uses_with(value)
    erase_unused(chain)


def _is_tensor(op: Operation) -> bool:
    return any(shape_of(type_) for type_ in op.result_types)


def _converted(builder: Builder, value: SSAValue, encoding: Attribute) -> SSAValue:
    if _is_uniform(value):
        return _uniform(builder, value, with_encoding(value.type, encoding))
    return builder.emit(ttg.ConvertLayoutOp(value, encoding))


def _uniform(builder: Builder, value: SSAValue, like: Attribute) -> SSAValue:
    """A splat or a constant once more, in another shape and layout."""
    op = cast(OpResult, value).op
    return builder.emit(clone_with(op, op.operands, [with_element(like, element_of(value.type))]))


def _is_uniform(value: SSAValue) -> bool:
    return isinstance(value.owner, tt.SplatOp) or constant_number(value) is not None


def _following(load: Operation) -> list[Operation]:
    """The arithmetic that is done on the loaded elements alone."""
    chain, value = list[Operation](), load.results[0]
    while len(found := users(value)) == 1 and (op := found[0]).parent is load.parent:
        is_alone = all(each is value or _is_uniform(each) for each in op.operands)
        if not (
            is_alone and (is_elementwise(op) or isinstance(op, tt.ExpandDimsOp)) and is_pure(op)
        ):
            break
        chain.append(op)
        value = op.results[0]
    # A product must stay beside the sum that it may be fused with, or it would be rounded anew.
    while chain and not isinstance(chain[-1], arith.ExtFOp) and _is_summed(chain[-1].results[0]):
        chain.pop()
    return chain


def _is_summed(value: SSAValue) -> bool:
    """Whether it may be an operand of an addition, for all that LLVM can see through."""
    pending = users(value)
    for op in pending:
        if isinstance(op, REARRANGING):
            pending += users(op.results[0])
        elif not is_product(op):
            return True
    return False
