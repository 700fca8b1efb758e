"""What an op, with all that is nested in it, reads and writes."""

from xdsl.ir import Operation, SSAValue

from ..dialects import effects as fx
from .alias import Aliases


def accesses_of(op: Operation) -> tuple[fx.Access, ...] | None:
    """The accesses that `op` and the ops in it declare. `None`: it may touch anything.

    What is done to an mbarrier counts as an access to its buffer.
    """
    found: list[fx.Access] = []
    for nested in op.walk():
        effects = fx.effects_of(nested)
        if effects is None or any(isinstance(effect, fx.Call) for effect in effects):
            return None
        for effect in effects:
            if isinstance(effect, fx.Access):
                found.append(effect)
                if isinstance(effect.until, fx.Signal):
                    found.append(fx.Update(effect.until.mbarrier.buffer))
            elif isinstance(effect, fx.MBarrierWait):
                found.append(fx.Read(effect.mbarrier.buffer))
            elif isinstance(effect, fx.MBarrierAction):
                kind = fx.Update if isinstance(effect, fx.MBarrierArrive) else fx.Write
                found.append(kind(effect.mbarrier.buffer))
    return tuple(found)


def may_read(op: Operation, buffer: SSAValue, aliases: Aliases | None = None) -> bool:
    """Whether `op` may read a byte of `buffer`."""
    return _may_access(op, buffer, (fx.Read, fx.Update), aliases or Aliases(op))


def may_write(op: Operation, buffer: SSAValue, aliases: Aliases | None = None) -> bool:
    """Whether `op` may write a byte of `buffer`."""
    return _may_access(op, buffer, (fx.Write,), aliases or Aliases(op))


def _may_access(
    op: Operation, buffer: SSAValue, kinds: tuple[type[fx.Access], ...], aliases: Aliases
) -> bool:
    accesses = accesses_of(op)
    return accesses is None or any(
        isinstance(access, kinds) and aliases.may_reach(access, buffer) for access in accesses
    )
