"""Delays the last ops of a loop's body into its next trip.

    for i in range(n):          if n > 0:
        a(i); b(i); c(i)            a(0); b(0)
                                    for i in range(1, n): a(i); c(i - 1); b(i)
                                    c(n - 1)

Unlike `software_pipeline` it predicates nothing, which `ptxas` would not bear for a wgmma.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ..dialects import scf
from .builder import Builder
from .editing import Mapping, clone_slice, erase_unused
from .loops import add_carried, drop_carried, peel_as_it_is
from .queries import is_invariant


class Rotated(NamedTuple):
    loop: scf.ForOp
    inside: list[Operation]
    after: list[Operation]
    """The copies of the delayed ops."""


def rotate(loop: scf.ForOp, delayed: Sequence[Operation], before: Operation) -> Rotated:
    """Each of `delayed`, which have no regions, gets a copy ahead of `before`, and goes unless
    others need it. What they yield must be unused until there. All else is for the caller to know.
    """
    peel_as_it_is(loop, last=False)
    own = {value for op in delayed for value in op.results}
    rows = [row for row in loop.carried() if row.yielded in own]
    first = {row.yielded: row.initial for row in rows}
    for op in reversed(delayed):
        twin = next(first[value].owner for value in op.results if value in first)
        assert isinstance(twin, Operation)
        first |= zip(op.operands, twin.operands, strict=True)
    used = dict.fromkeys(value for op in delayed for value in op.operands)
    inputs = [value for value in used if value not in own and not is_invariant(value, loop)]
    last = add_carried(loop, [first[value] for value in inputs], lambda _: inputs)
    arguments = loop.body.block.args[len(loop.body.block.args) - len(inputs) :]

    def copy(builder: Builder, values: Sequence[SSAValue]) -> tuple[Mapping, list[Operation]]:
        mapping = clone_slice(builder, delayed, dict(zip(inputs, values, strict=True)))
        return mapping, [
            op for old in delayed if isinstance(op := mapping[old.results[0]].owner, Operation)
        ]

    now, inside = copy(Builder.before(before), arguments)
    final, after = copy(Builder.after(loop), last)
    for row in rows:
        row.argument.replace_all_uses_with(now[row.yielded])
        row.result.replace_all_uses_with(final[row.yielded])
    new = drop_carried(loop, rows)
    twins = (first[value].owner for value in own if value in first)
    erase_unused([*delayed, *(op for op in twins if isinstance(op, Operation))])
    return Rotated(new, inside, after)
