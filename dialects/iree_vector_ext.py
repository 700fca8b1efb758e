"""The ops of IREE's `iree_vector_ext` dialect that GPU dispatches contain."""

from typing import ClassVar

from xdsl.ir import Attribute
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def, traits_def
from xdsl.traits import Pure

from ._definitions.constraints import bound
from ._definitions.destinations import DestinationTextOp
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.respelled import Respelled, Style


@irdl_op_definition
class ToLayoutOp(Respelled):
    """Its operand, to be distributed over the threads as `layout` says."""

    name = "iree_vector_ext.to_layout"
    input = operand_def(bound("T"))
    output = result_def(bound("T"))
    layout = prop_def(Attribute)
    shared_memory_conversion = opt_prop_def(Attribute)
    mma_kind = opt_prop_def(Attribute)
    traits = traits_def(Pure())
    MOVED: ClassVar = ("shared_memory_conversion", "mma_kind")
    STYLE: ClassVar = Style.ANGLES
    FORMAT: ClassVar = "$input `to` `layout` `(` $layout `)` attr-dict `:` type($input)"


class _Other(DestinationTextOp):
    MNEMONICS: ClassVar = ("to_sim", "transfer_gather", "transfer_scatter", "arg_compare")


TEXT_OPS = (_Other,)
DIALECT = dialect_of("iree_vector_ext", globals())
