"""The ops that hold inline PTX: how the elements of their tiles get into its registers, and out."""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, Operation

from ...dialects import llvm, tt, ttg
from ...dialects.llvm.inline_ptx import InlinePtx
from ...ir.target import num_ctas
from ...ir.types import element_of, shape_of
from ...layouts import NoLayout
from ..elements import BOOL, Array, dtype_of, unsigned
from ..faults import NoMeaning
from ..memory import ADDRESS
from ..ptx.lanes import Lanes, Place, mapped
from ..ptx.opcodes import Type
from ..ptx.routine import Routine
from ..semantics import Run, executes
from ..state import Agent
from ..threads import LANES, Holders, holders_of, places
from ..values import UNDEFINED, Tile, each, full, like, parts, tainted, worst

AsmOp = tt.ElementwiseInlineAsmOp | ttg.InlineAsmOp | llvm.InlineAsmOp

_PATTERNS = (0xFFFFFFFFFFFFFFFF, 0x3D3D3D3D3D3D3D3D, 0xC2C2C2C2C2C2C2C2)


def _held(type: Attribute, op: Operation, *, with_copies: bool) -> Array | None:
    """For each thread of each CTA, the flat index of the element in each of its registers."""
    if (warps := tt.num_warps(op)) is None:
        return None
    if tt.as_tensor(type) is None:
        return np.zeros((num_ctas(op) * warps * LANES, 1), np.int64)
    if isinstance(layout := tt.layout_of(type), NoLayout):
        return None
    layout = layout if with_copies else layout.without_broadcast("register")
    sizes = tuple(1 << len(images) for images in layout.bases.values())
    flat = np.ravel_multi_index(places(layout, sizes), shape_of(type))
    order = [list(layout.bases).index(name) for name in ("block", "warp", "lane", "register")]
    return np.broadcast_to(flat, sizes).transpose(order).reshape(-1, sizes[order[-1]])


