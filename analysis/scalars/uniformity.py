"""Which values may differ between the threads of a group, and which blocks only some may run."""

from collections.abc import Iterable

from xdsl.ir import Block, Operation, SSAValue

from ...ir import effects as fx
from ...ir.cfg import successors
from ...ir.dataflow import edges_of, origin, root_of
from ...ir.interfaces import Branch, ControlFlow, CountedLoop, Function, WhileLoop, exits
from ...ir.program import Program
from ...ir.structure import block_size, body_ops, is_triton, upper_bound

_MAX_CALL_DEPTH = 16
_MOST_THREADS = 1024
_AXES = (fx.Id.THREAD_X, fx.Id.THREAD_Y, fx.Id.THREAD_Z)


def _evenly_shared(op: Operation) -> list[SSAValue] | None:
    """For a parallel loop of which all threads run equal shares: its values that vary."""
    if "mapping" not in op.properties:
        return None
    from ...dialects.iree_gpu.mapping import Worker, turns_of, worker_of  # Not for Triton.
    from ...dialects.scf import ForallOp

    if isinstance(op, ForallOp) and worker_of(op) is Worker.WORKGROUP:
        return [*op.shared_outs, *op.results]
    return [*op.regions[0].block.args, *op.results] if turns_of(op) else None


class Uniformity:
    """The answers for one function, given which of its arguments vary."""

    def __init__(
        self,
        program: Program,
        function: Operation,
        varying: Iterable[SSAValue] = (),
        depth: int = 0,
    ):
        self._depth = depth
        self._entry = function.regions[0].first_block if function.regions else None
        self._block = block_size(function)
        self._program = program
        self._varying: set[SSAValue] = set()
        self._split: dict[Block, set[Operation]] = {}
        """For each block that only some threads may run, the ops at which they part."""
        self._never_meet: set[Block] = set()
        self._pending = list(varying)
        self.ids: dict[SSAValue, fx.Id] = {}
        ops = body_ops(function)
        self._seed(function, triton=True)
        for op in ops:
            self._seed(op, is_triton(function))
        self.reads_y_or_z = not {fx.Id.THREAD_Y, fx.Id.THREAD_Z}.isdisjoint(self.ids.values())
        if self._pending:
            self._spread(ops)

    def varies(self, value: SSAValue) -> bool:
        return value in self._varying

    def count_of(self, id: SSAValue) -> int | None:
        """How many numbers, from 0 on, one of `ids` may hold."""
        if (holds := self.ids[id]) is fx.Id.OTHER:
            return None
        counts = [_MOST_THREADS]
        if self._block is not None and holds in _AXES:
            counts.append(self._block[_AXES.index(holds)])
        if (bound := upper_bound(id.owner)) is not None:
            counts.append(bound)
        return min(count for count in counts if count > 0)

    def splits(self, block: Block) -> bool:
        """Whether threads that reach the op around `block` may disagree on running it."""
        return block in self._split

    def splits_only_itself(self, block: Block) -> bool:
        """Whether all threads run `block`, though some may repeat it more often."""
        return self._split.get(block, set()) <= {block.last_op}

    def _seed(self, op: Operation, triton: bool) -> None:
        effects = self._program.effects(op)
        for effect in effects.sure(fx.Varies):
            self._pending.append(effect.result)
            self.ids[effect.result] = effect.holds
        # Triton's scalars are the same in all threads by definition, wherever they come from.
        is_own = not triton and any(map(self._is_per_thread, effects.worst_case))
        calls = effects.sure(fx.Call)
        if op.results and (is_own or any(self._returns_varying(op, call) for call in calls)):
            self._pending += op.results
        if op.regions and (varying := _evenly_shared(op)) is not None:
            self._pending += varying
        elif op.regions and op.parent is not None and self._hands_out_work(op):
            self._split_regions(op)
            if not triton:
                self._pending += (a for r in op.regions for block in r.blocks for a in block.args)
                self._pending += op.results

    def _is_per_thread(self, effect: fx.Effect) -> bool:
        """Whether `effect` may give threads different results for the same operands."""
        if not isinstance(effect, fx.Read):
            return isinstance(effect, fx.Update | fx.MBarrierAction | fx.SideEffect | fx.Unknown)
        if effect.space is fx.Space.SHARED:
            return False
        # Any other memory may be the thread's own, unless the function was given it.
        if not isinstance(effect.buffer, SSAValue):
            return True
        root = root_of(effect.buffer)
        return origin(root) is not None or root.owner is not self._entry

    def _returns_varying(self, op: Operation, effect: fx.Call) -> bool:
        known, callee = self._program.results_vary, self._program.callee(op, effect)
        if callee is None or (callee not in known and self._depth >= _MAX_CALL_DEPTH):
            return True
        if callee not in known:
            known[callee] = True  # The answer for a recursive call.
            inner = Uniformity(self._program, callee, depth=self._depth + 1)
            known[callee] = any(
                any(map(inner.varies, end.operands)) or (end.parent and inner.splits(end.parent))
                for end in exits(callee.regions[0])
            )
        return known[callee]

    def _hands_out_work(self, op: Operation) -> bool:
        """Whether `op` may run its regions in some threads only, whatever its operands."""
        return not (
            isinstance(op, ControlFlow | Function)
            or self._program.concurrency(op)
            or self._program.partition(op.regions[0])
        )

    def _spread(self, ops: list[Operation]) -> None:
        copies: dict[SSAValue, list[SSAValue]] = {}
        for op in ops:
            for edge in (
                edges_of(op, self._program.effects(op)) if op.regions or op.successors else ()
            ):
                for source, target in zip(edge.sources, edge.targets, strict=False):
                    copies.setdefault(source, []).append(target)
        while self._pending:
            value = self._pending.pop()
            if value not in self._varying:
                self._varying.add(value)
                self._pending += copies.get(value, ())
                for use in value.uses:
                    self._use(use.operation, use.index)

    def _use(self, op: Operation, index: int) -> None:
        """Operand number `index` of `op` varies."""
        parent = op.parent_op()
        if op.successors:
            if len(op.successors) > 1 and index == 0:
                self._split_branch(op)
            if not isinstance(op, Branch):
                self._pending += (a for successor in op.successors for a in successor.args)
        elif isinstance(parent, WhileLoop) and op is parent.condition and index == 0:
            self._split_regions(parent, at=op)
            self._pending += parent.results
        elif isinstance(op, CountedLoop):
            if index < 3:
                self._split_regions(op)
                self._pending += (op.counter, *op.results)
        elif not isinstance(op, WhileLoop) and not self._program.concurrency(op):
            self._pending += op.results
            if op.regions and not self._program.partition(op.regions[0]):
                self._split_regions(op)
                self._pending += (a for region in op.regions for b in region.blocks for a in b.args)

    def _split_regions(self, op: Operation, at: Operation | None = None) -> None:
        for block in (block for region in op.regions for block in region.blocks):
            self._split.setdefault(block, set()).add(at or op)

    def _split_branch(self, branch: Operation) -> None:
        """Threads that part at `branch` stay apart until the block that all paths pass."""
        start = branch.parent
        if start is None or start.parent is None:
            return
        meeting = self._program.cfg(start.parent).post_dominators.get(start)
        self._pending += meeting.args if meeting is not None else ()
        if meeting is None and (owner := start.parent.parent) is not None:
            self._pending += owner.results
        apart: set[Block] = set()
        stack = list(successors(start))
        while stack:
            block = stack.pop()
            if block is meeting or block in apart:
                continue
            apart.add(block)
            self._pending += block.args
            self._split.setdefault(block, set()).add(branch)
            if block not in self._never_meet:
                stack += successors(block)
        if meeting is None:
            self._never_meet |= apart
        if start in apart:
            # Threads leave this loop in different trips, each with the values of its own last one.
            self._pending += (r for block in apart for op in block.ops for r in op.results)
