"""Kernels, and the functions that they call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FlatSymbolRefAttrConstr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.irdl import opt_prop_def, prop_def, traits_def, var_operand_def, var_result_def
from xdsl.traits import HasParent, IsTerminator, Pure

from ...ir import effects as fx
from ...ir.target import integer_attribute
from ..define import irdl_op_definition
from ..function_like import FunctionLike
from ..upstream.checks import require_types
from .base import TritonOp, Value, require
from .clues import FromTriton


@irdl_op_definition
class FuncOp(FunctionLike, FromTriton):
    """A kernel if it is public, else a function for kernels to call."""

    name = "tt.func"
    IS_TRITON: ClassVar = True

    @property
    def is_kernel(self) -> bool:
        return not self.is_private


@irdl_op_definition
class ReturnOp(TritonOp):
    """Leaves a function."""

    name = "tt.return"

    srcs = var_operand_def()

    traits = traits_def(IsTerminator(), Pure(), HasParent(FuncOp))

    def __init__(self, *srcs: Value):
        super().__init__(operands=[srcs])

    assembly_format = "attr-dict ($srcs^ `:` type($srcs))?"

    def verify_(self) -> None:
        outputs = cast(FuncOp, self.parent_op()).function_type.outputs.data
        require(tuple(self.operand_types) == outputs, "must return the function's result types")


@irdl_op_definition
class CallOp(TritonOp):
    """Calls a function of the module."""

    name = "tt.call"

    arguments = var_operand_def()
    callee = prop_def(FlatSymbolRefAttrConstr)
    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    res_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    res = var_result_def()

    traits = traits_def(fx.Declared())

    def __init__(self, callee: str, arguments: Sequence[Value], result_types: Sequence[Attribute]):
        super().__init__(
            operands=[arguments],
            result_types=[result_types],
            properties={"callee": SymbolRefAttr(callee)},
        )

    assembly_format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $res)"

    def verify_symbol_uses(self, symbols: Mapping[str, Operation]) -> None:
        callee = symbols.get(self.callee.string_value())
        if not isinstance(callee, FuncOp):
            return require(False, f"calls {self.callee}, which is not a tt.func of this module")
        signature = callee.function_type
        require_types(self.operand_types, signature.inputs.data, "the arguments")
        require_types(self.result_types, signature.outputs.data, "the results")

    def effects(self) -> Iterator[fx.Effect]:
        frame = integer_attribute(self, "allocation.offset")
        yield fx.Call(self.callee.string_value(), tuple(self.arguments), frame)
