"""The pattern that joins the dots into which Triton splits one whose A is in registers."""

from collections.abc import Sequence
from itertools import product

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...analysis.memory.alias import Aliases
from ...analysis.memory.partitions import allocation_of, is_true, specialization_of
from ...dialects import scf, ttg
from ...ir import effects as fx
from ...rewriting.editing import erase_unused
from ...syntax.diagnostics import remark
from .waits import Dot, Wait, set_pendings


class MergeSplitDots(RewritePattern):
    """A loop's dots over successive slices along K of the same two buffers become one.

    The slices let registers be reloaded while a dot runs. In shared memory they only add waits.
    """

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, scf.ForOp):
            return
        dots = [nested for nested in op.body.walk() if isinstance(nested, Dot)]
        waits = [dot.next_op for dot in dots if isinstance(dot.next_op, Wait)]
        if len(dots) < 2 or len(waits) < len(dots) or not _form_chain(dots, waits):
            return
        a, b = _whole([dot.a for dot in dots], 1), _whole([dot.b for dot in dots], 0)
        if a is None or b is None or not _may_complete_together(op, waits, (a, b)):
            return
        first, last = dots[0], waits[-1]
        remark(first, f"the {len(dots)} dots over slices of these operands are now one")
        slices = [v.owner for dot in dots for v in (dot.a, dot.b) if isinstance(v.owner, Operation)]
        first.operands[0], first.operands[1] = a, b
        wait = rewriter.insert(Wait([first.d, a, b], 0), InsertPoint.after(last))
        wait.properties, wait.location = dict(last.properties), last.location
        set_pendings(wait, min(1, last.pendings.value.data))
        rewriter.replace_all_uses_with(last.outputs[0], wait.outputs[0])
        erase_unused([*slices, *dots[1:], *waits], rewriter)


def _form_chain(dots: Sequence[Dot], waits: Sequence[Wait]) -> bool:
    """Whether each dot is followed by its wait, and that by the next dot, which alone reads it."""
    for dot, wait in zip(dots, waits, strict=True):
        if not dot.d.has_one_use() or wait.inputs[0] is not dot.d:
            return False
        if dot.properties != dots[0].properties or any(v.first_use for v in wait.outputs[1:]):
            return False
    return all(
        wait.next_op is dot
        and dot.c is wait.outputs[0]
        and dot.c.has_one_use()
        and is_true(dot.use_c)
        for wait, dot in zip(waits, dots[1:], strict=False)
    )


def _whole(parts: Sequence[SSAValue], axis: int) -> SSAValue | None:
    """The matrix that `parts` cover, one after the other along `axis`."""
    slices = [part.owner for part in parts if isinstance(part.owner, ttg.MemDescSubsliceOp)]
    if len(slices) < len(parts):
        return None
    whole = slices[0].src
    shape = list(ttg.memdesc_of(whole).get_shape())
    shape[axis] //= len(parts)
    for index, op in enumerate(slices):
        offsets = tuple(index * shape[axis] * (own == axis) for own in range(2))
        found = op.src, tuple(op.offsets.get_values()), ttg.memdesc_of(op.result).get_shape()
        if found != (whole, offsets, tuple(shape)):
            return None
    return whole


def _may_complete_together(
    loop: scf.ForOp, waits: Sequence[Wait], wholes: Sequence[SSAValue]
) -> bool:
    """No other wait counts the dots, and nothing relies on an early slice being free early."""
    others = [op for op in loop.body.walk() if isinstance(op, Wait) and op not in waits]
    if not isinstance(loop.next_op, Wait):
        return False
    if any(wait.pendings.value.data for wait in (*others, loop.next_op)):
        return False
    if waits[-1].pendings.value.data > len(waits):
        return False
    aliases = Aliases(loop)
    effects = fx.within(specialization_of(loop) or loop)
    return not effects.is_opaque and all(
        not aliases.may_reach(write, whole) or _covers(write.buffer, whole)
        for write, whole in product(effects.sure(fx.Write), wholes)
    )


def _covers(written: SSAValue | fx.Scratch | None, whole: SSAValue) -> bool:
    """Whether a write that meets one slice of `whole` meets them all."""
    if not isinstance(written, SSAValue) or not isinstance(
        allocation_of(written), ttg.LocalAllocOp
    ):
        return False
    return ttg.memdesc_of(written).bytes_per_cta >= ttg.memdesc_of(whole).bytes_per_cta
