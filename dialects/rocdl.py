"""What the ops of MLIR's `rocdl` dialect do, in which IREE's dispatches for AMD end.

All of them are kept as text.
"""

from collections.abc import Iterator
from typing import ClassVar

from ..ir import effects as fx
from ..ir import interfaces
from ._definitions.text_ops import DeclaringTextOp, LaneExchange, SchedulingHint
from .llvm import FenceOp


class _WorkitemId(DeclaringTextOp):
    MNEMONICS: ClassVar = ("workitem.id.",)

    def effects(self) -> Iterator[fx.Effect]:
        ids = {"x": fx.Id.THREAD_X, "y": fx.Id.THREAD_Y, "z": fx.Id.THREAD_Z}
        return (fx.Varies(id, ids.get(self.mnemonic[-1], fx.Id.OTHER)) for id in self.results)


class _WorkgroupId(DeclaringTextOp, interfaces.LaunchQuery):
    MNEMONICS: ClassVar = ("workgroup.id.",)
    QUANTITY: ClassVar = interfaces.Quantity.PROGRAM_ID

    @property
    def grid_axis(self) -> int:
        return max("xyz".find(self.mnemonic[-1]), 0)


class _Barrier(DeclaringTextOp):
    """The waves meet in it. It takes the fences around it to order their accesses."""

    MNEMONICS: ClassVar = ("s.barrier", "barrier")

    def effects(self) -> Iterator[fx.Effect]:
        if self.mnemonic not in self.MNEMONICS:
            yield fx.Unknown()
        elif self.mnemonic == "barrier":
            yield fx.Barrier()
        else:
            is_fenced = isinstance(self.prev_op, FenceOp) and isinstance(self.next_op, FenceOp)
            yield fx.Barrier(orders=fx.Space.SHARED if is_fenced else fx.Space.NONE)


class _BufferResource(DeclaringTextOp):
    MNEMONICS: ClassVar = ("make.buffer.rsrc",)

    def effects(self) -> Iterator[fx.Effect]:
        return map(fx.View, self.results, self.operands)


class _TransposingRead(DeclaringTextOp):
    MNEMONICS: ClassVar = ("ds.read.tr", "ds.load.tr")

    def effects(self) -> Iterator[fx.Effect]:
        bits = self.mnemonic.rpartition(".b")[2]
        size = int(bits) // 8 if bits.isdigit() else None
        yield from (fx.Read(pointer, size=size) for pointer in self.operands)
        yield from map(fx.Varies, self.results)


class _Exchange(LaneExchange):
    MNEMONICS: ClassVar = (
        *("mfma.", "smfmac.", "wmma.", "swmmac.", "ds_swizzle", "ds_bpermute", "update.dpp"),
        *("permlane", "readlane", "readfirstlane", "ballot", "mbcnt."),
    )


class _Arithmetic(DeclaringTextOp):
    MNEMONICS: ClassVar = ("cvt.", "fmed3", "fdot", "sdot", "udot", "exp", "log", "rcp", "sqrt")


class _Hint(SchedulingHint):
    MNEMONICS: ClassVar = ("sched.", "iglp.opt", "s.setprio")


TEXT_OPS = (
    *(_WorkitemId, _WorkgroupId, _Barrier, _BufferResource),
    *(_TransposingRead, _Exchange, _Arithmetic, _Hint),
)
