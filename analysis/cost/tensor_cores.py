"""How a kernel's work is shared between the tensor cores and its other units."""

import re
from math import prod

from xdsl.ir import Operation

from ...ir.interfaces import Mma
from ...ir.types import bit_width, shape_of
from .occupancy import Multiprocessor

_ARITHMETIC = re.compile(r"^\s+(?!mov|wgmma|ld|st)[a-z][\w.]*\.f32[\w.]*\s", re.MULTILINE)
_WGMMA = re.compile(r"wgmma\.mma_async\S*\.m64n(\d+)")


def arithmetic_per_cycle(ptx: str) -> float:
    """A thread's instructions on floats, for each cycle that its wgmmas take."""
    cycles = sum(int(columns) // 2 for columns in _WGMMA.findall(ptx))
    return len(_ARITHMETIC.findall(ptx)) / max(cycles, 1)


def products_of(dot: Operation) -> int:
    return prod(shape_of(dot.operands[0].type)) * shape_of(dot.operands[1].type)[-1]


def dot_cycles(dot: Operation, on: Multiprocessor) -> float:
    """On the tensor cores, at their best."""
    return products_of(dot) * bit_width(dot.operands[0].type) / 16 / on.products


def rows_of(loop: Operation) -> int:
    """Of its dots' results; the fewest."""
    return min(shape_of(op.results[0].type)[0] for op in loop.walk() if isinstance(op, Mma))


def depth_of(loop: Operation) -> int:
    """The products that its dots take for each element of the first one's result."""
    dots = [op for op in loop.walk() if isinstance(op, Mma)]
    sizes = (shape_of(dot.operands[1].type) for dot in dots)
    return sum(k * n for *_, k, n in sizes) // shape_of(dots[0].results[0].type)[-1]
