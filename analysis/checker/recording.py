"""Turns an op's declared effects into instructions that record steps."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from operator import itemgetter

from xdsl.ir import Operation, SSAValue

from ...ir import effects as fx
from ...ir.types import AddressType, encoding_of, shape_of
from . import geometry
from .buffers import Buffer, Footprint, Memories, access_scalars, view_scalars
from .findings import Undecided
from .runner import CutShort, Instruction, Runner
from .scalars import Scalars
from .search import Role
from .slicing import ON_CHIP, is_on_chip, is_on_tensor_map
from .trace import WARP, WARPGROUP, OutOfRange, Step, Unlocated, UseRegisters
from .values import Lanes, Taint, Term, Value, is_plain

_Filler = Callable[[Runner, Step], bool | None]
"""Completes a step. It returns False if the step turns out to be of no interest."""


class Recorder:
    def __init__(self, scalars: Scalars, memories: Memories, declared: Sequence[fx.Effect]) -> None:
        self._scalars = scalars
        self._memories = memories
        self._footprints: dict[Hashable, Footprint | None] = {}
        self._has_buffers = any(isinstance(e, fx.Allocate) and e.space & ON_CHIP for e in declared)
        self._has_writes = any(isinstance(e, fx.Write) and e.space & ON_CHIP for e in declared)

    def allocate(self, effect: fx.Allocate) -> Instruction:
        target = self._scalars.cell(effect.result)
        by_frame: dict[int, Buffer] = {}

        def instruction(runner: Runner) -> None:
            if runner.frame not in by_frame:
                by_frame[runner.frame] = self._memories.allocate(effect, runner.frame)
            runner.values[target] = by_frame[runner.frame]

        return instruction

    def view(self, op: Operation, effect: fx.View) -> Instruction:
        made: dict[Hashable, Buffer] = {}

        def make(runner: Runner, arguments: Sequence[Value]) -> Value:
            source = arguments[0]
            if type(source) is not Buffer:
                return source
            key = (source, _numbers(runner, op, arguments[1:]))
            if (buffer := made.get(key)) is None:
                buffer = made[key] = self._memories.view(effect, *key)
            if buffer.is_outside and any(type(a) is Term and a.depth < 2 for a in arguments):
                # An argument that is used as a slot is surely meant to be one.
                runner.run.search.scenario.undefined = True
            return buffer

        operands = [effect.source, *view_scalars(effect)]
        general = self._scalars.assign(effect.result, operands, lambda r: partial(make, r))
        target, cells = self._scalars.cell(effect.result), self._scalars.cells(operands)
        read = itemgetter(*cells, cells[0])
        shortcuts: dict[Hashable, Value] = {}
        offsets = self._scalars.cells(effect.offsets or ())

        def instruction(runner: Runner) -> None:
            if runner.has_chosen_size:
                _assume_inside(runner, effect.source, offsets)
            values = runner.values
            key = read(values)
            if not all(type(value) in (int, Buffer) for value in key):
                general(runner)
            elif (buffer := shortcuts.get(key)) is not None:
                values[target] = buffer
            else:
                general(runner)
                shortcuts[key] = values[target]

        return instruction

    def use_registers(self, op: Operation, value: SSAValue) -> Instruction:
        cell, effect = self._scalars.cell(value), UseRegisters()

        def instruction(runner: Runner) -> None:
            if type(source := runner.values[cell]) is Step:
                runner.steps.append(Step(op, effect, runner.iteration, source=source))

        return instruction

    def repack(self, op: Operation) -> Instruction:
        target, sources = self._scalars.cell(op.results[0]), self._scalars.cells(op.operands)

        def instruction(runner: Runner) -> None:
            values = runner.values
            values[target] = next(
                (values[c] for c in sources[::-1] if type(values[c]) is Step), None
            )

        return instruction

    def record(self, op: Operation, effect: fx.Effect) -> Instruction:
        fill = self._filler(op, effect)
        is_action = isinstance(effect, fx.Action)
        conditions = self._scalars.cells(effect.conditions) if is_action else []
        by = effect.by if is_action else fx.Threads.EACH

        def instruction(runner: Runner) -> None:
            if runner.threads[0] and not _takes_part(runner, by):
                return
            for cell in conditions:
                condition = runner.values[cell]
                if type(condition) is not int:
                    condition = runner.holds(op, condition, Role.PREDICATE)
                if not condition:
                    return
            step = Step(op, effect, runner.iteration)
            if fill is None or fill(runner, step) is not False:
                runner.steps.append(step)

        return instruction

    def _filler(self, op: Operation, effect: fx.Effect) -> _Filler | None:
        match effect:
            case fx.Access():
                return self._access(op, effect)
            case fx.MBarrierAction():
                return self._mbarrier_action(op, effect)
            case fx.Barrier() if effect.name is not None or effect.threads is not None:
                return self._counts(op, effect.threads, effect.name)
            case fx.Fence(buffer=SSAValue() as tensor_map):
                return self._tensor_map(tensor_map)
            case fx.Free():
                return self._free(effect)
            case fx.InFlight():
                return self._keep_step_in(effect.result)
            case _:
                return None

    def _keep_step_in(self, result: SSAValue) -> _Filler:
        cell = self._scalars.cell(result)
        return lambda runner, step: runner.values.__setitem__(cell, step)

    def _counts(self, op: Operation, count: fx.Scalar | None, size: fx.Scalar | None) -> _Filler:
        count_cell, size_cell = self._scalars.cells([count or 0, size or 0])

        def fill(runner: Runner, step: Step) -> None:
            step.count = runner.number(op, runner.values[count_cell])
            step.size = runner.number(op, runner.values[size_cell])

        return fill

    def _free(self, effect: fx.Free) -> _Filler:
        cell = self._scalars.cell(effect.buffer)

        def fill(runner: Runner, step: Step) -> bool:
            buffer = runner.values[cell]
            # Once buffers have offsets, it is plain to see which later access reuses the bytes.
            if type(buffer) is Buffer and not isinstance(buffer.allocation.memory, fx.Space):
                step.footprint = buffer.footprint
            return step.footprint is not None

        return fill

    def _tensor_map(self, pointer: SSAValue) -> _Filler:
        cell = self._scalars.cell(pointer)

        def fill(runner: Runner, step: Step) -> bool:
            if type(address := runner.values[cell]) is Term:
                step.footprint = self._memories.footprint((fx.Proxy.TENSORMAP, address.value), 0, 1)
            return step.footprint is not None

        return fill

    def _mbarrier(self, op: Operation, mbarrier: fx.MBarrier) -> _Filler:
        index = 0 if mbarrier.index is None else mbarrier.index
        buffer_cell, index_cell = self._scalars.cells([mbarrier.buffer, index])
        found: dict[tuple[Buffer, int], Footprint | None] = {}

        def fill(runner: Runner, step: Step) -> None:
            buffer = runner.common(runner.values[buffer_cell])
            if type(buffer) is Buffer:
                _require_inside(runner, op, buffer)
                key = (buffer, runner.number(op, runner.values[index_cell]))
                if key not in found:
                    found[key] = self._memories.mbarrier(*key)
                step.mbarrier = found[key]
                if step.footprint is None:
                    step.slot = buffer.slot if mbarrier.index is None else key[1]
            if step.mbarrier is None:
                raise Undecided(op, "cannot tell which mbarrier this op uses")

        return fill

    def _mbarrier_action(self, op: Operation, effect: fx.MBarrierAction) -> _Filler:
        fillers = [self._mbarrier(op, effect.mbarrier)]
        match effect:
            case fx.MBarrierInit():
                fillers.append(self._counts(op, effect.count, None))
            case fx.MBarrierArrive():
                fillers.append(self._counts(op, effect.count, effect.expect))
                if effect.token is not None:
                    fillers.append(self._keep_step_in(effect.token))
            case fx.MBarrierWait():
                fillers.append(self._wait(op, effect))
            case _:
                pass

        def fill(runner: Runner, step: Step) -> bool:
            return all(filler(runner, step) is not False for filler in fillers)

        return fill

    def _wait(self, op: Operation, effect: fx.MBarrierWait) -> _Filler:
        phase = self._scalars.cell(effect.parity or 0 if effect.token is None else effect.token)
        test = None if effect.outcome is None else self._scalars.test(op, effect.outcome)

        def fill(runner: Runner, step: Step) -> bool:
            value = runner.values[phase]
            if effect.token is None:
                step.count = runner.number(op, value) & 1
            elif type(value) is Step:
                step.source = value
            else:
                raise Undecided(op, "cannot tell which arrival made this op's token")
            return test is None or test(runner)

        return fill

    def _access(self, op: Operation, access: fx.Access) -> _Filler:
        if isinstance(access.buffer, fx.Scratch):
            return self._scratch(op, access.buffer)
        if is_on_tensor_map(access):
            assert isinstance(access.buffer, SSAValue)
            return self._tensor_map(access.buffer)
        buffer_cell = self._scalars.cell(0 if access.buffer is None else access.buffer)
        cells = [buffer_cell, *self._scalars.cells(access_scalars(access))]
        is_indexed = access.indices is not None or access.size is not None
        signal = access.until if isinstance(access.until, fx.Signal) else None
        fill_signal = None if signal is None else self._mbarrier(op, signal.mbarrier)
        in_tensor_memory = access.space is fx.Space.TENSOR
        kind = None if access.buffer is None else access.buffer.type
        has_no_extent = isinstance(kind, AddressType)
        is_whole = access.extents is None and not access.masked
        indices = self._scalars.cells(access.indices or ()) if is_whole else []
        holders = None
        if access.elements is not None:
            holders = geometry.holders(access.elements.type, in_tensor_memory)
        if holders is not None:
            holders = (holders, None if kind is None else encoding_of(kind))

        def fill(runner: Runner, step: Step) -> bool:
            buffer = runner.values[buffer_cell]
            first = buffer[0] if type(buffer) is Lanes else buffer
            if type(first) is not Buffer and in_tensor_memory:
                buffer = first = self._memories.any_tensor_memory()
            elif type(first) is not Buffer:
                if self._may_race_anywhere(access):
                    runner.steps.append(Step(op, Unlocated(), runner.iteration))
                return False
            if first.space is not fx.Space.SHARED and not is_on_chip(first.space):
                return False
            _require_inside(runner, op, first)
            if runner.has_chosen_size and isinstance(access.buffer, SSAValue):
                _assume_inside(runner, access.buffer, indices)
            step.slot = first.slot
            if (is_indexed or type(buffer) is Lanes) and not in_tensor_memory:
                step.footprint = self._by_thread(runner, op, access, cells)
                if step.footprint is None:
                    return False
            elif has_no_extent and first.base is not None:
                runner.steps.append(Step(op, Unlocated(), runner.iteration))
                step.footprint = self._memories.first_byte(first)
            else:
                step.footprint = first.footprint
            if in_tensor_memory and access.by is fx.Threads.EACH and runner.group_size <= WARPGROUP:
                # A warp reaches only its own quarter of the lanes.
                step.holders = fx.Space.TENSOR
            elif holders is not None:
                step.holders = (step.footprint, holders)
            if fill_signal is not None:
                fill_signal(runner, step)
            return True

        return fill

    def _may_race_anywhere(self, access: fx.Access) -> bool:
        """For an access through something that is no buffer of the kernel's."""
        if access.space & ~ON_CHIP:
            return access.buffer is None and self._has_buffers and self._has_writes
        return self._has_writes

    def _by_thread(
        self, runner: Runner, op: Operation, access: fx.Access, cells: Sequence[int]
    ) -> Footprint | None:
        values = [runner.values[cell] for cell in cells]
        if type(values[0]) is not Buffer or not all(map(is_plain, values[1:])):
            return self._thread_by_thread(runner, op, access, values)
        key = (id(access), *(tuple(v) if type(v) is Lanes else v for v in values))
        if (footprint := self._footprints.get(key)) is None:
            footprint = self._footprints[key] = self._thread_by_thread(runner, op, access, values)
        return footprint

    def _thread_by_thread(
        self, runner: Runner, op: Operation, access: fx.Access, values: Sequence[Value]
    ) -> Footprint | None:
        count = len(runner.threads) if any(type(value) is Lanes for value in values) else 1
        rows = list(zip(*(v if type(v) is Lanes else [v] * count for v in values), strict=True))
        if any(type(row[0]) is not Buffer for row in rows) or any(
            row[0].allocation is not rows[0][0].allocation for row in rows
        ):
            runner.common(values[0])
        return self._memories.touched(access, [(r[0], _numbers(runner, op, r[1:])) for r in rows])

    def _scratch(self, op: Operation, scratch: fx.Scratch) -> _Filler:
        def fill(runner: Runner, step: Step) -> None:
            step.footprint = self._memories.scratch(op, scratch, runner.frame)

        return fill


