"""The pattern that lets a loop's dots run on into its next trip."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple, TypeVar

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i1
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...analysis.cost.shared_memory import SharedMemoryBudget
from ...analysis.memory.accesses import accesses_of
from ...analysis.memory.alias import Aliases
from ...analysis.memory.operand_paths import Refill
from ...analysis.memory.partitions import partition_of
from ...analysis.memory.signals import surely_meets
from ...analysis.scalars.convergence import Convergence
from ...dialects import arith, scf, tt, ttg
from ...dialects._definitions.values import is_set
from ...ir import effects as fx
from ...ir.refusal import Refusal, demand
from ...ir.release import Release, is_since
from ...ir.structure import ancestor_in, enclosing_function, following, ops_between, users
from ...rewriting.driver import explained
from ...rewriting.loops import add_carried
from ...syntax.diagnostics import remark
from .spare_slot import add_spare_slot, can_take_spare_slot
from .waits import Dot, Wait, set_pendings, wait_for_dots

# Below this M * N * K, keeping track of a spare slot takes longer than the dot.
_LEAST_WORK = 1 << 16
T = TypeVar("T", bound=Operation)


class _Accumulator(NamedTuple):
    """A value that the loop carries through dots and waits, from `argument` to `last`."""

    argument: BlockArgument
    dots: list[Dot]
    last: SSAValue
    readers: list[Operation]
    """Ops in branches, such as the epilogue of a persistent kernel, that read `last`."""
    reset: arith.SelectOp | None
    """Replaces `last` by zeros for the next trip."""


@dataclass
class KeepDotInFlight(RewritePattern):
    """A loop that waits for each dot at once instead waits for those of the trip before.

    A ring whose slot would then be refilled under a dot gets a spare slot.
    """

    budget: SharedMemoryBudget = field(default_factory=SharedMemoryBudget)
    aliases_around: Callable[[Operation], Aliases] = Aliases
    _threads: Callable[[Operation], Convergence] = field(default_factory=lambda: cache(Convergence))

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, scf.ForOp):
            return
        dots, waits = _all(op, Dot), _all(op, Wait)
        if not dots or not waits or any(wait.pendings.value.data for wait in waits):
            return
        with explained(dots[-1], "the dot is still waited for at once"):
            tail = list(following(waits[-1]))
            _check_loop(op, dots, tail)
            threads = self._threads(enclosing_function(op))
            threads.require(waits)
            accumulators = _accumulators(op, dots, waits, tail)
            buffers, rings, first_write = _buffers(op, dots, tail, self.aliases_around(op), threads)
            memory = self.budget.around(op)
            intervals = [memory.spare_slot(ring) for ring in rings]
            demand(memory.take(intervals), "shared memory has no room for one more slot")
            deeper = "; its ring gets one more slot" if rings else ""
            remark(dots[-1], f"the dot now stays in flight during the next trip{deeper}")
            for wait in waits:
                set_pendings(wait, len(dots))
                rewriter.notify_op_modified(wait)
            if first_write is not None and not _meet_between(waits[-1], first_write):
                rewriter.insert(ttg.barrier(op), InsertPoint.after(waits[-1]))
            for ring in rings:
                add_spare_slot(ring, rewriter)
            _finish(op, accumulators, buffers, rewriter)


def _all(loop: scf.ForOp, kind: type[T]) -> list[T]:
    return [op for op in loop.body.ops if isinstance(op, kind)]


def _check_loop(loop: scf.ForOp, dots: list[Dot], tail: list[Operation]) -> None:
    demand(partition_of(loop) is None, "another partition may wait for the dot's buffers")
    demand(dots[-1] not in tail, "the loop's last dot is not waited for")
    for op in loop.body.walk():
        is_nested = isinstance(op, Dot | Wait) and op.parent_op() is not loop
        demand(not is_nested, "the loop has dots or waits in nested regions", op)
    for dot in dots:
        work = math.prod(ttg.memdesc_of(dot.b).get_shape()) * tt.tensor_of(dot.d).get_shape()[0]
        demand(work >= _LEAST_WORK, "the dot is too small to gain from it", dot)
        demand(is_set(dot.is_async), "a dot is synchronous", dot)
        demand(isinstance(dot.a.type, ttg.MemDescType), "an operand is in registers", dot)
        limit = dot.max_num_imprecise_acc.value.data
        sums_in_parts = 0 < limit <= ttg.memdesc_of(dot.a).get_shape()[1]
        demand(not sums_in_parts, "the dot is summed in parts, in registers", dot)


def _accumulators(
    loop: scf.ForOp, dots: list[Dot], waits: list[Wait], tail: list[Operation]
) -> list[_Accumulator]:
    found = [
        _accumulator(dot.c, loop, set(tail))
        for dot in dots
        if isinstance(dot.c, BlockArgument) and dot.c.block is loop.body.block and dot.c.index
    ]
    carried = {dot for accumulator in found for dot in accumulator.dots}
    for dot in dots:
        demand(dot in carried, "a dot does not add to a value that the loop carries", dot)
    for wait in waits:
        for value, output in zip(wait.inputs, wait.outputs, strict=True):
            if isinstance(value.type, ttg.MemDescType):
                demand(output.first_use is None, "a wait hands on a buffer", wait)
            else:
                is_own = isinstance(value.owner, Dot | Wait) and value.owner.parent_op() is loop
                demand(is_own, "a wait is for a dot from before the loop", wait)
    return found


def _accumulator(argument: BlockArgument, loop: scf.ForOp, tail: set[Operation]) -> _Accumulator:
    body = loop.body.block
    dots: list[Dot] = []
    value: SSAValue = argument
    while (use := value.get_unique_use()) is not None and isinstance(use.operation, Dot | Wait):
        if isinstance(use.operation, Dot):
            demand(use.index == 2, "the dot's result is the operand of another", use.operation)
            dots.append(use.operation)
        value = use.operation.results[0 if isinstance(use.operation, Dot) else use.index]
    assert body.last_op is not None
    handed_on = body.last_op.operands[argument.index - 1]
    reset = handed_on.owner if _resets(handed_on, value, loop) else None
    assert reset is None or isinstance(reset, arith.SelectOp)
    demand(dots and (reset or handed_on is value), "the loop computes with the dot's result")
    readers: list[Operation] = []
    for use in value.uses:
        user = use.operation
        if user is reset or (user is body.last_op and use.index == argument.index - 1):
            continue
        branch = ancestor_in(body, user)
        is_in_branch = isinstance(branch, scf.IfOp) and branch in tail
        is_read = not isinstance(user, scf.YieldOp)
        demand(is_in_branch and is_read, "the loop needs the dot's result at once", user)
        readers.append(user)
    return _Accumulator(argument, dots, value, readers, reset)


def _resets(handed_on: SSAValue, value: SSAValue, loop: scf.ForOp) -> bool:
    select = handed_on.owner
    if not isinstance(select, arith.SelectOp) or not handed_on.has_one_use():
        return False
    other = (select.lhs if select.rhs is value else select.rhs).owner
    if not isinstance(other, arith.ConstantOp) or loop.is_ancestor(other):
        return False
    zeros = other.properties["value"]
    is_zero = isinstance(zeros, DenseIntOrFPElementsAttr) and not any(zeros.data.data)
    return is_zero and select.cond.type == i1 and value in (select.lhs, select.rhs)


def _buffers(
    loop: scf.ForOp, dots: list[Dot], tail: list[Operation], aliases: Aliases, threads: Convergence
) -> tuple[list[Operation], list[ttg.LocalAllocOp], Operation | None]:
    """The allocations that the dots read, those that need a spare slot, and the first refill."""
    read: dict[SSAValue, list[SSAValue]] = {}
    for operand in (operand for dot in dots for operand in (dot.a, dot.b)):
        for origin in aliases.allocations(operand) or [operand]:
            owner = origin.owner
            is_before = isinstance(owner, ttg.LocalAllocOp) and ancestor_in(owner.parent, loop)
            demand(is_before, "an operand's buffer is not allocated before the loop")
            read.setdefault(origin, []).append(operand)
    writes: dict[SSAValue, list[Operation]] = {origin: [] for origin in read}
    clashing: dict[SSAValue, None] = {}
    first_write, after_wait = None, set(tail)
    for op in loop.body.ops:
        accesses = accesses_of(op)
        if isinstance(accesses, fx.Unknown):
            raise Refusal(f"'{op.name}' may write the dot's operands", op)
        for access in accesses:
            if not isinstance(access, fx.Write) or fx.Space.SHARED not in access.space:
                continue
            if isinstance(access.buffer, fx.Scratch):
                continue
            origins = None if access.buffer is None else aliases.allocations(access.buffer)
            for origin in read if origins is None else (o for o in origins if o in read):
                demand(op in after_wait, "an operand's buffer is written before the wait", op)
                first_write = first_write or op
                writes[origin].append(op)
                if any(aliases.may_reach(access, operand) for operand in read[origin]):
                    clashing[origin] = None
    _check_peers(loop, list(read), aliases)
    rings = [_deepenable(origin, writes[origin], loop, after_wait, threads) for origin in clashing]
    return [o.owner for o in read if isinstance(o.owner, Operation)], rings, first_write


def _check_peers(loop: scf.ForOp, buffers: list[SSAValue], aliases: Aliases) -> None:
    """Another CTA learns from a signal after the wait that it may write, and is told too early."""
    blocks = enclosing_function(loop).regions[0].blocks if tt.num_ctas(loop) > 1 else ()
    for op in (op for block in blocks for op in block.ops):
        accesses = accesses_of(op)
        is_reached = isinstance(accesses, fx.Unknown) or any(
            isinstance(access, fx.Write) and access.peers and aliases.may_reach(access, buffer)
            for access, buffer in product(accesses, buffers)
        )
        demand(not is_reached, "another CTA may write its operands", op)


def _deepenable(
    buffer: SSAValue,
    writes: list[Operation],
    loop: scf.ForOp,
    tail: set[Operation],
    threads: Convergence,
) -> ttg.LocalAllocOp:
    """The ring, if a spare will do: each trip refills it once, after all that it has in flight.

    A slot is looked up where it is used, but a view stays where its slot was when it was taken.
    So no refill may lie between a view and its uses, and nothing may hand a slot on.
    """
    ring = buffer.owner
    assert isinstance(ring, ttg.LocalAllocOp)
    reason = "a slot is refilled under the dot, and the ring cannot be deepened"
    demand(len(writes) == 1 and isinstance(writes[0], Refill), reason, writes[-1])
    demand(can_take_spare_slot(ring, threads), reason, ring)
    slots = [slot for op in users(buffer) for slot in op.results]
    names = list(slots)
    for name in names:
        for user in users(name):
            if name in slots and isinstance(user, Refill | ttg.LocalLoadOp):
                continue
            is_reader = isinstance(user, ttg.ViewOp | Dot | Wait | ttg.LocalLoadOp)
            demand(is_reader and user.parent_op() is loop and user not in tail, reason, user)
            names += user.results if isinstance(user, ttg.ViewOp) else ()
    return ring


def _meet_between(wait: Operation, write: Operation) -> bool:
    """Whether all warps meet after the wait and before the write."""
    between = ops_between(wait, write)
    return any(map(surely_meets, (wait, *between)))


def _finish(
    loop: scf.ForOp,
    accumulators: list[_Accumulator],
    buffers: list[Operation],
    rewriter: PatternRewriter,
) -> None:
    """Wait wherever an accumulator is read: in branches of the loop, and after it."""
    body = loop.body.block
    for accumulator in accumulators:
        for branch in dict.fromkeys(ancestor_in(body, op) for op in accumulator.readers):
            for region in branch.regions if branch is not None else ():
                if inside := {op for op in accumulator.readers if region.is_ancestor(op)}:
                    start = InsertPoint.at_start(region.block)
                    wait_for_dots([accumulator.last], [], start, rewriter, inside)
    results = [loop.res[accumulator.argument.index - 1] for accumulator in accumulators]
    unfreed = [op.results[0] for op in buffers if not _is_freed(op)]
    wait: Operation = wait_for_dots(results, unfreed, InsertPoint.after(loop), rewriter)
    # Triton takes a barrier inside the loop to have freed the operands, and may reuse their bytes.
    if not surely_meets(wait):
        rewriter.insert(ttg.barrier(loop), InsertPoint.after(wait))
    if not is_since(Release.V3_7, loop):
        wait = _only_if_run(wait, loop, accumulators, rewriter)
    for accumulator, result in zip(accumulators, wait.results, strict=False):
        if accumulator.reset is not None:
            _reset_by_flag(
                loop, accumulator.dots[0], accumulator.reset, accumulator.last, result, rewriter
            )


def _only_if_run(
    wait: Operation, loop: scf.ForOp, accumulators: list[_Accumulator], rewriter: PatternRewriter
) -> Operation:
    """Keep the path that skips the loop away from the wait.

    That path sets the accumulators. If it does so just before a wait, the ptxas of Triton 3.6
    runs every dot of the kernel synchronously (C7515).
    """
    firsts = [loop.iter_args[accumulator.argument.index - 1] for accumulator in accumulators]
    has_run = arith.CmpiOp(loop.lb, loop.ub, "slt" if loop.unsigned_cmp is None else "ult")
    inner = wait.clone()
    waited = Block([inner, scf.YieldOp(*inner.results[: len(firsts)])])
    skipped = Block([scf.YieldOp(*firsts)])
    branch = scf.IfOp(has_run, [first.type for first in firsts], Region(waited), Region(skipped))
    unused = [None] * (len(wait.results) - len(firsts))
    rewriter.replace(wait, [has_run, branch], [*branch.results, *unused])
    return branch


def _is_freed(allocation: Operation) -> bool:
    return any(isinstance(op, ttg.LocalDeallocOp) for op in users(allocation.results[0]))


def _reset_by_flag(
    loop: scf.ForOp,
    dot: Dot,
    reset: arith.SelectOp,
    last: SSAValue,
    result: SSAValue,
    rewriter: PatternRewriter,
) -> None:
    """Registers in flight cannot be zeroed, but the next dot can be told to ignore them."""
    always = rewriter.insert(arith.ConstantOp.from_int_and_width(1, i1), InsertPoint.before(loop))
    keeps, zeros = reset.cond, reset.rhs
    if reset.rhs is last:
        keeps = rewriter.insert(arith.XOrIOp(keeps, always), InsertPoint.before(reset)).result
        zeros = reset.lhs
    [kept] = add_carried(loop, [always.result], lambda _: [keeps])
    flag: SSAValue = loop.body.block.args[-1]
    if dot.use_c is not None:
        flag = rewriter.insert(arith.AndIOp(flag, dot.use_c), InsertPoint.before(dot)).result
    dot.operands = [dot.a, dot.b, dot.c, flag]
    rewriter.replace(reset, [], [last])
    if result.first_use is not None:
        assert isinstance(result.owner, Operation)
        final = rewriter.insert(
            arith.SelectOp(kept, result, zeros), InsertPoint.after(result.owner)
        )
        rewriter.replace_uses_with_if(result, final.result, lambda use: use.operation is not final)
