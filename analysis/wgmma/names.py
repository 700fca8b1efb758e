"""The registers that LLVM may give one name in PTX, and the accumulator in which each name is."""

from collections import ChainMap, Counter
from collections.abc import Iterable, MutableMapping

from .steps import Register, Registers


class Names:
    """A union-find in which any two runs have all of their names in common, in order, or none."""

    def __init__(self, runs: Iterable[Registers]):
        self._parents: dict[Register, Register] = {}
        self._runs = {register: run for run in runs for register in run}

    def run_of(self, register: Register) -> Register | None:
        """The run that has the name of `register`, as its first name."""
        run = self._runs.get(_root(self._parents, register))
        return _root(self._parents, run[0]) if run else None

    def join(self, targets: dict[Register, Register]) -> list[Register]:
        """Makes the links after which no runs overlap. Gives the sources of the others."""
        ends = [_root(self._parents, end) for link in targets.items() for end in link]
        runs = {id(run): run for end in ends if (run := self._runs.get(end))}.values()
        trial = ChainMap[Register, Register]({}, self._parents)
        for source, target in targets.items():
            _unite(trial, source, target)
        named = {tuple(_root(trial, register) for register in run) for run in runs}
        counts = Counter(name for run in named for name in run)
        torn = {name for run in named if any(counts[name] > 1 for name in run) for name in run}
        refused = [source for source in targets if _root(trial, source) in torn]
        for source in targets.keys() - refused:
            _unite(self._parents, source, targets[source])
        for run in runs:
            self._runs.update((_root(self._parents, register), run) for register in run)
        return refused


def _root(parents: MutableMapping[Register, Register], register: Register) -> Register:
    while (parent := parents.get(register, register)) is not register:
        parents[register] = register = parents.get(parent, parent)
    return register


def _unite(parents: MutableMapping[Register, Register], first: Register, second: Register) -> None:
    parents[_root(parents, second)] = _root(parents, first)
