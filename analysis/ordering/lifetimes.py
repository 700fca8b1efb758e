"""Where each buffer is last touched.

Past that point it no longer matters which buffer a fact is about, only which bytes. So the facts
about dead buffers merge, and a long function does not pile them up.
"""

from collections.abc import Hashable

from ..memory.places import Buffer, Place
from .graph import Access, Graph, Kernel, Node, Release


class Lifetimes:
    def __init__(self, graph: Graph):
        self._graph = graph
        self._ends: dict[Hashable, int] = {}
        self._retired: dict[Access, Access] = {}
        self._endless: set[Kernel] = set()
        # Facts flow back to earlier nodes only within a loop or among concurrent regions, or else
        # by a signal that a wait anywhere in the kernel may receive.
        loop_ends = {node.loops[0]: node.index for node in graph.nodes if node.loops}
        horizon = 0
        for node in reversed(graph.nodes):
            horizon = horizon if node.is_concurrent else node.index
            end = max(horizon, loop_ends[node.loops[0]] if node.loops else 0)
            for access in node.accesses:
                if (buffer := access.place.buffer) is not None:
                    self._ends[buffer.name] = max(end, self._ends.get(buffer.name, 0))
            if not node.is_concurrent and _signals_own_group(node):
                self._endless.add(node.group.kernel)

    def at(self, node: Node, access: Access) -> Access:
        """`access`, or one that conflicts with just the same accesses from `node` on."""
        buffer = access.place.buffer
        if buffer is None or node.index <= self._ends.get(buffer.name, node.index):
            return access
        if not buffer.is_local or node.group.kernel in self._endless:
            return access
        if access not in self._retired:
            dead = Buffer(("dead", buffer.offset, buffer.size), buffer.offset, buffer.size)
            self._retired[access] = self._graph.access(access.traits, Place(dead))
        return self._retired[access]


def _signals_own_group(node: Node) -> bool:
    if not isinstance(act := node.act, Release):
        return False
    return act.reaches_own_group or act.is_deferred or node.group.kernel.spans_ctas
