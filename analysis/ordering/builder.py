"""Builds the graph: control flow from the IR, and all else from what ops declare."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from xdsl.ir import Attribute, Block, Operation, Region

from ...dialects._definitions.functions import FunctionLike
from ...ir import effects as fx
from ...ir.cfg import ControlFlowGraph, successors
from ...ir.interfaces import Choice, CountedLoop, Function, Launch, WhileLoop
from ...ir.program import Program
from ...ir.structure import body_ops, children, is_kernel, is_private
from ...ir.types import BufferType, is_memref
from ..memory.frame import Frame
from ..memory.places import Buffer, Place
from ..scalars.activation import Activation
from .accesses import AccessMaker, Scope, only_thread
from .graph import (
    Access,
    Acquire,
    Act,
    Enter,
    Graph,
    Group,
    Kernel,
    Leave,
    Mode,
    NextTrip,
    Node,
    Release,
)
from .handshakes import mark_handshakes
from .reading import (
    accesses_of,
    is_plain_barrier,
    is_plain_fence,
    links_of,
    needs_node,
    note_in_kernel,
)

# Calls are expanded while the graph stays this small. Any other call has unknown effects.
_MAX_CALL_DEPTH = 8
_GROWTH, _SLACK = 8, 4096

_INERT = (fx.View, fx.Forward, fx.Varies, fx.InFlight, fx.Allocate, fx.Free)
_EVERY_ACCESS = fx.Barrier(hidden=True)


def build_graph(module: Operation, program: Program | None = None) -> Graph:
    """A `program` may be kept from one call to the next while only barriers and fences change."""
    return _Builder(module, program or Program()).graph


class _Builder:
    def __init__(self, module: Operation, program: Program):
        self.graph = Graph(program)
        self._program = program
        self._is_silent: dict[Operation, bool] = {}
        self._sizes: dict[Operation, int] = {}
        self._expanded: set[Operation] = set()
        self._called_unseen: dict[Operation, None] = {}
        self._collect(module)
        self._budget = _GROWTH * sum(self._sizes.values()) + _SLACK
        for function in self._sizes:
            if is_kernel(function) or not is_private(function):
                self._root(function, is_open=not is_kernel(function))
        opened = {f for f in self._sizes if not is_kernel(f) and not is_private(f)}
        pending = [f for f in self._sizes if is_private(f) and f not in self._expanded]
        while pending or self._called_unseen:
            function = pending.pop() if pending else self._called_unseen.popitem()[0]
            if function not in opened:
                opened.add(function)
                self._root(function, is_open=True)

    def _collect(self, module: Operation) -> None:
        """Finds the functions with a body. Ops that stand outside any count as one more."""
        pending = [module]
        for container in pending:
            ops = body_ops(container)
            pending += (op for op in ops if isinstance(op, Function) and op.regions[0].blocks)
            effects = (e for op in ops if not op.regions for e in self._program.effects(op).sure())
            if isinstance(container, Function) or any(
                isinstance(e, fx.Action | fx.Barrier) for e in effects
            ):
                self._sizes[container] = len(ops)

    def _root(self, function: Operation, is_open: bool) -> None:
        group = Group(Kernel(function, is_open))
        frame = Frame(self._program, function)
        if isinstance(function, FunctionLike) and function.is_dispatch:
            from ..memory.ownership import ownership_in  # Triton's IR has no need of it.

            group.kernel.ownership = ownership_in(frame)
        hub = Node(len(self.graph.nodes), function, frame, group, (), False, False, ())
        self.graph.kernels.append(group.kernel)
        self.graph.nodes.append(hub)
        scope = Scope(frame, group, hub)
        accesses = AccessMaker(self.graph, scope)
        edge = accesses.everywhere(Mode.UNKNOWN if is_open else Mode.EDGE)
        entry = self._node(function, scope, [], accesses=edge)
        for end in self._region(function.regions[0], scope, entry):
            # At its end a kernel frees its tensor memory, and its shared memory is lost to peers.
            last = [*edge, accesses.anywhere(Mode.WRITE, fx.Space.TENSOR)]
            last += accesses.everywhere(Mode.MEET) if group.kernel.spans_ctas else ()
            self._node(end.op, scope, [end], accesses=last)
        mark_handshakes(group.kernel, self.graph.nodes[hub.index :])

    def _node(
        self,
        op: Operation,
        scope: Scope,
        after: Sequence[Node],
        act: Act | None = None,
        accesses: Sequence[Access] = (),
    ) -> Node:
        is_inside = op.parent is not None and op is not scope.frame.function
        loops = scope.frame.loops(op.parent) if op.parent is not None and is_inside else ()
        nodes = self.graph.nodes
        where = (
            scope.frame,
            scope.group,
            loops,
            scope.is_divergent,
            scope.is_concurrent,
            scope.outer_gaps,
        )
        node = Node(len(nodes), op, *where, act, tuple(dict.fromkeys(accesses)))
        nodes.append(node)
        for before in after:
            before.successors.append(node)
        return node

    def _gap(self, op: Operation, scope: Scope, after: Sequence[Node]) -> Node:
        gap = self._node(op, scope, after)
        self.graph.gaps.setdefault(op, []).append(gap)
        return gap

    def _region(self, region: Region, scope: Scope, entry: Node) -> list[Node]:
        """Adds the region after `entry`, and gives the nodes at which it ends."""
        if (first := region.first_block) is None:
            return [entry]
        if first is region.last_block and not successors(first):
            return [self._block(first, scope, entry)]
        blocks = self._program.cfg(region)
        arrivals: dict[Block, list[Node]] = {first: [entry]}
        entrances: dict[Hashable, tuple[Node, ...]] = {}
        heads: dict[Block, Node] = {}
        ends: list[Node] = []
        for block in blocks.order:
            inner = self._scope_of(block, blocks, scope, arrivals[block], entrances)
            heads[block] = self._node(block.first_op or entry.op, inner, arrivals[block])
            end = self._block(block, inner, heads[block])
            for target in successors(block):
                if blocks.is_back_edge(block, target):
                    loop = scope.frame, target if target in blocks.bodies else region
                    self._node(end.op, inner, [end], NextTrip(loop)).successors.append(
                        heads[target]
                    )
                else:
                    arrivals.setdefault(target, []).append(end)
            if not successors(block):
                ends.append(end)
        for header in blocks.bodies:
            if (after := blocks.only_exit(header)) is not None and after.first_op is not None:
                self.graph.after_loop[scope.frame, header] = after.first_op
        return ends

    def _scope_of(
        self,
        block: Block,
        blocks: ControlFlowGraph,
        scope: Scope,
        arrivals: list[Node],
        entrances: dict[Hashable, tuple[Node, ...]],
    ) -> Scope:
        """Adds to `scope` the gaps before the loops, and the divergent branch, around `block`."""
        if block in blocks.bodies:
            entrances[block] = tuple(node for node in arrivals if node.op.successors)
        gaps = tuple(gap for loop in blocks.loops(block) for gap in entrances.get(loop, ()))
        if scope.frame.uniformity.splits(block) and arrivals[0].op.successors:
            branch = arrivals[0]
            uniform = (gap for gap in (branch, *branch.outer_gaps[::-1]) if not gap.is_divergent)
            gaps += tuple(gap for gap in (next(uniform, None),) if gap is not None)
        return replace(scope.inside(block), outer_gaps=scope.outer_gaps + gaps)

    def _block(self, block: Block, scope: Scope, last: Node) -> Node:
        scope = scope.inside(block)
        # A barrier that leaves a loop lands at the start of a block, or behind the loop's op.
        wants_gap = block.parent is not None and block is not block.parent.first_block
        for op in block.ops:
            is_silent = self._silent(op)
            if wants_gap or not is_silent or op.next_op is None:
                last = self._gap(op, scope, [last])
            if not is_silent:
                last = self._op(op, replace(scope, outer_gaps=(*scope.outer_gaps, last)), last)
            wants_gap = not is_silent and bool(op.regions)
        return last

    def _silent(self, op: Operation) -> bool:
        """Whether nothing in `op` matters to ordering."""
        if isinstance(op, Function):
            return not isinstance(op, Launch)
        if not self._program.effects(op).only(_INERT):
            return False
        if op.regions and op not in self._is_silent:
            self._is_silent[op] = all(map(self._silent, children(op)))
        return not op.regions or self._is_silent[op]

    def _op(self, op: Operation, scope: Scope, last: Node) -> Node:
        effects = fx.UNKNOWN if isinstance(op, Function) else self._program.effects(op)
        if effects.is_unknown:
            last = self._unknown(op, scope, last)
        else:
            last = self._effects(op, effects.sure(), scope, last)
        if not op.regions or isinstance(op, Function) or self._program.concurrency(op):
            return last
        if isinstance(op, CountedLoop | WhileLoop):
            return self._loop(op, scope, last)
        if isinstance(op, Choice):
            return self._choice(op, scope, last)
        if all(map(self._silent, children(op))):
            return last
        # Anything else may run its regions any number of times, in any order.
        implied, may_repeat = _distribution(op, scope)
        head = self._node(op, scope, [self._node(op, scope, [last], implied) if implied else last])
        ends = [end for region in op.regions for end in self._region(region, scope, head)]
        if may_repeat:
            self._repeat(op, scope, ends, head)
        last = self._node(op, scope, [head, *ends], implied)
        return self._unknown(op, scope, last) if effects.is_unknown else last

    def _repeat(self, op: Operation, scope: Scope, ends: list[Node], head: Node) -> None:
        loop = scope.frame, op
        self._node(op, scope, ends, NextTrip(loop)).successors.append(head)
        if op.next_op is not None:
            self.graph.after_loop[loop] = op.next_op

    def _loop(self, op: CountedLoop | WhileLoop, scope: Scope, entry: Node) -> Node:
        head = self._node(op, scope, [entry])
        leaving = ends = self._region(op.regions[0], scope, head)
        if isinstance(op, WhileLoop):
            ends = self._region(op.regions[1], scope, self._node(op, scope, leaving))
        else:
            first, limit = map(scope.frame.counters.of, (op.lb, op.ub))
            if not 0 <= first.low <= first.high < limit.low:
                leaving = [entry, *ends]
        self._repeat(op, scope, ends, head)
        return self._node(op, scope, leaving)

    def _choice(self, op: Choice, scope: Scope, entry: Node) -> Node:
        ends: list[Node] = []
        for region in op.regions:
            inner = scope
            if (
                op.selector
                and op.case_numbers is None
                and scope.frame.uniformity.varies(op.selector)
            ):
                thread = only_thread(scope.frame, op.selector, region is op.regions[0])
                inner = scope if thread is None else replace(scope, thread=thread)
            ends += self._region(region, inner, entry)
        return self._node(op, scope, ends)

    def _unknown(self, op: Operation, scope: Scope, last: Node) -> Node:
        accesses = AccessMaker(self.graph, scope).everywhere(Mode.UNKNOWN, is_suspected=False)
        if any(_is_shared_buffer(value.type) for value in (*op.operands, *op.results)):
            scope.group.kernel.has_shared_memory = True
        node = self._node(op, scope, [last], accesses=accesses)
        self._link(node, scope, [Release(False, False), Release(True, True, True), Acquire()])
        return node

    def _link(self, node: Node, scope: Scope, links: Sequence[Release | Acquire]) -> None:
        for link in links:
            if isinstance(link, Release):
                self._node(node.op, scope, [node], link).successors.append(scope.hub)
            else:
                self._node(node.op, scope, [scope.hub], link).successors.append(node)

    def _effects(
        self, op: Operation, effects: Sequence[fx.Effect], scope: Scope, last: Node
    ) -> Node:
        """Accesses with no barrier or the like between them share a node, and never conflict."""
        maker = AccessMaker(self.graph, scope, effects, op)
        accesses: list[Access] = []
        links: list[Release | Acquire] = []
        for effect in (*effects, None):
            if effect is not None:
                accesses += accesses_of(effect, scope, maker)
                accesses += self._scratch(op, effect, maker)
                links += links_of(effect, scope)
                if not needs_node(effect, effects, scope):
                    continue
            if accesses:
                last = self._node(op, scope, [last], accesses=accesses)
                self._link(last, scope, links)
            accesses, links = [], []
            if isinstance(effect, fx.Call):
                last = self._call(op, effect, scope, last)
            elif isinstance(effect, fx.Concurrent):
                last = self._concurrent(op, effect, scope, last)
            elif isinstance(effect, fx.Barrier | fx.Fence | fx.Commit | fx.Wait):
                last = self._node(op, scope, [last], effect)
                note_in_kernel(effect, scope.group.kernel)
        if len(effects) == 1 and not op.results and not op.regions:
            if is_plain_barrier(effects[0]):
                self.graph.barriers.setdefault(op, []).append(last)
            elif is_plain_fence(effects[0]):
                self.graph.fences.setdefault(op, []).append(last)
        return last

    def _scratch(self, op: Operation, effect: fx.Effect, maker: AccessMaker) -> list[Access]:
        """Scratch with no address yet is a buffer that lives for just one op."""
        if not fx.is_unallocated_scratch(effect):
            return []
        traits = maker.anywhere(Mode.BORROW, fx.Space.SHARED).traits
        return [self.graph.access(traits, Place(Buffer(op)))]

    def _call(self, op: Operation, call: fx.Call, scope: Scope, last: Node) -> Node:
        callee = self._program.callee(op, call)
        callers: list[Operation] = []
        frame: Activation | None = scope.frame
        while frame is not None:
            callers.append(frame.function)
            frame = frame.caller
        if callee is None or callee not in self._sizes or op.parent is None:
            return self._unknown(op, scope, last)
        if (
            callee in callers
            or len(callers) > _MAX_CALL_DEPTH
            or self._sizes[callee] > self._budget
        ):
            self._called_unseen[callee] = None
            scope.group.kernel.has_shared_memory = True
            return self._unknown(op, scope, last)
        self._budget -= self._sizes[callee]
        self._expanded.add(callee)
        scope.group.kernel.has_calls = True
        inner = replace(scope, frame=Frame(self._program, callee, (scope.frame, op.parent, call)))
        return self._node(op, scope, self._region(callee.regions[0], inner, last))

    def _concurrent(self, op: Operation, effect: fx.Concurrent, scope: Scope, last: Node) -> Node:
        last = self._node(op, scope, [last], _EVERY_ACCESS)
        hub = scope.hub if scope.is_concurrent else self._node(op, scope, [])
        kernel, loops = scope.group.kernel, len(last.loops)
        groups = [Group(kernel, loops, True) if p.warps else scope.group for p in effect.partitions]
        ends: list[Node] = []
        for partition, group in zip(effect.partitions, groups, strict=True):
            is_new = group is not scope.group
            inner = replace(scope, group=group, hub=hub, is_concurrent=True)
            entry = self._node(op, inner, [last], Enter(group, is_new))
            leave = Leave(group, is_new, tuple(other for other in groups if other is not group))
            ends.append(self._node(op, inner, self._region(partition.region, inner, entry), leave))
        if scope.group not in groups:
            ends.append(last)
        return self._node(op, scope, ends, _EVERY_ACCESS)


def _distribution(op: Operation, scope: Scope) -> tuple[fx.Barrier | None, bool]:
    """The barrier on each side of a parallel loop, and whether a thread may take several points."""
    if "mapping" not in op.properties:
        return None, True
    from ...dialects.iree_gpu import mapping  # Triton's IR has no need of it.

    return None if scope.is_divergent else mapping.barrier_around(op), mapping.turns_of(op) != 1


def _is_shared_buffer(type_: Attribute) -> bool:
    if not is_memref(type_):
        return isinstance(type_, BufferType)
    from ...dialects import memref  # Triton's IR has no need of it.

    return memref.space_of(type_) is fx.Space.SHARED