class _Dealt:
    """One operand or result. `table` has a row of elements for each lane, filled up with -1.

    With no table, each element is a lane of its own, and the tile keeps its shape.
    """

    def __init__(self, type: Attribute, table: Array | None, pack: int, rank: int) -> None:
        self._table, self._shape, self._rank = table, shape_of(type), rank
        self._is_pointer = isinstance(element_of(type), tt.PointerType)
        if isinstance(type, ttg.MemDescType):
            raise NoMeaning("the address of a buffer cannot be computed")
        dtype = dtype_of(type)
        together = min(max(4 // dtype.itemsize, 1), pack)
        if pack % together or (dtype == BOOL and together > 1):
            raise NoMeaning(f"{pack} elements of {element_of(type)} do not fill registers")
        self._type = Type("", dtype, 8 * dtype.itemsize, together)
        self.registers = 1 if table is None else table.shape[1] // together

    def _gathered(self, x: Array) -> Array:
        assert self._table is not None
        flat = full(x, self._shape).reshape(len(x), -1)
        return np.where(self._table < 0, np.zeros(1, x.dtype), flat[:, self._table])

    def into_registers(self, tile: Tile) -> list[Tile]:
        """The high bits of a register that its elements do not fill are zero."""
        tile = mapped(tile, lambda x: x & ADDRESS if self._is_pointer else unsigned(x))
        if self._table is None:
            return [each(tile, lambda x: like(x, self._rank + 1))]
        (data, taint), together = parts(each(tile, self._gathered)), self._type.elements
        bits = self._type._replace(dtype=data.dtype)
        return [
            tainted(
                bits.joined([data[..., start + i] for i in range(together)]),
                None if taint is None else taint[..., start : start + together].max(-1),
            )
            for start in range(0, data.shape[-1], together)
        ]

    def from_registers(self, agent: Agent, registers: Sequence[Tile], *, is_used: bool) -> Tile:
        split = [
            (x, taint) for data, taint in map(parts, registers) for x in self._type.split(data)
        ]
        data, taint = split[0]
        if self._table is not None:
            data = self._scattered([x for x, _ in split], must_agree=is_used)
            if any(taint is not None for _, taint in split):
                zero = np.zeros((1, 1), np.uint16)
                taint = self._scattered([zero if taint is None else taint for _, taint in split])
        return tainted(agent.run.memory.adopted(data) if self._is_pointer else data, taint)

    def _scattered(self, columns: list[Array], *, must_agree: bool = False) -> Array:
        assert self._table is not None
        shape, is_real = (max(map(len, columns)), len(self._table)), self._table >= 0
        values = np.stack([np.broadcast_to(x, shape) for x in columns], -1)[:, is_real]
        flat, indices = np.zeros((shape[0], prod(self._shape)), values.dtype), self._table[is_real]
        flat[:, indices] = values
        if must_agree and (unsigned(flat[:, indices]) != unsigned(values)).any():
            raise NoMeaning(
                "the threads that share an element of its result give it different values"
            )
        return flat.reshape(-1, *self._shape)


def _arranged(op: AsmOp, needs_threads: bool, pack: int) -> tuple[Place, list[Array | None]]:
    """Where the code runs, and the table of each operand and result."""
    types = [*op.operand_types, *op.result_types]
    model = next((type for type in types if tt.as_tensor(type)), i32)
    shape = shape_of(model)
    if isinstance(op, ttg.InlineAsmOp):
        held = _held(i32, op, with_copies=True)
        tables = [_held(type, op, with_copies=True) for type in types]
        if held is None or any(table is None for table in tables):
            raise NoMeaning("the elements of each thread are known only once there are layouts")
        return _in_threads(op, len(held), 1), tables
    held = _held(model, op, with_copies=False) if needs_threads or pack > 1 else None
    if held is None and pack == 1:
        holders = holders_of(model) if tt.num_warps(op) else None
        return Place(op, shape, holders, False), [None] * len(types)
    # With no layout yet, neighbours along the last axis are packed.
    rows = np.arange(prod(shape))[None] if held is None else held
    table = np.pad(rows, ((0, 0), (0, -rows.shape[1] % pack)), constant_values=-1).reshape(-1, pack)
    place = Place(op, (len(table),), None, False)
    if held is not None:
        place = _in_threads(op, len(held), len(table) // len(held))
    return place, [table if tt.as_tensor(type) else np.minimum(table, 0) for type in types]


def _in_threads(op: Operation, threads: int, runs: int) -> Place:
    cta, thread = np.divmod(np.arange(threads).repeat(runs)[None], threads // num_ctas(op))
    return Place(op, (threads * runs,), Holders(np.zeros_like(cta), thread, cta, 0, 0), True)


@executes((tt.ElementwiseInlineAsmOp, ttg.InlineAsmOp, llvm.InlineAsmOp))
def _(op: AsmOp) -> Run:
    routine = Routine(op.asm_string.data)
    pack = op.packed_element.value.data if isinstance(op, tt.ElementwiseInlineAsmOp) else 1
    place, tables = _arranged(op, routine.needs_threads, pack)
    dealt = [
        _Dealt(value.type, table, pack, len(place.shape))
        for value, table in zip((*op.operands, *op.results), tables, strict=True)
    ]
    operands, results = dealt[: len(op.operands)], dealt[len(op.operands) :]
    sources = [
        v for v, own in zip(op.operands, operands, strict=True) for _ in range(own.registers)
    ]
    slots = InlinePtx.with_constraints("", op.constraints.data, sources)
    counts = len(set(slots.positions.values())), len(slots.outputs)
    if counts != (wanted := (len(sources), sum(own.registers for own in results))):
        raise NoMeaning(f"its constraints must name {wanted[1]} outputs and {wanted[0]} inputs")

    def once(agent: Agent, tiles: list[Tile]) -> list[Tile]:
        given = [
            r for own, tile in zip(operands, tiles, strict=True) for r in own.into_registers(tile)
        ]
        lanes = Lanes(place, agent, {f"${n}": given[at] for n, at in slots.positions.items()})
        routine.run(lanes)
        found, outputs = list[Tile](), iter(slots.outputs)
        for own, result in zip(results, op.results, strict=True):
            registers = [lanes.get(f"${next(outputs)}") for _ in range(own.registers)]
            found.append(own.from_registers(agent, registers, is_used=bool(result.uses)))
        return found

    def run(agent: Agent, tiles: list[Tile]) -> list[Tile]:
        found, own = once(agent, tiles), worst(parts(tile)[1] for tile in tiles)
        if pack == 1 or own is None or routine.has_effects:
            return found
        # An undefined element spoils the others of its register only if they change with it.
        trials = [once(agent, [_with_undefined(t, bits) for t in tiles]) for bits in _PATTERNS]
        for index, (data, taint) in enumerate(map(parts, found)):
            is_spoiled = like(own, data.ndim) != 0
            for other, left in (parts(trial[index]) for trial in trials):
                is_spoiled = is_spoiled | (unsigned(other) != unsigned(data))
                is_spoiled = is_spoiled | (left is not None and left != 0)
            found[index] = tainted(data, None if taint is None else taint * is_spoiled)
        return found

    return run


def _with_undefined(tile: Tile, pattern: int) -> Array:
    """With the bits of the undefined elements flipped by `pattern`."""
    data, taint = parts(tile)
    if taint is None:
        return data
    flip = np.array(1 if data.dtype == BOOL else pattern, np.uint64).astype(unsigned(data).dtype)
    return (unsigned(data) ^ (taint >= UNDEFINED) * flip).view(data.dtype)
