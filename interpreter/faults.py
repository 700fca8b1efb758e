"""What ends a run."""

from collections.abc import Sequence
from enum import StrEnum

from xdsl.ir import Operation

from ..syntax.diagnostics import DiagnosticError, about


class Kind(StrEnum):
    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    RACE = "race"
    IN_FLIGHT = "in-flight"
    UNDEFINED = "undefined"
    OVERFLOW = "overflow"
    DEADLOCK = "deadlock"
    SCHEDULES = "schedules"
    ASSERTION = "assertion"
    ASSUMPTION = "assumption"
    UNFINISHED = "unfinished"
    """A release leaves out a TMA store. Only a reader, on a real launch, makes that a race."""
    EARLY = "early"
    """An access comes before the wait for the previous grid, which may or may not write there."""
    BUDGET = "budget"
    NO_MEANING = "no-meaning"


Program = tuple[int, int, int]


class Fault(DiagnosticError):
    """Something that a kernel did wrong, or that keeps it from being run."""

    def __init__(
        self,
        kind: Kind,
        op: Operation,
        message: str,
        program: Program | None = None,
        notes: Sequence[tuple[Operation, str] | str] = (),
        cure: str = "",
    ) -> None:
        where = "" if program is None else f", in program {program}"
        super().__init__(
            about(op, "error", message + where, [*notes, *[f"cure: {cure}"] * bool(cure)])
        )
        self.kind = kind
        self.op = op
        self.message = message
        self.program = program
        self.notes = list(notes)
        self.cure = cure
        self.threads: tuple[int, int] | None = None
        """Of a race: that of `op`, and the other."""


class NoMeaning(Exception):
    """The op in hand, or this form of it, is not one that the interpreter can run."""


class WrongArguments(ValueError):
    """A launch does not fit the kernel."""
