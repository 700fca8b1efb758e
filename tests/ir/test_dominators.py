from hypothesis import given
from hypothesis import strategies as st

from warploom.dialects.registry import new_context
from warploom.ir.cfg import ControlFlowGraph
from warploom.syntax.text import parse

BLOCKS = 7


def reachable(edges, without=None):
    seen, pending = set(), [0]
    while pending:
        if (block := pending.pop()) not in seen and block != without:
            seen.add(block)
            pending += edges[block]
    return seen


@given(st.lists(st.lists(st.integers(1, BLOCKS - 1), max_size=3), min_size=BLOCKS, max_size=BLOCKS))
def test_a_block_dominates_those_that_cannot_be_reached_without_it(edges):
    targets = [str([f"^b{n}" for n in ns]).replace("'", "") if ns else "" for ns in edges]
    body = "".join(f'^b{n}: "x.branch"(){to} : () -> ()\n' for n, to in enumerate(targets))
    module = parse(
        f'"x.op"() ({{ {body} }}) : () -> ()', context=new_context(allow_unregistered=True)
    )
    region = module.ops.first.regions[0]
    blocks, children = list(region.blocks), ControlFlowGraph(region).dominator_tree()

    def subtree(block):
        return {blocks.index(block)}.union(*map(subtree, children[block]))

    assert {blocks.index(block) for block in children} == reachable(edges)
    for block in children:
        assert subtree(block) == reachable(edges) - reachable(edges, blocks.index(block))
