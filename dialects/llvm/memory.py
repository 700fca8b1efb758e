"""Globals, stack slots and address arithmetic."""

from collections.abc import Iterator
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    VectorType,
    i8,
    i32,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    FormatDirective,
    ParsingState,
    PrintingState,
    VariadicOperandVariable,
    irdl_custom_directive,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import VerifyException

from ...ir import effects as fx
from ...ir.types import element_of
from .._definitions.attributes import next_is
from .._definitions.checks import require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.spellings import Flags, TypeSpelling
from .._definitions.syntax import print_inherent_dict, split_inherent
from .._definitions.values import ZERO_I32, ZERO_I64, is_set
from ..memref.spaces import DYNAMIC_SHARED_MEMORY
from .arithmetic import INTEGERS, POINTERS
from .attributes import UNNAMED_ADDRESSES, VISIBILITIES, LinkageAttr
from .functions import parse_linkage, print_visibility
from .types import (
    ArrayType,
    PointerType,
    StructType,
    address_space,
    offset_of_field,
    size_of,
    space_of_address,
)

_DYNAMIC = -(1 << 31)


@irdl_op_definition
@carries(
    "dso_local thread_local_ tls_mode externally_initialized section comdat dbg_exprs"
    " target_specific_attrs sym_visibility"
)
class GlobalOp(DeclaringOp):
    name = "llvm.mlir.global"

    global_type = prop_def(Attribute)
    sym_name = prop_def(SymbolNameConstraint())
    linkage = prop_def(LinkageAttr)
    constant = opt_prop_def(UnitAttr)
    value = opt_prop_def()
    alignment = opt_prop_def(IntegerAttr)
    addr_space = prop_def(integer_of(i32))
    unnamed_addr = opt_prop_def(UNNAMED_ADDRESSES)
    visibility_ = prop_def(VISIBILITIES, ZERO_I64)
    initializer = region_def()

    traits = traits_def(SymbolOpInterface(), IsolatedFromAbove())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        spelled = parse_linkage(parser)
        for keyword, name in (("thread_local", "thread_local_"), ("constant", "constant")):
            spelled[name] = parser.parse_optional_keyword(keyword) and UnitAttr()  # pyright: ignore[reportArgumentType]
        spelled["sym_name"] = parser.parse_symbol_name()
        with parser.in_parens():
            spelled["value"] = value = parser.parse_optional_attribute()
        properties, attributes = split_inherent(cls, parser.parse_optional_attr_dict())
        if isinstance(value, StringAttr) and not next_is(parser, ":"):
            spelled["global_type"] = ArrayType.of(len(value.data.encode()), i8)
        elif isinstance(value, BytesAttr) and not next_is(parser, ":"):
            spelled["global_type"] = ArrayType.of(len(value.data), i8)
        else:
            parser.parse_punctuation(":")
            spelled["global_type"] = parser.parse_type()
        return cls.build(
            properties={"addr_space": ZERO_I32, **properties, **spelled},
            attributes=attributes,
            regions=[parser.parse_optional_region() or Region()],
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.linkage.data}")
        print_visibility(printer, self.visibility_, self.unnamed_addr)
        printer.print_string(" thread_local" if "thread_local_" in self.properties else "")
        printer.print_string(" constant " if is_set(self.constant) else " ")
        printer.print_symbol_name(self.sym_name)
        with printer.in_parens():
            if self.value is not None:
                printer.print_attribute(self.value)
        elided = "global_type sym_name linkage constant value unnamed_addr thread_local_ tls_mode"
        print_inherent_dict(printer, self, [*elided.split(), "visibility_"])
        if not isinstance(self.value, StringAttr | BytesAttr):
            printer.print_string(" : ")
            printer.print_attribute(self.global_type)
        if self.initializer.first_block is not None:
            printer.print_string(" ")
            printer.print_region(self.initializer, print_entry_block_args=False)


@irdl_op_definition
class AddressOfOp(DeclaringOp):
    name = "llvm.mlir.addressof"

    res = result_def(PointerType)
    global_name = prop_def(SymbolRefAttr)

    FORMAT = "$global_name attr-dict `:` type($res)"

    def effects(self) -> Iterator[fx.Effect]:
        symbol, space = self.global_name.string_value(), address_space(self.res)
        if space == 0:
            yield fx.Allocate(self.res, fx.Space.GLOBAL, symbol=symbol)
            return
        definition = SymbolTable.lookup_symbol(self, self.global_name)
        size = size_of(definition.global_type) if isinstance(definition, GlobalOp) else None
        # A function that IREE prints by itself lacks the globals, whose names tell their kind.
        if size or (definition is None and symbol.startswith("__shared_memory__")):
            yield fx.Allocate(self.res, space_of_address(space), size=size, symbol=symbol)
        elif space_of_address(space) == fx.Space.SHARED:
            yield fx.Allocate(self.res, symbol=DYNAMIC_SHARED_MEMORY)


