"""Adds and edits the ops that wait for MMAs."""

from collections.abc import Container, Sequence

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...analysis.memory.operand_paths import Mma
from ...dialects import arith, ttg, ttng
from ...dialects._definitions.values import i32_attr, is_set
from ...dialects.ttng.mbarriers import mbarrier_type

Dot = ttng.WarpGroupDotOp
Wait = ttng.WarpGroupDotWaitOp


def wait_for_dots(
    values: Sequence[SSAValue],
    buffers: Sequence[SSAValue],
    where: InsertPoint,
    rewriter: PatternRewriter,
    users: Container[Operation] | None = None,
) -> ttng.WarpGroupDotWaitOp:
    """Wait for every dot in flight, and make `users`, or all users, of `values` follow the wait."""
    wait = rewriter.insert(ttng.WarpGroupDotWaitOp([*values, *buffers], 0), where)
    for value, output in zip(values, wait.outputs, strict=False):
        rewriter.replace_uses_with_if(
            value,
            output,
            lambda use: use.operation is not wait and (users is None or use.operation in users),
        )
    return wait


def set_pendings(wait: ttng.WarpGroupDotWaitOp, pendings: int) -> None:
    wait.properties["pendings"] = i32_attr(pendings)


def wait_at_once(mma: Mma, rewriter: PatternRewriter) -> None:
    if isinstance(mma, ttng.WarpGroupDotOp):
        if isinstance(mma.next_op, ttng.WarpGroupDotWaitOp):
            set_pendings(mma.next_op, 0)
        elif is_set(mma.is_async):
            buffers = [v for v in (mma.a, mma.b) if isinstance(v.type, ttg.MemDescType)]
            wait_for_dots([mma.d], buffers, InsertPoint.after(mma), rewriter)
        return
    barrier = ttg.LocalAllocOp(mbarrier_type())
    phase, always = (arith.ConstantOp.from_int_and_width(*pair) for pair in ((0, i32), (1, i1)))
    ops = [
        phase,
        always,
        barrier,
        ttng.InitBarrierOp(barrier, 1),
        ttng.TCGen5CommitOp(barrier, always),
        ttng.WaitBarrierOp(barrier, phase, always),
        ttng.InvalBarrierOp(barrier),
    ]
    rewriter.insert(ops, InsertPoint.after(mma))


def respell_wait(
    wait: Operation,
    dropped: Container[SSAValue],
    added: Sequence[SSAValue],
    rewriter: PatternRewriter,
) -> None:
    """Change the values that a wait keeps alive. The results of `dropped` ones become them."""
    if isinstance(wait, ttng.WaitBarrierOp):
        deps = [value for value in wait.deps if value not in dropped]
        new = ttng.WaitBarrierOp(wait.alloc, wait.phase, wait.pred, [*deps, *added])
        results: list[SSAValue] = []
    else:
        assert isinstance(wait, ttng.WarpGroupDotWaitOp)
        kept = [value for value in wait.inputs if value not in dropped]
        new = ttng.WarpGroupDotWaitOp([*kept, *added], 0)
        new.properties = dict(wait.properties)
        outputs = iter(new.outputs)
        results = [value if value in dropped else next(outputs) for value in wait.inputs]
    new.attributes = dict(wait.attributes)
    rewriter.replace(wait, new, results)
