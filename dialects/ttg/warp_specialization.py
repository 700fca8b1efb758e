"""Regions that different warps run side by side."""

from collections.abc import Iterator, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import I32, DenseArrayBase
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, IsTerminator, Pure, RecursiveMemoryEffect

from ...ir import effects as fx
from ...ir.release import Release, release_of
from .._definitions.checks import require
from .._definitions.constraints import I32_ARRAY
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_array
from ..tt.base import TritonOp
from ..tt.clues import mark_as_oldest
from ..tt.context import HoldsPartitions, is_inside
from ..tt.scratch import scratch_of


def _mismatch(index: int, captures: int) -> str:
    return f"the arguments of partition {index} must match the {captures} captures"


@irdl_op_definition
class WarpSpecializePartitionsOp(TritonOp, HoldsPartitions):
    """Holds the partitions of a `ttg.warp_specialize`, and the values that they capture."""

    name = "ttg.warp_specialize.partitions"

    explicit_captures = var_operand_def()
    partition_regions = var_region_def()

    traits = lazy_traits_def(
        lambda: (
            IsolatedFromAbove(),
            IsTerminator(),
            RecursiveMemoryEffect(),
            HasParent(WarpSpecializeOp),
        )
    )

    def __init__(self, explicit_captures: Sequence[Value], partition_regions: Sequence[Region]):
        super().__init__(operands=[explicit_captures], regions=[partition_regions])

    def warps_of(self, region: Region | None) -> int | None:
        owner = self.parent_op()
        counts = owner and owner.properties.get("partitionNumWarps")
        if not isinstance(counts, DenseArrayBase):
            return None
        pairs = zip(self.regions, cast(DenseArrayBase[I32], counts).get_values(), strict=False)
        return next((count for partition, count in pairs if partition is region), None)

    def generic_parts(self) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        return () if release_of(self) is Release.V3_6 else self.operands, self.properties

    def verify_(self) -> None:
        for index, region in enumerate(self.regions):
            require(region.blocks, f"partition {index} has no block")
            matches = region.blocks[0].arg_types == tuple(self.operand_types)
            require(matches, _mismatch(index, len(self.operands)))


