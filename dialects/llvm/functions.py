"""Functions, calls and branches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, SymbolRefAttr, i1, i32
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    successor_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure, ReturnLike

from ...ir import assembly, interfaces
from ...ir import effects as fx
from .. import cf
from .._definitions import functions as function_like
from .._definitions import syntax
from .._definitions.attributes import next_is
from .._definitions.checks import require, require_types
from .._definitions.formats import DeclaringOp, FormattedOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.syntax import print_inherent_dict, split_inherent
from .._definitions.values import ZERO_I64
from .attributes import (
    NO_FASTMATH,
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    CConvAttr,
    FastmathFlagsAttr,
    LinkageAttr,
    TailCallKindAttr,
)
from .types import FunctionType, PointerType, Signature, VoidType

_EXTERNAL = LinkageAttr("external")
_C = CConvAttr("ccc")
_NO_TAIL_CALL = TailCallKindAttr("none")
_DEVICE_LIBRARIES = ("__nv_", "__ocml_", "__ockl_get_")
"""NVIDIA's and AMD's mathematics, and AMD's ids and sizes of the launch."""


def parse_linkage(parser: Parser) -> dict[str, Attribute | None]:
    """The keywords that a function or a global starts with."""
    return {
        "linkage": LinkageAttr.parse_optional(parser) or _EXTERNAL,
        "visibility_": VISIBILITIES.parse_optional(parser) or ZERO_I64,
        "unnamed_addr": UNNAMED_ADDRESSES.parse_optional(parser) or ZERO_I64,
    }


def print_visibility(printer: Printer, visibility: Attribute, unnamed: Attribute | None) -> None:
    for words, value in ((VISIBILITIES, visibility), (UNNAMED_ADDRESSES, unnamed)):
        if value is not None and value != ZERO_I64:
            printer.print_string(f" {words.word(value)}")


@irdl_op_definition
@carries(
    "dso_local comdat convergent personality passthrough memory_effects section alignment"
    " frame_pointer target_cpu target_features no_infs_fp_math no_nans_fp_math"
    " no_signed_zeros_fp_math denormal_fp_math denormal_fp_math_f32 denormal_fpenv fp_contract"
    " no_inline always_inline inline_hint no_unwind will_return optimize_none uwtable_kind"
    " work_group_size_hint reqd_work_group_size noreturn"
)
class FuncOp(function_like.FunctionLike, assembly.PartialCustomForm):
    name = "llvm.func"

    function_type = prop_def(FunctionType)  # pyright: ignore[reportAssignmentType]
    linkage = prop_def(LinkageAttr, _EXTERNAL)
    c_conv = prop_def(CConvAttr, _C, prop_name="CConv")
    visibility_ = prop_def(VISIBILITIES, ZERO_I64)
    unnamed_addr = opt_prop_def(UNNAMED_ADDRESSES)

    @property
    def signature(self) -> Signature:
        return self.function_type.data

    @property
    def is_kernel(self) -> bool:
        marked = not self.attributes.keys().isdisjoint(
            ("nvvm.kernel", "rocdl.kernel", "gpu.kernel")
        )
        return marked or self.c_conv.data == "ptx_kernelcc" or self.is_dispatch

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return function_like.launch_bounds(
            self, "nvvm.reqntid", "gpu.known_block_size", "rocdl.reqd_work_group_size"
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_input() -> tuple[Parser.Argument | None, Attribute, dict[str, Attribute]] | None:
            is_ellipsis = parser.parse_optional_punctuation("...")
            return None if is_ellipsis else function_like.parse_input(parser)

        spelled = parse_linkage(parser)
        spelled["CConv"] = CConvAttr.parse_optional(parser)
        spelled["sym_name"] = parser.parse_symbol_name()
        listed = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_input)
        inputs = [each for each in listed if each is not None]
        outputs = function_like.parse_outputs(parser)
        if len(outputs) > 1:
            parser.raise_error("expected at most one result")
        result = outputs[0][0] if outputs else VoidType(None)
        types = tuple(of_type for _, of_type, _ in inputs)
        spelled["function_type"] = FunctionType(Signature(result, types, None in listed))
        spelled["arg_attrs"] = function_like.dictionaries([entries for *_, entries in inputs])
        spelled["res_attrs"] = function_like.dictionaries([entries for _, entries in outputs])
        properties, attributes = split_inherent(cls, syntax.parse_keyword_attr_dict(parser))
        body = parser.parse_optional_region([name for name, *_ in inputs if name] or None)
        return cls.build(
            properties={**properties, **spelled}, attributes=attributes, regions=[body or Region()]
        )

    def needs_generic_form(self) -> bool:
        return self.signature.is_variadic

    def print(self, printer: Printer) -> None:
        printer.print_string("" if self.linkage == _EXTERNAL else f" {self.linkage.data}")
        print_visibility(printer, self.visibility_, self.unnamed_addr)
        printer.print_string(" " if self.c_conv == _C else f" {self.c_conv.data} ")
        self.print_signature(printer)
        elided = "sym_name function_type arg_attrs res_attrs linkage CConv visibility_ unnamed_addr"
        print_inherent_dict(printer, self, elided.split(), keyword=True)
        if not self.is_declaration:
            printer.print_string(" ")
            printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class ReturnOp(syntax.YieldLike):
    name = "llvm.return"

    arguments = var_operand_def()

    traits = traits_def(IsTerminator(), ReturnLike(), Pure())

    def verify_(self) -> None:
        if isinstance(function := self.parent_op(), FuncOp):
            require_types(self.operand_types, function.function_type.outputs.data, "its operands")


