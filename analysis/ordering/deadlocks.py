"""Where a new barrier could hang a kernel.

If some threads wait for a signal that others give further down, all run side by side until the
last such signal. A barrier in that stretch would hold the givers back for the waiters.
"""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from ..memory.places import Argument
from .graph import Access, Graph, Group, Mode, Node

_WAITS = (Mode.LONE_WAIT, Mode.MEET)
_SIGNALS = (Mode.ARRIVE, Mode.ANNOUNCE, Mode.COMPLETE, Mode.MEET)


@dataclass
class _Channel:
    """What some threads do to one mbarrier buffer."""

    waits: list[Node] = field(default_factory=list[Node])
    signals: list[Node] = field(default_factory=list[Node])
    owners: set[Hashable] = field(default_factory=set[Hashable])


class Stretches:
    def __init__(self, graph: Graph):
        self.first_waits: list[Node] = []
        spans: dict[Group, list[tuple[int, int]]] = {}
        starts = {node.loops[0]: node.index for node in reversed(graph.nodes) if node.loops}
        ends = {node.loops[0]: node.index for node in graph.nodes if node.loops}
        for group, channel in _channels(graph):
            # A thread that waits for its own signal has given it already.
            is_private = len(channel.owners) == 1 and None not in channel.owners
            if channel.waits and channel.signals and not is_private:
                start = min(starts[n.loops[0]] if n.loops else n.index for n in channel.waits)
                end = max(ends[n.loops[0]] if n.loops else n.index for n in channel.signals)
                spans.setdefault(group, []).append((start, end))
                self.first_waits.append(channel.waits[0])
        self._starts: dict[Group, list[int]] = {}
        self._reach: dict[Group, list[int]] = {}
        for group, found in spans.items():
            found.sort()
            self._starts[group] = [start for start, _ in found]
            self._reach[group] = list(accumulate((end for _, end in found), max))

    def admit_barrier(self, gap: Node) -> bool:
        """Whether all threads of the group are sure to get to `gap`, and to get past it."""
        begun = bisect_right(self._starts.get(gap.group, []), gap.index)
        return not gap.is_divergent and (not begun or self._reach[gap.group][begun - 1] < gap.index)


def _channels(graph: Graph) -> Iterator[tuple[Group, _Channel]]:
    uses = [(n, access) for n in graph.nodes for access in n.accesses if _is_by_some(n, access)]
    # One mbarrier that cannot be traced may be any of them.
    untraced = {node.group for node, access in uses if not _is_traced(access)}
    channels: dict[tuple[Group, Hashable], _Channel] = {}
    for node, access in uses:
        buffer = access.place.buffer
        key = node.group, None if node.group in untraced or buffer is None else buffer.name
        channel = channels.setdefault(key, _Channel())
        channel.owners.add(access.traits.owner)
        channel.waits += [node] * (access.traits.mode in _WAITS)
        channel.signals += [node] * (access.traits.mode in _SIGNALS)
    return ((group, channel) for (group, _), channel in channels.items())


def _is_by_some(node: Node, access: Access) -> bool:
    mode = access.traits.mode
    if mode is Mode.MEET:
        return node.is_divergent
    return mode is Mode.LONE_WAIT or (mode in _SIGNALS and access.traits.is_partial)


def _is_traced(access: Access) -> bool:
    buffer = access.place.buffer
    return buffer is not None and not isinstance(buffer.name, Argument)