@irdl_op_definition
class WarpSpecializeOp(TritonOp):
    """Runs `default` on the op's own warps, and each partition on more warps beside them."""

    name = "ttg.warp_specialize"

    partition_num_warps = prop_def(I32_ARRAY, prop_name="partitionNumWarps")
    warp_group_start_ids = opt_prop_def(I32_ARRAY, prop_name="warpGroupStartIds")
    requested_registers = opt_prop_def(I32_ARRAY, prop_name="requestedRegisters")
    actual_registers = opt_prop_def(I32_ARRAY, prop_name="actualRegisters")
    default_passthrough = var_result_def()
    default_region = region_def()
    partition_op_holder = region_def("single_block")

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        captures: Sequence[Value],
        default_region: Region,
        partition_regions: Sequence[Region],
        partition_num_warps: Sequence[int],
        result_types: Sequence[Attribute] = (),
        attributes: dict[str, Attribute] | None = None,
    ):
        holder = Region(Block([WarpSpecializePartitionsOp(captures, partition_regions)]))
        super().__init__(
            result_types=[result_types],
            properties={"partitionNumWarps": i32_array(partition_num_warps)},
            attributes=attributes,
            regions=[default_region, holder],
        )

    def __post_init__(self) -> None:
        # In the generic form of 3.6 the captures are operands of this op.
        if self.operands and len(self.regions) == 2 and (block := self.regions[1].first_block):
            inner = block.first_op
            if isinstance(inner, WarpSpecializePartitionsOp) and not inner.operands:
                inner.operands, self.operands = tuple(self.operands), ()
                mark_as_oldest(self)
        super().__post_init__()

    def generic_parts(self) -> tuple[Sequence[SSAValue], dict[str, Attribute]]:
        return self.explicit_captures if release_of(self) is Release.V3_6 else (), self.properties

    @property
    def partitions_op(self) -> WarpSpecializePartitionsOp:
        return cast(WarpSpecializePartitionsOp, self.partition_op_holder.block.first_op)

    @property
    def partition_regions(self) -> Sequence[Region]:
        return self.partitions_op.regions

    @property
    def explicit_captures(self) -> Sequence[SSAValue]:
        return self.partitions_op.operands

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_argument() -> Parser.Argument:
            argument = parser.parse_argument()
            argument.location = parser.parse_optional_location()
            return argument

        start = parser.pos
        captures = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict_with_keyword()
        parser.parse_keyword("default")
        default = parser.parse_region()
        partitions: list[Region] = []
        num_warps: list[int] = []
        while parser.parse_optional_keyword(f"partition{len(partitions)}"):
            place = parser.pos
            arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
            if len(arguments) != len(captures):
                parser.raise_error(_mismatch(len(partitions), len(captures)), place)
            parser.parse_keyword("num_warps")
            with parser.in_parens():
                num_warps.append(parser.parse_integer())
            partitions.append(parser.parse_region(arguments))
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        return cls(
            parser.resolve_operands(captures, signature.inputs.data, start),
            default,
            partitions,
            num_warps,
            signature.outputs.data,
            None if attributes is None else dict(attributes.data),
        )

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            printer.print_list(self.explicit_captures, printer.print_ssa_value)
        printer.print_op_attributes(
            self.properties | self.attributes,
            reserved_attr_names=("partitionNumWarps",),
            print_keyword=True,
        )
        printer.print_string("\ndefault ")
        printer.print_region(self.default_region, print_entry_block_args=False)
        warps = self.partition_num_warps.get_values()
        for index, region in enumerate(self.partition_regions):
            printer.print_string(f"\npartition{index}")
            with printer.in_parens():
                printer.print_list(region.blocks[0].args, printer.print_block_argument)
            printer.print_string(f" num_warps({warps[index]}) ")
            printer.print_region(region, print_entry_block_args=False)
        printer.print_string(" : ")
        printer.print_function_type(self.partitions_op.operand_types, self.result_types)

    def verify_(self) -> None:
        holder = self.partition_op_holder.block
        require(
            isinstance(holder.first_op, WarpSpecializePartitionsOp)
            and holder.first_op is holder.last_op,
            "its second region must hold a ttg.warp_specialize.partitions and nothing else",
        )
        require(self.default_region.blocks, "the default region has no block")
        count = len(self.partition_regions)
        warps = self.partition_num_warps.get_values()
        require(len(warps) == count, f"needs a number of warps for each of {count} partitions")
        for index, number in enumerate(warps):
            require(
                number > 0 and number.bit_count() == 1,
                f"partition {index} has {number} warps, which is not a power of two",
            )
        starts = self.warp_group_start_ids
        require(
            starts is None or len(starts) == count,
            f"needs a warp group start id for each of {count} partitions",
        )
        require(not is_inside(self, WarpSpecializeOp), "cannot be nested in another one")

    def effects(self) -> Iterator[fx.Effect]:
        captures = tuple(self.explicit_captures)
        if captures and (scratch := scratch_of(self)) is not None:
            yield fx.Write(scratch)
        warps = self.partition_num_warps.get_values()
        workers = zip(self.partition_regions, warps, strict=True)
        yield fx.Concurrent(
            [
                fx.Partition(self.default_region),
                *(fx.Partition(region, count, captures) for region, count in workers),
            ]
        )


@irdl_op_definition
class WarpYieldOp(TritonOp):
    """Ends the default region, and gives the results of the `ttg.warp_specialize`."""

    name = "ttg.warp_yield"

    values = var_operand_def()

    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(WarpSpecializeOp)))

    def __init__(self, *values: Value):
        super().__init__(operands=[values])

    assembly_format = "($values^)? attr-dict (`:` type($values)^)?"

    def verify_(self) -> None:
        expected = cast(WarpSpecializeOp, self.parent_op()).result_types
        require(
            len(self.values) == len(expected),
            f"yields {len(self.values)} values for {len(expected)} results",
        )
        for index, (value, type) in enumerate(zip(self.values, expected, strict=True)):
            if value.type != type:
                require(False, f"yields {value.type} for result {index}, which has type {type}")


@irdl_op_definition
class WarpReturnOp(TritonOp):
    """Ends a partition."""

    name = "ttg.warp_return"

    traits = lazy_traits_def(
        lambda: (IsTerminator(), Pure(), HasParent(WarpSpecializePartitionsOp))
    )

    def __init__(self):
        super().__init__()

    assembly_format = "attr-dict"
