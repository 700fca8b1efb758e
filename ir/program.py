"""What the analyses ask of a module again and again, worked out once."""

from functools import cache, partial

from xdsl.ir import Block, Operation, Region
from xdsl.traits import SymbolTable

from . import dataflow
from . import effects as fx
from .cfg import AnyLoop, ControlFlowGraph
from .interfaces import Choice, Function
from .release import Releases, distinct_releases, effects_under


class Program:
    """Caches that hold until the IR changes. With `releases`, ops do what they do under those."""

    @staticmethod
    def for_each_release(root: Operation) -> "list[Program]":
        """One for each meaning that `root` may have. A rewrite must be right for all of them."""
        groups = distinct_releases(root)
        return list(map(Program, groups)) if groups[1:] else [Program()]

    def __init__(self, releases: Releases | None = None) -> None:
        self.releases = releases
        self.effects = cache(fx.of if releases is None else partial(effects_under, releases))
        self.cfg = cache(ControlFlowGraph)
        self.origin = cache(dataflow.origin)
        self.alternatives = cache(dataflow.alternatives)
        self.results_vary: dict[Operation, bool] = {}
        """For a function: whether it may return what varies by thread though no argument does."""
        self._symbols: dict[Block, dict[str | None, Operation]] = {}
        self._loops: dict[Block, tuple[AnyLoop, ...]] = {}

    def callee(self, op: Operation, call: fx.Call) -> Operation | None:
        """The function that `op` calls, if its body is in the module."""
        while (parent := op.parent_op()) is not None and not parent.has_trait(
            SymbolTable, value_if_unregistered=False
        ):
            op = parent
        if (block := op.parent) is None:
            return None
        if block not in self._symbols:
            functions = (f for f in block.ops if isinstance(f, Function))
            self._symbols[block] = {f.symbol: f for f in functions if f.regions[0].first_block}
        return self._symbols[block].get(call.callee)

    def callees(self, op: Operation) -> list[Operation | None]:
        if "callee" not in op.properties:  # quicker than asking every op for its effects
            return []
        return [self.callee(op, call) for call in self.effects(op).sure(fx.Call)]

    def concurrency(self, op: Operation) -> fx.Concurrent | None:
        return next(iter(self.effects(op).sure(fx.Concurrent)), None)

    def partition(self, region: Region) -> fx.Partition | None:
        """The declaration of `region` as a partition, by its own op or the one around that."""
        op = region.parent
        for candidate in (op, op.parent_op()) if op is not None else ():
            if candidate is not None and (concurrent := self.concurrency(candidate)):
                return next((p for p in concurrent.partitions if p.region is region), None)
        return None

    def loops(self, block: Block) -> tuple[AnyLoop, ...]:
        """The loops of its function around `block`, outermost first."""
        if block not in self._loops:
            found: tuple[AnyLoop, ...] = ()
            if (region := block.parent) is not None and (op := region.parent) is not None:
                if not isinstance(op, Function) and op.parent is not None:
                    found = self.loops(op.parent)
                    if not isinstance(op, Choice) and self.partition(region) is None:
                        found += (op,)
                if region.first_block is not region.last_block:
                    found += tuple(self.cfg(region).loops(block))
            self._loops[block] = found
        return self._loops[block]
