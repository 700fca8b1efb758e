"""The ops of MLIR's `bufferization` dialect that stand between tensors and buffers."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from ..ir import effects as fx
from ..ir import types
from ._definitions.checks import require, require_dynamic_sizes
from ._definitions.constraints import bound
from ._definitions.destinations import buffer_effects
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.respelled import Respelled, Style
from .memref.spaces import ANY_MEMREF, space_of

_TENSOR = bound("T", TensorType)


@irdl_op_definition
class AllocTensorOp(Respelled):
    """A tensor that will have a buffer of its own. Unlike `tensor.empty`, no two are merged."""

    name = "bufferization.alloc_tensor"
    dynamic_sizes = var_operand_def(types.INDEX)
    copy = opt_operand_def(_TENSOR)
    size_hint = opt_operand_def(types.INDEX)
    tensor = result_def(_TENSOR)
    memory_space = opt_prop_def(Attribute)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())
    MOVED: ClassVar = ("memory_space",)
    STYLE: ClassVar = Style.DICTIONARY
    FORMAT: ClassVar = (
        "`(` $dynamic_sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `` `=` `` $size_hint^)?"
        " attr-dict `:` type($tensor)"
    )

    def __init__(
        self,
        result_type: Attribute,
        dynamic_sizes: Sequence[SSAValue] = (),
        memory_space: Attribute | None = None,
    ):
        super().__init__(
            operands=[dynamic_sizes, None, None],
            result_types=[result_type],
            properties={"memory_space": memory_space},
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(self.tensor, fx.Space.NONE)

    def verify_(self) -> None:
        if self.copy is None:
            require_dynamic_sizes(self.tensor.type, len(self.dynamic_sizes))
        else:
            require(not self.dynamic_sizes, "a copy takes its sizes from the original")


@irdl_op_definition
class ToTensorOp(Op):
    name = "bufferization.to_tensor"
    buffer = operand_def(ANY_MEMREF)
    tensor = result_def(TensorType)
    restrict = opt_prop_def(UnitAttr)
    writable = opt_prop_def(UnitAttr)
    traits = traits_def(fx.Declared())
    assembly_format = (
        "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict"
        " `:` type($buffer) `to` type($tensor)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.buffer, space_of(self.buffer.type))


@irdl_op_definition
class ToBufferOp(Op):
    name = "bufferization.to_buffer"
    tensor = operand_def(TensorType)
    buffer = result_def(ANY_MEMREF)
    read_only = opt_prop_def(UnitAttr)
    traits = traits_def(Pure())
    assembly_format = (
        "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)"
    )


@irdl_op_definition
class MaterializeInDestinationOp(Op):
    name = "bufferization.materialize_in_destination"
    source = operand_def(TensorType)
    dest = operand_def()
    result = opt_result_def(TensorType)
    restrict = opt_prop_def(UnitAttr)
    writable = opt_prop_def(UnitAttr)
    traits = traits_def(fx.Declared())
    assembly_format = (
        "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest attr-dict"
        " `:` functional-type(operands, results)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        return buffer_effects((), (self.dest,))


DIALECT = dialect_of("bufferization", globals())
