"""Blackwell's tensor memory: allocation, loads, stores and copies."""

from collections.abc import Iterator
from typing import Literal

from xdsl.dialects.builtin import UnitAttr, i1, i8, i16, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import operand_def, opt_operand_def, opt_prop_def, prop_def, result_def

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import element_of
from .._definitions.checks import require
from .._definitions.constraints import satisfying
from .._definitions.formats import DeclaringOp, PureOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import LlvmKeyword
from .._definitions.values import FALSE, vector_length
from ..llvm.ptx_effects import matrix_read
from ..llvm.types import PointerType
from .attributes import (
    CTAGroupKindAttr,
    Tcgen05CpMulticastAttr,
    Tcgen05CpShapeAttr,
    Tcgen05CpSrcFormatAttr,
    Tcgen05FenceKindAttr,
    Tcgen05LdStShapeAttr,
    Tcgen05WaitKindAttr,
)
from .operands import TENSOR

_TYPES = "attr-dict `:` type(operands)"
_REGISTERS_PER_REPEAT = {"shape_16x128b": 2, "shape_16x256b": 4}
_REGISTERS = satisfying(
    "i32, or a vector of 1, 2, 4, ... or 128 of them",
    lambda t: element_of(t) == i32 and vector_length(t) in (1, 2, 4, 8, 16, 32, 64, 128),
)


def on_tensor_core(
    kind: type[fx.Access], address: SSAValue, group: LlvmKeyword | None
) -> fx.Access:
    return kind(
        address,
        fx.Space.TENSOR,
        proxy=fx.Proxy.ASYNC,
        until=fx.Queue.TCGEN05,
        peers=peers_of_group(group),
    )


def peers_of_group(group: LlvmKeyword | None) -> int:
    return 1 if group is not None and group.data == "cta_2" else 0


class _GroupOp(DeclaringOp):
    group = prop_def(CTAGroupKindAttr, CTAGroupKindAttr("cta_1"))

    INHERENT_24 = "(`,` `group` `=` $group^)?"


@irdl_op_definition
@carries(isExclusive=FALSE)
class Tcgen05AllocOp(_GroupOp):
    name = "nvvm.tcgen05.alloc"

    addr = operand_def(PointerType)
    n_cols = operand_def(i32)

    FORMAT = f"$addr `,` $n_cols {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        # The whole warp stores the one address, so its lanes do not race with each other.
        yield fx.Update(self.addr, size=4)


@irdl_op_definition
@carries(isExclusive=FALSE)
class Tcgen05DeallocOp(_GroupOp):
    name = "nvvm.tcgen05.dealloc"

    taddr = operand_def(TENSOR)
    n_cols = operand_def(i32)

    FORMAT = f"$taddr `,` $n_cols {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Update(self.taddr, fx.Space.TENSOR, peers=peers_of_group(self.group))


@irdl_op_definition
class Tcgen05RelinquishAllocPermitOp(_GroupOp):
    name = "nvvm.tcgen05.relinquish_alloc_permit"

    INHERENT_24 = "(`group` `=` $group^)?"


@irdl_op_definition
class Tcgen05FenceOp(DeclaringOp):
    name = "nvvm.tcgen05.fence"

    kind = prop_def(Tcgen05FenceKindAttr)

    FORMAT = "$kind attr-dict"


@irdl_op_definition
class Tcgen05WaitOp(DeclaringOp):
    name = "nvvm.tcgen05.wait"

    kind = prop_def(Tcgen05WaitKindAttr)

    FORMAT = "$kind attr-dict"

    def __init__(self, kind: Literal["load", "store"]):
        super().__init__(properties={"kind": Tcgen05WaitKindAttr(kind)})

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.TMEM_LOAD if self.kind.data == "load" else fx.Queue.TMEM_STORE)


class _MessageOp(DeclaringOp):
    shape = prop_def(Tcgen05LdStShapeAttr)

    INHERENT_24 = "`shape` `=` $shape"

    def verify_message(self, registers: Attribute, offset: SSAValue | None) -> None:
        shape = self.shape.data
        require(
            (shape == "shape_16x32bx2") == (offset is not None),
            "takes an offset if, and only if, its shape is 16x32bx2",
        )
        least = _REGISTERS_PER_REPEAT.get(shape, 1)
        require(vector_length(registers) >= least, f"moves at least {least} registers in {shape}")


