"""Pieces of buffers, and buffers that are filled after they are allocated."""

from xdsl.builder import Builder
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException

from ...dialects import arith, encodings, tt, ttg, ttng
from ...dialects import effects as fx
from ...dialects.tt.types import bitwidth
from ...layouts.gf2 import powers_below
from ..support.refusal import Refusal, existing
from .tiles import piece_shape


def piece_of_buffer(
    buffer: SSAValue, start: int, width: int
) -> ttng.TMEMSubSliceOp | ttg.MemDescSubsliceOp:
    type = ttg.memdesc_of(buffer)
    if type.in_tensor_memory:
        return ttng.TMEMSubSliceOp(buffer, start, width)
    return ttg.MemDescSubsliceOp(buffer, (0, start), piece_shape(type.get_shape(), 1, width))


def piece_type_of(buffer: SSAValue, width: int, release: tt.Release) -> Attribute:
    """The type of a piece of `width` columns. Raises Refusal if Triton cannot address one."""
    type = ttg.memdesc_of(buffer)
    if type.in_tensor_memory:
        _check_tensor_memory(type, width, release)
    else:
        _check_shared_memory(type, width)
    try:
        trial = piece_of_buffer(buffer, 0, width)
    except VerifyException as error:
        raise Refusal(str(error)) from None
    trial.drop_all_references()
    return trial.result.type


def _check_tensor_memory(type: ttg.MemDescType, width: int, release: tt.Release) -> None:
    encoding = type.encoding
    if not isinstance(encoding, encodings.TensorMemoryEncodingAttr):
        raise Refusal("scale factors are not laid out column by column")
    if width * bitwidth(type) * encoding.col_stride < 32:
        raise Refusal("a piece would be narrower than a cell")
    is_plain = type.get_shape()[0] == encoding.block_m == 128 and not encoding.cga
    if release < tt.Release.V3_9 and not is_plain:
        raise Refusal(
            "only a tile of 128 rows in one CTA can be sliced, unless the module is known to be "
            "from Triton 3.9 (see --triton-release)"
        )


def _check_shared_memory(type: ttg.MemDescType, width: int) -> None:
    layout = existing(type.layout, "the buffer in shared memory has no layout")
    if type.get_num_dims() != 2 or "offset" not in layout.bases:
        raise Refusal("the buffer in shared memory is not a plain tile")
    places = existing(layout.pseudoinvert(), "the buffer lacks some elements")
    for column in powers_below(type.get_shape()[1]):
        offset, *others = places.apply(dim1=column)
        if column >= width and (offset.bit_count() != 1 or any(others)):
            raise Refusal("a piece would cut through the swizzling of shared memory")


def _views_of(buffer: SSAValue) -> list[SSAValue] | None:
    """`buffer` and its views. `None` if one goes where its type must match another's."""
    views = [buffer]
    for view in views:
        for use in view.uses:
            effects = fx.effects_of(use.operation)
            if not effects or any(
                isinstance(effect, fx.Forward | fx.Call | fx.Concurrent) for effect in effects
            ):
                return None
            views += (e.result for e in effects if isinstance(e, fx.View) and e.source is view)
    return views


def can_become_mutable(buffer: SSAValue) -> bool:
    return ttg.memdesc_of(buffer).is_mutable or _views_of(buffer) is not None


def make_mutable(buffer: SSAValue) -> SSAValue:
    """Retypes `buffer` and its views, and returns what stands for `buffer` now."""
    if ttg.memdesc_of(buffer).is_mutable:
        return buffer
    for view in reversed(_views_of(buffer) or ()):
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
