"""How many trips a loop makes."""

from ...dialects.arith.constant import constant_int, signed, unsigned
from ...ir.interfaces import CountedLoop
from ...ir.types import bit_width


def trip_count(loop: CountedLoop) -> int | None:
    """How often the body runs, if that is a constant. `Builder.trip_count` computes any."""
    read, width = unsigned if loop.unsigned_cmp else signed, bit_width(loop.lb.type)
    constants = map(constant_int, (loop.lb, loop.ub, loop.step))
    start, stop, step = (None if n is None else read(n, width) for n in constants)
    if loop.lb is loop.ub or (start is not None and stop is not None and stop <= start):
        return 0
    if start is None or stop is None or step is None or step <= 0:
        return None
    return -((start - stop) // step)
