"""Which layout a value has."""

from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue

from ...dialects import encodings, tt, ttg
from ...layouts import LinearLayout, NoLayout


class Tile(NamedTuple):
    """What an encoding lays out."""

    shape: tuple[int, ...]
    element_type: Attribute
    encoding: encodings.Encoding


def tile_of(type: Attribute) -> Tile | NoLayout:
    """Of a ring of buffers this is one slot; of a slice of a buffer, the whole buffer."""
    if isinstance(type, ttg.MemDescType):
        shape, encoding = type.get_alloc_shape(), type.encoding
    elif isinstance(type, tt.TensorDescType):
        shape, encoding = type.get_shape(), type.shared_layout
    elif isinstance(type, TensorType):
        shape, encoding = type.get_shape(), type.encoding
    else:
        return NoLayout(f"{type} is not a tensor, a buffer or a descriptor")
    if not isinstance(encoding, encodings.Encoding):
        return NoLayout(f"{type} has no layout encoding")
    element_type: Attribute = type.element_type  # pyright: ignore
    if isinstance(type, TensorType):
        return Tile(tuple(shape), element_type, encoding)
    return Tile(tuple(shape[-encoding.rank :]), element_type, encoding)


def layout_of(value: SSAValue | Attribute) -> LinearLayout | NoLayout:
    """The map from registers, offsets or tensor-memory cells to the elements of a value or type."""
    tile = tile_of(value.type if isinstance(value, SSAValue) else value)
    if isinstance(tile, NoLayout):
        return tile
    return encodings.to_linear_layout(tile.shape, tile.encoding)
