"""The memory that a memref is in, and its size."""

from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnrankedMemRefType
from xdsl.ir import Attribute

from ...ir import types
from ...ir.effects import Space

ANY_MEMREF = MemRefType | UnrankedMemRefType
DYNAMIC_SHARED_MEMORY = "<dynamic shared memory>"
"""The symbol of every shared global of size 0: they all start at one address."""

# NVIDIA and AMD number these spaces alike.
_SPACES = {
    "#gpu.address_space<workgroup>": Space.SHARED,
    "#gpu.address_space<private>": Space.PRIVATE,
    "#gpu.address_space<global>": Space.GLOBAL,
    "#amdgpu.address_space<fat_raw_buffer>": Space.GLOBAL,
    "#hal.descriptor_type<storage_buffer>": Space.GLOBAL,
    "#hal.descriptor_type<uniform_buffer>": Space.GLOBAL,
    "#nvvm.memory_space<global>": Space.GLOBAL,
    "#nvvm.memory_space<shared>": Space.SHARED,
    "1": Space.GLOBAL,
    "3": Space.SHARED,
    "5": Space.PRIVATE,
}


def space_of(type_: Attribute) -> Space:
    """Where the elements of a memref may be. With no memory space, outside shared memory."""
    if not isinstance(type_, ANY_MEMREF):
        return Space.ANY
    if isinstance(type_.memory_space, NoneAttr):
        return Space.GLOBAL | Space.PRIVATE
    return _SPACES.get(str(type_.memory_space).partition(" : ")[0], Space.ANY)


def size_in_bytes(type_: MemRefType) -> int | None:
    """The size of a dense memref of numbers whose shape is static."""
    shape, element = type_.get_shape(), type_.element_type
    is_number = types.is_float(element) or types.is_integer_or_index(element)
    if DYNAMIC_INDEX in shape or not is_number or not isinstance(type_.layout, NoneAttr):
        return None
    return prod(shape) * -(-types.bit_width(element) // 8)
