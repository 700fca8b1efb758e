"""Whether a register is needed again."""

from collections.abc import Iterable, Sequence

from .steps import BasicBlock, Place, Register, Registers, registers_read

# Past this many uses or blocks the answer is yes.
_SEARCH_LIMIT = 200


def reads_of(block: BasicBlock) -> list[Registers]:
    """What is read at each place of `block`."""
    return [*map(registers_read, block.steps), *(edge.sources for edge in block.edges)]


class Liveness:
    def __init__(self, blocks: Sequence[BasicBlock], of_interest: Iterable[Register]):
        self._uses: dict[Register, list[Place]] = {register: [] for register in of_interest}
        for block in blocks:
            for index, registers in enumerate(reads_of(block)):
                for register in registers:
                    if register in self._uses:
                        self._uses[register].append((block, index))
        self._live_out: dict[tuple[BasicBlock, tuple[Place, ...]], set[BasicBlock] | None] = {}

    def is_live_after(self, register: Register, place: Place) -> bool:
        (block, index), uses = place, self._uses[register]
        if len(uses) > _SEARCH_LIMIT or any(at is block and i > index for at, i in uses):
            return True
        key = register.block, tuple(uses)
        if key not in self._live_out:
            self._live_out[key] = _blocks_with_later_use(register.block, uses)
        live_out = self._live_out[key]
        return live_out is None or block in live_out


def _blocks_with_later_use(home: BasicBlock, uses: Sequence[Place]) -> set[BasicBlock] | None:
    live_out: set[BasicBlock] = set()
    pending = [block for block, _ in uses if block is not home]
    while pending:
        for predecessor in pending.pop().predecessors:
            if predecessor not in live_out:
                live_out.add(predecessor)
                if predecessor is not home:
                    pending.append(predecessor)
        if len(live_out) > _SEARCH_LIMIT:
            return None
    return live_out
