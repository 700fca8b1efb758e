"""Blackwell's matrix products, which one thread issues into tensor memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import UnitAttr, i1
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.release import Release, is_until
from ...ir.target import is_allocated, module_attribute
from .._definitions.checks import require
from .._definitions.keywords import Case, Enum
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import unit
from ..encodings import TensorMemoryEncodingAttr
from ..tt.base import TritonOp
from ..tt.enums import ScaleDotElemType
from ..tt.scratch import hidden_barrier
from ..tt.types import bitwidth
from ..ttg.types import TOKEN, MemDescType, memdesc_of
from . import tcgen05_rules as rules
from .directives import Signals, Token
from .mbarriers import LEADER, mbarrier

TCGEN05 = fx.Queue.TCGEN05


def pair_bit(op: Operation) -> int:
    """1 if CTAs work in pairs, the even one issuing for both; else 0."""
    return int("two_ctas" in op.properties or bool(module_attribute(op, "ttng.two-ctas")))


def issue(
    kind: type[fx.Access], buffer: SSAValue, pair: int, when: SSAValue | None = None
) -> fx.Access:
    """An access by the tensor cores."""
    return kind(
        buffer,
        memdesc_of(buffer).space,
        proxy=fx.Proxy.ASYNC,
        until=TCGEN05,
        by=LEADER,
        when=when,
        peers=pair,
        idle_ctas=pair,
    )


def commit(
    op: Operation, barrier: SSAValue, when: Sequence[SSAValue | None], sources: Sequence[SSAValue]
) -> fx.Effect:
    """The arrival on `barrier` in each CTA of the pair, and in each that shares a source."""
    peers = pair = pair_bit(op)
    for source in sources:
        peers |= memdesc_of(source).broadcast_ctas
    return fx.MBarrierArrive(
        mbarrier(op, barrier), after=TCGEN05, by=LEADER, when=when, peers=peers, idle_ctas=pair
    )


class MMAv5Op(TritonOp, interfaces.Mma):
    """What the plain and the scaled product share.

    From the final TTGIR on, as in all that Gluon makes, it is complete only after a wait for a
    commit, with or without `is_async`.
    """

    is_async = opt_prop_def(UnitAttr)
    two_ctas = opt_prop_def(UnitAttr)
    multicast = opt_prop_def(UnitAttr)
    token = opt_result_def(TOKEN)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())
    custom_directives = (Enum, Token, Signals)


def _instruction_shape(op: "TCGen5MMAOp | TCGen5MMAScaledOp") -> tuple[int, int, int]:
    """One block of the accumulator, by 256 bits of each row of `a`."""
    accumulator, bits = memdesc_of(op.d), bitwidth(op.a.type)
    rows, columns = accumulator.get_shape()[-2:]
    if isinstance(block := accumulator.encoding, TensorMemoryEncodingAttr):
        rows, columns = block.block_m, min(block.block_n, columns)
    if isinstance(op, TCGen5MMAScaledOp):
        formats = {ScaleDotElemType.of(op.a_type), ScaleDotElemType.of(op.b_type)}
        bits = 4 if formats == {ScaleDotElemType.E2M1} else 8
    return rows, columns, 256 // bits


def _mma_effects(
    op: "TCGen5MMAOp | TCGen5MMAScaledOp", sources: Sequence[SSAValue]
) -> Iterator[fx.Effect]:
    pair = pair_bit(op)
    if pair and is_until(Release.V3_6, op):
        yield fx.Barrier(fx.Scope.CLUSTER, hidden=True)
    if op.barriers:
        yield from hidden_barrier(op, since=Release.V3_8)
    for source in sources:
        yield issue(fx.Read, source, pair, op.pred)
    yield replace(issue(fx.Write, op.d, pair, op.pred), shape=_instruction_shape(op))
    shared = [s for s in sources if op.multicast and not memdesc_of(s).in_tensor_memory]
    for barrier, pred in zip(op.barriers, op.barrier_preds, strict=True):
        yield commit(op, barrier, (op.pred, pred), shared)
    if op.is_async is None and op.acc_dep is not None and not is_allocated(op):
        # Its chain of tokens shows that Triton's pipeline has yet to give it a wait of its own.
        yield fx.Wait(TCGEN05)
        yield fx.Barrier(hidden=True)


@irdl_op_definition
class TCGen5MMAOp(MMAv5Op):
    """`d += a @ b`, or `d = a @ b` if `use_d` is false. It arrives on `barriers` when done."""

    name = "ttng.tc_gen5_mma"

    a = operand_def(MemDescType)
    b = operand_def(MemDescType)
    d = operand_def(MemDescType)
    acc_dep = opt_operand_def(TOKEN)
    use_d = operand_def(i1)
    pred = operand_def(i1)
    barriers = var_operand_def(MemDescType)
    barrier_preds = var_operand_def(i1)
    is_unsigned = opt_prop_def(UnitAttr)

    def __init__(
        self,
        a: Value,
        b: Value,
        d: Value,
        use_d: Value,
        pred: Value,
        barriers: Sequence[Value] = (),
        barrier_preds: Sequence[Value] = (),
        *,
        acc_dep: Value | None = None,
        is_async: bool = False,
        two_ctas: bool = False,
    ):
        super().__init__(
            operands=[a, b, d, acc_dep, use_d, pred, barriers, barrier_preds],
            result_types=[None if acc_dep is None else TOKEN],
            properties={"is_async": unit(is_async or bool(barriers)), "two_ctas": unit(two_ctas)},
        )

    assembly_format = (
        "$a `,` $b `,` $d custom<Token>($acc_dep, type($token)) `,` $use_d `,` $pred"
        " custom<Signals>($barriers, $barrier_preds)"
        " attr-dict `:` type($a) `,` type($b) `,` type($d) (`,` type($barriers)^)?"
    )

    def verify_(self) -> None:
        rules.verify_signals(self, self.barriers, self.barrier_preds)
        rules.verify_plain(self, self.a, self.b, self.d)

    def effects(self) -> Iterator[fx.Effect]:
        return _mma_effects(self, (self.a, self.b))


@irdl_op_definition
class TCGen5MMAScaledOp(MMAv5Op):
    """As `ttng.tc_gen5_mma`, with a scale factor for each block of `a` and `b` along K."""

    name = "ttng.tc_gen5_mma_scaled"

    a = operand_def(MemDescType)
    b = operand_def(MemDescType)
    d = operand_def(MemDescType)
    acc_dep = opt_operand_def(TOKEN)
    a_scale = operand_def(MemDescType)
    b_scale = operand_def(MemDescType)
    use_d = operand_def(i1)
    pred = operand_def(i1)
    barriers = var_operand_def(MemDescType)
    barrier_preds = var_operand_def(i1)
    a_type = prop_def(Case(ScaleDotElemType))
    b_type = prop_def(Case(ScaleDotElemType))

    def __init__(
        self,
        a: Value,
        b: Value,
        d: Value,
        a_scale: Value,
        b_scale: Value,
        a_type: ScaleDotElemType,
        b_type: ScaleDotElemType,
        use_d: Value,
        pred: Value,
        barriers: Sequence[Value] = (),
        barrier_preds: Sequence[Value] = (),
        *,
        acc_dep: Value | None = None,
        is_async: bool = False,
        two_ctas: bool = False,
    ):
        super().__init__(
            operands=[a, b, d, acc_dep, a_scale, b_scale, use_d, pred, barriers, barrier_preds],
            result_types=[None if acc_dep is None else TOKEN],
            properties={
                "a_type": a_type.attribute,
                "b_type": b_type.attribute,
                "is_async": unit(is_async or bool(barriers)),
                "two_ctas": unit(two_ctas),
            },
        )

    assembly_format = (
        "$a `,` $b `,` $d custom<Token>($acc_dep, type($token)) `,` $a_scale `,` $b_scale `,`"
        " $use_d `,` $pred `lhs` `=` custom<Enum>($a_type) `rhs` `=` custom<Enum>($b_type)"
        " custom<Signals>($barriers, $barrier_preds) attr-dict `:` type($a) `,` type($b) `,`"
        " type($d) `,` type($a_scale) `,` type($b_scale) (`,` type($barriers)^)?"
    )

    def verify_(self) -> None:
        rules.verify_signals(self, self.barriers, self.barrier_preds)
        formats = ScaleDotElemType.of(self.a_type), ScaleDotElemType.of(self.b_type)
        rules.verify_scaled(self, self.a, self.b, self.d, formats)
        rules.verify_scale_order(self, self.a_scale, self.b_scale, formats)

    def effects(self) -> Iterator[fx.Effect]:
        return _mma_effects(self, (self.a, self.b, self.a_scale, self.b_scale))


@irdl_op_definition
class TCGen5CommitOp(TritonOp):
    """Arrives on `barrier` once all earlier MMAs and copies to tensor memory are complete."""

    name = "ttng.tc_gen5_commit"

    barrier = operand_def(MemDescType)
    pred = opt_operand_def(i1)
    descs = var_operand_def(MemDescType)
    two_ctas = opt_prop_def(UnitAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(self, barrier: Value, pred: Value | None = None, descs: Sequence[Value] = ()):
        super().__init__(operands=[barrier, pred, descs])

    def implied_segments(self) -> dict[str, Sequence[int]]:
        return {"operandSegmentSizes": (1, len(self.operands) - 1, 0)}

    assembly_format = (
        "$barrier (`,` $pred^)? (`descs` $descs^)?"
        " attr-dict `:` type($barrier) (`,` type($descs)^)?"
    )

    def verify_(self) -> None:
        require(len(self.descs) <= 4, "takes at most the four buffers that an MMA reads")
        rules.verify_completion(self, self.barrier)

    def effects(self) -> Iterator[fx.Effect]:
        yield from hidden_barrier(self, since=Release.V3_8)
        yield commit(self, self.barrier, (self.pred,), self.descs)