@irdl_op_definition
class UnreachableOp(FormattedOp):
    name = "llvm.unreachable"

    traits = traits_def(IsTerminator())


@irdl_op_definition
@carries(
    "memory_effects convergent no_unwind will_return op_bundle_tags arg_attrs res_attrs no_inline"
    " always_inline inline_hint access_groups alias_scopes noalias_scopes tbaa noreturn"
)
class CallOp(DeclaringOp, assembly.PartialCustomForm, interfaces.SymbolUser):
    """With no `callee`, the first operand points to the function."""

    name = "llvm.call"

    callee_operands = var_operand_def()
    op_bundle_operands = var_operand_def()
    result = opt_result_def()
    callee = opt_prop_def(SymbolRefAttr)
    var_callee_type = opt_prop_def(FunctionType)
    fastmath_flags = prop_def(FastmathFlagsAttr, NO_FASTMATH, prop_name="fastmathFlags")
    c_conv = prop_def(CConvAttr, _C, prop_name="CConv")
    tail_call_kind = prop_def(TailCallKindAttr, _NO_TAIL_CALL, prop_name="TailCallKind")
    op_bundle_sizes = prop_def(DenseArrayBase, DenseArrayBase.from_list(i32, []))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        spelled: dict[str, Attribute | None] = {
            "CConv": CConvAttr.parse_optional(parser),
            "TailCallKind": TailCallKindAttr.parse_optional(parser),
        }
        start = parser.pos
        pointer = parser.parse_optional_unresolved_operand()
        operands = [] if pointer is None else [pointer]
        if pointer is None:
            spelled["callee"] = SymbolRefAttr(parser.parse_symbol_name())
        operands += parser.parse_op_args_list()
        if parser.parse_optional_keyword("vararg"):
            with parser.in_parens():
                spelled["var_callee_type"] = parser.parse_type()
        properties, attributes = split_inherent(cls, parser.parse_optional_attr_dict())
        parser.parse_punctuation(":")
        types: list[Attribute] = []
        if pointer is not None:
            types.append(parser.parse_type())
            parser.parse_punctuation(",")
        inputs = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: (parser.parse_type(), parser.parse_optional_attr_dict())
        )
        if not next_is(parser, "->"):
            parser.raise_error("expected '->'")
        outputs = function_like.parse_outputs(parser)
        if len(outputs) > 1:
            parser.raise_error("expected at most one result", start)
        types += (of_type for of_type, _ in inputs)
        for name, side in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if listed := function_like.dictionaries([entries for _, entries in side]):
                spelled[name] = listed
        return cls.build(
            operands=[parser.resolve_operands(operands, types, start), []],
            result_types=[[of_type for of_type, _ in outputs]],
            properties={**properties, **spelled},
            attributes=attributes,
        )

    def needs_generic_form(self) -> bool:
        return bool(self.op_bundle_operands) or "arg_attrs" in self.properties

    def print(self, printer: Printer) -> None:
        for keyword, default in ((self.c_conv, _C), (self.tail_call_kind, _NO_TAIL_CALL)):
            printer.print_string("" if keyword == default else f" {keyword.data}")
        pointer = self.callee_operands[: self.callee is None]
        arguments = self.callee_operands[len(pointer) :]
        syntax.print_values(printer, pointer, f" {self.callee or ''}")
        syntax.print_values(printer, arguments, "(", ")")
        if self.var_callee_type is not None:
            syntax.print_types(printer, [self.var_callee_type], " vararg(", ")")
        elided = ("callee", "var_callee_type", "CConv", "TailCallKind", "operandSegmentSizes")
        print_inherent_dict(printer, self, (*elided, "res_attrs"))
        syntax.print_types(printer, [p.type for p in pointer], " : ", ", " if pointer else "")
        inputs = [argument.type for argument in arguments]
        if isinstance(notes := self.properties.get("res_attrs"), ArrayAttr) and self.result:
            syntax.print_types(printer, inputs, "(", ") -> (")
            syntax.print_types(printer, self.result_types, "", " ")
            syntax.print_types(printer, cast(ArrayAttr[Attribute], notes), "", ")")
        else:
            printer.print_function_type(inputs, self.result_types)

    def verify_(self) -> None:
        require(self.callee or self.callee_operands, "needs a callee, or a pointer to one")

    def verify_symbol_uses(self, symbols: Mapping[str, Operation]) -> None:
        if self.callee is None:
            return
        function = symbols.get(self.callee.string_value())
        require(function, f"calls {self.callee}, which is not defined")
        if isinstance(function, FuncOp) and not function.signature.is_variadic:
            require_types(self.callee_operands.types, function.signature.inputs, "its operands")
            require_types(self.result_types, function.function_type.outputs.data, "its result")

    def effects(self) -> Iterator[fx.Effect]:
        if self.callee is None:
            yield fx.Unknown()
        elif self.callee.string_value().startswith(_DEVICE_LIBRARIES) and not any(
            isinstance(operand.type, PointerType) for operand in self.operands
        ):
            yield fx.SideEffect()
        else:
            yield fx.Call(self.callee.string_value(), self.callee_operands)


def _edge(block: str, arguments: str) -> str:
    return f"${block} (`(` ${arguments}^ `:` type(${arguments}) `)`)?"


@irdl_op_definition
@carries("loop_annotation")
class BrOp(FormattedOp, cf.BranchLike):
    name = "llvm.br"

    arguments = var_operand_def()
    successor = successor_def()

    FORMAT = f"{_edge('successor', 'arguments')} attr-dict"

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        return self.arguments


@irdl_op_definition
@carries("loop_annotation")
class CondBrOp(FormattedOp, cf.BranchLike):
    name = "llvm.cond_br"

    cond = operand_def(i1)
    then_arguments = var_operand_def()
    else_arguments = var_operand_def()
    branch_weights = opt_prop_def(DenseArrayBase.constr(i32))
    then_block = successor_def()
    else_block = successor_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    FORMAT = (
        "$cond (`weights` `(` $branch_weights^ `)`)?"
        f" `,` {_edge('then_block', 'then_arguments')}"
        f" `,` {_edge('else_block', 'else_arguments')} attr-dict"
    )

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        return self.else_arguments if index else self.then_arguments
