"""A kernel written in place, as the region of the op that launches it."""

from collections.abc import Iterator, Sequence
from typing import Self

from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    SymbolRefAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.irdl import (
    opt_prop_def,
    opt_result_def,
    region_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import assembly, interfaces
from ...ir import effects as fx
from .._definitions import syntax
from .._definitions.attributes import next_is
from .._definitions.checks import require
from .._definitions.formats import carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import reads_llvm24
from .._definitions.segments import Segmented
from .._definitions.syntax import print_inherent_dict
from .attributes import AsyncTokenType
from .host import constant_sizes, parse_async, print_async
from .kernels import (
    attribution_effects,
    keep_outside_properties,
    parse_attributions,
    print_attributions,
    verify_attributions,
)
from .threads import THREAD_IDS

_INDEX = IndexType()
# The positions of a launch's operand segments, and of its ids and sizes among the body's arguments.
_GRID, _BLOCK, _CLUSTER, _SHARED_SIZE = 1, 4, 7, 10
_LEVELS = {"clusters": (_CLUSTER, 12, 15), "blocks": (_GRID, 0, 6), "threads": (_BLOCK, 3, 9)}


@irdl_op_definition
@carries("cooperative")
class LaunchOp(Segmented, interfaces.Launch, interfaces.Function, assembly.PartialCustomForm):
    name = "gpu.launch"

    async_token = opt_result_def(AsyncTokenType)
    module = opt_prop_def(SymbolRefAttr)
    function = opt_prop_def(SymbolRefAttr)
    body = region_def()

    def __post_init__(self) -> None:
        keep_outside_properties(self)
        super().__post_init__()

    @property
    def is_kernel(self) -> bool:
        return True

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return constant_sizes(self.segments(_BLOCK, 3))

    @property
    def block_size_arguments(self) -> Sequence[BlockArgument]:
        return self.body.blocks[0].args[9:12]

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
        workgroup, private = parse_attributions(parser)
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
        print_attributions(printer, self, self.attributions)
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
        verify_attributions(self, self.attributions)

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from map(fx.Varies, self.body.blocks[0].args[3:6], THREAD_IDS)
        yield from attribution_effects(self, self.attributions)
