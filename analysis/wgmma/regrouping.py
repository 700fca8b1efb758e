"""Which values must be copied, so that no PTX register is in two different accumulators.

A wgmma needs its accumulator in consecutive registers. ptxas plans such a *run* by the names of the
PTX registers, not by their values. If two runs share some names and are not the same, it moves
values right at a wgmma, where another may be in flight. Whether it can then drop those moves
depends on where the fences stand; if it cannot, it serialises all wgmmas of the function (C7511).

LLVM gives one name to both ends of a *link*: a wgmma's accumulator and result, a pin's operand and
result, the values that meet in a merge. A link that would make two runs overlap is *cut* by a copy.
"""

import math
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects import arith, llvm
from ...ir.program import Program
from .in_flight import Flights
from .liveness import Liveness
from .names import Names
from .packing import register_fields
from .pinning import packing_since
from .steps import (
    CONSTANTS,
    BasicBlock,
    Commit,
    Fence,
    Handover,
    Kept,
    Mma,
    Origin,
    Pin,
    Place,
    Register,
    Registers,
    Step,
    Use,
    Wait,
)


class Cause(Enum):
    OVERLAP = "its registers are in another accumulator too"
    FORK = "its old value is still needed"
    MERGED_START = "a loop keeps it in flight, and it is written in several places"
    CONSTANT_START = "a loop keeps it in flight, and it starts from a constant"
    SHARED_CONSTANT = "it starts from a constant that another block uses too"

    @property
    def needs_opaque_copy(self) -> bool:
        """Whether ptxas must not see through the copy either, as LLVM must not."""
        return self not in (Cause.CONSTANT_START, Cause.SHARED_CONSTANT)


class Copy(NamedTuple):
    """Operands of `op` that need registers of their own."""

    op: Operation
    operands: Sequence[int]
    anchor: Operation
    """The op ahead of which the copy goes."""
    cause: Cause


class _Site(NamedTuple):
    """Operands that are copied together or not at all."""

    op: Operation
    operands: tuple[int, ...]


class _Links(NamedTuple):
    """Links that are made in one place, by their sources."""

    place: Place
    targets: dict[Register, Register]
    sites: dict[Register, _Site]
    """The copy that cuts each link. Empty if these links cannot be cut."""

    def cut(self, sources: Iterable[Register], cause: Cause) -> Iterator["_Cut"]:
        return ((self.sites[s], self.place, cause) for s in sources if s in self.sites)


def find_copies(blocks: Sequence[BasicBlock], program: Program) -> list[Copy]:
    """No register is copied while it may be in flight, so an overlap may remain."""
    copies: dict[_Site, Copy] = {}
    for site, place, cause in _Cuts(blocks).find(program):
        if site not in copies:
            copies[site] = Copy(*site, _anchor(site, place), cause)
    return list(copies.values())


_Cut = tuple[_Site, Place, Cause]


class _Cuts:
    def __init__(self, blocks: Sequence[BasicBlock]):
        steps = (((block, i), step) for block in blocks for i, step in enumerate(block.steps))
        self._mmas = {place: step for place, step in steps if isinstance(step, Mma)}
        self._results = {register for mma in self._mmas.values() for register in mma.results}
        self._flights = Flights(blocks)
        self._settled = _settled_sites(self._flights)
        self._links = [
            links for block in blocks for links in _links_of(block, self._settled) if links.targets
        ]
        self._names = Names(mma.results for mma in self._mmas.values())
        self._liveness = Liveness(blocks, (s for links in self._links for s in links.sites))

    def find(self, program: Program) -> Iterator[_Cut]:
        def cost_of_cut(links: _Links) -> float:
            block = next((site.op.parent for site in links.sites.values()), None)
            return math.inf if block is None else len(program.loops(block))

        for links in sorted(self._links, key=cost_of_cut, reverse=True):
            yield from links.cut(self._names.join(links.targets), Cause.OVERLAP)
        for links in self._links:
            yield from links.cut(self._uneven(links), Cause.OVERLAP)
            yield from links.cut(self._forked(links), Cause.FORK)
            yield from links.cut(self._kept_in_flight(links, Origin.MERGE), Cause.MERGED_START)
        for place, mma in self._mmas.items():
            site = _Site(mma.op, tuple(mma.fragment_operands))
            if site in self._settled and any(map(self._names.run_of, mma.fragment)):
                yield site, place, Cause.OVERLAP
        # Last, because a plain copy does for these. LLVM writes a constant once for a loop, and
        # once more for the way around it.
        for links in self._links:
            yield from links.cut(self._kept_in_flight(links, *CONSTANTS), Cause.CONSTANT_START)
        yield from self._shared_constants()

    def _is_passed_on(self, register: Register) -> bool:
        return register.origin is Origin.MERGE or register in self._results

    def _uneven(self, links: _Links) -> Iterator[Register]:
        """The sources of each run whose links differ in kind: LLVM may make only some of them."""
        by_run: dict[Register | None, list[Register]] = defaultdict(list)
        for source in links.sites:
            by_run[self._names.run_of(source)].append(source)
        by_run.pop(None, None)
        is_live = self._liveness.is_live_after
        for sources in by_run.values():
            if len({(self._is_passed_on(s), is_live(s, links.place)) for s in sources}) > 1:
                yield from sources

    def _forked(self, links: _Links) -> Iterator[Register]:
        """LLVM would copy these with moves, which ptxas may put off until the wgmma."""
        for source in links.sites if links.place in self._mmas else ():
            if self._is_passed_on(source) and self._liveness.is_live_after(source, links.place):
                yield source

    def _kept_in_flight(self, links: _Links, *origins: Origin) -> Iterator[Register]:
        """What enters a loop that keeps it in flight must be written in one place only (C7515)."""
        for source, target in links.targets.items():
            is_carried = target.block.heads_loop and target in self._flights.entering(target.block)
            if is_carried and source.origin in origins:
                yield source

    def _shared_constants(self) -> Iterator[_Cut]:
        """LLVM keeps a constant in one register, whose name each branch may take for its run."""
        found = [
            (links, [s for s in links.targets if s.origin in CONSTANTS and self._names.run_of(s)])
            for links in self._links
        ]
        if len({links.place[0] for links, sources in found if sources}) > 1:
            for links, sources in found:
                if links.place in self._mmas:
                    yield from links.cut(sources, Cause.SHARED_CONSTANT)


