"""From a function's regions, blocks and calls to the basic blocks that ptxas will see."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import llvm
from ...ir.interfaces import Branch, Choice, CountedLoop, Function, WhileLoop
from ...ir.structure import is_kernel
from .expansion import Calls, unrolled_trips
from .instructions import InstructionReader
from .steps import BasicBlock, Origin, Register, Registers, Unrolled, Use

_Exit = tuple[BasicBlock, Registers]


def read_function(function: Operation, calls: Calls) -> list[BasicBlock]:
    """The blocks of `function`, its entry first, with the calls that LLVM inlines inlined."""
    return _FlowReader(function, calls).blocks


class _FlowReader:
    def __init__(self, function: Operation, calls: Calls):
        self.calls = calls
        self.blocks = [BasicBlock(function)]
        self.reader = InstructionReader(calls.program, self.blocks[0])
        self.callers = [function]
        body = function.regions[0]
        origin = Origin.CONSTANT if is_kernel(function) else Origin.INSTRUCTION
        for block, returned in self._region(
            body, self.reader.define(*body.blocks[0].args, origin=origin)
        ):
            # What is returned is still needed, though nothing here accesses it.
            caller = self._new_block(function)
            block.link(caller, returned, tuple(Register(caller, Origin.MERGE) for _ in returned))

    def _new_block(self, opener: Operation) -> BasicBlock:
        self.blocks.append(block := BasicBlock(opener))
        return block

    def _branch_to_new_block(self, source: BasicBlock, opener: Operation) -> None:
        self.reader.block = self._new_block(opener)
        source.link(self.reader.block)

    def _merge(
        self, opener: Operation, values: Sequence[SSAValue], ways: Sequence[_Exit]
    ) -> Registers:
        """Starts a block that is reached in these ways, and in which `values` are defined."""
        self.reader.block = self._new_block(opener)
        merges = self.reader.define(*values, origin=Origin.MERGE)
        for block, registers in ways:
            block.link(self.reader.block, registers, merges)
        return merges

    def _continue_after(self, op: Operation, exits: Sequence[_Exit]) -> None:
        if len(exits) == 1:
            self.reader.block, registers = exits[0]
            self.reader.bind(tuple(op.results), registers)
        else:
            self._merge(op, op.results, exits)

    def _region(self, region: Region, arguments: Registers | None = None) -> list[_Exit]:
        """Reads on from the current block. Gives each way out, with what it yields."""
        reader = self.reader
        if region.first_block is None:
            return [(reader.block, ())]
        if arguments is not None:
            reader.bind(region.first_block.args, arguments)
        shape = self.calls.program.cfg(region)
        started: dict[Block, _Exit] = {}
        arriving: dict[Block, list[_Exit]] = {}
        exits: list[_Exit] = []
        for block in shape.order:
            if ways := arriving.pop(block, None):
                first, *others = shape.predecessors[block]
                opener = first.last_op or reader.block.opener
                if others:
                    merges = self._merge(opener, block.args, ways)
                    started[block] = reader.block, merges
                else:
                    reader.block, registers = ways[0]
                    if len(opener.successors) > 1:
                        self._branch_to_new_block(reader.block, opener)
                    reader.bind(block.args, registers)
            last = block.last_op
            for op in block.ops:
                is_plain_end = op is last and self.calls.program.effects(op).is_empty
                if not is_plain_end or op.regions or op.results:
                    self._op(op)
            yielded = reader.hand_over(last) if last else ()
            if last is None or not last.successors:
                exits.append((reader.block, yielded))
                continue
            for index, successor in enumerate(last.successors):
                passed = reader.registers(
                    *last.successor_operands(index) if isinstance(last, Branch) else ()
                )
                if successor in started:
                    started[successor][0].heads_loop = True
                    reader.block.link(started[successor][0], passed, started[successor][1])
                else:
                    arriving.setdefault(successor, []).append((reader.block, passed))
        return exits

    def _op(self, op: Operation) -> None:
        reader = self.reader
        if not op.regions:
            callee = self.calls.inlined(op)
            if callee is None or callee in self.callers:
                reader.read(op)
                return
            self.callers.append(callee)
            self._continue_after(op, self._region(callee.regions[0], reader.hand_over(op)))
            self.callers.pop()
        elif isinstance(op, CountedLoop):
            self._for(op)
        elif isinstance(op, WhileLoop):
            self._while(op)
        elif isinstance(op, Choice):
            self._choice(op)
        elif not isinstance(op, Function):
            self._any_regions(op)

    def _choice(self, op: Operation) -> None:
        start = self.reader.block
        exits: list[_Exit] = []
        for region in op.regions:
            if len(op.regions) > 1:
                self._branch_to_new_block(start, op)
            exits += self._region(region)
        self._continue_after(op, exits)

    def _loop_header(
        self, op: Operation, carried: Sequence[SSAValue], first: Sequence[SSAValue]
    ) -> _Exit:
        merges = self._merge(op, carried, [(self.reader.block, self.reader.registers(*first))])
        self.reader.block.heads_loop = True
        return self.reader.block, merges

    def _for(self, op: CountedLoop) -> None:
        self.reader.hand_over(op)
        if (trips := unrolled_trips(op)) is not None:
            self.reader.block.steps.append(Unrolled(op))
            induction, *carried = op.body.block.args
            registers = self.reader.registers(*op.operands[3:])
            for _ in range(trips):
                self.reader.define(induction)
                self.reader.bind(tuple(carried), registers)
                ((_, registers),) = self._region(op.body)
            self.reader.bind(tuple(op.results), registers)
            return
        header, merges = self._loop_header(op, op.body.blocks[0].args[1:], op.operands[3:])
        header.may_unroll = all(llvm.constant_int(b) is not None for b in (op.lb, op.ub, op.step))
        self._branch_to_new_block(header, op)
        for block, registers in self._region(op.body):
            block.link(header, registers, merges)
        self._branch_to_new_block(header, op)
        self.reader.block.has_effects = True
        self.reader.bind(tuple(op.results), merges)

    def _while(self, op: WhileLoop) -> None:
        self.reader.hand_over(op)
        header, merges = self._loop_header(op, op.regions[0].blocks[0].args, op.operands)
        tests = [(block, registers[1:]) for block, registers in self._region(op.regions[0])]
        for test, forwarded in tests:
            self._branch_to_new_block(test, op)
            for block, registers in self._region(op.regions[1], forwarded):
                block.link(header, registers, merges)
        for test, forwarded in tests:
            self._branch_to_new_block(test, op)
            self.reader.block.has_effects = True
            self.reader.bind(tuple(op.results), forwarded)

    def _any_regions(self, op: Operation) -> None:
        """Regions that may run in any order and any number of times. No value is followed."""
        if self.calls.program.effects(op).is_unknown:
            self.reader.block.steps.append(Use(op, self.reader.registers(*op.operands), ()))
        header, _ = self._loop_header(op, (), ())
        for region in op.regions:
            self._branch_to_new_block(header, op)
            for block, _ in self._region(region):
                block.link(header)
        self._branch_to_new_block(header, op)
        self.reader.block.steps.append(Use(op, (), self.reader.define(*op.results)))
