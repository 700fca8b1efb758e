"""The steps that an op with no control flow of its own stands for."""

import re
from collections.abc import Hashable
from functools import cache
from itertools import chain

from xdsl.dialects.builtin import FloatAttr, UnrealizedConversionCastOp, UnregisteredOp
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import arith, cf, gpu, llvm, math, nvvm
from ...dialects.llvm.inline_ptx import InlinePtx, Instruction
from ...ir import effects as fx
from ...ir.interfaces import Select, Undefined
from ...ir.program import Program
from ...ir.structure import is_constant
from ...ir.types import bit_width
from .packing import Packing
from .steps import (
    CONSTANTS,
    BasicBlock,
    Commit,
    Detour,
    Fence,
    Handover,
    Kept,
    Mma,
    Origin,
    Pin,
    Register,
    Registers,
    Use,
    Wait,
)

_SHAPE = re.compile(r"\.m(\d{1,4})n(\d{1,4})k(\d{1,4})\b")
_BRANCHING_PTX = re.compile(r"(bra|brx|call)\b|(div|sqrt|rcp)\.r[nzmp]|(div|rem)\.[su]64")
# ptxas makes a subroutine of each of these, or of its slow path.
_SUBROUTINES = (
    *(arith.DivfOp, arith.RemfOp, llvm.FDivOp, llvm.FRemOp),
    *(math.SqrtOp, math.SinOp, math.CosOp, math.TanOp, math.PowFOp, gpu.PrintfOp, cf.AssertOp),
)
_DIVISIONS = (
    *(arith.DivSIOp, arith.DivUIOp, arith.RemSIOp, arith.RemUIOp),
    *(llvm.SDivOp, llvm.UDivOp, llvm.SRemOp, llvm.URemOp),
)


def inline_ptx(op: Operation) -> InlinePtx | None:
    return op.ptx if isinstance(op, llvm.InlineAsmOp | nvvm.InlinePtxOp) else None


