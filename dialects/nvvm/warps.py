"""Exchanges inside a warp, scalar instructions, thread control and inline PTX."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr, StringAttr, UnitAttr, f32, i1, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.constraints import integer_of, one_of
from .._definitions.formats import DeclaringOp, PureOp, Spelling, Stripped, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import reads_llvm24
from .._definitions.values import FALSE
from ..llvm.inline_ptx import InlinePtx
from ..llvm.ptx_effects import effects_of_ptx
from ..llvm.types import StructType
from .attributes import (
    GridDepActionAttr,
    MatchSyncKindAttr,
    PermuteModeAttr,
    ReductionKindAttr,
    ReduxKindAttr,
    SetMaxRegisterActionAttr,
    ShflKindAttr,
    VoteSyncKindAttr,
)
from .operands import PREDICATE, SEGMENTS

_WORD = one_of("i32 or f32", i32, f32)


class _ExchangeOp(DeclaringOp):
    """The lanes meet in it, so it may not move; but it orders no memory."""

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield fx.Varies(self.results[0])


@irdl_op_definition
class ElectSyncOp(DeclaringOp):
    name = "nvvm.elect.sync"

    membermask = opt_operand_def(i32)
    pred = result_def(i1)

    FORMAT = "($membermask^)? attr-dict `->` type($pred)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield fx.Varies(self.pred, fx.Id.ELECTED if self.membermask is None else fx.Id.OTHER)


@irdl_op_definition
class ShflOp(_ExchangeOp):
    name = "nvvm.shfl.sync"

    thread_mask = operand_def(i32)
    val = operand_def(_WORD)
    offset = operand_def(i32)
    mask_and_clamp = operand_def(i32)
    res = result_def()
    kind = prop_def(ShflKindAttr)
    return_value_and_is_valid = opt_prop_def(UnitAttr)

    FORMAT = (
        "$kind $thread_mask `,` $val `,` $offset `,` $mask_and_clamp"
        " attr-dict `:` type($val) `->` type($res)"
    )
    INHERENT_24 = "(`return_value_and_is_valid` $return_value_and_is_valid^)?"

    def verify_(self) -> None:
        expected = self.val.type
        if self.return_value_and_is_valid is not None:
            expected = StructType.of([expected, i1])
        require(self.res.type == expected, f"gives {expected}")


@irdl_op_definition
class VoteSyncOp(_ExchangeOp):
    name = "nvvm.vote.sync"

    mask = operand_def(i32)
    pred = operand_def(i1)
    res = result_def()
    kind = prop_def(VoteSyncKindAttr)

    FORMAT = "$kind $mask `,` $pred attr-dict `->` type($res)"

    def verify_(self) -> None:
        expected = i32 if self.kind.data == "ballot" else i1
        require(self.res.type == expected, f"gives an {expected} for '{self.kind.data}'")


@irdl_op_definition
class MatchSyncOp(_ExchangeOp):
    name = "nvvm.match.sync"

    thread_mask = operand_def(i32)
    val = operand_def(one_of("i32 or i64", i32, i64))
    res = result_def()
    kind = prop_def(MatchSyncKindAttr)

    FORMAT = "$kind $thread_mask `,` $val attr-dict `:` type($val) `->` type($res)"

    def verify_(self) -> None:
        expected = i32 if self.kind.data == "any" else StructType.of([i32, i1])
        require(self.res.type == expected, f"gives {expected} for '{self.kind.data}'")


class _ReduxKind(Stripped):
    """The attribute was renamed between the releases; the keyword in the op was not."""

    def parse_optional(self, parser: Parser) -> Attribute | None:
        return (ReductionKindAttr if reads_llvm24(parser) else ReduxKindAttr).parse_in_op(parser)


@irdl_op_definition
class ReduxOp(_ExchangeOp):
    name = "nvvm.redux.sync"

    val = operand_def(_WORD)
    mask_and_clamp = operand_def(i32)
    res = result_def(_WORD)
    kind = prop_def(ReduxKindAttr | ReductionKindAttr)
    abs = prop_def(BoolAttr, FALSE)
    nan = prop_def(BoolAttr, FALSE)

    FORMAT = "$kind $val `,` $mask_and_clamp attr-dict `:` type($val) `->` type($res)"
    INHERENT_24 = "(`abs` `=` $abs^)? (`nan` `=` $nan^)?"
    SPELLINGS: ClassVar[Mapping[str, Spelling]] = {"kind": _ReduxKind(ReduxKindAttr, 24)}

    def verify_(self) -> None:
        expected = f32 if self.kind.data.startswith("f") else i32
        require(self.val.type == self.res.type == expected, f"reduces {expected} with this kind")


@irdl_op_definition
class RcpApproxFtzF32Op(PureOp):
    name = "nvvm.rcp.approx.ftz.f"

    arg = operand_def(f32)
    res = result_def(f32)

    FORMAT = "$arg attr-dict `:` type($res)"


@irdl_op_definition
class PermuteOp(PureOp):
    name = "nvvm.prmt"

    lo = operand_def(i32)
    hi = opt_operand_def(i32)
    selector = operand_def(i32)
    res = result_def(i32)
    mode = prop_def(PermuteModeAttr)

    FORMAT = "$mode $selector `,` $lo (`,` $hi^)? attr-dict `:` type($res)"


@irdl_op_definition
class SetMaxRegisterOp(DeclaringOp):
    name = "nvvm.setmaxregister"

    reg_count = prop_def(integer_of(i32), prop_name="regCount")
    action = prop_def(SetMaxRegisterActionAttr)

    FORMAT = "$action $regCount attr-dict"

    def verify_(self) -> None:
        require(
            self.reg_count.value.data in range(24, 257, 8),
            "takes a multiple of 8 from 24 to 256",
        )


@irdl_op_definition
class GriddepcontrolOp(DeclaringOp):
    name = "nvvm.griddepcontrol"

    kind = prop_def(GridDepActionAttr)

    FORMAT = "$kind attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        # It hands global memory over from one grid to the next.
        yield fx.Write(None, fx.Space.GLOBAL)


@irdl_op_definition
class NanosleepOp(DeclaringOp):
    name = "nvvm.nanosleep"

    duration = operand_def(i32)

    FORMAT = "attr-dict $duration"


@irdl_op_definition
class BreakpointOp(DeclaringOp):
    name = "nvvm.breakpoint"


@irdl_op_definition
class ExitOp(DeclaringOp):
    name = "nvvm.exit"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()


@irdl_op_definition
@carries(memoryClobber=FALSE)
class InlinePtxOp(DeclaringOp):
    name = "nvvm.inline_ptx"

    read_only_args = var_operand_def()
    read_write_args = var_operand_def()
    predicate = opt_operand_def(i1)
    write_only_args = var_result_def()
    ptx_code = prop_def(StringAttr, prop_name="ptxCode")

    irdl_options = SEGMENTS

    FORMAT = (
        "$ptxCode (`ro` `(` $read_only_args^ `:` type($read_only_args) `)`)?"
        f" (`rw` `(` $read_write_args^ `:` type($read_write_args) `)`)? {PREDICATE}"
        " attr-dict (`->` type($write_only_args)^)?"
    )

    @property
    def ptx(self) -> InlinePtx:
        return InlinePtx.with_named_operands(
            self.ptx_code.data,
            self.read_write_args,
            len(self.write_only_args),
            self.read_only_args,
            self.predicate,
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from effects_of_ptx(self.ptx, self.write_only_args)