@irdl_op_definition
class Tcgen05LdOp(_MessageOp):
    name = "nvvm.tcgen05.ld"

    tmem_addr = operand_def(TENSOR)
    offset = opt_operand_def(i64)
    res = result_def(_REGISTERS)
    pack = opt_prop_def(UnitAttr)

    FORMAT = "$tmem_addr (`,` $offset^)? (`pack` $pack^)? attr-dict `:` type($res)"

    def __init__(
        self,
        tmem_addr: SSAValue,
        result_type: Attribute,
        shape: Tcgen05LdStShapeAttr,
        *,
        offset: SSAValue | None = None,
        pack: bool = False,
    ):
        super().__init__(
            operands=[tmem_addr, offset],
            result_types=[result_type],
            properties={"shape": shape, "pack": UnitAttr() if pack else None},
        )

    def verify_(self) -> None:
        self.verify_message(self.res.type, self.offset)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.tmem_addr, fx.Space.TENSOR, until=fx.Queue.TMEM_LOAD)
        yield fx.InFlight(self.res, fx.Queue.TMEM_LOAD)
        yield fx.Varies(self.res)


@irdl_op_definition
class Tcgen05StOp(_MessageOp):
    name = "nvvm.tcgen05.st"

    tmem_addr = operand_def(TENSOR)
    val = operand_def(_REGISTERS)
    offset = opt_operand_def(i64)
    unpack = opt_prop_def(UnitAttr)

    FORMAT = "$tmem_addr `,` $val (`,` $offset^)? (`unpack` $unpack^)? attr-dict `:` type($val)"

    def __init__(
        self,
        tmem_addr: SSAValue,
        val: SSAValue,
        shape: Tcgen05LdStShapeAttr,
        *,
        offset: SSAValue | None = None,
        unpack: bool = False,
    ):
        super().__init__(
            operands=[tmem_addr, val, offset],
            properties={"shape": shape, "unpack": UnitAttr() if unpack else None},
        )

    def verify_(self) -> None:
        self.verify_message(self.val.type, self.offset)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.tmem_addr, fx.Space.TENSOR, until=fx.Queue.TMEM_STORE)


@irdl_op_definition
@carries(smem_a_read=FALSE)
class Tcgen05CommitOp(_GroupOp):
    name = "nvvm.tcgen05.commit"

    addr = operand_def(PointerType)
    multicast_mask = opt_operand_def(i16)

    FORMAT = f"$addr (`,` `multicast_mask` `=` $multicast_mask^)? {_TYPES}"
    INHERENT_24 = "(`group` `=` $group^)?"

    def effects(self) -> Iterator[fx.Effect]:
        peers = 0 if self.multicast_mask is None else -1
        yield fx.MBarrierArrive(fx.MBarrier(self.addr), after=fx.Queue.TCGEN05, peers=peers)


@irdl_op_definition
class Tcgen05ShiftOp(_GroupOp):
    name = "nvvm.tcgen05.shift"

    taddr = operand_def(TENSOR)

    FORMAT = f"$taddr {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        yield on_tensor_core(fx.Write, self.taddr, self.group)


@irdl_op_definition
class Tcgen05CpOp(_GroupOp):
    name = "nvvm.tcgen05.cp"

    taddr = operand_def(TENSOR)
    smem_desc = operand_def(i64)
    shape = prop_def(Tcgen05CpShapeAttr)
    multicast = prop_def(Tcgen05CpMulticastAttr, Tcgen05CpMulticastAttr("none"))
    src_format = opt_prop_def(Tcgen05CpSrcFormatAttr, prop_name="srcFormat")

    FORMAT = "$taddr `,` $smem_desc attr-dict"
    INHERENT_24 = (
        "`,` `shape` `=` $shape (`group` `=` $group^)? (`multicast` `=` $multicast^)?"
        " (`source_format` `=` $srcFormat^)?"
    )

    def verify_(self) -> None:
        needed = {"shape_64x128b": "warpx2", "shape_32x128b": "warpx4"}.get(self.shape.data, "none")
        require(self.multicast.data.startswith(needed), f"needs multicast {needed} for this shape")

    def effects(self) -> Iterator[fx.Effect]:
        yield matrix_read(self.smem_desc, fx.Queue.TCGEN05, peers=peers_of_group(self.group))
        yield on_tensor_core(fx.Write, self.taddr, self.group)


@irdl_op_definition
class Tcgen05MmaSmemDescOp(PureOp, interfaces.IntegerFunction):
    name = "nvvm.tcgen05.mma_smem_desc"

    start_addr = operand_def(i32)
    leading_dim_offset = operand_def(i32)
    stride_dim_offset = operand_def(i32)
    base_offset = operand_def(i8)
    leading_dim_mode = operand_def(i1)
    swizzle_mode = operand_def(i8)
    res = result_def(i64)

    FORMAT = "`(` operands `)` attr-dict `:` `(` type(operands) `)` `->` type($res)"

    def evaluate(self, start: int, *_layout: int) -> int:
        """The descriptor's address field. The others say nothing of where the matrix is."""
        return start & 0x3FFF
