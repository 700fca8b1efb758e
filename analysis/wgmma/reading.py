"""From a function's regions, blocks and calls to the basic blocks that ptxas will see."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import effects as fx
from ...dialects import llvm, nvgpu, nvvm, scf
from ..control import is_choice, passed_on
from ..program import Program, body_ops, is_function, is_kernel
from .instructions import InstructionReader, inline_ptx
from .steps import BasicBlock, Origin, Registers, Touch

# LLVM inlines far larger functions than this. Past it, a call is taken to remain a call.
_MOST_INLINED_OPS = 1000
_DEEPEST_INLINING = 8

_Exit = tuple[BasicBlock, Registers]


def issues_wgmma(op: Operation) -> bool:
    if isinstance(op, nvvm.WgmmaMmaAsyncOp | nvgpu.WarpgroupMmaOp):
        return True
    ptx = inline_ptx(op)
    return ptx is not None and any(i.opcode.startswith("wgmma.mma") for i in ptx.instructions)


class Calls:
    """Which calls LLVM will inline, and which functions have wgmmas once it has."""

    def __init__(self, program: Program):
        self.program = program
        self._summaries: dict[Operation, tuple[int, int, bool]] = {}

    def callee(self, op: Operation) -> Operation | None:
        calls = (effect for effect in self.program.effects(op) or () if isinstance(effect, fx.Call))
        return next((self.program.callee(op, call) for call in calls), None)

    def inlined(self, op: Operation, depth: int = 0) -> Operation | None:
        callee = self.callee(op)
        if callee is None or depth > _DEEPEST_INLINING:
            return None
        if any(
            name in callee.properties or name in callee.attributes
            for name in ("no_inline", "noinline")
        ):
            return None
        size, height, _ = self._summary(callee, depth + 1)
        return callee if size <= _MOST_INLINED_OPS and height <= _DEEPEST_INLINING else None

    def has_wgmma(self, function: Operation) -> bool:
        return self._summary(function, 0)[2]

    def _summary(self, function: Operation, depth: int) -> tuple[int, int, bool]:
        """With its callees inlined: its size, how deep they nest, and whether it has a wgmma."""
        if function not in self._summaries:
            self._summaries[function] = _MOST_INLINED_OPS + 1, 0, False  # If it calls itself.
            ops = body_ops(function)
            callees = filter(None, (self.inlined(op, depth) for op in ops))
            inner = [self._summaries[callee] for callee in callees]
            self._summaries[function] = (
                len(ops) + sum(size for size, _, _ in inner),
                1 + max((height for _, height, _ in inner), default=0),
                any(found for _, _, found in inner) or any(map(issues_wgmma, ops)),
            )
        return self._summaries[function]


def is_internal(function: Operation) -> bool:
    """Whether LLVM drops the function once it has inlined all calls of it."""
    linkage = function.properties.get("linkage") or function.attributes.get("llvm.linkage")
    return isinstance(linkage, llvm.LinkageAttr) and linkage.data in ("internal", "private")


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
        self._region(body, self.reader.define(*body.blocks[0].args, origin=origin))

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
        shape = self.calls.program.blocks(region)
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
                if op is not last or op.regions or op.results or self.calls.program.effects(op):
                    self._op(op)
            if last is None or not last.successors:
                exits.append((reader.block, reader.registers(*last.operands) if last else ()))
                continue
            for index, successor in enumerate(last.successors):
                passed = reader.registers(*passed_on(last, index) or ())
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
            self._continue_after(
                op, self._region(callee.regions[0], reader.registers(*op.operands))
            )
            self.callers.pop()
        elif isinstance(op, scf.ForOp):
            self._for(op)
        elif isinstance(op, scf.WhileOp):
            self._while(op)
        elif is_choice(op):
            self._choice(op)
        elif not is_function(op):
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

    def _for(self, op: scf.ForOp) -> None:
        header, merges = self._loop_header(op, op.body.blocks[0].args[1:], op.iter_args)
        header.may_unroll = all(llvm.constant_int(b) is not None for b in (op.lb, op.ub, op.step))
        self._branch_to_new_block(header, op)
        for block, registers in self._region(op.body):
            block.link(header, registers, merges)
        self._branch_to_new_block(header, op)
        self.reader.block.has_effects = True
        self.reader.bind(tuple(op.results), merges)

    def _while(self, op: scf.WhileOp) -> None:
        header, merges = self._loop_header(op, op.before_region.blocks[0].args, op.arguments)
        tests = [(block, registers[1:]) for block, registers in self._region(op.before_region)]
        for test, forwarded in tests:
            self._branch_to_new_block(test, op)
            for block, registers in self._region(op.after_region, forwarded):
                block.link(header, registers, merges)
        for test, forwarded in tests:
            self._branch_to_new_block(test, op)
            self.reader.block.has_effects = True
            self.reader.bind(tuple(op.results), forwarded)

    def _any_regions(self, op: Operation) -> None:
        """Regions that may run in any order, any number of times, with values that are not followed."""
        header, _ = self._loop_header(op, (), ())
        for region in op.regions:
            self._branch_to_new_block(header, op)
            for block, _ in self._region(region):
                block.link(header)
        self._branch_to_new_block(header, op)
        self.reader.block.steps.append(Touch(op, (), self.reader.define(*op.results)))
