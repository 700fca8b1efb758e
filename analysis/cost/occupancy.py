"""What a multiprocessor holds and how fast memory feeds it, for each architecture."""

import math
from typing import NamedTuple

from .register_budget import REGISTERS_OF_AN_SM, share_of_register_file

MOST_REGISTERS = 255
SCHEDULERS, _RESERVED = 4, 1024
_COLUMNS = 512
_FULL = 0.75
"""Of the warps that a multiprocessor can hold."""


class Multiprocessor(NamedTuple):
    warps: int
    ctas: int
    shared: int
    """In bytes, of which each CTA takes a kilobyte beside its own."""
    bandwidth: float
    """Its share of the GPU's, in bytes a cycle."""
    latency: int = 1000
    """The cycles of a load that misses the caches."""
    products: int = 1024
    """Of 16-bit numbers, that its tensor cores take in a cycle."""

    def limits(self, warps: int, registers: int, shared: int, columns: int = 0) -> dict[str, int]:
        """How many such CTAs each resource allows. `columns` are of tensor memory."""
        of_a_warp = 32 * -(-max(registers, 1) // 8) * 8
        found = {
            "registers": REGISTERS_OF_AN_SM // SCHEDULERS // of_a_warp * SCHEDULERS // warps,
            "shared memory": self.shared // (shared + _RESERVED),
            "warps": self.warps // warps,
            "CTAs": self.ctas,
        }
        return found | ({"tensor memory": _COLUMNS // columns} if columns else {})

    def occupancy(self, warps: int, registers: int, shared: int) -> int:
        """How many such CTAs it holds at once."""
        return min(self.limits(warps, registers, shared).values())

    def enough_ctas(self, warps: int) -> int:
        """So many hide each other's waiting for memory."""
        return math.ceil(_FULL * self.warps / warps)


_BY_ARCH = {
    80: Multiprocessor(64, 32, 164 << 10, 12),
    86: Multiprocessor(48, 16, 100 << 10, 6, products=512),
    89: Multiprocessor(48, 24, 100 << 10, 3, products=512),
    90: Multiprocessor(64, 32, 228 << 10, 16, products=2048),
    100: Multiprocessor(64, 32, 228 << 10, 25, products=4096),
    120: Multiprocessor(48, 24, 100 << 10, 4, products=512),
}


def multiprocessor_of(arch: int) -> Multiprocessor:
    return _BY_ARCH[max((known for known in _BY_ARCH if known <= arch), default=80)]


def most_registers(warps: int) -> int:
    """Of a thread, if one CTA is to fit."""
    return min(MOST_REGISTERS, share_of_register_file(32 * warps))
