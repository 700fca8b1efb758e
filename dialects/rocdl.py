"""What the ops of MLIR's `rocdl` dialect do, in which IREE's dispatches for AMD end.

All of them are kept as text.
"""

from collections.abc import Iterator
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from ..ir import effects as fx
from ..ir import interfaces
from ._definitions.text_ops import DeclaringTextOp, LaneExchange, SchedulingHint
from .llvm import FenceOp
from .llvm.attributes import ORDERINGS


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
    """The waves meet in it. It takes the fences around it to order their accesses.

    From gfx12 on it is a `signal` and a `wait`, which are known only side by side.
    """

    MNEMONICS: ClassVar = ("s.barrier", "barrier")

    def effects(self) -> Iterator[fx.Effect]:
        if self.mnemonic == "barrier":
            yield fx.Barrier()
        elif self.mnemonic == "s.barrier":
            yield _barrier_between(self.prev_op, self.next_op)
        elif _is_half(self, "signal") and _is_half(self.next_op, "wait"):
            yield fx.SideEffect()
        elif _is_half(self, "wait") and (signal := self.prev_op) and _is_half(signal, "signal"):
            yield _barrier_between(signal.prev_op, self.next_op)
            yield fx.SideEffect()  # No pass may take it from its signal.
        else:
            yield fx.Unknown()


def _is_half(op: Operation | None, half: str) -> bool:
    """Of the workgroup's own barrier, whose id is -1."""
    if not isinstance(op, _Barrier) or op.mnemonic != f"s.barrier.{half}":
        return False
    id = op.properties.get("id")
    return id.value.data == -1 if isinstance(id, IntegerAttr) else op.parts == (" id = -1",)


def _barrier_between(before: Operation | None, after: Operation | None) -> fx.Barrier:
    is_fenced = _is_fence(before, "release") and _is_fence(after, "acquire")
    return fx.Barrier(orders=fx.Space.SHARED if is_fenced else fx.Space.NONE)


def _is_fence(op: Operation | None, ordering: str) -> bool:
    """For the shared memory of the whole workgroup, and at least this strong."""
    if not isinstance(op, FenceOp):
        return False
    is_narrow = op.syncscope and op.syncscope.data.startswith(("wavefront", "singlethread"))
    tags = str(op.attributes.get("llvm.mmra", ""))
    is_elsewhere = "amdgpu-synchronize-as" in tags and '"local"' not in tags
    strong = (ORDERINGS.numbers[name] for name in (ordering, "acq_rel", "seq_cst"))
    return op.ordering.value.data in strong and not is_narrow and not is_elsewhere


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
