"""Lets a tile be cut in registers although warps hold different parts of its columns.

With eight warps, each warpgroup has one half of a 128x256 tile, so no run of columns is a share of
both. The same cells read as a 256x128 tile put those halves on top of each other, and then any
run of columns is.
"""

from xdsl.builder import Builder
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.memory.tmem_accesses import TileAccess, tile_access
from ...analysis.memory.value_layouts import layout_of
from ...dialects import encodings, tt, ttg, ttng
from ...dialects.tt.types import tensor
from ...ir.types import element_of, encoding_of, shape_of
from ...layouts import LinearLayout, NoLayout
from .buffers import separate_store
from .tiles import convert


def stack_warps(access: TileAccess) -> TileAccess | None:
    """Rewrites `access` so that every warp has a share of every column, if that is possible."""
    rows, columns = shape_of(access.tile.type)
    encoding, layout = encoding_of(access.tile.type), layout_of(access.tile)
    buffer = ttg.memdesc_of(access.buffer)
    if isinstance(layout, NoLayout) or encoding is None or not layout.is_permutation():
        return None
    part = min((step for _, step in layout.bases["warp"] if step), default=columns)
    parts, memory = columns // part, buffer.encoding
    if parts == 1 or buffer.cga or not isinstance(memory, encodings.TensorMemoryEncodingAttr):
        return None
    shape = parts * rows, part
    stacked = layout.reshape((rows, parts, part)).transpose((1, 0, 2)).reshape(shape)
    view = buffer.view(shape, memory.replace(block_n=part))
    if _cells(stacked, view) != _cells(layout, buffer):
        return None
    stacked_encoding = encodings.LinearEncodingAttr(**stacked.bases)

    if isinstance(access.op, ttng.TMEMAllocOp):
        store = separate_store(access.op)
        access = TileAccess(store, store.dst, store.src, is_load=False)
        view = ttg.memdesc_of(store.dst).view(shape, view.encoding)
    op, before = access.op, Builder(InsertPoint.before(access.op))
    reinterpreted = before.insert(ttg.MemDescReinterpretOp(access.buffer, view)).result
    op.operands = [reinterpreted if value is access.buffer else value for value in op.operands]
    if access.is_load:
        uses = list(access.tile.uses)
        type = tensor(shape, element_of(access.tile.type), stacked_encoding)
        loaded, after = (
            Rewriter.replace_value_with_new_type(access.tile, type),
            Builder(InsertPoint.after(op)),
        )
        whole = convert(
            after, _regrouped(after, loaded, (parts, rows, part), (rows, columns)), encoding
        )
        for use in uses:
            use.operation.operands[use.index] = whole
    else:
        tall = _regrouped(before, access.tile, (rows, parts, part), shape)
        tall = convert(before, tall, stacked_encoding)
        op.operands = [tall if value is access.tile else value for value in op.operands]
    return tile_access(op)


def _cells(registers: LinearLayout, buffer: ttg.MemDescType) -> object:
    memory = buffer.layout
    cells = memory if isinstance(memory, NoLayout) else registers.invert_and_compose(memory)
    return cells if isinstance(cells, NoLayout) else cells.bases


def _regrouped(
    builder: Builder, value: SSAValue, unfolded: tuple[int, int, int], shape: tuple[int, int]
) -> SSAValue:
    value = builder.insert(tt.ReshapeOp(value, unfolded)).result
    value = builder.insert(tt.TransOp(value, (1, 0, 2))).result
    return builder.insert(tt.ReshapeOp(value, shape)).result
