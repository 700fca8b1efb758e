"""Vectors over GF(2), each held in the bits of an int."""

from collections.abc import Iterable, Sequence


def is_power_of_two(value: int) -> bool:
    return value > 0 and value & (value - 1) == 0


def log2(size: int) -> int:
    if not is_power_of_two(size):
        raise ValueError(f"{size} is not a power of two")
    return size.bit_length() - 1


def powers_below(size: int) -> list[int]:
    """1, 2, 4, ... up to half of `size`."""
    return [1 << bit for bit in range(log2(size))]


def combine(vectors: Sequence[int], selection: int) -> int:
    """The XOR of the vectors whose positions are set in `selection`."""
    total = 0
    for position, vector in enumerate(vectors):
        if selection >> position & 1:
            total ^= vector
    return total


class Span:
    """All XORs of some vectors. Of dependent vectors, the earliest are the ones used."""

    def __init__(self, vectors: Iterable[int]):
        self._by_top_bit: dict[int, tuple[int, int]] = {}
        self.dependent = 0
        """The positions, as bits, of the vectors that earlier ones already reach."""
        for position, vector in enumerate(vectors):
            rest, selection = self._reduce(vector)
            if rest:
                self._by_top_bit[rest.bit_length()] = (rest, selection | 1 << position)
            else:
                self.dependent |= 1 << position

    @property
    def dimension(self) -> int:
        return len(self._by_top_bit)

    def solve(self, target: int) -> int | None:
        """The selection of vectors that XOR to `target`, or None if it is out of reach."""
        rest, selection = self._reduce(target)
        return None if rest else selection

    def _reduce(self, vector: int) -> tuple[int, int]:
        selection = 0
        while (row := self._by_top_bit.get(vector.bit_length())) is not None:
            vector ^= row[0]
            selection ^= row[1]
        return vector, selection
