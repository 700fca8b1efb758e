"""The encodings of views, which rename elements without moving any, and the checks on buffers.

Each `infer_` function spells its result as Triton does: in the operand's own kind of encoding
where that can say it, and by its bases otherwise.
"""

import math
from collections.abc import Iterator, Sequence
from operator import gt

from xdsl.ir import Attribute

from ...layouts.gf2 import is_power_of_two
from ...layouts.linear import Bases, LinearLayout, NoLayout
from ...layouts.shared import tma_box
from ...layouts.tiling import extent, grid, row_major, without_axis
from .base import DistributedEncoding, Encoding, SharedEncoding, to_linear_layout
from .distributed import (
    BlockedEncodingAttr,
    GenericLinearEncodingAttr,
    LinearDistributedEncoding,
    LinearEncodingAttr,
    SliceEncodingAttr,
)
from .shared import (
    NVMMASharedEncodingAttr,
    OffsetBasesEncoding,
    PaddedSharedEncodingAttr,
    PartitionedSharedEncodingAttr,
    SharedLinearEncodingAttr,
    SwizzledSharedEncodingAttr,
)
from .tensor_memory import TensorMemoryEncodingAttr, TensorMemoryScalesEncodingAttr

Shape = Sequence[int]
_COUNTS = ("size_per_thread", "threads_per_warp", "warps_per_cta")


def linear_part(shape: Shape, encoding: Attribute) -> LinearLayout | NoLayout:
    """Like `to_linear_layout`, but a padded encoding gives its layout before padding."""
    if isinstance(encoding, PaddedSharedEncodingAttr) and len(shape) == encoding.rank:
        return encoding.layout_for(tuple(shape))
    return to_linear_layout(shape, encoding)


def same_layout(shape: Shape, first: Attribute, second: Attribute) -> bool:
    """Whether two encodings put each element of a tensor of `shape` in the same places.

    Registers that repeat an element do not count: Triton's releases differ on whether they exist.
    """
    if first == second:
        return True
    one, other = to_linear_layout(shape, first), to_linear_layout(shape, second)
    if isinstance(one, NoLayout) or isinstance(other, NoLayout):
        return False
    if "register" in one.bases and "register" in other.bases:
        return one.without_broadcast("register") == other.without_broadcast("register")
    return one == other


def encoding_like(model: Attribute, layout: LinearLayout) -> Encoding | NoLayout:
    """The encoding, given by bases, that has `layout` and is otherwise like `model`."""
    if not any(layout.bases.values()):
        return NoLayout("a layout of one element in one place has no bases to spell it with")
    if isinstance(model, PaddedSharedEncodingAttr):
        return model.replace(**layout.bases)
    if isinstance(model, SharedEncoding) and "partition" not in layout.bases:
        return SharedLinearEncodingAttr(**layout.bases, layout_alignment=model.alignment)
    if not isinstance(model, DistributedEncoding):
        return NoLayout(f"{model} has no views")
    if layout.is_permutation() and not isinstance(model, GenericLinearEncodingAttr):
        return LinearEncodingAttr(**layout.bases)
    if any(sum(map(bool, b)) > 1 for n, own in layout.bases.items() if n != "warp" for b in own):
        return NoLayout("a register, lane or block basis would move in two dimensions")
    return GenericLinearEncodingAttr(**layout.bases)


def infer_trans(encoding: Attribute, shape: Shape, order: Sequence[int]) -> Attribute | NoLayout:
    """The encoding after `tt.trans` or `ttg.memdesc_trans`."""
    if list(order) == list(range(len(order))):
        return encoding
    if not isinstance(encoding, Encoding):
        return NoLayout(f"{encoding} is not a known layout encoding")
    if sorted(order) != list(range(encoding.rank)) or len(shape) != encoding.rank:
        return NoLayout(f"order {list(order)} does not permute the layout's {encoding.rank} axes")

    def permuted(values: Sequence[int]) -> list[int]:
        return [values[axis] for axis in order]

    if isinstance(encoding, BlockedEncodingAttr | SwizzledSharedEncodingAttr):
        counts = {n: permuted(getattr(encoding, n)) for n in _COUNTS if n in encoding.PARAMETERS}
        renamed = [order.index(axis) for axis in encoding.order]
        return encoding.replace(**counts, order=renamed, cga_layout=map(permuted, encoding.cga))
    if isinstance(encoding, NVMMASharedEncodingAttr) and len(order) == 2:
        cga = list(map(permuted, encoding.cga))
        return encoding.replace(transposed=not encoding.transposed, cga_layout=cga)
    if isinstance(encoding, PartitionedSharedEncodingAttr):
        piece = infer_trans(encoding.piece, encoding.piece_shape(shape), order)
        if isinstance(piece, NoLayout):
            return piece
        axis = order.index(encoding.partition_dim)
        return encoding.replace(partition_dim=axis, partition_layout=piece)
    layout = linear_part(shape, encoding)
    return (
        layout if isinstance(layout, NoLayout) else encoding_like(encoding, layout.transpose(order))
    )


