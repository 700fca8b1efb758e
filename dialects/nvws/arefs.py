"""Asynchronous references: rings that a producer fills and consumers read, a slot at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import ArrayAttr, i32
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    VarConstraint,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.irdl.declarative_assembly_format import TypeDirective, irdl_custom_directive
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...ir import effects as fx
from ...ir.types import element_of, shape_of
from .._definitions.attributes import BareType
from .._definitions.checks import require
from .._definitions.constraints import DerivedRange, bound
from .._definitions.keywords import KeywordAttr
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.op import Value, type_of
from ..encodings import TensorMemoryScalesEncodingAttr
from ..tt.base import TritonOp
from ..ttg.types import TOKEN, AsyncTokenType, MemDescType
from .partitions import HandshakeOp, partitions_of


@irdl_attr_definition
class AsyncOpAttr(KeywordAttr):
    """Work on a slot that must complete before the other side may have it."""

    name = "nvws.async_op"
    KEYWORDS = "none tma_load tc5mma tmem_copy cp_async wgmma clc"


@irdl_attr_definition
class ArefType(ParametrizedAttribute, TypeAttribute):
    """Rings of as many slots each, which change hands together."""

    name = "nvws.aref"

    base_type: ArrayAttr[MemDescType]

    def __init__(self, rings: Iterable[MemDescType]):
        super().__init__(ArrayAttr(rings))

    @property
    def rings(self) -> tuple[MemDescType, ...]:
        return self.base_type.data

    @property
    def depth(self) -> int:
        return min(map(_depth, self.rings), default=1)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            rings = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_type)
        return [ArrayAttr(rings)]

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets(), printer.in_square_brackets():
            printer.print_list(self.rings, printer.print_attribute)


def _is_single(ring: MemDescType) -> bool:
    """Scale factors in tensor memory have no dimension for the slots."""
    return isinstance(ring.encoding, TensorMemoryScalesEncodingAttr)


def _depth(ring: MemDescType) -> int:
    return 1 if _is_single(ring) else ring.get_shape()[0]


def _slot_shape(ring: MemDescType) -> tuple[int, ...]:
    return ring.get_shape() if _is_single(ring) else ring.get_shape()[1:]


def _verify_slots(aref: SSAValue, buffers: Sequence[SSAValue]) -> None:
    rings = cast(ArefType, aref.type).rings
    require(len(buffers) == len(rings), f"needs a buffer for each of {len(rings)} rings")
    for ring, buffer in zip(rings, buffers, strict=True):
        fits = shape_of(buffer.type) == _slot_shape(ring)
        require(
            fits and element_of(buffer.type) == ring.element_type,
            f"each buffer must have the shape and elements of a slot, {list(_slot_shape(ring))}",
        )


@irdl_custom_directive
class BareAref(BareType):
    TYPE: ClassVar[type[ParametrizedAttribute]] = ArefType
    directive: TypeDirective


@irdl_op_definition
class ArefCreateOp(TritonOp):
    """Puts a handshake around rings. All of their slots start empty."""

    name = "nvws.aref.create"

    result = result_def(bound("T", ArefType))
    buffers = var_operand_def(DerivedRange("T", lambda aref: aref.rings))

    traits = traits_def(fx.Declared())
    custom_directives = (BareAref,)

    def __init__(self, *buffers: Value):
        type = ArefType(cast(MemDescType, type_of(buffer)) for buffer in buffers)
        super().__init__(operands=[buffers], result_types=[type])

    assembly_format = "$buffers attr-dict `:` custom<BareAref>(type($result))"

    def verify_(self) -> None:
        rings = self.result.type.rings
        require(rings == tuple(self.buffers.types), "the result must list the buffers' types")
        require(len(set(map(_depth, rings))) <= 1, "the rings must have as many slots each")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


class ArefEnterOp(HandshakeOp):
    """With no `stage` and `phase`, it takes the slots in turn. The token stands for its slot."""

    aref = operand_def(ArefType)
    stage = opt_operand_def(i32)
    phase = opt_operand_def(i32)
    buffers = var_result_def(MemDescType)
    token = result_def(AsyncTokenType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (BareAref,)

    def __init__(
        self,
        aref: Value,
        buffer_types: Sequence[Attribute],
        stage: Value | None = None,
        phase: Value | None = None,
    ):
        super().__init__(operands=[aref, stage, phase], result_types=[buffer_types, TOKEN])

    def verify_(self) -> None:
        require((self.stage is None) == (self.phase is None), "needs stage and phase, or neither")
        _verify_slots(self.aref, self.buffers)


_ENTER = (
    "$aref (`[` $stage^ `,` $phase `]`)? attr-dict"
    " `:` custom<BareAref>(type($aref)) `->` type(results)"
)


@irdl_op_definition
class ArefPutEnterOp(ArefEnterOp):
    """Waits until a slot is empty, and gives it to be filled."""

    name = "nvws.aref.put.enter"

    assembly_format = _ENTER


@irdl_op_definition
class ArefGetEnterOp(ArefEnterOp):
    """Waits until a slot is full, and gives it to be read."""

    name = "nvws.aref.get.enter"

    assembly_format = _ENTER


class ArefExitOp(HandshakeOp):
    aref = operand_def(ArefType)
    token = operand_def(AsyncTokenType)
    stage = opt_operand_def(i32)
    async_ops = prop_def(ArrayAttr[AsyncOpAttr])

    custom_directives = (BareAref,)

    def __init__(
        self, aref: Value, token: Value, async_ops: Iterable[str], stage: Value | None = None
    ):
        kinds = ArrayAttr(map(AsyncOpAttr, async_ops))
        super().__init__(operands=[aref, token, stage], properties={"async_ops": kinds})


_EXIT = (
    "$aref (`[` $stage^ `]`)? `,` $token $async_ops attr-dict"
    " `:` custom<BareAref>(type($aref)) `,` type($token)"
)


@irdl_op_definition
class ArefPutExitOp(ArefExitOp):
    """Marks the token's slot as full, once the work in `async_ops` is complete."""

    name = "nvws.aref.put.exit"

    assembly_format = _EXIT


