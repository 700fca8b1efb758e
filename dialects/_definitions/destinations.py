"""Ops that write into a destination: in place for a memref, as a new value for a tensor."""

from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation, SSAValue
from xdsl.irdl import traits_def
from xdsl.traits import EffectInstance, MemoryEffect

from ...ir import effects as fx
from ...ir.types import is_memref
from ..memref.spaces import space_of
from .checks import require_types
from .op import Op
from .text_ops import UNSTATED, DeclaringTextOp


def buffer_effects(read: Iterable[SSAValue], written: Iterable[SSAValue]) -> Iterator[fx.Effect]:
    """Reads and writes of those values that are memrefs."""
    for kind, values in ((fx.Read, read), (fx.Write, written)):
        yield from (kind(value, space_of(value.type)) for value in values if is_memref(value.type))


class WritesSharedOutput(MemoryEffect):
    """In `scf.forall.in_parallel` the op has no result, and yet it must not be erased."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        return set() if op.results else None


class DestinationOp(Op):
    """It may read any operand, and has a result for each destination that is not a memref."""

    traits = traits_def(fx.Declared())

    @property
    def destinations(self) -> Sequence[SSAValue]:
        raise NotImplementedError

    def effects(self) -> Iterator[fx.Effect]:
        return buffer_effects(self.operands, self.destinations)

    def verify_(self) -> None:
        updated = [value.type for value in self.destinations if not is_memref(value.type)]
        require_types(self.result_types, updated, "the results")


class DestinationTextOp(DeclaringTextOp):
    """It reads its buffers. With no results it writes them too: those in `outs`, if it says so."""

    def effects(self) -> Iterator[fx.Effect]:
        if any(value.type is UNSTATED for value in self.operands):
            yield fx.Unknown()
        written = () if self.results else self.operands_after("outs(") or self.operands
        yield from buffer_effects(self.operands, written)
        yield fx.SideEffect()
