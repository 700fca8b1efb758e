"""Buffers that are filled after they are allocated."""

from xdsl.builder import Builder
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.memory.pieces import (
    retypable_views,
)
from ...dialects import arith, ttg, ttng


def make_mutable(buffer: SSAValue) -> SSAValue:
    """Retypes `buffer` and its views, and returns what stands for `buffer` now."""
    if ttg.memdesc_of(buffer).is_mutable:
        return buffer
    for view in reversed(retypable_views(buffer) or ()):
        old = ttg.memdesc_of(view)
        shape, whole = old.get_shape(), old.get_alloc_shape()
        new = ttg.MemDescType(shape, old.element_type, old.encoding, old.memory_space, True, whole)
        buffer = Rewriter.replace_value_with_new_type(view, new)
    return buffer


def separate_store(
    alloc: ttg.LocalAllocOp | ttng.TMEMAllocOp,
) -> ttg.LocalStoreOp | ttng.TMEMStoreOp:
    """Turns an allocation with a source into one without, and a store right after it."""
    source, builder = alloc.src, Builder(InsertPoint.after(alloc))
    assert source is not None
    alloc.operands = ()
    buffer = make_mutable(alloc.result)
    if isinstance(alloc, ttg.LocalAllocOp):
        store = ttg.LocalStoreOp(source, buffer)
    else:
        always = builder.insert(arith.ConstantOp.from_int_and_width(1, 1))
        store = ttng.TMEMStoreOp(source, buffer, always, alloc.token)
        if alloc.token is not None and store.token is not None:
            alloc.token.replace_uses_with_if(store.token, lambda use: use.operation is not store)
    store.location = alloc.location
    return builder.insert(store)