def _takes_part(runner: Runner, by: fx.Threads) -> bool:
    if by is fx.Threads.WARP_LEADERS:
        return any(thread % WARP == 0 for thread in runner.threads)
    return by is fx.Threads.EACH


def _numbers(runner: Runner, op: Operation, values: Sequence[Value]) -> tuple[int, ...] | None:
    """`None` if one of them is only a guess."""
    for value in values:
        if type(value) is not int and (type(value) is not Term or value.taint & Taint.GUESSED):
            return None
    return tuple([runner.number(op, value) for value in values])


def _assume_inside(runner: Runner, buffer: SSAValue, indices: Sequence[int]) -> None:
    """A kernel is not meant for a size at which it indexes beyond a buffer."""
    for cell, size in zip(indices, shape_of(buffer.type), strict=False):
        lanes = value if type(value := runner.values[cell]) is Lanes else [value]
        if size >= 0 and any(type(index) is int and not 0 <= index < size for index in lanes):
            runner.run.search.scenario.undefined = True


def _require_inside(runner: Runner, op: Operation, buffer: Buffer) -> None:
    if buffer.is_outside:
        step = Step(op, OutOfRange(), runner.iteration, slot=buffer.slot, count=buffer.slots)
        runner.steps.append(step)
        raise CutShort