class InstructionReader:
    """Appends to `block`, and keeps the registers of each value read so far."""

    def __init__(self, program: Program, block: BasicBlock):
        self.program = program
        self.block = block
        self.packing = Packing()
        self.values: dict[SSAValue, Registers] = {}
        self._numbers: dict[Hashable, int] = {}
        self._accessed: set[SSAValue] = set()
        self._is_variable = cache(_is_variable)
        self._variables: dict[SSAValue, tuple[BasicBlock, Registers]] = {}
        self._slots: dict[SSAValue, Registers] = {}

    def registers(self, *values: SSAValue) -> Registers:
        for value in values:
            if value not in self.values:
                self.define(value)
        if len(values) == 1:
            return self.values[values[0]]
        return tuple(chain.from_iterable(self.values[value] for value in values))

    def define(self, *values: SSAValue, origin: Origin = Origin.INSTRUCTION) -> Registers:
        count = sum(self.packing.count(value.type) for value in values)
        writer = values[0].op if values and isinstance(values[0], OpResult) else None
        registers = tuple(Register(self.block, origin, writer) for _ in range(count))
        self.bind(values, registers)
        return registers

    def bind(self, values: tuple[SSAValue, ...], registers: Registers) -> None:
        counts = [self.packing.count(value.type) for value in values]
        if sum(counts) != len(registers):
            self.define(*values)
            return
        first = 0
        for value, count in zip(values, counts, strict=True):
            self.values[value] = registers[first : first + count]
            first += count

    def hand_over(self, op: Operation) -> Registers:
        """The registers of all operands of `op`, which passes them on."""
        for index, value in enumerate(op.operands):
            self.block.steps.append(Handover(op, index, self.registers(value)))
        return self.registers(*op.operands)

    def read(self, op: Operation) -> None:
        if (picked := self.packing.rearranged(op, self.registers)) is not None:
            self.bind(tuple(op.results), picked)
            return
        effects = self.program.effects(op)
        is_pure = effects.only((fx.View, fx.Varies))
        self.block.has_effects |= not is_pure
        steps = self.block.steps
        if isinstance(op, nvvm.WgmmaFenceAlignedOp):
            steps.append(Fence(op))
        elif isinstance(op, nvvm.WgmmaMmaAsyncOp):
            accumulator = self.registers(op.inouts)
            steps.append(Mma(op, op.shape.data, accumulator, (), self.define(op.res), [0]))
        elif (ptx := inline_ptx(op)) is not None:
            self._read_ptx(op, ptx)
        elif isinstance(op, UnrealizedConversionCastOp) and op.operands:
            # Between nvgpu's accumulator, which is one value here, and its many registers.
            source, results = self.registers(*op.operands)[:1], self.define(*op.results)
            steps.append(Pin(op, source * len(results), results))
        elif isinstance(op, llvm.LoadOp | llvm.StoreOp) and op.volatile_ is None:
            self._read_access(op)
        elif not self._read_declared(op, effects.sure()):
            reads = self.registers(*op.operands)
            origin = _origin_of(op)
            if is_pure and reads and all(read.origin in CONSTANTS for read in reads):
                origin = Origin.CONSTANT
            writes = self.define(*op.results, origin=origin)
            if is_pure:
                self._number(op, reads, writes)
            if _hides_control_flow(op, effects):
                steps.append(Detour(op))
            steps.append(Use(op, reads, writes))

    def _read_access(self, op: llvm.LoadOp | llvm.StoreOp) -> None:
        """A stack slot that LLVM makes registers of is no access."""
        steps, address = self.block.steps, op.addr
        origin = Origin.RELOAD if address in self._accessed else Origin.INSTRUCTION
        self._accessed.add(address)
        is_variable = self._is_variable(address)
        if isinstance(op, llvm.StoreOp):
            if is_variable:
                stored = self.registers(op.value)
                self._variables[address] = self.block, stored
                steps += Handover(op, 0, stored), Kept(op, stored, self._slot(address, op.value))
            else:
                steps.append(Use(op, self.registers(*op.operands), ()))
        elif is_variable and (held := self._variables.get(address)) and held[0] is self.block:
            self.bind((op.res,), held[1])
        elif is_variable:
            loaded = self.define(op.res, origin=Origin.RELOAD)
            self._variables[address] = self.block, loaded
            steps.append(Kept(op, self._slot(address, op.res), loaded))
        else:
            steps.append(Use(op, self.registers(address), self.define(op.res, origin=origin)))

    def _slot(self, address: SSAValue, value: SSAValue) -> Registers:
        if address not in self._slots:
            slots = (Register(self.block, Origin.MERGE) for _ in self.registers(value))
            self._slots[address] = tuple(slots)
        return self._slots[address]

    def _number(self, op: Operation, reads: Registers, writes: Registers) -> None:
        numbers = self._numbers
        inputs = tuple(read if read.number is None else read.number for read in reads)
        key = numbers.setdefault((op.name, tuple(op.properties.values()), inputs), len(numbers))
        is_uniform = isinstance(op, llvm.ZeroOp) or len(set(inputs)) == 1
        for index, register in enumerate(writes):
            register.inputs = reads
            register.number = numbers.setdefault((key, 0 if is_uniform else index), len(numbers))

    def _read_declared(self, op: Operation, effects: list[fx.Effect]) -> bool:
        """Commits, waits, and ops such as `nvgpu.warpgroup.mma` that bring their own fence."""
        steps = self.block.steps
        before = len(steps)
        for effect in effects:
            match effect:
                case fx.InFlight(queue=fx.Queue.WGMMA):
                    accumulator = self.registers(effect.accumulator) if effect.accumulator else ()
                    results = self.define(effect.result)
                    steps += Fence(op), Mma(op, effect.result.type, accumulator, (), results)
                case fx.Commit(queue=fx.Queue.WGMMA):
                    steps.append(Commit(op))
                case fx.Wait(queue=fx.Queue.WGMMA):
                    steps.append(Wait(op, effect.pending))
                case _:
                    pass
        return len(steps) > before

    def _read_ptx(self, op: Operation, ptx: InlinePtx) -> None:
        held = {slot: self.registers(value) for slot, value in ptx.inputs.items()}
        steps = self.block.steps
        if not ptx.instructions and all(slot in held for slot in ptx.outputs):
            sources = tuple(chain.from_iterable(held[slot] for slot in ptx.outputs))
            if len(results := self.define(*op.results)) == len(sources):
                steps.append(Pin(op, sources, results))
            return
        written = {*ptx.outputs, *ptx.updated}
        types = list(op.result_types)
        if len(types) == 1 < len(ptx.outputs) and isinstance(types[0], llvm.StructType):
            types = types[0].fields
        widths = dict(zip(ptx.outputs, map(self.packing.count, types), strict=False))

        def read(slots: list[int]) -> Registers:
            return tuple(chain.from_iterable(held.get(slot, ()) for slot in slots))

        def write(slots: list[int]) -> Registers:
            for slot in written.intersection(slots):
                count = widths.get(slot) or len(held.get(slot, ())) or 1
                held[slot] = tuple(
                    Register(self.block, Origin.INSTRUCTION, op) for _ in range(count)
                )
            return read([slot for slot in slots if slot in written])

        has_jumped = False
        for instruction in ptx.instructions:
            opcode, targets = instruction.opcode, instruction.slots(0)
            if opcode.startswith("wgmma.mma_async"):
                fragment = instruction.slots(1) if _is_list(instruction, 1) else []
                shape = _SHAPE.search(opcode)
                steps.append(
                    Mma(
                        op,
                        shape and tuple(map(int, shape.groups())),
                        read(targets),
                        read(fragment),
                        write(targets),
                        _operands_of(ptx, targets),
                        _operands_of(ptx, fragment),
                    )
                )
            elif opcode.startswith("wgmma."):
                steps += _control_steps(op, ptx, instruction, has_jumped)
            else:
                has_jumped |= opcode.startswith(("bra", "brx"))
                if _BRANCHING_PTX.match(opcode):
                    steps.append(Detour(op))
                named = [s for i in range(len(instruction.operands)) for s in instruction.slots(i)]
                steps.append(Use(op, read(named), write(targets)))
        if has_jumped:
            # The label may stand after any fence in it.
            steps.append(Detour(op))
        self.bind(tuple(op.results), read(list(ptx.outputs)))
        for slot in ptx.updated:
            self.bind((ptx.inputs[slot],), held[slot])