@irdl_op_definition
class ArefGetExitOp(ArefExitOp):
    """Gives the token's slot back, once the work in `async_ops` is complete."""

    name = "nvws.aref.get.exit"

    assembly_format = _EXIT


@irdl_op_definition
class ArefBufferOp(TritonOp):
    """The slot that a token stands for."""

    name = "nvws.aref.buffer"

    aref = operand_def(ArefType)
    token = operand_def(AsyncTokenType)
    stage = opt_operand_def(i32)
    buffers = var_result_def(MemDescType)

    traits = traits_def(fx.Declared())
    custom_directives = (BareAref,)

    def __init__(
        self,
        aref: Value,
        token: Value,
        buffer_types: Sequence[Attribute],
        stage: Value | None = None,
    ):
        super().__init__(operands=[aref, token, stage], result_types=[buffer_types])

    assembly_format = (
        "$aref (`[` $stage^ `]`)? `,` $token attr-dict"
        " `:` custom<BareAref>(type($aref)) `,` type($token) `->` type($buffers)"
    )

    def verify_(self) -> None:
        _verify_slots(self.aref, self.buffers)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()  # Triton finds the slot by the op's place and partition


@irdl_op_definition
class ArefPhiOp(TritonOp):
    """`local` in the partition that computes it, and its copy `remote` in the others."""

    name = "nvws.aref.phi"

    T: ClassVar = VarConstraint("T", AnyAttr())
    local = operand_def(T)
    remote = operand_def(T)
    result = result_def(T)

    traits = traits_def(fx.Declared())

    def __init__(self, local: Value, remote: Value):
        super().__init__(operands=[local, remote], result_types=[type_of(local)])

    assembly_format = "$local `,` $remote attr-dict `:` type($result)"

    def verify_(self) -> None:
        require(partitions_of(self), "needs a ttg.partition that names some partition")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()  # one with another ttg.partition is not the same value
