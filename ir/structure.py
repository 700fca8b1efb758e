"""Where ops and values stand: their neighbours, their ancestors and their functions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from xdsl.dialects.builtin import IntegerAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import ConstantLike

from .interfaces import Elementwise, Function, LaunchQuery


def name_of(op: Operation) -> str:
    """The name in the text, also of an op that no dialect defines."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


def op_of(value: SSAValue) -> Operation | None:
    """The op that has `value` as a result, or as an argument of one of its blocks."""
    owner = value.owner
    return owner.parent_op() if isinstance(owner, Block) else owner


def is_constant(op: Operation | Block) -> bool:
    return isinstance(op, Operation) and op.has_trait(ConstantLike, value_if_unregistered=False)


def is_elementwise(op: Operation) -> bool:
    """Whether each element of its one result depends on the same element of its operands."""
    return isinstance(op, Elementwise) and len(op.results) == 1


def integer_constant(value: SSAValue | int) -> int | None:
    """The scalar that a constant of any dialect holds, as it is written."""
    if isinstance(value, int):
        return value
    held = value.owner.properties.get("value") if isinstance(value.owner, Operation) else None
    return held.value.data if isinstance(held, IntegerAttr) and is_constant(value.owner) else None


def users(value: SSAValue) -> list[Operation]:
    return list(dict.fromkeys(use.operation for use in value.uses))


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first, up to but without its function."""
    while (parent := op.parent_op()) is not None and not isinstance(parent, Function):
        yield (op := parent)


def ancestor_in(block: Block | None, op: Operation) -> Operation | None:
    """The op of `block` that is or holds `op`."""
    return next((found for found in (op, *ancestors(op)) if found.parent is block), None)


def is_structured_in(block: Block | None, op: Operation) -> bool:
    """Whether `op` is in `block`, or is reached from there with no branch between blocks."""
    for inner in (op, *ancestors(op)):
        if inner.parent is block:
            return True
        if (region := inner.parent_region()) is None or len(region.blocks) > 1:
            break
    return False


def following(op: Operation) -> Iterator[Operation]:
    while op.next_op is not None:
        yield (op := op.next_op)


def preceding(op: Operation) -> Iterator[Operation]:
    while op.prev_op is not None:
        yield (op := op.prev_op)


def ops_between(first: Operation, last: Operation | None) -> list[Operation]:
    """Without the two. If `last` does not follow in the block, all that do."""
    return list(takewhile(lambda op: op is not last, following(first)))


def last_around(start: Operation, ops: Iterable[Operation]) -> Operation:
    """The last op from `start` on in its block that is or holds one of `ops`, or else `start`.

    Those of `ops` that are in that block must not come before `start`.
    """
    left = {ancestor_in(start.parent, op) for op in ops} - {None, start}
    last = start
    while left and last.next_op is not None:
        last = last.next_op
        left.discard(last)
    return last


def contains(op: Operation, kind: type | tuple[type, ...]) -> bool:
    """Whether `op`, or one at any depth in it, has such a class or interface."""
    return any(isinstance(inner, kind) for inner in op.walk())


def children(op: Operation) -> list[Operation]:
    return [inner for region in op.regions for block in region.blocks for inner in block.ops]


def enclosing_function(op: Operation) -> Operation:
    """The function around `op`, or else the outermost op."""
    while not isinstance(op, Function) and (parent := op.parent_op()) is not None:
        op = parent
    return op


def is_kernel(op: Operation) -> bool:
    return isinstance(op, Function) and op.is_kernel


def is_private(op: Operation) -> bool:
    return isinstance(op, Function) and op.is_private


def is_triton(op: Operation) -> bool:
    return isinstance(op, Function) and op.IS_TRITON


def block_size(op: Operation) -> tuple[int, ...] | None:
    return op.block_size if isinstance(op, Function) else None


def upper_bound(op: Operation | Block) -> int | None:
    """What an id or a size of the launch is promised to stay within."""
    bound = op.properties.get("upper_bound") if isinstance(op, LaunchQuery) else None
    return bound.value.data if isinstance(bound, IntegerAttr) else None


def body_ops(function: Operation) -> list[Operation]:
    """The ops in `function` in the order of the text, less the insides of other functions."""
    found: list[Operation] = []
    stack = children(function)[::-1]
    while stack:
        found.append(op := stack.pop())
        if op.regions and not isinstance(op, Function):
            stack += reversed(children(op))
    return found


def spans(ops: list[Operation]) -> tuple[dict[Operation, int], dict[Operation, int]]:
    """For ops in the order of the text: the position of each, and of the last one inside it."""
    first = {op: position for position, op in enumerate(ops)}
    last = dict(first)
    for op in reversed(ops):
        if (parent := op.parent_op()) is not None and parent in last:
            last[parent] = max(last[parent], last[op])
    return first, last


def symbol_users(module: Operation) -> dict[str, list[Operation]]:
    """Calls, ops that take an address, and unknown ops alike. A launch names a nested symbol."""
    users: dict[str, list[Operation]] = defaultdict(list)
    for op in module.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            if isinstance(attribute, SymbolRefAttr) and not attribute.nested_references.data:
                users[attribute.root_reference.data].append(op)
    return dict(users)
