"""What an op, with all that is nested in it, reads and writes."""

from xdsl.ir import Operation

from ...ir import effects as fx


def accesses_of(op: Operation) -> list[fx.Access] | fx.Unknown:
    """What is done to an mbarrier counts as an access to its buffer."""
    if (effects := fx.within(op)).is_opaque:
        return fx.Unknown()
    found: list[fx.Access] = []
    for effect in effects.sure():
        if isinstance(effect, fx.Access):
            found.append(effect)
            if isinstance(effect.until, fx.Signal):
                found.append(fx.Update(effect.until.mbarrier.buffer))
        elif isinstance(effect, fx.MBarrierWait):
            found.append(fx.Read(effect.mbarrier.buffer))
        elif isinstance(effect, fx.MBarrierAction):
            kind = fx.Update if isinstance(effect, fx.MBarrierArrive) else fx.Write
            found.append(kind(effect.mbarrier.buffer))
    return found
