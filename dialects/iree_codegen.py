"""The ops of IREE's `iree_codegen` dialect that GPU dispatches contain."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    AttrSizedOperandSegments,
    RangeOf,
    RangeVarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from ..ir import effects as fx
from ..ir import interfaces
from ..ir.types import INDEX, is_memref
from ._definitions.constraints import I64_ARRAY, bound
from ._definitions.destinations import DestinationOp, buffer_effects
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.respelled import Respelled, Style
from ._definitions.slices import Basis

_SAME = bound("T")
_OUTPUTS = RangeVarConstraint("O", RangeOf(AnyAttr()))


@irdl_op_definition
class LoadFromBufferOp(Op):
    name = "iree_codegen.load_from_buffer"
    buffer = operand_def(MemRefType)
    tensor = result_def(TensorType)
    traits = traits_def(fx.Declared())
    assembly_format = "$buffer attr-dict `:` type($buffer) `->` type($tensor)"

    def effects(self) -> Iterator[fx.Effect]:
        return buffer_effects((self.buffer,), ())


@irdl_op_definition
class StoreToBufferOp(Op):
    name = "iree_codegen.store_to_buffer"
    tensor = operand_def(TensorType)
    buffer = operand_def(MemRefType)
    traits = traits_def(fx.Declared())
    assembly_format = "$tensor `,` $buffer attr-dict `:` type($tensor) `into` type($buffer)"

    def effects(self) -> Iterator[fx.Effect]:
        return buffer_effects((), (self.buffer,))


@irdl_op_definition
class InnerTiledOp(Respelled, DestinationOp):
    """A contraction whose innermost dimensions are one hardware instruction, `kind`."""

    name = "iree_codegen.inner_tiled"
    inputs = var_operand_def()
    outputs = var_operand_def(_OUTPUTS)
    res = var_result_def(_OUTPUTS)
    indexing_maps = prop_def(ArrayAttr)
    iterator_types = prop_def(ArrayAttr)
    kind = prop_def(Attribute)
    semantics = opt_prop_def(Attribute)
    permutations = opt_prop_def(ArrayAttr)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    MOVED: ClassVar = ("indexing_maps", "iterator_types", "kind", "semantics", "permutations")
    STYLE: ClassVar = Style.ANGLES
    FORMAT: ClassVar = (
        "`ins` `(` $inputs `)` `outs` `(` $outputs `)` attr-dict"
        " `:` type($inputs) `into` type($outputs)"
    )

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return self.outputs


@irdl_op_definition
class IndexHintOp(Op, interfaces.IntegerFunction):
    """Its operand, with a note on how that varies from lane to lane."""

    name = "iree_codegen.index_hint"
    input = operand_def(INDEX)
    result = result_def(INDEX)
    hint = prop_def(Attribute)
    traits = traits_def(Pure())
    assembly_format = "$input `(` $hint `)` attr-dict `:` type($input)"

    def evaluate(self, input: int) -> int:
        return input


@irdl_op_definition
class SwizzleHintOp(Op):
    """Its operand, with a note on how the allocation should be swizzled."""

    name = "iree_codegen.swizzle_hint"
    operand = operand_def(_SAME)
    result = result_def(_SAME)
    swizzle = prop_def(Attribute)
    traits = traits_def(fx.Declared())
    assembly_format = "$operand `[` $swizzle attr-dict `]` `:` type($operand)"

    def __init__(self, operand: SSAValue, swizzle: Attribute):
        super().__init__(
            operands=[operand], result_types=[operand.type], properties={"swizzle": swizzle}
        )

    def effects(self) -> Iterator[fx.Effect]:
        if is_memref(self.operand.type):
            yield fx.View(self.result, self.operand)


@irdl_op_definition
class FusionBarrierOp(Op):
    """Its operand. Nothing is fused across it."""

    name = "iree_codegen.fusion_barrier"
    source = operand_def(_SAME)
    result = result_def(_SAME)
    traits = traits_def(Pure())
    assembly_format = "attr-dict $source `:` type($source)"


@irdl_op_definition
class WorkgroupCountHintOp(Op):
    name = "iree_codegen.workgroup_count_hint"
    sizes = var_operand_def(INDEX)
    static_sizes = prop_def(I64_ARRAY)
    traits = traits_def(fx.Declared())
    custom_directives = (Basis,)
    assembly_format = "`` custom<Basis>($sizes, $static_sizes) attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()


DIALECT = dialect_of("iree_codegen", globals())
