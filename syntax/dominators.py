"""The dominator tree of a region's blocks, without recursion."""

from xdsl.ir import Block, Region


def _successors(block: Block) -> list[Block]:
    return [] if block.last_op is None else list(block.last_op.successors)


def reverse_post_order(region: Region) -> list[Block]:
    """The blocks that can be reached from the entry."""
    if (entry := region.first_block) is None:
        return []
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, _successors(entry))]
    while stack:
        pending = stack[-1][1]
        if not pending:
            order.append(stack.pop()[0])
        elif (successor := pending.pop()) not in seen and successor.parent is region:
            seen.add(successor)
            stack.append((successor, _successors(successor)))
    return order[::-1]


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """The children of each reachable block, by the algorithm of Cooper, Harvey and Kennedy."""
    order = reverse_post_order(region)
    number = {block: index for index, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for block in order:
        for successor in _successors(block):
            if successor in number:
                predecessors[number[successor]].append(number[block])
    parents = {0: 0}
    changed = True
    while changed:
        changed = False
        for index in range(1, len(order)):
            # Latest first: many exits to one block then climb the tree only once in all.
            common, *others = (each for each in reversed(predecessors[index]) if each in parents)
            for other in others:
                while common != other:
                    common, other = min(common, other), parents[max(common, other)]
            changed |= parents.get(index) != common
            parents[index] = common
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for index in range(1, len(order)):
        children[order[parents[index]]].append(order[index])
    return children
