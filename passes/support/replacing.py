"""Small steps that rewrites of regions share."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Block, Operation, SSAValue


def replace_values(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
    for value, replacement in zip(old, new, strict=True):
        value.replace_all_uses_with(replacement)


def take_body(block: Block, arguments: Sequence[SSAValue]) -> list[Operation]:
    """Detaches the ops of `block` but its terminator, with `arguments` in place of its own."""
    replace_values(block.args, arguments)
    ops = list(block.ops)[:-1]
    for op in ops:
        op.detach()
    return ops


def insert_before(anchor: Operation, ops: Sequence[Operation]) -> None:
    assert anchor.parent is not None
    anchor.parent.insert_ops_before(ops, anchor)
