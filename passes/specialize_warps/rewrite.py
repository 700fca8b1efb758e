"""Puts a `ttg.warp_specialize` in the place of a stretch.

The kernel's own warps become the producer, so that all that is outside keeps its layouts.
"""

from collections.abc import Container, Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...analysis.memory.row_slices import Part
from ...analysis.memory.specialization import Specialization
from ...dialects import scf, ttg, ttng
from ...dialects._definitions.values import i32_array
from ...ir.dataflow import root_of
from ...ir.structure import ancestor_in, following, is_constant, op_of, preceding, users
from ...ir.types import element_of, is_float, is_ranked_tensor
from ...rewriting import (
    Builder,
    backward_slice,
    clone_slice,
    erase_unused,
    forward_slice,
    is_pure,
    replace,
)
from ...rewriting.addresses import simplify_addresses
from ...rewriting.editing import Mapping, move
from .budget import Budget
from .buffers import buffer_for, dead_operands
from .channels import Batch, Channel
from .partitions import Consumer, Producer


def specialize(plan: Specialization, budget: Budget) -> ttg.WarpSpecializeOp:
    return _Rewrite(plan, budget).op


class _Rewrite:
    def __init__(self, plan: Specialization, budget: Budget) -> None:
        self.plan, location = plan, plan.stretch.loops[0].location
        groups, warps, own, _ = plan.sharing
        self.order, reused = _in_order(plan), dead_operands(plan)
        self.builder = builder = Builder(InsertPoint.after(plan.end), location)
        self.channels: dict[Batch, Channel] = {}
        for route in budget.routes:
            channel = Channel.open(builder, route[0], budget.slots, 32 * own, groups)
            self.channels |= dict.fromkeys(route, channel)
        self.homes: dict[Operation, SSAValue] = {}
        self.outputs = {part: self._output(part, reused.get(part)) for part in plan.outputs}
        self.inputs = {part: self._input(part) for part in plan.consumer.given}
        # Before 3.7, Triton does not order these warps' stores before another partition's dots.
        if any(isinstance(part.value.type, ttg.MemDescType) for part in self.inputs):
            builder.place(ttng.FenceAsyncSharedOp(False))
        rings = (buffer for channel in self.channels.values() for buffer in channel.buffers)
        captures = [*dict.fromkeys((*self.inputs.values(), *self.outputs.values(), *rings))]
        consumers = [self._consumer(group, captures) for group in range(groups)]
        types = [value.type for value in plan.passed]
        op = ttg.WarpSpecializeOp(captures, self._producer(), consumers, [warps] * groups, types)
        op.requested_registers = i32_array([budget.registers] * groups)
        op.partitions_op.location = location
        self.op = builder.place(op)
        self._replace_stretch()
        for loop in [each for each in op.default_region.ops if isinstance(each, scf.ForOp)]:
            simplify_addresses(loop)

    def _output(self, part: Part, dead: SSAValue | None) -> SSAValue:
        if dead is None:
            return self.builder.emit(ttg.LocalAllocOp(buffer_for(part)))
        if not isinstance(op := dead.owner, Operation) or op not in self.plan.scope:
            return dead
        old = ttg.memdesc_of(dead)
        parts = old.get_shape(), old.element_type, old.encoding, old.memory_space
        self.homes[op] = self.builder.emit(ttg.LocalAllocOp(ttg.MemDescType(*parts, mutable=True)))
        return self.homes[op]

    def _input(self, part: Part) -> SSAValue:
        if not is_ranked_tensor(part.value.type):
            return part.value
        return self.builder.emit(ttg.LocalAllocOp(buffer_for(part), part.value))

    def _producer(self) -> Region:
        builder = self.builder.at_end(body := Block())
        producer = Producer(self.plan, self.channels, builder.constant(0, i32))
        producer.emit(builder, self.order)
        builder.place(ttg.WarpYieldOp(*(producer.copies[Part(v)] for v in self.plan.passed)))
        return Region(body)

    def _consumer(self, group: int, captures: Sequence[SSAValue]) -> Region:
        builder = self.builder.at_end(body := Block(arg_types=[each.type for each in captures]))
        inner = dict[SSAValue, SSAValue](zip(captures, body.args, strict=True))
        for outer, argument in inner.items():
            argument.name_hint = outer.name_hint
        channels = {key: each.renamed(inner.__getitem__) for key, each in self.channels.items()}
        consumer = Consumer(self.plan, channels, builder.constant(0, i32), group)
        consumer.homes = {op: inner[home] for op, home in self.homes.items()}
        for part, outer in self.inputs.items():
            consumer.copies[part] = inner[outer]
            if outer is not part.value:
                share = consumer.cut(builder, inner[outer], part)
                load = ttg.LocalLoadOp(share, self.plan.sharing.type(part))
                consumer.copies[part] = builder.emit(load)
        consumer.emit(builder, self.order)
        # The other warps of the group may still read a buffer that is used again.
        builder.place(ttg.barrier(self.plan.end))
        for part, buffer in self.outputs.items():
            share = consumer.cut(builder, inner[buffer], part)
            builder.place(ttg.LocalStoreOp(consumer.copies[part], share))
        # Before 3.9, Triton does not order a worker's accesses before a later TMA copy.
        builder.place(ttng.FenceAsyncSharedOp(False))
        builder.place(ttg.WarpReturnOp())
        return Region(body)

    def _replace_stretch(self) -> None:
        plan, builder, rest = self.plan, self.builder, set(following(self.op))
        loads = [builder.place(ttg.LocalLoadOp(b, p.value.type)) for p, b in self.outputs.items()]
        old = *plan.passed, *(part.value for part in self.outputs)
        new = *self.op.results, *(load.result for load in loads)
        copies = self._rewire(rest, dict(zip(old, new, strict=True)))
        for channel in dict.fromkeys(self.channels.values()):
            channel.close(builder)
        gone = [op for each in plan.streams for op in users(each.ring)]
        gone += plan.stretch.handshakes
        gone += (op for op in plan.deferred if root_of(op.operands[0]).owner in plan.scope)
        move((op for op in plan.deferred if op not in gone), builder)
        for load in loads:
            _load_as_converted(load)
        views = [op for op in gone if isinstance(op, ttg.MemDescIndexOp)]
        gone += filter(None, (op_of(view.src) for view in views))
        outer = (op for op in gone if ancestor_in(self.op.parent, op) not in plan.scope)
        erase_unused([*plan.scope, *outer, *plan.movable, *copies, *loads])

    def _rewire(self, rest: Container[Operation], mapping: Mapping) -> list[Operation]:
        """Tensors are computed anew after the partitions, since the producer has no room for them.

        Gives those copies.
        """
        block, known = self.op.parent, {value.owner for value in mapping}
        earlier = [op for op in self.plan.movable if op.parent is block and op not in rest]
        changed = set(forward_slice(*mapping, through=set(earlier).__contains__))
        # A product that moved next to its sum would be fused.
        indices = (op for op in earlier if not is_float(element_of(op.results[0].type)))
        again = {op for op in (*indices, *changed) if op not in known and not is_constant(op)}
        values = [*mapping, *(value for op in again for value in op.results)]
        uses = [
            (use, value)
            for value in values
            for use in value.uses
            if (user := ancestor_in(block, use.operation)) is None or user in rest
        ]
        needed = set(backward_slice(*(value for _, value in uses), through=again.__contains__))
        ops = [op for op in earlier if op in needed]
        mapping = clone_slice(self.builder, ops, mapping)
        for use, value in uses:
            use.operation.operands[use.index] = mapping[value]
        return backward_slice(*(mapping[op.results[0]] for op in ops), through=is_pure)


def _in_order(plan: Specialization) -> list[Operation]:
    """The ops that a partition may repeat, each after its operands."""
    block = plan.end.parent
    outer = {op for op in plan.movable if op.parent is not block}
    values = (value for op in plan.movable if op in outer for value in op.results)
    own = (*reversed([*preceding(plan.end)]), plan.end, *following(plan.end))
    found = backward_slice(*values, through=outer.__contains__)
    return [*found, *(op for op in own if op in plan.scope or op in plan.movable)]


def _load_as_converted(load: ttg.LocalLoadOp) -> None:
    for op in users(load.result):
        if isinstance(op, ttg.ConvertLayoutOp):
            replace(op, Builder.before(load).emit(ttg.LocalLoadOp(load.src, op.result.type)))
