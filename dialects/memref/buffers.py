"""Ops that make and free buffers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import (
    FlatSymbolRefAttrConstr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolNameConstraint,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue, TypedAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure, RecursiveMemoryEffect, SymbolOpInterface

from ...ir import effects as fx
from ...ir import interfaces, types
from ...ir.types import INDEX
from .._definitions import syntax
from .._definitions.checks import require, require_dynamic_sizes, require_types, terminator_of
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.respelled import Respelled
from .spaces import ANY_MEMREF, DYNAMIC_SHARED_MEMORY, size_in_bytes, space_of


def _allocate(buffer: SSAValue, symbol: str | None = None) -> fx.Allocate:
    size = size_in_bytes(cast(MemRefType, buffer.type))
    return fx.Allocate(buffer, space_of(buffer.type), size=size, symbol=symbol)


class Aligned(Respelled):
    MOVED: ClassVar = ("alignment",)
    alignment = opt_prop_def(IntegerAttr)


class _Allocation(Aligned):
    dynamic_sizes = var_operand_def(INDEX)
    symbol_operands = var_operand_def(INDEX)
    memref = result_def(MemRefType)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())
    FORMAT: ClassVar = (
        "`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)"
    )

    def __init__(self, result_type: MemRefType, dynamic_sizes: Sequence[SSAValue] = ()):
        super().__init__(operands=[dynamic_sizes, ()], result_types=[result_type])

    def effects(self) -> Iterator[fx.Effect]:
        yield _allocate(self.memref)

    def verify_(self) -> None:
        require_dynamic_sizes(self.memref.type, len(self.dynamic_sizes))


@irdl_op_definition
class AllocOp(_Allocation):
    name = "memref.alloc"


@irdl_op_definition
class AllocaOp(_Allocation):
    name = "memref.alloca"


@irdl_op_definition
class ReallocOp(Aligned):
    name = "memref.realloc"
    source = operand_def(MemRefType)
    dynamic_result_size = opt_operand_def(INDEX)
    result = result_def(MemRefType)
    FORMAT: ClassVar = (
        "$source (`(` $dynamic_result_size^ `)`)? attr-dict `:` type($source) `to` type($result)"
    )


@irdl_op_definition
class DeallocOp(Op):
    name = "memref.dealloc"
    memref = operand_def(ANY_MEMREF)
    traits = traits_def(fx.Declared())
    assembly_format = "$memref attr-dict `:` type($memref)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Free(self.memref)


@irdl_op_definition
class AllocaScopeOp(Op, interfaces.Choice):
    name = "memref.alloca_scope"
    res = var_result_def()
    scope = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser):
        result_types = syntax.parse_arrow_types(parser)
        scope = syntax.ensure_terminator(parser.parse_region(), AllocaScopeReturnOp)
        attributes = parser.parse_optional_attr_dict()
        return cls.create(result_types=result_types, regions=[scope], attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        if self.results:
            syntax.print_types(printer, self.result_types, " -> (", ")")
        syntax.print_body(printer, self.scope)
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        returned = terminator_of(self.scope.block, AllocaScopeReturnOp).operand_types
        require_types(returned, self.result_types, "the returned values")


@irdl_op_definition
class AllocaScopeReturnOp(syntax.YieldLike):
    name = "memref.alloca_scope.return"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure(), HasParent(AllocaScopeOp))


@irdl_custom_directive
class Visibility(CustomDirective):
    visibility: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if (text := parser.parse_optional_str_literal()) is not None:
            self.visibility.set(state, StringAttr(text))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        self.visibility.print(printer, state, op)


@irdl_custom_directive
class Contents(CustomDirective):
    """`memref<4xf32> = dense<1.0>`: a global's type, and what it holds at first."""

    type: AttributeVariable
    value: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        type_ = parser.parse_type()
        self.type.set(state, type_)
        if parser.parse_optional_punctuation("=") is None:
            return
        if parser.parse_optional_keyword("uninitialized"):
            self.value.set(state, UnitAttr())
        else:
            parser.parse_keyword("dense")
            tensor = TensorType(types.element_of(type_), types.shape_of(type_))
            self.value.set(state, parser.parse_dense_int_or_fp_elements_attr(tensor))  # pyright: ignore[reportArgumentType]

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        printer.print_attribute(op.properties[self.type.name])
        value = self.value.get(op)
        if isinstance(value, UnitAttr):
            printer.print_string(" = uninitialized")
        elif isinstance(value, TypedAttribute):
            printer.print_string(" = ")
            value.print_without_type(printer)


@irdl_op_definition
class GlobalOp(Aligned):
    name = "memref.global"
    sym_name = prop_def(SymbolNameConstraint())
    sym_visibility = opt_prop_def(StringAttr)
    type = prop_def(MemRefType)
    initial_value = opt_prop_def(Attribute)
    constant = opt_prop_def(UnitAttr)
    traits = traits_def(SymbolOpInterface())
    custom_directives = (Visibility, Contents)
    FORMAT: ClassVar = (
        "custom<Visibility>($sym_visibility) (`constant` $constant^)? $sym_name `:`"
        " custom<Contents>($type, $initial_value) attr-dict"
    )


@irdl_op_definition
class GetGlobalOp(Op, interfaces.SymbolUser):
    name = "memref.get_global"
    memref = result_def(MemRefType)
    name_ = prop_def(FlatSymbolRefAttrConstr, prop_name="name")
    traits = traits_def(fx.Declared())
    assembly_format = "$name `:` type($memref) attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        allocation = _allocate(self.memref, self.name_.string_value())
        if allocation.space is fx.Space.SHARED and 0 in types.shape_of(self.memref.type):
            allocation.symbol, allocation.size = DYNAMIC_SHARED_MEMORY, None
        yield allocation

    def verify_symbol_uses(self, symbols: Mapping[str, Operation]) -> None:
        target = symbols.get(self.name_.string_value())
        found = isinstance(target, GlobalOp) and target.properties.get("type") == self.memref.type
        require(found, f"{self.name_} is not a memref.global of the result's type")