def _is_variable(address: SSAValue) -> bool:
    """Whether this is a stack slot that is only ever loaded and stored whole."""
    slot = address.owner
    return isinstance(slot, llvm.AllocaOp) and all(
        isinstance(op := use.operation, llvm.LoadOp | llvm.StoreOp)
        and op.volatile_ is None
        and use.index == len(op.operands) - 1
        and (op.res if isinstance(op, llvm.LoadOp) else op.value).type == slot.elem_type
        for use in address.uses
    )


def _is_list(instruction: Instruction, position: int) -> bool:
    return "".join(instruction.operands[position : position + 1]).startswith("{")


def _operands_of(ptx: InlinePtx, slots: list[int]) -> list[int]:
    """The operands behind these placeholders. None at all if one of them may not be replaced."""
    positions = [ptx.positions.get(slot) for slot in slots]
    found = [position for position in positions if position is not None]
    return found if len(found) == len(slots) else []


def _control_steps(
    op: Operation, ptx: InlinePtx, instruction: Instruction, has_jumped: bool
) -> list[Fence | Commit | Wait]:
    is_certain = instruction.guard is None and ptx.predicate is None
    if instruction.opcode.startswith("wgmma.fence"):
        return [Fence(op)] if is_certain else []
    if instruction.opcode.startswith("wgmma.commit_group"):
        return [Commit(op, is_certain and not has_jumped)]
    pending = ptx.scalar("".join(instruction.operands[:1]))
    count = llvm.constant_int(pending) if isinstance(pending, SSAValue) else pending
    return [Wait(op, count if is_certain and not has_jumped else None)]


def _origin_of(op: Operation) -> Origin:
    if isinstance(op, Undefined):
        return Origin.NOTHING
    if isinstance(op, llvm.ZeroOp):
        return Origin.ZERO
    if is_constant(op):
        value = op.properties.get("value")
        is_zero = isinstance(value, FloatAttr) and repr(value.value.data) == "0.0"
        return Origin.ZERO if is_zero else Origin.CONSTANT
    return Origin.SELECT if isinstance(op, Select) else Origin.INSTRUCTION


def _hides_control_flow(op: Operation, effects: fx.Effects) -> bool:
    if effects.is_unknown:
        return isinstance(op, UnregisteredOp) or op.dialect_name() != "nvvm"
    if isinstance(op, _DIVISIONS):
        return bit_width(op.operands[1].type) == 64 and llvm.constant_int(op.operands[1]) is None
    return isinstance(op, _SUBROUTINES) or any(
        isinstance(effect, fx.Call)
        or (isinstance(effect, fx.MBarrierWait) and effect.outcome is None)
        for effect in effects.sure()
    )
