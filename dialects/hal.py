"""The ops of IREE's `hal` dialect through which a dispatch gets its arguments."""

from typing import ClassVar, NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, i32
from xdsl.ir import Attribute, Data
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from ..ir import interfaces
from ..ir.types import INDEX
from ._definitions.checks import require
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_attr_definition, irdl_op_definition
from ._definitions.op import Op

_INDEX_ATTR = IntegerAttr.constr(INDEX)
_DESCRIPTOR_FLAGS = ("None", "ReadOnly", "Indirect", "ReadOnly|Indirect")


class PipelineLayout(NamedTuple):
    constants: int | None
    bindings: Attribute
    flags: str | None
    is_bare: bool = False
    """It was written in an op as `<...>`, with no name or alias."""


@irdl_attr_definition
class PipelineLayoutAttr(Data[PipelineLayout]):
    name = "hal.pipeline.layout"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> PipelineLayout:
        constants = flags = None
        with parser.in_angle_brackets():
            if parser.parse_optional_keyword("constants"):
                parser.parse_punctuation("=")
                constants = parser.parse_integer()
                parser.parse_punctuation(",")
            parser.parse_keyword("bindings")
            parser.parse_punctuation("=")
            bindings = parser.parse_attribute()
            if parser.parse_optional_punctuation(","):
                parser.parse_keyword("flags")
                parser.parse_punctuation("=")
                flags = parser.parse_identifier_or_str_literal()
        return PipelineLayout(constants, bindings, flags)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            if self.data.constants is not None:
                printer.print_string(f"constants = {self.data.constants}, ")
            printer.print_string("bindings = ")
            printer.print_attribute(self.data.bindings)
            if self.data.flags is not None:
                printer.print_string(", flags = ")
                printer.print_identifier_or_string_literal(self.data.flags)


@irdl_custom_directive
class Layout(CustomDirective):
    layout: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        layout = parser.parse_optional_attribute()
        if layout is None:
            bare = PipelineLayoutAttr.parse_parameter(parser)._replace(is_bare=True)
            layout = PipelineLayoutAttr(bare)
        self.layout.set(state, layout)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        layout = cast(PipelineLayoutAttr, self.layout.get(op))
        if layout.data.is_bare:
            layout.print_parameter(printer)
        else:
            printer.print_attribute(layout)


@irdl_custom_directive
class DescriptorFlags(CustomDirective):
    flags: AttributeVariable

    def is_anchorable(self) -> bool:
        return True

    def is_present(self, op: IRDLOperation) -> bool:
        return self.flags.is_present(op)

    def parse(self, parser: Parser, state: ParsingState) -> None:
        start = parser.pos
        text = parser.parse_identifier_or_str_literal()
        if text not in _DESCRIPTOR_FLAGS:
            parser.raise_error(f"expected one of {', '.join(_DESCRIPTOR_FLAGS)}", start)
        self.flags.set(state, IntegerAttr(_DESCRIPTOR_FLAGS.index(text), i32))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        bits = cast(IntegerAttr, self.flags.get(op)).value.data
        printer.print_identifier_or_string_literal(_DESCRIPTOR_FLAGS[bits])


class _OfLayout(Op):
    result = result_def()
    layout = prop_def(PipelineLayoutAttr)
    alignment = opt_prop_def(_INDEX_ATTR)
    traits = traits_def(Pure())
    custom_directives = (Layout, DescriptorFlags)


@irdl_op_definition
class InterfaceBindingSubspanOp(_OfLayout):
    """One of the dispatch's buffers, from `byte_offset` on."""

    name = "hal.interface.binding.subspan"
    byte_offset = opt_operand_def(INDEX)
    dynamic_dims = var_operand_def(INDEX)
    binding = prop_def(_INDEX_ATTR)
    descriptor_flags = opt_prop_def(IntegerAttr.constr(i32))
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "`layout` `(` custom<Layout>($layout) `)` `binding` `(` $binding `)`"
        " (`alignment` `(` $alignment^ `)`)? (`offset` `(` $byte_offset^ `)`)?"
        " (`flags` `(` custom<DescriptorFlags>($descriptor_flags)^ `)`)? attr-dict"
        " `:` type($result) (`{` $dynamic_dims^ `}`)?"
    )

    def verify_(self) -> None:
        bits = 0 if self.descriptor_flags is None else self.descriptor_flags.value.data
        require(0 <= bits < len(_DESCRIPTOR_FLAGS), "it has unknown descriptor flags")


@irdl_op_definition
class InterfaceConstantLoadOp(_OfLayout):
    """One of the dispatch's scalar arguments."""

    name = "hal.interface.constant.load"
    ordinal = prop_def(_INDEX_ATTR)
    values = opt_prop_def(ArrayAttr)
    assembly_format = (
        "`layout` `(` custom<Layout>($layout) `)` `ordinal` `(` $ordinal `)`"
        " (`alignment` `(` $alignment^ `)`)? (`values` `(` $values^ `)`)? attr-dict"
        " `:` type($result)"
    )


class _OfWorkgroup(Op, interfaces.LaunchQuery):
    result = result_def(INDEX)
    dimension = prop_def(_INDEX_ATTR)
    upper_bound = opt_prop_def(_INDEX_ATTR)
    traits = traits_def(Pure())
    assembly_format = (
        "`[` $dimension `]` (`upper_bound` $upper_bound^)? attr-dict `:` type($result)"
    )

    @property
    def grid_axis(self) -> int:
        return self.dimension.value.data % 3


@irdl_op_definition
class InterfaceWorkgroupIDOp(_OfWorkgroup):
    name = "hal.interface.workgroup.id"
    QUANTITY: ClassVar = interfaces.Quantity.PROGRAM_ID


@irdl_op_definition
class InterfaceWorkgroupCountOp(_OfWorkgroup):
    name = "hal.interface.workgroup.count"
    QUANTITY: ClassVar = interfaces.Quantity.GRID_SIZE


@irdl_op_definition
class InterfaceWorkgroupSizeOp(_OfWorkgroup):
    name = "hal.interface.workgroup.size"


DIALECT = dialect_of("hal", globals())
