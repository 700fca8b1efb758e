"""What one warp's request costs: sectors of global memory, and wavefronts of shared memory.

A request is the byte address of each lane, and the `size` that each lane moves. With 4 bytes,

    addresses 0, 4, 8, ...        4 sectors     1 wavefront
    addresses 0, 128, 256, ...   32 sectors    32 wavefronts, since all are in bank 0
"""

from collections import Counter
from collections.abc import Sequence

SECTOR = 32
BANKS, BANK_BYTES = 32, 4
WAVEFRONT = BANKS * BANK_BYTES
WIDEST = 16
"""The bytes of a lane in one request."""


def bank_of(address: int) -> int:
    return address // BANK_BYTES % BANKS


def sectors(addresses: Sequence[int], size: int) -> int:
    return len({(each + byte) // SECTOR for each in addresses for byte in (0, size - 1)})


def fewest_sectors(addresses: Sequence[int], size: int) -> int:
    """If the same bytes lay side by side."""
    return -(-len(set(addresses)) * size // SECTOR)


def wavefronts(addresses: Sequence[int], size: int, *, is_load: bool) -> list[int]:
    """Of each phase. A bank gives one word in each; any beyond the first is a conflict.

    A phase has as many lanes as fill the banks once, or twice that in a load whose lanes read
    the same in pairs.
    """
    lanes = WAVEFRONT // max(size, BANK_BYTES)
    if is_load and any(addresses == _swapped(addresses, bit) for bit in (1, 2)):
        lanes *= 2
    phases = (addresses[first : first + lanes] for first in range(0, len(addresses), lanes))
    words = ({each // BANK_BYTES * BANK_BYTES for each in phase} for phase in phases)
    return [max(Counter(map(bank_of, each)).values()) for each in words]


def _swapped(addresses: Sequence[int], bit: int) -> list[int]:
    return [addresses[(lane ^ bit) % len(addresses)] for lane in range(len(addresses))]
