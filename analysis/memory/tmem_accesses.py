"""The ops that move a tile between registers and tensor memory, and the messages of each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.tt.types import bitwidth
from ...ir import effects as fx
from ...ir.types import space_of
from ...layouts import NoLayout
from ...layouts.tmem_messages import Message, plan_messages
from ...syntax.words import counted
from .value_layouts import layout_of


class TileAccess(NamedTuple):
    op: Operation
    buffer: SSAValue
    tile: SSAValue
    is_load: bool


def tile_access(op: Operation) -> TileAccess | None:
    for effect in fx.of(op).sure(fx.Access):
        buffer, tile = effect.buffer, effect.elements
        if isinstance(buffer, SSAValue) and tile and space_of(buffer.type) is fx.Space.TENSOR:
            return TileAccess(op, buffer, tile, isinstance(effect, fx.Read))
    return None


def messages_between(tile: Attribute, buffer: Attribute, budget: int) -> list[Message] | NoLayout:
    """The messages that Triton emits for a tensor and a buffer of these types."""
    registers, memory = layout_of(tile), layout_of(buffer)
    if isinstance(registers, NoLayout):
        return registers
    if isinstance(memory, NoLayout):
        return memory
    if "warp" not in registers.bases or "row" not in memory.bases:
        return NoLayout("the layouts are not those of registers and of tensor memory")
    if len(registers.shape) != len(memory.shape):
        return NoLayout("the tensor and the buffer differ in rank")
    return plan_messages(registers, memory, bitwidth(buffer), budget)


def describe(messages: Sequence[Message], is_load: bool) -> str:
    """Such as `4 x tcgen05.ld.32x32b.x64 of 64 registers`."""
    verb, modifier = ("ld", ".pack::16b") if is_load else ("st", ".unpack::16b")
    kinds = Counter(
        f"tcgen05.{verb}.{m.shape.name}.x{m.repeat}{modifier * (m.packing == 'unpacked')}"
        f" of {counted(m.registers, 'register')}"
        for m in messages
    )
    return ", ".join(f"{count} x {kind}" for kind, count in kinds.items())