def _reshaped(encoding: Attribute, source: Shape, result: Shape) -> LinearLayout | NoLayout:
    if math.prod(source) != math.prod(result) or min(result, default=1) < 1:
        return NoLayout(f"{list(source)} and {list(result)} differ in their number of elements")
    layout = linear_part(source, encoding)
    return layout if isinstance(layout, NoLayout) else layout.reshape(result)


def infer_reshape(encoding: Attribute, source: Shape, result: Shape) -> Attribute | NoLayout:
    """The encoding after a `tt.reshape` that keeps the order of elements."""
    layout = _reshaped(encoding, source, result)
    if isinstance(layout, NoLayout):
        return layout
    source, result = tuple(source), tuple(result)
    for candidate in _spellings(encoding, source, result):
        if candidate is not None and to_linear_layout(result, candidate) == layout:
            return candidate
    return encoding_like(encoding, layout)


def _spellings(
    encoding: Attribute, source: tuple[int, ...], result: tuple[int, ...]
) -> Iterator[Attribute | None]:
    """Encodings without bases that may describe a reshape, the preferred first."""
    if isinstance(encoding, SliceEncodingAttr) and _adds_unit(result, source, encoding.dim):
        yield encoding.parent
    has_bases = isinstance(encoding, LinearDistributedEncoding)
    if result and isinstance(encoding, DistributedEncoding) and not has_bases:
        for axis in range(len(source)):
            if _adds_unit(source, result, axis):
                yield SliceEncodingAttr(dim=axis, parent=encoding)
    if isinstance(encoding, BlockedEncodingAttr):
        yield _blocked_reshape(encoding, source, result)


def _adds_unit(longer: tuple[int, ...], shorter: tuple[int, ...], axis: int) -> bool:
    return longer == (*shorter[:axis], 1, *shorter[axis:])


