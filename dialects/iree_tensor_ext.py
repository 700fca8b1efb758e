"""The ops of IREE's `iree_tensor_ext` dialect that GPU dispatches contain."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr, TensorType
from xdsl.irdl import operand_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.traits import Pure

from ..ir import effects as fx
from ..ir.types import INDEX
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.slices import SliceOp

_BOX = " ".join(
    f"`,` `{name}` `=` custom<Indices>(${name}, $static_{name})"
    for name in ("offsets", "sizes", "strides")
)


@irdl_op_definition
class DispatchTensorLoadOp(SliceOp):
    name = "iree_tensor_ext.dispatch.tensor.load"
    source = operand_def()
    source_dims = var_operand_def(INDEX)
    result = result_def(TensorType)
    traits = traits_def(fx.Declared())
    assembly_format = (
        f"$source {_BOX} attr-dict `:` type($source) (`{{` $source_dims^ `}}`)? `->` type($result)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(None, fx.Space.GLOBAL)

    def verify_(self) -> None:
        self.verify_lists()


@irdl_op_definition
class DispatchTensorStoreOp(SliceOp):
    name = "iree_tensor_ext.dispatch.tensor.store"
    value = operand_def(TensorType)
    target = operand_def()
    target_dims = var_operand_def(INDEX)
    traits = traits_def(fx.Declared())
    assembly_format = (
        f"$value `,` $target {_BOX} attr-dict"
        " `:` type($value) `->` type($target) (`{` $target_dims^ `}`)?"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(None, fx.Space.GLOBAL)

    def verify_(self) -> None:
        self.verify_lists()


@irdl_op_definition
class DispatchWorkloadOrdinalOp(Op):
    """Its operand, marked as an entry of the dispatch's workload."""

    name = "iree_tensor_ext.dispatch.workload.ordinal"
    operand = operand_def(INDEX)
    result = result_def(INDEX)
    ordinal = prop_def(IntegerAttr.constr(INDEX))
    traits = traits_def(Pure())
    assembly_format = "attr-dict $operand `,` $ordinal `:` type($operand)"


DIALECT = dialect_of("iree_tensor_ext", globals())
