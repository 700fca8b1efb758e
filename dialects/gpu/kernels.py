"""Modules of device code, and their functions."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    MemRefType,
    SymbolNameConstraint,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation
from xdsl.irdl import (
    attr_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    NoTerminator,
    Pure,
    ReturnLike,
    SymbolOpInterface,
    SymbolTable,
)

from ...ir import effects as fx
from .._definitions import functions as function_like
from .._definitions import syntax
from .._definitions.attributes import next_is
from .._definitions.checks import require, require_types
from .._definitions.formats import FormattedOp, PureOp, Stripped, carries
from .._definitions.functions import launch_bounds
from .._definitions.lazy import irdl_op_definition
from .._definitions.syntax import print_inherent_dict, split_inherent
from ..llvm.addresses import bytes_of
from .attributes import SelectObjectAttr

_KINDS = ("workgroup", "private")
_Attribution = tuple[Parser.Argument | None, Attribute, dict[str, Attribute]]


class _Delimited(Stripped):
    """An optional attribute that is recognised by how it starts."""

    def parse_optional(self, parser: Parser) -> Attribute | None:
        return parser.parse_attribute() if next_is(parser, "[") else None

    def print(self, printer: Printer, attribute: Attribute) -> None:
        printer.print_attribute(attribute)


@irdl_op_definition
@carries("sym_visibility")
class ModuleOp(FormattedOp):
    name = "gpu.module"

    sym_name = prop_def(SymbolNameConstraint())
    targets = opt_prop_def(ArrayAttr)
    offloading_handler = opt_prop_def(prop_name="offloadingHandler")
    body = region_def()

    traits = traits_def(IsolatedFromAbove(), SymbolTable(), SymbolOpInterface(), NoTerminator())

    FORMAT = "$sym_name (`<` $offloadingHandler^ `>`)? ($targets^)? attr-dict-with-keyword $body"
    SPELLINGS: ClassVar = {"targets": _Delimited(ArrayAttr, 22)}

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = super().parse(parser)
        if not op.body.blocks:
            op.body.add_block(Block())
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        if self.offloading_handler is not None:
            syntax.print_types(printer, [self.offloading_handler], " <", ">")
        if self.targets is not None:
            syntax.print_types(printer, [self.targets], " ")
        print_inherent_dict(
            printer, self, ("sym_name", "offloadingHandler", "targets"), keyword=True
        )
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)

    def verify_(self) -> None:
        require(len(self.body.blocks) == 1 and not self.body.block.args, "holds one plain block")


@irdl_op_definition
@carries("sym_visibility")
class BinaryOp(FormattedOp):
    name = "gpu.binary"

    sym_name = prop_def(SymbolNameConstraint())
    offloading_handler = prop_def(Attribute, SelectObjectAttr(""), prop_name="offloadingHandler")
    objects = prop_def(ArrayAttr)

    traits = traits_def(SymbolOpInterface())

    FORMAT = "$sym_name (`<` $offloadingHandler^ `>`)? attr-dict $objects"


def parse_attributions(parser: Parser) -> list[list[_Attribution]]:
    """The buffers that a kernel declares in workgroup memory, then those in private memory."""

    def parse_attribution() -> _Attribution:
        if not next_is(parser, "%"):
            parser.raise_error("expected an argument")
        return function_like.parse_input(parser)

    return [
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_attribution)
        if parser.parse_optional_keyword(kind)
        else []
        for kind in _KINDS
    ]


def keep_outside_properties(op: Operation) -> None:
    """MLIR 22 has these as plain attributes, and LLVM 24 reads them there too."""
    for name in ("sym_name", "workgroup_attributions"):
        if name in op.properties:
            op.attributes[name] = op.properties.pop(name)


def _workgroup_count(op: Operation) -> int:
    count = op.attributes.get("workgroup_attributions")
    return cast(IntegerAttr, count).value.data if isinstance(count, IntegerAttr) else 0


def print_attributions(printer: Printer, op: Operation, buffers: Sequence[BlockArgument]) -> None:
    count = _workgroup_count(op)
    for kind, values in zip(_KINDS, (buffers[:count], buffers[count:]), strict=True):
        entries = cast(ArrayAttr[DictionaryAttr] | None, op.properties.get(f"{kind}_attrib_attrs"))
        for index, value in enumerate(values):
            syntax.print_typed_values(printer, [value], ", " if index else f" {kind}(")
            if entries is not None and index < len(entries):
                printer.print_op_attributes(entries.data[index].data)
        printer.print_string(")" if values else "")


def verify_attributions(op: Operation, buffers: Sequence[BlockArgument]) -> None:
    require(0 <= _workgroup_count(op) <= len(buffers), "lacks arguments for its attributions")
    require(all(isinstance(b.type, MemRefType) for b in buffers), "can only attribute memrefs")


def attribution_effects(op: Operation, buffers: Sequence[BlockArgument]) -> Iterator[fx.Effect]:
    for index, buffer in enumerate(buffers):
        space = fx.Space.SHARED if index < _workgroup_count(op) else fx.Space.PRIVATE
        yield fx.Allocate(buffer, space, size=bytes_of(buffer.type))


@irdl_op_definition
class FuncOp(function_like.FunctionLike):
    """Its entry block has the function's arguments, then the attributions."""

    name = "gpu.func"

    sym_name = attr_def(SymbolNameConstraint())
    workgroup_attrib_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    private_attrib_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    known_block_size = opt_prop_def(DenseArrayBase)
    known_grid_size = opt_prop_def(DenseArrayBase)
    known_cluster_size = opt_prop_def(DenseArrayBase)
    kernel = opt_prop_def(UnitAttr)

    traits = traits_def(fx.Declared())

    def __post_init__(self) -> None:
        keep_outside_properties(self)
        super().__post_init__()

    @property
    def is_kernel(self) -> bool:
        return self.kernel is not None or "gpu.kernel" in self.attributes

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return launch_bounds(self, "known_block_size", "gpu.known_block_size", "nvvm.reqntid")

    @property
    def attributions(self) -> Sequence[BlockArgument]:
        return self.args[len(self.function_type.inputs) :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, Attribute] = {"sym_name": parser.parse_symbol_name()}
        start = parser.pos
        inputs = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: function_like.parse_input(parser)
        )
        if any(name is None for name, *_ in inputs):
            parser.raise_error("expected a name for every argument", start)
        outputs = function_like.parse_outputs(parser)
        workgroup, private = parse_attributions(parser)
        if workgroup:
            attributes["workgroup_attributions"] = IntegerAttr(len(workgroup), i64)
        if parser.parse_optional_keyword("kernel"):
            attributes["gpu.kernel"] = UnitAttr()
        inherent, others = split_inherent(cls, syntax.parse_keyword_attr_dict(parser))
        signature = FunctionType.from_lists([t for _, t, _ in inputs], [t for t, _ in outputs])
        entries = {
            "arg_attrs": inputs,
            "res_attrs": outputs,
            "workgroup_attrib_attrs": workgroup,
            "private_attrib_attrs": private,
        }
        dictionaries = {
            name: function_like.dictionaries([each[-1] for each in listed])
            for name, listed in entries.items()
        }
        body = parser.parse_region([name for name, *_ in (*inputs, *workgroup, *private) if name])
        return cls.build(
            properties={**inherent, **dictionaries, "function_type": signature},
            attributes=others | attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.print_signature(printer)
        print_attributions(printer, self, self.attributions)
        printer.print_string(" kernel" if self.is_kernel else "")
        elided = (
            "sym_name function_type arg_attrs res_attrs workgroup_attrib_attrs"
            " private_attrib_attrs workgroup_attributions kernel gpu.kernel"
        )
        print_inherent_dict(printer, self, elided.split(), keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)

    def verify_(self) -> None:
        inputs = self.function_type.inputs.data
        require(not self.is_declaration, "needs a body")
        require(not (self.is_kernel and self.function_type.outputs), "a kernel returns nothing")
        require_types([a.type for a in self.args[: len(inputs)]], inputs, "its arguments")
        require(
            self.arg_attrs is None or len(self.arg_attrs) == len(inputs),
            "needs one attribute dictionary for each argument",
        )
        verify_attributions(self, self.attributions)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from attribution_effects(self, self.attributions)


@irdl_op_definition
class ReturnOp(syntax.YieldLike):
    name = "gpu.return"

    arguments = var_operand_def()

    traits = traits_def(IsTerminator(), ReturnLike(), Pure(), HasParent(FuncOp))

    def verify_(self) -> None:
        if isinstance(function := self.parent_op(), FuncOp):
            require_types(self.operand_types, function.function_type.outputs.data, "its operands")


@irdl_op_definition
class YieldOp(syntax.YieldLike):
    name = "gpu.yield"

    arguments = var_operand_def()

    traits = traits_def(IsTerminator(), Pure())


@irdl_op_definition
class TerminatorOp(PureOp):
    name = "gpu.terminator"

    traits = traits_def(IsTerminator())
