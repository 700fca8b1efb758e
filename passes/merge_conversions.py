"""Lets the layout conversions of a loop's vectors share their barriers.

Each conversion through shared memory writes, waits and reads, in bytes that the next one reuses.
With a buffer each, all can write before any reads:

    a = convert_layout x              bx = local_alloc x; by = local_alloc exp(y)
    b = convert_layout exp(y)  ==>    a = local_load bx; b = local_load by

No load may stand between them, so this mostly fires once `prefetch-loads` has moved those away.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ..analysis.cost.register_pressure import registers_of
from ..analysis.cost.shared_memory import SharedMemory
from ..analysis.memory.hidden_barriers import require_nothing_to_order
from ..analysis.memory.value_layouts import layout_of
from ..analysis.scalars.convergence import Convergence
from ..dialects import encodings, scf, ttg
from ..ir.refusal import demand, existing
from ..ir.structure import children, enclosing_function
from ..ir.target import num_ctas, require_final_ttgir
from ..ir.types import bit_width, element_of, is_float, shape_of, size_in_bits
from ..layouts import NoLayout
from ..layouts.shared import SHARED_LIMIT
from ..rewriting import Builder, backward_slice, explained, is_pure, loops_in, may_write, replace
from ..rewriting.editing import move
from ..rewriting.loops import require_unscheduled
from ..rewriting.ordering import keeping_order
from ..rewriting.queries import is_speculatable, may_stop
from ..syntax.diagnostics import remark
from ..syntax.words import counted

_MOST_REGISTERS, _LEAST_GROWTH, _VECTOR_BITS = 8, 4, 128


@dataclass(frozen=True)
class MergeConversions(ModulePass):
    """Send a loop's vectors through shared memory together, where each had barriers of its own."""

    name = "merge-conversions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convergence = cache(Convergence)
        for loop in loops_in(op, innermost=True):
            left = [each for each in children(loop) if _spreads_a_vector(each)]
            while len(left) > 1:
                group = _group(loop, left)
                left = [each for each in left if each not in group]
                if len(group) > 1:
                    with explained(group[0], "not merged with later conversions"):
                        _merge(loop, group, convergence(enclosing_function(loop)))


def _spreads_a_vector(op: Operation) -> bool:
    """Whether each thread gets many more elements than it gives, which no few shuffles can do."""
    if not isinstance(op, ttg.ConvertLayoutOp) or len(shape_of(op.src.type)) != 1:
        return False
    given, gotten = registers_of(op.src.type), registers_of(op.result.type)
    is_plain = is_float(element_of(op.src.type)) and bit_width(op.src.type) >= 8
    is_plain &= not isinstance(layout := layout_of(op.result), NoLayout) and layout.is_permutation()
    return is_plain and 0 < given <= _MOST_REGISTERS and gotten >= _LEAST_GROWTH * given


def _in_between(loop: scf.ForOp, first: Operation, other: Operation) -> list[Operation]:
    """What must move for `other` to stand beside `first`."""
    body = children(loop)
    between = body[body.index(first) : body.index(other)]
    needed = set(backward_slice(*other.operands, through=set(between).__contains__))
    require_nothing_to_order(between)
    passes_write = False
    for op in between:
        if op in needed:
            demand(is_pure(op), f"its operand comes from '{op.name}'", op)
            demand(not passes_write or is_speculatable(op), "its operand would pass a write", op)
        passes_write |= may_write(op) or may_stop(op)
    return [op for op in between if op in needed]


def _group(loop: scf.ForOp, ops: Sequence[Operation]) -> list[Operation]:
    group = [ops[0]]
    for other in ops[1:]:
        with explained(other, "not merged with an earlier conversion"):
            _in_between(loop, ops[0], other)
            group.append(other)
    return group


def _buffer_for(result: SSAValue) -> ttg.MemDescType:
    """In which a thread reads 16 bytes at a time, and the lanes of a warp from different banks."""
    bases = existing(layout_of(result), "its layout is not known").bases
    registers = list(filter(any, bases["register"]))
    vector = (_VECTOR_BITS // bit_width(result.type)).bit_length() - 1
    order = [*registers[:vector], *bases["lane"], *registers[vector:], *bases["warp"]]
    encoding = encodings.SharedLinearEncodingAttr(
        offset=list(filter(any, order)), block=[], layout_alignment=_VECTOR_BITS // 8
    )
    space = ttg.SharedMemorySpaceAttr()
    return ttg.MemDescType(shape_of(result.type), element_of(result.type), encoding, space)


def _merge(loop: scf.ForOp, group: Sequence[Operation], threads: Convergence) -> None:
    require_unscheduled(loop)
    require_final_ttgir(loop)
    demand(num_ctas(loop) == 1, "the kernel has several CTAs")
    threads.require(group)
    memory = SharedMemory(enclosing_function(loop), SHARED_LIMIT)
    size = sum(size_in_bits(op.operands[0].type) or 0 for op in group) // 8
    demand(memory.take([memory.during(loop, size)]), "there is no room in shared memory")
    remark(group[0], f"merged with {counted(len(group) - 1, 'later conversion')}")
    builder = Builder.before(group[0])
    with keeping_order(loop):
        for op in group[1:]:
            move(_in_between(loop, group[0], op), builder)
        buffers = [
            builder.emit(ttg.LocalAllocOp(_buffer_for(op.results[0]), op.operands[0]))
            for op in group
        ]
        for op, buffer in zip(group, buffers, strict=True):
            replace(op, Builder.before(op).emit(ttg.LocalLoadOp(buffer, op.results[0].type)))