@irdl_op_definition
@carries("inalloca")
class AllocaOp(DeclaringOp):
    name = "llvm.alloca"

    array_size = operand_def(IntegerType)
    res = result_def(PointerType)
    elem_type = prop_def(Attribute)
    alignment = opt_prop_def(IntegerAttr)

    FORMAT = "$array_size `x` $elem_type attr-dict `:` functional-type(operands, results)"
    SPELLINGS: ClassVar = {"elem_type": TypeSpelling()}

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(self.res, fx.Space.PRIVATE)


@irdl_custom_directive
class GEPIndices(CustomDirective):
    dynamic: VariadicOperandVariable
    raw: FormatDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        def parse_index() -> UnresolvedOperand | int:
            return parser.parse_optional_unresolved_operand() or parser.parse_integer()

        start = parser.pos
        indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_index)
        if any(isinstance(index, int) and abs(index) >= -_DYNAMIC for index in indices):
            parser.raise_error("a constant index must fit in 32 bits", start)
        self.dynamic.set(state, [index for index in indices if not isinstance(index, int)])
        raw = [index if isinstance(index, int) else _DYNAMIC for index in indices]
        state.properties["rawConstantIndices"] = DenseArrayBase.from_list(i32, raw)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        def print_index(index: fx.Scalar) -> None:
            printer.print_int(index) if isinstance(index, int) else printer.print_ssa_value(index)

        with printer.in_square_brackets():
            printer.print_list(cast(GEPOp, op).indices, print_index)


@irdl_op_definition
@carries("inrange")
class GEPOp(DeclaringOp):
    name = "llvm.getelementptr"

    base = operand_def(POINTERS)
    dynamic_indices = var_operand_def(INTEGERS)
    res = result_def(POINTERS)
    raw_constant_indices = prop_def(DenseArrayBase.constr(i32), prop_name="rawConstantIndices")
    elem_type = prop_def(Attribute)
    no_wrap_flags = prop_def(integer_of(i32), ZERO_I32, prop_name="noWrapFlags")

    FORMAT = (
        "$noWrapFlags $base custom<GEPIndices>($dynamic_indices, $rawConstantIndices)"
        " attr-dict `:` functional-type(operands, results) `,` $elem_type"
    )
    SPELLINGS: ClassVar = {
        "noWrapFlags": Flags({"inbounds": 3, "nusw": 2, "nuw": 4, "none": 0}),
        "elem_type": TypeSpelling(),
    }
    custom_directives = (GEPIndices,)

    def __init__(self, base: SSAValue, elem_type: Attribute, *indices: fx.Scalar):
        raw = [index if isinstance(index, int) else _DYNAMIC for index in indices]
        super().__init__(
            operands=[base, [index for index in indices if not isinstance(index, int)]],
            result_types=[base.type],
            properties={
                "rawConstantIndices": DenseArrayBase.from_list(i32, raw),
                "elem_type": elem_type,
            },
        )

    @property
    def indices(self) -> list[fx.Scalar]:
        dynamic = iter(self.dynamic_indices)
        return [
            next(dynamic) if i == _DYNAMIC else i for i in self.raw_constant_indices.get_values()
        ]

    def verify_(self) -> None:
        require(
            self.raw_constant_indices.get_values().count(_DYNAMIC) == len(self.dynamic_indices),
            "needs one operand for each dynamic index",
        )
        require(self.no_wrap_flags.value.data in range(8), "has a no-wrap flag that is not known")
        self._steps()

    def _steps(self) -> list[tuple[fx.Scalar, int | None]]:
        steps: list[tuple[fx.Scalar, int | None]] = []
        inside = self.elem_type
        for index in self.indices:
            if steps and isinstance(inside, StructType):
                if not isinstance(index, int) or index not in range(len(inside.fields)):
                    raise VerifyException(f"needs a constant that names a field of {inside}")
                steps.append((1, offset_of_field(inside, index)))
                inside = inside.fields[index]
                continue
            if steps:
                require(isinstance(inside, ArrayType | VectorType), f"cannot index into {inside}")
                inside = (
                    inside.data.element if isinstance(inside, ArrayType) else element_of(inside)
                )
            steps.append((index, size_of(inside)))
        return steps

    def effects(self) -> Iterator[fx.Effect]:
        steps = self._steps()
        sized = [(index, size) for index, size in steps if size is not None]
        is_bytes = (
            isinstance(self.res.type, PointerType)
            and space_of_address(address_space(self.res)) != fx.Space.TENSOR
        )
        if is_bytes and len(sized) == len(steps):
            yield fx.View(self.res, self.base, steps=sized)
        else:
            yield fx.View(self.res, self.base, somewhere=True)
