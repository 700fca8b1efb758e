"""What a raw pointer, or a matrix descriptor made from one, refers to.

Lowering turns a memref into a pointer and then into the bits of a descriptor. These functions walk
a bounded way back, so that the lowered op declares what the op it came from did.
"""

import math
from collections.abc import Sequence
from itertools import islice

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation, SSAValue

from ...ir import effects as fx
from ...ir.dataflow import views_behind
from ...ir.interfaces import AddressOf, IntegerFunction, Interface
from ...ir.types import element_of, shape_of
from .constants import constant_int
from .types import PointerType, address_space, size_of, space_of_address

LOOK_BACK = 128
_CLUSTER_SPACE = 7
_ADDRESS_FIELD = 0x3FFF
_DESCRIPTOR_UNIT = 16


def starts_at_its_pointer(of_type: Attribute) -> bool:
    """Whether this is a dense memref with no offset."""
    return isinstance(of_type, MemRefType) and isinstance(of_type.layout, NoneAttr)


def bytes_of(memref: Attribute) -> int | None:
    shape, element = shape_of(memref), size_of(element_of(memref))
    return None if element is None or DYNAMIC_INDEX in shape else math.prod(shape) * element


def space_of(pointer: SSAValue) -> fx.Space:
    """A generic pointer that was cast from another stays in that one's memory.

    So does one in space 7, which is a cluster's shared memory to NVIDIA and a buffer to AMD.
    """
    space = address_space(pointer)
    for view in islice(views_behind(pointer), LOOK_BACK):
        if space not in (0, _CLUSTER_SPACE):
            break
        space = address_space(view.source) or space
    return space_of_address(space)


class MapsToPeer(Interface):
    """A view that gives the same address in the shared memory of another CTA."""


def peers_of(pointer: SSAValue) -> int:
    """-1 if the pointer may lead to the shared memory of another CTA, else 0."""
    if address_space(pointer) not in (0, _CLUSTER_SPACE):
        return 0
    for view in islice(views_behind(pointer), LOOK_BACK):
        if isinstance(view.result.owner, MapsToPeer):
            return -1
        pointer = view.source
    return -1 if address_space(pointer) == _CLUSTER_SPACE else 0


def access_through(kind: type[fx.Access], pointer: SSAValue, size: int | None) -> fx.Access:
    return kind(pointer, space_of(pointer), size=size, peers=peers_of(pointer))


def arrival_at(
    pointer: SSAValue,
    count: fx.Scalar = 1,
    *,
    expect: fx.Scalar = 0,
    token: SSAValue | None = None,
    when: SSAValue | Sequence[SSAValue | None] | None = None,
) -> fx.MBarrierArrive:
    mbarrier = fx.MBarrier(pointer)
    return fx.MBarrierArrive(
        mbarrier, count, expect=expect, token=token, when=when, peers=peers_of(pointer)
    )


def memref_behind(pointer: SSAValue) -> SSAValue | None:
    """The memref whose first byte `pointer` is."""
    if isinstance(pointer.type, MemRefType):
        return pointer
    for view in islice(views_behind(pointer), LOOK_BACK):
        if view.somewhere or any(constant_int_of(index) != 0 for index, _ in view.steps or ()):
            return None
        if isinstance(view.source.type, MemRefType):
            return view.source
    return None


def constant_int_of(scalar: fx.Scalar) -> int | None:
    return scalar if isinstance(scalar, int) else constant_int(scalar)


def matrix_behind(descriptor: SSAValue) -> SSAValue | None:
    """The memref, or else the pointer, inside which the matrix of a descriptor lies.

    The descriptor must be computed from just that address and constants, and point inside it.
    """
    bases: dict[SSAValue, None] = {}
    known: dict[SSAValue, int | None] = {}

    def evaluate(value: SSAValue) -> int | None:
        """The value, were the base address zero."""
        if value not in known:
            known[value] = None
            if len(known) <= LOOK_BACK:
                known[value] = compute(value)
        return known[value]

    def compute(value: SSAValue) -> int | None:
        if isinstance(value.type, PointerType) or starts_at_its_pointer(value.type):
            bases[memref_behind(value) or value] = None
            return 0
        op = value.owner
        if (number := constant_int(value)) is not None or not isinstance(op, Operation):
            return number
        if isinstance(op, AddressOf | UnrealizedConversionCastOp) and op.operands:
            return evaluate(op.operands[0])
        if not isinstance(op, IntegerFunction) or len(op.results) > 1:
            return None
        operands = [evaluate(operand) for operand in op.operands]
        return None if None in operands else op.evaluate(*operands)

    bits = evaluate(descriptor)
    if bits is None or len(bases) != 1:
        return None
    (base,) = bases
    offset = (bits & _ADDRESS_FIELD) * _DESCRIPTOR_UNIT
    return (
        base if isinstance(base.type, PointerType) or offset < (bytes_of(base.type) or 0) else None
    )
