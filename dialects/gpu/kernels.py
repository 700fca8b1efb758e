"""Modules of device code, their functions, and the regions that `gpu.launch` runs."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.irdl import (
    attr_def,
    opt_prop_def,
    opt_result_def,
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

from .. import effects as fx
from .. import function_like
from ..define import irdl_op_definition
from ..llvm.addresses import bytes_of
from ..llvm.constants import constant_int
from ..llvm.functions import launch_bounds
from ..ods import (
    FormattedOp,
    PureOp,
    Segmented,
    Stripped,
    carries,
    next_is,
    print_inherent_dict,
    reads_llvm24,
    split_inherent,
)
from ..upstream import syntax
from ..upstream.types import require, require_types
from .attributes import AsyncTokenType, SelectObjectAttr
from .host import parse_async, print_async
from .threads import THREAD_IDS

_INDEX = IndexType()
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


def _parse_attributions(parser: Parser) -> list[list[_Attribution]]:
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


def _keep_outside_properties(op: Operation) -> None:
    """MLIR 22 has these as plain attributes, and LLVM 24 reads them there too."""
    for name in ("sym_name", "workgroup_attributions"):
        if name in op.properties:
            op.attributes[name] = op.properties.pop(name)


def _workgroup_count(op: Operation) -> int:
    count = op.attributes.get("workgroup_attributions")
    return cast(IntegerAttr, count).value.data if isinstance(count, IntegerAttr) else 0


def _print_attributions(printer: Printer, op: Operation, buffers: Sequence[BlockArgument]) -> None:
    count = _workgroup_count(op)
    for kind, values in zip(_KINDS, (buffers[:count], buffers[count:]), strict=True):
        entries = cast(ArrayAttr[DictionaryAttr] | None, op.properties.get(f"{kind}_attrib_attrs"))
        for index, value in enumerate(values):
            syntax.print_typed_values(printer, [value], ", " if index else f" {kind}(")
            if entries is not None and index < len(entries):
                printer.print_op_attributes(entries.data[index].data)
        printer.print_string(")" if values else "")


def _verify_attributions(op: Operation, buffers: Sequence[BlockArgument]) -> None:
    require(0 <= _workgroup_count(op) <= len(buffers), "lacks arguments for its attributions")
    require(all(isinstance(b.type, MemRefType) for b in buffers), "can only attribute memrefs")


def _allocations(op: Operation, buffers: Sequence[BlockArgument]) -> Iterator[fx.Effect]:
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
        _keep_outside_properties(self)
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
        workgroup, private = _parse_attributions(parser)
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
        _print_attributions(printer, self, self.attributions)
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
        _verify_attributions(self, self.attributions)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from _allocations(self, self.attributions)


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


# The positions of a launch's operand segments, and of its ids and sizes among the body's arguments.
_GRID, _BLOCK, _CLUSTER, _SHARED_SIZE = 1, 4, 7, 10
_LEVELS = {"clusters": (_CLUSTER, 12, 15), "blocks": (_GRID, 0, 6), "threads": (_BLOCK, 3, 9)}


@irdl_op_definition
@carries("cooperative")
class LaunchOp(Segmented):
    name = "gpu.launch"

    async_token = opt_result_def(AsyncTokenType)
    module = opt_prop_def(SymbolRefAttr)
    function = opt_prop_def(SymbolRefAttr)
    body = region_def()

    def __post_init__(self) -> None:
        _keep_outside_properties(self)
        super().__post_init__()

    @property
    def is_kernel(self) -> bool:
        return True

    @property
    def block_size(self) -> tuple[int, ...] | None:
        sizes = [constant_int(size) for size in self.segments(_BLOCK, 3)]
        return None if None in sizes else cast(tuple[int, ...], tuple(sizes))

    @property
    def attributions(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[18 if self.segments(_CLUSTER) else 12 :]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        token, dependencies = parse_async(parser)
        segments: list[Sequence[SSAValue]] = [dependencies, *[()] * _SHARED_SIZE]
        arguments: dict[int, Parser.Argument] = {}
        for keyword, (first_size, first_id, first_extent) in _LEVELS.items():
            if keyword == "clusters" and not next_is(parser, keyword):
                continue
            start = parser.pos
            parser.parse_keyword(keyword)
            ids = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
            )
            parser.parse_keyword("in")
            assignments = syntax.parse_assignments(parser)
            if len(ids) != 3 or len(assignments) != 3:
                parser.raise_error("expected three ids and three sizes", start)
            extents, sizes = syntax.resolve_assignments(parser, assignments, [_INDEX] * 3)
            arguments.update(enumerate((name.resolve(_INDEX) for name in ids), first_id))
            arguments.update(enumerate(extents, first_extent))
            segments[first_size : first_size + 3] = [[size] for size in sizes]
        if parser.parse_optional_keyword("dynamic_shared_memory_size"):
            segments[_SHARED_SIZE] = [parser.parse_operand(i32)]
        symbols: dict[str, Attribute] = {}
        for keyword in ("module", "function"):
            if parser.parse_optional_keyword(keyword):
                with parser.in_parens():
                    symbols[keyword] = SymbolRefAttr(parser.parse_symbol_name())
        workgroup, private = _parse_attributions(parser)
        buffers = [name for name, *_ in (*workgroup, *private) if name]
        body = parser.parse_region([*(arguments[i] for i in sorted(arguments)), *buffers])
        attributes = parser.parse_optional_attr_dict()
        if workgroup:
            attributes["workgroup_attributions"] = IntegerAttr(len(workgroup), i64)
        segments += [()] * reads_llvm24(parser)
        return cls.from_segments(segments, token, symbols, attributes, [body])

    def print(self, printer: Printer) -> None:
        print_async(printer, self.async_token, self.segments(0))
        arguments = self.body.blocks[0].args
        for keyword, (first_size, first_id, first_extent) in _LEVELS.items():
            if sizes := self.segments(first_size, 3):
                syntax.print_values(
                    printer, arguments[first_id : first_id + 3], f" {keyword}(", ")"
                )
                syntax.print_assignments(printer, " in ", arguments[first_extent:], sizes)
        if size := self.segments(_SHARED_SIZE):
            syntax.print_values(printer, size, " dynamic_shared_memory_size ")
        for keyword, symbol in (("module", self.module), ("function", self.function)):
            printer.print_string("" if symbol is None else f" {keyword}({symbol})")
        _print_attributions(printer, self, self.attributions)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        elided = ("module", "function", "workgroup_attributions", "operandSegmentSizes")
        print_inherent_dict(printer, self, elided)

    def needs_generic_form(self) -> bool:
        return bool(self.segments(_SHARED_SIZE + 1)) or "cooperative" in self.properties

    def verify_(self) -> None:
        self.verify_segments(11, 12)
        require(
            len(self.segments(_GRID, 6)) == 6 and len(self.segments(_CLUSTER, 3)) in (0, 3),
            "needs three sizes for each level",
        )
        needed = 18 if self.segments(_CLUSTER) else 12
        entry = self.body.first_block
        require(entry and len(entry.args) >= needed, f"needs a body with {needed} arguments")
        _verify_attributions(self, self.attributions)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from map(fx.Varies, self.body.blocks[0].args[3:6], THREAD_IDS)
        yield from _allocations(self, self.attributions)