def _sites_of(step: Step) -> Iterator[tuple[_Site, Registers]]:
    if isinstance(step, Handover):
        yield _Site(step.op, (step.operand,)), step.registers
    elif isinstance(step, Mma):
        yield _Site(step.op, tuple(step.fragment_operands)), step.fragment
        yield _Site(step.op, tuple(step.accumulator_operands)), step.accumulator


def _settled_sites(flights: Flights) -> set[_Site]:
    """Those that may be copied, each time that their op is met."""
    is_settled: dict[_Site, bool] = {}
    for step, in_flight in flights.ahead_of_steps():
        for site, registers in _sites_of(step):
            is_settled[site] = is_settled.get(site, True) and all(
                register not in in_flight for register in registers
            )
    return {
        site
        for site in is_settled
        if is_settled[site]
        and site.operands
        and all(register_fields(site.op.operands[index].type) for index in site.operands)
    }


def _links_of(block: BasicBlock, settled: set[_Site]) -> Iterator[_Links]:
    # The first trip of an unrolled loop, or one call of a function, is cut where it is entered.
    handed_over: dict[Register, _Site] = {}

    def links(
        index: int, sources: Registers, targets: Registers, known: Mapping[Register, _Site]
    ) -> Iterator[_Links]:
        # Only one of the places that take the same value can keep its name.
        pairs = dict(zip(sources, targets, strict=False))
        pairs = {s: target for s, target in pairs.items() if s.origin is not Origin.NOTHING}
        sites = {source: known[source] for source in pairs if source in known}
        yield _Links((block, index), {s: pairs[s] for s in pairs if s not in sites}, {})
        yield _Links((block, index), {s: pairs[s] for s in sites}, sites)

    for index, step in enumerate(block.steps):
        own = {r: site for site, registers in _sites_of(step) if site in settled for r in registers}
        match step:
            case Handover():
                handed_over |= own
            case Mma():
                yield from links(index, step.accumulator, step.results, ChainMap(handed_over, own))
            case Pin():
                yield from links(index, step.sources, step.results, {})
            case Kept():
                yield from links(index, step.sources, step.results, handed_over)
            case Use(op=llvm.BitcastOp() | arith.BitcastOp()):
                yield from links(index, step.reads, step.writes, {})
            case _:
                pass
    for index, edge in enumerate(block.edges, len(block.steps)):
        yield from links(index, edge.sources, edge.merges, handed_over)


def _anchor(site: _Site, place: Place) -> Operation:
    """The copy for a wgmma goes ahead of its whole group if it can, as a pin does."""
    (block, index), anchor = place, site.op
    if index < len(block.steps) and block.steps[index].op is site.op:
        for step in (block.steps[earlier] for earlier in reversed(range(index))):
            if isinstance(step, Commit | Wait):
                break
            if isinstance(step, Fence | Mma):
                if packing_since(step.op, *site) is None:
                    break
                anchor = step.op
    return anchor
