"""How a kernel's work is shared between Hopper's tensor cores and its other units."""

import re

from xdsl.ir import Operation

from ...ir.interfaces import Mma
from ...ir.types import shape_of

_ARITHMETIC = re.compile(r"^\s+(?!mov|wgmma|ld|st)[a-z][\w.]*\.f32[\w.]*\s", re.MULTILINE)
_WGMMA = re.compile(r"wgmma\.mma_async\S*\.m64n(\d+)")


def arithmetic_per_cycle(ptx: str) -> float:
    """A thread's instructions on floats, for each cycle that its wgmmas take."""
    cycles = sum(int(columns) // 2 for columns in _WGMMA.findall(ptx))
    return len(_ARITHMETIC.findall(ptx)) / max(cycles, 1)


def rows_of(loop: Operation) -> int:
    """Of its dots' results; the fewest."""
    return min(shape_of(op.results[0].type)[0] for op in loop.walk() if isinstance(op, Mma))


def depth_of(loop: Operation) -> int:
    """The products that its dots take for each element of the first one's result."""
    dots = [op for op in loop.walk() if isinstance(op, Mma)]
    sizes = (shape_of(dot.operands[1].type) for dot in dots)
    return sum(k * n for *_, k, n in sizes) // shape_of(dots[0].results[0].type)[-1]
