"""Small matrix products whose operands are staged by parallel loops, as IREE tiles them."""

from math import prod
from typing import NamedTuple

SIZE, STEP, DEPTH = 12, 4, 12
"""The product of SIZE x DEPTH and DEPTH x SIZE, in steps of STEP along the depth."""


class Tiling(NamedTuple):
    """A grid of threads, or of warps if it has `lanes`, which then split each warp's rows."""

    rows: int
    columns: int
    lanes: int | None = None

    @property
    def workers(self):
        return prod((self.rows, self.columns, self.lanes or 1))


def _type(rows, columns):
    return f"tensor<{rows}x{columns}xf32>"


def _scaled(name, scale, coordinate, plus="%c0"):
    return f"{name} = affine.apply affine_map<(i, j) -> (i * {scale} + j)>({coordinate}, {plus})"


def _slice(name, source, shape, row, column, tile):
    return (
        f"{name} = tensor.extract_slice {source}[{row}, {column}] [{tile[0]}, {tile[1]}] [1, 1]"
        f" : {_type(*shape)} to {_type(*tile)}"
    )


def _write(value, output, shape, row, column, tile):
    return f"""scf.forall.in_parallel {{
      tensor.parallel_insert_slice {value} into {output}[{row}, {column}]
          [{tile[0]}, {tile[1]}] [1, 1] : {_type(*tile)} into {_type(*shape)} }}"""


def _forall(name, init, shape, tiling, compute):
    """`compute(tile)` defines %done from %mine, the worker's tile, which is at %row and %column."""
    tile = shape[0] // tiling.rows, shape[1] // tiling.columns
    if tiling.lanes is None:
        kind = "thread"
        body = f"""{_scaled("%row", 1, "%top")}
          {_slice("%mine", "%out", shape, "%top", "%column", tile)} {compute(tile)}
          {_write("%done", "%out", shape, "%top", "%column", tile)}"""
    else:
        kind, part = "warp", (tile[0] // tiling.lanes, tile[1])
        body = f"""{_slice("%ours", "%out", shape, "%top", "%column", tile)}
          %all = scf.forall (%lane) in ({tiling.lanes})
              shared_outs(%own = %ours) -> {_type(*tile)} {{
            {_scaled("%inner", part[0], "%lane")} {_scaled("%row", 1, "%inner", "%top")}
            {_slice("%mine", "%own", tile, "%inner", 0, part)} {compute(part)}
            {_write("%done", "%own", tile, "%inner", 0, part)}
          }} {{mapping = [#iree_gpu.lane_id<0>]}}
          {_write("%all", "%out", shape, "%top", "%column", tile)}"""
    return f"""{name} = scf.forall (%y, %x) in ({tiling.rows}, {tiling.columns})
        shared_outs(%out = {init}) -> {_type(*shape)} {{
      {_scaled("%top", tile[0], "%y")} {_scaled("%column", tile[1], "%x")} {body}
    }} {{mapping = [#gpu.{kind}<linear_dim_1>, #gpu.{kind}<linear_dim_0>]}}"""


def _stage(name, source, source_shape, shape, tiling, offsets=("%c0", "%c0")):
    def copy(tile):
        return f"""{_scaled("%i", 1, "%row", offsets[0])} {_scaled("%j", 1, "%column", offsets[1])}
          {_slice("%part", source, source_shape, "%i", "%j", tile)}
          %done = linalg.copy ins(%part : {_type(*tile)}) outs(%mine : {_type(*tile)})
              -> {_type(*tile)}"""

    return _forall(name, f"%empty_{shape[0]}", shape, tiling, copy)


def staged_matmul(consumer, left, right, restaged=None):
    """Both operands are copied for each step; with `restaged`, the left one is copied twice."""
    tall, wide, square = (SIZE, STEP), (STEP, SIZE), (SIZE, SIZE)

    def multiply(tile):
        return f"""{_slice("%l", "%left", tall, "%row", 0, (tile[0], STEP))}
          {_slice("%r", "%right", wide, 0, "%column", (STEP, tile[1]))}
          %done = linalg.matmul ins(%l, %r : {_type(tile[0], STEP)}, {_type(STEP, tile[1])})
              outs(%mine : {_type(*tile)}) -> {_type(*tile)}"""

    first = "%left" if restaged is None else "%early"
    return f"""
func.func @matmul(%a: {_type(SIZE, DEPTH)}, %b: {_type(DEPTH, SIZE)}, %c: {_type(*square)})
    -> {_type(*square)} attributes {{translation_info = #iree_codegen.translation_info<
      pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [{consumer.workers}, 1, 1]
      subgroup_size = {consumer.lanes or 2}>}} {{
  %c0 = arith.constant 0 : index
  %step = arith.constant {STEP} : index
  %depth = arith.constant {DEPTH} : index
  %empty_{SIZE} = tensor.empty() : {_type(*tall)}
  %empty_{STEP} = tensor.empty() : {_type(*wide)}
  %result = scf.for %k = %c0 to %depth step %step iter_args(%sum = %c) -> {_type(*square)} {{
    {_stage(first, "%a", (SIZE, DEPTH), tall, left, ("%c0", "%k"))}
    {"" if restaged is None else _stage("%left", first, tall, tall, restaged)}
    {_stage("%staged", "%b", (DEPTH, SIZE), wide, right, ("%k", "%c0"))}
    %flat = tensor.collapse_shape %staged [[0, 1]] : {_type(*wide)} into tensor<{prod(wide)}xf32>
    %right = tensor.expand_shape %flat [[0, 1]] output_shape [{STEP}, {SIZE}]
        : tensor<{prod(wide)}xf32> into {_type(*wide)}
    {_forall("%next", "%sum", square, consumer, multiply)}
    scf.yield %next : {_type(*square)}
  }}
  return %result : {_type(*square)}
}}"""
