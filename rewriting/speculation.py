"""Makes integer ops safe to run on operands that they were not written for.

`w >> 8*i` is poison from the fifth trip on. That is harmless while nothing uses it. But a mask
`false & poison` is poison too, and where LLVM sees a branch on it, it deletes the kernel.
"""

from collections.abc import Iterable

from xdsl.ir import Operation

from ..dialects import arith
from ..dialects.arith.constant import constant_int
from ..dialects.arith.flags import NO_OVERFLOW
from ..ir.types import bit_width
from .builder import Builder


def remove_poison(ops: Iterable[Operation]) -> None:
    """Each keeps its result wherever that was defined, and a shift too far does as the GPU does."""
    for op in ops:
        if "overflowFlags" in op.properties and op.dialect_name() == arith.DIALECT.name:
            op.properties["overflowFlags"] = NO_OVERFLOW
        op.properties.pop("isExact", None)
        if isinstance(op, arith.ShLIOp | arith.ShRUIOp | arith.ShRSIOp):
            amount, most = op.rhs.owner, bit_width(op.rhs.type) - 1
            bound = constant_int(amount.rhs if isinstance(amount, arith.MinUIOp) else op.rhs)
            if bound is None or not 0 <= bound <= most:
                builder = Builder.before(op)
                if not isinstance(op, arith.ShRSIOp):
                    op.operands[0] = builder.select(builder.compare("ule", op.rhs, most), op.lhs, 0)
                op.operands[1] = builder.min(op.rhs, most, unsigned=True)
