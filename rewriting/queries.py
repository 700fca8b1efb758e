"""Questions that a rewrite asks before it changes anything. Each errs on the safe side."""

from collections.abc import Callable, Iterable

from xdsl import traits
from xdsl.ir import Operation, OpResult, SSAValue

from ..ir import effects as fx
from ..ir import interfaces
from ..ir.cfg import ControlFlowGraph
from ..ir.structure import block_of, contains, following, op_of

Filter = Callable[[Operation], bool]
_PINNED = (interfaces.ValueBarrier, interfaces.PlaceDependent, interfaces.Function)


def is_view(op: Operation) -> bool:
    """Whether all it does is to name a part of its operand's memory, or all of it."""
    effects = fx.of(op)
    return isinstance(op, interfaces.TensorView) or (not effects.is_empty and effects.only(fx.View))


def is_pure(op: Operation) -> bool:
    """Whether its results, all that it gives, depend on its operands alone. It may divide by 0."""
    if op.has_trait(traits.IsTerminator) or contains(op, _PINNED):
        return False
    effects = fx.within(op)
    is_placed = any(varies.holds is fx.Id.OTHER for varies in effects.sure(fx.Varies))
    # xDSL's traits know of ops that write into a tensor and have no result.
    return effects.only(fx.INERT) and not is_placed and traits.get_effects(op) == set()


def is_speculatable(op: Operation) -> bool:
    """Whether it is pure and may also run where it would not have, on any operands."""
    return is_pure(op) and (is_view(op) or traits.is_speculatable(op))


def may_write(op: Operation) -> bool:
    """Whether memory may change during `op`: by a write in it, or by others that it waits for."""
    effects = [e for e in fx.within(op).worst_case if not isinstance(e, (*fx.INERT, fx.Read))]
    own = [e for e in effects if isinstance(e, fx.Write) and isinstance(e.buffer, fx.Scratch)]
    hidden = [e for e in effects if isinstance(e, fx.Barrier) and e.hidden]
    return len(effects) > len(own) + len(hidden) or contains(op, interfaces.ValueBarrier)


def may_stop(op: Operation) -> bool:
    """Whether the op after it may never run: by an assertion, a trap, or a loop with no end."""
    return fx.within(op).may(fx.SideEffect) or contains(
        op, (interfaces.WhileLoop, interfaces.Branch)
    )


def used_values(op: Operation) -> list[SSAValue]:
    """Its operands, and the values from outside that its regions use."""
    if not op.regions:
        return list(op.operands)
    return [value for inner in op.walk() for value in inner.operands if is_invariant(value, op)]


def is_invariant(value: SSAValue, loop: Operation) -> bool:
    """Whether `value` is defined outside `loop`, or any other op with regions."""
    owner = op_of(value)
    return owner is None or not loop.is_ancestor(owner) or value.owner is loop


def _closure(roots: Iterable[Operation], step: Callable[[Operation], Iterable[Operation]]):
    """In post-order: each op after all that `step` leads to from it."""
    found: dict[Operation, None] = {}
    entered: set[Operation] = set()
    stack = [(op, False) for op in reversed(list(roots))]
    while stack:
        op, is_done = stack.pop()
        if is_done:
            found[op] = None
        elif op not in entered:
            entered.add(op)
            stack += [(op, True), *((other, False) for other in reversed(list(step(op))))]
    return list(found)


def backward_slice(*values: SSAValue, through: Filter = lambda _: True) -> list[Operation]:
    """The ops that compute `values`, definitions first. It ends at block arguments, and at the
    ops that `through` refuses, which it leaves out."""

    def definers(used: Iterable[SSAValue]) -> list[Operation]:
        return [value.op for value in used if isinstance(value, OpResult) and through(value.op)]

    return _closure(definers(values), lambda op: definers(used_values(op)))


def forward_slice(*values: SSAValue, through: Filter = lambda _: True) -> list[Operation]:
    """The ops that depend on `values`, definitions first. It ends at block arguments.

    An op counts as a user of what the terminators of its regions use.
    """

    def users(defined: Iterable[SSAValue]) -> list[Operation]:
        return [use.operation for value in defined for use in value.uses if through(use.operation)]

    def step(op: Operation) -> list[Operation]:
        outer = op.parent_op()
        # The writes of an `scf.forall` stand inside its terminator.
        if outer is None or not (_is_exit(outer) or (_is_exit(op) and outer.results)):
            return users(op.results)
        return [*users(op.results), *filter(through, [outer])]

    return _closure(users(values), step)[::-1]


def _is_exit(op: Operation) -> bool:
    return op.has_trait(traits.IsTerminator) and op.next_op is None and not op.successors


def dominates(value: SSAValue | Operation, op: Operation) -> bool:
    """Whether `op` may use `value`, or the results of another op, where it stands."""
    home = value.parent if isinstance(value, Operation) else block_of(value)
    definer = value if isinstance(value, Operation) else value.owner
    inner = op
    while home is not None and inner.parent_region() is not home.parent:
        outer = inner.parent_op()
        if outer is None or outer.has_trait(traits.IsolatedFromAbove, value_if_unregistered=False):
            return False
        inner = outer
    if home is None or home.parent is None or (block := inner.parent) is None:
        return False
    if block is home:
        return not isinstance(definer, Operation) or inner in following(definer)
    parents = ControlFlowGraph(home.parent).dominators
    while block is not home and parents.get(block, block) is not block:
        block = parents[block]
    return block is home
