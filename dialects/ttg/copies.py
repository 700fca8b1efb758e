"""`cp.async`: copies from global to shared memory, in groups that are waited for."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import BoolAttr
from xdsl.irdl import (
    AttrSizedOperandSegments,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from .._definitions.constraints import I32_ATTR
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import FALSE, i32_attr
from ..tt.base import CachedAccessOp, TritonOp
from ..tt.constraints import POINTER_TENSOR
from ..tt.directives import CacheHints
from ..tt.memory import MASK, POINTEE
from .directives import BareMemDesc
from .memory import require_mutable
from .types import TOKEN, MemDescType


@irdl_op_definition
class AsyncCopyGlobalToLocalOp(CachedAccessOp):
    """Starts to copy what `src` points to into the buffer `result`."""

    name = "ttg.async_copy_global_to_local"

    src = operand_def(VarConstraint("POINTER", POINTER_TENSOR))
    result = operand_def(MemDescType)
    mask = opt_operand_def(MASK)
    other = opt_operand_def(POINTEE)
    is_volatile = opt_prop_def(BoolAttr, FALSE, prop_name="isVolatile")
    contiguity = opt_prop_def(I32_ATTR, i32_attr(1))
    token = result_def(TOKEN)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self, src: Value, result: Value, mask: Value | None = None, other: Value | None = None
    ):
        super().__init__(operands=[src, result, mask, other], result_types=[TOKEN])

    assembly_format = (
        "$src `,` $result (`mask` $mask^)? (`other` $other^)? custom<CacheHints>($cache, $evict)"
        " attr-dict `:` type($src) `->` custom<BareMemDesc>(type($result))"
    )
    custom_directives = (CacheHints, BareMemDesc)

    def verify_(self) -> None:
        require_mutable(self.result)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)
        yield fx.Write(self.result, until=fx.Queue.CP_ASYNC, elements=self.src)


@irdl_op_definition
class AsyncCommitGroupOp(TritonOp):
    """Closes a group of copies."""

    name = "ttg.async_commit_group"

    input_tokens = var_operand_def(TOKEN)
    async_token = result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, input_tokens: Sequence[Value] = ()):
        super().__init__(operands=[input_tokens], result_types=[TOKEN])

    assembly_format = "(`tokens` $input_tokens^)? attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Commit(fx.Queue.CP_ASYNC)


@irdl_op_definition
class AsyncWaitOp(TritonOp):
    """Waits until at most `num` of the thread's own groups of copies are pending."""

    name = "ttg.async_wait"

    async_token = var_operand_def(TOKEN)
    num = prop_def(I32_ATTR)
    ret_token = result_def(TOKEN)

    traits = traits_def(fx.Declared())

    def __init__(self, num: int, async_token: Sequence[Value] = ()):
        super().__init__(
            operands=[async_token], result_types=[TOKEN], properties={"num": i32_attr(num)}
        )

    assembly_format = "($async_token^)? attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.CP_ASYNC, self.num.value.data)
