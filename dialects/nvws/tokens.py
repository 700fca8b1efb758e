"""Hopper's handshake: a token for each slot of a ring, between one producer and one consumer."""

from collections.abc import Iterator

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import ParametrizedAttribute, TypeAttribute
from xdsl.irdl import operand_def, prop_def, result_def, traits_def

from ...ir import effects as fx
from .._definitions.constraints import I32_ATTR
from .._definitions.keywords import Case, Keyword
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr
from ..tt.base import TritonOp
from ..tt.constraints import tensor_kind
from ..tt.types import tensor
from .partitions import HandshakeOp


class TokenLoadType(Keyword):
    """What fills the slots."""

    NONE = 0
    ASYNC_LOAD = 1
    TMA_LOAD = 2
    LOCAL_STORE = 3
    TMEM_LOAD = 4


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    """Says whether one slot is full or empty."""

    name = "nvws.token"


_TOKENS = tensor_kind("a tensor of !nvws.token", lambda type: isinstance(type, TokenType))


@irdl_op_definition
class CreateTokenOp(TritonOp):
    """Makes a token for each of `numBuffers` slots, which start empty."""

    name = "nvws.create_token"

    num_buffers = prop_def(I32_ATTR, prop_name="numBuffers")
    load_type = prop_def(Case(TokenLoadType), prop_name="loadType")
    result = result_def(_TOKENS)

    traits = traits_def(fx.Declared())

    def __init__(self, num_buffers: int, load_type: TokenLoadType):
        super().__init__(
            result_types=[tensor([num_buffers], TokenType())],
            properties={"numBuffers": i32_attr(num_buffers), "loadType": load_type.attribute},
        )

    assembly_format = "attr-dict `:` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


class _Waiting(HandshakeOp):
    token = operand_def(_TOKENS)
    idx = operand_def(i32)
    phase = operand_def(i1)

    def __init__(self, token: Value, idx: Value, phase: Value):
        super().__init__(operands=[token, idx, phase])


class _Signalling(HandshakeOp):
    token = operand_def(_TOKENS)
    idx = operand_def(i32)

    def __init__(self, token: Value, idx: Value):
        super().__init__(operands=[token, idx])


_WAIT = "$token `,` $idx `,` $phase attr-dict `:` type(operands)"
_SIGNAL = "$token `,` $idx attr-dict `:` type(operands)"


@irdl_op_definition
class ProducerAcquireOp(_Waiting):
    """Waits until slot `idx` is empty. `phase` flips with each turn of the ring."""

    name = "nvws.producer_acquire"

    assembly_format = _WAIT


@irdl_op_definition
class ProducerCommitOp(_Signalling):
    """Marks slot `idx` as full."""

    name = "nvws.producer_commit"

    assembly_format = _SIGNAL


@irdl_op_definition
class ConsumerWaitOp(_Waiting):
    """Waits until slot `idx` is full. `phase` flips with each turn of the ring."""

    name = "nvws.consumer_wait"

    assembly_format = _WAIT


@irdl_op_definition
class ConsumerReleaseOp(_Signalling):
    """Marks slot `idx` as empty."""

    name = "nvws.consumer_release"

    assembly_format = _SIGNAL
