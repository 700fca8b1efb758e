"""MLIR's `func` dialect."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    FlatSymbolRefAttrConstr,
    FunctionType,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import ConstantLike, HasParent, IsTerminator, Pure, ReturnLike
from xdsl.utils.exceptions import VerifyException

from ..ir import assembly, effects, interfaces
from ._definitions.checks import require_types
from ._definitions.constraints import DerivedRange, bound
from ._definitions.dialect import dialect_of
from ._definitions.functions import FunctionLike, launch_bounds
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.respelled import Respelled, Style
from ._definitions.syntax import YieldLike


@irdl_op_definition
class FuncOp(FunctionLike, assembly.DefaultDialect):
    name = "func.func"
    DEFAULT_DIALECT: ClassVar = "func"
    IN_ATTR_DICT: ClassVar = ("no_inline", "dlti")
    no_inline = opt_prop_def(UnitAttr)
    dlti = opt_prop_def(Attribute)

    @property
    def is_kernel(self) -> bool:
        return self.is_dispatch

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return launch_bounds(self, "gpu.known_block_size", "known_block_size", "nvvm.reqntid")


@irdl_op_definition
class ReturnOp(YieldLike):
    name = "func.return"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), ReturnLike(), Pure(), HasParent(FuncOp))

    def verify_(self) -> None:
        function = self.parent_op()
        signature = function and function.properties.get("function_type")
        if isinstance(signature, FunctionType):
            require_types(self.operand_types, signature.outputs.data, "the returned values")


@irdl_op_definition
class CallOp(Respelled, interfaces.SymbolUser):
    name = "func.call"
    arguments = var_operand_def()
    res = var_result_def()
    callee = prop_def(FlatSymbolRefAttrConstr)
    arg_attrs = opt_prop_def(ArrayAttr)
    res_attrs = opt_prop_def(ArrayAttr)
    no_inline = opt_prop_def(UnitAttr)
    traits = traits_def(effects.Declared())
    FORMAT: ClassVar = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $res)"
    MOVED: ClassVar = ("arg_attrs", "res_attrs", "no_inline")
    STYLE: ClassVar = Style.ANGLES

    def __init__(
        self,
        callee: str,
        arguments: Sequence[SSAValue | Operation],
        return_types: Sequence[Attribute],
    ):
        super().__init__(
            operands=[arguments],
            result_types=[return_types],
            properties={"callee": SymbolRefAttr(callee)},
        )

    def effects(self) -> Iterator[effects.Effect]:
        yield effects.Call(self.callee.string_value(), self.arguments)

    def verify_symbol_uses(self, symbols: Mapping[str, Operation]) -> None:
        callee = symbols.get(self.callee.string_value())
        if not isinstance(callee, FuncOp):
            raise VerifyException(f"{self.callee} is not a function")
        require_types(self.operand_types, callee.function_type.inputs.data, "the operands")
        require_types(self.result_types, callee.function_type.outputs.data, "the results")


@irdl_op_definition
class CallIndirectOp(Respelled):
    name = "func.call_indirect"
    callee = operand_def(bound("F", FunctionType))
    arguments = var_operand_def(DerivedRange("F", lambda f: f.inputs.data))
    res = var_result_def(DerivedRange("F", lambda f: f.outputs.data))
    arg_attrs = opt_prop_def(ArrayAttr)
    res_attrs = opt_prop_def(ArrayAttr)
    FORMAT: ClassVar = "$callee `(` $arguments `)` attr-dict `:` type($callee)"
    MOVED: ClassVar = ("arg_attrs", "res_attrs")


@irdl_op_definition
class ConstantOp(Op):
    """A function as a value."""

    name = "func.constant"
    result = result_def(FunctionType)
    value = prop_def(FlatSymbolRefAttrConstr)
    traits = traits_def(Pure(), ConstantLike())
    assembly_format = "attr-dict $value `:` type($result)"


DIALECT = dialect_of("func", globals())