def _blocked_reshape(
    encoding: BlockedEncodingAttr, source: Shape, result: Shape
) -> BlockedEncodingAttr | None:
    """A guess at a blocked encoding for a reshape, which the caller checks."""
    if source == result:
        return encoding
    overhangs = any(map(gt, encoding.size_per_thread, source))
    if encoding.cga or overhangs or not source or not result:
        return None
    # A run is the axes on both sides between two cuts that the shapes have in common.
    ends = [[math.prod(shape[: a + 1]) for a in range(len(shape))] for shape in (source, result)]
    cuts = sorted(set(ends[0]) & set(ends[1]) - {1}) or [1]
    old, new = ([min(cut for cut in cuts if cut >= end) for end in side] for side in ends)
    places = [encoding.order.index(axis) for axis in range(len(source))]
    for axis in range(1, len(source)):
        block = math.prod(getattr(encoding, name)[axis] for name in _COUNTS)
        is_in_line = places[axis - 1] == places[axis] + 1 and block <= source[axis]
        if old[axis - 1] == old[axis] and not is_in_line:
            return None
    runs = sorted(cuts, key=lambda cut: places[old.index(cut)])
    order = [axis for run in runs for axis in row_major(len(result)) if new[axis] == run]
    left = list(result)
    counts: dict[str, list[int]] = {}
    for name in _COUNTS:
        pool = dict.fromkeys(runs, 1)
        for run, count in zip(old, getattr(encoding, name), strict=True):
            pool[run] *= count
        counts[name] = [1] * len(result)
        for axis in order:
            run = new[axis]
            share = pool[run] if axis == new.index(run) else min(pool[run], left[axis])
            counts[name][axis] = share
            pool[run] //= share
            left[axis] = max(1, left[axis] // share)
    return BlockedEncodingAttr(**counts, order=order)


def infer_memdesc_reshape(
    encoding: Attribute, source: Shape, result: Shape
) -> Attribute | NoLayout:
    """The encoding after `ttg.memdesc_reshape`."""
    layout = _reshaped(encoding, source, result)
    if isinstance(layout, NoLayout):
        return layout
    if isinstance(encoding, NVMMASharedEncodingAttr) and not encoding.cga and result:
        inner = 0 if encoding.transposed else -1
        kept = encoding.replace(rank=len(result))
        if source[inner] == result[inner] and to_linear_layout(result, kept) == layout:
            return kept
    return encoding_like(encoding, layout)


def infer_join(encoding: Attribute, shape: Shape) -> Attribute | NoLayout:
    """The encoding after `tt.join` of two tensors of `shape`: each pair is in one thread."""
    rank = len(shape)
    if isinstance(encoding, SliceEncodingAttr) and encoding.dim == rank:
        halves = infer_split(encoding.parent, (*shape, 2))
        if not isinstance(halves, NoLayout) and same_layout(shape, halves, encoding):
            return encoding.parent
    if isinstance(encoding, BlockedEncodingAttr) and encoding.rank == rank:
        return BlockedEncodingAttr(
            size_per_thread=(*encoding.size_per_thread, 2),
            threads_per_warp=(*encoding.threads_per_warp, 1),
            warps_per_cta=(*encoding.warps_per_cta, 1),
            order=(rank, *encoding.order),
            cga_layout=[(*image, 0) for image in encoding.cga],
        )
    layout = _reshaped(encoding, shape, (*shape, 1))
    if isinstance(layout, NoLayout):
        return layout
    return encoding_like(encoding, grid("register", (*[1] * rank, 2), [rank]) * layout)


def infer_split(encoding: Attribute, shape: Shape) -> Attribute | NoLayout:
    """The encoding of both halves after `tt.split` of a tensor of `shape`."""
    last = len(shape) - 1
    if not shape or shape[last] != 2:
        return NoLayout("the last dimension must have size 2")
    layout = to_linear_layout(shape, encoding)
    if isinstance(layout, NoLayout):
        return layout
    if isinstance(encoding, BlockedEncodingAttr):
        counts: dict[str, tuple[int, ...]] = {name: getattr(encoding, name) for name in _COUNTS}
        within_thread = [own[last] for own in counts.values()] == [2, 1, 1]
        if within_thread and not any(image[last] for image in encoding.cga):
            return BlockedEncodingAttr(
                **{name: own[:last] for name, own in counts.items()},
                order=[axis for axis in encoding.order if axis != last],
                cga_layout=without_axis(encoding.cga, last),
            )
    halves: dict[str, Bases] = {}
    for name, own in layout.bases.items():
        kept = tuple(image for image in own if not image[last])
        if kept != own and name != "register":
            return NoLayout("each thread must hold both elements of the last dimension")
        halves[name] = without_axis(kept, last)
    return encoding_like(encoding, LinearLayout(halves, shape[:last]))


def check_subslice(
    encoding: Attribute, source: Shape, result: Shape, offsets: Sequence[int]
) -> str | None:
    """Why `ttg.memdesc_subslice` cannot cut `result` out of `source`, or None if it can."""
    if not isinstance(encoding, Encoding):
        return None
    extra = len(source) - encoding.rank
    for axis, (whole, part, offset) in enumerate(zip(source, result, offsets, strict=True)):
        if not 0 <= offset <= whole - part:
            return f"the slice at offset {offset} leaves dimension {axis} of the source"
        if axis >= extra and offset % part:
            return f"offset {offset} must be a multiple of the slice's size {part}"
    return None


def check_buffer(shape: Shape, alloc_shape: Shape, encoding: Attribute, bits: int) -> str | None:
    """Why `encoding` does not suit a buffer of `bits`-wide elements, or None if it does."""
    if not isinstance(encoding, Encoding):
        return None
    if isinstance(encoding, DistributedEncoding):
        return "a buffer needs a shared-memory or tensor-memory encoding"
    rank = encoding.rank
    if len(shape) - rank not in (0, 1) or len(alloc_shape) < len(shape):
        return (
            "the encoding's rank must equal the shape's, or be one less for multibuffering; "
            f"got {rank} and {len(shape)}"
        )
    tile, whole = shape[len(shape) - rank :], alloc_shape[len(alloc_shape) - rank :]
    for what, sizes, shown in (("shape", tile, shape), ("alloc shape", whole, alloc_shape)):
        if not all(map(is_power_of_two, sizes)):
            return f"the {what} must have non-zero, power-of-2 dimensions; got {list(shown)}"
    if isinstance(encoding, TensorMemoryScalesEncodingAttr):
        return None if bits == 8 else f"scales in tensor memory must have 8 bits, not {bits}"
    if isinstance(encoding, TensorMemoryEncodingAttr):
        return _check_tensor_memory(tile, encoding, bits)
    found = None
    if isinstance(encoding, OffsetBasesEncoding):
        found = encoding.layout_for(tuple(whole))
    elif isinstance(encoding, NVMMASharedEncodingAttr) and rank:
        swizzle = encoding.swizzling_byte_width, encoding.element_bit_width
        part = encoding.shape_per_cta(whole)
        found = tma_box(part, *swizzle, encoding.transposed, encoding.fp4_padded)
    return found.reason if isinstance(found, NoLayout) else None


def _check_tensor_memory(tile: Shape, encoding: TensorMemoryEncodingAttr, bits: int) -> str | None:
    if bits * encoding.col_stride > 32:
        return f"{bits}-bit elements with colStride {encoding.col_stride} overflow a 32-bit column"
    splits = extent(encoding.cga, 2)
    least = encoding.block_m * splits[0], min(encoding.block_n, tile[1]) * splits[1]
    if tile[0] < least[0] or tile[1] < least[1]:
        return f"the tensor shape must be at least {least[0]}x{least[1]}; got {tile[0]}x{tile[1]}"
    return None
