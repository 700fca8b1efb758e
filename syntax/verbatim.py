"""Builtin attributes that xDSL has no faithful form for, kept as the text that was read.

They are sparse and string elements, `distinct`, typed strings, numbers wider than 64 bits in a
float or a `dense`, and splats too large to expand. No rewrite can look inside one.
"""

from xdsl.dialects.builtin import NoneAttr, StringAttr
from xdsl.ir import (
    Attribute,
    BuiltinAttribute,
    ParametrizedAttribute,
    TypeAttribute,
    TypedAttribute,
)
from xdsl.printer import Printer

from ..dialects._definitions.lazy import irdl_attr_definition


@irdl_attr_definition
class VerbatimAttr(TypedAttribute, BuiltinAttribute):
    name = "verbatim"

    text: StringAttr
    type: Attribute

    def print_without_type(self, printer: Printer) -> None:
        printer.print_string(self.text.data, indent=0)

    def print_builtin(self, printer: Printer) -> None:
        self.print_without_type(printer)
        if not isinstance(self.type, NoneAttr):
            printer.print_string(" : ")
            printer.print_attribute(self.type)


@irdl_attr_definition
class VerbatimType(ParametrizedAttribute, BuiltinAttribute, TypeAttribute):
    name = "verbatim_type"

    text: StringAttr

    def print_builtin(self, printer: Printer) -> None:
        printer.print_string(self.text.data, indent=0)
