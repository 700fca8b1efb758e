"""Bisects a row of versions, of which some may not be comparable."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Literal, NamedTuple

Compare = Callable[[int, int], bool | None]
"""Whether an earlier and a later version differ. None if they cannot be compared."""


class Finding(NamedTuple):
    verdict: Literal["same", "different", "unknown"]
    start: int
    """The versions before this one could not be compared."""
    good: int
    """The last that is known to agree with `start`."""
    bad: int | None = None
    """The first that is known to differ from it. Those since `good` could not be compared."""


def search(count: int, differ: Compare) -> Finding:
    """A difference that a later pass takes back does not count."""
    start, end = 0, count - 1
    if differ(start, end) is None:
        # Triton's front end and its last passes each have ops that the others lack.
        anchors = (each for each in (end, start, count // 2) if differ(each, each) is not None)
        if (anchor := next(anchors, None)) is None:
            return Finding("unknown", 0, 0)
        start = bisect_left(range(anchor), True, key=lambda i: differ(i, anchor) is not None)
        later = range(anchor + 1, count)
        end = anchor + bisect_left(later, True, key=lambda i: differ(anchor, i) is None)
        if start == end or differ(start, end) is None:
            return Finding("unknown", 0, 0)
    if not differ(start, end):
        return Finding("same", start, end)
    good, bad, skipped = start, end, set[int]()
    while untried := [each for each in range(good + 1, bad) if each not in skipped]:
        middle = untried[len(untried) // 2]
        if (differs := differ(start, middle)) is None:
            skipped.add(middle)
        elif differs:
            bad = middle
        else:
            good = middle
    return Finding("different", start, good, bad)
