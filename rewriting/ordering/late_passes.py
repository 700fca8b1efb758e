"""The orderings that Triton's late passes give only by chance."""

from xdsl.ir import Operation

from ...analysis.ordering.barriers import BarrierRules
from ...analysis.ordering.builder import build_graph
from ...analysis.ordering.graph import Access
from ...analysis.ordering.rules import Fact, Verdict
from ...ir import effects as fx
from ...ir.program import Program
from ...ir.release import Release, is_since
from .barriers import insert_barriers
from .fences import insert_fences


def add_what_triton_may_miss(root: Operation) -> None:
    programs = Program.for_each_release(root)
    if not is_since(Release.V3_9, root):
        for program in reversed(programs):
            insert_barriers(root, _BlindSpots(build_graph(root, program), cautious=False), {})
    insert_fences(root, programs, explains_absence=False)


class _BlindSpots(BarrierRules):
    """Until 3.9 any barrier after a wgmma counts, even one ahead of its wait. Until 3.8 none is
    added for tensor memory."""

    def verdict(self, fact: Fact, access: Access) -> Verdict:
        first = fact.access.traits
        is_missed = first.queue is fx.Queue.WGMMA or (
            first.space is fx.Space.TENSOR
            and not is_since(Release.V3_8, first.group.kernel.function)
        )
        return super().verdict(fact, access) if is_missed else Verdict.UNRELATED
