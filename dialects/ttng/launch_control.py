"""Cluster launch control: a running cluster takes over the work of one that has not started."""

from collections.abc import Iterator

from xdsl.dialects.builtin import i1, i32, i64, i128
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import operand_def, prop_def, result_def, traits_def
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir.target import num_ctas
from ...ir.types import element_of, shape_of
from .._definitions.checks import require
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from ..tt.base import TritonOp
from ..tt.constraints import TENSOR
from ..tt.enums import ProgramDim
from ..ttg.types import MemDescType
from .mbarriers import LEADER, mbarrier, require_own_mbarriers, verify_mbarrier

_RESPONSE_BYTES = 16


def _verify_response(response: SSAValue) -> None:
    type = response.type
    require(element_of(type) == i64 and shape_of(type) == (2,), "a response must be 2 x i64")
    if isinstance(type, MemDescType):
        require(not any(map(any, type.cga)), "each CTA must hold the whole response")


@irdl_op_definition
class CLCTryCancelSyncOp(TritonOp):
    """Asks to cancel a pending cluster, and waits for the response."""

    name = "ttng.clc_try_cancel_sync"

    response = result_def(TENSOR)

    traits = traits_def(fx.Declared())

    def __init__(self, result_type: Attribute):
        super().__init__(result_types=[result_type])

    assembly_format = "attr-dict `:` type($response)"

    def verify_(self) -> None:
        _verify_response(self.response)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


@irdl_op_definition
class CLCTryCancelOp(TritonOp):
    """Asks to cancel a pending cluster. The response comes to `result` in every CTA."""

    name = "ttng.clc_try_cancel"

    result = operand_def(MemDescType)
    mbarrier = operand_def(MemDescType)

    traits = traits_def(fx.Declared())

    def __init__(self, result: Value, mbarrier: Value):
        super().__init__(operands=[result, mbarrier])

    assembly_format = "$result `,` $mbarrier attr-dict `:` type($result) `,` type($mbarrier)"

    def verify_(self) -> None:
        _verify_response(self.result)
        verify_mbarrier(self, self.mbarrier)
        require_own_mbarriers(self, self.mbarrier)

    def effects(self) -> Iterator[fx.Effect]:
        others = num_ctas(self) - 1
        yield fx.Write(
            self.result,
            proxy=fx.Proxy.ASYNC,
            by=LEADER,
            until=fx.Signal(mbarrier(self, self.mbarrier), _RESPONSE_BYTES),
            peers=others,
            idle_ctas=others,
        )


@irdl_op_definition
class CLCLoadResultOp(TritonOp):
    """Reads a response from shared memory."""

    name = "ttng.clc_load_result"

    src = operand_def(MemDescType)
    clc_result = result_def(i128)

    traits = traits_def(fx.Declared())

    def __init__(self, src: Value):
        super().__init__(operands=[src], result_types=[i128])

    assembly_format = "$src attr-dict `:` type($src) `->` type($clc_result)"

    def verify_(self) -> None:
        _verify_response(self.src)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.src)


@irdl_op_definition
class CLCIsCanceledOp(TritonOp):
    """Whether a response says that a cluster was cancelled."""

    name = "ttng.clc_is_canceled"

    clc_result = operand_def(i128)
    is_canceled = result_def(i1)

    traits = traits_def(Pure())

    def __init__(self, clc_result: Value):
        super().__init__(operands=[clc_result], result_types=[i1])

    assembly_format = "$clc_result attr-dict `:` type($clc_result) `->` type($is_canceled)"


@irdl_op_definition
class CLCGetProgramIdOp(TritonOp):
    """The program id of the cluster that a response cancelled."""

    name = "ttng.clc_get_program_id"

    clc_result = operand_def(i128)
    dim = prop_def(Case(ProgramDim))
    result = result_def(i32)

    traits = traits_def(Pure())

    def __init__(self, clc_result: Value, dim: ProgramDim):
        super().__init__(
            operands=[clc_result], result_types=[i32], properties={"dim": dim.attribute}
        )

    assembly_format = (
        "$clc_result `,` custom<Enum>($dim) attr-dict `:` type($clc_result) `->` type($result)"
    )
