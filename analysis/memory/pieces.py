"""Pieces of a tensor, side by side along one axis: their layouts, and those of buffers.

A piece keeps each element in the thread that has it in the whole, if the pieces differ only in
register numbers. If lanes or warps tell them apart, as when two warpgroups each hold half of the
columns, all threads get a share of every piece instead.
"""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects import encodings, tt, ttg, ttng
from ...dialects.tt.types import bitwidth, tensor
from ...ir import effects as fx
from ...ir.refusal import Refusal, existing
from ...ir.types import element_of, encoding_of, shape_of
from ...layouts import LinearLayout
from ...layouts.gf2 import powers_below
from ...layouts.linear import Basis
from ...layouts.tiling import clip


def layout_in(shape: Sequence[int], encoding: Attribute | None) -> LinearLayout:
    if not isinstance(encoding, encodings.DistributedEncoding):
        raise Refusal("a tensor has no register layout")
    layout = existing(encodings.to_linear_layout(shape, encoding), "a tensor has no layout")
    if not layout.is_permutation():
        raise Refusal("a register layout is swizzled")
    return layout.without_broadcast("register")


def piece_shape(shape: Sequence[int], axis: int | None, width: int) -> tuple[int, ...]:
    return tuple(width if index == axis else size for index, size in enumerate(shape))


def piece_type(whole: Attribute, axis: int | None, width: int, encoding: Attribute) -> Attribute:
    return tensor(piece_shape(shape_of(whole), axis, width), element_of(whole), encoding)


def piece_encoding(type: Attribute, axis: int, width: int, *, by_rows: bool) -> Attribute:
    """The layout of a piece. Threads that would be left with copies take registers' elements:

    those along `axis`, as tensor memory needs, or with `by_rows` the others, which keeps the
    accesses to global memory as wide as they were.
    """
    encoding, shape = encoding_of(type), piece_shape(shape_of(type), axis, width)
    whole = layout_in(shape_of(type), encoding)
    if any(image[axis] >= width for image in whole.bases["block"]):
        raise Refusal("the pieces would belong to different CTAs")
    registers = [image for image in whole.bases["register"] if image[axis] < width]
    spare = sorted(image for image in registers if bool(image[axis]) != by_rows)
    threads: dict[str, list[Basis]] = {name: list(whole.bases[name]) for name in ("lane", "warp")}
    for images in reversed(threads.values()):
        for bit in reversed(range(len(images))):
            if images[bit][axis] >= width and spare:
                images[bit] = spare.pop()
                registers.remove(images[bit])
    layout = clip(whole.with_bases(register=registers, **threads), shape)
    assert encoding is not None
    if layout == encodings.to_linear_layout(shape, encoding):
        return encoding
    return encodings.LinearEncodingAttr(**layout.bases)


def same_threads(shape: Sequence[int], first: Attribute, second: Attribute) -> bool:
    """Whether a conversion between two layouts only renames registers."""
    return first == second or not moves(layout_in(shape, first), layout_in(shape, second))


def fits_in_registers(
    whole: Attribute, piece: Attribute, axis: int, width: int, *, shuffles: bool = True
) -> bool:
    """Whether a tensor and its pieces in the encoding `piece` convert with no shared memory.

    Triton shuffles only if at most one bit of the lane changes places with a register's.
    """
    shape = shape_of(whole)
    pieces = layout_in(piece_shape(shape, axis, width), piece)
    moved = moves(layout_in(shape, encoding_of(whole)), pieces)
    if not moved:
        return True
    name, old, new = moved[0]
    return shuffles and len(moved) == 1 and name == "lane" and old[axis] >= width and any(new)


def moves(first: LinearLayout, second: LinearLayout) -> list[tuple[str, Basis, Basis]]:
    names = ("lane", "warp", "block")
    if any(first.in_size(name) != second.in_size(name) for name in names):
        raise Refusal("two layouts are for different numbers of threads")
    pairs = (
        (n, *pair) for n in names for pair in zip(first.bases[n], second.bases[n], strict=True)
    )
    return [(name, old, new) for name, old, new in pairs if old != new]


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


def retypable_views(buffer: SSAValue) -> list[SSAValue] | None:
    """`buffer` and its views. `None` if one goes where its type must match another's."""
    views = [buffer]
    for view in views:
        for use in view.uses:
            effects = fx.of(use.operation)
            if effects.is_empty or effects.may((fx.Forward, fx.Concurrent)):
                return None
            views += (effect.result for effect in effects.sure(fx.View) if effect.source is view)
    return views


def can_become_mutable(buffer: SSAValue) -> bool:
    return ttg.memdesc_of(buffer).is_mutable or retypable_views(buffer) is not None
