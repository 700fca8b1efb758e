"""Matrix products, in registers and on the tensor cores, with and without scale factors."""

from typing import Any, cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import encodings, tt, ttng
from ...dialects.tt import InputPrecision, ScaleDotElemType
from ...ir import effects as fx
from ...ir.target import is_allocated
from ...ir.types import encoding_of, shape_of
from .. import elements as el
from .. import sync
from ..elements import F32, F64, I64, Array, DType, dtype_of, widened
from ..faults import NoMeaning
from ..noise import precision_of, shaken_sum
from ..onchip import Buffer
from ..semantics import Run, executes
from ..state import Agent, Task
from ..values import Tile, full, parts, tainted, undefined_only, worst
from .buffers import issue, read, write

_TF32_PRECISION, _BLOCK_ROWS = 2.0**-10, 64
_FORMATS: dict[ScaleDotElemType, DType] = {
    ScaleDotElemType.E4M3: el.E4M3,
    ScaleDotElemType.E5M2: el.E5M2,
    ScaleDotElemType.BF16: el.BF16,
    ScaleDotElemType.FP16: el.F16,
}


class _Product:
    """`a @ b + c`, where `a` and `b` are the op's first operands."""

    def __init__(self, op: Operation, accumulator: SSAValue) -> None:
        self._op = op
        self._dtype, self._shape = dtype_of(accumulator.type), shape_of(accumulator.type)
        self._precision = precision_of(F64 if self._dtype == F64 else F32)
        if self._dtype == el.F16:  # the terms are exact, and only partial sums are rounded
            self._precision = precision_of(el.F16) / 4
        self._is_tf32 = False
        if dtype_of(op.operands[0].type) == F32:
            chosen = cast(Any, op.properties.get("inputPrecision"))
            precision = InputPrecision.IEEE if chosen is None else InputPrecision.of(chosen)
            layout = encoding_of(accumulator.type)
            # With no MMA layout the product is made of FMAs, and before layouts it may be either.
            self._is_tf32 = isinstance(op, ttng.TCGen5MMAOp) or (
                precision is InputPrecision.TF32
                and not isinstance(layout, encodings.BlockedEncodingAttr)
            )
            is_open = layout is None or isinstance(layout, encodings.BlockedEncodingAttr)
            if is_open and precision is not InputPrecision.IEEE:
                self._precision = _TF32_PRECISION ** (
                    1 if precision is InputPrecision.TF32 else 1.5
                )

    def matrix(self, agent: Agent, index: int, operand: Tile | Buffer, cta: int | None) -> Tile:
        value = self._op.operands[index]
        tile = (
            read(agent, self._op, value, operand, cta) if isinstance(operand, Buffer) else operand
        )
        data, taint = parts(tile)
        return tainted(full(data, shape_of(value.type)), undefined_only(taint))

    def scaled(
        self, matrix: Tile, index: int, format: ScaleDotElemType, scales: Tile | None
    ) -> Tile:
        """The numbers of operand `index`. Its scales have a row for each of its rows or columns."""
        (data, taint), (outer, inner) = parts(matrix), (-1, -2) if index else (-2, -1)
        if format is ScaleDotElemType.E2M1:
            data = el.unpacked_fp4(
                data, inner if data.shape[outer] == self._shape[outer] else outer
            )
        elif format not in _FORMATS:
            raise NoMeaning(f"Triton has no packing for {format.keyword}")
        elif not el.is_float(data.dtype):
            data = data.view(_FORMATS[format])
        data, count = widened(data), self._shape[outer]
        taints = [None if taint is None else taint.max(inner, keepdims=True)]
        taints = [
            t if t is None or t.shape[outer] in (1, count) else t.repeat(2, outer) for t in taints
        ]
        if scales is not None:
            factors, own = parts(scales)
            factors = widened(factors if el.is_float(factors.dtype) else factors.view(el.E8M0))
            factors = factors[..., :count, :].repeat(data.shape[inner] // factors.shape[-1], -1)
            data = data * (factors.swapaxes(-1, -2) if index else factors)
            if own is not None:
                own = own[..., :count, :].max(-1, keepdims=True)
                taints.append(own.swapaxes(-1, -2) if index else own)
        return tainted(data, worst(taints))

    def __call__(self, agent: Agent, lhs: Tile, rhs: Tile, accumulator: Tile | None) -> Tile:
        (a, rows), (b, columns) = parts(lhs), parts(rhs)
        c, taint = (None, None) if accumulator is None else parts(accumulator)
        rows = None if rows is None else rows.max(-1, keepdims=True)
        columns = None if columns is None else columns.max(-2, keepdims=True)
        taint = undefined_only(worst([rows, columns, taint]))
        if not el.is_float(self._dtype):
            total = (a.astype(F64) @ b.astype(F64)).astype(I64).astype(self._dtype)
            return tainted(total if c is None else total + c, taint)
        # BLAS sums in an order that depends on the strides, which a layout must not change.
        a, b = (np.ascontiguousarray(el.tf32(x) if self._is_tf32 else widened(x)) for x in (a, b))
        total = _by_blocks(a, b) if c is None else _by_blocks(a, b) + widened(c)
        if (noise := agent.run.noise) is not None:
            total = shaken_sum(total, abs(a) @ abs(b) + abs(total), 2 * self._precision, noise)
        return tainted(el.rounded(total, self._dtype), taint)


def _by_blocks(a: Array, b: Array) -> Array:
    """BLAS also sums by a row's place in the matrix, which sharing out the rows must not change."""
    *outer, rows, inner = a.shape
    if rows <= _BLOCK_ROWS or rows % _BLOCK_ROWS:
        return a @ b
    blocks = a.reshape(*outer, -1, _BLOCK_ROWS, inner) @ b[..., None, :, :]
    return blocks.reshape(*blocks.shape[:-3], rows, -1)


@executes(tt.DotOp)
def _(op: tt.DotOp) -> Run:
    product = _Product(op, op.c)

    def run(agent: Agent, a: Tile, b: Tile, c: Tile) -> Tile:
        return product(
            agent, product.matrix(agent, 0, a, None), product.matrix(agent, 1, b, None), c
        )

    return run


@executes(tt.DotScaledOp)
def _(op: tt.DotScaledOp) -> Run:
    product = _Product(op, op.c)
    formats = [ScaleDotElemType.of(type) for type in (op.a_elem_type, op.b_elem_type)]
    shapes = [value and shape_of(value.type) for value in (op.a_scale, op.b_scale)]

    def run(agent: Agent, a: Tile, b: Tile, c: Tile, *scales: Tile | None) -> Tile:
        sides: list[Tile] = []
        for index, (operand, scale) in enumerate(zip((a, b), scales, strict=True)):
            if scale is not None:
                scale = tainted(full(parts(scale)[0], shapes[index] or ()), parts(scale)[1])
            matrix = product.matrix(agent, index, operand, None)
            sides.append(product.scaled(matrix, index, formats[index], scale))
        return product(agent, sides[0], sides[1], c)

    return run


@executes(ttng.WarpGroupDotOp)
def _(op: ttng.WarpGroupDotOp) -> Run:
    product, is_async = _Product(op, op.c), bool(op.is_async and op.is_async.value.data)

    def multiply(agent: Agent, a: Any, b: Any, c: Any) -> Tile:
        a, c = (each.run() if isinstance(each, Task) else each for each in (a, c))
        return product(
            agent, product.matrix(agent, 0, a, None), product.matrix(agent, 1, b, None), c
        )

    def run(agent: Agent, a: Any, b: Buffer, c: Any, use_c: Tile | None) -> Task:
        task = Task(
            op, multiply, agent, a, b, c if use_c is None or agent.uniform(op, use_c) else None
        )
        sync.enqueue(agent, fx.Queue.WGMMA, task)
        return task if is_async else task.run()

    return run


def _may_get_a_wait(op: ttng.TCGen5MMAOp | ttng.TCGen5MMAScaledOp) -> bool:
    """Whether a late pass of Triton may yet make it synchronous. Gluon's MMAs skip that pass.

    Those have a token and wait for none. So have the MMAs of a loop that has been given arefs.
    """
    if op.is_async is not None or is_allocated(op):
        return False
    ops = op.get_toplevel_object().walk()
    return op.token is None or any("tt.warp_specialize" in each.attributes for each in ops)


@executes((ttng.TCGen5MMAOp, ttng.TCGen5MMAScaledOp))
def _(op: ttng.TCGen5MMAOp | ttng.TCGen5MMAScaledOp) -> Run:
    product, is_waited_for = _Product(op, op.d), _may_get_a_wait(op)

    def multiply(agent: Agent, cta: int, buffers: list[Buffer], use_d: bool) -> None:
        a, b, d, *scales = buffers
        sides = [product.matrix(agent, index, each, cta) for index, each in enumerate((a, b))]
        if isinstance(op, ttng.TCGen5MMAScaledOp):
            for index, (type, scale) in enumerate(
                [(op.a_type, op.a_scale), (op.b_type, op.b_scale)]
            ):
                factors = read(agent, op, scale, scales[index], cta)
                sides[index] = product.scaled(
                    sides[index], index, ScaleDotElemType.of(type), factors
                )
        elif op.is_unsigned is not None:
            sides = [tainted(el.unsigned(data), taint) for data, taint in map(parts, sides)]
        total = product(agent, sides[0], sides[1], read(agent, op, op.d, d, cta) if use_d else None)
        write(agent, op, op.d, d, total, cta=cta)

    def run(agent: Agent, a: Buffer, b: Buffer, d: Buffer, dep: None, *others: Any) -> None:
        *scales, use_d, pred, _, _ = others
        if agent.uniform(op, pred):
            issue(agent, op, multiply, [a, b, d, *scales], agent.uniform(op, use_d))
            if is_waited_for:
                agent.queue(fx.Queue.TCGEN05).finish()

    return run
