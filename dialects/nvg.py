"""NVIDIA's instructions that Triton keeps as ops while it lowers the rest to `llvm`."""

from collections.abc import Iterator
from typing import ClassVar

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import (
    VarConstraint,
    base,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from ..ir import effects as fx
from ..ir.types import is_float, is_integer
from ._definitions.constraints import I32_ATTR, Kind
from ._definitions.dialect import dialect_of
from ._definitions.keywords import Case, Keyword
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Value, type_of
from ._definitions.values import i32_attr
from .llvm.ptx_effects import matrix_read
from .llvm.types import PointerType, StructType
from .tt.base import TritonOp
from .tt.enums import MemSemantic, MemSyncScope

_GLOBAL, _TENSOR_MEMORY = PointerType(1), PointerType(6)
_MATRIX = Kind("registers or a descriptor", lambda t: isinstance(t, StructType) or t == i64)
_NUMBER = Kind("a number", lambda type: is_float(type) or is_integer(type))


class WGMMALayout(Keyword):
    ROW = 0
    COL = 1


class WGMMAEltType(Keyword):
    S8 = 0
    S32 = 1
    E4M3 = 2
    E5M2 = 3
    F16 = 4
    BF16 = 5
    TF32 = 6
    F32 = 7


@irdl_op_definition
class WGMMAOp(TritonOp):
    """Starts one warpgroup MMA. An operand is a struct of registers or a matrix descriptor."""

    name = "nvg.wgmma"

    op_a = operand_def(_MATRIX)
    op_b = operand_def(_MATRIX)
    use_c = operand_def(i1)
    op_c = opt_operand_def(StructType)
    m = prop_def(I32_ATTR)
    n = prop_def(I32_ATTR)
    k = prop_def(I32_ATTR)
    elt_type_a = prop_def(Case(WGMMAEltType), prop_name="eltTypeA")
    elt_type_b = prop_def(Case(WGMMAEltType), prop_name="eltTypeB")
    elt_type_c = prop_def(Case(WGMMAEltType), prop_name="eltTypeC")
    layout_a = prop_def(Case(WGMMALayout), prop_name="layoutA")
    layout_b = prop_def(Case(WGMMALayout), prop_name="layoutB")
    res = result_def(StructType)

    traits = traits_def(fx.Declared())

    assembly_format = (
        "$op_a `,` $op_b `,` $use_c (`,` $op_c^)? attr-dict `:` functional-type(operands, $res)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        for operand in (self.op_a, self.op_b):
            if operand.type == i64:
                yield matrix_read(operand, fx.Queue.WGMMA)
        yield fx.InFlight(self.res, fx.Queue.WGMMA, self.op_c)


@irdl_op_definition
class WGMMAWaitGroupOp(TritonOp):
    """Waits until at most `pendings` groups of wgmmas are left, and then gives its registers."""

    name = "nvg.wgmma_wait_group"

    T: ClassVar = VarConstraint("T", base(StructType))
    input = operand_def(T)
    pendings = prop_def(I32_ATTR)
    output = result_def(T)

    traits = traits_def(fx.Declared())

    def __init__(self, input: Value, pendings: int):
        super().__init__(
            operands=[input],
            result_types=[type_of(input)],
            properties={"pendings": i32_attr(pendings)},
        )

    assembly_format = "$input attr-dict `:` type($input)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.WGMMA, self.pendings.value.data)
        yield fx.Forward(self.output, self.input)


@irdl_op_definition
class LoadAcquireOp(TritonOp):
    """Loads a number from global memory with a memory order, if `mask` allows."""

    name = "nvg.ld_acquire"

    addr = operand_def(_GLOBAL)
    mask = opt_operand_def(i1)
    sem = prop_def(Case(MemSemantic))
    scope = prop_def(Case(MemSyncScope))
    result = result_def(_NUMBER)

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        sem: MemSemantic,
        scope: MemSyncScope,
        addr: Value,
        result_type: Attribute,
        mask: Value | None = None,
    ):
        super().__init__(
            operands=[addr, mask],
            result_types=[result_type],
            properties={"sem": sem.attribute, "scope": scope.attribute},
        )

    assembly_format = (
        "custom<Enum>($sem) `,` custom<Enum>($scope) `,` $addr (`,` $mask^)?"
        " attr-dict `:` `(` type($addr) `)` `->` type($result)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        # As an update, it is not merged with another and no access moves across it.
        yield fx.Update(None, fx.Space.GLOBAL, when=self.mask)


class _Query(TritonOp):
    result = result_def(i32)

    def __init__(self):
        super().__init__(result_types=[i32])


@irdl_op_definition
class ClusterCTAIdOp(_Query):
    """The number of the CTA in its cluster."""

    name = "nvg.cluster_id"

    traits = traits_def(Pure())

    assembly_format = "attr-dict"


@irdl_op_definition
class WarpIdOp(_Query):
    """The number of the thread's warp, as `ttg.warp_id` gives it in later releases."""

    name = "nvg.warp_id"

    traits = traits_def(fx.Declared())

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Varies(self.result, fx.Id.WARP)


@irdl_op_definition
class WarpGroupBarrierIdOp(_Query):
    """The named barrier at which the warps of the op's partition meet."""

    name = "nvg.warp_group_barrier_id"

    traits = traits_def(fx.Declared())

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()  # moved into another partition, it would give another number
        yield fx.Varies(self.result)


@irdl_op_definition
class TensorMemoryBaseAddressOp(TritonOp):
    """Where the kernel's tensor memory begins."""

    name = "nvg.tensor_memory_base"

    result = result_def(_TENSOR_MEMORY)

    traits = traits_def(Pure())

    def __init__(self):
        super().__init__(result_types=[_TENSOR_MEMORY])

    assembly_format = "attr-dict"


DIALECT = dialect_of("nvg", globals())
