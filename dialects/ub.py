"""MLIR's `ub` dialect: undefined values and undefined behaviour."""

from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import IRDLOperation, prop_def, result_def, traits_def
from xdsl.traits import ConstantLike, IsTerminator, Pure

from ..ir import interfaces
from .define import irdl_attr_definition, irdl_op_definition
from .upstream import dialect_of


@irdl_attr_definition
class PoisonAttr(ParametrizedAttribute):
    name = "ub.poison"


@irdl_op_definition
class PoisonOp(IRDLOperation, interfaces.Undefined):
    name = "ub.poison"
    result = result_def()
    value = prop_def(Attribute, default_value=PoisonAttr())
    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict (` ` `<` $value^ `>`)? `:` type($result)"

    def __init__(self, result_type: Attribute):
        super().__init__(result_types=[result_type])


@irdl_op_definition
class UnreachableOp(IRDLOperation):
    name = "ub.unreachable"
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"


DIALECT = dialect_of("ub", globals())
