"""Applies patterns until none matches, and says why they declined or would not stop."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager

from xdsl.ir import Operation, Region
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern
from xdsl.utils.worklist import Worklist

from ..ir.refusal import Refusal
from ..syntax.diagnostics import DiagnosticError, about, remark

Pattern = RewritePattern | Callable[[Operation], bool | None]
"""A function changes the IR as it likes, and says whether it has. Either may raise Refusal."""

_REWRITES_PER_OP = 10
"""More than this, on average, is taken for patterns that undo each other."""
_RECENT = 32


def _explain(op: Operation, outcome: str, refusal: Refusal) -> None:
    culprit = refusal.culprit
    notes = [] if culprit is None or culprit is op else [(culprit, "because of this op")]
    remark(op, f"{outcome}: {refusal}", notes)


@contextmanager
def explained(op: Operation, outcome: str) -> Generator[None]:
    """Turns a refusal in the block into a remark at `op`."""
    try:
        yield
    except Refusal as refusal:
        _explain(op, outcome, refusal)


def _name_of(pattern: Pattern) -> str:
    return getattr(pattern, "__name__", type(pattern).__name__)


class NoConvergence(DiagnosticError):
    """`patterns` are those that fired last, the very last first, and `op` is where that was."""

    def __init__(self, patterns: list[Pattern], op: Operation):
        names = ", ".join(f"'{_name_of(pattern)}'" for pattern in patterns)
        super().__init__(about(op, "error", f"these patterns never stop matching: {names}"))
        self.patterns, self.op = patterns, op


def apply_patterns(
    root: Operation,
    patterns: Iterable[Pattern],
    *,
    max_rounds: int = 32,
    after_round: Callable[[Region], bool] = lambda _: False,
) -> bool:
    """Offers each op inside `root` to the patterns in turn, until a whole round changes nothing.

    Says whether anything changed. Raises NoConvergence after `max_rounds` rounds, or ten rewrites
    for each op. `after_round` may change the IR too, and says whether it has.
    """
    driver = _Driver(list(patterns), root, max_rounds)
    walker = PatternRewriteWalker(
        driver, post_walk_func=lambda r, _: driver.count() | after_round(r)
    )
    walker._worklist = _Attached(root)  # pyright: ignore[reportPrivateUsage]
    for region in root.regions:
        walker.rewrite_region(region)
    if driver.fault is not None:
        raise driver.fault
    for (op, pattern), refusal in driver.refusals.items():
        if root.is_ancestor(op):
            _explain(op, f"'{_name_of(driver.patterns[pattern])}' declined", refusal)
    return bool(driver.recent)


class _Attached(Worklist[Operation]):
    """Skips the ops that a pattern has erased without telling the rewriter."""

    def __init__(self, root: Operation):
        super().__init__()
        self._root = root

    def __bool__(self) -> bool:
        while super().__bool__():
            if self._root.is_ancestor(op := self.pop()):
                self.push(op)
                return True
        return False


class _Driver(RewritePattern):
    def __init__(self, patterns: list[Pattern], root: Operation, rounds: int):
        self.patterns, self._rounds = patterns, rounds
        self._rewrites = 100 + _REWRITES_PER_OP * sum(1 for _ in root.walk())
        self.recent: deque[int] = deque(maxlen=_RECENT)
        self._fired_in_round = 0
        self.refusals: dict[tuple[Operation, int], Refusal] = {}
        self.fault: NoConvergence | None = None
        self._last = root

    def count(self) -> bool:
        self._rounds -= 1
        if self._rounds <= 0 and self._fired_in_round:
            self._give_up()
        self._fired_in_round = 0
        return False

    def _give_up(self) -> None:
        # Two patterns may take turns from round to round.
        recent = list(reversed(self.recent))[: max(self._fired_in_round, 8)]
        culprits = [self.patterns[index] for index in dict.fromkeys(recent)]
        self.fault = self.fault or NoConvergence(culprits, self._last)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        for index, pattern in enumerate(self.patterns if self.fault is None else ()):
            try:
                if isinstance(pattern, RewritePattern):
                    pattern.match_and_rewrite(op, rewriter)
                elif pattern(op):
                    rewriter.has_done_action = True
            except Refusal as refusal:
                self.refusals[op, index] = refusal
                continue
            self.refusals.pop((op, index), None)
            if rewriter.has_done_action:
                self.recent.append(index)
                self._last, self._fired_in_round = op, self._fired_in_round + 1
                self._rewrites -= 1
                if self._rewrites < 0:
                    self._give_up()
                return
