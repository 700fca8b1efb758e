"""Delta debugging over each kind of edit in turn, until no single edit is accepted."""

from collections.abc import Callable, Collection
from hashlib import blake2b
from itertools import cycle
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...ir.structure import is_constant, name_of
from ...syntax.diagnostics import DiagnosticError, collect
from ...syntax.source import origin_of, surroundings_of
from ...syntax.text import to_text
from ...syntax.verifier import verify
from .draft import Draft
from .steps import STEPS, Step


class Candidate(NamedTuple):
    """What a test judges. The module is read from the text, so a verdict holds for the file."""

    text: str
    module: ModuleOp
    offsets: dict[Operation, int]
    """Where in the input each op stood that was there."""

    @property
    def op_count(self) -> int:
        return sum(1 for _ in self.module.walk()) - 1


def offset_of(op: Operation) -> int | None:
    return None if (origin := origin_of(op)) is None else origin.offset


def _size(module: ModuleOp) -> tuple[int, ...]:
    """Only a smaller draft is tried, so the search ends. An op may give way to many constants."""
    ops, blocks = list(module.walk()), list(module.walk_blocks())
    return (
        sum(not is_constant(op) for op in ops),
        len(ops),
        sum(len(op.results) for op in ops) + sum(len(block.args) for block in blocks),
        sum(len(op.operands) + len(op.successors) for op in ops),
    )


class Reducer:
    def __init__(
        self, module: ModuleOp, read: Callable[[str], ModuleOp], pinned: Collection[Operation] = ()
    ) -> None:
        """`read` parses and verifies. No draft that lacks one of the `pinned` ops is tested.

        Raises DiagnosticError if `module` does not read back as it is printed.
        """
        self._module, self._read = module, read
        self._pinned = {offset for offset in map(offset_of, pinned) if offset is not None}
        surroundings = surroundings_of(module)
        self._has_locations = surroundings is not None and surroundings.has_locations
        self._seen: set[bytes] = set()
        self.best = self._candidate(module, to_text(module))
        self.tests = 0

    def _candidate(self, module: ModuleOp, text: str) -> Candidate:
        again = self._read(text)
        pairs = zip(module.walk(), again.walk(), strict=False)
        offsets = ((new, offset_of(old)) for old, new in pairs)
        return Candidate(text, again, {op: at for op, at in offsets if at is not None})

    def run(
        self, is_interesting: Callable[[Candidate], bool], tried: Callable[[str], object]
    ) -> None:
        """`best` is interesting at all times. `tried` gets the step's name after each draft."""
        idle = 0
        self._seen.clear()
        for step in cycle(STEPS):
            idle = 0 if self._exhaust(step, is_interesting, tried) else idle + 1
            if idle == len(STEPS):
                return

    def _exhaust(
        self,
        step: Step,
        is_interesting: Callable[[Candidate], bool],
        tried: Callable[[str], object],
    ) -> bool:
        """From the end, since a user must go before what it uses."""
        start = self.best
        end = count = len(self._edits(step)[1])
        chunk, chunks = count if step.is_joint else 1, 1
        while end > 0:
            draft, edits = self._edits(step)
            end = min(end, count := len(edits))
            for edit in reversed(edits[max(end - chunk, 0) : end]):
                edit()
            draft.finish()
            self._offer(draft, step.sweeps, is_interesting)
            tried(step.name)
            end -= chunk
            if end <= 0 and chunk > 1 and (chunks := 2 * chunks) <= step.most_chunks:
                end, chunk = count, (min(chunk, count) + 1) // 2
        return self.best is not start

    def _edits(self, step: Step) -> tuple[Draft, list[Callable[[], object]]]:
        draft = Draft(self._module, self._pinned, self._has_locations)
        return draft, list(step.edits(draft))

    def _offer(
        self, draft: Draft, sweeps: bool, is_interesting: Callable[[Candidate], bool]
    ) -> None:
        module = draft.module
        if not self._pinned.issubset(map(offset_of, module.walk())):
            return
        try:
            with collect(remarks=False):
                verify(module)
                if sweeps:
                    draft.sweep()
                if (size := _size(module)) > (limit := _size(self._module)):
                    return
                text = to_text(module, locations=None if draft.has_locations else False)
                digest = blake2b(text.encode("utf-8", "surrogateescape")).digest()
                if digest in self._seen or (size == limit and len(text) >= len(self.best.text)):
                    return
                self._seen.add(digest)
                candidate = self._candidate(module, text)
        except DiagnosticError:
            return
        # An edit to a region that the op's text leaves out does not last.
        if list(map(name_of, candidate.module.walk())) != list(map(name_of, module.walk())):
            return
        self.tests += 1
        if is_interesting(candidate):
            self._module, self._has_locations = module, draft.has_locations
            self.best = candidate
