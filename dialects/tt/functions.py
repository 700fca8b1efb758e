"""Kernels, and the functions that they call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FileLineColLoc,
    FlatSymbolRefAttrConstr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import opt_prop_def, prop_def, traits_def, var_operand_def, var_result_def
from xdsl.traits import HasParent, IsTerminator, Pure

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.release import Clue, Release, Strength, since, until
from ...ir.target import enclosing_module, integer_attribute
from .._definitions.checks import require, require_types
from .._definitions.functions import FunctionLike
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .base import TritonOp
from .clues import FromTriton, type_clues


@irdl_op_definition
class FuncOp(FunctionLike, FromTriton):
    """A kernel if it is public, else a function for kernels to call."""

    name = "tt.func"
    IS_TRITON: ClassVar = True

    @property
    def is_kernel(self) -> bool:
        return not self.is_private

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        yield from super().release_clues(strength)
        if strength is Strength.PROOF:
            yield from type_clues(argument.type for argument in self.args)
        if not isinstance(self.location, FileLineColLoc):
            return
        is_python = self.location.filename.data.endswith(".py")
        if strength is Strength.TRACE:
            # The front end puts a function in column 0 until 3.7, and in column 1 since.
            if self.location.column.data == 0:
                yield Clue(until(Release.V3_7))
            elif is_python:
                yield Clue(since(Release.V3_8))
        elif strength is Strength.HABIT and is_python:
            marks = (enclosing_module(self) or self).attributes
            if "ttg.target" in marks and "ttng.two-ctas" not in marks:
                yield Clue(until(Release.V3_8))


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
class CallOp(TritonOp, interfaces.SymbolUser):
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
