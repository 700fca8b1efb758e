"""MLIR's `ub` dialect: undefined values and undefined behaviour."""

from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import prop_def, result_def, traits_def
from xdsl.traits import ConstantLike, IsTerminator, Pure

from ..ir import interfaces
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_attr_definition, irdl_op_definition
from ._definitions.op import Op


@irdl_attr_definition
class PoisonAttr(ParametrizedAttribute):
    name = "ub.poison"


@irdl_op_definition
class PoisonOp(Op, interfaces.Undefined):
    name = "ub.poison"
    result = result_def()
    value = prop_def(Attribute, default_value=PoisonAttr())
    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict (` ` `<` $value^ `>`)? `:` type($result)"

    def __init__(self, result_type: Attribute):
        super().__init__(result_types=[result_type])


@irdl_op_definition
class UnreachableOp(Op):
    name = "ub.unreachable"
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"


DIALECT = dialect_of("ub", globals())
