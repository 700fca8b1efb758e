"""What the checker reports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.tt import Release

Stage = Literal["ttgir", "synced"]


class Kind(StrEnum):
    MISSING_BARRIER = "missing-barrier"
    MISSING_FENCE = "missing-fence"
    IN_FLIGHT = "in-flight"
    STALE_PARITY = "stale-parity"
    BYTE_COUNT = "byte-count"
    MBARRIER_LIFETIME = "mbarrier-lifetime"
    MBARRIER_PHASE = "mbarrier-phase"
    DEADLOCK = "deadlock"
    OUT_OF_RANGE = "out-of-range"
    UNDECIDED = "undecided"
    ASSUMPTION = "assumption"


class Undecided(Exception):
    """The checker cannot go on past `op`."""

    def __init__(self, op: Operation, reason: str) -> None:
        self.op = op
        self.reason = reason


class Event(NamedTuple):
    """One step of a run, as a timeline shows it."""

    lane: str
    op: Operation
    category: Literal["access", "async", "barrier", "fence", "wait", "signal"]
    text: str


@dataclass
class Finding:
    kind: Kind
    op: Operation
    message: str
    notes: list[tuple[Operation, str]] = field(default_factory=lambda: [])
    cure: str = ""
    witness: str = ""
    is_certain: bool = True
    timeline: list[Event] = field(default_factory=lambda: [])
    marked: list[int] = field(default_factory=lambda: [])
    """Positions in `timeline`: of the step at fault, then of the one that it races with."""
    releases: tuple[Release, ...] = ()
    """Those under which it is found, if the module may also be from others."""
    variants: list[Finding] = field(default_factory=lambda: [])
    """The op's other faults, or those that lie behind it. One is shown if this one is silenced."""

    def stand_for(self, others: Iterable[Finding]) -> None:
        kept: dict[tuple[Kind, Operation | None], Finding] = {}
        for each in (self, *sorted([*self.variants, *others], key=lambda f: not f.is_certain)):
            kept.setdefault((each.kind, each.notes[0][0] if each.notes else None), each)
        self.variants = list(kept.values())[1:]

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "error" if self.is_certain else "warning"


class Signature(NamedTuple):
    """What a stated fact may name."""

    kernel: str
    arguments: tuple[tuple[str, ...], ...] = ()
    """The names of each integer argument, the best first."""


@dataclass
class Report:
    """The outcome for one kernel."""

    name: str
    op: Operation
    stage: Stage
    runs: int = 0
    findings: list[Finding] = field(default_factory=lambda: [])
    timeline: list[Event] = field(default_factory=lambda: [])
    """Of a typical run."""
    signature: Signature = field(default=Signature(""))
    """Filled in only if facts are stated."""
    mend: Callable[[Mapping[SSAValue, int]], Mapping[SSAValue, int]] | None = None
    """Moves numbers for the arguments to nearby ones that satisfy the facts."""
