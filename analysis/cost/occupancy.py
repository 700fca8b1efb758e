"""What a multiprocessor holds and how fast memory feeds it, for each architecture."""

from typing import NamedTuple

from .register_budget import REGISTERS_OF_AN_SM, share_of_register_file

MOST_REGISTERS = 255
SCHEDULERS, _RESERVED = 4, 1024


class Multiprocessor(NamedTuple):
    warps: int
    ctas: int
    shared: int
    """In bytes, of which each CTA takes a kilobyte beside its own."""
    bandwidth: float
    """Its share of the GPU's, in bytes a cycle."""
    latency: int = 1000
    """The cycles of a load that misses the caches."""

    def occupancy(self, warps: int, registers: int, shared: int) -> int:
        """How many such CTAs it holds at once."""
        of_a_warp = 32 * -(-max(registers, 1) // 8) * 8
        by_registers = REGISTERS_OF_AN_SM // SCHEDULERS // of_a_warp * SCHEDULERS
        by_shared = self.shared // (shared + _RESERVED)
        return min(self.ctas, min(self.warps, by_registers) // warps, by_shared)


_BY_ARCH = {
    80: Multiprocessor(64, 32, 164 << 10, 12),
    86: Multiprocessor(48, 16, 100 << 10, 6),
    89: Multiprocessor(48, 24, 100 << 10, 3),
    90: Multiprocessor(64, 32, 228 << 10, 16),
    100: Multiprocessor(64, 32, 228 << 10, 25),
    120: Multiprocessor(48, 24, 100 << 10, 4),
}


def multiprocessor_of(arch: int) -> Multiprocessor:
    return _BY_ARCH[max((known for known in _BY_ARCH if known <= arch), default=80)]


def most_registers(warps: int) -> int:
    """Of a thread, if one CTA is to fit."""
    return min(MOST_REGISTERS, share_of_register_file(32 * warps))
