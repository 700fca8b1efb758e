"""Finds the part of a kernel that bears on its synchronisation. The checker runs only that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import cast

from xdsl.dialects.builtin import UnrealizedConversionCastOp, i1
from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import scf
from ...ir import effects as fx
from ...ir.cfg import ControlFlowGraph
from ...ir.dataflow import edges_of
from ...ir.interfaces import (
    Assumption,
    Branch,
    Choice,
    CountedLoop,
    Repacking,
    Select,
    WhileLoop,
    exits,
)
from ...ir.program import Program
from .kernels import host_of

ON_CHIP = fx.Space.SHARED | fx.Space.TENSOR


@cache
def is_on_chip(space: fx.Space) -> bool:
    return bool(space & ON_CHIP)


def is_tracked(effect: fx.Effect) -> bool:
    """Whether the effect becomes a step of the trace. Global data is not followed."""
    if isinstance(effect, fx.Access):
        return bool(effect.space & ON_CHIP) or is_on_tensor_map(effect)
    return isinstance(effect, fx.Action | fx.Barrier | fx.Free | fx.InFlight | fx.Concurrent)


def is_on_tensor_map(access: fx.Access) -> bool:
    """A read of one, or a write by one thread through a pointer, which is how one is made."""
    if access.space is not fx.Space.GLOBAL or access.buffer is None:
        return False
    is_made = isinstance(access, fx.Write) and access.by is fx.Threads.LEADER
    return is_made or access.proxy is fx.Proxy.TENSORMAP


def is_select(op: Operation) -> bool:
    """On one condition for the whole value."""
    return isinstance(op, Select) and op.operands[0].type == i1


def is_followed(op: Operation) -> bool:
    """Whether it is control flow that says which way it goes."""
    if isinstance(op, Choice):
        return op.selector is not None or len(op.regions) == 1
    return isinstance(op, Branch | CountedLoop | WhileLoop)


def values_in(effect: object) -> Iterator[SSAValue]:
    """The values whose contents an effect, or a part of one, depends on."""
    for name, part in vars(effect).items():
        if name in ("elements", "result", "accumulator", "outcome"):
            continue
        parts = [part]
        for item in parts:
            if isinstance(item, SSAValue):
                yield cast(SSAValue, item)
            elif isinstance(item, fx.MBarrier | fx.Signal):
                yield from values_in(item)
            elif isinstance(item, Sequence) and not isinstance(item, str):
                parts += cast(Sequence[object], item)


class Slice:
    def __init__(self, body: Region, program: Program) -> None:
        self.effects: dict[Operation, fx.Effects] = {}
        self.callees: dict[Operation, Operation] = {}
        self.graphs: dict[Region, ControlFlowGraph] = {}
        self.live: set[Operation] = set()
        """The ops to run."""
        self.needed: set[SSAValue] = set()
        """The values to compute."""
        self.carried: set[SSAValue] = set()
        """The values that may be registers which an unfinished op still writes."""
        self.users: dict[Operation, list[SSAValue]] = {}
        """The ops that look into such registers."""
        self.outside: list[SSAValue] = []
        """The needed values that a launch takes from the code around it, as inputs."""
        self._computed_outside: set[Operation] = set()
        self._body = body
        self._program = program
        self._callers: dict[Operation, list[Operation]] = {}
        self._copies: dict[SSAValue, list[tuple[SSAValue, Operation]]] = defaultdict(list)
        """For a block argument or a result of control flow: each source, and who passes it."""
        self._pending: list[Operation | SSAValue] = []
        self._ranks: dict[Operation, int] = {}
        self._live_blocks: set[Block] = set()
        self._survey()
        self._follow_unfinished_registers()
        self._close()
        self.varies = any(
            isinstance(effect, fx.Varies) and effect.result in self.needed
            for effect in (*self.declared(), *(fx.of(body.parent).sure() if body.parent else ()))
        )

    def declared(self) -> Iterator[fx.Effect]:
        for effects in self.effects.values():
            yield from effects.sure()

    def rank(self, op: Operation) -> int:
        """The position of `op` in the text of the kernel and then of its callees."""
        if not self._ranks:
            bodies = (self._body, *(callee.regions[0] for callee in self._callers))
            self._ranks = {o: i for i, o in enumerate(o for body in bodies for o in body.walk())}
        return self._ranks.get(op, -1)

    def prologue(self) -> list[Operation]:
        """The pure ops around a launch that its body needs, in the order of the text."""
        if not self._computed_outside or (launch := self._body.parent) is None:
            return []
        return [op for op in host_of(launch).walk() if op in self._computed_outside]

    def declares(self, kind: type[fx.Effect]) -> bool:
        return any(isinstance(effect, kind) for effect in self.declared())

    def copied(self) -> list[SSAValue]:
        """The block arguments and results that only pass other values on."""
        return list(self._copies)

    def sources_of(self, value: SSAValue) -> list[SSAValue]:
        return [source for source, _ in self._copies.get(value, ())]

    def wants(self, value: SSAValue) -> bool:
        return value in self.needed or value in self.carried

    def _survey(self) -> None:
        regions = [self._body]
        for region in regions:
            if len(region.blocks) > 1:
                graph = self.graphs[region] = ControlFlowGraph(region)
                if graph.is_endless:
                    self._pending += [b.last_op for b in graph.order if b.last_op is not None]
            for block in self.graphs[region].order if region in self.graphs else region.blocks:
                for op in block.ops:
                    regions += op.regions
                    regions += self._survey_op(op)

    def _survey_op(self, op: Operation) -> list[Region]:
        """Returns the bodies of functions that are called here for the first time."""
        effects = self.effects[op] = fx.of(op)
        if isinstance(op, UnrealizedConversionCastOp) and len(op.operands) == len(op.results):
            effects = self.effects[op] = fx.Effects(tuple(map(fx.Forward, op.results, op.operands)))
        bodies: list[Region] = []
        if isinstance(op, Assumption):
            self._pending += (op, op.operands[0])
        elif effects.is_unknown:
            self._pending.append(op)
        elif is_followed(op) or is_select(op) or effects.sure((fx.Forward, fx.Concurrent)):
            for by, sources, targets in edges_of(op, effects):
                self._link(targets, sources, by)
            if isinstance(op, CountedLoop):  # A run takes the results from the last arguments.
                self._link(op.results, op.body.block.args[1:], op)
        for effect in effects.sure():
            if isinstance(effect, fx.Call):
                bodies += self._link_call(op, effect)
            elif isinstance(effect, fx.Concurrent):
                self._pending.append(op)
            elif is_tracked(effect):
                self._pending += (op, *values_in(effect))
        return bodies

    def _link(self, targets: Iterable[SSAValue], sources: Iterable[SSAValue], op: Operation):
        for target, source in zip(targets, sources, strict=False):
            self._copies[target].append((source, op))

    def _link_call(self, op: Operation, call: fx.Call) -> list[Region]:
        if (callee := self._program.callee(op, call)) is None:
            self.effects[op] = fx.UNKNOWN
            self._pending.append(op)
            return []
        body = callee.regions[0]
        self.callees[op] = callee
        self._link(body.blocks[0].args, call.arguments, op)
        for last in exits(body):
            self._link(op.results, last.operands, last)
        is_new = callee not in self._callers and body is not self._body
        self._callers.setdefault(callee, []).append(op)
        return [body] if is_new else []

    def _follow_unfinished_registers(self) -> None:
        pending = [e.result for e in self.declared() if isinstance(e, fx.InFlight)]
        if not pending:
            return
        passed_on: dict[SSAValue, list[tuple[SSAValue, Operation]]] = defaultdict(list)
        for target, sources in self._copies.items():
            for source, op in sources:
                passed_on[source].append((target, op))
        self.carried.update(pending)
        for value in pending:
            passers = {op for _, op in passed_on[value]}
            for target, op in passed_on[value]:
                self._pending.append(op)
                if target not in self.carried:
                    self.carried.add(target)
                    pending.append(target)
                    self._pending += [passer for _, passer in self._copies[target]]
            for use in value.uses:
                op = use.operation
                issued = self.effects.get(op, fx.NOTHING).sure(fx.InFlight)
                chains = any(effect.accumulator is value for effect in issued)
                if isinstance(op, Repacking) and op in self.effects:
                    self._pending.append(op)
                    if op.results[0] not in self.carried:
                        self.carried.add(op.results[0])
                        pending.append(op.results[0])
                elif op in self.effects and op not in passers and not chains:
                    self.users.setdefault(op, []).append(value)
                    self._pending.append(op)

    def _close(self) -> None:
        while self._pending:
            item = self._pending.pop()
            if isinstance(item, Operation):
                if item not in self.live and item in self.effects:
                    self.live.add(item)
                    self._keep_op(item)
            elif item not in self.needed:
                self.needed.add(item)
                self._keep_value(item)

    def _keep_value(self, value: SSAValue) -> None:
        owner = value.owner
        if value in self._copies:
            for source, op in self._copies[value]:
                self._pending += (source, op)
        elif isinstance(owner, Operation) and owner in self.effects:
            self._pending.append(owner)
            if not self.effects[owner].sure((fx.Allocate, fx.InFlight)):
                self._pending += owner.operands
        elif isinstance(owner, Block) and owner.last_op in self.effects:
            self._pending += filter(None, [owner.parent_op()])
        elif isinstance(owner, Operation) and not owner.regions and fx.of(owner).is_empty:
            self.effects[owner] = fx.NOTHING
            self._computed_outside.add(owner)
            self._pending += (owner, *owner.operands)
        else:
            self.outside.append(value)

    def _keep_op(self, op: Operation) -> None:
        if isinstance(op, CountedLoop):
            self._pending += (op.lb, op.ub, op.step)
        elif isinstance(op, scf.ForallOp):
            self._pending += (*op.dynamic_lower_bound, *op.dynamic_upper_bound, *op.dynamic_step)
        elif isinstance(op, WhileLoop):
            self._pending += (op.condition, op.condition.operands[0])
        elif len(op.successors) > 1 or (isinstance(op, Choice) and op.selector) or is_select(op):
            self._pending += op.operands[:1]
        block = op.parent
        if op in self._computed_outside:
            return
        if block is None or block in self._live_blocks or block.parent is None:
            return
        self._live_blocks.add(block)
        if (graph := self.graphs.get(block.parent)) is not None:
            self._pending += [
                b.last_op for b in graph.control_dependences[block] if b.last_op is not None
            ]
        if (parent := block.parent.parent) is not None:
            self._pending += self._callers.get(parent, [parent])
